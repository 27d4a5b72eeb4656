"""Plug-ins: the messages for their errors, and their `outside_data` flag."""

import shutil
import traceback
from pathlib import Path

import pytest

from embedded_project import STORED_METHOD, create_runner, list_video_ids, write_embeddings
from facereel.config.methods import resolve_method
from facereel.errors import InputError
from facereel.graph.feature_stages import build_fetch_stages
from facereel.graph.score_sets import build_score_set
from facereel.notebook import Recogniser
from in_process import InProcess
from tiny_project import write_synthetic_video

# Each hook, with its kind, its parameters, and a valid result.
HOOKS = {
    "extract": ("features", "face", "np.ones(3)"),
    "extract_batch": ("features", "faces", "np.ones((len(faces), 3))"),
    "load_network": ("features", "", "None"),
    "expand": ("features", "rows, augmented", "rows[:, None]"),
    "detect": ("detector", "image", "[(40, 30, 70, 70)]"),
    "project": ("projection", "features, model", "features"),
    "fit": ("projection", "training", "{'basis': 1}"),
    "average": ("matcher", "video", "{'mean': 1}"),
    "score": ("matcher", "probe, gallery", "np.ones(len(gallery))"),
    "vectors": ("matcher", "video", "np.ones(2), np.ones(2)"),
    "rank": ("matcher", "probe, gallery, people, scores", "scores"),
}
REQUIRED_HOOKS = {
    "features": ["extract"],
    "detector": ["detect"],
    "projection": ["fit", "project"],
    "matcher": ["score"],
}

FETCHING_PLUGIN = """
import numpy as np
def fetch(path):
    path.write_text("2")
def read(path, fetched):
    return np.full((1, 3), float(fetched.read_text()))
"""


def write_plugin(hook, statement=None, footer=""):
    """Write plugin.py with `statement` as the body of `hook`, on line 3, and return its config."""
    kind = HOOKS[hook][0]
    required_hooks = [] if hook in ("vectors", "extract_batch") else REQUIRED_HOOKS[kind]
    lines = ["import numpy as np"]
    for name in dict.fromkeys([hook, *required_hooks]):
        _, parameters, valid_result = HOOKS[name]
        body = statement if statement and name == hook else f"return {valid_result}"
        lines += [f"def {name}({parameters}):", f"    {body}"]
    if hook == "average":
        lines.append("STEPS = [average]")
    Path("plugin.py").write_text("\n".join([*lines, footer]))
    component = {kind: {"use": "plugin.py"}}
    method = STORED_METHOD
    if kind in ("features", "detector"):
        method = STORED_METHOD | {"faces": {"use": "mesh"}, "features": {"use": "pixels"}}
    if kind == "detector":
        return {"people": component, "methods": {"custom": method}}
    return {"methods": {"custom": method | component}}


def get_score_set(graph, dataset, method):
    return build_score_set(graph, graph.get_protocols(dataset, "folds"), method)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_embeddings("vectors", list_video_ids(6))


def run_failing_plugin(hook, statement):
    """Return the error of a run in which the body of `hook` is `statement`."""
    config = write_plugin(hook, statement)
    kind = HOOKS[hook][0]
    if kind in ("features", "detector"):
        for index in range(4):
            write_synthetic_video(Path("videos"), index // 2, index % 2, frame_count=1)
        datasets = {"deep": {"layout": "folders", "root": "videos"}}
        workflow = InProcess(Path("results"), datasets=datasets, **config)
    else:
        workflow = create_runner(config, folds=2)
    export = workflow.export_scores if kind == "projection" else workflow.export_predictions
    with pytest.raises(InputError) as error:
        export("deep", "custom")
    message = str(error.value)
    assert message.endswith("\n  Method: custom") and len(message.splitlines()) == 3
    return error.value


@pytest.mark.parametrize("hook", HOOKS)
def test_exception_message_names_method_and_line(hook):
    error = run_failing_plugin(hook, "np.stack([np.ones(2), np.ones(3)])")
    assert f"`{hook}` raised ValueError: all input arrays must have the same shape" in str(error)
    assert f"plugin.py, line 3, in {hook}" in str(error)
    # The job's log has this traceback, which includes the library's frames.
    assert "in stack" in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("hook", "statement", "expected"),
    [
        ("score", "probe['mean']", "no array 'mean'. Available arrays: content_hash, decode_error"),
        ("project", "model['mean']", "no array 'mean'. Available arrays: basis."),
        ("fit", "training[0]['mean']", "features, frames"),
        ("score", "raise SystemExit(0)", "SystemExit"),
        ("detect", "yield 1 / 0", "ZeroDivisionError"),
    ],
)
def test_missing_array_exit_and_generator_errors_are_reported(hook, statement, expected):
    message = str(run_failing_plugin(hook, statement))
    assert expected in message and f"plugin.py, line 3, in {hook}" in message


@pytest.mark.parametrize(
    ("hook", "result", "expected"),
    [
        ("extract", "np.ones((2, 3))", "shape (2, 3)"),
        ("extract", "[1, [2, 3]]", "(int64 of shape (), int64 of shape (2,))"),
        ("extract", "np.zeros(3)", "a vector of zeros"),
        ("extract_batch", "np.zeros((len(faces), 3))", "a vector of zeros"),
        ("extract_batch", "np.ones(7)", "shape (7,)"),
        ("expand", "rows", "shape (1, 3)"),
        ("detect", "[(1, 2)]", "(x, y, width, height)"),
        ("project", "np.ones(7)", "shape (7,)"),
        ("project", "features * np.nan", "finite"),
        ("fit", "np.ones(7)", "shape (7,)"),
        ("average", "{'a': [[1], [1, 2]]}", "'a': a list that is no array"),
        ("score", "np.ones((7, 1, 1))", "shape (7, 1, 1)"),
        ("score", "[[1], [1, 2]]", "a list that is no array"),
        ("vectors", "None", "returned the object None"),
        ("vectors", "[np.ones(len(video['frames']))] * 2", "Earlier vectors had"),
        ("rank", "[scores, scores]", "shape (2, 17)"),
    ],
)
def test_invalid_result_message_names_method_line_and_shape(hook, result, expected):
    message = str(run_failing_plugin(hook, f"return {result}"))
    assert expected in message and f"plugin.py, line 2, in {hook}" in message


def test_import_error_names_the_line():
    with pytest.raises(InputError, match=r"methods\.custom.*NameError.*\n  plugin\.py, line 4"):
        create_runner(write_plugin("score", footer="undefined"))


def test_notebook_error_names_the_method():
    recogniser = Recogniser("custom", **write_plugin("score", "1 / 0"))
    with pytest.raises(InputError, match=r"plugin\.py, line 3, in score\n  Method: custom"):
        recogniser.compare("vectors/p00/0.npy", "vectors/p00/1.npy")


def test_notebook_shares_the_workflows_fetched_model(tmp_path):
    Path("plugin.py").write_text(FETCHING_PLUGIN)
    config = {"methods": {"custom": STORED_METHOD | {"features": {"use": "plugin.py"}}}}
    video_path = "vectors/p00/0.npy"
    recogniser = Recogniser("custom", **config)
    assert not Path("results").exists()
    assert (recogniser.template(video_path)["features"] == 2).all()
    graph = create_runner(config).graph
    (stage,) = build_fetch_stages(graph, resolve_method(graph.config, "custom"))
    assert list(Path("results").rglob("*.model")) == stage.paths
    inode = stage.paths[0].stat().st_ino
    Recogniser("custom", **config).template(video_path)
    assert stage.paths[0].stat().st_ino == inode

    # A run with newer weights deletes the cached file that the recogniser has used.
    shutil.rmtree("results")
    recogniser.save("saved.h5")
    paths_before_load = set(tmp_path.rglob("*"))
    loaded = Recogniser.load("saved.h5", own_code=True)
    assert (loaded.template(video_path)["features"] == 2).all()
    assert set(tmp_path.rglob("*")) == paths_before_load


def test_method_name_is_in_no_cache_key():
    method = write_plugin("score")["methods"]["custom"]
    paths = {}
    for name in ("first", "second"):
        graph = create_runner({"methods": {name: method}}, folds=2).graph
        paths[name] = get_score_set(graph, "deep", name).scores.paths
    assert paths["first"] == paths["second"]


@pytest.mark.parametrize("hook", ["extract", "detect", "project", "score"])
@pytest.mark.parametrize("declared", [None, False, True])
def test_outside_data_is_unknown_unless_declared(hook, declared):
    config = write_plugin(hook, footer="" if declared is None else f"OUTSIDE_DATA = {declared}")
    method = config["methods"]["custom"]
    if "faces" not in method:
        method |= {"faces": {"use": "plain"}, "features": {"use": "pixels"}}
    config["methods"] |= {
        "fused": {"fuse": ["custom", "pm"]},
        "on_stills": method | {"projection": {"use": "whitening"}, "training": "stills"},
    }
    graph = InProcess(Path("results"), **config).graph
    score_sets = [get_score_set(graph, "demo", name) for name in config["methods"]]
    flags = [score_set.metadata["outside_data"] for score_set in score_sets]
    assert flags == [declared, declared, True]
