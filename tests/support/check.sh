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

# run_test_with 'PROGRAM...' NAME runs the test if they are installed, and else says that it did not.
run_test_with() {
    for needed in $1; do
        if ! command -v "$needed" > /dev/null; then
            echo "skip $2: $needed is not installed"
            return
        fi
    done
    run_test "$2"
}

# blocks_of PAGE LANGUAGE [WORD] prints the page's fenced blocks in that language, or those of them
# that have the word.
blocks_of() {
    awk -v fence='```'"$2" -v word="${3:-}" '
        /^```/ {
            if (word == "" || index(block, word)) { printf "%s", block }
            block = ""
            inside = ($0 == fence)
            next
        }
        inside { block = block $0 "\n" }' "$1"
}
