#!/usr/bin/env bash
# Follows docs/tutorial.md as a reader would, and checks what it says will come of that.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH=$(dirname "$CTPIPE"):$PATH

# A block of YAML is saved under the name in its first line. The shell blocks make one script.
awk '/^```/ { language = language ? "" : substr($0, 4); file = ""; next }
     language == "sh" { print >"steps.sh" }
     language == "yaml" { if (!file) file = $2; print >file }' "$CTPIPE_SOURCE_DIR/docs/tutorial.md"
bash -euo pipefail steps.sh 2>&1 | tee log

grep -qF '1 done, 3 skipped' log
grep -qF not_hu predictions/summary.csv
ls prepared/{report.html,summary.csv} prepared/{images,labels}/p{1..4}.nii.gz \
    {prepared/previews,overlays}/p{1..4}.png >/dev/null

# The restored masks lie on the phantom's lungs, labels 1 and 2. Each mean is the share of one mask
# that the other covers.
cat >agreement.yaml <<'END'
input: {image: "labels/{case}.nii.gz", labels: "segmentations/{case}.nii.gz"}
output: agreement
stages:
  - threshold: {min: 1, max: 2}
  - rescale: {scale: 0, offset: 1}
  - apply_mask: {fill: 0}
  - stats: {within: labels}
  - combine: {with: "segmentations/{case}.nii.gz", op: multiply}
  - stats: {within: mask}
END
ctpipe run agreement.yaml
awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) is_share[i] = $i ~ /^stats(_2)?\.mean$/; next }
         { for (i = 1; i <= NF; i++) if (is_share[i]) { print $1, $i; high += $i > 0.9 } }
         END { exit high != 8 }' agreement/summary.csv
