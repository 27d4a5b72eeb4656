"""Environment variables that a run passes to its jobs, and tuning of the garbage collector."""

import atexit
import gc
import os

# If set, the main process prints a failure from the job's log, so the job's stderr goes there.
QUIET_JOBS_VARIABLE = "FACEREEL_QUIET_JOBS"
IN_WORKFLOW_VARIABLE = "FACEREEL_IN_WORKFLOW"
DEFAULT_GC_THRESHOLDS = gc.get_threshold()


def reduce_gc_frequency() -> None:
    """Collect rarely: scanning the libraries' objects for cycles takes a third of a short job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def restore_gc_frequency() -> None:
    """Collect as usual once the imports are done, since a later cycle may hold video frames."""
    if IN_WORKFLOW_VARIABLE in os.environ:
        gc.freeze()
        gc.set_threshold(*DEFAULT_GC_THRESHOLDS)


# A job imports this module first, when Snakemake unpickles its manifest.
if IN_WORKFLOW_VARIABLE in os.environ:
    reduce_gc_frequency()
