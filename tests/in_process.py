"""Build targets by running their jobs in this process, which avoids Snakemake's start-up time."""

import shutil

import pandas as pd

from facereel.config.defaults import load_default_config, merge_config
from facereel.graph.stage_graph import StageGraph
from facereel.graph.targets import matches, models, reports
from facereel.graph.targets.report_inputs import select_report_inputs
from facereel.jobs.runner import execute_job
from facereel.jobs.tabulate_verification import VerificationTableJob
from facereel.storage.spreadsheets import read_csv

TABLE_FORMATS = ("csv", "md", "tex")


class InProcess:
    """conftest.py sets `face_networks_path` and `base_config`, so that nothing is downloaded."""

    def __init__(self, results_directory, **overrides):
        self.results_directory, self.executed_jobs = results_directory, []
        config = load_default_config(**merge_config(self.base_config, overrides))
        self.graph = StageGraph(config, results_directory)
        self.graph.face_networks_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.face_networks_path, self.graph.face_networks_path)

    def _execute(self, manifest):
        """Other targets among its inputs, such as videos.csv, are not built."""
        for path in manifest.input_paths:
            if path in self.graph.jobs_by_output:
                self.build_cached_file(path)
        self.executed_jobs.append(type(manifest.spec).__module__.rpartition(".")[2])
        execute_job(manifest, type(manifest.spec))

    def build_cached_file(self, path):
        if not path.exists():
            stage, shard = self.graph.jobs_by_output[path]
            self.graph.validate_job(stage, shard)
            self._execute(stage.manifests[shard])
        return path

    def build_target(self, stage, *names):
        """Write the target `stage` to the files `names` in the results directory."""
        paths = [self.results_directory / name for name in names]
        manifest = self.graph.get_target_manifest(stage, paths)
        manifest.build_record = None
        manifest.lineage = []
        self._execute(manifest)
        return paths

    def _export(self, dataset, method, kind, protocol, text_columns):
        stage = reports.build_score_export(self.graph, dataset, protocol, kind, method)
        path, _ = self.build_target(stage, "table.csv", "facts.json")
        return read_csv(path, text_columns).astype(dict.fromkeys(text_columns, "str"))

    def export_scores(self, dataset, method, kind="scores", protocol=""):
        return self._export(dataset, method, kind, protocol, ["protocol", "video_a", "video_b"])

    def export_predictions(self, dataset, method, protocol=""):
        text_columns = ["protocol", "probe", "subject", "predicted"]
        return self._export(dataset, method, "predictions", protocol, text_columns)

    def build_table(self, dataset, view="_verification", protocol=""):
        """Return the table's numbers. `self.markdown` is then its text, with the caption."""
        is_identification = "_identification" in view or "/b_" in view
        build = (
            reports.build_identification_table
            if is_identification
            else reports.build_verification_table
        )
        stage = build(self.graph, dataset, protocol, view)
        paths = self.build_target(stage, *(f"{dataset}{view}.{kind}" for kind in TABLE_FORMATS))
        self.markdown = paths[1].read_text()
        return pd.read_csv(paths[0])

    def compute_thresholds(self, dataset, method):
        """Return the threshold of each fold."""
        protocols = self.graph.get_protocols(dataset, "folds")
        report = select_report_inputs(
            self.graph, protocols, [method], ["folds"], with_thresholds=True
        )
        stage = self.graph.add_target(VerificationTableJob(report=report, view="folds"))
        paths = self.build_target(stage, *(f"folds.{kind}" for kind in TABLE_FORMATS))
        return pd.read_csv(paths[0]).set_index("fold").threshold

    def save_model(self, dataset, method, protocol="", split=""):
        stage = models.build_saved_model(self.graph, dataset, protocol, split, method)
        return self.build_target(stage, f"{method}.h5")[0]

    def collect_matches(self, dataset, method):
        stage = matches.build_match_table(self.graph, dataset, method)
        return pd.read_csv(*self.build_target(stage, "matches.csv"))
