# facereel run results/ytf_roc.pdf --profile profiles/cluster
# For any scheduler with a submit command; these commands are for PBS. Requires the `cluster` extra.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -N {rule} -l select=1:ncpus={threads}:mem={resources.mem_mb}mb$([ {resources.gpu} = 0 ] || echo :ngpus={resources.gpu})
  -l walltime=$(( {resources.runtime} * 60 ))
# Prints running, success or failed. Without it, Snakemake waits forever for a job that was killed.
# A job that PBS no longer lists is reported as a success, and Snakemake then checks its outputs.
cluster-generic-status-cmd: |-
  # For PBS Pro/OpenPBS. Keep a slash in this line: Snakemake first tries the text as a path.
  status() {
    answer=$(qstat -xf "$1" 2>&1 || qstat -f "$1" 2>&1)
    case $answer in
      *"job_state = "[FC]*"xit_status = 0"* | *"Unknown Job"*) echo success ;;
      *"job_state = "[FC]*) echo failed ;;
      *"job_state = "* | *"annot connect"*) echo running ;;
      *) echo "$answer" >&2; return 1 ;;
    esac
  }; status
cluster-generic-cancel-cmd: qdel
default-resources: {gpu: 0}
jobs: 64
retries: 2
latency-wait: 60
show-failed-logs: true
