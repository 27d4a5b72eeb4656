"""Run one job: its log, the checks that its files did not change, and its build record."""

import logging
import os
import resource
import sys
import time
from pathlib import Path
from typing import Any

from facereel.cache.build_records import record_build
from facereel.errors import InputError, exit_on_input_error
from facereel.jobs.manifest import JobManifest, JobSpec
from facereel.jobs.process import QUIET_JOBS_VARIABLE, restore_gc_frequency
from facereel.method.plugin_errors import DISK_FULL_ERRNOS, add_method_names_to_errors
from facereel.storage.atomic import remove_path
from facereel.storage.digests import compute_stat_signature

logger = logging.getLogger("facereel")


def _check_files_unchanged(manifest: JobManifest) -> None:
    for path, expected_signature in manifest.stat_signatures.items():
        if compute_stat_signature([path]).digest != expected_signature:
            raise InputError(
                f"{path} changed during the run. Run the same command again. If your own code "
                "writes that file, do not name it in a setting."
            )


def execute_job(manifest: JobManifest, spec_type: type[JobSpec]) -> None:
    """Run the spec in `manifest`, of `spec_type`. If its code or data changes, keep no output."""
    manifest.write_lineage()
    _check_files_unchanged(manifest)
    with record_build(manifest.build_record):
        with add_method_names_to_errors(sorted(manifest.method_names)):
            manifest.decode_spec(spec_type).run(manifest)
        try:
            _check_files_unchanged(manifest)
        except InputError:
            for path in manifest.output_paths:
                remove_path(path)
            raise


def _get_peak_memory_bytes() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, `getrusage` would include the memory of the Snakemake process that started the job.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _open_log(log_path: Path) -> int | None:
    """Log to `log_path`. If stderr is redirected there too, return its original descriptor."""
    log_path.write_bytes(b"")
    logging.basicConfig(filename=log_path, encoding="utf-8", format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    # A logging error on a full disk must not hide the message about the disk.
    logging.raiseExceptions = False
    if not os.environ.get(QUIET_JOBS_VARIABLE):
        return None
    original_stderr = os.dup(sys.stderr.fileno())
    with log_path.open("ab") as log_file:
        os.dup2(log_file.fileno(), sys.stderr.fileno())
    return original_stderr


@exit_on_input_error()
def run_job(snakemake: Any, spec_type: type[JobSpec]) -> None:
    """Run the job of a script, given the script's `snakemake` object and its `spec_type`."""
    restore_gc_frequency()
    original_stderr = _open_log(Path(snakemake.log[0]))
    try:
        execute_job(snakemake.params.manifest, spec_type)
    except Exception as error:
        logger.exception("failed")
        if isinstance(error, OSError) and error.errno in DISK_FULL_ERRNOS:
            if original_stderr is not None:
                os.dup2(original_stderr, sys.stderr.fileno())
            raise InputError(
                "The disk is full, or its quota is exceeded. Free some space, or move the results "
                "with `pathvars`, and run the same command: finished work is kept."
            ) from error
        raise
    peak_megabytes = _get_peak_memory_bytes() / 1e6
    logger.info("done: %.1f s of CPU, %.0f MB at most", time.process_time(), peak_megabytes)
