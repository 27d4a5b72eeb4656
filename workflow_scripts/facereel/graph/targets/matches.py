"""Targets that match unlabelled videos with a dataset's subjects."""

from dataclasses import replace

from facereel.errors import log_notice
from facereel.graph.protocol_stages import build_protocol_stage
from facereel.graph.score_sets import build_score_set
from facereel.graph.stage import Stage
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.report_inputs import select_scores
from facereel.graph.targets.selection import require_runnable
from facereel.jobs.collect_matches import CollectMatchesJob
from facereel.jobs.tabulate_matches import MatchPageJob
from facereel.protocols.unlabelled import (
    NON_MATED_PROTOCOL,
    PROBES_PROTOCOL,
    compute_min_non_mated_count,
    describe_insufficient_non_mated_probes,
)


def build_match_table(graph: StageGraph, dataset: str, method: str) -> Stage:
    """Return the target in which `method` ranks the subjects of `dataset` for each probe."""
    probes = graph.get_protocols(dataset, PROBES_PROTOCOL)
    non_mated = graph.get_protocols(dataset, NON_MATED_PROTOCOL)
    # This rejects the name of imported scores, which have none for probes.
    graph.get_fusion_inputs(method)
    require_runnable(graph, probes, method)
    for note in graph.sources.get_probes(dataset).dataset.notes:
        log_notice(str(note))
    listing = graph.results_directory / dataset / "videos.csv"
    ((_, non_mated_split),) = non_mated.group.iter_splits()
    job = CollectMatchesJob(
        report=replace(select_scores(graph, probes, [method], []), listings=[listing]),
        false_positive_percent=graph.config.false_positive_rate,
        non_mated_count=len(non_mated_split.probe_indices),
    )
    if job.non_mated_count >= compute_min_non_mated_count(job.false_positive_percent):
        job = replace(
            job,
            non_mated_protocol=build_protocol_stage(graph, non_mated).paths,
            non_mated_scores=build_score_set(graph, non_mated, method).scores.paths,
        )
    else:
        log_notice(
            describe_insufficient_non_mated_probes(job.non_mated_count, job.false_positive_percent)
        )
    return graph.add_target(job)


def build_match_page(graph: StageGraph, dataset: str, method: str) -> Stage:
    """Return the target of the report's page of the best matches of `method` on `dataset`."""
    job = MatchPageJob(
        matches=graph.results_directory / dataset / "matches" / f"{method}.csv",
        title=f"{method} on the probes of {dataset}",
        show_names=graph.get_dataset(dataset).entry.show_faces,
    )
    return graph.add_target(job)
