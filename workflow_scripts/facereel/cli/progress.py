"""A run's console output: a progress bar or line per stage, then its outputs or its errors."""

import logging
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from facereel.cli.signals import stop_requested

TARGET_STAGE_NAME = "tables and figures"
MAX_LISTED_NAMES = 3
# The interval between an unfinished stage's progress lines, if stderr is not a terminal.
LOG_INTERVAL_SECONDS = 60
BAR_FORMAT = "{percentage:3.0f}%|{bar:16}| {n}/{total} jobs, {remaining} left  {desc}"
SUPPRESSED_PREFIXES = (
    *("Building DAG", "Using shell", "Conda environments: ", "host: ", "Assuming unrestricted"),
    *("Complete log", "Elapsed"),
)


class JobSummary(NamedTuple):
    job_id: int
    stage_name: str
    """The name of its rule, or TARGET_STAGE_NAME if it builds a target."""
    dataset: str
    methods: list[str]
    output_paths: list[str]


@dataclass
class _StageProgress:
    name: str
    jobs: list[JobSummary] = field(default_factory=list)
    finished_count: int = 0
    total_job_seconds: float = 0.0
    bar: tqdm[Any] | None = None
    last_report_time: float = field(default_factory=time.monotonic)

    @property
    def title(self) -> str:
        title = self.name
        if datasets := _format_names(job.dataset for job in self.jobs):
            title += f" on {datasets}"
        if methods := _format_names(method for job in self.jobs for method in job.methods):
            title += f" for {methods}"
        return title


class ProgressLogHandler(LogHandlerBase):
    """Replaces Snakemake's console output. Snakemake's log file still has every message."""

    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._stage_by_job: dict[int, _StageProgress] = {}
        self._start_time_by_job: dict[int, float] = {}
        self._built_paths: list[str] = []
        self._failure_by_job: dict[int, tuple[str, list[str]]] = {}
        self._error_messages: list[str] = []
        self._total_bar: tqdm[Any] | None = None
        self._has_ended = False

    @property
    def _is_running(self) -> bool:
        return self._total_bar is not None and not self._has_ended

    def start_run(self, jobs: Iterable[JobSummary]) -> None:
        """Group the pending `jobs` by stage, and show the overall progress bar."""
        stage_by_name: dict[str, _StageProgress] = {}
        for job in jobs:
            stage = stage_by_name.setdefault(job.stage_name, _StageProgress(job.stage_name))
            stage.jobs.append(job)
            self._stage_by_job[job.job_id] = stage
        self._total_bar = _create_bar("in total", len(self._stage_by_job))

    def emit(self, record: logging.LogRecord) -> None:
        """Update the progress for Snakemake's log `record`, or print it if it is relevant."""
        fields = vars(record)
        event = fields.get("event")
        job_id = fields.get("jobid", fields.get("job_id"))
        if event == LogEvent.JOB_INFO and job_id in self._stage_by_job:
            self._start_job(job_id)
        elif event == LogEvent.JOB_FINISHED and job_id in self._stage_by_job:
            self._finish_job(job_id)
        elif event == LogEvent.JOB_ERROR:
            self._failure_by_job[fields["jobid"]] = fields["rule_name"], fields["log"]
            self._error_messages += filter(None, [fields.get("rule_msg")])
        elif record.levelno >= logging.ERROR and self._is_running:
            self._error_messages.append(record.getMessage())
        elif record.levelno >= logging.WARNING or not (event or self._is_running):
            # After a failed run, Snakemake's messages only repeat that it failed.
            is_redundant = self._has_ended and self._failure_by_job
            if not (record.getMessage().startswith(SUPPRESSED_PREFIXES) or is_redundant):
                _print_line(record.getMessage())

    def _start_job(self, job_id: int) -> None:
        stage = self._stage_by_job[job_id]
        self._start_time_by_job[job_id] = time.monotonic()
        if stage.bar is None:
            stage.bar = _create_bar(stage.title, len(stage.jobs))
            stage.last_report_time = time.monotonic()

    def _finish_job(self, job_id: int) -> None:
        stage = self._stage_by_job[job_id]
        now = time.monotonic()
        self._failure_by_job.pop(job_id, None)
        stage.finished_count += 1
        stage.total_job_seconds += now - self._start_time_by_job.get(job_id, now)
        for bar in (stage.bar, self._total_bar):
            if bar is not None:
                bar.update()
        if stage.name == TARGET_STAGE_NAME:
            job = next(job for job in stage.jobs if job.job_id == job_id)
            self._built_paths += job.output_paths
        is_complete = stage.finished_count == len(stage.jobs)
        if is_complete and stage.bar is not None:
            stage.bar.close()
        is_report_due = now - stage.last_report_time > LOG_INTERVAL_SECONDS
        if is_complete or (is_report_due and not sys.stderr.isatty()):
            stage.last_report_time = now
            job_count = f"{stage.finished_count}/{len(stage.jobs)} jobs"
            duration = tqdm.format_interval(stage.total_job_seconds)
            _print_line(f"{job_count:>12} {duration:>7}  {stage.title}")

    def finish_run(self, *, succeeded: bool, log_paths: Iterable[str]) -> None:
        """Print the targets that were built and, unless the run `succeeded`, its errors.

        `log_paths` are Snakemake's logs, which are named if no job failed.
        """
        self._has_ended = True
        for bar in (*(stage.bar for stage in self._stage_by_job.values()), self._total_bar):
            if bar is not None:
                bar.close()
        for directory, names in _group_by_directory(self._built_paths).items():
            if len(names) == 1:
                _print_line(f"Made {directory}/{names[0]}")
            else:
                _print_line(f"Made in {directory}/: {' '.join(names)}")
        if not (succeeded or stop_requested.is_set()):
            self._print_failures(log_paths)

    def _print_failures(self, run_log_paths: Iterable[str]) -> None:
        if not self._failure_by_job:
            cause = "\n".join(self._error_messages)
            _print_line(f"\nFailed: {', '.join(run_log_paths)}\n{cause}")
            return
        snakemake_errors = "\n".join(dict.fromkeys(self._error_messages))
        jobs_by_cause: dict[str, list[str]] = defaultdict(list)
        for rule_name, log_paths in self._failure_by_job.values():
            cause = _read_last_error(log_paths) or snakemake_errors
            jobs_by_cause[cause].append(f"{rule_name} ({', '.join(log_paths)})")
        for cause, jobs in jobs_by_cause.items():
            _print_line(f"\nFailed: {_join_truncated(jobs, 1)}\n{cause}")

    def close(self) -> None:
        """An interrupted run never calls `finish_run`, but its errors must still be printed."""
        if self._is_running:
            has_errors = self._error_messages or self._failure_by_job
            self.finish_run(succeeded=not has_errors, log_paths=[".snakemake/log"])
        super().close()


def _create_bar(title: str, total: int) -> tqdm[Any]:
    """The bar is displayed only on a terminal."""
    return tqdm(
        desc=title,
        total=total,
        bar_format=BAR_FORMAT,
        leave=False,
        disable=None,
        dynamic_ncols=True,
        smoothing=0,
    )


def _print_line(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


def _join_truncated(items: list[str], max_count: int) -> str:
    text = ", ".join(items[:max_count])
    return f"{text} and {len(items) - max_count} more" if len(items) > max_count else text


def _format_names(names: Iterable[str]) -> str:
    return _join_truncated(sorted(set(filter(None, names))), MAX_LISTED_NAMES)


def _group_by_directory(paths: Iterable[str]) -> dict[Path, list[str]]:
    """Names that differ only in suffix are merged in brace notation, such as `table.{csv,md}`."""
    suffixes_by_stem: dict[Path, list[str]] = defaultdict(list)
    for path in sorted(map(Path, paths)):
        suffixes_by_stem[path.with_suffix("")].append(path.suffix)
    names_by_directory: dict[Path, list[str]] = defaultdict(list)
    for stem, suffixes in suffixes_by_stem.items():
        if len(suffixes) == 1:
            name = stem.name + suffixes[0]
        else:
            extensions = ",".join(suffix.removeprefix(".") for suffix in suffixes)
            name = f"{stem.name}.{{{extensions}}}"
        names_by_directory[stem.parent].append(name)
    return names_by_directory


def _read_last_error(log_paths: Iterable[str]) -> str:
    """Return the last error message or traceback in a job's `log_paths`, or an empty string."""
    existing_paths = filter(Path.is_file, map(Path, log_paths))
    text = "".join(path.read_text("utf-8", "replace") for path in existing_paths)
    offsets = [match.start() for match in re.finditer("^(facereel: |Traceback )", text, re.M)]
    return text[offsets[-1] :].strip() if offsets else ""
