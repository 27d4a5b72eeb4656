"""Verify that a model file is the one that was tested."""

import hashlib

from facereel.errors import InputError


def verify_model_checksum(
    model: bytes, expected_sha256: str, error_message: str, hint: str
) -> bytes:
    """Return `model` if it has `expected_sha256`; else raise with `error_message` and `hint`."""
    actual_sha256 = hashlib.sha256(model).hexdigest()
    if actual_sha256 != expected_sha256:
        raise InputError(
            f"{error_message}: the SHA-256 is {actual_sha256}, not {expected_sha256}. {hint}"
        )
    return model
