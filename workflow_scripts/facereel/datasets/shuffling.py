"""A seeded order that is the same in every process and on every version of Python."""

import hashlib
import os


def compute_shuffle_key(seed: int, *names: str) -> bytes:
    """Return a sort key that shuffles the item identified by `names`, given `seed`.

    Adding or removing an item does not reorder the others.
    """
    return hashlib.blake2b(os.fsencode("\0".join((str(seed), *names))), digest_size=8).digest()
