"""REP-YTF (Martínez-Díaz et al., CVPR Workshops 2018), from its rep_ytf_config.mat."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facereel.datasets.mat_files import read_mat_file
from facereel.errors import InputError
from facereel.hashing import hash_json
from facereel.protocols.model import ProtocolGroup, has_genuine_and_impostor_pairs
from facereel.protocols.roles import SplitRoles, assemble_protocol_group

REP_YTF_PROTOCOL = "rep_ytf"
REP_YTF_IMAGES_PROTOCOL = "rep_ytf_images"
OPENNESS_LEVELS = ("0.2", "0.5", "0.9")
PROTOCOL_NAMES_BY_GROUP = {
    REP_YTF_PROTOCOL: [
        REP_YTF_PROTOCOL,
        *(f"{REP_YTF_PROTOCOL}_{openness}" for openness in OPENNESS_LEVELS),
    ],
    REP_YTF_IMAGES_PROTOCOL: [
        f"{REP_YTF_IMAGES_PROTOCOL}_{openness}" for openness in OPENNESS_LEVELS
    ],
}
# `hash_json` of the `RepYtfLists` of the published file. It depends on the order of the fields.
OFFICIAL_LISTS_DIGEST = "c64eec9190c2"
REP_YTF_DOWNLOAD_HINT = (
    "Get rep_ytf_config.mat from github.com/leonardochang36/REP-YTF, or correct `rep_ytf`."
)


class RepYtfLists(NamedTuple):
    image_by_video: dict[str, str]
    """The aligned frame that represents each video in a gallery of images."""
    training_ids: list[list[str]]
    test_ids: list[list[str]]
    """Indexed by split, as are `training_ids`."""
    gallery_ids: list[list[list[str]]]
    probe_ids: list[list[list[str]]]
    """Indexed by split and then by openness level, as are `gallery_ids`."""


def read_rep_ytf_lists(path: Path) -> RepYtfLists:
    """Return the lists in the MATLAB file `path`, with its 1-based indices resolved to ids."""
    variables = read_mat_file(path, REP_YTF_DOWNLOAD_HINT)

    def read_paths(name: str) -> list[str]:
        return [str(cell.item()).replace("\\", "/") for cell in variables[name].ravel()]

    try:
        video_ids = read_paths("videoList")
        image_by_video = dict(zip(video_ids, read_paths("imgGalleryList"), strict=True))
        id_by_index = dict(enumerate(video_ids, 1))

        def resolve_ids(cells: Any) -> list[list[str]]:
            return [[id_by_index[index] for index in cell.ravel().tolist()] for cell in cells]

        training_ids = resolve_ids(variables["trainIndex"].ravel())
        test_ids = resolve_ids(variables["testIndex"].ravel())
        shape = len(training_ids), len(OPENNESS_LEVELS)
        gallery_ids = list(map(resolve_ids, np.reshape(variables["galIndex"], shape)))
        probe_ids = list(map(resolve_ids, np.reshape(variables["probIndex"], shape)))
    except (LookupError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} does not hold REP-YTF's lists ({error!r}). {REP_YTF_DOWNLOAD_HINT}"
        ) from None
    return RepYtfLists(image_by_video, training_ids, test_ids, gallery_ids, probe_ids)


def _check_split(
    file: str,
    protocol_name: str,
    split_name: str,
    roles: SplitRoles,
    subject_by_id: Mapping[str, str],
) -> None:
    if not has_genuine_and_impostor_pairs(subject_by_id, roles.probe_ids, roles.gallery_ids):
        raise InputError(
            f"Too few of the videos that {file} lists are in the dataset: split {split_name} of "
            f"{protocol_name} needs a genuine pair and an impostor pair. Unpack more of YouTube "
            "Faces."
        )
    training_subjects = {subject_by_id[video_id] for video_id in roles.training_ids}
    probe_subjects = {subject_by_id[video_id] for video_id in roles.probe_ids}
    if leaked_subjects := training_subjects & probe_subjects:
        raise InputError(
            f"{file}: split {split_name} trains on {min(leaked_subjects)}, who is also tested. "
            f"{REP_YTF_DOWNLOAD_HINT}"
        )


def build_rep_ytf_group(
    subject_by_video: dict[str, str],
    duplicate_ids: Collection[str],
    *,
    file: str,
    subject_by_image: Mapping[str, str] | None = None,
) -> ProtocolGroup:
    """Return the protocols that `file` lists, restricted to the videos of `subject_by_video`.

    With `subject_by_image`, which labels single frames, return the protocols whose galleries are
    those frames. `duplicate_ids` is ignored, because the published lists fix the videos.
    """
    lists = read_rep_ytf_lists(Path(file))
    subject_by_id = subject_by_video | dict(subject_by_image or {})
    if subject_by_image is None:
        protocol_names = PROTOCOL_NAMES_BY_GROUP[REP_YTF_PROTOCOL]
        gallery_id_by_video = {video_id: video_id for video_id in lists.image_by_video}
    else:
        protocol_names = PROTOCOL_NAMES_BY_GROUP[REP_YTF_IMAGES_PROTOCOL]
        gallery_id_by_video = {
            video_id: image.rpartition(".")[0] for video_id, image in lists.image_by_video.items()
        }

    def select_present(ids: list[str]) -> list[str]:
        return [entry_id for entry_id in ids if entry_id in subject_by_id]

    splits_by_protocol: dict[str, dict[str, SplitRoles]] = {}
    split_lists = zip(
        lists.training_ids, lists.test_ids, lists.gallery_ids, lists.probe_ids, strict=True
    )
    for split_number, (training_ids, test_ids, galleries, probe_sets) in enumerate(split_lists, 1):
        galleries_and_probes = [
            ([gallery_id_by_video[video_id] for video_id in gallery_ids], probe_ids)
            for gallery_ids, probe_ids in zip(galleries, probe_sets, strict=True)
        ]
        if subject_by_image is None:
            # The verification protocol compares all pairs of the test videos.
            galleries_and_probes.insert(0, (test_ids, test_ids))
        for name, id_lists in zip(protocol_names, galleries_and_probes, strict=True):
            roles = SplitRoles(select_present(training_ids), *map(select_present, id_lists))
            _check_split(file, name, str(split_number), roles, subject_by_id)
            splits_by_protocol.setdefault(name, {})[str(split_number)] = roles
    group = assemble_protocol_group(subject_by_id, splits_by_protocol)
    # In a subset of the dataset, a split may have lost all its training videos. Then none trains.
    training_group_ids = {split.training_group_id for _, split in group.iter_splits()}
    if len(group.training_ids_by_group) < len(training_group_ids):
        group.training_ids_by_group = {}
    expected_ids = {*gallery_id_by_video, *gallery_id_by_video.values()}
    absent_count = len(expected_ids - subject_by_id.keys())
    if absent_count:
        group.notes.append(
            f"A subset: {absent_count:,} of the {len(expected_ids):,} videos or images of REP-YTF "
            "are absent."
        )
    is_official = not absent_count and hash_json(lists) == OFFICIAL_LISTS_DIGEST
    for name, protocol in group.protocols.items():
        group.protocols[name] = protocol._replace(
            is_unordered=name == REP_YTF_PROTOCOL, is_official=is_official
        )
    return group
