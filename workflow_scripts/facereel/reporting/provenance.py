"""The page of software versions, settings and data digests of a dataset's results."""

import html
import json
import platform
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd

from facereel.reporting.captions import format_dataset_title
from facereel.reporting.markup import render_html_page, render_html_table
from facereel.reporting.results import ResultMetadata

DIGESTS_CAPTION = (
    "Truncated SHA-256 digests. That of the scores covers all of their inputs. Those of videos and "
    "stills cover their ids and every 16th row of each decoded image."
)


def _strip_directories(settings: Any) -> Any:
    """Replace each path in `settings` by its last component, since a report may be shared."""
    if isinstance(settings, dict):
        return {key: _strip_directories(value) for key, value in settings.items()}
    if isinstance(settings, list):
        return list(map(_strip_directories, settings))
    return PurePath(settings).name if isinstance(settings, str) and "/" in settings else settings


def _render_settings(metadata: ResultMetadata) -> str:
    settings_json = json.dumps(
        _strip_directories(metadata["settings"]), indent=2, ensure_ascii=False
    )
    return (
        f"<details><summary>{html.escape(metadata['method'])}</summary>"
        f"<pre>{html.escape(settings_json)}</pre></details>"
    )


def render_provenance_page(
    method_metadata: Sequence[ResultMetadata], package_versions: dict[str, str]
) -> str:
    """Return a page of `package_versions`, and the digests and settings in `method_metadata`."""
    versions = {"Python": platform.python_version(), **package_versions}
    digest_table = pd.DataFrame(
        {
            "Method": metadata["method"],
            "Fitted on": metadata.get("fitted_on") or "",
            "Videos": metadata.get("data_digest", ""),
            "Pairs": metadata.get("pairs_digest", ""),
            "Stills": (metadata["stills"] or {}).get("digest", ""),
            "Scores": metadata["scores_key"],
        }
        for metadata in method_metadata
    )
    title = f"Provenance of {format_dataset_title(method_metadata[0])}"
    sections = [
        f"<h1>{html.escape(title)}</h1><h2>Data</h2>",
        render_html_table(digest_table, DIGESTS_CAPTION),
        "<h2>Software</h2>",
        render_html_table(pd.DataFrame(versions.items(), columns=["Package", "Version"]), ""),
        "<h2>Settings</h2>",
        *map(_render_settings, method_metadata),
    ]
    return render_html_page(title, "\n".join(sections))
