"""The CPU time, peak memory and disk use of a run's jobs, from the last line of their logs."""

import re
from functools import cache
from pathlib import Path

import pandas as pd

from facereel.graph.all_stages import build_all_stages
from facereel.graph.stage_graph import StageGraph

# The last line that `facereel.jobs.runner` logs.
RESOURCE_USAGE_PATTERN = re.compile(r"done: ([\d.]+) s of CPU, (\d+) MB at most")
AGGREGATIONS = {"jobs": "sum", "cpu_s": "sum", "peak_mb": "max", "disk_mb": "sum"}


def read_job_table(results_directory: Path, start_time: float) -> pd.DataFrame:
    """Return a row for each job in `results_directory` that ended after the Unix `start_time`.

    The index is the path of the job's cached file. Jobs without one have the stage `other`.
    """
    log_directory = results_directory / "logs"
    cache_directory = results_directory / "cache"
    rows = {}
    for log_path in log_directory.rglob("*.log"):
        if log_path.stat().st_mtime < start_time:
            continue
        if not (match := RESOURCE_USAGE_PATTERN.search(log_path.read_text())):
            continue
        cached_path = cache_directory / log_path.relative_to(log_directory).with_suffix(".h5")
        stage_name, disk_mb = "other", 0.0
        if cached_path.exists():
            stage_name = str(cached_path.parents[1].relative_to(cache_directory))
            disk_mb = cached_path.stat().st_size / 1e6
        cpu_seconds, peak_mb = map(float, match.groups())
        rows[cached_path] = stage_name, 1, cpu_seconds, peak_mb, disk_mb
    return pd.DataFrame(rows.values(), index=list(rows), columns=["stage", *AGGREGATIONS])


def summarize_stages(jobs: pd.DataFrame) -> pd.DataFrame:
    """Return the totals of the table `jobs` for each stage, and for all of them."""
    stages = jobs.groupby("stage").agg(AGGREGATIONS)
    stages.loc["all"] = stages.agg(AGGREGATIONS)
    return stages.round()


def find_critical_path(graph: StageGraph, dataset_name: str, jobs: pd.DataFrame) -> pd.DataFrame:
    """Return the chain of dependent `jobs` with the most CPU time, which bounds the wall time.

    `graph` has the config with which they ran on the dataset `dataset_name`.
    """
    build_all_stages(graph, dataset_name)
    seconds_by_output = jobs.cpu_s.to_dict()
    inputs_by_output = {
        output_path: stage.manifests[shard].input_paths
        for output_path, (stage, shard) in graph.jobs_by_output.items()
    }

    def sum_seconds(chain: list[Path]) -> float:
        return sum(seconds_by_output[path] for path in chain)

    @cache
    def find_longest_chain(output_path: Path) -> list[Path]:
        input_paths = inputs_by_output.get(output_path, ())
        chains = (find_longest_chain(path) for path in input_paths if path in seconds_by_output)
        return [*max(chains, key=sum_seconds, default=[]), output_path]

    critical_path = max(map(find_longest_chain, seconds_by_output), key=sum_seconds)
    return jobs.loc[critical_path, ["stage", "cpu_s"]]
