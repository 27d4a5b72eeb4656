"""Copy the workflow's files into the wheel at build time, so the repository has no second copy."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WORKFLOW_GLOBS = ("Snakefile", "config.yaml", "rules", "envs", "profiles", "workflow_scripts/*.py")


class BundleWorkflowHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Add the files to `build_data`, unless `version` is "editable", which uses the clone."""
        if version == "editable":
            return
        root = Path(self.root)
        for pattern in WORKFLOW_GLOBS:
            for path in root.glob(pattern):
                wheel_path = f"facereel/bundled/{path.relative_to(root).as_posix()}"
                build_data["force_include"][str(path)] = wheel_path
