"""Seeded folds and random splits."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facereel.datasets.model import Video, get_subject
from facereel.datasets.shuffling import compute_shuffle_key
from facereel.errors import InputError
from facereel.protocols import fold_generation, repeats
from facereel.protocols.fold_generation import generate_fold_pairs


def make_videos(video_counts):
    """Return one subject's videos for each of `video_counts`."""
    return [
        Video(f"{subject}/{index}", str(subject), "")
        for subject, video_count in enumerate(video_counts)
        for index in range(video_count)
    ]


@given(st.lists(st.integers(2, 3), min_size=6, max_size=12), st.integers(1, 3), st.integers(0, 9))
def test_folds_are_disjoint_balanced_and_independent_of_order(video_counts, fold_count, seed):
    videos = make_videos([*video_counts, 1])
    pairs = generate_fold_pairs(videos, fold_count=fold_count, seed=seed)
    assert pairs == generate_fold_pairs(videos[::-1], fold_count=fold_count, seed=seed)
    distinct_pairs = {frozenset((pair.video_a, pair.video_b)) for pair in pairs}
    assert len(distinct_pairs) == sum(count * (count - 1) for count in video_counts)
    fold_by_subject = {}
    for pair in pairs:
        subjects = {get_subject(pair.video_a), get_subject(pair.video_b)}
        assert pair.is_genuine == (len(subjects) == 1)
        for subject in subjects:
            assert fold_by_subject.setdefault(subject, pair.fold) == pair.fold
    for fold in range(1, fold_count + 1):
        labels = [pair.is_genuine for pair in pairs if pair.fold == fold]
        assert labels.count(True) == labels.count(False) > 0


def test_seed_changes_the_folds():
    videos = make_videos([2] * 9)
    pairs = generate_fold_pairs(videos, fold_count=3, seed=0)
    assert pairs != generate_fold_pairs(videos, fold_count=3, seed=1)


@pytest.mark.parametrize("video_counts", [[2, 2, 2], [2, 1, 1, 1], [6, 6, 1, 1]])
def test_too_few_subjects_are_rejected(video_counts):
    with pytest.raises(InputError, match="fewer folds or add subjects"):
        generate_fold_pairs(make_videos(video_counts), fold_count=2, seed=0)


def test_large_dataset_is_sampled_without_listing_all_pairs(monkeypatch):
    hashed_pairs = []

    def record_hash(seed, *names):
        hashed_pairs.append(names)
        assert len(hashed_pairs) < 50_000, "5,000 videos in 2 folds have 6 million pairs"
        return compute_shuffle_key(seed, *names)

    monkeypatch.setattr(fold_generation, "compute_shuffle_key", record_hash)
    pairs = generate_fold_pairs(make_videos([4] * 1250), fold_count=2, seed=0)
    impostor_pairs = [(pair.video_a, pair.video_b) for pair in pairs if not pair.is_genuine]
    assert len(set(impostor_pairs)) == len(pairs) - len(impostor_pairs) == 7500
    for video_a, video_b in impostor_pairs:
        assert get_subject(video_a) != get_subject(video_b)
        assert video_a < video_b
    # Each video is in 3 impostor pairs on average, so a uniform sample misses exp(-3) of them.
    covered_fraction = len({video_id for pair in impostor_pairs for video_id in pair}) / 5000
    assert covered_fraction == pytest.approx(0.95, abs=0.015)


def test_too_many_repeats_are_rejected_after_a_few_splits(monkeypatch):
    split_names = set()

    def record_split(seed, split_name, name):
        split_names.add(split_name)
        return compute_shuffle_key(seed, split_name, name)

    monkeypatch.setattr(repeats, "compute_shuffle_key", record_split)
    subject_by_video = {video.id: video.subject for video in make_videos([2] * 700)}
    settings = {"seed": 0, "repeats": 1000, "gallery": 1, "train": 0, "strangers": 0}
    with pytest.raises(InputError, match="490,000,000 trials, past the limit"):
        repeats.build_random_split_group(
            subject_by_video, (), name="custom", unpaired_videos=(), **settings
        )
    assert len(split_names) == 3
