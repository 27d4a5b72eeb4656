# What a run prints. Any option about logging, or `progress: false`, leaves that to Snakemake.
# A workflow has one `onstart`, so that also installs the signal handler.

from facereel.cli.progress import TARGET_STAGE_NAME, JobSummary
from facereel.cli.signals import install_stop_handler


def summarize_job(job_id, rule_name, wildcards, output_paths):
    stage = graph.stages.get(wildcards.get("settings"))
    is_cached = stage is not None or rule_name == "fetch_face_networks"
    return JobSummary(
        job_id,
        rule_name if is_cached else TARGET_STAGE_NAME,
        wildcards.get("source", wildcards.get("dataset", "")),
        sorted(stage.method_names) if stage else [],
        output_paths,
    )


if can_replace_log_output() and graph.config.progress:
    progress_handler = install_progress_handler()

    onstart:
        install_stop_handler()
        os.environ[QUIET_JOBS_VARIABLE] = "1"
        progress_handler.start_run(summarize_job(*job) for job in iter_pending_jobs())

    onsuccess:
        progress_handler.finish_run(succeeded=True, log_paths=log)

    onerror:
        progress_handler.finish_run(succeeded=False, log_paths=log)

else:

    onstart:
        install_stop_handler()
