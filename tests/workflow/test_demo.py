"""The outputs of the default run on the synthetic dataset."""

import json
import re
from dataclasses import replace

import pytest
from pypdf import PdfReader
from sklearn.metrics import roc_auc_score

# The demo is rendered on the processor that runs it, which moves the AUC of rank_aggregation by
# 1.5 points and the others by 0.2. tests/regression has the exact comparison.
EXPECTED_AUC = {
    "rank_aggregation": pytest.approx(76.8, abs=3),
    "rank_aggregation_union": pytest.approx(71.0, abs=2),
    "min_distance": pytest.approx(83.6, abs=1),
    "mbgs_lbp": pytest.approx(92.3, abs=1),
    "landmark_dictionary": pytest.approx(90.4, abs=1),
}
# One of the 80 probes is 1.25 points.
EXPECTED_S2_RANK1 = {"landmark_dictionary": 81.25, "rank_aggregation": 46.9}
CONTACT_SHEET_ROW_PIXELS = 96


def test_auc_of_each_method(demo):
    table = demo.read_table("demo_verification.csv").set_index("method")
    assert table.auc.to_dict() == EXPECTED_AUC


def test_identification_covers_every_protocol_and_both_papers(demo):
    table = demo.read_table("demo_identification.csv").set_index(["method", "protocol"])
    for method in ("landmark_dictionary", "rank_aggregation"):
        predictions = demo.read_table(f"demo/predictions/{method}.csv")
        assert list(predictions) == ["protocol", "probe", "subject", "predicted", "rank"]
        is_correct = predictions.predicted == predictions.subject
        rates = 100 * is_correct.groupby(predictions.protocol).mean()
        assert set(rates.index) == {"S2", "S3", "S4", "SD-HD", "HD-SD"}
        assert table.rank1[method].to_dict() == pytest.approx(rates.to_dict(), abs=1e-3)
    assert table.rank1[:, "S2"].to_dict() == pytest.approx(EXPECTED_S2_RANK1, abs=4)


def test_protocol_reports_reuse_scores_and_contact_sheets_list_every_video(demo, tmp_path):
    workspace = demo.copy(tmp_path / "copy")
    result = workspace.run_workflow(
        "results/demo/SD-HD_verification.csv",
        "results/demo/SD-HD_roc.png",
        "results/demo/contact_sheets/mesh.pdf",
        "results/demo/all_pairs/landmark_dictionary.csv",
        datasets={"demo": {"verification_methods": ["landmark_dictionary"]}},
    )
    assert "score_pairs" not in result.job_counts, "identification has already compared all pairs"

    all_scores = workspace.read_table("demo/all_pairs/landmark_dictionary.csv")
    scores = all_scores.query("protocol == 'SD-HD'")
    row = workspace.read_table("demo/SD-HD_verification.csv").iloc[0]
    assert row.pairs == len(scores) == 40 * 40
    assert row.auc == pytest.approx(100 * roc_auc_score(scores.same, scores.score), abs=1e-3)

    pages = PdfReader(workspace.directory / "results/demo/contact_sheets/mesh.pdf").pages
    row_counts = [page.images[0].image.height // CONTACT_SHEET_ROW_PIXELS for page in pages]
    assert row_counts == [12] * 6 + [8]
    text = "".join(page.extract_text() for page in pages)
    assert all(video_id in text for video_id in scores.video_a)


def test_table_agrees_with_the_score_files(demo):
    for row in demo.read_table("demo_verification.csv").itertuples():
        scores = demo.read_table(f"demo/scores/{row.method}.csv")
        assert list(scores) == ["protocol", "fold", "video_a", "video_b", "same", "score"]
        assert row.auc == pytest.approx(100 * roc_auc_score(scores.same, scores.score), abs=1e-3)


def test_detector_finds_the_rendered_faces(demo):
    videos = demo.read_table("demo/videos.csv")
    assert videos.faces_found.sum() > 0.95 * videos.frames_read.sum() > 0


@pytest.mark.parametrize("suffix", ["csv", "md", "tex"])
def test_tables_are_labelled_as_synthetic(demo, suffix):
    assert "synthetic" in demo.read_text(f"demo_verification.{suffix}")


def test_figure_is_a_pdf_with_embedded_outline_fonts(demo):
    figure = (demo.directory / "results/demo_roc.pdf").read_bytes()
    assert figure.startswith(b"%PDF") and b"/FontFile2" in figure and b"/Type3" not in figure


def test_second_run_with_another_hash_seed_has_no_jobs(demo):
    """Forks share one hash seed, so only a real process shows that no key depends on it."""
    assert replace(demo, launcher=()).run_workflow().job_counts == {}


def test_demo_is_no_fallback_for_a_missing_dataset(demo):
    message = demo.get_rejection_message("results/ytf_roc.pdf")
    assert "data/ytf" in message and "https://" in message


def test_report_is_one_offline_page_with_every_item(demo, tmp_path):
    demo.run_workflow("--report", str(tmp_path / "report.html"))
    page = (tmp_path / "report.html").read_text()
    labels = ["Curves: roc, png", "Curves: cmc, png", "Verification table", "Detection rates"]
    labels += [f"Faces: {view}" for view in ("contact_sheet", "signatures", "partitions", "pairs")]
    assert [label for label in labels if label not in page] == []
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=.https?:", page)
    digest = json.loads(demo.read_text("demo/scores/mbgs_lbp.json"))["data_digest"]
    assert digest in demo.read_text("demo/provenance.html")
