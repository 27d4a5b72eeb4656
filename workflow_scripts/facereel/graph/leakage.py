"""Which subjects of the stills or of a training set must be excluded, since they may be tested."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from facereel.config.defaults import load_default_config
from facereel.config.schema import Config
from facereel.datasets.content_hashing import find_stills_with_shared_files
from facereel.datasets.model import Video
from facereel.datasets.name_matching import find_name_matches
from facereel.datasets.source import DataSource
from facereel.errors import InputError

NAME_MATCH = "named in the dataset"
# A directory or file name under more subjects than this is a label, such as `hall`, not a name.
MAX_SUBJECTS_PER_NESTED_NAME = 3


def has_shared_ids(first: DataSource, second: DataSource) -> bool:
    """Return whether a numeric id means the same subject in the sources `first` and `second`."""
    first, second = first.parent or first, second.parent or second
    manifests = [source.manifest.resolve() for source in (first, second) if source.manifest]
    return first.shares_root(second) or (len(manifests) == 2 and manifests[0] == manifests[1])


def _find_nested_names(videos: Iterable[Video]) -> dict[str, set[str]]:
    """Return, for each directory or file name below a subject's directory, those subjects."""
    subjects_by_name = defaultdict(set)
    for video in videos:
        for path in video.stills or [video.id.partition("/")[2]]:
            *directories, file_name = path.split("/")
            stem = re.sub(r"([ _-]\d+)?(\.\w+)?$", "", file_name, count=1)
            for name in (*directories, stem):
                subjects_by_name[name].add(video.subject)
    return {
        name: subjects
        for name, subjects in subjects_by_name.items()
        if len(subjects) <= MAX_SUBJECTS_PER_NESTED_NAME
    }


def _match_nested_names(source: DataSource, tested_videos: Sequence[Video]) -> set[str]:
    """Return the subjects of `source` who match by a name one or more levels below the top."""
    nested = _find_nested_names(source.dataset.videos)
    subjects = {video.subject for video in source.dataset.videos}
    matches = set(find_name_matches(subjects, _find_nested_names(tested_videos)))
    for name in find_name_matches(nested, (video.subject for video in tested_videos)):
        matches |= nested[name]
    return matches


def find_excluded_subjects(
    source: DataSource, dataset: DataSource, tested: Mapping[str, str], leave_out: Sequence[str]
) -> dict[str, str]:
    """Return the subjects of `source` to exclude, each with the cause.

    `tested` maps the tested videos of `dataset` to their subjects. `leave_out` lists more names.
    """
    subject_by_video = source.dataset.subject_by_video
    subjects, tested_subjects = set(subject_by_video.values()), set(tested.values())
    if (
        len(subjects) == 1
        and source.root
        and len(source.full_dataset.videos) == len(subject_by_video)
    ):
        raise InputError(
            f"All of {source.root} is one subject, {min(subjects)}, so the tested subjects cannot "
            "be excluded from it by name. Give each subject a directory directly under the root."
        )
    tested_contents = filter(None, map(dataset.content_by_video.get, tested))
    sharing = {
        subject_by_video[v]
        for v in find_stills_with_shared_files(source.content_by_video, tested_contents)
    }
    # One file under one id in both shows that they number their subjects alike.
    match_numbers = has_shared_ids(source, dataset) or bool(sharing & tested_subjects)
    nested = _match_nested_names(source, [v for v in dataset.dataset.videos if v.id in tested])
    return {
        **dict.fromkeys(
            find_name_matches(subjects, leave_out, match_numbers=True), "stills.leave_out"
        ),
        **dict.fromkeys(sorted(nested), "has a directory or file named as a tested subject"),
        **dict.fromkeys(sorted(sharing), "shares a file with the dataset"),
        **dict.fromkeys(
            find_name_matches(subjects, tested_subjects, match_numbers=match_numbers), NAME_MATCH
        ),
    }


def check_leave_out(config: Config, source: DataSource, sources: Mapping[str, DataSource]) -> None:
    """Raise for an entry of stills.leave_out that is nobody in `source` or another training set.

    A mistyped name would exclude nobody. `sources` are all those of `config`, by name.
    """
    unmatched = set(config.stills.leave_out)
    if not unmatched or source.render_settings:
        return
    unmatched -= set(load_default_config()["stills"]["leave_out"])
    names = {"stills", config.stills.dataset}
    names |= {name for method in config.methods.values() for name in method.training or ()}
    for other in (source.parent or source, *(s for name, s in sources.items() if name in names)):
        if not unmatched:
            return
        try:
            subjects = other.listing.subject_by_video.values()
        except InputError:
            # The entry may be for this source, whose drive is not mounted.
            return
        unmatched -= set(find_name_matches(unmatched, subjects, match_numbers=True))
    if unmatched:
        name, known = min(unmatched), sorted(set(source.listing.subject_by_video.values()))
        hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
        raise InputError(
            f"Config key stills.leave_out names {name}, who is in neither the stills nor a "
            f"training set. Correct or remove that entry.{hint}"
        )
