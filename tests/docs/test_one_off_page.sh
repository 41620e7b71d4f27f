#!/usr/bin/env bash
# Follows docs/one-off.md as a reader would, and checks what it says will come of that.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH=$(dirname "$CTPIPE"):$PATH

sed -n '/^```sh/,/^```/{/^```/!p}' "$CTPIPE_SOURCE_DIR/docs/one-off.md" >steps.sh
bash -euo pipefail steps.sh 2>&1 | tee log
[[ $(grep -c not_hu log) == 0 ]]
ls previews/report.html clipped/ct.nrrd >/dev/null
ctpipe compare scans/ct.nii.gz ct.nrrd

# Each conversion gives what a config with the same stages does.
same_as() {
    ctpipe run - -q -o "by_config/$1" \
        <<<"{input: {image: scans, labels: organs.nii.gz}, stages: [$2, write_nifti: {$3}]}"
    ctpipe compare "$1" "by_config/$1/ct.nii.gz"
}
same_as small.nii.gz 'reorient: {to: RAS}, resample: {spacing: 8}' '' 2>log
same_as body.nii.gz body_mask 'volume: mask'
same_as small_organs.nrrd 'resample: {spacing: 8}' 'volume: labels'
same_as around_organs.npy 'crop: {to: labels}' ''
grep -q 'small.nii.gz is a folder.*ctpipe convert' log

fails() {
    local expected=$1 message=$2 status=0
    shift 2
    ctpipe "$@" 2>log || status=$?
    cat log
    [[ $status == "$expected" ]] && grep -qF -- "$message" log
}
cp small.nii.gz kept
fails 2 '--force replaces it' convert ct.nrrd small.nii.gz
fails 2 'would replace an input' convert small.nii.gz ./small.nii.gz --force
fails 2 'would replace an input' convert ct.nrrd small.nii.gz 'resample: {like: small.nii.gz}' --force
fails 2 'would replace an input' convert scans scans/ct.nii.gz --force
fails 2 'stages:2:' convert ct.nrrd small.nii.gz --force max 'resample: {spacin: 1}'
fails 1 'gone.nrrd' convert gone.nrrd small.nii.gz --force
cmp small.nii.gz kept
ctpipe convert ct.nrrd small.nii.gz --force
ctpipe compare ct.nrrd small.nii.gz
fails 2 'must end in' convert ct.nrrd new.mha
fails 2 'convert writes one file' convert ct.nrrd new.nii write_png
fails 2 'put quotes around' convert ct.nrrd new.nii resample: '{spacing:' '1}'
fails 2 'ctpipe convert' run isotropic scans -o small.nii.gz
fails 2 'no stage leaves a mask' convert ct.nrrd new.nii --volume mask
fails 2 'add --volume mask' convert ct.nrrd new.nii body_mask
fails 1 'no spacing or position' convert around_organs.npy new.nii
[[ ! -e new.nii ]]

grep -qF '[output_is_folder]' <<<"$(ctpipe restore clipped 'clipped/{case}.nrrd' -o 'back/{case}.nrrd' 2>&1)"

# A recipe is its file. A folder of its name does not hide it, and a file does.
ctpipe run "$CTPIPE_SOURCE_DIR/configs/previews.yaml" scans -o from_file
ctpipe compare previews from_file
grep -qF '1 skipped' <<<"$(ctpipe run previews scans -o previews 2>&1)"
echo 'stages: [write_npy]' | tee isotropic >./-
for config in isotropic -; do
    ctpipe run $config scans -o "by_name$config" </dev/null
    ls "by_name$config/ct.npy"
done
rm ./-
grep -q '^ct,' <<<"$(ctpipe list --config - <<<'{input: scans, stages: []}')"
fails 2 'the recipes are head_untilt, isotropic' run isotropik scans
fails 2 'standard input:1:10' run - <<<'stages: [maks]'
fails 2 'the config is empty' run - </dev/null
fails 2 'limit of 4 MiB' run - </dev/zero
