# gbt.h as a guest in someone else's program: copied alone, included twice, private, and sparing
# with names.
. tests/support/check.sh

cp gbt.h "$SCRATCH"

can_be_included_before_and_after_its_implementation() {
    cat > "$SCRATCH/twice.c" <<'END'
#include "gbt.h"
#define GBT_IMPLEMENTATION
#include "gbt.h"
#include "gbt.h"
END
    $CC -std=c11 -fsyntax-only "$SCRATCH/twice.c"
}

two_files_can_each_hold_a_private_copy() {
    for name in first second; do
        cat > "$SCRATCH/$name.c" <<END
#define GBT_STATIC
#define GBT_IMPLEMENTATION
#include "gbt.h"
int $name(void) { return gbt_default_params().max_depth; }
END
    done
    echo 'int first(void), second(void); int main(void) { return first() + second() != 12; }' \
        > "$SCRATCH/main.c"
    (cd "$SCRATCH" && $CC -std=c11 -O1 -Wall -Wextra -Werror main.c first.c second.c -lm -o both)
    "$SCRATCH/both"
}

exports_only_public_names() {
    nm -g --defined-only "$BUILD/gbt.o" | awk '{ print $3 }' > "$SCRATCH/names"
    grep -q 'gbt_train$' "$SCRATCH/names"
    test -z "$(grep -vE '^_?(gbt_|_|\.)' "$SCRATCH/names")"
}

defines_only_its_own_macros() {
    sed -n 's/^# *define \([A-Za-z0-9_]*\).*/\1/p' gbt.h > "$SCRATCH/macros"
    grep -qx GBT_VERSION "$SCRATCH/macros"
    test -z "$(grep -vE '^(GBTI?|ARROW)_' "$SCRATCH/macros")"
}

never_prints_or_exits() {
    nm -u "$BUILD/gbt.o" | awk '{ print $NF }' > "$SCRATCH/needs"
    grep -q malloc "$SCRATCH/needs"
    test -z "$(grep -xE '_?(printf|puts|putchar|perror|stdout|stderr|exit|abort)' "$SCRATCH/needs")"
}

run_test can_be_included_before_and_after_its_implementation
run_test two_files_can_each_hold_a_private_copy
run_test_with nm exports_only_public_names
run_test defines_only_its_own_macros
run_test_with nm never_prints_or_exits
