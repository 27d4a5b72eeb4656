# From scores to tables. A view is one kind of table, or a paper's.


verification_table = TargetRule("tabulate_verification", reports.build_verification_table)


rule tabulate_verification:
    """Tabulate accuracy, AUC, EER and TAR: by method, fold or group, or against a reference."""
    input:
        verification_table.list_inputs,
    output:
        multiext("<results>/{dataset}{protocol}{view}", ".csv", ".md", ".tex"),
        add_to_report("<results>/{dataset}{protocol}{view}.html", "verification"),
    log:
        "<results>/logs/{dataset}{protocol}/table{view}.log",
    wildcard_constraints:
        view=r"_verification(_by_\w+)?|(?<!_identification)_comparison|_folds|/paper/a_table1",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=verification_table.get_manifest,
    script:
        "../workflow_scripts/tabulate_verification.py"


identification_table = TargetRule("tabulate_identification", reports.build_identification_table)


rule tabulate_identification:
    """Tabulate rank-1 and open-set rates: by method or group, or against a reference."""
    input:
        identification_table.list_inputs,
    output:
        multiext("<results>/{dataset}{protocol}{view}", ".csv", ".md", ".tex"),
        add_to_report("<results>/{dataset}{protocol}{view}.html", "identification"),
    log:
        "<results>/logs/{dataset}{protocol}/table{view}.log",
    wildcard_constraints:
        view=r"_identification(_by_\w+|_comparison)?|/paper/b_(leave_one_out|sd_hd)",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=identification_table.get_manifest,
    script:
        "../workflow_scripts/tabulate_identification.py"


sweep_report = TargetRule("report_sweep", sweeps.build_sweep_report)


rule report_sweep:
    """Tabulate and plot a sweep. Its variants are ordinary methods, and share the cache."""
    input:
        sweep_report.list_inputs,
    output:
        multiext("<results>/{dataset}/sweeps/{sweep}", ".csv", ".md", ".tex", ".pdf", ".png"),
    log:
        "<results>/logs/{dataset}/sweeps/{sweep}.log",
    conda:
        "../envs/science.yaml"
    resources:
        mem_mb=scale_with_attempt(1500),
        runtime=scale_with_attempt(15),
    params:
        manifest=sweep_report.get_manifest,
    script:
        "../workflow_scripts/report_sweep.py"
