#!/usr/bin/env bash
# Run a command on a real one-node Slurm with accounting:  tests/slurm/cluster.sh COMMAND...
#
# The cluster has private network (loopback only), mount, host name and PID namespaces. It cannot reach another
# Slurm installation, and all of its processes end with the command.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:-} != --inside ]]; then
    if ((EUID != 0)); then
        exec sudo --preserve-env env PATH="$PATH" "$0" "$@"
    fi
    exec unshare --net --mount --uts --ipc --pid --fork --mount-proc --kill-child "$0" --inside "$@"
fi
shift
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}"

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, glibc finds no usable IPv4 address
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
state_directory=/run/slurm
mkdir -p /run/munge $state_directory/{controller,node,database}

cat >/etc/slurm/slurm.conf <<EOF_CONFIG
ClusterName=wallcross
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
StateSaveLocation=$state_directory/controller
SlurmdSpoolDir=$state_directory/node
SlurmctldLogFile=$state_directory/controller.log
SlurmdLogFile=$state_directory/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
MinJobAge=300
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=associations,limits
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
# This node has no daemon, so its jobs stay in the queue, where tests read their requests.
# It comes first because Slurm resolves every name to a sole node named localhost.
NodeName=offline NodeAddr=127.0.0.2 CPUs=16 RealMemory=64000 Gres=gpu:4 State=DOWN
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=DEFAULT Nodes=localhost MaxTime=INFINITE
PartitionName=test Default=YES
PartitionName=requeue PreemptMode=REQUEUE Hidden=YES
PartitionName=urgent PriorityTier=2
PartitionName=short MaxTime=1
PartitionName=offline Nodes=offline
EOF_CONFIG

install --mode 600 /dev/stdin /etc/slurm/slurmdbd.conf <<EOF_CONFIG
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
LogFile=$state_directory/accounting.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
EOF_CONFIG

exit_with_logs() {
    echo "Slurm did not start: $1" >&2
    cat $state_directory/*.log >&2
    exit 1
}
wait_until() {
    for _ in {1..240}; do
        "$@" &>/dev/null && return
        sleep 0.5
    done
    exit_with_logs "timed out waiting for: $*"
}
is_node_idle() { [[ $(sinfo --noheader --partition=test --format=%t) == idle ]]; }

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
export MYSQL_UNIX_PORT=$state_directory/database.socket
database_options=(--no-defaults --user=root "--datadir=$state_directory/database" "--tmpdir=$state_directory")
mariadb-install-db "${database_options[@]}" &>$state_directory/database-install.log ||
    exit_with_logs "mariadb-install-db failed"
mariadbd "${database_options[@]}" --socket="$MYSQL_UNIX_PORT" --skip-networking &>$state_directory/database.log &
wait_until test -S "$MYSQL_UNIX_PORT"
slurmdbd
wait_until sacctmgr --immediate add cluster wallcross
slurmctld
slurmd
wait_until is_node_idle
"$@"
