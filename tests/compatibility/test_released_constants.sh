#!/usr/bin/env bash
# Every constant of a release's headers has the same value in today's. abidiff does not see macros,
# nor the flags, whose enums have no name.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for release in "$CTPIPE_SOURCE_DIR"/tests/compatibility/*/; do
    {
        (cd "$release/include" && printf '#include <%s>\n' ctpipe/*.h stdio.h)
        echo 'int main(void) {'
        grep -ohP '\bCTPIPE_\w+(?= =)|^#define \KCTPIPE_\w+(?= \(?-?\d)' "$release"/include/ctpipe/*.h |
            sed 's/.*/printf("& %lld\\n", (long long)&);/'
        echo '}'
    } >constants.c
    cc -I "$release/include" constants.c -o released
    cc -I "$CTPIPE_SOURCE_DIR/include" constants.c -o today
    diff <(./released) <(./today)
done
