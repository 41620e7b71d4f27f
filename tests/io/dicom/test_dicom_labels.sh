#!/usr/bin/env bash
# Real contours become their published mask, go out as a DICOM SEG and come back the same. The
# finer points are in tests/python, where pydicom makes the files; this one runs under sanitizers.
set -euo pipefail
[[ -n ${CTPIPE_TEST_DATA-} && $("$CTPIPE" --version) == *dicom* ]] || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

published=$CTPIPE_TEST_DATA/pairs/labels/sts_002.nii.gz
ln -s "$CTPIPE_TEST_DATA/dicom/sarcoma" export
cat >config.yaml <<END
input: {image: export, segments: {1: "gtv*"}}
stages: [{write_nifti: {path: labels.nii.gz, volume: labels}}]
END
"$CTPIPE" run config.yaml -o first --device cpu
"$CTPIPE" compare first/labels.nii.gz "$published"

"$CTPIPE" restore first/records/CT_image.json first/labels.nii.gz -o seg.dcm --source export
"$CTPIPE" run config.yaml --labels seg.dcm -o second --device cpu
"$CTPIPE" compare second/labels.nii.gz "$published"
