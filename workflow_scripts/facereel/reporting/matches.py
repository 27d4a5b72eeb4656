"""The best gallery match of each identity in the unlabelled videos, as an HTML table."""

from pathlib import Path

import pandas as pd

from facereel.reporting.markup import render_html_page, render_html_table
from facereel.storage.spreadsheets import read_csv

ACCEPTANCE_LABELS = {"1": "yes", "0": "no", "": ""}
MATCHES_CAPTION = (
    "Each person in a probe is matched separately. Person 1 has the largest face area; "
    "probe_tracks.csv has each one's boxes."
)
NAMES_OMITTED_NOTE = (
    "Names are omitted, since show_faces is off. The CSV file has them, in this order."
)


def read_best_matches(path: str | Path) -> pd.DataFrame:
    """Return the rank-1 row of each identity in the match table at `path`.

    The added column `margin` is its score minus that of the subject at rank 2.
    """
    table = read_csv(path, ["probe", "rank", "subject", "video", "failure", "accepted", "note"])
    table["score"] = pd.to_numeric(table["score"])
    table["margin"] = table["score"] - table.groupby(["probe", "person"])["score"].shift(-1)
    return table.drop_duplicates(["probe", "person"])


def _format_scores(scores: pd.Series) -> list[str]:
    return ["" if pd.isna(score) else f"{score:.3g}" for score in scores]


def render_matches_page(match_table: pd.DataFrame, title: str, *, show_names: bool) -> str:
    """Return the `match_table` of `read_best_matches` as an HTML page with `title`.

    Without `show_names`, probes are numbered, and no subject or video is named.
    """
    probes = match_table["probe"] if show_names else pd.factorize(match_table["probe"])[0] + 1
    columns = {"Probe": probes, "Person": match_table["person"]}
    notes = [f"{title}.", MATCHES_CAPTION]
    if show_names:
        columns |= {"Best match": match_table["subject"], "In video": match_table["video"]}
    else:
        notes.append(NAMES_OMITTED_NOTE)
    columns |= {
        "Score": _format_scores(match_table["score"]),
        "Margin over rank 2": _format_scores(match_table["margin"]),
        "Accepted": [ACCEPTANCE_LABELS[cell] for cell in match_table["accepted"]],
        "Failure": match_table["failure"],
    }
    notes += filter(None, match_table["note"].unique())
    return render_html_page(title, render_html_table(pd.DataFrame(columns), " ".join(notes)))
