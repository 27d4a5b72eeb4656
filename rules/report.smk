# What snakemake --report shows beside the tables and curves.


detection_plot = TargetRule("plot_detection", detections.build_detection_plot)


rule plot_detection:
    """Plot the fraction of each video's frames in which a face was found."""
    input:
        detection_plot.list_inputs,
    output:
        add_to_report("<results>/{dataset}/detection.png", "detection"),
    log:
        "<results>/logs/{dataset}/detection.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=detection_plot.get_manifest,
    script:
        "../workflow_scripts/plot_detection.py"


provenance_page = TargetRule("describe_provenance", reports.build_provenance_page)


rule describe_provenance:
    """List the versions, settings and data digests."""
    input:
        provenance_page.list_inputs,
    output:
        add_to_report("<results>/{dataset}{protocol}/provenance.html", "provenance"),
    log:
        "<results>/logs/{dataset}{protocol}/provenance.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=provenance_page.get_manifest,
    script:
        "../workflow_scripts/describe_provenance.py"


example_figure = TargetRule("draw_examples", examples.build_example_figure)


rule draw_examples:
    """Draw images of faces. They are made only for a dataset with show_faces."""
    input:
        example_figure.list_inputs,
    output:
        add_to_report("<results>/{dataset}/faces/{view}.png", "faces"),
    log:
        "<results>/logs/{dataset}/faces/{view}.log",
    wildcard_constraints:
        view="contact_sheet|signatures|partitions|pairs|matches",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=example_figure.get_manifest,
    script:
        "../workflow_scripts/draw_examples.py"
