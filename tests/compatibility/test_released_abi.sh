#!/usr/bin/env bash
# Today's library, and a plugin compiled against today's headers, differ from each release's only
# by additions. The plugin is needed because no function of the library takes a stage's descriptor.
set -euo pipefail
command -v abidiff >/dev/null || exit 77
[[ $(uname -m) == x86_64 ]] || exit 77 # the baselines were taken there
folder=$CTPIPE_SOURCE_DIR/tests/compatibility

# Succeeds if abidiff's report lists nothing but new members at the end of the structs that may grow.
# A suppression file cannot say that: in libabigail 2.2, has_data_member_inserted_at hides every
# other change to the struct too, and to the types that it points to.
is_only_growth() {
    awk -v growing='stage|parameter|value|event|array|step|source|compare_options|restore_options' '
         /^$/ || /^[^ ].* summary: / { next }
         $0 ~ "^.struct ctpipe_(" growing ")[ \047].*changed:$" { old_size = 0; next }
         /^  type size changed from / { old_size = $5; next }
         /^  [0-9]+ data member insertions?:$/ { next }
         old_size && sub(/^    .*, at offset /, "") && $1 >= old_size { ++added; next }
         { other = 1 }
         END { exit other || !added }'
}

# compare BASELINE BINARY
compare() {
    # Without debugging information abidiff would compare only the names of the functions.
    grep -q debug_info <<<"$(readelf -S "$2")"
    local report
    report=$(abidiff --leaf-changes-only --no-added-syms --no-default-suppression "$1" "$2") ||
        is_only_growth <<<"$report" || {
        echo "$report"
        exit 1
    }
}

for release in "$folder"/*/; do
    compare "$release/libctpipe.abi" "$CTPIPE_BUILD_DIR/libctpipe.so"
    compare "$release/plugin.abi" \
        "$CTPIPE_BUILD_DIR/tests/compatibility/$(basename "$release")/recompiled_plugin.so"
done
