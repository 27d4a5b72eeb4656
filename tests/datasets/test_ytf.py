import numpy as np
import pytest
from scipy.io import savemat

from facereel.config.dataset_readers import annotate_dataset, list_dataset
from facereel.config.schema import YtfConfig
from facereel.datasets.model import Note, Pair
from facereel.datasets.stills import list_unpaired_videos
from facereel.errors import InputError

VIDEO_IDS = ["Al/0", "Al/2", "Bo/0", "Cy/0", "Cy/1", "Di/0", "Di/1", "Ed/0"]
SPLITS_TEXT = "1, 1, Al/0, Al/2, 1\n1, 2, Al/0, Bo/0, 0\n2, 1, Cy/0, Cy/1, 1\n2, 2, Cy/0, Di/0, 0\n"
EXPECTED_PAIRS = (
    Pair(1, "Al/0", "Al/2", True),
    Pair(1, "Al/0", "Bo/0", False),
    Pair(2, "Cy/0", "Cy/1", True),
    Pair(2, "Cy/0", "Di/0", False),
)


@pytest.fixture
def root(tmp_path):
    for video in VIDEO_IDS:
        (tmp_path / "frame_images_DB" / video).mkdir(parents=True)
    return tmp_path


def load_ytf(root, splits=None, images="auto", pairs=None, boxes=True):
    if splits is not None:
        (root / "splits.txt").write_bytes(splits.encode())
    settings = {"images": images, "pairs": pairs and str(pairs), "boxes": boxes}
    entry = YtfConfig(layout="ytf", root=str(root), **settings)
    return annotate_dataset(list_dataset("ytf", entry), entry=entry, seed=0)


def test_empty_directories_are_videos_and_pairs_are_optional(root, touch):
    touch("frame_images_DB/.DS_Store", "frame_images_DB/Al/.cache/x", "frame_images_DB/Al/x.jpg")
    dataset = load_ytf(root)
    assert [video.id for video in dataset.videos] == VIDEO_IDS
    assert dataset.pairs == list_unpaired_videos(dataset) == ()
    assert dataset.notes == (Note("Images outside any video's directory, excluded: 1"),)


def test_box_files_apply_to_frames_but_not_aligned_images(root, touch):
    touch("frame_images_DB/Al.labeled_faces.txt", "aligned_images_DB/Al/0/a.jpg")
    frame_dataset = load_ytf(root)
    assert frame_dataset.videos[0].box_file == str(root / "frame_images_DB/Al.labeled_faces.txt")
    assert not frame_dataset.videos[0].is_centred
    assert frame_dataset.notes == (Note("Videos without a box file: 6"),)
    assert load_ytf(root, boxes=False).videos[0].box_file is None
    (aligned_video,) = load_ytf(root, images="aligned").videos
    assert (aligned_video.is_centred, aligned_video.box_file) == (True, None)


@pytest.mark.parametrize(
    "text",
    [
        SPLITS_TEXT,
        "\ufeffsplit number, pair number, first name, second name, is same\r\n" + SPLITS_TEXT,
        "Exported 01/02/2024\n;;;;\nFOLD;N;A;B;SAME\n" + SPLITS_TEXT.replace(", ", ";"),
        SPLITS_TEXT.replace(", ", "\t").replace("/", "\\"),
        SPLITS_TEXT.replace(", ", "   "),
        SPLITS_TEXT.replace(", ", ",\t"),
        SPLITS_TEXT.replace(" 1\n", " TRUE\n").replace(" 0\n", " 0.0,,\n\n"),
    ],
)
def test_splits_dialects_give_equal_pairs(root, text):
    dataset = load_ytf(root, text)
    assert (dataset.pairs, dataset.is_official, dataset.notes) == (EXPECTED_PAIRS, False, ())


def test_sixth_column_overrides_the_label(root):
    dataset = load_ytf(root, "1, 1, Al/0, Al/2, 1, 0\n1, 2, Cy/0, Cy/1, 1, 1\n")
    assert [pair.is_genuine for pair in dataset.pairs] == [False, True]
    assert dataset.notes == (Note("Corrected labels were used (1 changed)"),)


def test_pairs_files_have_a_fixed_precedence(root):
    (root / "meta_data").mkdir()
    splits = np.array([[[1, 2, 1], [1, 3, 0]], [[4, 5, 1], [4, 6, 0]]], float).transpose(1, 2, 0)
    names = np.array(VIDEO_IDS, object)[:, None]
    savemat(root / "meta_data/meta_and_splits.mat", {"video_names": names, "Splits": splits})
    assert load_ytf(root).pairs == EXPECTED_PAIRS
    (root / "splits_corrected.txt").write_text("7,1,Al/0,Al/2,1,1\n7,2,Al/0,Bo/0,0,0")
    assert load_ytf(root).pairs[0].fold == 7
    assert load_ytf(root, SPLITS_TEXT).pairs == EXPECTED_PAIRS
    assert load_ytf(root, pairs=root / "splits_corrected.txt").pairs[0].fold == 7


@pytest.mark.parametrize("content", [b"", b"abc", b"version https://git-lfs" * 20])
def test_corrupt_mat_file_is_rejected(root, content):
    (root / "meta_and_splits.mat").write_bytes(content)
    with pytest.raises(InputError, match="Restore it"):
        load_ytf(root)


@pytest.mark.parametrize(
    "row",
    [
        "one, 1, Al/0, Al/2, 1",
        "one, two, Al/0, Al/2, yes",
        "one, 1, Al_a, Al_b, yes",
        "0, 1, Al/0, Al/2, 1",
        "1, 1, Al/0, Al/2, 2",
        "1, 1, Al/0, Al/2",
        "1;1;001/a;001/b;1",
        "1, 1, Al/0, Al/0, 1",
        '1, 1, "Al/0, Al/2, 1',
    ],
)
def test_malformed_first_row_is_not_skipped_as_a_header(root, row):
    with pytest.raises(InputError, match=r"splits\.txt, line 1: "):
        load_ytf(root, f"{row}\n{SPLITS_TEXT}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no pairs"),
        ("1,1,Al/0,Al/2,1\n1;2;Al/0;Bo/0;0", "by commas or by semicolons"),
        ("<html>Not found</html>", "the right file"),
        (
            SPLITS_TEXT + "2, 3, Zo/0, Zo/1, 1\n2, 4, Zo/0, Zo/2, 1",
            "line 5: .*'Zo/0'.* 2 more.*Unpack",
        ),
        (SPLITS_TEXT + "3, 1, Di/0, Di/1, 1", "fold 3 has no impostor pair"),
        (SPLITS_TEXT + "2, 3, Di/0, Di/1, 1, 0", "line 1: the sixth cell is '', but line 5 has"),
    ],
)
def test_invalid_protocol_error_names_the_cause(root, text, message):
    with pytest.raises(InputError, match=message):
        load_ytf(root, text)


def test_repeated_pairs_and_subject_overlap_are_reported(root):
    repeat_note, leakage_note = map(str, load_ytf(root, SPLITS_TEXT + "2, 3, Al/2, Al/0, 1").notes)
    assert repeat_note.endswith("count again: 1.")
    assert leakage_note == "Subjects in more than one fold: 1, such as Al."


def test_unpaired_videos_exclude_all_videos_of_paired_subjects(root):
    assert [video.id for video in list_unpaired_videos(load_ytf(root, SPLITS_TEXT))] == ["Ed/0"]


def test_wrong_path_errors_give_a_hint(root):
    with pytest.raises(InputError, match=r"does not exist.*https://.*absent/frame_images_DB"):
        load_ytf(root / "absent")
    with pytest.raises(InputError, match=f"`root` to {root},"):
        load_ytf(root / "frame_images_DB")
    with pytest.raises(InputError, match="`images` to auto"):
        load_ytf(root, images="aligned")
    with pytest.raises(InputError, match="`pairs`"):
        load_ytf(root, pairs=root / "absent.txt")


@pytest.mark.real_data
def test_only_the_published_protocol_is_official(tmp_path, real_data):
    official_root = real_data / "ytf-official"
    lines = (official_root / "splits.txt").read_text().strip().splitlines()
    for video in {video for line in lines for video in line.split(", ")[2:4]}:
        (tmp_path / "frame_images_DB" / video).mkdir(parents=True)
    from_text = load_ytf(tmp_path, "\n".join(lines))
    assert from_text.is_official
    assert load_ytf(tmp_path, pairs=official_root / "meta_data/meta_and_splits.mat") == from_text
    assert not load_ytf(tmp_path, "\n".join(lines[1:])).is_official
    assert not load_ytf(tmp_path, "\n".join([lines[0][:-1] + "0", *lines[1:]])).is_official
    corrected = [lines[0] + ", 0", *(f"{line}, {line[-1]}" for line in lines[1:])]
    assert load_ytf(tmp_path, "\n".join(corrected)).is_official
    relabelled = [lines[0][:-1] + "0, 0", *(f"{line}, {line[-1]}" for line in lines[1:])]
    assert not load_ytf(tmp_path, "\n".join(relabelled)).is_official
