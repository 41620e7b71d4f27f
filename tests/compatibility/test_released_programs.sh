#!/usr/bin/env bash
# A program and a plugin that are compiled against a release's headers run on today's library.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for release in "$CTPIPE_SOURCE_DIR"/tests/compatibility/*/; do
    built=$CTPIPE_BUILD_DIR/tests/compatibility/$(basename "$release")
    cd "$(mktemp -d -p "$work")"
    "$built/program" "$built/plugin.so"
    [[ $(<out/scan.txt) == "added 100" ]]
    grep -q '"voxels": 16384' out/records/scan.json
done
grep -qF '[libctpipe.so.1]' <<<"$(readelf -d "$built/program")"
