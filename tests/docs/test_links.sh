#!/usr/bin/env bash
# Every relative link in a Markdown file leads to a file, and every anchor to a heading there.
set -euo pipefail
cd "$CTPIPE_SOURCE_DIR"

without_code_blocks() { awk '/^ *```/ { inside = !inside; next } !inside' "$1"; }

# Both [text](target) and "[name]: target".
targets() {
    without_code_blocks "$1" | sed 's/`[^`]*`//g' |
        { grep -oP '\]\(\K[^) ]+|^\[[^]]+\]: +\K\S+' || true; }
}

# As GitHub makes them: lower case, no punctuation, hyphens for spaces, and a number on a repeat.
anchors() {
    without_code_blocks "$1" | sed -nE 's/\]\([^)]*\)//g; s/^#+ +//p' |
        LC_ALL=C.UTF-8 sed 's/.*/\L&/; s/[^[:alnum:] _-]//g; s/ /-/g' |
        awk '{ repeats = seen[$0]++; print repeats ? $0 "-" repeats : $0 }'
}

checked=0 broken=0
while read -r page; do
    while read -r target; do
        [[ $target =~ ^[a-z]+: ]] && continue
        path=${target%%#*}
        file=${page%/*}/${path:-${page##*/}}
        ((++checked))
        if [[ ! -e $file ]]; then
            echo "$page: $target: there is no such file"
            ((++broken))
        elif [[ $target == *#* ]] && ! grep -qxF -- "${target#*#}" <<<"$(anchors "$file")"; then
            echo "$page: $target: there is no such heading"
            ((++broken))
        fi
    done < <(targets "$page")
done < <(find . -type d \( -path './build*' -o -name '.?*' \) -prune -o -name '*.md' -print)

echo "$checked links, $broken broken"
((checked > 0 && broken == 0))
