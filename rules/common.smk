# Validate the config, and open its stage graph. All planning is in facereel.graph.

from facereel.cli.environment import prepare_job_environment, reject_braces
from facereel.config.defaults import load_default_config
from facereel.config.schema import NAME_PATTERN
from facereel.errors import exit_on_input_error
from facereel.graph.stage_graph import FACE_NETWORKS_PATH, StageGraph
from facereel.graph.targets import (
    catalog,
    detections,
    examples,
    matches,
    models,
    reports,
    sweeps,
)

prepare_job_environment(WORKFLOW_DIRECTORY / "workflow_scripts")
set_default_cores()
# A cluster job has no graph: it reads its manifest.
graph = None
with exit_on_input_error():
    reject_braces(Path.cwd(), WORKFLOW_DIRECTORY, config.get("pathvars", {}).get("results", ""))
    RESULTS_DIRECTORY = get_results_directory()
    if is_main_process():
        # A module that is given a config loads no file, so the defaults are merged in here too.
        graph = StageGraph(
            load_default_config(**config), RESULTS_DIRECTORY, uses_conda=uses_conda()
        )


wildcard_constraints:
    dataset=NAME_PATTERN,
    # With its slash. A dataset's main protocol has no name.
    protocol=f"(/{NAME_PATTERN})?",
    method=NAME_PATTERN,
    source=NAME_PATTERN + r"(\+stills|\+probes|\+images)?",
    step=r"\w+",
    settings=r"[0-9a-f]{12}",
    shard=r"\d+of\d+\.[0-9a-f]{12}",
    tracker=r"\w+",
    kind="scores|all_pairs|calibration|predictions",
    sweep=NAME_PATTERN,
    format="pdf|png",
