"""A cached file is rebuilt exactly when its data, settings or code change."""

import ast
import shutil
from contextlib import contextmanager

import pytest

from tiny_project import write_synthetic_video

PER_VIDEO_RULES = {
    "detect_faces",
    "extract_features",
    "rank_stills",
    "aggregate_ranks",
    "cut_signatures",
}
# Each set is a rule and all rules downstream of it.
REPORT_RULES = {"plot_curves", "tabulate_verification"}
FROM_SCORING = REPORT_RULES | {"score_pairs"}
FROM_SIGNATURES = FROM_SCORING | {"cut_signatures"}
FROM_AGGREGATION = FROM_SIGNATURES | {"aggregate_ranks"}
FROM_RANKING = FROM_AGGREGATION | {"rank_stills"}
FROM_FEATURES = FROM_RANKING | {"extract_features", "build_dictionary"}
FROM_FACES = FROM_FEATURES | {"detect_faces", "survey_faces", "list_videos", "list_stills"}
FROM_TRACKING = FROM_FACES | {"find_people"}
FRAME_ROOT = "data/ytf/frame_images_DB"
SHORTER_SIGNATURE = {"matchers": {"rank_aggregation": {"q": 5}}}


@pytest.fixture(scope="module")
def editable_ytf(finished_ytf, tmp_path_factory):
    """For dry runs with a copy of the workflow. Tests share it, so that it is compiled once."""
    workspace = finished_ytf.copy(tmp_path_factory.mktemp("editable") / "copy")
    workspace.use_workflow_copy()
    return workspace


@contextmanager
def edit_module(workspace, module_path, transform):
    """Apply `transform` to the source of a module of the library, until the block ends."""
    path = workspace.workflow / "workflow_scripts/facereel" / module_path
    original_source = path.read_text()
    edited_source = transform(original_source)
    assert edited_source != original_source
    path.write_text(edited_source)
    try:
        yield
    finally:
        path.write_text(original_source)


def append_statement(source):
    return f"{source}\nEDITED = True\n"


def reword_docstring(source):
    docstring = ast.get_docstring(ast.parse(source), clean=False)
    assert docstring in source
    return "# A new comment.\n" + source.replace(docstring, "A new docstring.", 1)


def reword_error_messages(source):
    return source.replace("InputError(", 'InputError("A new prefix: " + ')


def test_copied_directory_has_no_pending_jobs(ytf):
    assert ytf.count_pending_jobs() == {}


def test_new_video_recomputes_one_shard(ytf):
    write_synthetic_video(ytf.directory / FRAME_ROOT, 2, 7, subject="synthetic_02")
    job_counts = ytf.count_pending_jobs()
    assert {job_counts[rule] for rule in PER_VIDEO_RULES} == {1}
    assert "build_dictionary" not in job_counts


def test_replaced_video_recomputes_one_shard_and_changes_only_its_scores(ytf):
    score_file = "ytf/scores/min_distance.csv"
    ytf.run_workflow(f"results/{score_file}")
    original = ytf.read_table(score_file)
    shutil.rmtree(ytf.directory / FRAME_ROOT / "synthetic_02/0")
    write_synthetic_video(ytf.directory / FRAME_ROOT, 2, 0, subject="synthetic_02")
    job_counts = ytf.run_workflow(f"results/{score_file}").job_counts
    assert (job_counts["detect_faces"], job_counts["extract_features"]) == (1, 1)
    is_changed = ytf.read_table(score_file).score != original.score
    assert is_changed.tolist() == (original.video_a == "synthetic_02/0").tolist()
    assert len(list(ytf.directory.glob("results/cache/ytf/faces/*/*.h5"))) == 2


@pytest.mark.parametrize(
    ("overrides", "expected_rules"),
    [
        ({"false_accept_rates": [5]}, {"tabulate_verification"}),
        (SHORTER_SIGNATURE, FROM_SIGNATURES),
        ({"matchers": {"rank_aggregation": {"gamma": 0.5}}}, FROM_AGGREGATION),
        ({"matchers": {"rank_aggregation": {"gamma": 1}}}, set()),  # equals the default of 1.0
        ({"features": {"uclbp": {"radius": 1}}}, FROM_FEATURES),
        ({"trackers": {"haar": {"min_neighbours": 5}}}, FROM_FACES),
    ],
)
def test_changed_setting_reruns_only_downstream_rules(finished_ytf, overrides, expected_rules):
    assert set(finished_ytf.count_pending_jobs(**overrides)) == expected_rules


def test_reverted_setting_reuses_the_cache(ytf):
    score_file = "ytf/scores/rank_aggregation.csv"
    ytf.targets = (f"results/{score_file}",)
    ytf.run_workflow()
    original_scores = ytf.read_text(score_file)
    ytf.run_workflow(**SHORTER_SIGNATURE)
    assert ytf.read_text(score_file) != original_scores
    assert ytf.run_workflow().job_counts == {"export_scores": 1}
    assert ytf.read_text(score_file) == original_scores


def test_fresh_checkout_with_new_comments_reruns_nothing(editable_ytf):
    with edit_module(editable_ytf, "matchers/rank_aggregation/markov.py", reword_docstring):
        assert editable_ytf.count_pending_jobs() == {}


@pytest.mark.parametrize(
    ("module_path", "expected_rules", "scoring_job_count"),
    [
        ("matchers/rank_aggregation/ksim.py", FROM_SCORING, 2),
        ("matchers/min_distance.py", FROM_SCORING, 1),
        ("matchers/rank_aggregation/markov.py", FROM_AGGREGATION, 2),
        ("features/binary_patterns.py", FROM_FEATURES, 3),
        ("faces/croppers/haar.py", FROM_FACES, 3),
        ("tracking/clustering.py", FROM_TRACKING, 3),
        ("metrics/roc.py", REPORT_RULES, 0),
        ("reporting/curves.py", {"plot_curves"}, 0),
    ],
)
def test_edited_module_reruns_the_rules_that_import_it(
    editable_ytf, module_path, expected_rules, scoring_job_count
):
    with edit_module(editable_ytf, module_path, append_statement):
        job_counts = editable_ytf.count_pending_jobs()
    assert set(job_counts) == expected_rules
    assert job_counts.get("score_pairs", 0) == scoring_job_count


def test_deleted_snakemake_metadata_changes_no_pending_job(ytf):
    shutil.rmtree(ytf.directory / ".snakemake")
    assert ytf.count_pending_jobs() == {}
    assert set(ytf.count_pending_jobs(**SHORTER_SIGNATURE)) == FROM_SIGNATURES


def test_scores_are_independent_of_the_shard_count(ytf):
    score_file = "ytf/scores/rank_aggregation_union.csv"
    ytf.run_workflow(f"results/{score_file}")
    expected_scores = ytf.read_text(score_file)
    result = ytf.run_workflow(f"results/{score_file}", datasets={"ytf": {"shards": 1}})
    assert result.job_counts["rank_stills"] == 1
    assert ytf.read_text(score_file) == expected_scores


def test_unrelated_changes_rebuild_nothing_of_landmark_dictionary(demo, tmp_path):
    workspace = demo.copy(tmp_path / "copy")
    workspace.use_workflow_copy()
    # The setting `learner: ksvd` is an option, and must not be taken for this path.
    (workspace.directory / "ksvd").mkdir()
    (workspace.directory / "ksvd/notes.txt").write_text("unrelated")
    with (
        edit_module(workspace, "matchers/rank_aggregation/chi_square.py", append_statement),
        edit_module(workspace, "datasets/delimited.py", reword_error_messages),
    ):
        assert workspace.count_pending_jobs("results/demo/scores/landmark_dictionary.csv") == {}
