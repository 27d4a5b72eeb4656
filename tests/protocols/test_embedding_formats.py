"""Every accepted way of saving the same embeddings gives the same scores."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from embedded_project import (
    STORED_METHOD,
    create_runner,
    list_video_ids,
    write_csv,
    write_embeddings,
)
from facereel.errors import InputError
from facereel.faces.detection_stats import read_detection_stats
from facereel.graph.score_sets import build_score_set
from facereel.graph.stage import list_paths

VIDEO_IDS = list_video_ids(5, videos_per_subject=2)


@pytest.fixture
def embeddings_by_video(working_directory):
    """The embeddings that are written to the directory `vectors`, by video id."""
    write_embeddings("vectors", VIDEO_IDS)
    return {video_id: np.load(f"vectors/{video_id}.npy") for video_id in VIDEO_IDS}


def compute_scores(changes=None, **dataset):
    return create_runner(changes, **dataset).export_scores("deep", "theirs")


@pytest.mark.parametrize(
    "save",
    [
        lambda stem, rows: np.savez(stem, rows),
        lambda stem, rows: np.savez_compressed(stem, embeddings=rows, boxes=np.ones((3, 4))),
        lambda stem, rows: np.save(stem, rows[:, None]),
        lambda stem, rows: np.save(stem, rows[None, :, :, None, None]),
    ],
    ids=["npz", "named array", "batch axis", "several axes"],
)
def test_file_format_does_not_change_scores(embeddings_by_video, save):
    expected = compute_scores()
    for video_id, rows in embeddings_by_video.items():
        Path(f"vectors/{video_id}.npy").unlink()
        save(f"vectors/{video_id}", rows)
    pd.testing.assert_frame_equal(compute_scores(), expected)


@pytest.mark.parametrize(
    ("archive_arrays", "message"),
    [
        ({"a": np.ones((2, 16)), "b": np.ones((2, 16))}, r"holds the arrays \['a', 'b'\]"),
        ({"embeddings": np.ones((2, 16)), "mask": np.ones(2)}, "`mask`, which would be ignored"),
        ({"embeddings": np.array([{}])}, "not a plain NumPy array"),
    ],
)
def test_ambiguous_or_pickled_archive_is_rejected(embeddings_by_video, archive_arrays, message):
    np.savez("vectors/p00/7.npz", **archive_arrays)
    with pytest.raises(InputError, match=message):
        compute_scores()


def test_single_matrix_is_split_into_videos_by_the_manifest(embeddings_by_video):
    expected = compute_scores()
    shutil.rmtree("vectors")
    Path("vectors").mkdir()
    np.save("vectors/all.npy", np.concatenate(list(embeddings_by_video.values())))
    with pytest.raises(InputError, match="columns path, subject and row"):
        compute_scores()
    row_ids = [video_id for video_id, rows in embeddings_by_video.items() for _ in rows]
    rows = [("all.npy", *video_id.split("/"), index) for index, video_id in enumerate(row_ids)]
    write_csv("list.csv", "path,subject,video,row", rows)
    pd.testing.assert_frame_equal(compute_scores(manifest="list.csv"), expected)
    write_csv("list.csv", "path,subject,video,row", [(*row[:3], row[3] + 1) for row in rows])
    with pytest.raises(InputError, match="Count them from 0"):
        compute_scores(manifest="list.csv")


@pytest.mark.parametrize("matcher", ["mean_similarity", "video_dictionary", "min_distance"])
def test_zero_rows_count_as_frames_without_a_face(embeddings_by_video, matcher):
    changes = {
        "methods": {"theirs": STORED_METHOD | {"matcher": {"use": matcher}, "max_frames": 2}}
    }
    for video_id, rows in embeddings_by_video.items():
        np.save(f"vectors/{video_id}.npy", np.abs(rows))
    expected = compute_scores(changes)
    for video_id, rows in embeddings_by_video.items():
        np.save(f"vectors/{video_id}.npy", np.pad(np.abs(rows), [(3, 1), (0, 0)]))
    pd.testing.assert_frame_equal(compute_scores(changes), expected)
    workflow = create_runner(changes)
    protocols = workflow.graph.get_protocols("deep", "S2")
    (path,) = list_paths(build_score_set(workflow.graph, protocols, "theirs").detection_stats)
    video_stats = read_detection_stats(workflow.build_cached_file(path)).values()
    assert {stats.frames_processed - stats.faces_found for stats in video_stats} == {4}


def test_truncated_duplicate_in_another_precision_is_excluded(embeddings_by_video):
    rows = np.random.default_rng(0).normal(size=(6, 16))
    np.save("vectors/p00/0.npy", rows)
    expected = compute_scores()
    np.save("vectors/p00/truncated.npy", rows[2:].astype(np.float32))
    pd.testing.assert_frame_equal(compute_scores(), expected)
