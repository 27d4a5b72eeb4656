"""The labels of methods in tables and legends, with the footnotes that a fair comparison needs."""

from collections.abc import Mapping, Sequence
from typing import Any

from facereel.reporting.results import ResultMetadata

FOOTNOTES_BY_FLAG = {
    "identity_labels": ("†", "Uses identity labels."),
    "outside_data": ("‡", "Uses outside data."),
}


def build_provenance_columns(metadata: ResultMetadata) -> dict[str, Any]:
    """Return the last CSV columns of a row, from its `metadata`.

    A flag is empty if it is unknown, as for imported scores.
    """
    return {
        "data": "synthetic" if metadata["synthetic"] else "real",
        "remark": metadata["remark"],
        **{
            flag: "" if metadata[flag] is None else str(int(metadata[flag]))
            for flag in FOOTNOTES_BY_FLAG
        },
    }


def format_table_label(row: Mapping[str, Any]) -> str:
    """Return the method in `row`, with its footnote symbols and its remark."""
    symbols = "".join(symbol for flag, (symbol, _) in FOOTNOTES_BY_FLAG.items() if row[flag] == "1")
    remark = f" ({row['remark']})" if row["remark"] else ""
    return f"{row['method']}{symbols}{remark}"


def list_footnotes(method_metadata: Sequence[ResultMetadata]) -> list[str]:
    """Return the footnotes that apply to any of `method_metadata`."""
    return [
        f"{symbol} {text}"
        for flag, (symbol, text) in FOOTNOTES_BY_FLAG.items()
        if any(metadata[flag] for metadata in method_metadata)
    ]


def format_legend_label(metadata: ResultMetadata) -> str:
    """Return the method in `metadata`, with its remark if it is imported or uses external data."""
    if metadata["remark"] and (metadata["outside_data"] or metadata.get("imported")):
        return f"{metadata['method']}: {metadata['remark']}"
    return metadata["method"]
