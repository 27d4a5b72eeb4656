"""Stop a run, and its jobs, on SIGTERM or SIGINT.

By itself, Snakemake waits for running jobs after either signal, however long they take.
"""

import signal
import sys
import threading
import time
from contextlib import suppress
from types import FrameType

import psutil

# Snakemake runs each job's script from a copy in this directory.
SNAKEMAKE_SCRIPT_DIRECTORY = ".snakemake/scripts/"
POLL_INTERVAL_SECONDS = 0.2

stop_requested = threading.Event()


def install_stop_handler() -> None:
    """Call this once Snakemake's scheduler exists, since that installs a handler of its own."""
    if threading.current_thread() is threading.main_thread():
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            # A shell's background processes ignore SIGINT.
            if signal.getsignal(signal_number) is not signal.SIG_IGN:
                signal.signal(signal_number, _stop_run)


def _stop_run(signal_number: int, _frame: FrameType | None) -> None:
    stop_requested.set()
    received_signal = signal.Signals(signal_number)
    threading.Thread(target=_kill_local_jobs, args=[received_signal], daemon=True).start()
    # The scheduler then cancels its cluster jobs, and releases its lock.
    raise KeyboardInterrupt


def _kill_local_jobs(received_signal: signal.Signals) -> None:
    """Repeats until the process exits, since a job that was submitted may not have started yet.

    Outputs are atomic, so SIGKILL loses nothing, and a plug-in cannot ignore it. Other child
    processes, such as the command that cancels cluster jobs, are left to finish.
    """
    with suppress(OSError):
        print(
            f"\nfacereel: Stopped by {received_signal.name}. Finished jobs are kept.",
            file=sys.stderr,
        )
    while True:
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if SNAKEMAKE_SCRIPT_DIRECTORY in " ".join(child.cmdline()):
                    for process in [child, *child.children(recursive=True)]:
                        with suppress(psutil.Error):
                            process.kill()
        time.sleep(POLL_INTERVAL_SECONDS)
