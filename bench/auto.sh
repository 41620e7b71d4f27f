#!/usr/bin/env bash
# Holds --device auto against cpu and cuda over batch sizes: auto.sh SCAN.nii.gz [PROGRAM]
# Prints the median ms of three whole runs each. Files go to TMPDIR.
set -euo pipefail
scan=$1 here=$(dirname "$0") program=${2:-$(dirname "$0")/../build/ctpipe}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

milliseconds() {
    for _ in 1 2 3; do
        rm -rf "$work/out"
        local began=${EPOCHREALTIME/[.,]/}
        "$program" run "$@" -o "$work/out" --quiet 2>"$work/log"
        echo $(((${EPOCHREALTIME/[.,]/} - began) / 1000))
    done | sort -n | sed -n 2p
}

row() {
    local label=$1 job=$2 device
    shift 2
    printf '| %s | %s |' "$job" "$label"
    for device in cpu cuda auto; do
        printf ' %s |' "$(milliseconds "$here/jobs/$job.yaml" "$@" --device $device)"
    done
    grep -qs '"device": "cuda' "$work"/out/records/* && echo ' cuda |' || echo ' cpu |'
}

"$program" phantom "$work/small.nii.gz" --size 64,64,32
scans=()
for i in {1..32}; do
    cp "$scan" "$work/$i.nii.gz"
    scans+=("$work/$i.nii.gz")
done
printf '| job | scans | cpu, ms | cuda, ms | auto, ms | auto took |\n| --- | --- | --- | --- | --- | --- |\n'
row "a 64×64×32 phantom" normalize "$work/small.nii.gz"
for job in normalize cubic; do
    for count in 4 8 12 16 32; do
        row $count $job "${scans[@]:0:count}"
    done
done
