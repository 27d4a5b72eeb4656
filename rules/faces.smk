# From frames to cropped faces.


tracks = CachedRule("tracks")


rule find_people:
    """Detect and track every face in each video of a shard, and choose the target identity."""
    input:
        tracks.list_inputs,
    output:
        tracks.output_pattern,
    log:
        tracks.log_pattern,
    conda:
        tracks.get_conda_environment
    resources:
        mem_mb=tracks.request_resource("mem_mb", 1000),
        runtime=tracks.request_resource("runtime", 60),
        gpu=tracks.request_resource("gpu"),
    params:
        manifest=tracks.get_manifest,
    script:
        "../workflow_scripts/track_faces.py"


faces = CachedRule("faces")


rule detect_faces:
    """Refine and crop the target identity's face in each video of a shard, or all faces of a probe."""
    input:
        faces.list_inputs,
    output:
        faces.output_pattern,
    log:
        faces.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(60),
    params:
        manifest=faces.get_manifest,
    script:
        "../workflow_scripts/crop_faces.py"


non_target_faces = CachedRule("non_target_faces")


rule crop_others:
    """Crop one face of each non-target identity, for contact sheets."""
    input:
        non_target_faces.list_inputs,
    output:
        non_target_faces.output_pattern,
    log:
        non_target_faces.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(30),
    params:
        manifest=non_target_faces.get_manifest,
    script:
        "../workflow_scripts/crop_non_target_faces.py"


detection_stats = CachedRule("detection_stats")


rule survey_faces:
    """Count the frames and faces of each video of a source, or record why it has none."""
    input:
        detection_stats.list_inputs,
    output:
        detection_stats.output_pattern,
    log:
        detection_stats.log_pattern,
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=detection_stats.get_manifest,
    script:
        "../workflow_scripts/compute_detection_stats.py"
