"""How the fields of a job spec determine its stage, its key and its inputs."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from facereel.config.defaults import load_default_config
from facereel.datasets.shards import Shard
from facereel.errors import InputError
from facereel.graph.stage import SINGLE_SHARD, Sharding
from facereel.graph.stage_graph import StageGraph
from facereel.jobs.manifest import read_manifest, write_manifest
from facereel.jobs.runner import execute_job
from facereel.storage.key_fields import DataFiles, RefreshedTargets, Setting, Unhashed
from workspace import ROOT


@dataclass(frozen=True)
class WeightedInput:
    weight: Setting[float]
    paths: list[Path]


@dataclass(frozen=True)
class ExampleJob:
    size: Setting[int] = 1
    labels: dict[str, str] = field(default_factory=dict)
    location: Unhashed[str] = ""
    files: DataFiles = field(default_factory=dict)
    first: list[Path] = field(default_factory=list)
    second: list[Path] = field(default_factory=list)
    weighted: list[WeightedInput] = field(default_factory=list)
    exports: RefreshedTargets = field(default_factory=list)

    def run(self, manifest):
        manifest.output_path.parent.mkdir(parents=True, exist_ok=True)
        manifest.output_path.write_text(repr(self))


@pytest.fixture(autouse=True)
def example_script(tmp_path, monkeypatch):
    """The graph hashes the script that is named after a spec's module."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test_stages.py").touch()
    monkeypatch.setattr("facereel.graph.stage_graph.SCRIPTS_DIRECTORY", tmp_path)


def create_graph(results_directory="results", **overrides):
    return StageGraph(load_default_config(**overrides), Path(results_directory))


def add_stage(graph, **fields):
    return graph.add_stage("example", Sharding("mine"), lambda _: ExampleJob(**fields))


def get_output_path(**fields):
    return add_stage(create_graph(), **fields).paths[0]


def test_setting_changes_the_directory_and_data_only_the_key():
    default_path = get_output_path()
    assert get_output_path(size=2).parent != default_path.parent
    labelled_path = get_output_path(labels={"a": "b"})
    assert labelled_path.parent == default_path.parent and labelled_path != default_path
    assert get_output_path(location="elsewhere", exports=[Path("results/a.csv")]) == default_path


def test_data_file_is_hashed_by_content_and_not_by_path():
    for name, text in {"a.csv": "1", "copy.csv": "1", "other.csv": "2"}.items():
        Path(name).write_text(text)
    original, copy, other = (
        get_output_path(files={"scores": name}) for name in ("a.csv", "copy.csv", "other.csv")
    )
    assert original == copy != other


def test_dependencies_count_by_field_and_nested_settings_by_value():
    graph = create_graph()
    small, large, huge = (add_stage(graph, size=size).paths for size in (8, 16, 32))
    stages = [
        add_stage(graph, first=small, second=large),
        add_stage(graph, first=large, second=small),
        add_stage(graph, first=huge, second=large),
        add_stage(graph, weighted=[WeightedInput(1, small), WeightedInput(2, large)]),
        add_stage(graph, weighted=[WeightedInput(2, small), WeightedInput(1, large)]),
    ]
    assert len({stage.settings_hash for stage in stages}) == len(stages)
    assert add_stage(graph, first=small, second=large) is stages[0]
    assert stages[3].manifests[SINGLE_SHARD].input_paths == [*small, *large]
    fused = graph.add_stage(
        "fused", Sharding("mine"), lambda _: ExampleJob(first=small, second=large)
    )
    assert {"size": 8} in fused.provenance.values() and {"size": 16} in fused.provenance.values()


def test_key_is_independent_of_the_results_directory():
    graphs = create_graph("results"), create_graph("moved/results")
    first, second = (add_stage(graph, first=add_stage(graph, size=8).paths) for graph in graphs)
    assert first.paths[0].name == second.paths[0].name


def test_shard_reads_only_the_overlapping_shards_of_the_same_source():
    graph = create_graph()
    faces = graph.add_stage("faces", Sharding("mine", "mine", 4), lambda _: ExampleJob())
    assert Sharding("mine", "mine", 2).select_paths([faces], Shard(2, 2)) == faces.paths[1::2]
    assert Sharding("mine", "other", 2).select_paths([faces], Shard(2, 2)) == faces.paths


@pytest.fixture
def stored_manifest():
    """The spec of a job with one data file, and the path of its manifest."""
    Path("a.csv").write_text("1")
    graph = create_graph()
    stage = add_stage(
        graph,
        labels={"undecodable \udcff": "b"},
        files={"scores": "a.csv"},
        weighted=[WeightedInput(0.5, add_stage(graph, size=8).paths)],
    )
    manifest = stage.manifests[SINGLE_SHARD]
    write_manifest(Path("job.json"), manifest, graph.file_hasher.digest_cache)
    return manifest.spec, Path("job.json")


def test_stored_manifest_runs_on_a_node_that_reports_other_inodes(stored_manifest):
    spec, path = stored_manifest
    Path(shutil.copy("a.csv", "copy.csv")).replace("a.csv")
    manifest = read_manifest(path)
    execute_job(manifest, ExampleJob)
    assert manifest.output_path.read_text() == repr(spec)


def test_stored_manifest_fails_if_a_file_changed_after_planning(stored_manifest):
    Path("a.csv").write_text("2")
    with pytest.raises(InputError, match=r"a\.csv changed during the run"):
        execute_job(read_manifest(stored_manifest[1]), ExampleJob)


@pytest.mark.parametrize("text", ["", "{", json.dumps({"key": 1})])
def test_corrupt_manifest_is_rejected(text):
    Path("job.json").write_text(text)
    with pytest.raises(InputError, match=r"job\.json is missing or corrupt"):
        read_manifest(Path("job.json"))


def test_dataset_may_have_the_name_of_a_role():
    entry = {"layout": "folders", "root": "videos", "probes": "unknown"}
    sources = create_graph(datasets={"probes": entry}).sources
    assert sources.get_videos("probes").name == "probes"
    assert sources.get_probes("probes").name == "probes+probes"


def test_each_job_spec_has_a_script_and_a_rule():
    directory = ROOT / "workflow_scripts"
    modules = (directory / "facereel/jobs").glob("*.py")
    spec_names = {path.name for path in modules if "kw_only=True)\nclass" in path.read_text()}
    assert spec_names == {path.name for path in directory.glob("*.py")}
    rules = "".join(path.read_text() for path in (ROOT / "rules").glob("*.smk"))
    assert all(f'workflow_scripts/{name}"' in rules for name in spec_names)


def test_importing_the_specs_loads_no_slow_library():
    code = "import sys, facereel.graph.targets.{}; print(*sys.modules)".format(
        ", facereel.graph.targets.".join(
            ["catalog", "detections", "matches", "models", "reports", "sweeps"]
        )
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "workflow_scripts")
    assert not {"av", "matplotlib", "numba", "pandas", "scipy", "sklearn"} & {
        *output.decode().split()
    }
