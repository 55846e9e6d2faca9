# shellcheck shell=bash
# A Slurm cluster of one node, for a shell that has network, host-name and process namespaces of its
# own. So it listens on a private loopback, reads nothing of the system's Slurm, and ends with the shell.

# start_cluster FOLDER: the node claims 32 CPUs and four GPUs, which are device files of no use.
start_cluster() {
  local state=$1
  hostname localhost
  ip link set lo up
  # The resolver finds no IPv4 address on a host that has only 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  mkdir -p "$state/controller" "$state/node"
  export SLURM_CONF=$state/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=attndiff
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=localhost CPUs=32 Gres=gpu:4
PartitionName=all Nodes=localhost Default=YES
END
  echo "Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/urandom" >"$state/gres.conf"
  mungekey --keyfile "$state/munge.key"
  munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
  slurmctld -D &>"$state/controller.log" &
  slurmd -D &>"$state/node.log" &
  await "the node" node_is_idle || die "$(tail "$state/controller.log" "$state/node.log")"
}

node_is_idle() {
  [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]
}

# await WHAT COMMAND...: until the command succeeds, for at most two minutes.
await() {
  local what=$1 end=$((SECONDS + 120))
  shift
  until "$@"; do
    ((SECONDS < end)) || { say "gave up waiting for $what" && return 1; }
    sleep 0.1
  done
}
