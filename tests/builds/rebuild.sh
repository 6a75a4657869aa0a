# What the scripts in this folder share: building the library and a test in some other way.

# library COMPILER FLAGS... compiles a copy of gbt.h, with no other file of ours beside it.
library() {
    cp gbt.h "$SCRATCH"
    printf '#define GBT_IMPLEMENTATION\n#include "gbt.h"\n' > "$SCRATCH/gbt.c"
    "$@" -c "$SCRATCH/gbt.c" -o "$SCRATCH/gbt.o"
}

# passes 'COMPILER FLAGS' [RUNNER...] links each of $TESTS to that library and runs it. The name
# test.exe suits every platform.
passes() {
    compile="$1 -I$SCRATCH -I$PWD/tests/support"
    shift
    support=$PWD/tests/support
    (cd "$SCRATCH" && $compile -c "$support"/*.c)
    for test in $TESTS; do
        $compile "$test" "$SCRATCH"/*.o -lm -o "$SCRATCH/test.exe"
        "$@" "$SCRATCH/test.exe"
    done
}
