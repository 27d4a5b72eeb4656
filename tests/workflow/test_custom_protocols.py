"""Custom protocols: on embeddings through Snakemake, and on images in this process."""

import json
import shutil
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from embedded_project import (
    WHITENED_METHOD,
    build_config,
    list_video_ids,
    write_csv,
    write_embeddings,
)
from facereel.config.methods import resolve_method
from facereel.demo.synthesis import render_video_frames
from facereel.errors import InputError
from facereel.graph.feature_stages import build_face_stage
from facereel.notebook import Recogniser
from facereel.storage.records import RecordStore
from rep_ytf_files import write_rep_ytf
from tiny_project import (
    CONFIG,
    FRAME_SIZE,
    SEED,
    create_tiny_project,
    write_images,
    write_synthetic_video,
)
from workspace import Workspace

# Only a failed comparison scores lower.
MIN_VALID_SCORE = -1e30


@pytest.fixture(scope="module")
def open_set_run(tmp_path_factory):
    """The default targets of a generated open-set protocol on embeddings."""
    directory = tmp_path_factory.mktemp("open_set")
    write_embeddings(directory / "vectors", list_video_ids(30))
    write_embeddings(directory / "unknown", ["who"], seed=9)
    methods = {"fitted": WHITENED_METHOD, "normalised": {"normalise": "fitted", "nearest": 5}}
    protocols = {"random": {"repeats": 3, "train": 0.3, "strangers": 0.4}}
    overrides = {"methods": methods, "false_positive_rate": 5}
    overlay = build_config(overrides, protocols=protocols, probes="unknown")
    workspace = Workspace(directory, (), overlay)
    workspace.run_workflow()
    return workspace


def test_default_targets_cover_custom_protocols_without_score_files(open_set_run):
    table = open_set_run.read_table("deep/random_identification.csv")
    assert set(table.method) == {"theirs", "fitted", "normalised"} and table.rank1.min() > 20
    assert open_set_run.read_text("deep/random_verification.md")
    assert open_set_run.read_table("deep/matches/theirs.csv").accepted[0] == 0
    assert (open_set_run.directory / "results/deep/random_open_set.pdf").exists()
    assert not list(open_set_run.directory.glob("results/deep/**/scores/*"))
    assert open_set_run.run_workflow().job_counts == {}


def test_hidden_caption_remains_in_the_figure_metadata(open_set_run, tmp_path):
    workspace = open_set_run.copy(tmp_path / "copy")
    target = "results/deep/random_roc_log.png"
    heights = {}
    for has_caption in (True, False):
        result = workspace.run_workflow(target, figures={"caption": has_caption})
        assert result.job_counts == {"plot_curves": 1}
        heights[has_caption] = len(cv2.imread(str(workspace.directory / target)))
    assert heights[True] > heights[False]
    assert b"Measured on deep" in (workspace.directory / target).read_bytes()


def test_unknown_protocol_and_nan_embedding_are_rejected_before_any_job(open_set_run, tmp_path):
    workspace = open_set_run.copy(tmp_path / "copy")
    message = workspace.get_rejection_message("results/deep/randon_cmc.pdf")
    assert "Choose from: S2, S3, random" in message
    np.save(workspace.directory / "vectors/p07/1.npy", np.full(16, np.nan))
    assert "p07/1.npy holds NaN" in workspace.get_rejection_message("results/deep/random_cmc.pdf")


def test_existing_score_file_is_refreshed_with_the_table(open_set_run, tmp_path):
    workspace = open_set_run.copy(tmp_path / "copy")
    score_file = "deep/random/scores/theirs.csv"
    table_target = "results/deep/random_verification.csv"
    workspace.run_workflow(f"results/{score_file}")
    original_scores = workspace.read_text(score_file)
    assert workspace.count_pending_jobs(table_target) == {}
    workspace.run_workflow(table_target, seed=1)
    assert workspace.read_text(score_file) != original_scores
    assert workspace.count_pending_jobs(table_target, f"results/{score_file}", seed=1) == {}


@pytest.fixture
def plan_project(tmp_path, monkeypatch, unload_plugin_package, open_in_process):
    """Enter a project of six subjects. The function returns a runner for its current files."""
    monkeypatch.chdir(tmp_path)
    return partial(open_in_process, create_tiny_project(tmp_path, subject_count=6))


def render_frame(identity, video_index=0):
    return next(
        iter(render_video_frames(SEED, identity, video_index, frame_count=1, size=FRAME_SIZE))
    )


def test_still_gallery_is_matched_with_video_probes(plan_project):
    rows = []
    for identity in range(6):
        cv2.imwrite(f"videos/person_{identity}/passport.png", render_frame(identity, 4))
        rows += [("gallery", f"person_{identity}/passport"), ("probe", f"person_{identity}/0")]
    write_csv("splits.csv", "role,video", rows)
    entry = {"protocols": {"passports": {"file": "splits.csv"}}}
    with pytest.raises(InputError, match=r"line 2.*`photographs: true`"):
        plan_project(datasets={"mine": entry}).export_scores("mine", "custom", protocol="passports")

    runner = plan_project(datasets={"mine": entry | {"photographs": True}})
    scores = runner.export_scores("mine", "custom", protocol="passports")
    assert len(scores) == 36 and scores.score.min() > MIN_VALID_SCORE
    mean_by_label = scores.groupby("same").score.mean()
    assert mean_by_label[1] > mean_by_label[0]


@pytest.mark.parametrize("box_source", ["manifest", "boxes"])
def test_annotated_boxes_select_among_the_faces_of_one_file(plan_project, box_source):
    image = np.hstack([render_frame(0, 1), render_frame(1, 1)])
    box_by_subject = {"person_0": (45, 28, 70, 70), "person_1": (205, 28, 70, 70)}
    if box_source == "manifest":
        cv2.imwrite("videos/both.png", image)
        rows = [(f"{subject}/1", subject, "", "", "", "") for subject in box_by_subject]
        rows += [("both.png", subject, *box) for subject, box in box_by_subject.items()]
        write_csv("list.csv", "path,subject,x,y,width,height", rows)
        entry = {"layout": "manifest", "manifest": "list.csv"}
    else:
        for subject in box_by_subject:
            write_images(Path(f"videos/{subject}/both"), [image, image])
        rows = [(f"{subject}/both", 1, *box) for subject, box in box_by_subject.items()]
        write_csv("boxes.csv", "video,frame,x,y,width,height", rows)
        entry = {"boxes": "boxes.csv"}
    trials = [
        (f"{first}/both", f"{second}/1") for first in box_by_subject for second in box_by_subject
    ]
    write_csv("trials.csv", "video_a,video_b", trials)
    entry |= {"folds": None, "protocols": {"listed": {"trials": "trials.csv"}}}

    runner = plan_project(datasets={"mine": entry})
    assert runner.export_scores("mine", "custom", protocol="listed").score.min() > MIN_VALID_SCORE
    faces = RecordStore(Path().glob("results/cache/mine/faces/*/*.h5"))
    for subject, (expected_x, *_) in box_by_subject.items():
        face_xs = faces.get_record(f"{subject}/both")["geometry"][:, 0]
        assert len(face_xs) == (1 if box_source == "manifest" else 2)
        assert abs(face_xs - expected_x).max() < 30


def test_box_on_a_missing_frame_is_rejected(plan_project):
    write_csv("boxes.csv", "video,frame,x,y,width,height", [("person_0/0", 2, 45, 28, 70, 70)])
    with pytest.raises(InputError, match=r"frame 2 of .*person_0/0, which has no such frame"):
        plan_project(datasets={"mine": {"boxes": "boxes.csv"}}).export_scores("mine", "custom")


@pytest.mark.parametrize(("file_stem", "is_central"), [("Name_0001", True), ("portrait", False)])
def test_still_with_an_lfw_file_name_uses_its_central_face(plan_project, file_stem, is_central):
    image = np.full((250, 250, 3), 90, np.uint8)
    image[80:180, 80:180] = cv2.resize(render_frame(100)[22:92, 48:118], (100, 100))
    image[:100, :100] = cv2.resize(render_frame(101)[33:96, 49:112], (100, 100))
    Path("photos/Name").mkdir(parents=True)
    cv2.imwrite(f"photos/Name/{file_stem}.png", image)
    runner = plan_project(stills={"root": "photos"})
    cropper = resolve_method(runner.graph.config, "custom").cropper
    stage = build_face_stage(runner.graph, runner.graph.get_dataset("mine").stills, cropper)
    faces = RecordStore([runner.build_cached_file(path) for path in stage.paths])
    face_x = faces.get_record("Name")["geometry"][0, 0]
    assert (face_x > 70) == is_central


def test_training_dataset_matches_a_notebook_fit_and_is_checked_for_leakage(plan_project):
    for index, video_index in np.ndindex(5, 2):
        write_synthetic_video(Path("others"), 50 + index, video_index)
    training = {"projection": {"use": "whitening"}, "training": "others"}
    overrides = {
        "datasets": {"others": {"layout": "folders", "root": "others"}},
        "methods": {"trained": CONFIG["methods"]["ranked"] | training},
        "stills": {"dataset": "others"},
    }
    pair = plan_project(**overrides).export_scores("mine", "trained").iloc[0]
    recogniser = Recogniser("trained", methods=overrides["methods"])
    recogniser.fit({directory.name: directory.iterdir() for directory in Path("others").iterdir()})
    score = recogniser.compare(f"videos/{pair.video_a}", f"videos/{pair.video_b}")
    assert score == pytest.approx(pair.score, abs=1e-4)

    write_images(Path("others/person_50/2"), [render_frame(3, 1)], ".png")
    shutil.rmtree("videos/person_3/1")
    write_images(Path("videos/person_3/1"), [render_frame(3, 1)])
    with pytest.raises(InputError, match="also tested: 1, such as person_50"):
        plan_project(**overrides).export_scores("mine", "trained")


def test_rep_ytf_uses_a_gallery_of_aligned_images(plan_project):
    video_ids = []
    for identity, video_index in np.ndindex(12, 3):
        write_synthetic_video(Path("ytf/frame_images_DB"), identity, video_index, frame_count=1)
        video_ids.append(f"person_{identity}/{video_index}")
    write_rep_ytf("rep.mat", video_ids, 12)
    datasets = {"ytf": {"root": "ytf", "rep_ytf": "rep.mat"}}
    protocol = "rep_ytf_images_0.9"
    with pytest.raises(InputError, match="aligned_images_DB holds none"):
        plan_project(datasets=datasets).export_predictions("ytf", "custom", protocol)

    for identity, video_index in np.ndindex(12, 3):
        directory = Path(f"ytf/aligned_images_DB/person_{identity}/{video_index}")
        directory.mkdir(parents=True)
        image = render_frame(identity, video_index)
        padded_image = cv2.copyMakeBorder(image, 24, 24, 8, 8, cv2.BORDER_REPLICATE)
        cv2.imwrite(str(directory / "aligned_detect_0.1.jpg"), padded_image)
    scores = plan_project(datasets=datasets).export_scores("ytf", "learned", protocol=protocol)
    assert scores.video_b.str.endswith("/0/aligned_detect_0.1").all() and len(scores) == 2 * 4 * 20
    assert (scores.score > MIN_VALID_SCORE).mean() > 0.7
    assert json.loads(Path("results/facts.json").read_text())["fitted_on"] == "other_folds"
