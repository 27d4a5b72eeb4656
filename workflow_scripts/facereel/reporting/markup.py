"""Renders tables of strings as Markdown, LaTeX and HTML. Every cell and caption is escaped."""

import html
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

# Bounds the length of a Markdown table's lines, in characters.
TERMINAL_WIDTH = 110
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "\n": " ",
    }
)


def escape_latex(text: str) -> str:
    """Return LaTeX source that typesets `text` literally."""
    escaped = unicodedata.normalize("NFC", text).translate(_LATEX_ESCAPES)
    return "".join(map(_add_pdflatex_fallback, escaped))


def _add_pdflatex_fallback(character: str) -> str:
    """pdfLaTeX fails on a character that its fonts lack, so it prints the code point instead."""
    # Printable ASCII, with at most one of the combining accents that pdfLaTeX has.
    is_basic_latin = re.fullmatch(
        "[ -~][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]?",
        unicodedata.normalize("NFD", character),
    )
    if (is_basic_latin and character < "\u0180") or character in "ßøØłŁæÆœŒ":
        return character
    return rf"\ifdefined\Umathcode {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def escape_markdown(text: str) -> str:
    """Return Markdown that renders `text` literally.

    An underscore inside a word is not emphasis, and a trailing interval is not a link. Neither is
    escaped, which keeps the source readable.
    """
    interval_match = re.search(r"\[[-+]?[\d.]+, [-+]?[\d.]+\]\Z", text)
    interval = interval_match[0] if interval_match else ""
    special_pattern = r"[\\`*\[\]<>|&~$!#]|(?<![^\W_])_|_(?![^\W_])"
    escaped = re.sub(special_pattern, r"\\\g<0>", text.removesuffix(interval))
    return escaped.replace("\n", " ") + interval


def _list_rows(table: pd.DataFrame) -> list[list[str]]:
    """Return the header of `table`, then its rows."""
    return [list(table.columns), *table.to_numpy().tolist()]


def _format_markdown_column(cells: Iterable[str], is_left_aligned: bool) -> list[str]:
    """Return the heading, the delimiter and the other `cells`, escaped and of equal width."""
    texts = list(map(escape_markdown, cells))
    width = max(4, *map(len, texts))
    if is_left_aligned:
        heading, *body = (text.ljust(width) for text in texts)
        return [heading, "-" * width, *body]
    heading, *body = (text.rjust(width) for text in texts)
    return [heading, ":".rjust(width, "-"), *body]


def _format_markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _count_key_columns(table: pd.DataFrame) -> int:
    """Return how many leading columns are needed to identify each row of `table`."""
    column_count = table.shape[1]
    for key_count in range(1, column_count):
        if not table.iloc[:, :key_count].duplicated().any():
            return key_count
    return column_count


def render_markdown_table(table: pd.DataFrame, caption: str) -> str:
    """Return `table` and `caption` as Markdown. Only the first column is left-aligned, as in LaTeX.

    A table wider than `TERMINAL_WIDTH` is split into blocks, each of which repeats the key columns.
    """
    columns = [
        _format_markdown_column(cells, is_left_aligned=index == 0)
        for index, cells in enumerate(zip(*_list_rows(table), strict=True))
    ]
    key_count = _count_key_columns(table)
    blocks = [columns[:key_count]]
    for column in columns[key_count:]:
        header = _format_markdown_row(cells[0] for cells in [*blocks[-1], column])
        if len(header) > TERMINAL_WIDTH and len(blocks[-1]) > key_count:
            blocks.append(columns[:key_count])
        blocks[-1].append(column)
    paragraphs = [
        "\n".join(map(_format_markdown_row, zip(*block, strict=True))) for block in blocks
    ]
    return "\n\n".join([*paragraphs, escape_markdown(caption)]) + "\n"


def render_latex_table(table: pd.DataFrame, caption: str) -> str:
    """Return `table` and `caption` as a float that needs the booktabs and adjustbox packages."""
    header, *body = (" & ".join(map(escape_latex, row)) + r" \\" for row in _list_rows(table))
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape_latex(caption)}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def render_html_page(title: str, body: str) -> str:
    """Return a self-contained page with `title`. `body` is HTML, and is not escaped."""
    style = (
        "body{font:14px system-ui,sans-serif;margin:2em;color:#222}table{border-collapse:collapse}"
        "th,td{padding:.3em .8em;border-bottom:1px solid #ddd;text-align:left}p{max-width:60em}"
    )
    head = f'<meta charset="utf-8"><title>{html.escape(title)}</title><style>{style}</style>'
    return f"<!doctype html>\n{head}\n{body}\n"


def render_html_table(table: pd.DataFrame, caption: str) -> str:
    """Return `table` as an HTML fragment, followed by `caption`."""
    return f"{table.to_html(index=False, border=0)}\n<p>{html.escape(caption)}</p>"
