"""Escaping and layout of tables in Markdown, LaTeX and HTML."""

import pandas as pd

from facereel.reporting.markup import (
    escape_markdown,
    render_html_page,
    render_html_table,
    render_latex_table,
    render_markdown_table,
)

TABLE = pd.DataFrame({"Method": ["a_b|<i>", r"\input{x}"], "50%": ["1.0 ± 2.0", "*"]})


def test_markdown_cells_are_escaped():
    assert render_markdown_table(TABLE, "[x](y)").splitlines() == [
        "| Method     |       50% |",
        "| ---------- | --------: |",
        r"| a_b\|\<i\> | 1.0 ± 2.0 |",
        r"| \\input{x} |        \* |",
        "",
        r"\[x\](y)",
    ]


def test_wide_table_is_split_into_blocks_that_repeat_key_columns():
    key_columns = {"Method": ["a", "a"], "Fold": ["1", "2"]}
    table = pd.DataFrame(key_columns | {f"Rate {index}": ["x" * 40, "y"] for index in range(3)})
    *blocks, caption = render_markdown_table(table, "In percent.").split("\n\n")
    assert [block.splitlines()[0].replace(" ", "") for block in blocks] == [
        "|Method|Fold|Rate0|Rate1|",
        "|Method|Fold|Rate2|",
    ]
    assert blocks[1].endswith(f"| a      |    2 | {'y':>40} |") and caption == "In percent.\n"


def test_interval_is_unescaped_unless_it_could_form_a_link():
    assert escape_markdown("-0.1 [-0.9, +0.9]") == "-0.1 [-0.9, +0.9]"
    assert escape_markdown("[1, 2](x)") == r"\[1, 2\](x)"


def test_latex_cells_are_escaped():
    latex = render_latex_table(TABLE, "R&D")
    assert r"\caption{R\&D}" in latex and r"Method & 50\% \\" in latex
    assert r"\textbackslash{}input\{x\}" in latex and r"1.0 $\pm$ 2.0" in latex


def test_html_cells_are_escaped():
    page = render_html_page("<t>", render_html_table(TABLE, "<script>"))
    assert "a_b|&lt;i&gt;" in page and "&lt;script&gt;" in page and "<t>" not in page
