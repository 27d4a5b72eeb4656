"""Leave-one-out at the size of MBGC, on a synthetic set that is valid only for timing.

Real faces are resampled, with noise, so that every video differs. One probe is timed.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.linear_model import Lasso, MultiTaskLasso
from sklearn.metrics.pairwise import rbf_kernel

from facereel.config.defaults import load_default_config
from facereel.config.methods import MethodSpec
from facereel.faces.face_records import decode_faces
from facereel.features.templates import Template
from facereel.method.components import bind_function
from facereel.notebook import Recogniser
from facereel.storage.records import RecordStore
from timing import measure_min_seconds

CONFIG = load_default_config()
METHODS = ["pm", "wgcp", "sanp", "ksrv", "dfrv", "landmark_dictionary"]
# Calls of `rank` per video.
RANK_CALLS_PER_VIDEO = 1230 / 397
# Beyond this many videos, the dictionary methods' linear cost is extrapolated.
MAX_DICTIONARY_COUNT = 17
BASELINE_PAIR_COUNT = 3


def build_template(method: MethodSpec, rows: np.ndarray) -> Template:
    """Return the template of the stored features `rows`, after all the steps of `method`."""
    arrays = {"features": rows}
    expand = method.feature_functions.get("expand")
    video = Template(arrays, bind_function(expand.spec) if expand else None)
    for step in method.steps:
        arrays |= bind_function(step.spec, {"rng": np.random.default_rng(0)})(video)
    return video


def solve_sanp_with_lasso(probe: Template, video: Template) -> object:
    """Solve the SANP problem of `probe` and `video` with scikit-learn's Lasso."""
    settings = CONFIG["matchers"]["sanp"]
    weight = settings["coupling"] ** 0.5

    def split_hull(template: Template) -> list[np.ndarray]:
        return np.split(template["hull"].astype(float), [int(template["hull_rank"]), -1])

    def build_columns(first: np.ndarray, second: np.ndarray, hull_weight: float) -> np.ndarray:
        first_blocks = [hull_weight * first, weight * first, 0 * first]
        second_blocks = [-hull_weight * second, 0 * second, weight * second]
        return np.block([first_blocks, second_blocks]).T

    probe_directions, probe_frames, probe_mean = split_hull(probe)
    video_directions, video_frames, video_mean = split_hull(video)
    hull_basis = np.linalg.qr(build_columns(probe_directions, video_directions, 1))[0]
    target = build_columns(probe_mean, video_mean, 1).sum(axis=1)
    system = np.column_stack([build_columns(probe_frames, video_frames, 0), target])
    system -= hull_basis @ (hull_basis.T @ system)
    max_correlation = abs(probe_frames @ probe_mean.T).max()
    alpha = settings["sparsity"] * weight**2 * max_correlation / len(hull_basis)
    return Lasso(alpha, fit_intercept=False).fit(system[:, :-1], system[:, -1])


def run_baseline(method_name: str, probe: Template, video: Template) -> object:
    """Do the work of `method_name` for the pair `probe` and `video` with library calls."""
    if method_name in ("pm", "wgcp"):
        return subspace_angles(probe["subspace"].T, video["subspace"].T)
    if method_name == "ksrv":
        cross_gram = rbf_kernel(video["atoms"], probe["atoms"], gamma=1)
        gram = rbf_kernel(video["atoms"], gamma=1) + 1e-3 * np.eye(len(cross_gram))
        factor = np.linalg.cholesky(gram)
        targets = np.linalg.solve(factor, cross_gram)
        return MultiTaskLasso(1e-3, fit_intercept=False).fit(factor.T, targets)
    if method_name == "sanp":
        return solve_sanp_with_lasso(probe, video)
    atoms = (video["atom_coordinates"] @ video["basis"]).T
    queries = probe.get_augmented_features(slice(None)).reshape(-1, len(atoms)).T
    return np.linalg.norm(queries - atoms @ (np.linalg.pinv(atoms) @ queries), axis=0)


def measure_method(
    method_name: str, real_features: list[np.ndarray], video_count: int, frame_count: int
) -> str:
    """Return the table row of `method_name`, in core-minutes.

    It is for `video_count` videos of `frame_count` frames, resampled from `real_features`.
    """
    rng = np.random.default_rng(0)
    method = Recogniser(method_name).method
    videos = []
    for i in range(video_count if method.rank_function else min(video_count, MAX_DICTIONARY_COUNT)):
        rows = rng.choice(real_features[i % len(real_features)], frame_count).astype(np.float32)
        rows[:, :400] += rng.normal(0, 2, (frame_count, 400)) + rng.normal(0, 6, 400)
        videos.append(rows)
    probe, *gallery = (build_template(method, rows) for rows in videos)
    score_probe = partial(bind_function(method.score_function.spec), probe, gallery)
    functions: dict[str, Callable[[], object]] = {
        "steps": partial(build_template, method, videos[0]),
        "score": score_probe,
        "baseline": lambda: [
            run_baseline(method_name, probe, video) for video in gallery[:BASELINE_PAIR_COUNT]
        ],
    }
    if method.rank_function:
        subject_indices = np.arange(len(gallery)) // 3
        rank = bind_function(method.rank_function.spec)
        functions["rank"] = partial(rank, probe, gallery, subject_indices, score_probe())
    minutes = {
        name: seconds / 60
        for name, seconds in measure_min_seconds(functions, repeat_count=2).items()
    }

    pair_count = video_count * (video_count - 1)
    if method.is_symmetric and not method.rank_function:
        pair_count //= 2
    step_minutes = minutes["steps"] * video_count
    score_minutes = minutes["score"] * pair_count / len(gallery)
    rank_minutes = minutes.get("rank", 0) * video_count * RANK_CALLS_PER_VIDEO
    total_minutes = step_minutes + score_minutes + rank_minutes
    baseline_minutes = minutes["baseline"] * pair_count / BASELINE_PAIR_COUNT
    values = (step_minutes, score_minutes, rank_minutes, total_minutes, baseline_minutes)
    return f"{method_name:<20}" + "".join(f"{value:>9.2f}" for value in values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="a directory of the mesh cropper's .h5 files")
    parser.add_argument("--videos", type=int, default=397)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    args = parser.parse_args()

    store = RecordStore(sorted(args.faces.glob("*.h5")))
    videos = [list(decode_faces(store.get_record(video_id))) for video_id in store.ids[:20]]
    print(f"Core-minutes for {args.videos} synthetic videos of {args.frames} frames")
    column_names = ("steps", "score", "rank", "total", "baseline")
    print(" " * 20 + "".join(f"{name:>9}" for name in column_names))
    for method_name in args.methods:
        extract = bind_function(Recogniser(method_name).method.extract_function.spec)
        features = [np.array([extract(face) for face in faces]) for faces in videos if faces]
        print(measure_method(method_name, features, args.videos, args.frames), flush=True)


if __name__ == "__main__":
    main()
