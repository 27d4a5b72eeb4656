"""Generated protocols never compare two clips of one recording."""

import re

import numpy as np
import pytest

from embedded_project import (
    STORED_METHOD,
    compute_mean_embedding,
    create_runner,
    write_csv,
    write_embeddings,
)
from facereel.datasets.model import get_subject

pytestmark = pytest.mark.usefixtures("working_directory")

CLIP_IDS = [f"p{i}/{recording}/{clip}" for i in range(6) for recording in "ab" for clip in range(2)]


def get_recording(clip_id):
    return clip_id.rpartition("/")[0]


def count_pairs_within_recordings(scores):
    return sum(scores.video_a.map(get_recording) == scores.video_b.map(get_recording))


def find_nearest_clip_in_other_recordings(probe_id):
    candidates = [clip for clip in CLIP_IDS if get_recording(clip) != get_recording(probe_id)]
    return max(
        candidates,
        key=lambda clip_id: compute_mean_embedding(probe_id) @ compute_mean_embedding(clip_id),
    )


@pytest.mark.parametrize(
    ("dataset_config", "protocol", "genuine_count"),
    [
        ({}, "S2", 48),
        ({"folds": 2}, "folds", 24),
        ({"protocols": {"custom": {"repeats": 1}}}, "custom", 12),
    ],
)
def test_clips_of_one_recording_are_compared_only_if_configured(
    dataset_config, protocol, genuine_count
):
    write_embeddings("vectors", CLIP_IDS)
    workflow = create_runner(**dataset_config)
    scores = workflow.export_scores("deep", "theirs", protocol=protocol)
    assert count_pairs_within_recordings(scores) == 0
    assert scores.same.sum() == genuine_count
    row = workflow.build_table("deep", protocol=protocol).iloc[0]
    assert (row.pairs, row.failed_pairs) == (len(scores), 0)
    assert re.search(rf"{len(scores)} (probe-gallery )?pairs", workflow.markdown)
    assert "24 clips in 12 recordings" in workflow.markdown

    workflow = create_runner(compare_within_recordings=True, **dataset_config)
    scores = workflow.export_scores("deep", "theirs", protocol=protocol)
    assert count_pairs_within_recordings(scores) > 0


@pytest.mark.parametrize("matcher", ["mean_cosine", "video_dictionary"])
def test_probe_is_not_identified_by_a_clip_of_the_same_recording(matcher):
    write_embeddings("vectors", CLIP_IDS)
    rng = np.random.default_rng(0)
    for recording in sorted(set(map(get_recording, CLIP_IDS))):
        recording_vector = rng.normal(size=16)
        for clip in range(2):
            embeddings = recording_vector + rng.normal(0, 0.01, (3, 16))
            np.save(f"vectors/{recording}/{clip}.npy", embeddings)
    changes = {"methods": {"theirs": STORED_METHOD | {"matcher": {"use": matcher}}}}
    row = create_runner(changes).build_table("deep", "_identification", "S2").iloc[0]
    assert (row.probes, row.failed_probes, row.failed_pairs) == (24, 0, 0)
    assert row.rank1 < 50
    if matcher == "mean_cosine":
        assert row.correct == sum(
            get_subject(probe_id) == get_subject(find_nearest_clip_in_other_recordings(probe_id))
            for probe_id in CLIP_IDS
        )


def test_only_subdirectory_of_each_subject_is_not_a_recording():
    write_embeddings("vectors", [f"p{i}/videos/{clip}" for i in range(4) for clip in range(2)])
    assert create_runner().export_scores("deep", "theirs").same.sum() == 8


@pytest.mark.parametrize("heading", ["recording", "note"])
def test_manifest_gives_recordings_by_column_or_by_path(heading):
    clip_ids = [
        f"p{i}/{directory}/{directory}{clip}"
        for i in range(4)
        for directory in "ab"
        for clip in range(2)
    ]
    write_embeddings("vectors", clip_ids)
    rows = [(f"{clip_id}.npy", get_subject(clip_id), clip_id[-1]) for clip_id in clip_ids]
    write_csv("list.csv", f"path,subject,{heading}", rows)
    genuine = create_runner(manifest="list.csv").export_scores("deep", "theirs").query("same == 1")
    # An id ends with its directory's letter and then the digit that the extra column has.
    recording_index = -1 if heading == "recording" else -2
    assert len(genuine) == 32
    assert all(genuine.video_a.str[recording_index] != genuine.video_b.str[recording_index])
