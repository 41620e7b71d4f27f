#!/usr/bin/env bash
# docs/commands.md is what the program's help says.
set -euo pipefail
cd "$CTPIPE_SOURCE_DIR"
sh packaging/commands_page.sh "$CTPIPE" | diff docs/commands.md - || {
    echo "docs/commands.md is out of date: run 'cmake --build build --target manual'" >&2
    exit 1
}
