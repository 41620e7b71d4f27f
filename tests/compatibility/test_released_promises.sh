#!/usr/bin/env bash
# Today's program has each release's flags, stages, parameters, defaults and choices, and computes
# the same bits in every stage.
set -euo pipefail
cd "$CTPIPE_SOURCE_DIR/tests/compatibility"

for release in */; do
    today=$(bash promises.sh "$CTPIPE" "$release/study")
    [[ -s ${release%/}.promises ]]
    if grep -vxFf <(echo "$today") "${release%/}.promises"; then
        echo "these facts of ${release%/} no longer hold"
        exit 1
    fi
done
