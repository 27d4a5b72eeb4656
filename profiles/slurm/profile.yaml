# facereel run results/ytf_roc.pdf --profile profiles/slurm
# Requires the `slurm` extra. Each rule declares its memory and runtime, and each retry doubles them.
executor: slurm
jobs: 64
retries: 2
latency-wait: 60
show-failed-logs: true
# If your site requires an account or a partition:
# default-resources: {slurm_account: NAME, slurm_partition: NAME}
