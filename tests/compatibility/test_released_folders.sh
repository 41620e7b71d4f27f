#!/usr/bin/env bash
# Today's program takes up the output folders that each release wrote: it redoes no case, reports
# on them and restores from them. Made again, they hold the same voxels, and their records and
# tables have at least the same members and columns.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A record's lines, without the values that may differ from run to run.
members() {
    sed -E 's/,$//
        s/^( *"(path|bytes|mtime_ns|checksum|seconds|version|thumbnail|message)"):.*/\1/
        s/^( *"[^"]*"): (\{\}?|\[\]?)$/\1/' "$1" | grep -v '^ *[][{}]$'
}

columns() { head -n 1 "$1" | tr -d '\r' | tr , '\n'; }

# keeps LISTER OLD NEW: all that the lister prints for OLD, it prints for NEW too.
keeps() {
    local lost
    lost=$(comm -23 <("$1" "$2" | sort) <("$1" "$3" | sort))
    [[ -s $2 && -z $lost ]] || {
        printf '%s lacks:\n%s\n' "$3" "$lost"
        exit 1
    }
}

for release in "$CTPIPE_SOURCE_DIR"/tests/compatibility/*/; do
    cd "$(mktemp -d -p "$work")"
    cp -r "$release/study/." .
    for config in *.yaml; do
        out=${config%.yaml}.out
        [[ $config != dicom* || $("$CTPIPE" --version) == *dicom* ]] || continue
        cases=$(find "$out/records" -name '*.json' | wc -l)
        "$CTPIPE" run "$config" --device cpu 2>&1 | tee log
        grep -qF "0 done, $cases skipped (up to date), 0 failed" log
        "$CTPIPE" report "$out"
        [[ $(grep -c ',ok,' "$out/summary.csv") == "$cases" ]]

        "$CTPIPE" run "$config" --device cpu -o again/"$out"
        while read -r file; do
            cmp <(zcat -f "$out/$file") <(zcat -f "again/$out/$file")
        done < <(cd "$out" && find . -name '*.nii.gz' -o -name '*.npy')
        while read -r file; do
            "$CTPIPE" compare "$out/$file" "again/$out/$file"
        done < <(cd "$out" && find . -name '*.nrrd')
        for table in "$release/study/$out"/*.csv; do
            keeps columns "$table" "again/$out/${table##*/}"
        done
        for record in "$out"/records/*.json; do
            keeps members "$release/study/$record" "again/$record"
        done
    done

    # A record from before a stage had some parameter stands for that parameter's default.
    grep -q '"interpolation": "linear",$' every_stage.out/records/a.json
    sed -i '/"interpolation": "linear",$/d' every_stage.out/records/a.json
    "$CTPIPE" run every_stage.yaml --device cpu 2>&1 | tee log
    grep -q '^0 done' log

    "$CTPIPE" restore every_stage.out "every_stage.out/{case}_labels.nii.gz" -o back
    for file in restored/*; do
        "$CTPIPE" compare "$file" "back/${file##*/}"
    done
done
