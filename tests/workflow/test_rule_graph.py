"""The rule graph in docs/development.md. `--update-references` generates it again."""

import re
from collections import defaultdict

from tiny_project import TABLE, write_stills
from workspace import ROOT

PAGE = ROOT / "docs/development.md"
MERMAID_BLOCK = re.compile(r"(?<=```mermaid\n).*?(?=```)", re.S)


def render_mermaid(dot_graph):
    """Return Snakemake's `dot_graph` with a line for each rule that another reads."""
    rule_by_id = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot_graph))
    consumers = defaultdict(set)
    for producer, consumer in re.findall(r"(\d+) -> (\d+)", dot_graph):
        consumers[rule_by_id[producer]].add(rule_by_id[consumer])
    edges = (f"  {rule} --> {' & '.join(sorted(consumers[rule]))}\n" for rule in sorted(consumers))
    return "flowchart TD\n" + "".join(edges)


def test_documented_rule_graph_is_current(tiny, pytestconfig):
    write_stills(tiny.directory / "photos")
    result = tiny.run_workflow(
        f"results/{TABLE}",
        "--rulegraph",
        "dot",
        stills={"root": "photos"},
        verification_methods=["rank_aggregation", "landmark_dictionary", "cots", "fused"],
    )
    expected = render_mermaid(result.text)
    if pytestconfig.getoption("--update-references"):
        PAGE.write_text(MERMAID_BLOCK.sub(expected, PAGE.read_text(), count=1))
    assert expected.count("-->") > 15
    assert MERMAID_BLOCK.search(PAGE.read_text())[0] == expected
