# Rules for the library's source that no compiler checks.
set -u
cd "$CTPIPE_SOURCE_DIR" || exit 1
layers=(core kernels gzip io pipeline cli)
status=0

for ((low = 0; low < ${#layers[@]} - 1; low++)); do
    for high in "${layers[@]:low+1}"; do
        if grep -rn "#include \"$high/" "${layers[low]}"; then
            echo "Includes point one way, and ${layers[low]}/ lies below $high/."
            status=1
        fi
    done
done

if grep -rnE --include='*.[ch]' --exclude=letter_case.c \
    '\b(strn?casecmp|strcasestr|toupper|tolower) *\(|FNM_CASEFOLD' core kernels gzip io pipeline; then
    echo "These follow the locale of the program that embeds us. Use core/base/letter_case.h."
    status=1
fi

if grep -rnE '#include "pipeline/engine/(call_state|case|step)\.h"' pipeline/stages; then
    echo "A stage knows the engine only through <ctpipe/stage.h> and pipeline/engine/call.h."
    status=1
fi

if find "${layers[@]}" python tests docs -name __pycache__ -prune -o -type f -printf '%h\n' | sort | uniq -c | awk '$1 > 30' | grep .; then
    echo "A folder holds at most 30 files. Divide these by subject."
    status=1
fi
exit $status
