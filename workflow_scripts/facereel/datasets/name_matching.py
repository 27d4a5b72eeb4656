"""Match subject names across datasets, and resolve the video names in users' tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import filterfalse

from facereel.datasets.delimited import ZERO_FRACTION_PATTERN, normalize_label
from facereel.errors import InputError

# LFW has this subject under both spellings, and YouTube Faces under the second.
SUBJECT_ALIASES = {"hassanwirajuda": "hasanwirayuda"}
# An integer with any leading zeros and any zero fraction, as a spreadsheet may add or drop them.
NUMERIC_ID_PATTERN = re.compile(rf"0*(\d+?)(?:{ZERO_FRACTION_PATTERN})?")
# Letters whose diacritic Unicode decomposition does not separate.
_UNDECOMPOSABLE_LETTERS = str.maketrans("øłđħ\u0131", "oldhi")


def parse_numeric_id(text: str) -> str | None:
    """Return "7" for a `text` like `7`, `007` or `7.0`, or None if it is not an integer."""
    match = NUMERIC_ID_PATTERN.fullmatch(text)
    return match[1] if match else None


def find_name_matches(
    candidates: Iterable[str], subjects: Iterable[str], *, match_numbers: bool = False
) -> list[str]:
    """Return the `candidates`, sorted, whose name matches that of one of `subjects`.

    Letter case, accents, separators and the order of words are ignored. A numeric id matches only
    with `match_numbers`, since subject 001 of one dataset is not subject 001 of an unrelated one.
    """
    keys = {key for subject in set(subjects) for key in _compute_match_keys(subject)}
    if not match_numbers:
        keys = set(filterfalse(str.isdecimal, keys))
    return sorted(
        name for name in set(candidates) if not keys.isdisjoint(_compute_match_keys(name))
    )


def _compute_match_keys(name: str) -> set[str]:
    """Return the letters and digits of `name` joined and, if it has no digits, its sorted words."""
    folded = unicodedata.normalize("NFKD", name).casefold().translate(_UNDECOMPOSABLE_LETTERS)
    words = ["".join(filter(str.isalnum, word)) for word in re.split(r"[\s_.,-]", folded)]
    joined = "".join(words) or name
    joined = SUBJECT_ALIASES.get(joined, joined)
    if joined.isdecimal():
        # Only a single number loses its leading zeros. Several are padded: 1_02 is not 10_2.
        return {parse_numeric_id(folded.strip()) or "".join(word.zfill(20) for word in words)}
    keys = {joined}
    if joined.isalpha():
        keys.add(" ".join(sorted(filter(None, words))))
    return keys - {""}


class VideoIdResolver:
    """Maps the spellings of a video's name in a table to its id."""

    def __init__(
        self, subject_by_video: Mapping[str, str], source_description: str = "the dataset"
    ) -> None:
        """`subject_by_video` has the valid ids. `source_description` names them in errors."""
        self.subject_by_video = subject_by_video
        self._source_description = source_description

    @cached_property
    def _ids_by_file_stem(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for video_id in self.subject_by_video:
            ids[video_id.rpartition("/")[2]].append(video_id)
        return ids

    def _list_file_spellings(self, stem: str) -> list[str]:
        """A list may give a file with directories above its subject's, or with none at all."""
        if "/" not in stem:
            ids = self._ids_by_file_stem.get(stem, [])
            return [stem, *ids] if len(ids) == 1 else [stem]
        return [stem.split("/", depth)[-1] for depth in range(stem.count("/"))]

    def resolve_video_id(self, cell: str, location: str) -> str:
        """Return the id of the video that `cell` names, or raise an error about `location`."""
        if cell in self.subject_by_video:
            return cell
        name = cell.replace("\\", "/")
        # Any extension is accepted, since lists for speaker verification name the audio files.
        file_match = re.fullmatch(r"(.+)\.(?:[A-Za-z]\w{1,4}|3gp|26[45])", name, re.IGNORECASE)
        # Exported tables put an apostrophe before a name that a spreadsheet would evaluate.
        spellings = [name, name.removeprefix("'")]
        if file_match:
            spellings += self._list_file_spellings(file_match[1])
        else:
            spellings.append(normalize_label(name))
        for spelling in spellings:
            if spelling in self.subject_by_video:
                return spelling
        raise InputError(
            f"{location}: {self._source_description} has no video '{cell}'. Name videos like "
            f"{min(self.subject_by_video)}. An image in a subject's directory is a video only if "
            "the dataset has `photographs: true`."
        )
