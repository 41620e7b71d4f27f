# follow PAGE does what a page of the manual says, in a new working folder, and keeps the output in
# `log`. A block of YAML is saved under the name in its first line, and the shell blocks make one
# script.
follow() {
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    PATH=$(dirname "$CTPIPE"):$PATH
    awk '/^```/ { language = language ? "" : substr($0, 4); file = ""; next }
         language == "sh" { print >"steps.sh" }
         language == "yaml" { if (!file) file = $2; print >file }' "$CTPIPE_SOURCE_DIR/docs/$1"
    bash -euo pipefail steps.sh 2>&1 | tee log
}
