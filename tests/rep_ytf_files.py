"""Write a small rep_ytf_config.mat."""

import numpy as np
from scipy.io import savemat

VIDEOS_PER_SUBJECT = 3


def write_rep_ytf(path, videos, subject_count=30):
    """Write two splits of `videos` to `path`, in the format of the published file.

    `videos` has three consecutive ids for each of `people` subjects. Each split trains on a third.
    """
    video_count = VIDEOS_PER_SUBJECT * subject_count
    training_video_count = video_count // 3

    def build_cell_array(shape, list_indices):
        """MATLAB's indices start at 1."""
        cells = np.empty(shape, object)
        for cell_index in np.ndindex(shape):
            cells[cell_index] = np.array(list_indices(*cell_index), np.uint16)[:, None] + 1
        return cells

    def list_training_indices(split, _openness=0):
        return range(split * training_video_count, (split + 1) * training_video_count)

    def list_test_indices(split, _openness=0):
        return [i for i in range(video_count) if i not in list_training_indices(split)]

    def list_gallery_indices(split, openness):
        enrolled_count = subject_count // 10 * (2 + openness)
        return list_test_indices(split)[::VIDEOS_PER_SUBJECT][:enrolled_count]

    def list_probe_indices(split, openness):
        return sorted({*list_test_indices(split)} - {*list_gallery_indices(split, openness)})

    images = [f"{video_id}/aligned_detect_0.1.jpg" for video_id in videos]
    variables = {
        "videoList": np.array(videos, object)[:, None],
        "imgGalleryList": np.array(images, object)[:, None],
        "trainIndex": build_cell_array((2, 1), list_training_indices),
        "testIndex": build_cell_array((2, 1), list_test_indices),
        "galIndex": build_cell_array((2, 3), list_gallery_indices),
        "probIndex": build_cell_array((2, 3), list_probe_indices),
    }
    savemat(path, variables)
