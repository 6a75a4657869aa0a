#!/bin/sh
# Runs test programs and scripts from the project's root, $JOBS at a time, and totals their "ok",
# "FAIL" and "skip" lines. Each gets an empty folder in $SCRATCH. With NO_SKIPS=1 a skipped test
# counts as failed.
set -u

# run_one WORK TEST leaves the test's output in a file under WORK, and prints all but its "ok" lines.
run_one() {
    output=$(mktemp "$1/output.XXXXXX")
    SCRATCH=$(mktemp -d "$1/scratch.XXXXXX")
    export SCRATCH
    case $2 in
    *.sh) sh "$2" ;;
    *.py) "$PYTHON" tests/oracle/harness.py "$2" "${CASE:-}" ;;
    *) "$2" ;;
    esac > "$output" 2>&1 < /dev/null
    status=$?
    if ! grep -q '^FAIL ' "$output"; then
        if [ $status -ne 0 ]; then
            echo "FAIL $2 ended with status $status" >> "$output"
        elif ! grep -qE '^(ok|skip) ' "$output"; then
            echo "FAIL $2 ran no test" >> "$output"
        fi
    fi
    # In one piece, so that the reports of two tests do not mix.
    printf '%s\n' "$(echo "$2: $(grep -c '^ok ' "$output") ok" && grep -v '^ok ' "$output")"
    rm -rf "$SCRATCH"
}

if [ "${1:-}" = --one ]; then
    run_one "$2" "$3"
    exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
: > "$work/output.none"

# Tests share the processors, so a waiting thread must give its own up.
export OMP_WAIT_POLICY=passive
if [ $# -gt 0 ] && ! printf '%s\n' "$@" | xargs -n 1 -P "${JOBS:-1}" sh "$0" --one "$work"; then
    echo "FAIL the tests were cut short" | tee "$work/output.none"
fi

count() {
    cat "$work"/output.* | grep -c "^$1 "
}

passed=$(count ok)
failed=$(count FAIL)
skipped=$(count skip)
if [ -n "${NO_SKIPS:-}" ]; then
    failed=$((failed + skipped))
elif [ "$skipped" -gt 0 ]; then
    echo "$skipped skipped, for the reasons given above"
fi
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
