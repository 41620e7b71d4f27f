#!/usr/bin/env bash
# Signs a batch off in headless Chromium, opens its next report, and runs the exported manifest.
set -euo pipefail

browser=$(command -v chromium || command -v google-chrome) || {
    echo "skipped: Chromium is not installed"
    exit 77
}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Names that a spreadsheet would run, a CSV would split, or that are not UTF-8.
odd=('=1+1' 'a, "b"' 'c;@d' $'caf\xe9' 'e 50%41')
mkdir scans labels
"$CTPIPE" phantom scan.nii --size 16,16,16 --labels label.nii
for name in "${odd[@]}" p1 p2 p3 p4; do
    cp scan.nii "scans/$name.nii"
    cp label.nii "labels/$name.nii"
done
echo "no scan" >scans/broken.nii
stages='stages: [label_stats, write_nifti]'
printf 'input: {image: "scans/{case}.nii", labels: "labels/{case}.nii", spacing: [2, 2, 3]}
output: out\n%s\n' "$stages" >config.yaml

# visit FUNCTION: runs the batch, and that function of review_report.js in its page.
visit() {
    "$CTPIPE" run config.yaml --device cpu --quiet || [ $? = 1 ]
    {
        cat out/report.html
        echo "<script>$(cat "$CTPIPE_SOURCE_DIR/tests/pipeline/results/review_report.js")"
        echo "visit($1);</script>"
    } >out/page.html
    "$browser" --headless --no-sandbox --disable-gpu --disable-background-networking \
        --window-size=1400,900 --user-data-dir="$work/profile" \
        --dump-dom "file://$work/out/page.html" 2>log >dom.html
}

visit signOff
diff - <(sed -n 's/^saw //p' dom.html) <<'END'
opened: at broken, 0 accepted 0 rejected 9 undecided
a failed case: at =1+1, 0 accepted 0 rejected 9 undecided
gallery: 10 tiles, 9 pictures
five accepted: at p1, 5 accepted 0 rejected 4 undecided
two rejected: at p3, 5 accepted 2 rejected 2 undecided
undone: at p2, 5 accepted 1 rejected 3 undecided
typing: at p2, 5 accepted 1 rejected 3 undecided
all in view: at p4, 8 accepted 1 rejected 0 undecided
cleared: at p4, 7 accepted 1 rejected 1 undecided
END

# One case is new, and one that was accepted has another result now.
cp scan.nii scans/p5.nii
cp label.nii labels/p5.nii
"$CTPIPE" phantom scans/p3.nii --size 16,16,15 --labels labels/p3.nii
visit comeBack
diff - <(sed -n 's/^saw //p' dom.html) <<'END'
opened: at broken, 6 accepted 1 rejected 3 undecided
next undecided: at p3, 6 accepted 1 rejected 3 undecided
forgotten: at p3, 0 accepted 0 rejected 10 undecided
imported: at p3, 6 accepted 1 rejected 3 undecided
END

mkdir elsewhere
sed -n 's/^accepted.csv //p' dom.html >elsewhere/accepted.csv
[[ $(grep -cE '(^|[,;])"?[=+@-]' elsewhere/accepted.csv) == 0 ]]
printf 'input: {manifest: accepted.csv}\noutput: out\n%s\n' "$stages" >elsewhere/config.yaml
"$CTPIPE" run elsewhere/config.yaml --device cpu --quiet
for name in "${odd[@]}" p2; do
    cmp "out/$name.nii.gz" "elsewhere/out/$name.nii.gz"
done
[[ $(find elsewhere/out/records -type f | wc -l) == 6 ]]

# Kept columns are decoded as well.
printf 'case,image,site,row:encoding\nk,sc%%61n.nii,%%3Dnorth,percent\n' >kept.csv
printf 'input: {manifest: kept.csv, keep: [site]}\noutput: kept\nstages: [max]\n' >kept.yaml
"$CTPIPE" run kept.yaml --device cpu --quiet
grep -qF '"site": "=north"' kept/records/k.json
grep -qF '"site":"%3Dnorth"' kept/report.html
