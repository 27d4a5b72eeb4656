"""The table and the plot of a parameter sweep."""

from facereel.config.sweeps import build_sweep_variants
from facereel.graph.stage import Stage
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.report_inputs import select_report_inputs
from facereel.graph.targets.selection import find_protocol, require_runnable
from facereel.jobs.report_sweep import ReportSweepJob
from facereel.protocols.model import ALL_PAIRS_PROTOCOL


def build_sweep_report(graph: StageGraph, dataset: str, sweep: str) -> Stage:
    """Return the target that compares the variants of the config's `sweep` on `dataset`."""
    variants = build_sweep_variants(graph.config, sweep)
    entry = graph.config.sweeps[sweep]
    is_verification = entry.task == "verification"
    protocol = entry.protocol or ("" if is_verification else ALL_PAIRS_PROTOCOL)
    protocols, protocol_names = find_protocol(graph, dataset, protocol, entry.task)
    for name in variants:
        require_runnable(graph, protocols, name)
    job = ReportSweepJob(
        report=select_report_inputs(
            graph, protocols, list(variants), protocol_names, with_thresholds=is_verification
        ),
        task=entry.task,
        base_method=entry.method,
        varied_settings=[list(variant.labels.items()) for variant in variants.values()],
        far_percentages=graph.config.false_accept_rates,
        draws_caption=graph.config.figures.caption,
    )
    return graph.add_target(job)
