#!/bin/sh
# Prints one shipped file, concatenated from the sources that src/order.txt lists for it.
#
#     sh src/pack.sh NAME            the file as it ships
#     sh src/pack.sh NAME --linked   the same with #include lines, so diagnostics point into src/
set -eu
name=$1
mode=${2:-}
src=$(cd "$(dirname "$0")" && pwd)

# The lines under the heading [$1], with each "@other" replaced by the lines under [other].
section() {
    awk -v heading="[$1]" '/^\[/ { inside = ($0 == heading); next } inside && NF && !/^;/' \
        "$src/order.txt" | while IFS= read -r line; do
        case $line in
        @*) section "${line#@}" ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
}

source_file() {
    if [ "$mode" = --linked ]; then
        printf '#include "%s/%s"\n' "$src" "$1"
    else
        printf '\n/* ======== %s ======== */\n\n' "$1"
        cat "$src/$1"
    fi
}

printf '/* %s is generated from src/ by `make`; edit the sources, not this file. */\n' "$name"
section "$name" | while IFS= read -r line; do
    case $line in
    '#'*) printf '%s\n' "$line" ;;
    contents)
        printf '\n/* Contents; search for a name to jump to it.\n *\n'
        section "$name" | grep '^[a-z].*/' | sed 's/^/ *   /'
        printf ' */\n\n'
        ;;
    *) source_file "$line" ;;
    esac
done
