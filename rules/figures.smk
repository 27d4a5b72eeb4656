# From scores to curves. A view is one kind of curve, or a paper's figure.


verification_plot = TargetRule("plot_curves", reports.build_verification_plot)


rule plot_curves:
    """Plot a ROC or DET curve for each method."""
    input:
        verification_plot.list_inputs,
    output:
        add_to_report("<results>/{dataset}{protocol}{view}.{format}", "curves"),
    log:
        "<results>/logs/{dataset}{protocol}/figure{view}.{format}.log",
    wildcard_constraints:
        view="_roc|_roc_log|_det|/paper/a_figure2|/paper/b_figure4",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=verification_plot.get_manifest,
    script:
        "../workflow_scripts/plot_curves.py"


identification_plot = TargetRule("plot_searches", reports.build_identification_plot)


rule plot_searches:
    """Plot a CMC or open-set curve for each method and protocol."""
    input:
        identification_plot.list_inputs,
    output:
        add_to_report("<results>/{dataset}{protocol}{view}.{format}", "cmc"),
    log:
        "<results>/logs/{dataset}{protocol}/figure{view}.{format}.log",
    wildcard_constraints:
        view="_cmc|_open_set",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=identification_plot.get_manifest,
    script:
        "../workflow_scripts/plot_identification.py"
