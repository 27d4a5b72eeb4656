"""A root above the subjects' directories is descended into, or rejected with the right root."""

import pytest

from facereel.errors import InputError
from facereel.graph.loader import load_stage_graph

IMAGE_PATHS = [f"{name}/{name}_000{index}.jpg" for name in ("Al", "Bo", "Cy") for index in (1, 2)]
PAIRS_TEXT = "Al\t1\t2\nAl\t1\tBo\t1\n"
KAGGLE_PAIRS_TEXT = "name,imagenum1,imagenum2,\nAl,1,2,\nAl,1,Bo,1\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_stills(root):
    return load_stage_graph((), stills={"root": root}).get_dataset("ytf").stills.dataset


def read_dataset(**entry):
    graph = load_stage_graph((), datasets={"custom": entry})
    return graph.get_dataset("custom").videos.dataset


@pytest.mark.parametrize("wrapper", ["lfw", "lfw-deepfunneled/lfw-deepfunneled"])
def test_stills_and_lfw_descend_into_a_wrapper(touch, wrapper):
    touch(
        *(f"home/{wrapper}/{path}" for path in IMAGE_PATHS), "home/joblib/a.pkl", "home/cover.jpg"
    )
    stills = read_stills("home")
    assert [(video.subject, video.is_centred) for video in stills.videos] == [
        (name, True) for name in ("Al", "Bo", "Cy")
    ]
    assert len(read_dataset(layout="lfw", root="home").subject_by_video) == 6


def test_two_wrappers_are_rejected_with_a_suggested_root(touch):
    image_paths = [f"s{index}/s{index}_0001.jpg" for index in range(30)]
    touch(
        *(f"home/{wrapper}/{path}" for wrapper in ("lfw", "lfw_funneled") for path in image_paths)
    )
    with pytest.raises(InputError, match=r"Set stills\.root to home/lfw,"):
        read_stills("home")
    with pytest.raises(InputError, match="one of: home/lfw, home/lfw_funneled"):
        read_dataset(layout="lfw", root="home")


@pytest.mark.parametrize(
    ("entry", "pattern", "expected_root"),
    [
        ({"layout": "folders"}, "dev/mp4/{}/day/1.mp4", "home/dev/mp4"),
        ({"layout": "folders"}, "frames/{}/hall/1.jpg", "home/frames"),
        ({"layout": "folders", "photographs": True}, "photos/{}/1.jpg", "home/photos"),
        ({"layout": "embeddings"}, "arcface/{}/hall.npy", "home/arcface"),
        ({"layout": "ytf"}, "frame_images_DB/frame_images_DB/{}/0/1.jpg", "home/frame_images_DB"),
    ],
)
def test_wrapper_error_names_the_correct_root(touch, entry, pattern, expected_root):
    touch(*(f"home/{pattern.format(name)}" for name in ("Al", "Bo")))
    with pytest.raises(InputError, match=rf"`root` to {expected_root}\."):
        read_dataset(root="home", **entry)


def test_partition_directories_are_rejected_as_subjects(touch):
    touch("home/train/Al/1.mp4", "home/test/Bo/1.mp4", "home/train/Al/1.jpg", "home/test/Bo/1.jpg")
    for read_source in (
        lambda: read_stills("home"),
        lambda: read_dataset(layout="folders", root="home"),
    ):
        with pytest.raises(InputError, match="home/test would be one subject"):
            read_source()


def test_single_subject_is_not_a_wrapper(touch):
    touch("home/Al/hall.mp4", "home/Al/door/1.jpg")
    dataset = read_dataset(layout="folders", root="home")
    assert list(dataset.subject_by_video) == ["Al/door", "Al/hall"]


@pytest.mark.parametrize("root", ["home", "home/lfw", "home/lfw/lfw"])
@pytest.mark.parametrize(
    ("name", "text"), [("pairs.txt", PAIRS_TEXT), ("pairs.csv", KAGGLE_PAIRS_TEXT)]
)
def test_lfw_pairs_are_found_above_the_subjects(touch, tmp_path, root, name, text):
    touch(*(f"home/lfw/lfw/{path}" for path in IMAGE_PATHS))
    (tmp_path / "home" / name).write_text(text)
    pairs = read_dataset(layout="lfw", root=root).pairs
    assert [pair.is_genuine for pair in pairs] == [True, False]


def test_trial_limit_names_the_missing_pairs_file(touch, monkeypatch):
    touch(*(f"home/{path}" for path in IMAGE_PATHS))
    monkeypatch.setattr("facereel.datasets.limits.MAX_TRIALS_PER_SPLIT", 10)
    graph = load_stage_graph((), datasets={"lfw": {"root": "home"}})
    with pytest.raises(InputError, match=r"No pairs\.txt was found in home"):
        graph.get_protocols("lfw", "S2").validate_splits()
