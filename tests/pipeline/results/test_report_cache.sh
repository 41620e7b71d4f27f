#!/usr/bin/env bash
# The caches change nothing but the time: a run notices every change, and writes the same reports.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir scans labels
for i in 1 2 3 4 5 6; do
    "$CTPIPE" phantom "scans/p$i.nii" --size "16,16,1$i" --labels "labels/p$i.nii"
done
echo "no scan" >scans/broken.nii
cat >config.yaml <<'END'
input: {image: "scans/{case}.nii", labels: "labels/{case}.nii"}
output: out
stages: [threshold: {min: 0}, stats, label_stats, write_nifti]
END

# does COUNT: a run does that many cases, and its reports are those that the records alone give.
does() {
    "$CTPIPE" run config.yaml --device cpu 2>log || [ $? = 1 ]
    grep -q "^$1 done, $((6 - $1)) skipped" log
    rm -rf fresh && mkdir fresh && cp -r out/records fresh
    "$CTPIPE" report fresh >log 2>&1
    for file in report.html summary.csv label_stats.csv; do cmp "out/$file" "fresh/$file"; done
}

does 6
does 0
"$CTPIPE" phantom scans/p1.nii --size 16,16,9 --labels labels/p1.nii
rm out/p2.nii.gz out/records/p3.json
echo >>out/p4.nii.gz
sed -i 's/"status": "ok"/"status": "incomplete"/' out/records/p5.json
does 5
touch labels/p1.nii
does 0
sed -i 's/min: 0/min: 1/' config.yaml
does 6
sed -i 's/^input: {/&non_finite: 0, /' config.yaml
does 6

# What changes only the records.
{
    echo case,image,labels,site
    for name in p{1..6} broken; do echo "$name,scans/$name.nii,labels/$name.nii,north"; done
} >cases.csv
sed -i 's/^input:.*/input: {manifest: cases.csv, non_finite: 0, keep: [site]}/' config.yaml
does 0
does 0
sed -i 's/north/south/' cases.csv
does 0
[[ $(grep -c south out/summary.csv) == 7 ]]

# A cache that is damaged, cut short or no file.
for cache in out/.ctpipe/cache/*; do
    printf 'damage' | dd of="$cache" bs=1 seek=90 conv=notrunc status=none
done
does 0
truncate -s -7 out/.ctpipe/cache/*
does 0
rm -r out/.ctpipe/cache && mkdir outside && ln -s ../../outside out/.ctpipe/cache
does 0
[[ -z $(ls outside) ]]

rm -r out
echo "private: true" >>config.yaml
does 6
does 0
[[ -s out/.ctpipe/cache/stamps && -z $(grep -rl 'scans/' out || true) ]]
