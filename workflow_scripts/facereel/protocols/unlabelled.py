"""Protocols that match unlabelled videos with a dataset, and that set the acceptance threshold."""

from collections.abc import Collection
from math import ceil

from facereel.datasets.limits import MAX_TRIALS_PER_SPLIT
from facereel.numerics.sampling import sample_even_indices
from facereel.protocols.model import ProtocolGroup
from facereel.protocols.roles import SplitRoles, assemble_protocol_group, validate_trial_limits

PROBES_PROTOCOL = "probes"
NON_MATED_PROTOCOL = "strangers"
# With this multiple of the minimum number of non-mated probes, the actual false positive rate is
# within about a third of the requested one.
NON_MATED_OVERSAMPLING_FACTOR = 10


def compute_min_non_mated_count(false_positive_percent: float) -> int:
    """Return the fewest non-mated probes that can set a threshold for `false_positive_percent`.

    A new non-mated probe outscores all of n others with probability 1 / (n + 1).
    """
    return ceil(round(100 / false_positive_percent, 9)) - 1


def describe_insufficient_non_mated_probes(
    non_mated_count: int, false_positive_percent: float
) -> str:
    """Return the note that `non_mated_count` probes are too few for `false_positive_percent`."""
    min_count = compute_min_non_mated_count(false_positive_percent)
    return (
        f"`accepted` is empty: a false positive rate of {false_positive_percent:g}% takes "
        f"{min_count:,} labelled videos with a face, of two people or more, to set, and there are "
        f"{non_mated_count:,}. Add videos, or raise false_positive_rate."
    )


def build_probe_group(
    subject_by_video: dict[str, str], duplicate_ids: Collection[str], *, probes: list[str]
) -> ProtocolGroup:
    """Return the protocol that compares the unlabelled ids `probes` with `subject_by_video`.

    Every labelled video is in the gallery, so `duplicate_ids` is ignored.
    """
    roles = SplitRoles(training_ids=[], gallery_ids=list(subject_by_video), probe_ids=probes)
    subject_by_id = subject_by_video | dict.fromkeys(probes, "")
    group = assemble_protocol_group(subject_by_id, {PROBES_PROTOCOL: {"0": roles}})
    return validate_trial_limits(group)


def build_non_mated_group(
    subject_by_video: dict[str, str],
    duplicate_ids: Collection[str],
    *,
    unpaired_videos: Collection[str],
    false_positive_percent: float,
) -> ProtocolGroup:
    """Return the protocol whose scores set the threshold for `false_positive_percent`.

    The gallery is all of `subject_by_video`, and the probes are an even sample of it without
    `duplicate_ids` and `unpaired_videos`. Each is non-mated once its subject's entries are ignored.
    """
    candidate_ids = sorted(subject_by_video.keys() - {*unpaired_videos, *duplicate_ids})
    max_probe_count = min(
        NON_MATED_OVERSAMPLING_FACTOR * (compute_min_non_mated_count(false_positive_percent) + 1),
        MAX_TRIALS_PER_SPLIT // len(subject_by_video),
    )
    probe_ids = [candidate_ids[i] for i in sample_even_indices(len(candidate_ids), max_probe_count)]
    roles = SplitRoles(training_ids=[], gallery_ids=list(subject_by_video), probe_ids=probe_ids)
    return assemble_protocol_group(subject_by_video, {NON_MATED_PROTOCOL: {"0": roles}})
