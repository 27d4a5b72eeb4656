"""Contact sheets of example faces, which illustrate a method's inputs and decisions."""

from pathlib import Path

import matplotlib as mpl
import numpy as np

from facereel.datasets.model import UNLABELLED_ID_PREFIX
from facereel.faces.face import Face
from facereel.faces.face_ids import format_probe_id
from facereel.faces.face_records import decode_faces
from facereel.method.fitted import FAILED_COMPARISON_SCORE
from facereel.numerics.sampling import sample_even_indices
from facereel.reporting.contact_sheets import (
    FACES_PER_ROW,
    ROWS_PER_PAGE,
    ContactSheetRow,
    build_video_row,
    draw_contact_sheet,
)
from facereel.reporting.figures import FIGURE_RC_PARAMS, save_figure
from facereel.reporting.matches import read_best_matches
from facereel.storage.records import RecordStore
from facereel.storage.spreadsheets import read_csv

PAIRS_PER_CATEGORY = 3
# The maximum number of faces from each video, in a row that compares two.
FACES_PER_SIDE = 4


def _sample_ids(store: RecordStore, max_count: int) -> list[str]:
    return [store.ids[index] for index in sample_even_indices(len(store.ids), max_count)]


def _decode_sample_faces(store: RecordStore, video_id: str) -> list[Face]:
    return list(decode_faces(store.get_record(video_id), FACES_PER_SIDE))


def build_signature_rows(
    faces: RecordStore, templates: RecordStore, dictionaries: RecordStore, stills: RecordStore
) -> list[ContactSheetRow]:
    """Return rows with one of a video's `faces`, then the top-ranked `stills` of its signature.

    The signatures are in `templates`, and index the first dictionary of `dictionaries`.
    """
    dictionary = dictionaries.get_record(dictionaries.ids[0])
    source_ids, frame_names = dictionary["sources"], dictionary["frames"]
    rows = []
    for video_id in _sample_ids(templates, ROWS_PER_PAGE // 2):
        top_indices = templates.get_record(video_id)["signature"][: FACES_PER_ROW - 2]
        top_stills = (
            next(decode_faces(stills.get_record(source_ids[i]), frame_names=[frame_names[i]]))
            for i in top_indices
        )
        video_faces = decode_faces(faces.get_record(video_id), 1)
        rows.append(ContactSheetRow(video_id, [*video_faces, None, *top_stills]))
    return rows


def build_partition_rows(faces: RecordStore, templates: RecordStore) -> list[ContactSheetRow]:
    """Return a row of `faces` for each partition of a sample of the `templates`."""
    rows = []
    for video_id in _sample_ids(templates, ROWS_PER_PAGE // 3):
        template = templates.get_record(video_id)
        partition_indices, frame_names = template["partitions"], template["frames"]
        for partition in np.unique(partition_indices):
            member_names = frame_names[partition_indices == partition].tolist()
            member_faces = decode_faces(faces.get_record(video_id), FACES_PER_ROW, member_names)
            size = f"{len(member_names)} of {len(frame_names)}"
            label = f"{video_id}\npartition {partition + 1}: {size}"
            rows.append(ContactSheetRow(label, list(member_faces)))
    return rows


def build_pair_rows(
    faces: RecordStore, scores_path: Path, protocol_name: str, has_folds: bool
) -> list[ContactSheetRow]:
    """Return the `faces` of the easiest and hardest pairs, as in figure 3 of Bhatt et al.

    The scores are those of `protocol` in the CSV file at `scores_path`. Unless the protocol
    `has_folds`, a pair may occur in both orders, of which one is used.
    """
    table = read_csv(scores_path, ["protocol", "video_a", "video_b"])
    table = table[(table["protocol"] == protocol_name) & (table["score"] > FAILED_COMPARISON_SCORE)]
    if not has_folds:
        table = table[table["video_a"].astype(str) < table["video_b"].astype(str)]
    genuine_pairs = table[table["same"] == 1]
    impostor_pairs = table[table["same"] == 0]
    pairs_by_category = {
        "Genuine, highest score": genuine_pairs.nlargest(PAIRS_PER_CATEGORY, "score"),
        "Impostor, lowest score": impostor_pairs.nsmallest(PAIRS_PER_CATEGORY, "score"),
        "Genuine, lowest score": genuine_pairs.nsmallest(PAIRS_PER_CATEGORY, "score"),
        "Impostor, highest score": impostor_pairs.nlargest(PAIRS_PER_CATEGORY, "score"),
    }
    rows = []
    for category, pairs in pairs_by_category.items():
        for pair in pairs.itertuples():
            label = f"{category}: {pair.score:.3g}\n{pair.video_a}\n{pair.video_b}"
            left_faces = _decode_sample_faces(faces, pair.video_a)
            right_faces = _decode_sample_faces(faces, pair.video_b)
            rows.append(ContactSheetRow(label, [*left_faces, None, *right_faces]))
    return rows


def build_match_rows(
    faces: RecordStore, probes: RecordStore, matches_path: Path
) -> list[ContactSheetRow]:
    """Return a sample of the identities in `probes`, each beside the `faces` of its best match.

    The matches are read from the CSV file at `matches_path`.
    """
    matches = read_best_matches(matches_path)
    rows = []
    for match in matches.iloc[sample_even_indices(len(matches), 2 * ROWS_PER_PAGE)].itertuples():
        probe_label = f"{match.probe}, person {match.person}"
        if match.failure:
            rows.append(ContactSheetRow(f"{probe_label}\n{match.failure}", []))
            continue
        probe_id = format_probe_id(UNLABELLED_ID_PREFIX + match.probe, match.person)
        probe_faces = _decode_sample_faces(probes, probe_id)
        gap = [None] * (FACES_PER_SIDE + 1 - len(probe_faces))
        gallery_faces = _decode_sample_faces(faces, match.video)
        label = f"{probe_label}\n{match.video}: {match.score:.3g}"
        rows.append(ContactSheetRow(label, [*probe_faces, *gap, *gallery_faces]))
    return rows


def build_contact_sheet_rows(
    faces: RecordStore, non_target_faces: RecordStore
) -> list[ContactSheetRow]:
    """Return one page of the videos in `faces`. `others` has their non-target identities."""
    video_ids = _sample_ids(faces, ROWS_PER_PAGE)
    return [build_video_row(faces, non_target_faces, video_id) for video_id in video_ids]


def save_example_sheet(rows: list[ContactSheetRow], title: str, path: Path) -> None:
    """Draw `rows` under `title`, and save the figure to `path`."""
    with mpl.rc_context(FIGURE_RC_PARAMS):
        save_figure(draw_contact_sheet(rows, title), path, dpi=150)
