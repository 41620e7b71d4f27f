#!/bin/sh
# Prints the man page, with each command's section taken from its --help: manpage.sh PROGRAM
set -eu
program=$1

cat <<END
.TH CTPIPE 1 "" "$("$program" --version | cut -d' ' -f1,2)"
.SH NAME
ctpipe \\- fast CT preprocessing on CPU and GPU
.SH SYNOPSIS
.B ctpipe
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
.B ctpipe
reads CT scans as NIfTI, MetaImage, NRRD or DICOM, takes them through the stages that a YAML config
lists, and writes NIfTI, NumPy and PNG files with a record of each case.
It is not a medical device.
.SH COMMANDS
END
for command in $("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    printf '.SS %s\n.nf\n' "$command"
    "$program" "$command" --help | sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
    echo .fi
done
cat <<'END'
.SH EXIT STATUS
0 on success. 1 if a case failed or the compared files differ. 2 if the command or the config has a
mistake; nothing is written then. 130 after SIGINT, and 143 after SIGTERM.
.SH ENVIRONMENT
END
sed 's/^\([A-Z_]*\) /.TP\n.B \1\n/' "$(dirname "$0")/environment.txt"
cat <<'END'
.SH FILES
These paths are relative to the installation's prefix.
.TP
.I share/ctpipe/configs/
Recipes to run or copy.
.TP
.I share/ctpipe/ctpipe.schema.json
A JSON Schema with which editors complete and check configs.
.TP
.I share/doc/ctpipe/
The manual.
END
