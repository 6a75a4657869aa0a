# The harness for test scripts. `run_test NAME` runs the shell function NAME in a subshell that
# stops at the first failing command, and shows its trace only if it fails.

run_test() {
    (set -ex; "$1") > "$SCRATCH/trace" 2>&1
    if [ $? -eq 0 ]; then
        echo "ok $1"
    else
        tail -n 20 "$SCRATCH/trace" | sed 's/^/  /'
        echo "FAIL $1"
    fi
}

# run_test_with PROGRAM NAME runs the test if PROGRAM is installed, and else says that it did not.
run_test_with() {
    if command -v "$1" > /dev/null; then
        run_test "$2"
    else
        echo "skip $2: $1 is not installed"
    fi
}
