"""No configured input may be a path that a run writes."""

import re
from pathlib import Path

import pytest

from embedded_project import (
    STORED_METHOD,
    build_config,
    list_video_ids,
    write_csv,
    write_embeddings,
)
from facereel.errors import InputError
from facereel.graph.loader import load_stage_graph
from facereel.graph.stage_graph import FACE_NETWORKS_PATH
from workspace import ROOT

EXPORTED_SCORES_PATH = "results/deep/scores/theirs.csv"
WILDCARD_VALUES = {
    "dataset": ["deep"],
    "protocol": ["", "/S3", "/custom"],
    "method": ["theirs"],
    "kind": ["scores", "all_pairs", "calibration", "predictions"],
    "format": ["pdf", "png"],
    "sweep": ["length"],
    "tracker": ["mesh"],
    "prefix": ["", "probe_"],
    "split": ["", "/3"],
    "FACE_NETWORKS_PATH": [FACE_NETWORKS_PATH],
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_file(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).touch()


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("datasets.deep.scores.old", EXPORTED_SCORES_PATH),
        ("datasets.deep.manifest", "results/deep/videos.csv"),
        ("datasets.deep.pairs", "results/deep_folds.csv"),
        ("datasets.deep.boxes", "results/deep/tracks.csv"),
        ("datasets.deep.rep_ytf", "results/cache/config.mat"),
        ("datasets.deep.root", "results/deep"),
        ("datasets.deep.root", "."),
        ("datasets.deep.probes", "results/deep/crops/Ada"),
        ("datasets.ytf.root", "results/deep/../deep/crops"),
        ("datasets.deep.protocols.custom.file", "results/deep/custom_folds.csv"),
        ("datasets.deep.protocols.custom.trials", "results/deep/custom/scores/theirs.csv"),
        ("datasets.deep.protocols.custom.scores.old", "results/deep/custom/bob/old.csv"),
        ("stills.root", "results/deep/crops"),
        ("models.face_mesh", "results/cache/face_networks.zip"),
        ("methods.theirs.features.root", "results/cache/vectors"),
        ("methods.theirs.matcher.use", "results/logs/matcher.py"),
        ("features.onnx_embedding.model", "results/deep/models/theirs.h5"),
        ("people.detector.use", ".snakemake/detector.py"),
    ],
)
def test_input_at_an_output_path_is_rejected(key, path):
    if not key.startswith(("datasets", "stills")):
        create_file(path)
    overrides = path
    for name in reversed(key.split(".")):
        overrides = {name: overrides}
    with pytest.raises(InputError, match=f"Config key {re.escape(key)} .*output"):
        load_stage_graph((), **build_config(overrides))


def test_symbolic_links_do_not_hide_an_output():
    create_file("archive/theirs.csv")
    Path("results/deep").mkdir(parents=True)
    Path("results/deep/scores").symlink_to("../../archive")
    with pytest.raises(InputError, match="is an output"):
        load_stage_graph((), **build_config(scores={"old": "archive/theirs.csv"}))
    Path("alias.csv").symlink_to("results/deep/videos.csv")
    with pytest.raises(InputError, match="is an output"):
        load_stage_graph((), **build_config(manifest="alias.csv"))


@pytest.mark.parametrize("manifest", [None, "list.csv"])
def test_listed_video_inside_an_output_directory_is_rejected(manifest):
    write_embeddings("vectors", list_video_ids(3))
    write_embeddings("results/deep/crops", ["Ada/0"])
    Path("vectors/Ada").symlink_to("../results/deep/crops/Ada")
    write_csv("list.csv", "path,subject", [("../results/deep/crops/Ada/0.npy", "Ada")])
    graph = load_stage_graph((), **build_config(manifest=manifest))
    with pytest.raises(InputError, match=r"Ada/0\.npy as an input"):
        _ = graph.get_dataset("deep").videos.dataset


def test_input_in_results_directory_is_accepted_unless_an_output():
    write_embeddings("results/deep/raw-vectors", list_video_ids(3))
    scores = {"old": "results/deep/scores/theirs_before.csv", "other": "results/other.csv"}
    graph = load_stage_graph((), **build_config(root="results/deep/raw-vectors", scores=scores))
    assert len(graph.get_dataset("deep").videos.dataset.videos) == 9


def expand_wildcards(pattern, values):
    if not (wildcard := re.search(r"\{(\w+)\}", pattern)):
        return [pattern]
    patterns = (pattern.replace(wildcard[0], value) for value in values[wildcard[1]])
    return [
        path for expanded_pattern in patterns for path in expand_wildcards(expanded_pattern, values)
    ]


def list_rule_outputs():
    """Example paths for each output of each rule, parsed from the rule files."""
    rules = "".join(path.read_text() for path in (ROOT / "rules").glob("*.smk")).split("\nrule ")
    for rule in rules:
        outputs = rule.partition("    output:")[2].partition("    log:")[0]
        constraint = "".join(re.findall(r'view=r?"(.*)"', rule)).replace("(?<!_identification)", "")
        # Each alternative of the constraint, with one example of any group in it.
        constraint = re.sub(r"\((_by_)?\\?(\w+)\+?(\|\w+)?\)\??", r"\1\2", constraint)
        values = WILDCARD_VALUES | {"view": constraint.split("|")}
        for pattern, line_remainder in re.findall(r'"<results>(.*?)"(.*)', outputs):
            for path in expand_wildcards(pattern, values):
                suffixes = re.findall(r'"(\.\w+)"', line_remainder) or [""]
                if not re.match(r"/deep/\w+/paper/", path):
                    yield from (f"results{path}{suffix}" for suffix in suffixes)


def test_output_patterns_cover_every_rule_output():
    paths = list(list_rule_outputs())
    expected = {"results/deep/crops", "results/deep/S3_roc_log.png", "results/deep_folds.tex"}
    assert expected <= set(paths)
    sweeps = {"length": {"method": "theirs", "vary": {"max_frames": [1]}}}
    overrides = {"sweeps": sweeps, "methods": {"theirs": STORED_METHOD}}
    for path in paths:
        create_file(path)
    graph = load_stage_graph((), **build_config(overrides, protocols={"custom": {}}))
    assert [path for path in paths if not graph.output_paths.is_output(Path(path).resolve())] == []
