# What is known of a dataset before any face is found. The checks have priority, so that a run
# that must fail does so before its long jobs.


demo_media = CachedRule("demo_media", suffix="")


rule render_demo:
    """Render the demo's synthetic videos or stills from the seed."""
    input:
        demo_media.list_inputs,
    output:
        directory(demo_media.output_pattern),
    log:
        demo_media.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=demo_media.get_manifest,
    script:
        "../workflow_scripts/render_demo.py"


thumbnails = CachedRule("thumbnails")


rule make_thumbnails:
    """Make a thumbnail of each frame of a shard."""
    input:
        thumbnails.list_inputs,
    output:
        thumbnails.output_pattern,
    log:
        thumbnails.log_pattern,
    priority: 1
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(30),
    params:
        manifest=thumbnails.get_manifest,
    script:
        "../workflow_scripts/make_thumbnails.py"


duplicates = CachedRule("duplicates")


rule find_copies:
    """Find the videos that are near-duplicates, or that share a frame."""
    input:
        duplicates.list_inputs,
    output:
        duplicates.output_pattern,
    log:
        duplicates.log_pattern,
    priority: 1
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(20),
    params:
        manifest=duplicates.get_manifest,
    script:
        "../workflow_scripts/find_duplicates.py"


leakage_check = CachedRule("leakage_check")


rule check_stills:
    """Fail if a still, or a frame of a training set, is an image of a test video."""
    input:
        leakage_check.list_inputs,
    output:
        leakage_check.output_pattern,
    log:
        leakage_check.log_pattern,
    priority: 1
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(20),
    params:
        manifest=leakage_check.get_manifest,
    script:
        "../workflow_scripts/check_leakage.py"


protocol_group = CachedRule("protocol")


rule write_protocol:
    """Store the splits of a protocol group: training set, gallery, probes and trials."""
    input:
        protocol_group.list_inputs,
    output:
        protocol_group.output_pattern,
    log:
        protocol_group.log_pattern,
    priority: 1
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(10),
    params:
        manifest=protocol_group.get_manifest,
    script:
        "../workflow_scripts/write_protocol.py"
