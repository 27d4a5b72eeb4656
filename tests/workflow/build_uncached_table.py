"""Build the tiny project's table from overlay.yaml, with an empty cache and without Snakemake.

python build_uncached_table.py RESULTS_DIRECTORY
"""

import sys
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "workflow_scripts"))

from in_process import InProcess

if __name__ == "__main__":
    # Python would reuse a plug-in's bytecode after an edit that preserves its size and mtime.
    sys.dont_write_bytecode = True
    overlay = yaml.safe_load(Path("overlay.yaml").read_text())
    InProcess.face_networks_path = overlay["models"]["face_mesh"]
    InProcess.base_config = {}
    InProcess(Path(sys.argv[1]), **overlay).build_table("mine")
