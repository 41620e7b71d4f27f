#!/usr/bin/env bash
# Each failure has its cause in the record, the summary and the run's last lines.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$CTPIPE" phantom good.nii.gz --size 16,16,16 --labels labels.nii.gz
"$CTPIPE" phantom other.nii --size 16,16,8
head -c 1000 other.nii >short.nii
echo "no scan" >text.nii
{ head -c 352 other.nii && head -c 4096 /dev/zero; } >zeros.nii
{
    echo case,image,labels
    echo good,good.nii.gz,labels.nii.gz
    for i in 1 2 3 4 5; do echo "short$i,short.nii,labels.nii.gz"; done
    # A path is no evidence of the cause.
    echo "absent,it is cut short.nii,labels.nii.gz"
    echo text,text.nii,labels.nii.gz
    echo misfit,good.nii.gz,other.nii
    echo bare,good.nii.gz,
    echo empty,other.nii,zeros.nii
} >cases.csv
printf 'input: {manifest: cases.csv}\noutput: out\nstages: [crop: {to: labels}]\n' >config.yaml
"$CTPIPE" run config.yaml --device cpu 2>log || [ $? = 1 ]

diff - <(sed -n '/^1 done/,$p' log | grep -E '^  [a-z]|more$') <<'END'
  cut_short: 5 cases
    and 2 more
  empty_region: 1 case
  grid_mismatch: 1 case
  missing_file: 1 case
  no_labels: 1 case
  unknown_format: 1 case
END
for pair in short5:cut_short empty:empty_region misfit:grid_mismatch absent:missing_file \
    bare:no_labels text:unknown_format; do
    grep -q "\"cause\": \"${pair#*:}\"" "out/records/${pair%:*}.json"
    grep -qE "^${pair%:*},failed,.*,${pair#*:}(,|$)" out/summary.csv
done
[[ $(grep -c '"cause"' out/records/good.json) == 0 ]]

# The manual lists every code, and no other.
diff <(grep -oP 'X\(\w+,\s+"\K\w+' "$CTPIPE_SOURCE_DIR/core/base/causes.h" | sort) \
    <(grep -oP '^\| `\K\w+' "$CTPIPE_SOURCE_DIR/docs/failures.md" | sort)
