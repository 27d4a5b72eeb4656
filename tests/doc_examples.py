"""Read the examples in the documentation, so that tests can run them."""

import re

from workspace import ROOT


def read_code_blocks(page_name):
    """Return the text of each fenced code block of the file `page_name` in docs/."""
    return re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / page_name).read_text(), re.S)
