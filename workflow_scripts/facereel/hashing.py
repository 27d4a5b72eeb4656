"""Digests and random number generators that are identical in every process."""

import hashlib
import json
from pathlib import Path

import numpy as np


def hash_json(*values: object) -> str:
    """Return 12 hex digits that identify the JSON `values`, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def compute_file_sha256(path: str | Path) -> str:
    """Return the SHA-256 hex digest of the file at `path`."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def create_seeded_rng(seed: int, *names: str) -> np.random.Generator:
    """Return a generator that depends only on `seed` and `names`, not on sharding or job order."""
    return np.random.default_rng(int(hash_json(seed, names), 16))
