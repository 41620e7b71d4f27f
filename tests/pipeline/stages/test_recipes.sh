#!/usr/bin/env bash
# Every shipped config runs from file to file, on each device (test_devices), and writes what it
# writes on the CPU. Their numbers are held against references in test_references.c.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$CTPIPE" phantom images/a.nii.gz --labels labels/a.nii.gz --size 96,96,40
run() {
    "$CTPIPE" run "$1" "images/{case}.nii.gz" --labels "labels/{case}.nii.gz" -o "$2" --device "$3"
}
echo 'stages: [max]' >probe.yaml
run probe.yaml probe "$CTPIPE_TEST_DEVICE" || {
    [[ $? == 2 && $CTPIPE_TEST_DEVICE == cuda && ! -e probe ]] && exit 77
    exit 1
}

for config in "$CTPIPE_SOURCE_DIR"/configs/*.yaml; do
    name=$(basename "$config" .yaml)
    run "$config" "got/$name" "$CTPIPE_TEST_DEVICE"
    CTPIPE_SIMD=plain run "$config" "plain/$name" cpu
    files=$(cd "plain/$name" && find . -name '*.nii.gz' -o -name '*.png')
    [[ -n $files ]]
    for file in $files; do
        cmp <(zcat -f "plain/$name/$file") <(zcat -f "got/$name/$file")
    done
done

# The nnU-Net that pip installs gives each voxel the label with the largest share.
grep -q '"label_interpolation": "argmax"' got/nnunet_ct/records/a.json
