#!/usr/bin/env bash
# promises.sh PROGRAM STUDY: prints what users of the program rely on, one fact on each line.
set -euo pipefail
unset CTPIPE_PLUGIN_PATH
program=$(realpath "$1") study=$(realpath "$2")

for command in $("$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'); do
    "$program" "$command" --help |
        sed -nE "s/^  (-., |    )(--[a-z-]+).*/flag $command \1\2/p" | tr -s ' '
done

# A parameter's row is "| `name` | what it takes | `default` | meaning |".
"$program" stages --markdown | awk -F ' [|] ' '
    /^## / { stage = substr($0, 4); print "stage", stage }
    /^[|] `/ && stage {
        name = stage "." substr($1, 4, length($1) - 4)
        print "parameter", name
        if ($3 ~ /^`/)
            print "default", name, $3
        if ($2 ~ /^([a-z0-9_]+, )*[a-z0-9_]+ or [a-z0-9_]+$/)
            for (i = split($2, choices, /, | or /); i > 0; i--)
                print "choice", name, choices[i]
    }'

# The image after every stage, since later stages would round a small change away.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$study"/{scans,labels} "$work"
cd "$work"
awk '{ print } /^  - / && !/write_/ {
         printf "  - write_npy: {path: \"steps/{case}_%02d_%s.npy\"}\n", ++step, $2 }' \
    "$study/every_stage.yaml" | sed 's/:\.npy/.npy/' >steps.yaml
"$program" run steps.yaml --device cpu --quiet -o out >&2
cd out/steps
sha256sum -- *.npy | awk '{ print "voxels", $2, substr($1, 1, 16) }'
