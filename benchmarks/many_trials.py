"""Time REP-YTF's and IJB-C's numbers of trials on synthetic embeddings, from files to the table.

The baseline is a NumPy script that gathers the pairs in chunks and calls scikit-learn's roc_curve.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from sklearn.metrics import roc_curve

from facereel.config.defaults import get_workflow_directory, load_default_config
from facereel.datasets.model import get_subject
from facereel.graph.score_sets import build_score_set
from facereel.graph.stage_graph import StageGraph
from facereel.jobs.score_pairs import ScorePairsJob
from facereel.metrics.roc import compute_roc
from facereel.numerics.normalization import normalize_l2
from facereel.protocols.model import ProtocolGroup, read_protocol_group
from facereel.protocols.rep_ytf import REP_YTF_PROTOCOL, read_rep_ytf_lists
from facereel.scores.scoring import score_training_groups
from facereel.scores.store import ScoreStore
from facereel.storage.records import write_records
from timing import measure_min_seconds

DATASET_NAME = "big"
METHOD_NAME = "cosine"
BASELINE_NAME = "NumPy and scikit-learn"
EMBEDDING_DIMENSION = 512
FRAMES_PER_VIDEO = 5
BASELINE_PAIRS_PER_CHUNK = 2000
FAR = 1e-3
# The size of IJB-C's 1:1 protocol.
GALLERY_COUNT = 3531
PROBE_COUNT = 19_593
TRIAL_COUNT = 15_700_000


def write_embeddings(root: Path, video_ids: Iterable[str]) -> None:
    """Write a file under `root` for each of `video_ids`: its subject's centre, plus noise."""
    rng = np.random.default_rng(0)
    centre_by_subject: dict[str, np.ndarray] = {}
    for video_id in video_ids:
        new_centre = rng.normal(size=EMBEDDING_DIMENSION)
        centre = centre_by_subject.setdefault(get_subject(video_id), new_centre)
        video_noise = rng.normal(0, 2.3, EMBEDDING_DIMENSION)
        frame_noise = rng.normal(size=(FRAMES_PER_VIDEO, EMBEDDING_DIMENSION))
        path = root / f"{video_id}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, (centre + video_noise + frame_noise).astype(np.float32))


def write_listed_dataset(directory: Path, trial_count: int) -> None:
    """Write embeddings and about `trial_count` trials to `directory`.

    Each probe has one genuine trial, and the others are sampled uniformly.
    """
    rng = np.random.default_rng(0)
    probe_subjects = rng.integers(GALLERY_COUNT, size=PROBE_COUNT)
    gallery_ids = [f"{subject}/enrolled" for subject in range(GALLERY_COUNT)]
    probe_ids = [f"{subject}/{index}" for index, subject in enumerate(probe_subjects)]
    write_embeddings(directory / "vectors", gallery_ids + probe_ids)
    density = (trial_count - PROBE_COUNT) / (GALLERY_COUNT * PROBE_COUNT)
    trial_mask = rng.random((GALLERY_COUNT, PROBE_COUNT), np.float32) < density
    trial_mask[probe_subjects, np.arange(PROBE_COUNT)] = True
    gallery_indices, probe_indices = np.nonzero(trial_mask)
    columns = {
        "video_a": pd.Categorical.from_codes(gallery_indices, pd.Index(gallery_ids)),
        "video_b": pd.Categorical.from_codes(probe_indices, pd.Index(probe_ids)),
    }
    pd.DataFrame(columns).to_csv(directory / "trials.csv", index=False)


def print_stage_costs(results_directory: Path) -> None:
    """Print each stage's CPU time and peak memory, from the logs in `results_directory`."""
    log_directory = results_directory / "logs" / DATASET_NAME
    rows = []
    for log_path in log_directory.rglob("*.log"):
        relative_path = log_path.relative_to(log_directory).as_posix()
        stage_name = re.sub(r"/[0-9a-f]{12}/.*|\.log", "", relative_path)
        for costs in re.findall(r"done: ([\d.]+) s of CPU, (\d+) MB", log_path.read_text()):
            rows.append((stage_name, *map(float, costs)))
    table = pd.DataFrame(rows, columns=["stage", "CPU seconds", "peak MB"])
    print(table.groupby("stage").agg({"CPU seconds": "sum", "peak MB": "max"}).to_string())
    score_paths = results_directory.glob(f"cache/{DATASET_NAME}/scores/*/*.h5")
    print(f"Cached scores: {sum(path.stat().st_size for path in score_paths) / 1e6:.0f} MB")


def run_workflow(directory: Path, config: dict[str, Any], target: str) -> None:
    """Build `target` with `config` in `directory`, from an empty cache, and print the costs."""
    shutil.rmtree(directory / "results", ignore_errors=True)
    (directory / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "-s", str(get_workflow_directory() / "Snakefile")]
    command += [target, "--configfile", "config.yaml", "--quiet", "all"]
    start_time = time.perf_counter()
    subprocess.run(command, cwd=directory, check=True)
    print(f"From files to {target}: {time.perf_counter() - start_time:.0f} s")
    print_stage_costs(directory / "results")


def iter_baseline_metrics(
    group: ProtocolGroup, protocol_name: str, vectors: np.ndarray
) -> Iterator[tuple[float, float]]:
    """Yield the AUC and the TAR at `FAR` of each split of `protocol_name` in `group`.

    `vectors` has a unit vector for each of the group's ids.
    """
    for split in group.protocols[protocol_name].splits:
        probe_indices, reference_indices, is_genuine = group.get_trials(protocol_name, split)
        score_chunks = []
        for start in range(0, len(is_genuine), BASELINE_PAIRS_PER_CHUNK):
            chunk = slice(start, start + BASELINE_PAIRS_PER_CHUNK)
            score_chunks.append(
                np.vecdot(vectors[probe_indices[chunk]], vectors[reference_indices[chunk]])
            )
        far, tar, _ = roc_curve(is_genuine, np.concatenate(score_chunks))
        yield np.trapezoid(tar, far), tar[far <= FAR][-1]


def iter_facereel_metrics(
    job: ScorePairsJob, protocol_name: str, score_path: Path
) -> Iterator[tuple[float, float]]:
    """Run `job` into `score_path`, and yield what `iter_baseline_metrics` does."""
    # A copy has none of the cached properties, so each run reads its inputs again.
    method_inputs = replace(job.method)
    records = score_training_groups(
        method_inputs, job.shard, job.is_symmetric, job.subject_score_reduction
    )
    write_records(score_path, {}, records)
    group = method_inputs.protocol_group
    score_store = ScoreStore(group, [score_path])
    for split in group.protocols[protocol_name].splits:
        roc = compute_roc(
            score_store.read_trial_scores(protocol_name, split),
            group.get_trials(protocol_name, split).is_genuine,
        )
        yield float(roc.auc), float(roc.get_tar_at_far(FAR))


def compare_scoring(directory: Path, config: dict[str, Any], protocol_name: str) -> None:
    """Time scoring and the ROC of `protocol_name`, after `run_workflow` on `directory`, `config`.

    facereel starts from its cached templates on disk, and the baseline from a matrix in memory.
    """
    graph = StageGraph(load_default_config(**config), directory / "results")
    protocols = graph.get_protocols(DATASET_NAME, protocol_name)
    (manifest,) = build_score_set(graph, protocols, METHOD_NAME).scores.manifests.values()
    job = manifest.spec
    assert isinstance(job, ScorePairsJob)
    group = read_protocol_group(job.method.protocol)
    embeddings = (np.load(directory / f"vectors/{video_id}.npy") for video_id in group.ids)
    vectors = np.array([normalize_l2(normalize_l2(rows).mean(axis=0)) for rows in embeddings])
    split_metrics = {}

    def run_facereel() -> None:
        score_path = directory / "timed/scores.h5"
        split_metrics["facereel"] = list(iter_facereel_metrics(job, protocol_name, score_path))

    def run_baseline() -> None:
        split_metrics[BASELINE_NAME] = list(iter_baseline_metrics(group, protocol_name, vectors))

    seconds = measure_min_seconds({"facereel": run_facereel, BASELINE_NAME: run_baseline}, 2)
    print(f"Scoring and the ROC of {group.count_trials(protocol_name):,} trials, on one core:")
    for name, metrics in split_metrics.items():
        auc, tar = np.mean(metrics, axis=0)
        ratio = seconds[name] / seconds["facereel"]
        print(
            f"{name:<24}{seconds[name]:6.1f} s {ratio:5.1f}x  "
            f"AUC {auc:.6%}  TAR at {FAR:.1%} {tar:.4%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the embeddings and the results")
    parser.add_argument("--rep-ytf", type=Path, help="rep_ytf_config.mat; without it, IJB-C's size")
    parser.add_argument(
        "--trials", type=int, default=TRIAL_COUNT, help="number of listed trials, without --rep-ytf"
    )
    args = parser.parse_args()

    directory = args.directory.resolve()
    dataset: dict[str, Any] = {"layout": "embeddings", "root": str(directory / "vectors")}
    if args.rep_ytf:
        write_embeddings(directory / "vectors", read_rep_ytf_lists(args.rep_ytf).image_by_video)
        protocol_name = REP_YTF_PROTOCOL
        dataset["rep_ytf"] = str(args.rep_ytf.resolve())
    else:
        write_listed_dataset(directory, args.trials)
        protocol_name = "listed"
        dataset["protocols"] = {protocol_name: {"trials": str(directory / "trials.csv")}}
    method = {"features": {"use": "stored"}, "matcher": {"use": "mean_cosine"}}
    config = {"datasets": {DATASET_NAME: dataset}, "methods": {METHOD_NAME: method}}
    target = f"results/{DATASET_NAME}/{protocol_name}_verification.md"
    run_workflow(directory, config, target)
    print((directory / target).read_text())
    compare_scoring(directory, config, protocol_name)


if __name__ == "__main__":
    main()
