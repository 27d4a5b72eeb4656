"""Time `cat`, the first hashing of a dataset and a cached call, each from disk. Linux only."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from facereel.config.defaults import load_default_config
from facereel.config.output_paths import OutputPaths
from facereel.config.schema import load_config
from facereel.graph.sources import SourceRegistry


def evict_from_page_cache(paths: list[str]) -> None:
    """Remove the files at `paths` from the operating system's page cache."""
    os.sync()
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--layout", default="ytf", choices=["ytf", "folders"])
    args = parser.parse_args()
    dataset = {"layout": args.layout, "root": str(args.root)}
    config = load_config(load_default_config(datasets={"timed": dataset}))
    paths = [f"{directory}/{name}" for directory, _, names in os.walk(args.root) for name in names]
    megabytes = sum(map(os.path.getsize, paths)) / 1e6
    print(f"{len(paths):,} files, {megabytes:,.0f} MB")

    def run_cat() -> None:
        path_list = os.fsencode("\0".join(paths))
        subprocess.run(
            ["xargs", "-0", "cat"], input=path_list, stdout=subprocess.DEVNULL, check=True
        )

    with tempfile.TemporaryDirectory() as temporary_directory:

        def hash_dataset() -> None:
            results_directory = Path(temporary_directory)
            output_paths = OutputPaths(config, results_directory)
            sources = SourceRegistry(config, results_directory, output_paths)
            sources.get_videos("timed").compute_shard_count()

        calls = {"cat": run_cat, "first hashing": hash_dataset, "a later call": hash_dataset}
        for name, call in calls.items():
            evict_from_page_cache(paths)
            start = time.perf_counter()
            call()
            seconds = time.perf_counter() - start
            print(f"{name}: {seconds:.1f} s, {megabytes / seconds:,.0f} MB/s", flush=True)


if __name__ == "__main__":
    main()
