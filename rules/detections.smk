# What was found in each video, for users to inspect.


video_listing = TargetRule("list_videos", detections.build_video_listing)


rule list_videos:
    """List the frames read and the faces found in each video, and the cause of any failure."""
    input:
        video_listing.list_inputs,
    output:
        "<results>/{dataset}/videos.csv",
    log:
        "<results>/logs/{dataset}/videos.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=video_listing.get_manifest,
    script:
        "../workflow_scripts/list_detections.py"


still_listing = TargetRule("list_stills", detections.build_still_listing)


rule list_stills:
    """List the same for each subject of the stills."""
    input:
        still_listing.list_inputs,
    output:
        "<results>/{dataset}/stills.csv",
    log:
        "<results>/logs/{dataset}/stills.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=still_listing.get_manifest,
    script:
        "../workflow_scripts/list_detections.py"


track_listing = TargetRule("list_tracks", detections.build_track_listing)


rule list_tracks:
    """List every face that was found, with the number of its identity."""
    input:
        track_listing.list_inputs,
    output:
        "<results>/{dataset}/{prefix}tracks.csv",
    log:
        "<results>/logs/{dataset}/{prefix}tracks.log",
    wildcard_constraints:
        prefix="(probe_)?",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(500),
        runtime=scale_with_attempt(10),
    params:
        manifest=track_listing.get_manifest,
    script:
        "../workflow_scripts/list_tracks.py"


contact_sheets = TargetRule("draw_contact_sheets", detections.build_contact_sheets)


rule draw_contact_sheets:
    """Draw each video's tracked crops with their landmarks, beside its other identities."""
    input:
        contact_sheets.list_inputs,
    output:
        "<results>/{dataset}/contact_sheets/{tracker}.pdf",
    log:
        "<results>/logs/{dataset}/contact_sheets/{tracker}.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1000),
        runtime=scale_with_attempt(10),
    params:
        manifest=contact_sheets.get_manifest,
    script:
        "../workflow_scripts/draw_contact_sheets.py"
