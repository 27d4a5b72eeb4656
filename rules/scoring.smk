# From templates to scores. Imported, normalised and fused scores are stored in the same format.


scores = CachedRule("scores")


rule score_pairs:
    """Score each trial of a protocol group once."""
    input:
        scores.list_inputs,
    output:
        scores.output_pattern,
    log:
        scores.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(240),
    params:
        manifest=scores.get_manifest,
    script:
        "../workflow_scripts/score_pairs.py"


cohort = CachedRule("cohort")


rule score_cohort:
    """Score a method against a cohort from its training set."""
    input:
        cohort.list_inputs,
    output:
        cohort.output_pattern,
    log:
        cohort.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(240),
    params:
        manifest=cohort.get_manifest,
    script:
        "../workflow_scripts/score_cohort.py"


combined_scores = CachedRule("combined_scores")


rule combine_scores:
    """Normalise a method's scores by a cohort, or fuse those of several methods."""
    input:
        combined_scores.list_inputs,
    output:
        combined_scores.output_pattern,
    log:
        combined_scores.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=combined_scores.get_manifest,
    script:
        "../workflow_scripts/fuse_scores.py"


imported_scores = CachedRule("imported_scores")


rule import_scores:
    """Validate a user's pair scores against the protocol, and store them."""
    input:
        imported_scores.list_inputs,
    output:
        imported_scores.output_pattern,
    log:
        imported_scores.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=imported_scores.get_manifest,
    script:
        "../workflow_scripts/import_scores.py"
