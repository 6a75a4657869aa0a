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

# planted FILE LINE MESSAGE: the command passes until the line is added to that file of it.
planted() {
    rm -rf "$SCRATCH/src"
    cp -R src "$SCRATCH"
    check_copy cli
    echo "$2" >> "$SCRATCH/src/cli/$1"
    if check_copy cli; then
        return 1
    fi
    grep -qF "$3" "$SCRATCH/out"
}

a_private_name_in_the_command_is_found() {
    planted main.c 'void gbti_planted(void);' 'public API alone'
}

a_forbidden_include_in_the_command_is_found() {
    planted report/tree.c '#include "../training/progress.h"' \
        'cli/report/tree.c includes cli/training/progress.h'
}

a_cycle_in_the_command_is_found() {
    planted common/messages.c '#include "output.h"' 'in a cycle'
}

run_test a_forbidden_call_is_found
run_test a_private_name_in_the_command_is_found
run_test a_forbidden_include_in_the_command_is_found
run_test a_cycle_in_the_command_is_found
