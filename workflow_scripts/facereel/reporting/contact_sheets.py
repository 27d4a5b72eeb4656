"""Pages of face crops with their landmarks, for visual inspection of the tracking."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from pypdf import PageObject, PdfWriter

from facereel.faces.face import Face, resize_image
from facereel.faces.face_records import JPEG_QUALITY, decode_faces
from facereel.faces.landmarks import INNER_FACE_LANDMARKS
from facereel.reporting.figures import FIGURE_RC_PARAMS
from facereel.storage.atomic import write_atomically
from facereel.storage.records import RecordStore

TILE_PIXELS = 96
TILE_INCHES = 0.64
TITLE_INCHES = 0.3
LABEL_INCHES_PER_CHARACTER = 0.055
LABEL_PADDING_INCHES = 0.15
FACES_PER_ROW = 10
ROWS_PER_PAGE = 12
# OpenCV takes a circle's centre and radius in fixed point, with this many fractional bits.
SUBPIXEL_BITS = 4
LANDMARK_RADIUS_SUBPIXELS = 12
LANDMARK_RGB = (0, 255, 80)


def render_face_tile(face: Face) -> np.ndarray:
    """Return `face` as RGB (TILE_PIXELS, TILE_PIXELS, 3), with any inner landmarks drawn on it."""
    conversion = cv2.COLOR_GRAY2RGB if face.image.ndim == 2 else cv2.COLOR_BGR2RGB
    tile = cv2.cvtColor(resize_image(face.image, TILE_PIXELS, TILE_PIXELS), conversion)
    if face.landmarks is not None:
        height, width = face.image.shape[:2]
        crop_points = face.get_landmark_points(INNER_FACE_LANDMARKS)
        tile_points = (crop_points + 0.5) * TILE_PIXELS / (width, height) - 0.5
        radius = LANDMARK_RADIUS_SUBPIXELS
        for x, y in np.rint(tile_points * 2**SUBPIXEL_BITS).astype(int).tolist():
            cv2.circle(tile, (x, y), radius, LANDMARK_RGB, cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)
    return tile


class ContactSheetRow(NamedTuple):
    label: str
    faces: Sequence[Face | None]
    """None leaves a gap."""


def _count_columns(rows: Sequence[ContactSheetRow]) -> int:
    return max(FACES_PER_ROW, *(len(row.faces) for row in rows))


def _render_mosaic(rows: Sequence[ContactSheetRow]) -> np.ndarray:
    mosaic = np.full((len(rows), TILE_PIXELS, _count_columns(rows), TILE_PIXELS, 3), 255, np.uint8)
    for row_index, row in enumerate(rows):
        for column_index, face in enumerate(row.faces):
            if face is not None:
                mosaic[row_index, :, column_index] = render_face_tile(face)
    return mosaic.reshape(len(rows) * TILE_PIXELS, -1, 3)


def _draw_labels(rows: Sequence[ContactSheetRow], title: str) -> Figure:
    """Return a figure with `title`, the labels of `rows`, and empty axes at its lower right."""
    max_label_length = max(len(line) for row in rows for line in row.label.splitlines())
    label_width = LABEL_INCHES_PER_CHARACTER * max_label_length + LABEL_PADDING_INCHES
    mosaic_height = TILE_INCHES * len(rows)
    width = label_width + TILE_INCHES * _count_columns(rows)
    height = mosaic_height + TITLE_INCHES
    figure = Figure(figsize=(width, height))
    left = label_width / width
    axes = figure.add_axes((left, 0, 1 - left, mosaic_height / height))
    axes.set_title(title)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [row.label for row in rows], fontsize=6)
    axes.set(xticks=[], ylim=(len(rows), 0), frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)
    return figure


def draw_contact_sheet(rows: Sequence[ContactSheetRow], title: str) -> Figure:
    """Return a figure of `rows` under `title`."""
    figure = _draw_labels(rows, title)
    extent = 0, _count_columns(rows), len(rows), 0
    figure.axes[0].imshow(_render_mosaic(rows), interpolation="none", extent=extent)
    return figure


def _render_pdf_page(rows: Sequence[ContactSheetRow], title: str) -> PageObject:
    """Pillow encodes the mosaic, since Matplotlib cannot embed JPEG and is far slower."""
    label_pdf, mosaic_pdf = BytesIO(), BytesIO()
    _draw_labels(rows, title).savefig(label_pdf, format="pdf")
    mosaic = Image.fromarray(_render_mosaic(rows))
    mosaic.save(mosaic_pdf, "pdf", resolution=TILE_PIXELS / TILE_INCHES, quality=JPEG_QUALITY)
    page = PdfWriter(label_pdf).pages[0]
    mosaic_page = PdfWriter(mosaic_pdf).pages[0]
    page.merge_translated_page(mosaic_page, page.mediabox.width - mosaic_page.mediabox.width, 0)
    return page


def build_video_row(
    face_store: RecordStore, non_target_store: RecordStore, video_id: str
) -> ContactSheetRow:
    """Return the row of `video_id`: its subject in time order, a gap, then any other identities.

    Their faces are from `face_store` and `non_target_store` respectively.
    """
    record = face_store.get_record(video_id)
    detection_summary = f"{len(record['frames'])} faces in {record['frames_read']} frames"
    label = f"{video_id}\n{str(record['failure']) or detection_summary}"
    target_faces = list(decode_faces(record, FACES_PER_ROW))
    if video_id not in non_target_store:
        return ContactSheetRow(label, target_faces)
    non_target_record = non_target_store.get_record(video_id)
    label += f"\nnon-targets (right): {non_target_record['count']}"
    if record["runner_up_area_ratio"]:
        label += ", ambiguous"
    gap = [None] * (FACES_PER_ROW + 1 - len(target_faces))
    return ContactSheetRow(label, [*target_faces, *gap, *decode_faces(non_target_record)])


def write_contact_sheets(
    path: str | Path, face_store: RecordStore, non_target_store: RecordStore, title: str
) -> None:
    """Write a PDF to `path`, with `title` on each page and a row for each video of `face_store`.

    `non_target_store` has the other identities in those videos.
    """
    writer = PdfWriter()
    # Type 3 fonts are faster to embed in each page.
    with mpl.rc_context(FIGURE_RC_PARAMS | {"pdf.fonttype": 3}):
        for start in range(0, len(face_store.ids), ROWS_PER_PAGE):
            rows = [
                build_video_row(face_store, non_target_store, video_id)
                for video_id in face_store.ids[start : start + ROWS_PER_PAGE]
            ]
            writer.add_page(_render_pdf_page(rows, title))
    with write_atomically(path) as temporary_path:
        writer.write(temporary_path)
