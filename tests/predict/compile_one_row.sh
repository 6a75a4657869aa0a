# gbt_predict_row is safe on any thread, at any moment.
. tests/support/check.sh

threads_share_a_model_under_thread_sanitizer() {
    gcc -std=c11 -fsanitize=thread -pthread -I. -Itests/support tests/predict/programs/share_a_model.c \
        tests/support/random_model.c -lm -o "$SCRATCH/share"
    "$SCRATCH/share"
}

# With everything static, the object keeps only what is reached. Its input follows the library.
compile_static() {
    {
        printf '#define %s\n' GBT_IMPLEMENTATION GBT_STATIC 'GBT_ASSERT(condition) ((void)0)'
        echo '#include "gbt.h"'
        cat
    } | gcc -std=c11 -O1 -fopenmp -fno-stack-protector -I. -c -x c - -o "$SCRATCH/$1.o"
    nm -u "$SCRATCH/$1.o" | sort > "$SCRATCH/$1.needs"
}

# A program that calls nothing still has the handler for fork, so that is subtracted.
it_reaches_no_allocator_lock_or_system_call() {
    compile_static nothing < /dev/null
    compile_static row <<'PROGRAM'
gbt_status (*const kept)(const gbt_model *, const float *, size_t, const gbt_predict_options *,
                         float *, size_t, gbt_error *) = gbt_predict_row;
PROGRAM
    nm "$SCRATCH/row.o" | grep gbt_predict_row
    [ "$(wc -l < "$SCRATCH/nothing.needs")" -le 3 ]
    comm -13 "$SCRATCH/nothing.needs" "$SCRATCH/row.needs" > "$SCRATCH/added"
    [ -z "$(grep -Ev ' (memcpy|memset|_GLOBAL_OFFSET_TABLE_)$' "$SCRATCH/added")" ]
}

run_test_with gcc threads_share_a_model_under_thread_sanitizer
run_test_with gcc it_reaches_no_allocator_lock_or_system_call
