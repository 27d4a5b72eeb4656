# thumbnails.py
import numpy as np

SYMMETRIC = True


def extract(face, *, size: int = 16):
    """One face becomes one vector."""
    pixels = face.resized(size, size).ravel().astype(np.float32)
    return (pixels - pixels.mean()) / (pixels.std() + 1e-6)


def average(video):
    """One video becomes named arrays, which are cached."""
    return {"mean": video["features"].mean(axis=0)}


STEPS = [average]


def score(probe, gallery):
    """One number for each gallery video. Higher is more alike."""
    return [-np.linalg.norm(probe["mean"] - video["mean"]) for video in gallery]
