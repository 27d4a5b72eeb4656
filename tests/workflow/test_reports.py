"""Comparisons, sweeps, CMC curves and the HTML report."""

import zipfile

import numpy as np

from facereel.config.defaults import merge_config
from facereel.graph.targets.reports import build_identification_plot
from tiny_project import write_stills
from workspace import ROOT


def test_exported_scores_import_as_an_identical_row(demo, tmp_path):
    workspace = demo.copy(tmp_path / "copy")
    score_path = workspace.directory / "mine.csv"
    score_path.write_text(workspace.read_text("demo/scores/min_distance.csv"))
    workspace.config = {
        "datasets": {"demo": {"scores": {"mine": "mine.csv"}}},
        "statistics": {"reference": "min_distance"},
    }
    targets = "results/demo_comparison.csv", "results/demo_det.png", "results/demo/bob/mine.csv"
    workspace.run_workflow(*targets, "results/demo/scores/mine.csv")
    comparison = workspace.read_table("demo_comparison.csv")
    row = comparison.query("measure == 'auc'").set_index("method").loc["mine"]
    assert (row.remark, float(row.difference)) == ("imported", 0)
    assert float(row.difference_low) < 0 < float(row.difference_high)
    assert float(row.p_holm) == 1
    bob_scores = workspace.read_table("demo/bob/mine.csv")
    assert len(bob_scores) == len(workspace.read_table("demo/scores/mine.csv"))

    # This appends a digit to the last score.
    score_path.write_text(score_path.read_text().rstrip() + "1\n")
    assert "import_scores" in workspace.count_pending_jobs(*targets)


def test_reference_method_must_be_in_the_table(demo):
    target = "results/demo_identification_comparison.csv"
    message = demo.get_rejection_message(target, statistics={"reference": "min_distance"})
    assert "statistics.reference" in message


def test_paper_tables_names_the_missing_datasets(demo):
    assert "ytf, mbgc, focs" in demo.get_rejection_message("paper_tables")


def test_sweep_reuses_unaffected_stages_and_agrees_with_the_default_method(demo, tmp_path):
    workspace = demo.copy(tmp_path / "copy")
    sweeps = {"length": {"method": "rank_aggregation", "vary": {"matcher.q": [10, 100]}}}
    targets = "results/demo/sweeps/length.pdf", "results/demo_folds.csv"
    job_counts = workspace.run_workflow(*targets, sweeps=sweeps).job_counts
    assert job_counts["cut_signatures"] == 1 and "aggregate_ranks" not in job_counts

    table = workspace.read_table("demo_verification.csv").set_index("method")
    expected_accuracy = table.accuracy["rank_aggregation"]
    accuracy_by_q = workspace.read_table("demo/sweeps/length.csv").set_index("matcher.q").accuracy
    assert accuracy_by_q[10] != accuracy_by_q[100] == expected_accuracy
    fold_means = workspace.read_table("demo_folds.csv").groupby("method").accuracy.mean()
    assert abs(fold_means["rank_aggregation"] - expected_accuracy) < 1e-3


def test_cmc_counts_only_mated_probes(tiny, open_in_process, monkeypatch):
    # Two subjects have no HD video.
    lines = ["path,subject,condition\n"]
    for identity, video_index in np.ndindex(8, 2):
        condition = "HD" if video_index == 1 and identity > 1 else "SD"
        lines.append(f"person_{identity}/{video_index},person_{identity},{condition}\n")
    (tiny.directory / "list.csv").write_text("".join(lines))
    tiny.config = merge_config(
        tiny.config, {"datasets": {"mine": {"layout": "manifest", "manifest": "list.csv"}}}
    )
    tiny.run_workflow("results/mine_cmc.png", "results/mine_identification.csv")
    table = tiny.read_table("mine_identification.csv").set_index("protocol")
    assert table.loc["SD-HD", ["probes", "strangers"]].tolist() == [6, 4]

    figures = []
    monkeypatch.setattr(
        "facereel.reporting.figures.save_figure", lambda figure, *_, **__: figures.append(figure)
    )
    runner = open_in_process(tiny)
    runner.build_target(build_identification_plot(runner.graph, "mine", "", "_cmc"), "cmc.png")
    final_rates = {axes.get_title(): axes.lines[0].get_ydata()[-1] for axes in figures[0].axes}
    assert final_rates["SD-HD on mine"] == final_rates["HD-SD on mine"] == 100


def test_report_contains_no_subject_name_or_local_path(tiny):
    # Each of these irregularities produces a note with an example.
    write_stills(tiny.directory / "photos")
    (tiny.directory / "photos/other_0").rename(tiny.directory / "photos/Person 1")
    (tiny.directory / "photos/other_1/portrait.heic").touch()
    (tiny.directory / "videos/person_2/stray.jpg").touch()
    (tiny.directory / "videos/person_3/day").mkdir()
    (tiny.directory / "videos/person_3/1").rename(tiny.directory / "videos/person_3/day/1")
    overrides = {
        "datasets": {"mine": {"root": str(tiny.directory / "videos")}},
        "stills": {"root": str(tiny.directory / "photos")},
        "methods": {"custom": {"features": {"use": str(tiny.directory / "custom.py")}}},
        "verification_methods": ["custom", "ranked"],
    }
    tiny.config = merge_config(tiny.config, overrides)
    tiny.targets = ()

    console_output = tiny.run_workflow().text
    tiny.run_workflow("--report", "report.zip")

    with zipfile.ZipFile(tiny.directory / "report.zip") as report:
        pages = [report.read(name) for name in report.namelist() if name.endswith(".html")]
    assert len(pages) == 3
    for text in ("person_0", "person_1", "Person 1", "other_1", str(tiny.directory), str(ROOT)):
        assert not any(text.encode() in page for page in pages), text
    table_page = tiny.read_text("mine_verification.html")
    assert "Images outside any directory of frames, excluded: 1." in table_page
    assert "such as person_2/stray.jpg" in console_output
