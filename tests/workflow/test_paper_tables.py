"""The target `paper_tables`, on a small synthetic dataset with a manifest like that of MBGC."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from facereel.demo.output_files import write_demo_videos
from facereel.reporting.markup import render_latex_table
from workspace import Workspace

# One test needs the demo too. This keeps all of them on its worker, so `mbgc` is built only once.
pytestmark = pytest.mark.usefixtures("demo")

TABLE_METHODS = ["wgcp", "sanp", "dfrv", "ksrv", "landmark_dictionary"]


@pytest.fixture(scope="module")
def mbgc(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mbgc")
    write_demo_videos(
        directory / "data/mbgc", seed=3, subject_count=4, videos_per_subject=4, frame_count=3
    )
    lines = ["path,subject,condition,sequence\n"]
    for identity, index in np.ndindex(4, 4):
        condition = "HD" if index % 2 else "SD"
        sequence = "activity" if (identity, index) == (0, 0) else "walking"
        lines.append(f"synthetic_0{identity}/{index}.mp4,R&D_{identity},{condition},{sequence}\n")
    (directory / "data/mbgc.csv").write_text("".join(lines))
    workspace = Workspace(directory, ("paper_tables",), {"verification_methods": ["dfrv"]})
    assert "without tables: ytf, focs" in workspace.run_workflow().text
    return workspace


def read_leave_one_out_table(workspace):
    return workspace.read_table("mbgc/paper/b_leave_one_out.csv").set_index(["method", "protocol"])


def test_each_cell_agrees_with_the_predictions_and_the_average_is_their_mean(mbgc, open_in_process):
    table = read_leave_one_out_table(mbgc)
    runner = open_in_process(mbgc)
    for method in TABLE_METHODS:
        predictions = runner.export_predictions("mbgc", method)
        rates = 100 * (predictions["rank"] == 1).groupby(predictions.protocol).mean()
        expected = rates[["S2", "S3", "S4"]].to_dict()
        expected["Average"] = sum(expected.values()) / 3
        assert table.rank1[method].to_dict() == pytest.approx(expected, abs=1e-3)
        assert (predictions.protocol == "S2").sum() == 15, "the activity video is excluded"


def test_published_values_are_labelled_and_not_compared_on_other_data(mbgc):
    table = read_leave_one_out_table(mbgc)
    assert table.rank1_published["landmark_dictionary", "S2"] == 89.17
    assert set(table.filter(like="difference").to_numpy().ravel()) == {""}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_tables_compile(mbgc, demo, tmp_path):
    table_paths = [
        *mbgc.directory.glob("results/mbgc/paper/*.tex"),
        *demo.directory.glob("results/*.tex"),
    ]
    assert len(table_paths) == 4
    body = "".join(path.read_text() for path in table_paths)
    body += render_latex_table(pd.DataFrame({"Name": ["Zoë Łą 王 Юрий", r"\x{$^~#%&_}"]}), "þ [ř]")
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\\end{{document}}\n")
    process = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True
    )
    assert process.returncode == 0, process.stdout.decode(errors="replace")
