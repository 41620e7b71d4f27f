#!/bin/sh
# Prints docs/commands.md, with each command's section taken from its --help: commands_page.sh PROGRAM
set -eu
program=$1
summaries=$("$program" --help | sed -n 's/^  \([a-z][a-z]*\)  */\1 /p')

cat <<'END'
# Commands

<!-- Made from the help texts in cli/ by `cmake --build build --target manual`. -->

`ctpipe COMMAND --help` prints the same text as the sections below. `ctpipe --version` prints the
version and the optional parts that the build has.

| command | what it does |
| --- | --- |
END
printf '%s\n' "$summaries" | sed 's/^\([a-z]*\) \(.*\)/| [`\1`](#\1) | \2 |/'

for command in $(printf '%s\n' "$summaries" | cut -d' ' -f1); do
    printf '\n## %s\n\n```text\n' "$command"
    "$program" "$command" --help
    echo '```'
done

printf '\n## Environment variables\n\n| variable | meaning |\n| --- | --- |\n'
sed 's/^\([A-Z_]*\) \(.*\)/| `\1` | \2 |/' "$(dirname "$0")/environment.txt"
