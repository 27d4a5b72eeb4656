"""macOS stores file names in Unicode NFD, while typed text is in NFC."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest

from facereel.datasets.folders import list_labelled_videos
from facereel.datasets.lfw import add_lfw_pairs, list_lfw
from facereel.datasets.manifest import read_manifest
from facereel.datasets.model import Video
from facereel.datasets.stills import read_stills
from facereel.datasets.ytf_pairs import add_pairs_from_file
from facereel.errors import InputError
from facereel.features import stored
from in_process import InProcess

NFC_NAME = "Zoë"
NFD_NAME = unicodedata.normalize("NFD", NFC_NAME)
with_mismatched_forms = pytest.mark.parametrize(
    ("disk_name", "table_name"), [(NFD_NAME, NFC_NAME), (NFC_NAME, NFD_NAME)]
)


@with_mismatched_forms
def test_pairs_match_either_form(tmp_path, touch, disk_name, table_name):
    touch(f"{disk_name}/a.mp4", f"{disk_name}/b.mp4", "B/a.mp4")
    (tmp_path / "p.txt").write_text(
        f"1,1,{table_name}/a,{table_name}/b,1\n1,2,{table_name}/a,B/a,0"
    )
    pairs = add_pairs_from_file(list_labelled_videos(tmp_path), tmp_path / "p.txt").pairs
    assert [pair[1:3] for pair in pairs] == [("Zoë/a", "Zoë/b"), ("Zoë/a", "B/a")]


@with_mismatched_forms
def test_lfw_pairs_match_either_form(tmp_path, touch, disk_name, table_name):
    touch(f"{disk_name}/{disk_name}_0001.jpg", f"{disk_name}/{disk_name}_0002.jpg", "B/B_0001.jpg")
    (tmp_path / "pairs.txt").write_text(f"{table_name} 1 2\n{table_name} 1 B 1")
    assert add_lfw_pairs(list_lfw(tmp_path), tmp_path, None).pairs[0].video_a == "Zoë/Zoë_0001"


@with_mismatched_forms
def test_manifest_paths_and_filters_match_either_form(tmp_path, touch, disk_name, table_name):
    touch(f"{disk_name}/{table_name}.mp4", f"{disk_name}/b.mp4", f"{disk_name}/a.npy")
    rows = f"{table_name}/{disk_name}.mp4,1,{disk_name}\n{table_name}/b.mp4,1,{table_name}"
    (tmp_path / "m.csv").write_text(f"path,subject,room\n{rows}")
    dataset = read_manifest(tmp_path, tmp_path / "m.csv", where={"room": [table_name]})
    assert [Path(video.path).exists() for video in dataset.videos] == [True, True]
    assert set(dataset.manifest_columns["room"].values()) == {NFC_NAME}
    assert stored.source_file(Video(f"{table_name}/a", table_name, ""), root=str(tmp_path)).exists()


def test_directories_in_both_forms_are_one_subject(tmp_path, touch):
    touch(f"{NFC_NAME}/a.mp4", f"{NFD_NAME}/b.mp4")
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("This file system normalises file names.")
    assert list(list_labelled_videos(tmp_path).subject_by_video.values()) == [NFC_NAME, NFC_NAME]
    touch(f"{NFC_NAME}/1.jpg", f"{NFD_NAME}/1.jpg")
    (video,) = read_stills(
        tmp_path, cameras=None, lights=None, recordings=None, sessions=None
    ).videos
    assert len({Path(video.path, name).stat().st_ino for name in video.stills}) == 2
    touch(f"{NFD_NAME}/a.mp4")
    with pytest.raises(InputError, match="have the same id"):
        list_labelled_videos(tmp_path)


@with_mismatched_forms
def test_leave_out_matches_either_form(tmp_path, touch, disk_name, table_name):
    touch(f"stills/{disk_name}/1.jpg", "stills/Al/1.jpg")
    (tmp_path / "videos/B").mkdir(parents=True)
    np.save(tmp_path / "videos/B/a.npy", np.ones(3))
    entry = {"layout": "embeddings", "root": str(tmp_path / "videos")}
    stills = {"root": str(tmp_path / "stills"), "leave_out": [table_name]}
    graph = InProcess(tmp_path / "results", datasets={"custom": entry}, stills=stills).graph
    dataset = graph.get_dataset("custom")
    assert list(dataset.get_excluded_subjects(dataset.stills)) == [NFC_NAME]
