#!/usr/bin/env bash
# Follows docs/patches.md as a reader would.
set -euo pipefail
source "$CTPIPE_SOURCE_DIR/tests/docs/follow.sh"
follow patches.md

names() { ls "$1" | cut -d. -f1; }
[[ $(names nodules/p1 | xargs) == "0000 0001" ]]
grep -q ',0,64,10,-12.5,11$' nodules/patches.csv
[[ -n $(names lesions/images) && $(names lesions/images) == "$(names lesions/labels)" ]]
[[ -n $(names slices/images) && $(names slices/images) == "$(names slices/labels)" ]]
[[ $(names slices/images) == "$(names slices/pictures)" ]]
