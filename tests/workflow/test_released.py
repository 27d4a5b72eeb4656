"""Score files that release 0.1.0 wrote. See "Released files" in docs/development.md."""

import shutil

import pandas as pd
import yaml

from workspace import ROOT, Workspace

RELEASED_PROJECT = ROOT / "tests/released/project"
TABLE = "mine_verification.csv"


def test_released_score_files_import_and_give_the_same_table(tmp_path):
    directory = shutil.copytree(RELEASED_PROJECT, tmp_path / "project")
    workspace = Workspace(directory, config=yaml.safe_load((directory / "mine.yaml").read_text()))
    score_files = {
        f"released_{method}": str(RELEASED_PROJECT / f"results/mine/scores/{method}.csv")
        for method in ("thumbnails", "min_distance")
    }
    workspace.run_workflow(f"results/{TABLE}", datasets={"mine": {"scores": score_files}})

    expected = pd.read_csv(RELEASED_PROJECT / "results" / TABLE, keep_default_na=False)
    # That release's intervals were plain bootstrap percentiles, so they are not compared.
    columns = [
        column
        for column in expected.loc[:, "accuracy":"failed_pairs"]
        if not column.endswith(("_low", "_high"))
    ]
    actual = workspace.read_table(TABLE).set_index("method").loc[list(score_files), columns]
    pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected[columns])
