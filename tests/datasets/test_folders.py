import pytest

from facereel.datasets.folders import list_labelled_videos
from facereel.datasets.model import get_subject
from facereel.datasets.ytf_pairs import add_pairs_from_file
from facereel.errors import InputError


def list_video_ids(dataset):
    assert all(get_subject(video.id) == video.subject for video in dataset.videos)
    return [video.id for video in dataset.videos]


def test_id_keeps_extension_only_on_collision(tmp_path, touch):
    touch("A/a.MP4", "A/b.avi", "A/b.mov", "A/c.ts", "A/c/1.jpg", "B/a.1.dv", "B/.DS_Store")
    dataset = list_labelled_videos(tmp_path)
    assert list_video_ids(dataset) == ["A/a", "A/b.avi", "A/b.mov", "A/c", "A/c.ts", "B/a.1"]
    assert dataset.notes == ()


def test_excluded_and_nested_files_are_reported(tmp_path, touch):
    touch("loose.mp4", "A/a.mp4", "A/a.jpg", "A/b.rm", "A/day/c.mp4", "B/notes.txt")
    (tmp_path / "A/loop").symlink_to(tmp_path)
    dataset = list_labelled_videos(tmp_path)
    assert list_video_ids(dataset) == ["A/a", "A/day/c"]
    examples = [note.example for note in dataset.notes]
    assert examples == ["loose.mp4", "A/a.jpg", "A/b.rm", "B", "A/day/c"]


def test_root_without_videos_is_rejected(tmp_path, touch):
    with pytest.raises(InputError, match="not a directory"):
        list_labelled_videos(tmp_path / "absent")
    touch("loose.mp4")
    with pytest.raises(InputError, match=r"holds no videos.*loose\.mp4"):
        list_labelled_videos(tmp_path)


def test_adding_pairs_preserves_layout_notes(tmp_path, touch):
    touch("A/a.mp4", "A/b.mp4", "B/a.mp4", "loose.mp4")
    (tmp_path / "pairs.txt").write_text("1, 1, A/a, A/b, 1\n1, 2, A/a, B/a, 0\n")
    dataset = add_pairs_from_file(list_labelled_videos(tmp_path), tmp_path / "pairs.txt")
    assert dataset.pairs == ((1, "A/a", "A/b", True), (1, "A/a", "B/a", False))
    assert dataset.notes[0].example == "loose.mp4"


def load_pairs(tmp_path, touch, first_suffix, second_suffix):
    """The suffixes are appended to the two rows of the pairs file."""
    touch("A/a.mp4", "A/b.mp4", "B/a.mp4")
    text = f"1,1,A/a,A/b,1{first_suffix}\n1,2,A/a,B/a,0{second_suffix}\n"
    (tmp_path / "pairs.txt").write_text(text)
    return add_pairs_from_file(list_labelled_videos(tmp_path), tmp_path / "pairs.txt")


@pytest.mark.parametrize(
    ("first_suffix", "second_suffix", "expected_labels", "note_keywords"),
    [
        (",dim", "", [True, False], ["comments"]),
        ("", ',"twins?\nask",3', [True, False], ["comments"]),
        (",0,mislabelled", ",1", [False, True], ["Corrected", "comments"]),
    ],
)
def test_comment_cells_in_pairs_file_are_ignored(
    tmp_path, touch, first_suffix, second_suffix, expected_labels, note_keywords
):
    dataset = load_pairs(tmp_path, touch, first_suffix, second_suffix)
    assert [pair.is_genuine for pair in dataset.pairs] == expected_labels
    assert all(
        word in note.summary for word, note in zip(note_keywords, dataset.notes, strict=True)
    )


@pytest.mark.parametrize(
    ("first_suffix", "second_suffix", "message"),
    [
        (",dim", ",1", "line 1: the sixth cell is 'dim', but line 2 has a corrected label"),
        (",yes", ",no", "must be 1 or 0, not 'yes'"),
        (",,1,3,A/b,B/a,0", "", "line 1: a second pair"),
    ],
)
def test_cell_resembling_label_or_pair_is_not_a_comment(
    tmp_path, touch, first_suffix, second_suffix, message
):
    with pytest.raises(InputError, match=message):
        load_pairs(tmp_path, touch, first_suffix, second_suffix)
