"""The scheduler resources and the conda environment that a component requests for its jobs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from facereel.config.component_functions import ComponentFunction
from facereel.config.defaults import get_workflow_directory
from facereel.errors import InputError
from facereel.method.components import bind_function

RESOURCE_NAMES = "gpu", "mem_mb", "runtime"
ENVIRONMENT_DIRECTORY = get_workflow_directory() / "envs"
DEFAULT_ENVIRONMENT = "science"


def get_requested_resources(functions: Mapping[str, ComponentFunction]) -> dict[str, int]:
    """Return the result of the `job_resources` hook among a component's `functions`, if any."""
    if (hook := functions.get("job_resources")) is None:
        return {}
    resources = bind_function(hook.spec)()
    if not isinstance(resources, dict) or not all(
        name in RESOURCE_NAMES and isinstance(amount, int) and amount >= 0
        for name, amount in resources.items()
    ):
        raise InputError(
            f"`job_resources` of {hook.spec['module']} returned {resources!r}. It must return a "
            f"dict of non-negative integers, with keys among {', '.join(RESOURCE_NAMES)}."
        )
    return resources


def get_conda_environment(functions: Iterable[ComponentFunction]) -> str:
    """Return the environment file of a job that calls `functions`, whose module may name one."""
    modules = (function.module for function in functions)
    names = (module.ENVIRONMENT for module in modules if hasattr(module, "ENVIRONMENT"))
    name = next(names, DEFAULT_ENVIRONMENT)
    if name.endswith((".yaml", ".yml")):
        return str(Path(name).expanduser().resolve())
    return str(ENVIRONMENT_DIRECTORY / f"{name}.yaml")
