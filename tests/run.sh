#!/bin/sh
# Runs test programs and scripts from the project's root and totals their "ok", "FAIL" and "skip"
# lines. Each gets an empty folder in $SCRATCH. With NO_SKIPS=1 a skipped test counts as failed.
set -u
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
: > "$work/all"

for test in "$@"; do
    export SCRATCH="$work/scratch"
    mkdir "$SCRATCH"
    case $test in
    *.sh) sh "$test" ;;
    *.py) "$PYTHON" tests/oracle/harness.py "$test" "${CASE:-}" ;;
    *) "$test" ;;
    esac > "$work/one" 2>&1 < /dev/null
    status=$?
    if ! grep -q '^FAIL ' "$work/one"; then
        if [ $status -ne 0 ]; then
            echo "FAIL $test ended with status $status" >> "$work/one"
        elif ! grep -qE '^(ok|skip) ' "$work/one"; then
            echo "FAIL $test ran no test" >> "$work/one"
        fi
    fi
    echo "$test: $(grep -c '^ok ' "$work/one") ok"
    grep -v '^ok ' "$work/one"
    cat "$work/one" >> "$work/all"
    rm -rf "$SCRATCH"
done

passed=$(grep -c '^ok ' "$work/all")
failed=$(grep -c '^FAIL ' "$work/all")
skipped=$(grep -c '^skip ' "$work/all")
if [ -n "${NO_SKIPS:-}" ]; then
    failed=$((failed + skipped))
elif [ "$skipped" -gt 0 ]; then
    echo "$skipped skipped, for the reasons given above"
fi
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
