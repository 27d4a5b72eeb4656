"""The registry of stages. It turns job specs into cache keys, output paths and job manifests."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, Concatenate

from facereel.cache.build_records import BuildRecord, get_build_record_path
from facereel.cache.code_digest import SCRIPTS_DIRECTORY, compute_code_digest
from facereel.cache.purge import CachePurger
from facereel.cache.referenced_files import ReferencedFileHasher
from facereel.config.component_functions import ComponentFunction
from facereel.config.input_paths import iter_input_paths
from facereel.config.methods import check_methods, resolve_fusion_inputs
from facereel.config.output_paths import OutputPaths
from facereel.config.schema import load_config
from facereel.config.sweeps import expand_sweeps
from facereel.datasets.shards import Shard
from facereel.datasets.source import DataSource
from facereel.graph.evaluation_dataset import EvaluationDataset
from facereel.graph.job_requirements import ENVIRONMENT_DIRECTORY, get_conda_environment
from facereel.graph.protocol_plans import ProtocolPlan, plan_protocols
from facereel.graph.sources import SourceRegistry
from facereel.graph.spec_fields import SpecFields
from facereel.graph.stage import SINGLE_SHARD, Sharding, Stage, list_paths
from facereel.hashing import hash_json
from facereel.jobs.manifest import JobManifest, JobSpec

FACE_NETWORKS_PATH = "cache/face_networks.zip"


class StageGraph:
    """The stages of one config. The `build_*` functions of this package add them on demand."""

    def __init__(
        self, config: Mapping[str, Any], results_directory: Path, *, uses_conda: bool = False
    ) -> None:
        """Validate `config` and its input paths, without reading any dataset.

        Outputs go under `results_directory`. With `uses_conda`, the environment files enter keys.
        """
        self.results_directory, self.uses_conda = results_directory, uses_conda
        self.face_networks_path = results_directory / FACE_NETWORKS_PATH
        self.config = expand_sweeps(load_config(config))
        self.output_paths = OutputPaths(self.config, results_directory)
        for config_key, path in iter_input_paths(self.config, results_directory):
            self.output_paths.check_input(config_key, path)
        check_methods(self.config)
        self.sources = SourceRegistry(self.config, results_directory, self.output_paths)
        self.file_hasher = ReferencedFileHasher(results_directory)
        self.purger = CachePurger(results_directory, self.sources.by_name)
        self.get_dataset = cache(partial(EvaluationDataset, self.config, self.sources))
        self.get_fusion_inputs = cache(partial(resolve_fusion_inputs, self.config))
        self.stages: dict[str, Stage] = {}
        """The cached stages that have been built so far, by settings hash."""
        self.jobs_by_output: dict[Path, tuple[Stage, Shard]] = {}
        self.builder_results: dict[Hashable, Any] = {}
        self._validated_jobs: set[tuple[Stage, Shard]] = set()

    def get_protocols(self, dataset_name: str, group_name: str) -> ProtocolPlan:
        """Return the plan of the protocol group `group_name` on the dataset `dataset_name`."""
        return _plan_protocols_once(self, dataset_name, group_name)

    def add_stage(
        self,
        name: str,
        sharding: Sharding,
        build_job: Callable[[Shard], JobSpec],
        *,
        functions: Sequence[ComponentFunction] = (),
        sources: Sequence[DataSource] = (),
        reads_images: bool = False,
        resources: Mapping[str, int] = {},
        validate: Callable[[Shard], object] | None = None,
        suffix: str = ".h5",
    ) -> Stage:
        """Return the cached stage `name`, which is shared if one with equal settings exists.

        `build_job` gives the spec of each shard of `sharding`. The jobs call the component
        `functions`, whose code and files enter the key, and read `sources` directly: their images
        if `reads_images`, and otherwise only their listings. `resources` override the rule's, and
        `validate` becomes `Stage.validate`. Each output file ends in `suffix`.
        """
        shards = [Shard(index + 1, sharding.shard_count) for index in range(sharding.shard_count)]
        first_spec = build_job(shards[0])
        fields = SpecFields.from_spec(first_spec)
        settings = fields.settings | ({"source": sources[0].settings} if sources else {})
        dependencies = {key: self._find_stages(paths) for key, paths in fields.inputs.items()}
        hashes = {key: [s.settings_hash for s in stages] for key, stages in dependencies.items()}
        # Under conda every key differs, and must not supersede the files of a plain run.
        settings_hash = hash_json(sharding.source_name, name, settings, hashes, self.uses_conda)
        if settings_hash in self.stages:
            return self.stages[settings_hash]

        stage = Stage(
            name=name,
            dependencies=self._find_stages(fields.input_paths),
            settings_hash=settings_hash,
            provenance=_merge_provenance(dependencies)
            | {f"{sharding.source_name}/{name}": settings},
            sharding=sharding,
            validate=validate,
        )
        directory = self.results_directory / "cache" / sharding.source_name / name / settings_hash
        for shard in shards:
            spec = first_spec if shard == shards[0] else build_job(shard)
            manifest = self._build_manifest(spec, functions)
            lineage = self._collect_lineage(manifest.input_paths)
            lineage |= {source.get_lineage_entry(shard, reads_images) for source in sources}
            manifest.output_paths = [directory / f"{shard}.{manifest.key}{suffix}"]
            manifest.provenance, manifest.lineage = stage.provenance, sorted(lineage)
            manifest.method_names, manifest.resources = stage.method_names, dict(resources)
            stage.manifests[shard] = manifest
        self.stages[settings_hash] = stage
        self.jobs_by_output |= {m.output_path: (stage, s) for s, m in stage.manifests.items()}
        return stage

    def add_target(
        self,
        spec: JobSpec,
        *,
        face_data: Iterable[Stage] = (),
        subject_hashes: Mapping[str, list[str]] = {},
    ) -> Stage:
        """Return the stage of a target, which the job `spec` writes to its rule's fixed paths.

        The target holds images or features from the stages `face_data`, and is deleted when their
        source data is removed. `subject_hashes` becomes `Stage.subject_hashes`.
        """
        manifest = self._build_manifest(spec, ())
        manifest.lineage = sorted(self._collect_lineage(manifest.input_paths))
        return Stage(
            name=_get_script_path(spec).stem,
            sharding=Sharding(""),
            manifests={SINGLE_SHARD: manifest},
            dependencies=self._find_stages(manifest.input_paths),
            face_lineage=sorted(self._collect_lineage(list_paths(face_data))),
            subject_hashes=subject_hashes,
        )

    def get_target_manifest(self, stage: Stage, output_paths: Sequence[Path]) -> JobManifest:
        """Return the manifest that writes the target `stage` to `output_paths`."""
        manifest, cache_directory = stage.manifests[SINGLE_SHARD], self.results_directory / "cache"
        build_record = BuildRecord(
            get_build_record_path(self.results_directory, output_paths[0]),
            manifest.key,
            [path for path in manifest.input_paths if not path.is_relative_to(cache_directory)],
            list(output_paths),
            list(map(list, stage.face_lineage)),
            dict(stage.subject_hashes),
        )
        return replace(manifest, output_paths=list(output_paths), build_record=build_record)

    def validate_job(self, stage: Stage, shard: Shard = SINGLE_SHARD) -> None:
        """Call `stage.validate` for `shard`, unless its output exists and so had valid input."""
        if stage.validate is None or (stage, shard) in self._validated_jobs:
            return
        if not stage.manifests[shard].output_path.exists():
            stage.validate(shard)
        self._validated_jobs.add((stage, shard))

    def _build_manifest(self, spec: JobSpec, functions: Sequence[ComponentFunction]) -> JobManifest:
        fields = SpecFields.from_spec(spec)
        source_files = (path for function in functions for path in function.source_files)
        environment_files = sorted(ENVIRONMENT_DIRECTORY.glob("*.yaml")) if self.uses_conda else []
        files = (
            compute_code_digest(_get_script_path(spec), *source_files)
            .merge_with(self.file_hasher.hash_referenced_files(functions))
            .merge_with(self.file_hasher.hash_paths([*fields.data_files, *environment_files]))
        )
        # Relative paths keep the key when the results directory is moved.
        inputs = {
            name: [str(path.relative_to(self.results_directory)) for path in paths]
            for name, paths in fields.inputs.items()
        }
        return JobManifest(
            spec=spec,
            key=hash_json(files.digest, fields.settings, fields.data, inputs),
            input_paths=fields.input_paths,
            refreshed_paths=fields.refreshed_paths,
            stat_signatures=files.stat_signatures,
            conda_environment=get_conda_environment(functions),
        )

    def _find_stages(self, paths: Iterable[Path]) -> list[Stage]:
        jobs = filter(None, map(self.jobs_by_output.get, paths))
        return list(dict.fromkeys(stage for stage, _ in jobs))

    def _collect_lineage(self, paths: Iterable[Path]) -> set[tuple[str, ...]]:
        jobs = filter(None, map(self.jobs_by_output.get, paths))
        return {entry for stage, shard in jobs for entry in stage.manifests[shard].lineage}


def memoize[**Parameters, Result](
    build: Callable[Concatenate[StageGraph, Parameters], Result],
) -> Callable[Concatenate[StageGraph, Parameters], Result]:
    """Cache the results of `build` in its graph, so that they are freed with the graph."""

    @wraps(build)
    def build_once(
        graph: StageGraph, /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        key = build, args, tuple(kwargs.items())
        if key not in graph.builder_results:
            graph.builder_results[key] = build(graph, *args, **kwargs)
        return graph.builder_results[key]

    return build_once


@memoize
def _plan_protocols_once(graph: StageGraph, dataset_name: str, group_name: str) -> ProtocolPlan:
    return plan_protocols(graph.get_dataset(dataset_name), group_name)


def _get_script_path(spec: JobSpec) -> Path:
    """The script of a spec in `facereel/jobs/NAME.py` is `workflow_scripts/NAME.py`."""
    return SCRIPTS_DIRECTORY / f"{type(spec).__module__.rpartition('.')[2]}.py"


def _merge_provenance(dependencies: Mapping[str, list[Stage]]) -> dict[str, Any]:
    """A stage that occurs with two sets of settings is listed again under its input's name."""
    provenance: dict[str, Any] = {}
    for input_name, stages in dependencies.items():
        for name, settings in (item for stage in stages for item in stage.provenance.items()):
            has_conflict = provenance.get(name, settings) != settings
            provenance[f"{name} for {input_name}" if has_conflict else name] = settings
    return provenance
