"""Copies of a user's files at a target's path, made before a job replaces that target."""

import shutil
from pathlib import Path
from typing import Any

from facereel.cache.build_records import partition_by_modification
from facereel.storage.atomic import write_atomically
from facereel.storage.digests import hash_file, hash_text


def back_up_modified_files(output_path: Path, build_record: Any) -> Path | None:
    """Copy the files that a user added or edited at `output_path`. Return the copy's path, or None.

    `build_record` is the target's parsed build record. The copy is named by its content, so a run
    that is repeated after a failure does not duplicate it.
    """
    _, modified_files = partition_by_modification(output_path, build_record)
    if not modified_files:
        return None
    contents = [
        (file.relative_to(output_path), file.readlink() if file.is_symlink() else hash_file(file))
        for file in modified_files
    ]
    backup_path = output_path.with_name(f"{output_path.name}.{hash_text(repr(contents))[:8]}.bak")
    if not backup_path.exists():
        with write_atomically(backup_path) as temporary_path:
            for file in modified_files:
                destination = temporary_path / file.relative_to(output_path)
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, destination, follow_symlinks=False)
    return backup_path
