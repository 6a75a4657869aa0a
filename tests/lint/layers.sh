#!/bin/sh
# Checks that each folder uses only what src/layers.txt allows it. For the library, the compiler gets
# that folder and those that it may use, and nothing else. For the command (the FOLDER cli), the
# #include lines are checked, and must not form a cycle.
#
#     sh tests/lint/layers.sh [SRC [FOLDER...]]
set -eu
src=${1:-src}
[ $# -eq 0 ] || shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# allowed FOLDER prints it and every folder that it may use, directly or not.
allowed() {
    awk -v wanted="$1" '
        function visit(folder,    count, used, i) {
            if (!(folder in seen)) {
                seen[folder]
                print folder
                count = split(uses[folder], used)
                for (i = 1; i <= count; i++) visit(used[i])
            }
        }
        /^[a-z]/ { split($0, halves, ":"); uses[halves[1]] = halves[2] }
        END { visit(wanted) }' "$src/layers.txt"
}

# keep_allowed NAME writes that shipped file without the sources of the other folders.
keep_allowed() {
    awk 'NR == FNR { allowed[$0]; next }
         /^#include "\// {
             folder = $0
             sub(/.*\/src\//, "", folder)
             sub(/\/[^\/]*$/, "", folder)
             if (!(folder in allowed)) next
         }
         { print }' "$work/allowed" "$work/$1.whole" > "$work/$1"
}

compile() {
    case $1 in
    gpu/*)
        ${CXX:-g++} -std=c++17 -fsyntax-only -w -DGBT_USE_RCCL -I"$work" -Itests/gpu/runtime \
            -x c++ "$work/gbt_hip.hip"
        ;;
    *)
        ${CC:-gcc} -std=c11 -fsyntax-only -fopenmp -Werror=implicit-function-declaration \
            -Werror=implicit-int -DGBT_IMPLEMENTATION -DGBT_USE_HIP -x c "$work/gbt.h"
        ;;
    esac
}

check_library_folder() {
    allowed "$1" > "$work/allowed"
    for name in gbt.h gbt_device.h gbt_hip.hip; do
        [ -e "$work/$name.whole" ] || sh "$src/pack.sh" $name --linked > "$work/$name.whole"
        keep_allowed $name
    done
    if ! compile "$1" > "$work/log" 2>&1; then
        echo "$1 uses what layers.txt does not allow it:"
        grep 'error' "$work/log" | head -n 5
        status=1
    fi
}

# Prints "FILE HEADER" for each #include among the command's files, as paths under SRC.
command_includes() {
    (cd "$src" && grep -r '^#include "' cli) | grep -v '"gbt.h"' |
        sed -E -e 's,^(.*/)([^/]*):#include "([^"]*)".*,\1\2 \1\3,' \
            -e ':up' -e 's,[a-z_]+/\.\./,,' -e 't up'
}

check_command() {
    command_includes > "$work/includes"
    while read -r file header; do
        if ! allowed "${file%/*}" | grep -qx "${header%/*}"; then
            echo "$file includes $header, which layers.txt does not allow it"
            status=1
        fi
    done < "$work/includes"
    # A source and its header count as one file.
    sed 's/\.[ch] / /; s/\.[ch]$//' "$work/includes" | tsort > /dev/null 2> "$work/log" || true
    if [ -s "$work/log" ]; then
        echo "the command's files use each other in a cycle:"
        cat "$work/log"
        status=1
    fi
    if grep -rniE 'gbti_[a-z]' "$src/cli"; then
        echo "the command may use the public API alone"
        status=1
    fi
}

status=0
folders=$(sed -n 's,^\([a-z].*\)/[^/]*$,\1,p' "$src/order.txt" | sort -u | grep -vx api)
for folder in ${*:-$folders cli}; do
    grep -q "^$folder:" "$src/layers.txt" || { echo "$folder is not in layers.txt" && status=1; }
    case $folder in
    cli | cli/*) check_command ;;
    *) check_library_folder "$folder" ;;
    esac
done
exit $status
