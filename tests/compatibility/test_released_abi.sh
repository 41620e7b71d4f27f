#!/usr/bin/env bash
# Today's library, and a plugin compiled against today's headers, differ from each release's only
# by additions. The plugin is needed because no function of the library takes a stage's descriptor.
set -euo pipefail
command -v abidiff >/dev/null || exit 77
[[ $(uname -m) == x86_64 ]] || exit 77 # the baselines were taken there
folder=$CTPIPE_SOURCE_DIR/tests/compatibility

# compare BASELINE BINARY
compare() {
    # Without debugging information abidiff would compare only the names of the functions.
    grep -q debug_info <<<"$(readelf -S "$2")"
    abidiff --no-added-syms --no-default-suppression --suppressions "$folder/growth.abignore" \
        --headers-dir2 "$CTPIPE_SOURCE_DIR/include" --drop-private-types "$1" "$2"
}

for release in "$folder"/*/; do
    compare "$release/libctpipe.abi" "$CTPIPE_BUILD_DIR/libctpipe.so"
    compare "$release/plugin.abi" \
        "$CTPIPE_BUILD_DIR/tests/compatibility/$(basename "$release")/recompiled_plugin.so"
done
