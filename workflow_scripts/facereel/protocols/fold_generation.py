"""Generate folds of pairs in the style of YouTube Faces, for a dataset that has none."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from itertools import chain, combinations, count, product

from facereel.datasets.limits import MAX_GENERATED_PAIRS
from facereel.datasets.model import Pair, Video
from facereel.datasets.recordings import RECORDINGS_HINT
from facereel.datasets.shuffling import compute_shuffle_key
from facereel.errors import InputError

# Up to this many candidate pairs in all folds, each impostor pair is ranked by its hash, so that an
# added video hardly changes the selection. That is quadratic, so larger datasets are sampled.
MAX_RANKED_PAIRS = 1_500_000


def generate_fold_pairs(
    videos: Iterable[Video],
    *,
    fold_count: int,
    seed: int,
    recording_by_video: Mapping[str, str] = {},
) -> tuple[Pair, ...]:
    """Return the pairs of `fold_count` subject-disjoint folds of `videos`, shuffled by `seed`.

    Each fold lists all its genuine pairs, except those within one recording according to
    `recording_by_video`, and then the same number of impostor pairs.
    """
    # For each subject, the video ids of each recording.
    recordings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for video in sorted(videos, key=lambda video: video.id):
        recordings[video.subject][recording_by_video.get(video.id, video.id)].append(video.id)
    recording_sizes = {
        subject: list(map(len, videos_by_recording.values()))
        for subject, videos_by_recording in recordings.items()
    }
    _check_fold_count(fold_count, list(recording_sizes.values()), bool(recording_by_video))
    _check_pair_count(list(recording_sizes.values()))
    video_counts = {subject: sum(sizes) for subject, sizes in recording_sizes.items()}

    def get_sort_key(subject: str) -> tuple[bool, int, bytes]:
        has_one_recording = len(recordings[subject]) < 2
        return has_one_recording, -video_counts[subject], compute_shuffle_key(seed, subject)

    # Round-robin assignment, from the subjects with most videos down, balances the folds' sizes.
    subjects = sorted(recordings, key=get_sort_key)
    subjects_by_fold = [subjects[index::fold_count] for index in range(fold_count)]
    candidate_count = sum(
        math.comb(sum(video_counts[subject] for subject in fold_subjects), 2)
        for fold_subjects in subjects_by_fold
    )
    ranks_all_pairs = candidate_count <= MAX_RANKED_PAIRS
    pairs: list[Pair] = []
    for fold, fold_subjects in enumerate(subjects_by_fold, 1):
        genuine_pairs = sorted(
            (min(pair), max(pair))
            for subject in fold_subjects
            for first_clips, second_clips in combinations(recordings[subject].values(), 2)
            for pair in product(first_clips, second_clips)
        )
        subject_by_video = {
            video_id: subject
            for subject in fold_subjects
            for video_id in chain.from_iterable(recordings[subject].values())
        }
        impostor_pairs = _sample_impostor_pairs(
            fold, subject_by_video, len(genuine_pairs), seed, ranks_all_pairs
        )
        pairs += (Pair(fold, *pair, True) for pair in genuine_pairs)
        pairs += (Pair(fold, *pair, False) for pair in sorted(impostor_pairs))
    return tuple(pairs)


def _check_fold_count(
    fold_count: int, recording_sizes: Sequence[Sequence[int]], has_recordings: bool
) -> None:
    """Each fold needs two subjects, one of them with a genuine pair."""
    if fold_count < 1:
        raise InputError(f"The number of folds must be at least 1, not {fold_count}.")
    subject_count = len(recording_sizes)
    repeated_count = sum(len(sizes) > 1 for sizes in recording_sizes)
    if subject_count < 2 * fold_count or repeated_count < fold_count:
        raise InputError(
            f"{fold_count} folds need at least {2 * fold_count} subjects, {fold_count} of them "
            f"with two or more videos, but there are {subject_count} and {repeated_count}. "
            f"Use fewer folds or add subjects.{RECORDINGS_HINT if has_recordings else ''}"
        )


def _check_pair_count(recording_sizes: Sequence[Sequence[int]]) -> None:
    """`recording_sizes` has, for each subject, the number of clips in each recording."""
    pair_count = sum(sum(sizes) ** 2 - sum(size**2 for size in sizes) for sizes in recording_sizes)
    if pair_count > MAX_GENERATED_PAIRS:
        raise InputError(
            f"The folds would have {pair_count:,} pairs, past the limit of {MAX_GENERATED_PAIRS:,} "
            "for `folds`. Use fewer videos of each subject, or list the `trials` of a protocol."
        )


def _sample_impostor_pairs(
    fold: int,
    subject_by_video: Mapping[str, str],
    pair_count: int,
    seed: int,
    ranks_all_pairs: bool,
) -> Iterable[tuple[str, str]]:
    """Return `pair_count` impostor pairs, sampled uniformly and without replacement."""
    video_ids = sorted(subject_by_video)
    video_counts = Counter(subject_by_video.values()).values()
    same_subject_count = sum(math.comb(video_count, 2) for video_count in video_counts)
    available_count = math.comb(len(video_ids), 2) - same_subject_count
    if available_count < pair_count:
        raise InputError(
            f"Fold {fold} has {pair_count} genuine pairs but only {available_count} impostor "
            "pairs to balance them. Use fewer folds or add subjects."
        )

    def is_impostor(pair: tuple[str, str]) -> bool:
        return subject_by_video[pair[0]] != subject_by_video[pair[1]]

    # Rejection sampling is slow once most of the candidates are taken.
    if ranks_all_pairs or 2 * pair_count > available_count:
        candidates = filter(is_impostor, combinations(video_ids, 2))
        return nsmallest(pair_count, candidates, key=lambda pair: compute_shuffle_key(seed, *pair))
    sampled_pairs: set[tuple[str, str]] = set()
    random_pairs = filter(is_impostor, _iter_random_pairs(video_ids, seed, fold))
    while len(sampled_pairs) < pair_count:
        sampled_pairs.add(next(random_pairs))
    return sampled_pairs


def _iter_random_pairs(video_ids: Sequence[str], seed: int, fold: int) -> Iterator[tuple[str, str]]:
    """Yield pairs of the sorted `video_ids` indefinitely.

    They come from a hash, which, unlike a library's generator, is the same in every release.
    """
    for attempt in count():
        random_value = int.from_bytes(compute_shuffle_key(seed, str(fold), str(attempt)))
        i, j = sorted(divmod(random_value % len(video_ids) ** 2, len(video_ids)))
        yield video_ids[i], video_ids[j]
