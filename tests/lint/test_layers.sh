# The check of the layers finds a use that src/layers.txt forbids.
. tests/support/check.sh

check_copy() {
    sh tests/lint/layers.sh "$SCRATCH/src" "$@" > "$SCRATCH/out"
}

a_forbidden_call_is_found() {
    cp -R src "$SCRATCH"
    check_copy explain
    # This compiles in the whole library, where predict comes before explain.
    echo 'static inline size_t gbti_planted(void) { return gbti_count_below(NULL, 0, 0); }' \
        >> "$SCRATCH/src/explain/importance.c"
    if check_copy explain; then
        return 1
    fi
    grep -q '^explain uses what layers.txt does not allow' "$SCRATCH/out"
}

a_private_name_in_the_command_is_found() {
    rm -rf "$SCRATCH/src"
    cp -R src "$SCRATCH"
    echo 'void gbti_planted(void);' > "$SCRATCH/src/cli/planted.c"
    if check_copy base; then
        return 1
    fi
    grep -q 'public API alone' "$SCRATCH/out"
}

run_test a_forbidden_call_is_found
run_test a_private_name_in_the_command_is_found
