"""CMU Multi-PIE: `data/session01/multiview/001/01/05_1/001_01_01_051_07.png`.

The directories are session, subject, recording and camera. The file name ends with the light index.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from facereel.datasets.listing import is_image, list_directory
from facereel.errors import InputError

# From one profile to the other in steps of 15 degrees, then the two that look down.
MULTIPIE_CAMERAS = (
    *("11_0", "12_0", "09_0", "08_0", "13_0", "14_0", "05_1"),
    *("05_0", "04_1", "19_0", "20_0", "01_0", "24_0", "08_1", "19_1"),
)


def find_multipie_directory(root: Path) -> Path | None:
    """Return the directory that holds the sessions: `root`, its `data` directory, or None."""
    return next(filter(_list_sessions, (root, root / "data")), None)


def list_multipie(
    directory: Path,
    *,
    cameras: list[str] | None,
    lights: list[int] | None,
    recordings: list[int] | None,
    sessions: list[int] | None,
) -> tuple[dict[str, list[str]], list[str]]:
    """Return each subject's selected stills, and the other files, relative to `directory`.

    `cameras`, `lights`, `recordings` and `sessions` list the values to select. None selects all.
    """
    if unknown_cameras := [camera for camera in cameras or () if camera not in MULTIPIE_CAMERAS]:
        raise InputError(
            f"stills.cameras: Multi-PIE has no camera {unknown_cameras[0]!r}. Choose from "
            f'{", ".join(MULTIPIE_CAMERAS)}, in quotes ("05_1"), since YAML reads 05_1 as a number.'
        )
    stills_by_subject = defaultdict(list)
    excluded_paths = []
    for subject, camera_path in _iter_camera_directories(directory, cameras, recordings, sessions):
        for name in list_directory(f"{directory}/{camera_path}")[1]:
            light_match = re.search(r"_(\d+)\.\w+$", name)
            if light_match is None or not is_image(name):
                excluded_paths.append(f"{camera_path}/{name}")
            elif lights is None or int(light_match[1]) in lights:
                stills_by_subject[subject].append(f"{camera_path}/{name}")
    if not stills_by_subject:
        raise InputError(
            f"No Multi-PIE image in {directory} matches stills.cameras {cameras}, stills.lights "
            f"{lights}, stills.recordings {recordings} and stills.sessions {sessions}. "
            "Widen these filters; null selects everything."
        )
    return stills_by_subject, excluded_paths


def _list_sessions(directory: Path) -> list[str]:
    names = (path.parent.name for path in directory.glob("session*/multiview"))
    return sorted(name for name in names if re.fullmatch(r"session\d+", name))


def _iter_camera_directories(
    directory: Path,
    cameras: list[str] | None,
    recordings: list[int] | None,
    sessions: list[int] | None,
) -> Iterator[tuple[str, str]]:
    """Yield the subject and relative path of each selected camera directory. No other is listed."""
    for session in _list_sessions(directory):
        if not _is_selected(session.removeprefix("session"), sessions):
            continue
        for subject in list_directory(directory / session / "multiview")[0]:
            subject_path = f"{session}/multiview/{subject}"
            for recording in list_directory(directory / subject_path)[0]:
                if _is_selected(recording, recordings):
                    for camera in list_directory(directory / subject_path / recording)[0]:
                        if cameras is None or camera in cameras:
                            yield subject, f"{subject_path}/{recording}/{camera}"


def _is_selected(name: str, numbers: list[int] | None) -> bool:
    return numbers is None or (name.isdecimal() and int(name) in numbers)
