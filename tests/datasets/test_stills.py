from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.datasets.model import Dataset, Video
from facereel.datasets.stills import limit_stills, read_stills
from facereel.errors import InputError

UNFILTERED = dict.fromkeys(["cameras", "lights", "recordings", "sessions"])


def load_stills(root, **filters):
    return read_stills(root, **UNFILTERED | filters)


def make_stills(still_counts):
    videos = []
    for subject_index, still_count in enumerate(still_counts):
        subject = f"p{subject_index}"
        names = tuple(f"{index}.jpg" for index in range(still_count))
        videos.append(Video(subject, subject, "", stills=names))
    return Dataset(tuple(videos))


def get_still_ids(dataset):
    return {(video.id, name) for video in dataset.videos for name in video.stills}


@pytest.fixture
def multipie_root(tmp_path, touch):
    for session, subject, recording, camera, light in product(
        ["01", "02"], ["001", "002"], ["01", "02"], ["05_1", "14_0"], ["00", "07"]
    ):
        name = f"{subject}_{session}_{recording}_{camera.replace('_', '')}_{light}.png"
        touch(f"pie/data/session{session}/multiview/{subject}/{recording}/{camera}/{name}")
    touch("pie/data/session01/highres/001/001_01.jpg", "pie/meta/subject_list.txt")
    return tmp_path / "pie"


def test_multipie_is_found_at_root_or_in_data_directory(multipie_root):
    dataset = load_stills(multipie_root)
    assert dataset == load_stills(multipie_root / "data")
    assert [(video.id, len(video.stills)) for video in dataset.videos] == [("001", 16), ("002", 16)]
    with pytest.raises(InputError, match=r"Set stills\.root to .*pie/data"):
        load_stills(multipie_root.parent)


def test_multipie_filters_select_stills(multipie_root):
    video = load_stills(
        multipie_root, cameras=["05_1"], lights=[7], recordings=[1], sessions=[2]
    ).videos[0]
    assert video.stills == ("session02/multiview/001/01/05_1/001_02_01_051_07.png",)
    assert Path(video.path, video.stills[0]).is_file()
    with pytest.raises(InputError, match="no camera '051'"):
        load_stills(multipie_root, cameras=["051"])
    for unmatched_filter in ({"lights": [3]}, {"cameras": []}):
        with pytest.raises(InputError, match="Widen these filters"):
            load_stills(multipie_root, **unmatched_filter)


def test_subject_directories_report_excluded_files(tmp_path, touch):
    touch("Al/10.jpg", "Al/9.JPG", "Al/trip/1.png", "Al/._9.JPG", "Al/x.HEIC", "Bo/1.jpg")
    touch("loose.jpg", "README.md", "__MACOSX/Al/1.jpg")
    (tmp_path / "Al/loop").symlink_to(tmp_path)
    dataset = load_stills(tmp_path, cameras=["05_1"])
    assert {video.id: video.stills for video in dataset.videos} == {
        "Al": ("9.JPG", "10.jpg", "trip/1.png"),
        "Bo": ("1.jpg",),
    }
    assert [str(note).split("excluded: ")[1] for note in dataset.notes] == [
        "1, such as loose.jpg.",
        "1, such as Al/x.HEIC.",
    ]


def test_root_without_usable_stills_is_rejected(tmp_path, touch):
    with pytest.raises(InputError, match="not a directory"):
        load_stills(tmp_path / "absent")
    touch("Al/x.heic")
    with pytest.raises(InputError, match=r"no usable stills.*JPEG.*Al/x\.heic"):
        load_stills(tmp_path)


@given(st.lists(st.integers(1, 8), min_size=1, max_size=6), st.integers(1, 30), st.integers(0, 9))
def test_limit_is_exact_balanced_and_stable(still_counts, limit, seed):
    limited = limit_stills(make_stills(still_counts), limit, seed)
    assert len(get_still_ids(limited)) == min(limit, sum(still_counts))
    assert bool(limited.notes) == (limit < sum(still_counts))
    sampled_counts = {video.id: len(video.stills) for video in limited.videos}
    for subject_index, still_count in enumerate(still_counts):
        assert sampled_counts.get(f"p{subject_index}", 0) >= min(
            still_count, max(sampled_counts.values()) - 1
        )
    extended = limit_stills(make_stills([still_counts[0] + 1, *still_counts[1:]]), limit, seed)
    assert len(get_still_ids(limited) - get_still_ids(extended)) <= 1


def test_limit_depends_on_the_seed():
    dataset = make_stills([20, 20])
    assert get_still_ids(limit_stills(dataset, 10, 0)) != get_still_ids(
        limit_stills(dataset, 10, 1)
    )
    assert limit_stills(dataset, None, 0) == dataset
