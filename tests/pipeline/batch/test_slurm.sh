#!/usr/bin/env bash
# Runs cluster/submit on a one-node Slurm, which lives and dies in namespaces of its own whose only
# network is loopback. Needs root, and Debian's slurm-wlm, munge and iproute2.
set -euo pipefail

if [[ ${CTPIPE_TEST_SLURM:-} != 1 ]]; then
    echo "skipped: CTPIPE_TEST_SLURM=1 runs this test"
    exit 77
fi
if [[ $$ -ne 1 ]]; then
    work=$(mktemp -d)
    trap 'status=$?; [[ $status -eq 0 ]] || tail -n 20 "$work"/*.log "$work"/*/*.log; rm -rf "$work"' EXIT
    unshare --net --uts --pid --mount-proc --fork --kill-child bash "$0" "$work"
    exit
fi

work=$1
cd "$work"
chmod 755 .
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, Slurm's address lookups find no IPv4

export SLURM_CONF=$work/slurm.conf
cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=40000
PartitionName=all Nodes=localhost Default=YES
CONF

await() {
    for _ in $(seq 600); do
        "$@" && return
        sleep 0.2
    done
    echo "gave up waiting for: $*" >&2
    exit 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
expect() {
    [[ $1 == "$2" ]] || {
        echo "expected '$2', got '$1'" >&2
        exit 1
    }
}

mkdir state spool
mungekey --create --keyfile="$work/munge.key"
munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" >munged.log 2>&1 &
await test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N localhost >slurmd.log 2>&1 &
await node_is_idle

mkdir -p "a study/scans"
cd "a study"
for i in $(seq 10); do
    "$CTPIPE" phantom "scans/c$i.nii.gz" --size "32,32,$((10 + i))"
done
echo "no scan" >scans/broken.nii
echo "{input: scans, stages: [{normalize: {method: max}}, write_npy]}" >config.yaml
echo "{input: scans, stages: [normalise]}" >wrong.yaml
submit=$CTPIPE_SOURCE_DIR/cluster/submit

status=0
"$submit" 3 wrong.yaml "the results" || status=$?
expect "$status $(squeue --noheader)" "2 "

jobs=$("$submit" 3 config.yaml "the results" --device cpu)
await queue_is_empty
array=${jobs% *}
expect "$(cat "ctpipe-${array}_"[012].log | grep -c ': done in')" 10
expect "$(grep -l 'broken: failed' "ctpipe-${array}_"*.log)" "ctpipe-${array}_0.log"
expect "$(grep -c ',ok,' "the results/summary.csv")" 10
expect "$(grep -c '^broken,failed,' "the results/summary.csv")" 1
"$CTPIPE" run config.yaml -o alone --device cpu --quiet || true
for i in $(seq 10); do
    cmp "alone/c$i.npy" "the results/c$i.npy"
done

cp scans/c1.nii.gz scans/broken.nii
jobs=$("$submit" 2 config.yaml "the results" --device cpu)
await queue_is_empty
expect "$(cat "ctpipe-${jobs% *}_"[01].log | grep -c ': done in')" 1
expect "$(grep -c ',ok,' "the results/summary.csv")" 11
scontrol shutdown
echo "passed on $(sinfo --version)"
