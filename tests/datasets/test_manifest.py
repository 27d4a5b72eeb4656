import pytest

from facereel.datasets.manifest import read_manifest
from facereel.datasets.model import get_subject
from facereel.errors import InputError


def list_video_ids(dataset):
    assert all(get_subject(video.id) == video.subject for video in dataset.videos)
    return [video.id for video in dataset.videos]


@pytest.fixture
def load_manifest(tmp_path, touch):
    touch("v/a.avi", "v/hd/a.ts", "v/frames/1.jpg")

    def load(text, **where):
        (tmp_path / "m.csv").write_text(text)
        return read_manifest(tmp_path / "v", tmp_path / "m.csv", where=where)

    return load


def test_ids_are_file_stems_unless_they_collide(load_manifest, tmp_path):
    rows = ["007;hd\\a.ts;hd", f"007;{tmp_path}/v/a.avi;SD", "a/b;./frames/;sd"]
    header = "Subject;Path;Condition\n"
    dataset = load_manifest(header + "\n".join(rows))
    assert list_video_ids(dataset) == ["007/a.avi", "007/hd/a.ts", "a_b/frames"]
    assert [video.condition for video in dataset.videos] == ["SD", "HD", "SD"]
    assert load_manifest(header + "\n".join(rows[::-1])).videos == dataset.videos
    assert list_video_ids(load_manifest(header + "\n".join(rows[1:]))) == ["007/a", "a_b/frames"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.avi,8,SD", "does not exist"),
        ("hd/../a.avi,8,SD", "already listed on line 2"),
        (",8,SD", "path is empty"),
        ("frames,,SD", "subject is empty"),
        ("frames,8,", "condition is empty"),
        ("frames,7,SD", "'7' resembles '007'"),
        ("frames,7.0,SD", "resembles"),
        ("frames,A/B,SD", "resembles 'a/b'"),
        ("frames,a/b.,SD", "resembles 'a/b'"),
        ("frames,a_b,SD", "resembles 'a/b'"),
        ("frames,\uff41/b,SD", "resembles 'a/b'"),
        ("frames,8\t9,SD", "control character"),
    ],
)
def test_invalid_row_error_names_the_line(load_manifest, row, message):
    with pytest.raises(InputError, match=f"line 4: .*{message}"):
        load_manifest(f"path,subject,condition\na.avi,007,SD\nhd/a.ts,a/b,HD\n{row}")


def test_condition_is_unicode_normalized(load_manifest):
    assert load_manifest("path,subject,condition\na.avi,1,\uff33\uff24").videos[0].condition == "SD"


def test_unknown_condition_is_reported(load_manifest):
    assert "1/a (SD.)" in load_manifest("path,subject,condition\na.avi,1,sd.").notes[0].example


def test_where_filters_rows(load_manifest):
    text = "path,subject,sequence\na.avi,1,Walking\nabsent.avi,1,activity"
    dataset = load_manifest(text, sequence=["WALKING"])
    assert list_video_ids(dataset) == ["1/a"]
    assert "excluded: 1, such as activity" in str(dataset.notes[0])
    unfiltered = load_manifest("path,subject\na.avi,1", sequence=["walking"])
    assert "no sequence column" in unfiltered.notes[0].summary
    with pytest.raises(InputError, match="no column 'camera'"):
        load_manifest(text, camera=["1"])
    with pytest.raises(InputError, match="no row is left"):
        load_manifest(text, sequence=["running"])


@pytest.mark.parametrize("root", [".", "absent"])
def test_missing_manifest_or_root_error_links_to_docs(tmp_path, root):
    with pytest.raises(InputError, match=r"m\.csv.*docs/datasets\.md"):
        read_manifest(tmp_path / root, tmp_path / "m.csv", where={})
