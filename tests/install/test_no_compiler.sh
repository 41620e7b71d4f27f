#!/usr/bin/env bash
# On a machine without a compiler, a build that pip starts names the packages to install.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if PATH=$work CC=x86_64-linux-gnu-gcc "$(command -v cmake)" -S "$CTPIPE_SOURCE_DIR" -B "$work" \
    -DSKBUILD=2 >"$work/log" 2>&1; then
    exit 1
fi
grep 'apt-get install gcc .*libgdcm-dev.* python3-dev' "$work/log"
