# The only file that uses Snakemake's undocumented attributes. Each assumption has a test in
# tests/workflow/test_snakemake_adapter.py or beside the behaviour that it serves.

import os
import sys
from pathlib import Path

from snakemake.logging import logger

WORKFLOW_DIRECTORY = Path(workflow.snakefile).resolve().parents[1]
# A clone uses its own library. In the wheel this directory holds only the scripts.
sys.path.insert(0, str(WORKFLOW_DIRECTORY / "workflow_scripts"))

from facereel.jobs.process import QUIET_JOBS_VARIABLE, reduce_gc_frequency

reduce_gc_frequency()

from facereel.cli.environment import get_memory_limit_mb
from facereel.cli.progress import ProgressLogHandler

SNAKEMAKE_DEFAULT_JOB_RATE = (100, 1)  # jobs, seconds


def is_main_process():
    """Return False in the Snakemake process that a cluster starts for a job."""
    return workflow.is_main_process


def is_real_run():
    """Return whether this process will start jobs, unlike a dry run or --report."""
    runs_jobs = workflow.executor_plugin and not (workflow.dryrun or workflow.touch)
    return is_main_process() and bool(runs_jobs)


def runs_jobs_locally():
    return workflow.local_exec


def uses_conda():
    # The members are enums in Snakemake 9, and plug-in names in 10.
    methods = workflow.deployment_settings.deployment_method
    return any(str(method).lower().endswith("conda") for method in methods)


def get_results_directory():
    """Return `<results>`, with the prefix of a module. No rule is defined yet to ask."""
    return Path(workflow.modifier.modify_path(workflow.pathvars.apply("<results>/")))


def may_rebuild_existing_files():
    """If Snakemake rebuilds a file, it drops every job behind an `ancient` use of that file."""
    settings = workflow.dag_settings
    triggers = {trigger.name for trigger in workflow.rerun_triggers} & {"CODE", "SOFTWARE_ENV"}
    reruns_incomplete = settings.force_incomplete and not workflow.dag.ignore_incomplete
    return bool(triggers or reruns_incomplete or settings.forcerun or settings.forcetargets)


def force_rebuild(outputs):
    """A key in `params` cannot do this: it would miss a table that was restored from a backup."""
    workflow.dag.forcefiles.update(outputs)


def set_default_cores():
    """No profile sets the cores, since ours would override the user's own, and `-j`."""
    settings = workflow.resource_settings
    if settings.cores is None and settings.nodes is None:
        settings.cores = os.process_cpu_count()
        workflow.register_resource("_cores", settings.cores)


def set_local_resource_limits():
    """Make many cores safe on a laptop: local jobs share its memory and one GPU by default."""
    if "mem_mb" not in workflow.global_resources:
        workflow.register_resource("mem_mb", get_memory_limit_mb())
    if "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", 1)
    # Under its default rate limit, Snakemake 9 adds a timer for each finished job, and soon
    # schedules many times a second. Version 10 fixes that.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == SNAKEMAKE_DEFAULT_JOB_RATE:
        workflow.scheduling_settings.max_jobs_per_timespan = None


def can_replace_log_output():
    """Return False if facereel is a module, or if any option about logging was given."""
    settings = workflow.output_settings
    has_log_options = (
        settings.log_handler_settings
        or settings.quiet
        or settings.verbose
        or settings.stdout
        or settings.dryrun
        or settings.debug_dag
    )
    is_main_snakefile = Path(workflow.main_snakefile).resolve().parent == WORKFLOW_DIRECTORY
    return is_main_process() and is_main_snakefile and not has_log_options


def install_progress_handler():
    """Replace Snakemake's console output, and return the new handler.

    Snakemake selects logger plug-ins before it reads a config, and fails if one is not installed.
    So a plug-in could serve neither `progress: false` nor a clone that is only on the path.
    """
    handler = ProgressLogHandler(workflow.output_settings, None)
    for existing in logger.handlers[:]:
        if existing.name == "DefaultStreamHandler":
            logger.removeHandler(existing)
    logger.addHandler(handler)
    return handler


def iter_pending_jobs():
    """Yield the id, rule name, wildcards and output paths of each job that will run."""
    for job in workflow.dag.needrun_jobs():
        if job.output:
            paths = list(map(str, job.output))
            yield workflow.dag.jobid(job), job.name, job.wildcards_dict, paths
