"""List the demo's videos and stills before they are rendered, with paths from their root."""

from facereel.datasets.model import Dataset, Video
from facereel.protocols.fold_generation import generate_fold_pairs

# Far above the videos' subject indices, so that the stills share no subject with them.
FIRST_STILL_SUBJECT_INDEX = 1000


def format_subject_name(subject_index: int) -> str:
    """Return the subject label, and directory name, for `subject_index`."""
    return f"synthetic_{subject_index:02d}"


def list_still_names(still_count: int) -> tuple[str, ...]:
    """Return the file names of one subject's `still_count` stills."""
    return tuple(f"{index}.png" for index in range(still_count))


def get_video_condition(video_index: int) -> str:
    """Return "SD" for an even `video_index`, and "HD" for an odd one."""
    return "HD" if video_index % 2 else "SD"


def format_video_path(subject: str, video_index: int) -> str:
    """Return the relative path of the video `video_index` of `subject`."""
    return f"{subject}/{video_index}.mp4"


def list_demo_videos(
    subject_count: int, videos_per_subject: int, fold_count: int, seed: int
) -> Dataset:
    """Return `videos_per_subject` videos for each of `subject_count` subjects.

    Their pairs are generated in `fold_count` folds from `seed`.
    """
    videos = [
        Video(
            f"{subject}/{video_index}",
            subject,
            format_video_path(subject, video_index),
            condition=get_video_condition(video_index),
        )
        for subject in map(format_subject_name, range(subject_count))
        for video_index in range(videos_per_subject)
    ]
    videos.sort(key=lambda video: video.id)
    pairs = generate_fold_pairs(videos, fold_count=fold_count, seed=seed)
    return Dataset(tuple(videos), pairs, has_generated_pairs=True)


def list_still_subject_indices(subject_count: int) -> range:
    """Return the indices of the `subject_count` subjects who have stills."""
    return range(FIRST_STILL_SUBJECT_INDEX, FIRST_STILL_SUBJECT_INDEX + subject_count)


def list_demo_stills(subject_count: int, stills_per_subject: int) -> Dataset:
    """Return one `Video` of `stills_per_subject` stills for each of `subject_count` subjects."""
    subjects = map(format_subject_name, list_still_subject_indices(subject_count))
    names = list_still_names(stills_per_subject)
    return Dataset(tuple(Video(subject, subject, subject, stills=names) for subject in subjects))
