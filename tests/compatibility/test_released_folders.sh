#!/usr/bin/env bash
# Today's program takes up the output folders that each release wrote: it redoes no case, reports
# on them and restores from them. Made again, they hold the same voxels.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for release in "$CTPIPE_SOURCE_DIR"/tests/compatibility/*/; do
    cd "$(mktemp -d -p "$work")"
    cp -r "$release/study/." .
    for config in *.yaml; do
        out=${config%.yaml}.out
        [[ $config != dicom.yaml || $("$CTPIPE" --version) == *dicom* ]] || continue
        cases=$(find "$out/records" -name '*.json' | wc -l)
        "$CTPIPE" run "$config" --device cpu 2>&1 | tee log
        grep -qF "0 done, $cases skipped (up to date), 0 failed" log
        "$CTPIPE" report "$out"
        [[ $(grep -c ',ok,' "$out/summary.csv") == "$cases" ]]

        "$CTPIPE" run "$config" --device cpu -o again/"$out"
        while read -r file; do
            cmp <(zcat -f "$out/$file") <(zcat -f "again/$out/$file")
        done < <(cd "$out" && find . -name '*.nii.gz' -o -name '*.npy')
    done

    "$CTPIPE" restore every_stage.out "every_stage.out/{case}_labels.nii.gz" -o back
    for file in restored/*; do
        "$CTPIPE" compare "$file" "back/${file##*/}"
    done
done
