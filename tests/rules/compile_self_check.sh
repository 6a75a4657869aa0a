# gbt_self_check detects each way in which a build's arithmetic can differ.
. tests/support/check.sh

# Prints what gbt_self_check says when compiler $1 builds it with the flags that follow.
verdict() {
    "$@" -w -I. -x c - -o "$SCRATCH/probe" -lm <<'PROGRAM'
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#define GBT_NO_SIMD
#include "gbt.h"
#include <stdio.h>
int main(void) {
    gbt_error error;
    return puts(gbt_self_check(&error) == GBT_OK ? "sound" : error.message) < 0;
}
PROGRAM
    "$SCRATCH/probe"
}

a_plain_build_passes() {
    [ "$(verdict $CC -O2)" = sound ]
}

fast_math_is_found() {
    verdict $CC -O2 -ffast-math | grep -e -ffast-math
}

reordering_is_found_without_a_macro() {
    verdict clang -O2 -fassociative-math -fno-signed-zeros | grep -e -ffast-math
    verdict clang -O2 -freciprocal-math | grep -e -ffast-math
}

excess_precision_is_found() {
    verdict gcc -O2 -mfpmath=387 | grep 'excess precision'
}

fusing_is_found_where_the_pragma_is_overruled() {
    [ "$(verdict clang -O2 -mfma)" = sound ]
    verdict clang -O2 -mfma -ffp-contract=fast | grep fuses
}

run_test a_plain_build_passes
run_test fast_math_is_found
run_test_with clang reordering_is_found_without_a_macro
if [ "$(uname -m)" = x86_64 ] && grep -qsw fma /proc/cpuinfo; then
    run_test_with gcc excess_precision_is_found
    run_test_with clang fusing_is_found_where_the_pragma_is_overruled
else
    echo "skip x87 and fused builds: they need an x86-64 processor with FMA"
fi
