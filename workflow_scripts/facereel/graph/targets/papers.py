"""The tables and figures of Bhatt et al. and Chen et al., on their datasets or on any other."""

from collections.abc import Sequence

from facereel.errors import InputError
from facereel.graph.protocol_plans import ProtocolPlan
from facereel.graph.stage import Stage
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets.report_inputs import select_report_inputs
from facereel.graph.targets.selection import filter_runnable, find_protocol, get_main_protocols
from facereel.jobs.plot_curves import PlotCurvesJob
from facereel.jobs.tabulate_identification import IdentificationTableJob
from facereel.jobs.tabulate_verification import VerificationTableJob
from facereel.protocols.model import ALL_PAIRS_PROTOCOL
from facereel.reporting.inputs import ReportInputs
from facereel.reporting.published_tables import read_published_table

VIEW_PREFIX = "/paper/"
CHEN_FIGURE_4_METHODS = ("dfrv", "landmark_dictionary")
CHEN_FIGURE_4_TABLE_BY_PANEL = {"Leave one out": "b_table1", "SD against HD": "b_table2"}


def _reject_protocol(dataset: str, protocol: str, view: str) -> None:
    if protocol:
        raise InputError(f"The papers have protocols of their own. Request {dataset}{view}.")


def _select_available(
    graph: StageGraph,
    protocols: ProtocolPlan,
    methods: Sequence[str],
    protocol_names: Sequence[str],
    *,
    with_thresholds: bool = False,
) -> ReportInputs:
    """Report those `methods` that can run, on those `protocol_names` that the dataset has."""
    dataset = protocols.dataset.name
    present_names = [name for name in protocol_names if name in protocols.group.protocols]
    if not present_names:
        # This raises the error that lists the dataset's protocols.
        find_protocol(graph, dataset, protocol_names[0])
    names, notes = filter_runnable(graph, protocols, methods)
    if missing_names := [name for name in protocol_names if name not in present_names]:
        notes.append(f"{dataset} has no protocol {' or '.join(missing_names)}.")
    return select_report_inputs(
        graph, protocols, names, present_names, notes, with_thresholds=with_thresholds
    )


def build_bhatt_table_target(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of table 1 of Bhatt et al. on `dataset`. `protocol` must be empty."""
    _reject_protocol(dataset, protocol, view)
    published, protocols = read_published_table("a_table1"), get_main_protocols(graph, dataset)
    report = _select_available(
        graph, protocols, list(published["methods"]), [protocols.name], with_thresholds=True
    )
    return graph.add_target(VerificationTableJob(report=report, view="paper", published=published))


def build_chen_table_target(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of the table of Chen et al. that `view` names. `protocol` must be empty."""
    _reject_protocol(dataset, protocol, view)
    is_sd_hd = view.endswith("sd_hd")
    leave_one_out_table = "b_table3" if dataset == "focs" else "b_table1"
    published = read_published_table("b_table2" if is_sd_hd else leave_one_out_table)
    methods = list(published["methods"])
    # On any other dataset, also show the baseline that the paper reports only for FOCS.
    if not is_sd_hd and dataset not in ("mbgc", "focs"):
        methods.insert(0, "pm")
    protocols = graph.get_protocols(dataset, ALL_PAIRS_PROTOCOL)
    report = _select_available(graph, protocols, methods, published["protocols"])
    return graph.add_target(
        IdentificationTableJob(report=report, view="paper", published=published)
    )


def build_paper_figure(graph: StageGraph, dataset: str, protocol: str, view: str) -> Stage:
    """Return the target of figure 2 of Bhatt et al. or figure 4 of Chen et al., as `view` says."""
    _reject_protocol(dataset, protocol, view)
    if view.endswith("b_figure4"):
        protocols = graph.get_protocols(dataset, ALL_PAIRS_PROTOCOL)
        methods = list(CHEN_FIGURE_4_METHODS)
        panels = [
            (title, read_published_table(table)["protocols"])
            for title, table in CHEN_FIGURE_4_TABLE_BY_PANEL.items()
        ]
    else:
        protocols = get_main_protocols(graph, dataset)
        methods = list(read_published_table("a_table1")["methods"])
        panels = [("Verification", [protocols.name])]
    protocol_names = [name for _, names in panels for name in names]
    job = PlotCurvesJob(
        report=_select_available(graph, protocols, methods, protocol_names),
        view="roc",
        panels=panels,
        draws_caption=graph.config.figures.caption,
    )
    return graph.add_target(job)
