#!/usr/bin/env bash
# Run a command beside a one-node Slurm. Start it as root under `unshare --net --mount --pid`:
# the daemons then see only a private loopback and /etc/slurm, and end with the command.
set -euo pipefail
state=$(mktemp -d)
host=$(hostname -s)
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name lookup wants a second address
mount -t tmpfs none /etc/slurm
{ echo "127.0.0.1 $host localhost"; } > "$state/hosts"
mount --bind "$state/hosts" /etc/hosts

printf '%s\n' \
    ClusterName=facereel SlurmUser=root "SlurmctldHost=$host(127.0.0.1)" \
    "AuthInfo=socket=$state/munge.socket" "StateSaveLocation=$state" "SlurmdSpoolDir=$state" \
    "SlurmctldPidFile=$state/controller.pid" "SlurmdPidFile=$state/node.pid" \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none \
    SelectType=select/cons_tres SelectTypeParameters=CR_CPU \
    SchedulerParameters=batch_sched_delay=0,sched_interval=1 MinJobAge=86400 ReturnToService=2 \
    SlurmdParameters=config_overrides "NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000" \
    "PartitionName=all Nodes=ALL Default=YES State=UP" > /etc/slurm/slurm.conf

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
slurmctld -L "$state/controller.log"
slurmd -L "$state/node.log"
timeout 60 bash -c 'until sinfo | grep -q idle; do sleep 0.5; done'
"$@"
