"""The data model that every dataset reader returns. No later stage depends on the layout."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from facereel.errors import InputError

# Starts the id of an unlabelled video, which therefore cannot collide with a labelled one.
UNLABELLED_ID_PREFIX = "/"
# A frame's name or index, or "" for all frames; then x, y, width and height in pixels.
AnnotatedBox = tuple[str, float, float, float, float]


def normalize_nfc(text: str) -> str:
    """Return `text` in Unicode NFC, as it is typed. macOS stores file names in NFD."""
    return unicodedata.normalize("NFC", text)


class Box(NamedTuple):
    """An axis-aligned rectangle in pixels. (x, y) is its top left corner."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Video:
    """The frames of one subject. Fields are JSON values, so that they can be passed to a job."""

    id: str
    """`<subject>/<video>`, unique in its dataset."""
    subject: str
    path: str
    """A video file, a directory of frames, one image, or a file of embeddings."""
    box_file: str | None = None
    """A YouTube Faces box file that locates the target face."""
    annotated_boxes: tuple[AnnotatedBox, ...] = ()
    """Boxes of the target face, from a boxes file or a manifest."""
    is_centred: bool = False
    """Whether the target face is at the centre of each frame."""
    stills: tuple[str, ...] | None = None
    """Paths of independent images, relative to `path`, instead of consecutive frames."""
    condition: str = ""
    """How it was recorded, such as SD or HD, for protocols that match one against another."""
    row_indices: tuple[int, ...] | None = None
    """The indices of its frames in a matrix of several videos' embeddings."""
    missing_paths: tuple[str, ...] = ()
    """The paths that are known to be broken links. Any other that cannot be read is an error."""

    def __post_init__(self) -> None:
        for name in ("id", "subject"):
            object.__setattr__(self, name, normalize_nfc(getattr(self, name)))

    @property
    def has_boxes(self) -> bool:
        """Whether the position of the target face is known in any frame."""
        return bool(self.box_file or self.annotated_boxes or self.is_centred)


def get_subject(video_id: str) -> str:
    """Return the subject of `video_id`, which is empty for an unlabelled video."""
    return video_id.partition("/")[0]


class Pair(NamedTuple):
    """One verification trial. `fold` is 1-based."""

    fold: int
    video_a: str
    video_b: str
    is_genuine: bool


class Note(NamedTuple):
    """A notice about the data. Reports show only `summary`, so it must name no subject or file."""

    summary: str
    """One sentence, without its final period."""
    example: str = ""
    """A subject, video or file. It is shown on the terminal and in a score file's metadata."""

    @property
    def caption_text(self) -> str:
        return f"{self.summary}."

    def __str__(self) -> str:
        return f"{self.summary}, such as {self.example}." if self.example else self.caption_text


@dataclass(frozen=True)
class Dataset:
    """Videos sorted by id, and the pairs of the fold protocol if there is one."""

    videos: tuple[Video, ...]
    pairs: tuple[Pair, ...] = ()
    is_official: bool = False
    """Whether the pairs are exactly those of the dataset's published protocol."""
    has_generated_pairs: bool = False
    """Whether the pairs were sampled, so that those of a near-duplicate video may be dropped."""
    notes: tuple[Note, ...] = ()
    """For captions: what was excluded, and which labels were used."""
    manifest_columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Each column of the manifest, if there is one, with its cell for each video."""
    recording_by_video: Mapping[str, str] = field(default_factory=dict)
    """The recording of each clip that shares one. Generated protocols never pair two such clips."""

    def __post_init__(self) -> None:
        video_by_id: dict[str, Video] = {}
        for video in self.videos:
            first_video = video_by_id.setdefault(video.id, video)
            if first_video is not video:
                raise InputError(
                    f"{first_video.path} and {video.path} have the same id, {video.id}. They may "
                    "differ only in extension or Unicode normalisation. Rename or remove one."
                )

    @property
    def subject_by_video(self) -> dict[str, str]:
        """The subject of each video, by video id."""
        return {video.id: video.subject for video in self.videos}

    @property
    def condition_by_video(self) -> dict[str, str]:
        """The recording condition of each video, by video id."""
        return {video.id: video.condition for video in self.videos}
