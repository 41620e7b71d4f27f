#!/usr/bin/env bash
# docs/stages.md is what the stages' descriptors say.
set -euo pipefail
unset CTPIPE_PLUGIN_PATH
"$CTPIPE" stages --markdown | diff "$CTPIPE_SOURCE_DIR/docs/stages.md" - || {
    echo "docs/stages.md is out of date: run 'cmake --build build --target manual'" >&2
    exit 1
}
