# What the scripts in this folder share: building test_one_model.c in some other way.

ONE_MODEL='tests/builds/test_one_model.c tests/support/pinned.c tests/support/sample_table.c
    tests/support/check.c'

# library COMPILER FLAGS... compiles a copy of gbt.h, with no other file of ours beside it.
library() {
    cp gbt.h "$SCRATCH"
    printf '#define GBT_IMPLEMENTATION\n#include "gbt.h"\n' > "$SCRATCH/gbt.c"
    "$@" -c "$SCRATCH/gbt.c" -o "$SCRATCH/gbt.o"
}

# program COMPILER FLAGS... links the test to that library as $SCRATCH/one_model.exe, a name that
# suits every platform.
program() {
    "$@" -I"$SCRATCH" -Itests/support $ONE_MODEL "$SCRATCH/gbt.o" -lm -o "$SCRATCH/one_model.exe"
}
