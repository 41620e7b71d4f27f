#!/usr/bin/env bash
# Opens a run's report.html in headless Chromium, and sorts and filters it. Skipped without one.
set -euo pipefail

browser=$(command -v chromium || command -v google-chrome) || {
    echo "skipped: Chromium is not installed"
    exit 77
}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$CTPIPE" phantom scans/s1.nii --size 16,16,16
for i in $(seq 2 120); do cp scans/s1.nii "scans/s$i.nii"; done
"$CTPIPE" phantom scans/few.nii --size 16,16,3
echo "no scan" >'scans/<i id=injected>.nii'
printf 'input: scans\noutput: out\nstages: [max]\n' >config.yaml
"$CTPIPE" run config.yaml --device cpu --quiet || [ $? = 1 ]

{
    cat out/report.html
    echo "<script>$(cat "$CTPIPE_SOURCE_DIR/tests/pipeline/results/use_report.js")</script>"
} >page.html
# Chromium's sandbox does not start as root or in most containers.
"$browser" --headless --no-sandbox --disable-gpu --disable-background-networking \
    --user-data-dir="$work/profile" --dump-dom "file://$work/page.html" 2>browser.log >dom.html

diff - <(sed -n 's/^saw //p' dom.html) <<'END'
counts: 122 121 1 1 0
thumbnails: 99
markup: 0
opened: 1 to 100 of 122 cases: &lt;i id=injected&gt;, few
by name, descending: 1 to 100 of 122 cases: s120, s119
next page: 101 to 122 of 122 cases: s20, s19
by size: 1 to 100 of 122 cases: few, s120
searched: 11 cases: s119, s118
by warning: 1 case: few
failed: 1 case: &lt;i id=injected&gt;
by bar: 1 case: few
cleared: 1 to 100 of 122 cases: few, s120
END
