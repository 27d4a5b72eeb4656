from itertools import count

import pytest

from facereel.datasets.model import Video
from tiny_project import write_images


@pytest.fixture
def make_video(tmp_path):
    """Return a function that writes images to a new directory, and returns their `Video`.

    Its other keyword arguments are fields of the `Video`.
    """
    directory_indices = count()

    def write_video(images, is_still_set=False, **fields):
        directory = tmp_path / str(next(directory_indices))
        write_images(directory, images)
        stills = tuple(sorted(path.name for path in directory.iterdir())) if is_still_set else None
        return Video("a/0", "a", str(directory), stills=stills, **fields)

    return write_video
