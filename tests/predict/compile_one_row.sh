# gbt_predict_row is safe on any thread, at any moment.
. tests/support/check.sh

threads_share_a_model_under_thread_sanitizer() {
    gcc -std=c11 -fsanitize=thread -pthread -I. -Itests/support tests/predict/programs/share_a_model.c \
        tests/support/random_model.c -lm -o "$SCRATCH/share"
    "$SCRATCH/share"
}

# With everything static, the object keeps only what the one call reaches.
it_reaches_no_allocator_lock_or_system_call() {
    gcc -std=c11 -O1 -fopenmp -fno-stack-protector -I. -c -x c - -o "$SCRATCH/row.o" <<'PROGRAM'
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#define GBT_ASSERT(condition) ((void)0)
#include "gbt.h"
gbt_status (*const kept)(const gbt_model *, const float *, size_t, const gbt_predict_options *,
                         float *, size_t, gbt_error *) = gbt_predict_row;
PROGRAM
    nm "$SCRATCH/row.o" | grep gbt_predict_row
    [ -z "$(nm -u "$SCRATCH/row.o" | grep -Ev ' (memcpy|memset|_GLOBAL_OFFSET_TABLE_)$')" ]
}

run_test_with gcc threads_share_a_model_under_thread_sanitizer
run_test_with gcc it_reaches_no_allocator_lock_or_system_call
