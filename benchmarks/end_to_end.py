"""Time a complete run by stage, including the start-up of Snakemake and of every job."""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import yaml

from facereel.config.defaults import get_workflow_directory, merge_config
from facereel.graph.loader import load_stage_graph
from job_times import find_critical_path, read_job_table, summarize_stages
from stock_calls import estimate_baseline_seconds

OVERLAY_NAME = "overlay.json"
MAX_ERROR_CHARACTERS = 3000


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_workflow(directory: Path, target: str, config: dict[str, Any]) -> float:
    """Build `target` with `config` in the working `directory`, and return the CPU seconds."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / OVERLAY_NAME).write_text(json.dumps(config))
    snakefile = str(get_workflow_directory() / "Snakefile")
    command = [sys.executable, "-m", "snakemake", target, "--snakefile", snakefile]
    command += ["--cores", "all", "--configfile", OVERLAY_NAME]
    start_seconds = _get_child_cpu_seconds()
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stderr[-MAX_ERROR_CHARACTERS:])
    return _get_child_cpu_seconds() - start_seconds


def profile_run(directory: Path, target: str, config: dict[str, Any], *, is_ytf: bool) -> float:
    """As `time_workflow` for `directory`, `target` and `config`, and print a table by stage.

    If the dataset `is_ytf`, also print the critical path and the time of a run with no jobs.
    """
    results_directory = directory / "results"
    start_time = time.time()
    cpu_seconds = time_workflow(directory, target, config)
    wall_seconds = time.time() - start_time
    jobs = read_job_table(results_directory, start_time)
    files = filter(Path.is_file, results_directory.rglob("*"))
    disk_mb = sum(path.stat().st_size for path in files) / 1e6
    print(summarize_stages(jobs).to_string())
    print(
        f"CPU time, including Snakemake: {cpu_seconds:.1f} s; wall time: {wall_seconds:.0f} s; "
        f"disk: {disk_mb:,.0f} MB"
    )
    if is_ytf:
        pathvars = {"results": str(results_directory)}
        graph = load_stage_graph(directory / OVERLAY_NAME, pathvars=pathvars)
        critical_path = find_critical_path(graph, "ytf", jobs)
        steps = ", ".join(f"{stage} {seconds:.0f}" for stage, seconds in critical_path.to_numpy())
        print(f"Critical path: {critical_path.cpu_s.sum():.0f} s ({steps})")
        print(f"A run with no jobs: {time_workflow(directory, target, config):.1f} s")
    return cpu_seconds


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the working directory; its cache is reused")
    parser.add_argument("videos", type=Path, nargs="?", help="in YTF's layout; by default the demo")
    parser.add_argument("stills", type=Path, nargs="?", help="the directory for stills.root")
    parser.add_argument("--target", help="by default the ROC curve, or the whole demo")
    parser.add_argument("--methods", nargs="+", help="by default the config's verification_methods")
    parser.add_argument("--config", type=yaml.safe_load, default={}, help="config keys, as YAML")
    parser.add_argument(
        "--change", type=yaml.safe_load, default={}, help="time a rerun with these config keys"
    )
    parser.add_argument(
        "--stills-cached", action="store_true", help="time a rerun with only the stills cached"
    )
    parser.add_argument(
        "--peer", action="store_true", help="also time Bhatt et al.'s method in library calls"
    )
    return parser.parse_args()


def main() -> None:
    args = _parse_arguments()
    target = args.target or ("results/ytf_roc.pdf" if args.videos else "demo")
    config = dict(args.config)
    if args.methods:
        config["verification_methods"] = args.methods
    if args.videos:
        config["datasets"] = {"ytf": {"root": str(args.videos.resolve())}}
        config["stills"] = {"root": args.stills and str(args.stills.resolve())}

    if args.change or args.stills_cached:
        # This untimed run fills the cache.
        time_workflow(args.directory, target, config)
        config = merge_config(config, args.change)
    if args.stills_cached:
        shutil.rmtree(args.directory / "results/cache/ytf")
        (args.directory / target).unlink()
    cpu_seconds = profile_run(args.directory, target, config, is_ytf=bool(args.videos))

    if args.peer:
        video_seconds, still_seconds = estimate_baseline_seconds(args.videos, args.stills)
        baseline_seconds = video_seconds if args.stills_cached else video_seconds + still_seconds
        speedup = baseline_seconds / cpu_seconds
        print(f"Library calls: {baseline_seconds:,.0f} s; facereel is {speedup:.1f}x as fast")


if __name__ == "__main__":
    main()
