# What users take out of the workflow: scores, predictions, models and crops.


score_export = TargetRule("export_scores", reports.build_score_export)


rule export_scores:
    """Export a method's scores or predictions, with their metadata."""
    input:
        score_export.list_inputs,
    output:
        multiext("<results>/{dataset}{protocol}/{kind}/{method}", ".csv", ".json"),
    log:
        "<results>/logs/{dataset}{protocol}/{kind}/{method}.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(30),
    params:
        manifest=score_export.get_manifest,
    script:
        "../workflow_scripts/export_scores.py"


bob_export = TargetRule("export_bob", reports.build_bob_export)


rule export_bob:
    """Export a method's scores in bob's CSV format."""
    input:
        bob_export.list_inputs,
    output:
        "<results>/{dataset}{protocol}/bob/{method}.csv",
    log:
        "<results>/logs/{dataset}{protocol}/bob/{method}.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(30),
    params:
        manifest=bob_export.get_manifest,
    script:
        "../workflow_scripts/export_bob.py"


saved_model = TargetRule("keep_model", models.build_saved_model)


rule keep_model:
    """Save a fitted method in one file, for facereel.notebook.Recogniser.load."""
    input:
        saved_model.list_inputs,
    output:
        "<results>/{dataset}{protocol}/models{split}/{method}.h5",
    log:
        "<results>/logs/{dataset}{protocol}/models{split}/{method}.log",
    wildcard_constraints:
        dataset=f"(?!cache/){NAME_PATTERN}",
        split="(/[^/]+)?",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(10),
    params:
        manifest=saved_model.get_manifest,
    script:
        "../workflow_scripts/save_model.py"


crop_export = TargetRule("write_crops", detections.build_crop_export)


rule write_crops:
    """Write each subject's aligned faces as image files, with an index."""
    input:
        crop_export.list_inputs,
    output:
        directory("<results>/{dataset}/crops"),
    log:
        "<results>/logs/{dataset}/crops.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(60),
    params:
        manifest=crop_export.get_manifest,
    script:
        "../workflow_scripts/write_crops.py"
