"""Captions that state the data and the protocol of a figure or table.

Captions are published, so they give counts and never name a subject or one of the user's files.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from facereel.protocols.model import Split
from facereel.reporting.results import EvaluationResults, ResultMetadata
from facereel.reporting.score_notes import describe_scores


def format_quantity(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or plural, such as "1,200 videos"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_dataset_title(metadata: ResultMetadata) -> str:
    """Return the dataset's name in `metadata`, marked if its faces are synthetic."""
    name = metadata["dataset"]
    return f"{name} (synthetic faces)" if metadata["synthetic"] else name


def _format_range(counts: Sequence[int]) -> str:
    low, high = min(counts), max(counts)
    return f"{low:,} to {high:,}" if low < high else f"{low:,}"


def _describe_source_size(summary: ResultMetadata) -> str:
    """Return the subject count of an external source, and the counts of its unusable images."""
    subjects = format_quantity(summary["people"], "subject")
    count_by_cause = {
        "with no detection": summary["without_face"],
        "unreadable": summary["unreadable"],
    }
    unused = ", ".join(f"{count:,} {cause}" for cause, count in count_by_cause.items() if count)
    return f"{subjects} (unused: {unused})" if unused else subjects


def _describe_external_sources(metadata: ResultMetadata) -> Iterator[str]:
    """Yield the sentences on the stills and the training sets of one method."""
    if stills := metadata["stills"]:
        yield f"Stills: {stills['used']:,} of {_describe_source_size(stills)}."
        if excluded_count := stills["people_left_out"]:
            subjects = format_quantity(excluded_count, "possible test subject")
            yield f"Stills of {subjects} are excluded (see stills.csv)."
    for name, summary in metadata["training_sets"].items():
        faces = format_quantity(summary["used"], "face")
        yield f"Trained on {name}: {faces} of {_describe_source_size(summary)}."
        if excluded_count := summary["people_left_out"]:
            subjects = format_quantity(excluded_count, "possible test subject")
            yield f"Excluded from {name}: {subjects}."


def _describe_data_problems(method_metadata: Sequence[ResultMetadata], video_ids: set[str]) -> str:
    """Return the sentences on failed, corrupt, ambiguous and duplicate videos in `video_ids`."""

    def count_videos(key: str) -> int:
        """Count the videos that any method lists under `key`."""
        flagged_ids = (video_id for metadata in method_metadata for video_id in metadata[key])
        return len(video_ids.intersection(flagged_ids))

    sentences = []
    # Imported scores have no detection statistics.
    failure_counts = [
        len(video_ids & metadata["failed_videos"].keys())
        for metadata in method_metadata
        if not metadata.get("imported")
    ]
    if failure_counts:
        sentences.append(
            f"Videos with no usable face, kept as failures: {_format_range(failure_counts)}."
        )

    canonical_ids = method_metadata[0]["duplicates"]
    distinct_ids = {canonical_ids.get(video_id, video_id) for video_id in video_ids}
    duplicate_count = len(video_ids) - len(distinct_ids)
    ambiguous_count = count_videos("close_choices")
    aliased_count = max(len(metadata["kept_from_training"]) for metadata in method_metadata)
    count_by_label = {
        "Multi-person videos with an ambiguous target subject (see videos.csv)": ambiguous_count,
        "Corrupt files, used as far as they decode": count_videos("damaged_videos"),
        "Files with several video streams, of which one is read (see videos.csv)": (
            count_videos("unused_streams")
        ),
        "Near-duplicate videos, which inflate accuracy (see videos.csv)": duplicate_count,
        "Near-duplicate videos, excluded (see videos.csv)": method_metadata[0]["copies_left_out"],
        "Subjects excluded from training when a possible alias is tested": aliased_count,
        "Unreadable frames": max(metadata["frames_unreadable"] for metadata in method_metadata),
    }
    sentences += [f"{label}: {count:,}." for label, count in count_by_label.items() if count]
    return " ".join(sentences)


def _build_caption(
    results: EvaluationResults, splits: Sequence[Split], protocol_summary: str, notes: list[str]
) -> str:
    group = results.protocol_group
    method_metadata = [result.metadata for result in results.method_results]
    ids = group.get_split_ids(splits)
    video_ids = set(group.expand_templates(ids))
    subject_count = len({group.subject_by_video[entry_id] for entry_id in ids})
    size = (
        f"{format_quantity(len(video_ids), 'video')} of {format_quantity(subject_count, 'subject')}"
    )
    if group.videos_by_template.keys() & ids:
        size += f" in {format_quantity(len(ids), 'template')}"
    sentences = [
        f"Measured on {format_dataset_title(method_metadata[0])}: {size}, {protocol_summary}.",
        _describe_data_problems(method_metadata, video_ids),
        *(text for metadata in method_metadata for text in _describe_external_sources(metadata)),
        *(note for metadata in method_metadata for note in metadata["caption_notes"]),
        *results.notes,
        *notes,
    ]
    # A sentence that several methods share appears once.
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _describe_official_status(results: EvaluationResults) -> str:
    return "the official protocol" if results.protocol.is_official else "not an official protocol"


def build_verification_caption(results: EvaluationResults, notes: list[str]) -> str:
    """Return the caption of a verification table or figure of `results`, ending with `notes`."""
    name = results.protocol_names[0]
    protocol = results.protocol
    split_count = len(protocol.splits)
    trial_count = results.protocol_group.count_trials(name)
    pairs = format_quantity(trial_count, "pair")
    status = _describe_official_status(results)
    if protocol.is_cross_validation:
        summary = f"{pairs} in {format_quantity(split_count, 'fold')}; {status}"
    elif split_count > 1 or protocol.is_unordered:
        summary = f"{pairs} in {format_quantity(split_count, 'split')} of {name}; {status}"
    else:
        summary = f"all {format_quantity(trial_count, 'probe-gallery pair')} in {name}"
    notes = describe_scores(results, include_failed_probes=False) + notes
    return _build_caption(results, protocol.splits, summary, notes)


def _describe_split_sizes(splits: Sequence[Split], subject_indices: np.ndarray) -> str:
    gallery_sizes, probe_counts, non_mated_counts = [], [], []
    for split in splits:
        is_mated = np.isin(
            subject_indices[split.probe_indices], subject_indices[split.gallery_indices]
        )
        gallery_sizes.append(len(split.gallery_indices))
        probe_counts.append(len(split.probe_indices))
        non_mated_counts.append(int(np.sum(~is_mated)))
    return (
        f"Gallery entries per split: {_format_range(gallery_sizes)}; "
        f"probes: {_format_range(probe_counts)}; "
        f"of which non-mated: {_format_range(non_mated_counts)}"
    )


def build_identification_caption(results: EvaluationResults, notes: list[str]) -> str:
    """Return the caption of an identification table or figure of `results`, ending with `notes`."""
    group = results.protocol_group
    splits_by_protocol = {name: group.protocols[name].splits for name in results.protocol_names}
    all_splits = [split for splits in splits_by_protocol.values() for split in splits]
    is_leave_one_out = len(splits_by_protocol) > 1 or np.array_equal(
        all_splits[0].probe_indices, all_splits[0].gallery_indices
    )
    if is_leave_one_out:
        probe_counts = ", ".join(
            f"{len(splits[0].probe_indices):,} in {name}"
            for name, splits in splits_by_protocol.items()
        )
        summary = f"leave-one-video-out. Probes: {probe_counts}"
    else:
        summary = (
            f"{format_quantity(len(all_splits), 'split')} of {results.protocol_names[0]}; "
            f"{_describe_official_status(results)}. "
            f"{_describe_split_sizes(all_splits, group.subject_indices)}"
        )
    notes = describe_scores(results, include_failed_probes=True) + notes
    return _build_caption(results, all_splits, summary, notes)
