# From faces to feature vectors.


features = CachedRule("features")


rule extract_features:
    """Extract one feature vector for each face of a shard."""
    input:
        features.list_inputs,
    output:
        features.output_pattern,
    log:
        features.log_pattern,
    conda:
        features.get_conda_environment
    resources:
        mem_mb=features.request_resource("mem_mb", 1000),
        runtime=features.request_resource("runtime", 60),
        gpu=features.request_resource("gpu"),
    params:
        manifest=features.get_manifest,
    script:
        "../workflow_scripts/extract_features.py"


precomputed_features = CachedRule("precomputed_features")


rule read_features:
    """Read precomputed features, in place of cropping and extraction."""
    input:
        precomputed_features.list_inputs,
    output:
        precomputed_features.output_pattern,
    log:
        precomputed_features.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(20),
    params:
        manifest=precomputed_features.get_manifest,
    script:
        "../workflow_scripts/read_features.py"


pooled_features = CachedRule("pooled_features")


rule pool_templates:
    """Pool the features of templates that consist of several videos or images."""
    input:
        pooled_features.list_inputs,
    output:
        pooled_features.output_pattern,
    log:
        pooled_features.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(20),
    params:
        manifest=pooled_features.get_manifest,
    script:
        "../workflow_scripts/pool_templates.py"
