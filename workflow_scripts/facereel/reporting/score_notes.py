"""The sentences of a caption that come from the scores: failures, and a reversed polarity."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from facereel.method.fitted import ALL_TRAINING_GROUPS
from facereel.metrics.identification import count_failures
from facereel.reporting.results import EvaluationResults, MethodResult
from facereel.scores.polarity import is_polarity_reversed

INCOMPLETE_PROBE_NOTE = (
    "A probe that lacks a score against a usable gallery video fails: it is a miss if mated, and a "
    "false positive if non-mated."
)


def _join_by_method(text_by_method: Mapping[str, str], method_count: int) -> str:
    """Join `text_by_method`, omitting the names if all `method_count` methods share a text."""
    methods_by_text = defaultdict(list)
    for method, text in text_by_method.items():
        methods_by_text[text].append(method)
    return "; ".join(
        text if len(methods) == method_count else f"{text} for {', '.join(methods)}"
        for text, methods in methods_by_text.items()
    )


def _describe_failures(
    results: EvaluationResults, protocol_name: str, include_failed_probes: bool
) -> Iterator[str]:
    text_by_method = {}
    has_incomplete_probes = False
    for result in results.method_results:
        if include_failed_probes:
            split_results = results.get_identification_results(result, protocol_name)
            failure_counts = count_failures(split_results)
            failed_count = failure_counts["failed_pairs"]
            probe_note = f" (failed probes: {failure_counts['failed_probes']:,})"
            has_incomplete_probes |= any(split.is_incomplete.any() for split in split_results)
        else:
            failed_count = result.scores.count_failed_trials(protocol_name)
            probe_note = ""
        if failed_count:
            trial_count = results.protocol_group.count_trials(protocol_name)
            method = result.metadata["method"]
            text_by_method[method] = f"{failed_count:,} of {trial_count:,}{probe_note}"
    if text_by_method:
        scope = f" in {protocol_name}" if len(results.protocol_names) > 1 else ""
        counts = _join_by_method(text_by_method, len(results.method_results))
        yield f"Failed comparisons{scope}: {counts}."
    if has_incomplete_probes:
        yield INCOMPLETE_PROBE_NOTE


def _describe_reversed_polarity(result: MethodResult) -> str:
    hint = (
        "If they are distances, name their column `distance`; if similarities, `score`."
        if result.metadata.get("imported")
        else "If its matcher returns a distance, negate it."
    )
    method = result.metadata["method"]
    return f"The scores of {method} rank impostor pairs above genuine pairs. {hint}"


def _describe_unscored_videos(results: EvaluationResults) -> Iterator[str]:
    """Count the videos with no score in each imported file, which has no detection statistics."""
    index_arrays = [
        np.append(split.probe_indices, split.gallery_indices)
        for name in results.protocol_names
        for split in results.protocol_group.protocols[name].splits
    ]
    video_indices = np.unique(np.concatenate(index_arrays))
    text_by_method = {}
    for result in results.method_results:
        if result.metadata.get("imported"):
            is_usable = result.scores.get_usable_mask(ALL_TRAINING_GROUPS)[video_indices]
            if unscored_count := np.count_nonzero(~is_usable):
                text_by_method[result.metadata["method"]] = f"{unscored_count:,}"
    if text_by_method:
        counts = _join_by_method(text_by_method, len(results.method_results))
        yield f"Videos with no score, kept as failures: {counts}."


def describe_scores(results: EvaluationResults, *, include_failed_probes: bool) -> list[str]:
    """Return the sentences on all methods of `results`.

    With `include_failed_probes`, they count the failed probes as well as the failed pairs.
    """
    failure_notes = [
        sentence
        for name in results.protocol_names
        for sentence in _describe_failures(results, name, include_failed_probes)
    ]
    largest_protocol = max(results.protocol_names, key=results.protocol_group.count_trials)
    polarity_notes = [
        _describe_reversed_polarity(result)
        for result in results.method_results
        if is_polarity_reversed(result.scores, largest_protocol)
    ]
    if not failure_notes:
        return ["Failed comparisons: 0.", *polarity_notes]
    return [*_describe_unscored_videos(results), *failure_notes, *polarity_notes]
