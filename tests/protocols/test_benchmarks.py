"""Published protocols on synthetic embeddings: REP-YTF, IJB-A, and bob's reference results."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.io import savemat

from embedded_project import (
    WHITENED_METHOD,
    create_runner,
    list_video_ids,
    write_csv,
    write_embeddings,
)
from facereel.datasets.model import get_subject
from facereel.errors import InputError
from facereel.metrics.identification import IdentificationResult
from facereel.metrics.open_set import convert_to_scored_pairs
from facereel.metrics.roc import compute_roc
from facereel.protocols.rep_ytf import build_rep_ytf_group, read_rep_ytf_lists
from in_process import InProcess
from rep_ytf_files import write_rep_ytf
from workspace import ROOT

pytestmark = pytest.mark.usefixtures("working_directory")


def test_rep_ytf_is_scored_once_and_published_rows_are_labelled(embeddings_directory):
    write_rep_ytf("rep.mat", list_video_ids(30))
    (embeddings_directory / "p29/2.npy").unlink()
    workflow = create_runner({"methods": {"fitted": WHITENED_METHOD}}, rep_ytf="rep.mat")

    table = workflow.build_table("deep", protocol="rep_ytf").set_index("method")
    assert table.pairs["theirs"] == 2 * 59 * 58 // 2
    assert table.official["fitted"] == 0
    assert "not an official protocol" in workflow.markdown
    assert "1 of the 90 videos" in workflow.markdown
    published_row = table.loc["VF2 + LDA"]
    assert (published_row.eer, published_row.data) == (16.37, "published")
    assert np.isnan(published_row.auc)

    table = workflow.build_table("deep", "_identification", "rep_ytf_0.5").set_index("method")
    assert table.probes["theirs"] == 2 * 18
    assert table.tpir_at_fpir_10["VF2 + LDA"] == 15.58
    assert workflow.executed_jobs.count("score_pairs") == 2
    assert workflow.executed_jobs.count("fit_model") == 1


@pytest.mark.usefixtures("embeddings_directory")
@pytest.mark.parametrize("content", [None, b"", b"not a matrix" * 20, {"videoList": 1}])
def test_invalid_rep_ytf_file_is_named_in_the_error(content):
    if isinstance(content, dict):
        savemat("rep.mat", content)
    elif content is not None:
        Path("rep.mat").write_bytes(content)
    with pytest.raises(InputError, match=r"rep\.mat.*REP-YTF"):
        create_runner(rep_ytf="rep.mat").build_table("deep", protocol="rep_ytf")


@pytest.mark.real_data
def test_published_rep_ytf_is_official_only_when_complete(real_data):
    path = real_data / "protocols/rep-ytf/rep_ytf_config.mat"
    video_ids = sorted(read_rep_ytf_lists(path).image_by_video)
    subject_by_video = {video_id: get_subject(video_id) for video_id in video_ids}
    group = build_rep_ytf_group(subject_by_video, (), file=path)
    first_splits = [protocol.splits[0] for protocol in group.protocols.values()]
    sizes = [(len(split.gallery_indices), len(split.probe_indices)) for split in first_splits]
    assert sizes == [(2581, 2581), (200, 2381), (400, 2181), (533, 2048)]
    assert len(group.training_ids_by_group) == 10
    assert len(group.training_ids_by_group["1"]["other_folds"]) == 844
    assert group.count_trials("rep_ytf") // 10**6 == 33
    assert group.protocols["rep_ytf"].is_official

    subject_by_video.popitem()
    assert not build_rep_ytf_group(subject_by_video, (), file=path).protocols["rep_ytf"].is_official


def write_ijba_lists(directory):
    """A template is a photograph and two frames. Subjects 0-3 train; 10 and 11 are non-mated."""
    directory.mkdir()
    header = "TEMPLATE_ID,SUBJECT_ID,FILE,MEDIA_ID,FACE_X,FACE_Y,FACE_WIDTH,FACE_HEIGHT"
    media_offset_by_path = {"img/{}.JPG": 0, "frame/{}_1.png": 500, "frame/{}_2.png": 500}
    templates_by_list = {
        "train": range(8),
        "search_gallery": range(8, 20, 2),
        "search_probe": range(9, 24, 2),
        "verify_metadata": range(8, 24),
    }
    for list_name, templates in templates_by_list.items():
        rows = [
            (template, template // 2, path.format(template), template + offset, 1, 2, 30.5, 40)
            for template in templates
            for path, offset in media_offset_by_path.items()
        ]
        write_csv(directory / f"{list_name}_1.csv", header, rows)
    pairs = [f"{i},{j}\n" for i in range(8, 24, 2) for j in range(9, 24, 2)]
    (directory / "verify_comparisons_1.csv").write_text("".join(pairs))
    return directory


@pytest.mark.parametrize("lists", ["mock", pytest.param("real", marks=pytest.mark.real_data)])
def test_documented_ijba_conversion_runs(lists, tmp_path, request):
    is_real = lists == "real"
    if is_real:
        directory = request.getfixturevalue("real_data") / "protocols/ijba-split1"
    else:
        directory = write_ijba_lists(tmp_path / "lists")
    section = (ROOT / "docs/protocols.md").read_text().partition("## IJB-A")[2]
    script, overlay = re.findall(r"```\w+\n(.*?)```", section, re.S)[:2]
    subprocess.run([sys.executable, "-c", script, directory, "1"], check=True)
    manifest = pd.read_csv("manifest.csv", dtype=str)
    stems = manifest.path.map(lambda path: Path(path).stem)
    write_embeddings("vectors", manifest.subject + "/" + stems)
    workflow = InProcess(tmp_path / "results", statistics={"draws": 20}, **yaml.safe_load(overlay))

    identification = workflow.build_table("ijba", "_identification", "search").iloc[0]
    verification = workflow.build_table("ijba", protocol="verify").iloc[0]

    assert identification.probes + identification.strangers == (1803 if is_real else 8)
    assert identification.people == (112 if is_real else 6)
    assert identification.rank1 > 50
    assert verification.pairs == (11787 if is_real else 64)
    assert verification.auc > 90


def import_bob_scores(path):
    """Return a workflow that imports bob's four-column score file `path`, and its predictions."""
    column_names = ["gallery_subject", "probe_subject", "probe", "score"]
    rows = pd.read_csv(path, sep=" ", names=column_names, dtype=str)
    rows["video_a"] = rows.probe_subject + "/" + rows.probe.str.replace("/", "_")
    rows["video_b"] = rows.gallery_subject + "/enrolled"
    rows.to_csv("bob.csv")
    split_rows = [("probe", video_id) for video_id in rows.video_a.unique()]
    split_rows += [("gallery", video_id) for video_id in rows.video_b.unique()]
    write_csv("splits.csv", "role,video", split_rows)
    write_embeddings("vectors", [video_id for _, video_id in split_rows])
    workflow = create_runner(
        protocols={"custom": {"file": "splits.csv", "scores": {"bob": "bob.csv"}}}
    )
    return workflow, workflow.export_predictions("deep", "bob", "custom")


@pytest.mark.real_data
def test_cmc_matches_bob(real_data):
    workflow, predictions = import_bob_scores(real_data / "protocols/bob/scores-cmc-4col.txt")
    cmc = [100 * (predictions["rank"] <= rank).mean() for rank in range(1, 6)]
    assert cmc == pytest.approx([76, 89, 96, 98, 100])
    table = workflow.build_table("deep", "_identification", "custom").set_index("method")
    assert table.rank1["bob"] == 76


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("suffix", "true_positive_count", "false_positive_count"),
    [("", 7, 0), ("-one-error", 6, 0), ("-two-errors", 6, 1)],
)
def test_open_set_rates_match_bob(real_data, suffix, true_positive_count, false_positive_count):
    path = real_data / f"protocols/bob/scores-cmc-4col-open-set{suffix}.txt"
    _, predictions = import_bob_scores(path)
    accepted = predictions[predictions.score >= 0.5]
    assert (predictions.enrolled.sum(), len(predictions)) == (7, 9)
    assert (accepted["rank"] == 1).sum() == true_positive_count
    assert (accepted.enrolled == 0).sum() == false_positive_count
    result = IdentificationResult(
        probe_subjects=predictions.subject.astype(int).to_numpy(),
        is_mated=predictions.enrolled.to_numpy() == 1,
        top_match_indices=predictions.index.to_numpy(),
        top_match_scores=predictions.score.to_numpy(),
        mate_ranks=predictions["rank"].to_numpy(),
        failed_pair_counts=np.zeros(len(predictions), int),
        is_incomplete=np.zeros(len(predictions), bool),
    )
    pairs = convert_to_scored_pairs(result)
    roc_points = np.transpose(compute_roc(pairs.scores, pairs.is_genuine))
    expected_point = [false_positive_count / 2, true_positive_count / 7]
    assert np.isclose(roc_points, expected_point).all(axis=1).any()
