from collections import Counter

import cv2
import numpy as np
import pytest

from facereel.datasets.lfw import add_lfw_pairs, list_lfw
from facereel.datasets.model import Pair
from facereel.errors import InputError
from facereel.media.frames import read_frames

PAIRS_TEXT = "2\t1\nAl\t1\t12\nAl\t1\tBo\t1\nCy_Do\t1\t12\nCy_Do\t12\tEd\t1\n"
EXPECTED_PAIRS = (
    Pair(1, "Al/Al_0001", "Al/Al_0012", True),
    Pair(1, "Al/Al_0001", "Bo/Bo_0001", False),
    Pair(2, "Cy_Do/Cy_Do_0001", "Cy_Do/Cy_Do_0012", True),
    Pair(2, "Cy_Do/Cy_Do_0012", "Ed/Ed_0001", False),
)


@pytest.fixture
def load_lfw(tmp_path, touch):
    def load_with_pairs(text):
        (tmp_path / "pairs.txt").write_text(text)
        return add_lfw_pairs(list_lfw(tmp_path), tmp_path, None)

    touch(
        *(
            f"{name}/{name}_{number:04}.jpg"
            for name in ("Al", "Bo", "Cy_Do", "Ed")
            for number in (1, 12)
        )
    )
    return load_with_pairs


@pytest.mark.parametrize(
    "text",
    [
        PAIRS_TEXT,
        PAIRS_TEXT.replace("\t", " ").replace("\n", "\r\n"),
        "View 2\n\n" + PAIRS_TEXT.replace("\t", ";"),
        PAIRS_TEXT.partition("\n")[2],
    ],
)
def test_folds_are_inferred_in_every_dialect(load_lfw, text):
    dataset = load_lfw(text)
    assert (dataset.pairs, dataset.is_official, dataset.notes) == (EXPECTED_PAIRS, False, ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS_TEXT.replace("Al\t1\t12", "Al\tone\t12"), "line 2: invalid pair"),
        (PAIRS_TEXT.replace("Al\t1\t12", "Al\t1\t12\t3\t4"), "line 2: invalid pair"),
        (PAIRS_TEXT + "Ed\t1\n", "line 6: invalid pair"),
        (PAIRS_TEXT + "Ed\t1\tEd\t12\n", "line 6: invalid pair"),
        (
            PAIRS_TEXT.replace("Bo\t1", "Bo\t7"),
            "line 3: the video 'Bo/Bo_0007' is not in the dataset",
        ),
        (PAIRS_TEXT[4:] + "Ed\t1\t12\n", "fold 3 has no impostor pair"),
        (
            PAIRS_TEXT.partition("Cy_Do")[0],
            "line 1: the header declares 2 folds.* has 2 in 1 folds",
        ),
        (
            "2" + PAIRS_TEXT[3:].partition("Cy_Do")[0],
            "line 1: the header declares 1 folds of 2 pairs",
        ),
        ("", "holds no pairs"),
    ],
)
def test_invalid_pairs_file_error_names_the_cause(load_lfw, text, message):
    with pytest.raises(InputError, match=message):
        load_lfw(text)


def test_excluded_files_missing_root_and_duplicate_ids_are_reported(load_lfw, touch, tmp_path):
    touch("loose.jpg", "Al/clip.mp4", "Al/notes.txt")
    assert "excluded: 2, such as loose.jpg" in str(load_lfw(PAIRS_TEXT).notes[0])
    with pytest.raises(InputError, match=r"absent holds no.*http://"):
        list_lfw(tmp_path / "absent")
    touch("Al/Al_0001.png")
    with pytest.raises(InputError, match="have the same id"):
        load_lfw(PAIRS_TEXT)


def test_image_is_one_frame_with_a_centred_box(load_lfw, tmp_path):
    cv2.imwrite(str(tmp_path / "Al/Al_0001.jpg"), np.zeros((250, 250), np.uint8))
    (intact_frame,), (corrupt_frame,) = (
        read_frames(video, colour=True) for video in load_lfw(PAIRS_TEXT).videos[:2]
    )
    assert intact_frame.image.shape == (250, 250, 3) and corrupt_frame.image is None
    box = intact_frame.annotation_box
    assert box.x + box.width / 2 == box.y + box.height / 2 == 125


@pytest.mark.real_data
def test_published_pairs_are_the_official_protocol(real_data):
    dataset = add_lfw_pairs(list_lfw(real_data / "lfw"), real_data / "lfw", None)
    assert dataset.is_official and len(dataset.videos) == 13_233
    pair_counts = Counter((pair.fold, pair.is_genuine) for pair in dataset.pairs)
    assert pair_counts == {
        (fold, is_genuine): 300 for fold in range(1, 11) for is_genuine in (True, False)
    }
