# Unlabelled videos, matched with a dataset's subjects.


match_table = TargetRule("collect_matches", matches.build_match_table)


rule collect_matches:
    """Rank the dataset's subjects for each unlabelled video, and accept or reject the first."""
    input:
        match_table.list_inputs,
    output:
        "<results>/{dataset}/matches/{method}.csv",
    log:
        "<results>/logs/{dataset}/matches/{method}.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(10),
    params:
        manifest=match_table.get_manifest,
    script:
        "../workflow_scripts/collect_matches.py"


match_page = TargetRule("tabulate_matches", matches.build_match_page)


rule tabulate_matches:
    """Show the best match of each identity in the probes, for the report."""
    input:
        match_page.list_inputs,
    output:
        add_to_report("<results>/{dataset}/matches/{method}.html", "matches"),
    log:
        "<results>/logs/{dataset}/matches/{method}.html.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=match_page.get_manifest,
    script:
        "../workflow_scripts/tabulate_matches.py"
