#!/usr/bin/env bash
# A service may start the program without standard streams. No file then takes their place.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$CTPIPE" phantom scan.nii --size 8,8,8
printf 'case,image\na,scan.nii\nb,Smith.nii\n' >cases.csv
printf 'private: true\ninput: {manifest: cases.csv}\noutput: out\nstages: [write_npy]\n' >config.yaml
"$CTPIPE" run config.yaml --device cpu <&- >&- 2>&- || [ $? = 1 ]
[ -s out/a.npy ]
if grep -r Smith out; then exit 1; fi

# A result that cannot be printed is still a failure.
if "$CTPIPE" info scan.nii >&- 2>log; then exit 1; fi
grep -q "cannot write to standard output" log
