"""Annotations that say how a field of a job spec enters the cache key.

A field without one is hashed into the key of the output file. A `Path` or `list[Path]` field is
also an input of the job, so it must name outputs of other jobs. Nested dataclasses are followed.
"""

from pathlib import Path
from typing import Annotated

type Setting[Value] = Annotated[Value, "setting"]
"""Hashed into the stage's directory name, so outputs of different values are cached side by side.
It must be equal in all shards."""

type Unhashed[Value] = Annotated[Value, "unhashed"]
"""Not hashed. For the location of data whose content another field identifies."""

type DataFiles = dict[str, str]
"""Paths of a user's files by any key. Their content is hashed, and not their paths."""

type RefreshedTargets = list[Path]
"""Targets that are brought up to date before the job, but that it does not read."""
