"""The largest inputs that are accepted. Each is well above what the field's datasets hold."""

from pathlib import Path

from facereel.errors import InputError

MAX_FRAMES_PER_VIDEO = 100_000
MAX_IMAGE_PIXELS = 130_000_000
MAX_VIDEO_FRAME_PIXELS = 40_000_000
MAX_TRIALS_PER_SPLIT = 40_000_000
MAX_TRIALS_PER_PROTOCOL = 400_000_000
MAX_GENERATED_PAIRS = 20_000_000
# The uncompressed size of a .npz file, which is loaded whole.
MAX_NPZ_BYTES = 4 * 2**30
# An image in more videos than this is a title card or an empty scene, and is no sign of leakage.
MAX_VIDEOS_PER_SHARED_IMAGE = 4


def exceeds_frame_limit(frame_count: int) -> bool:
    """Return whether a video of `frame_count` frames is too long to accept."""
    return frame_count > MAX_FRAMES_PER_VIDEO


def check_frame_count(video_path: str | Path, frame_count: int) -> None:
    """Raise if `frame_count`, the frames counted so far in `video_path`, exceeds the limit."""
    if exceeds_frame_limit(frame_count):
        raise InputError(
            f"{video_path} has {frame_count:,} frames or more, past the limit of "
            f"{MAX_FRAMES_PER_VIDEO:,}. Cut it into shorter videos, or lower its frame rate."
        )


def make_pixel_limit_error(path: Path, max_pixels: int) -> InputError:
    """Return the error for an image or frame of `path` with more than `max_pixels` pixels."""
    return InputError(
        f"{path} is past the limit of {max_pixels // 10**6} megapixels per image. Scale it down."
    )


def check_trial_counts(location: object, trial_counts: list[int], hint: str = "") -> None:
    """Raise if the `trial_counts` of a protocol's splits exceed a limit.

    Memory grows with the largest count, and disk use with their sum. `location` names the protocol
    in the error, and a `hint` replaces its default advice.
    """
    hint = hint or (
        "Compare fewer videos: list the `trials` of a protocol, or use folds or smaller splits."
    )
    for count, limit, scope in (
        (max(trial_counts), MAX_TRIALS_PER_SPLIT, "a split"),
        (sum(trial_counts), MAX_TRIALS_PER_PROTOCOL, "a protocol"),
    ):
        if count > limit:
            raise InputError(
                f"{location} has {count:,} trials, past the limit of {limit:,} for {scope}. {hint}"
            )
