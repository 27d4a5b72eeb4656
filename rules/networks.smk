# Pretrained networks. These run on the submit host, since compute nodes may be offline.


rule fetch_face_networks:
    """Get BlazeFace and Face Mesh."""
    input:
        list_face_network_inputs,
    output:
        f"<results>/{FACE_NETWORKS_PATH}",
    log:
        "<results>/logs/fetch_face_networks.log",
    localrule: True
    conda:
        "../envs/science.yaml"
    params:
        manifest=lambda wildcards: models.build_face_networks_manifest(graph),
    script:
        "../workflow_scripts/fetch_face_networks.py"


fetched = CachedRule("fetched", suffix=".model")


rule fetch_model:
    """Get the pretrained network of a feature extractor."""
    input:
        fetched.list_inputs,
    output:
        fetched.output_pattern,
    log:
        fetched.log_pattern,
    localrule: True
    conda:
        fetched.get_conda_environment
    params:
        manifest=fetched.get_manifest,
    script:
        "../workflow_scripts/fetch_model.py"
