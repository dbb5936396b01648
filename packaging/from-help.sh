#!/bin/sh
# Usage: from-help.sh man|bash|zsh|fish OUTPUT COMMAND...
# Writes the man page or a completion script from what COMMAND's --help prints.
set -eu
here=$(dirname "$0")
style=$1
output=$2
shift 2

help=$(
    "$@" --version
    for name in $("$@" --help | awk '/^  [a-z]/ && $2 == "-" { print $1 }' | sort); do
        "$@" "$name" --help
    done
)
printf '%s\n' "$help" | awk -f "$here/help.awk" -f "$here/$style.awk" >"$output.partial"
mv "$output.partial" "$output"
