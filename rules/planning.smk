# Connect rules to the stage graph: what each job reads, and which targets are out of date.
# Content decides that, never a file's time or Snakemake's records.
#
# The purge, backups and manifests happen while the DAG is built, and not in `onstart`. Snakemake
# skips that handler in a module, under --no-hooks, and when there is nothing to do.

import os
from contextlib import contextmanager

from facereel.cache.build_records import read_json_sidecar
from facereel.errors import log_notice
from facereel.graph.all_stages import find_cached_job
from facereel.jobs.manifest import get_manifest_path, read_manifest, write_manifest
from facereel.storage.backups import back_up_modified_files

outdated_targets = set()


def scale_with_attempt(amount):
    """Return a resource that doubles at each retry, since too little is the usual cause."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


@contextmanager
def plan_then_purge():
    """Purge removed data after the block, even if its planning fails without that data."""
    try:
        with exit_on_input_error():
            yield
    except SystemExit:
        if is_real_run():
            graph.purger.purge(planning_failed=True)
        raise
    if is_real_run():
        with exit_on_input_error():
            graph.purger.purge()


def format_inputs(paths):
    """Return `paths`, which are under the results directory, as Snakemake inputs."""
    # The executor is unknown until the first input function is called.
    if is_real_run() and runs_jobs_locally():
        set_local_resource_limits()
    names = [f"<results>/{path.relative_to(RESULTS_DIRECTORY)}" for path in paths]
    if may_rebuild_existing_files():
        return names
    # A cached file's name identifies its content, so its time must not trigger later jobs.
    return [ancient(name) if name.startswith("<results>/cache/") else name for name in names]


def request_targets(list_targets, *arguments):
    """Return the input function of an aggregate rule, which calls `list_targets` on the graph."""

    def list_inputs(wildcards):
        with plan_then_purge():
            paths = list_targets(graph, *arguments)
        return format_inputs(paths)

    return list_inputs


def list_face_network_inputs(wildcards):
    """There are none, but a missing local copy is reported before any job starts."""
    with exit_on_input_error():
        models.build_face_networks_manifest(graph)
    return []


class PlannedRule:
    """The input and parameter functions of a rule. A subclass plans its jobs."""

    def __init__(self):
        self._manifests = {}

    def get_manifest(self, wildcards):
        output_paths = self.get_output_paths(wildcards)
        if output_paths[0] not in self._manifests:
            path = get_manifest_path(RESULTS_DIRECTORY, output_paths[0])
            with exit_on_input_error():
                manifest = self.plan_job(wildcards, output_paths) if graph else read_manifest(path)
                if is_real_run() and not runs_jobs_locally():
                    write_manifest(path, manifest, graph.file_hasher.digest_cache)
            self._manifests[output_paths[0]] = manifest
        return self._manifests[output_paths[0]]

    def list_inputs(self, wildcards):
        manifest = self.get_manifest(wildcards)
        refreshed = format_inputs(manifest.refreshed_paths)
        # An export that is newer than a table says nothing about that table.
        if manifest.output_path not in outdated_targets:
            refreshed = list(map(ancient, refreshed))
        return [*format_inputs(manifest.input_paths), *refreshed]


class CachedRule(PlannedRule):
    """For the rule that makes the cached files of the stage `name`, which end in `suffix`."""

    def __init__(self, name, suffix=".h5"):
        super().__init__()
        stem = f"{{source}}/{name}/{{settings}}/{{shard}}"
        self._relative_pattern = f"cache/{stem}{suffix}"
        self.output_pattern = f"<results>/{self._relative_pattern}"
        self.log_pattern = f"<results>/logs/{stem}.log"

    def get_output_paths(self, wildcards):
        return [RESULTS_DIRECTORY / self._relative_pattern.format(**wildcards)]

    def plan_job(self, wildcards, output_paths):
        with plan_then_purge():
            stage, shard = find_cached_job(graph, output_paths[0])
            graph.validate_job(stage, shard)
        return stage.manifests[shard]

    def request_resource(self, name, default=None):
        """Return a resource that a component may set. One with a `default` doubles at each retry."""

        def get_amount(wildcards, attempt):
            amount = self.get_manifest(wildcards).resources.get(name, default)
            return scale_with_attempt(amount)(wildcards, attempt) if default else amount or 0

        return get_amount

    def get_conda_environment(self, wildcards):
        return self.get_manifest(wildcards).conda_environment


class TargetRule(PlannedRule):
    """For the rule `rule_name`, whose stage `build_target` returns from the graph and wildcards."""

    def __init__(self, rule_name, build_target):
        super().__init__()
        self._rule_name, self._build_target = rule_name, build_target

    def _format_outputs(self, wildcards):
        """Snakemake compares these as text, so they must not be normalised as paths are."""
        return expand(getattr(rules, self._rule_name).output, **wildcards)

    def get_output_paths(self, wildcards):
        return list(map(Path, self._format_outputs(wildcards)))

    def plan_job(self, wildcards, output_paths):
        arguments = {
            name: value.removeprefix(os.sep) if name in ("protocol", "split") else value
            for name, value in wildcards.items()
            if name != "format"
        }
        # The purge may delete this target, so it comes before the check of the build record.
        with plan_then_purge():
            stage = self._build_target(graph, **arguments)
        manifest = graph.get_target_manifest(stage, output_paths)
        if not manifest.build_record.is_current(graph.file_hasher.digest_cache):
            outdated_targets.update(output_paths)
            force_rebuild(self._format_outputs(wildcards))
            if is_real_run():
                self._back_up_edited_outputs(manifest)
        return manifest

    def _back_up_edited_outputs(self, manifest):
        stored_record = read_json_sidecar(manifest.build_record.path)
        for path in manifest.output_paths:
            if backup := back_up_modified_files(path, stored_record):
                log_notice(
                    f"{path} differs from what facereel wrote. Your version is now {backup}."
                )
