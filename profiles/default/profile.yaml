# Snakemake loads this profile automatically.
# facereel's cache keys and build records detect changes, so Snakemake's other triggers are disabled.
rerun-triggers: [mtime]
# Outputs are written atomically, so a file that Snakemake marks as incomplete after a crash is valid.
ignore-incomplete: true
# Every job uses one core, so the ILP scheduler has nothing to optimise.
scheduler: greedy
