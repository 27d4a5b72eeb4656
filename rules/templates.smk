# From features to templates. The steps of the two papers' matchers have rules of their own, for
# --until, --forcerun and resources.


templates = CachedRule("templates/{step}")


rule make_templates:
    """Run one step of a matcher on each video of a shard."""
    input:
        templates.list_inputs,
    output:
        templates.output_pattern,
    log:
        templates.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(60),
    params:
        manifest=templates.get_manifest,
    script:
        "../workflow_scripts/make_templates.py"


use rule make_templates as rank_stills with:
    wildcard_constraints:
        step="ranked_lists",


ruleorder: rank_stills > make_templates


use rule make_templates as aggregate_ranks with:
    wildcard_constraints:
        step="markov_chain",


ruleorder: aggregate_ranks > make_templates


use rule make_templates as cut_signatures with:
    wildcard_constraints:
        step="signature",


ruleorder: cut_signatures > make_templates


use rule make_templates as partition_videos with:
    wildcard_constraints:
        step="partitions",


ruleorder: partition_videos > make_templates


use rule make_templates as learn_dictionaries with:
    wildcard_constraints:
        step="video_dictionary",


ruleorder: learn_dictionaries > make_templates
