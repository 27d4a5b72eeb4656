"""Imported scores that are blank or reversed, in every table and curve."""

import numpy as np
import pytest
from PIL import Image

from embedded_project import create_runner, list_video_ids, write_csv, write_embeddings
from facereel.graph.targets import reports, sweeps

VIDEOS = list_video_ids(12)
PAIR_COUNT = len(VIDEOS) * (len(VIDEOS) - 1)


@pytest.fixture
def scores(tmp_path, monkeypatch):
    """Return the exported scores of all ordered pairs of 12 subjects with three videos each."""
    monkeypatch.chdir(tmp_path)
    write_embeddings("vectors", VIDEOS, video_noise=1.5)
    return create_runner().export_scores("deep", "theirs")


def import_scores(tables, config_overrides=None, **dataset):
    """Return a workflow that imports each of `tables` as the scores of a method."""
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    return create_runner(
        config_overrides, scores={name: f"{name}.csv" for name in tables}, **dataset
    )


def blank_scores(scores, is_blank, marker=np.nan):
    """Return the rows of S2 in `scores`, with `marker` as the score where `is_blank`."""
    return scores.assign(score=scores.score.mask(is_blank, marker)).query("protocol == 'S2'")


def build_table_row(workflow, view, protocol="S2", method="external"):
    return workflow.build_table("deep", view, protocol).query("method == @method").iloc[-1]


def read_png_caption(path):
    with Image.open(path) as image:
        return image.info["Description"]


def build_plot_caption(workflow, view):
    build = reports.build_identification_plot if view == "_cmc" else reports.build_verification_plot
    (path,) = workflow.build_target(build(workflow.graph, "deep", "S2", view), "plot.png")
    return read_png_caption(path)


def find_hardest_impostors(scores):
    return (scores.same == 0) & (scores.score > scores.score[scores.same == 0].quantile(0.95))


@pytest.mark.parametrize("marker", [np.nan, -np.inf, -1e30])
def test_blanking_the_hardest_impostors_fails_their_probes(scores, marker):
    is_blank = find_hardest_impostors(scores)
    workflow = import_scores({"external": blank_scores(scores, is_blank, marker)})
    failed_probes = set(scores.video_a[is_blank])
    baseline = workflow.export_predictions("deep", "theirs", "S2")
    expected = 100 * ((baseline["rank"] == 1) & ~baseline.probe.isin(failed_probes)).mean()
    row = build_table_row(workflow, "_identification")
    assert (row.rank1, row.failed_probes) == pytest.approx((expected, len(failed_probes)), abs=1e-3)
    predictions = workflow.export_predictions("deep", "external", "S2")
    assert set(predictions.probe[predictions.predicted == ""]) == failed_probes


def test_every_table_and_curve_reports_failed_comparisons(scores):
    table = blank_scores(scores, find_hardest_impostors(scores))
    workflow = import_scores({"external": table})
    failed_count = table.score.isna().sum()
    sentence = f"Failed comparisons: {failed_count} of {PAIR_COUNT:,}"
    for view in ("_verification", "_identification"):
        for suffix in ("", "_comparison", "_by_subject"):
            assert build_table_row(workflow, view + suffix).failed_pairs == failed_count
            assert sentence in workflow.markdown and "Failed pairs" in workflow.markdown
    assert build_table_row(workflow, "_folds").failed_pairs == failed_count
    assert f"{sentence} for external." in build_plot_caption(workflow, "_roc")
    probe_count = table.video_a[table.score.isna()].nunique()
    assert f"{sentence} (failed probes: {probe_count})" in build_plot_caption(workflow, "_cmc")


def test_video_with_no_score_is_counted_like_video_with_no_face(scores):
    np.save(f"vectors/{VIDEOS[0]}.npy", np.zeros((0, 16), np.float32))
    is_blank = (scores.video_a == VIDEOS[0]) | (scores.video_b == VIDEOS[0])
    workflow = import_scores({"external": blank_scores(scores, is_blank)})
    table = workflow.build_table("deep", "_identification", "S2").set_index("method")
    columns = slice("rank1", "failed_pairs")
    np.testing.assert_allclose(
        *(table.loc[:, columns].loc[name] for name in ("external", "theirs"))
    )
    assert table.failed_probes.tolist() == [1, 1]
    assert "Videos with no score, kept as failures: 1 for external." in workflow.markdown


def test_blanking_the_best_matches_of_non_mated_probes_does_not_raise_tpir(scores):
    gallery = VIDEOS[:18:3]
    probes = [video for video in VIDEOS if video[-1] != "0"]
    roles = [*(("gallery", video) for video in gallery), *(("probe", video) for video in probes)]
    write_csv("splits.csv", "split,role,video", [(1, *role) for role in roles])
    scores = scores[scores.video_a.isin(probes) & scores.video_b.isin(gallery)]
    hardest = scores[scores.video_a > VIDEOS[17]].query("protocol == 'S2'").score.nlargest(6)
    blank_scores(scores, scores.index.isin(hardest.index)).to_csv("external.csv", index=False)
    protocols = {"custom": {"file": "splits.csv", "scores": {"external": "external.csv"}}}
    workflow = create_runner({"false_positive_rate": 10}, protocols=protocols)
    table = workflow.build_table("deep", "_identification", "custom").set_index("method")
    assert table.tpir_at_fpir_10["external"] == 0 < table.tpir_at_fpir_10["theirs"]
    assert table.rank1["external"] == table.rank1["theirs"]
    row = build_table_row(workflow, "_identification_by_subject", "custom")
    assert (row.tpir, row.fpir) == pytest.approx((0, 100 * row.failed_probes / 12), abs=1e-3)


@pytest.mark.parametrize("view", ["_verification", "_identification"])
@pytest.mark.parametrize("column", ["score", "distance"])
def test_caption_warns_of_reversed_polarity(scores, view, column):
    scores = scores.query("protocol == 'S2'")
    reversed_scores = scores.assign(score=-scores.score if column == "score" else scores.score)
    noise = scores.assign(score=np.random.default_rng(0).random(len(scores)))
    tables = {"external": reversed_scores.rename(columns={"score": column}), "chance": noise}
    workflow = import_scores(tables)
    workflow.build_table("deep", view, "S2")
    plot_caption = build_plot_caption(workflow, "_det" if view == "_verification" else "_cmc")
    for caption in (workflow.markdown.replace("\\", ""), plot_caption):
        assert caption.count("rank impostor pairs above") == 1
        assert "The scores of external" in caption and "`distance`" in caption


@pytest.mark.parametrize("view", ["_comparison", "_identification_comparison"])
def test_method_with_no_scores_has_no_p_value_and_is_excluded_from_holm_correction(scores, view):
    scores = scores.query("protocol == 'S2'")
    noise = scores.assign(score=np.random.default_rng(0).random(len(scores)))
    tables = {"external": scores.assign(score=np.nan), "chance": noise}
    workflow = import_scores(tables)
    table = workflow.build_table("deep", view, "S2")
    assert table.query("method == 'external'")[["p", "p_holm"]].isna().all(axis=None)
    chance_rows = table.query("method == 'chance'")
    assert (chance_rows.p < 0.5).all() and (chance_rows.p_holm == chance_rows.p).all()
    table_lines = workflow.markdown.split("\n")[:-2]
    assert not any("external" in line and "reference" in line for line in table_lines)
    workflow = import_scores(tables, {"statistics": {"reference": "external"}})
    assert workflow.build_table("deep", view, "S2").p.isna().all()


def test_sweep_captions_report_failures_and_the_interval_marker(scores):
    np.save(f"vectors/{VIDEOS[0]}.npy", np.zeros((0, 16), np.float32))
    cases = {"best": {}, "mean": {"person_score": "mean"}}
    workflow = create_runner({"sweeps": {"pooling": {"method": "theirs", "cases": cases}}})
    stage = sweeps.build_sweep_report(workflow.graph, "deep", "pooling")
    _, markdown_path, _, plot_path = workflow.build_target(
        stage, "sweep.csv", "sweep.md", "sweep.tex", "sweep.png"
    )
    sentence = f"Failed comparisons: 70 of {PAIR_COUNT:,}."
    markdown = markdown_path.read_text()
    assert "Failed pairs" in markdown and sentence in markdown and "Brackets show" in markdown
    plot_caption = read_png_caption(plot_path)
    assert sentence in plot_caption and "Bars show" in plot_caption
