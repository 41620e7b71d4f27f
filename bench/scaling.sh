#!/usr/bin/env bash
# How a batch scales: 10,000 small cases against 1,000, and a rerun with nothing to do against a
# batch of full-size scans; and ten times the slices. It works below TMPDIR, so that decides which disk is measured.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 ]]; then
    echo "usage: $0 PROGRAM [FULL_SIZE_SCAN.nii.gz]" >&2
    exit 2
fi
ctpipe=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ $# -eq 2 ]]; then
    cp "$2" "$work/full.nii.gz"
else
    "$ctpipe" phantom "$work/full.nii.gz" --size 512,512,135
fi
cd "$work"
"$ctpipe" phantom small.nii.gz --size 32,32,16
echo "stages: [max, {normalize: {method: max}}, write_nifti]" >config.yaml

# copies SCAN COUNT: makes a folder with that many cases, and prints its name.
copies() {
    local folder=${1%%.*}-$2
    mkdir "$folder"
    # shellcheck disable=SC2016 # the inner shell expands them
    seq -f "$folder/%05g.nii.gz" "$2" | xargs -n 200 sh -c 'tee "$@" <"$0" >/dev/null' "$1"
    echo "$folder"
}

# timed FOLDER SUMMARY: runs it, checks the closing count, and prints wall and CPU seconds.
timed() {
    local TIMEFORMAT='%R %U %S' times
    times=$({ time "$ctpipe" run config.yaml "$1" -o "out-$1" --device cpu 2>log; } 2>&1)
    grep -q "^$2" log || {
        tail log >&2
        exit 1
    }
    awk '{ print $1, $2 + $3 }' <<<"$times"
}

# row LABEL TIMES [TIMES TO COMPARE WITH]
row() {
    awk -v label="$1" '{
        printf "%-34s %8.3f %8.7g", label, $1, $2
        if (NF > 2) printf " %10.3f %10.3f", $1 / $3, $2 / $4
        print ""
    }' <<<"$2 ${3:-}"
}

printf '%-34s %8s %8s %10s %10s\n' "" "wall s" "CPU s" "wall ratio" "CPU ratio"
thousand=$(timed "$(copies small.nii.gz 1000)" "1000 done")
row "1,000 small cases" "$thousand"
ten_thousand=$(timed "$(copies small.nii.gz 10000)" "10000 done")
row "10,000 small cases" "$ten_thousand" "$thousand"
again=$(timed small-10000 "0 done, 10000 skipped")
row "  again, with nothing to do" "$again" "$ten_thousand"
full=$(timed "$(copies full.nii.gz 16)" "16 done")
row "16 full-size scans" "$full"
again=$(timed full-16 "0 done, 16 skipped")
row "  again, with nothing to do" "$again" "$full"

# The best of five runs, as seconds and peak KiB.
best() {
    for _ in 1 2 3 4 5; do
        rm -rf out
        command time -f '%e %M' "$ctpipe" run "$1.yaml" "$2" -o out --device cpu 2>&1 | tail -1
    done | sort -n | sed -n 1p
}

printf '\n%-34s %8s %8s %10s %10s\n' "" "wall s" "peak KiB" "wall ratio" "peak ratio"
"$ctpipe" phantom thin.nii.gz --size 512,512,128
"$ctpipe" phantom thick.nii.gz --size 512,512,1280
cp config.yaml normalize.yaml
# Per slice, since the thicker phantom has thinner slices, which a sigma in mm would span more of.
echo "stages: [median, {gaussian: {sigma: 1.5, per_slice: true}}, write_nifti]" >filters.yaml
for job in normalize filters; do
    thin=$(best $job thin.nii.gz)
    row "$job, 128 slices" "$thin"
    row "$job, 1,280 slices" "$(best $job thick.nii.gz)" "$thin"
done
