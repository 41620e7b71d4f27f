#!/usr/bin/env bash
# Follows docs/label-stats.md as a reader would.
set -euo pipefail
source "$CTPIPE_SOURCE_DIR/tests/docs/follow.sh"
follow label-stats.md

# The phantom's right lung lies at the greater x, and both are mostly air.
awk -F, '$3 == "right lung" { right = $12; dark += $10 < -500 }
         $3 == "left lung" { left = $12; dark += $10 < -500 }
         END { exit !(dark == 2 && right > left) }' organs/label_stats.csv
