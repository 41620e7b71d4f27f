# Bash completion for ctpipe. Commands, flags and stages come from the program's own help.

_ctpipe() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')"
    elif [[ $previous == --device ]]; then
        choices="auto cpu cuda"
    elif [[ $previous == --as ]]; then
        choices="labels image"
    elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null |
            sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
    elif [[ $previous == stages ]]; then
        choices=$("$program" stages | sed -n 's/^ *\([a-z][a-z0-9_]*\)  .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _ctpipe ctpipe
