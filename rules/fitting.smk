# Whatever is learned across videos. It sees only a split's training set, or external sources.


model = CachedRule("model")


rule fit_model:
    """Fit a projection or a matcher."""
    input:
        model.list_inputs,
    output:
        model.output_pattern,
    log:
        model.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(2000),
        runtime=scale_with_attempt(30),
    params:
        manifest=model.get_manifest,
    script:
        "../workflow_scripts/fit_model.py"


projected = CachedRule("projected")


rule project_features:
    """Project features into the learned space of each training group."""
    input:
        projected.list_inputs,
    output:
        projected.output_pattern,
    log:
        projected.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(20),
    params:
        manifest=projected.get_manifest,
    script:
        "../workflow_scripts/project_features.py"


dictionary = CachedRule("dictionary")


rule build_dictionary:
    """Gather the stills' features, without any test subject."""
    input:
        dictionary.list_inputs,
    output:
        dictionary.output_pattern,
    log:
        dictionary.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(20),
    params:
        manifest=dictionary.get_manifest,
    script:
        "../workflow_scripts/build_dictionary.py"
