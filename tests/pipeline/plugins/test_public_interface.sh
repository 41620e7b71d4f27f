#!/usr/bin/env bash
# The public headers stand alone in C11 and C++, and libctpipe exports what they declare: no more,
# no less.
set -euo pipefail
include=$CTPIPE_SOURCE_DIR/include
strict=(-Wall -Wextra -Wpedantic -Werror -I "$include")

for header in "$include"/ctpipe/*.h; do
    source="#include <ctpipe/${header##*/}>"
    cc -std=c11 "${strict[@]}" -fsyntax-only -x c - <<<"$source"
    c++ -std=c++11 "${strict[@]}" -fsyntax-only -x c++ - <<<"$source"
done

# A plugin in C++ with hidden visibility must still export its descriptor by its C name.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
c++ -std=c++11 "${strict[@]}" -fvisibility=hidden -fPIC -shared -o "$scratch/plugin.so" -x c++ - <<'END'
#include <ctpipe/stage.h>
static const ctpipe_stage stage = {};
CTPIPE_PLUGIN(&stage);
END
exported() { nm -D --defined-only --format=just-symbols "$1" | sort; }
grep -qx ctpipe_plugin <<<"$(exported "$scratch/plugin.so")"

cat "$include"/ctpipe/*.h | cc -E -P -I "$include" - | grep -oE '\bctpipe_[a-z_]+\(' | tr -d '(' |
    sort -u >"$scratch/declared"
exported "$CTPIPE_BUILD_DIR/libctpipe.so" | diff "$scratch/declared" -
grep -qE 'SONAME.*libctpipe\.so\.[0-9]+' <<<"$(readelf -d "$CTPIPE_BUILD_DIR/libctpipe.so")"
