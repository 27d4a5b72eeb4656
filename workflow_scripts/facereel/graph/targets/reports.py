"""Targets that report scores: tables, curves, provenance pages and exports.

Each builder takes the graph and its rule's wildcards. `protocol` is empty for the main protocol,
and `view` is the rest of the file's stem, such as `_verification_by_gender`.
"""

from typing import Any

from facereel.config.schema import format_suggestion
from facereel.errors import InputError
from facereel.graph.protocol_plans import CALIBRATION_PROTOCOL, ProtocolPlan
from facereel.graph.score_sets import build_score_set
from facereel.graph.stage import Stage
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets import papers
from facereel.graph.targets.report_inputs import select_report_inputs, select_scores
from facereel.graph.targets.selection import Task, find_protocol, require_runnable, select_rows
from facereel.jobs.describe_provenance import ProvenanceJob
from facereel.jobs.export_bob import ExportBobJob
from facereel.jobs.export_scores import ExportScoresJob
from facereel.jobs.plot_curves import PlotCurvesJob
from facereel.jobs.plot_identification import PlotIdentificationJob
from facereel.jobs.tabulate_identification import IdentificationTableJob
from facereel.jobs.tabulate_verification import VerificationTableJob
from facereel.protocols.model import ALL_PAIRS_PROTOCOL
from facereel.reporting.inputs import GroupColumn, ReportInputs
from facereel.reporting.published_tables import read_published_table

LEAVE_ONE_OUT_PREDICTION_COLUMNS = ["protocol", "probe", "subject", "predicted", "rank"]
PROTOCOL_PREDICTION_COLUMNS = [*LEAVE_ONE_OUT_PREDICTION_COLUMNS, "fold", "enrolled", "score"]


def _select_configured_rows(
    graph: StageGraph, dataset: str, protocol: str, task: Task, *, with_thresholds: bool = False
) -> tuple[ProtocolPlan, ReportInputs]:
    protocols, protocol_names = find_protocol(graph, dataset, protocol, task)
    names, notes = select_rows(graph, protocols, task)
    return protocols, select_report_inputs(
        graph, protocols, names, protocol_names, notes, with_thresholds=with_thresholds
    )


def _get_reference(graph: StageGraph, dataset: str, report: ReportInputs) -> str:
    names = [score_set.metadata["method"] for score_set in report.score_sets]
    reference = graph.config.statistics.reference or names[0]
    if reference not in names:
        raise InputError(
            f"Config key statistics.reference is {reference}, which is not a row of this table "
            f"of {dataset}. {format_suggestion(reference, names)}"
        )
    return reference


def _get_group_column(graph: StageGraph, dataset: str, name: str) -> GroupColumn:
    listing = graph.get_dataset(dataset).videos.dataset
    columns = {"subject": listing.subject_by_video, **listing.manifest_columns}
    if any(listing.condition_by_video.values()):
        columns["condition"] = listing.condition_by_video
    if name.casefold() not in columns:
        raise InputError(
            f"The manifest of {dataset} has no column {name}. "
            + format_suggestion(name, list(columns))
        )
    return GroupColumn(name, dict(columns[name.casefold()]), graph.config.false_positive_rate)


def _read_published_rows(protocols: ProtocolPlan) -> dict[str, Any] | None:
    return read_published_table(protocols.published_table) if protocols.published_table else None


def build_verification_table(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of a verification table: by method, fold or group, or a comparison."""
    if view.startswith(papers.VIEW_PREFIX):
        return papers.build_bhatt_table_target(graph, dataset, protocol, view)
    protocols, report = _select_configured_rows(
        graph,
        dataset,
        protocol,
        "verification",
        with_thresholds=view in ("_verification", "_folds"),
    )
    if view == "_comparison":
        reference = _get_reference(graph, dataset, report)
        job = VerificationTableJob(report=report, view="comparison", reference=reference)
    elif view == "_folds":
        job = VerificationTableJob(report=report, view="folds")
    elif column_name := view.partition("_by_")[2]:
        column = _get_group_column(graph, dataset, column_name)
        job = VerificationTableJob(report=report, view="groups", group_column=column)
    else:
        job = VerificationTableJob(
            report=report,
            view="methods",
            far_percentages=graph.config.false_accept_rates,
            published=_read_published_rows(protocols),
        )
    return graph.add_target(job)


def build_identification_table(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of an identification table: by method or group, or a comparison."""
    if view.startswith(papers.VIEW_PREFIX):
        return papers.build_chen_table_target(graph, dataset, protocol, view)
    if column_name := view.partition("_by_")[2]:
        protocol = protocol or ALL_PAIRS_PROTOCOL
    protocols, report = _select_configured_rows(graph, dataset, protocol, "identification")
    if column_name:
        column = _get_group_column(graph, dataset, column_name)
        job = IdentificationTableJob(report=report, view="groups", group_column=column)
    elif view == "_identification_comparison":
        reference = _get_reference(graph, dataset, report)
        job = IdentificationTableJob(report=report, view="comparison", reference=reference)
    elif protocol:
        published = _read_published_rows(protocols)
        job = IdentificationTableJob(report=report, view="methods", published=published)
    else:
        job = IdentificationTableJob(report=report, view="leave_one_out")
    return graph.add_target(job)


def build_verification_plot(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of the ROC or DET curves."""
    if view.startswith(papers.VIEW_PREFIX):
        return papers.build_paper_figure(graph, dataset, protocol, view)
    _, report = _select_configured_rows(graph, dataset, protocol, "verification")
    job = PlotCurvesJob(
        report=report,
        view=view.removeprefix("_"),
        panels=[("Verification", report.protocol_names)],
        draws_caption=graph.config.figures.caption,
    )
    return graph.add_target(job)


def build_identification_plot(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of the CMC or open-set curves."""
    _, report = _select_configured_rows(graph, dataset, protocol, "identification")
    job = PlotIdentificationJob(
        report=report, is_open_set=view == "_open_set", draws_caption=graph.config.figures.caption
    )
    return graph.add_target(job)


def build_provenance_page(graph: StageGraph, dataset: str, protocol: str) -> Stage:
    """Return the target of the page of versions, settings and data digests."""
    protocols, protocol_names = find_protocol(graph, dataset, protocol)
    names, _ = select_rows(graph, protocols, "verification")
    return graph.add_target(
        ProvenanceJob(report=select_scores(graph, protocols, names, protocol_names))
    )


def build_score_export(
    graph: StageGraph, dataset: str, protocol: str, kind: str, method: str
) -> Stage:
    """Return the target of the CSV file of `method` in the directory `kind`.

    Without a `protocol`, `scores` holds the folds if there are any, and `all_pairs` never does.
    """
    task: Task = "identification" if kind in ("predictions", "all_pairs") else "verification"
    protocols, protocol_names = find_protocol(graph, dataset, protocol, task)
    require_runnable(graph, protocols, method)
    if kind == "calibration":
        if not (
            protocols.has_folds and build_score_set(graph, protocols, method).split_training_key
        ):
            raise InputError(f"{method} is not fitted on folds, so it has no calibration scores.")
        protocols = graph.get_protocols(dataset, CALIBRATION_PROTOCOL)
    columns = PROTOCOL_PREDICTION_COLUMNS if protocol else LEAVE_ONE_OUT_PREDICTION_COLUMNS
    job = ExportScoresJob(
        report=select_scores(graph, protocols, [method], protocol_names if protocol else []),
        prediction_columns=columns if kind == "predictions" else None,
    )
    return graph.add_target(job)


def build_bob_export(graph: StageGraph, dataset: str, protocol: str, method: str) -> Stage:
    """Return the target of the scores of `method` in bob's format."""
    protocols, protocol_names = find_protocol(graph, dataset, protocol)
    require_runnable(graph, protocols, method)
    return graph.add_target(
        ExportBobJob(report=select_scores(graph, protocols, [method], protocol_names))
    )
