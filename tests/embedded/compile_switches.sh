# Each switch leaves out what it says, and what is left compiles quietly and works.
. tests/support/check.sh

cat > "$SCRATCH/predict.c" <<'END'
#define GBT_IMPLEMENTATION
#include "gbt.h"
#include "small_model.h"
int main(void) {
    model_text json = as_json(small_text());
    gbt_model *model = gbt_model_load_memory(json.text, strlen(json.text), NULL, NULL);
    const float row[] = {2, 0};
    gbt_predict_options margin = {.output = GBT_OUTPUT_MARGIN};
    float out = 0;
    gbt_predict(model, gbt_dense(row, 1, 2), &margin, &out, 1, NULL);
    gbt_model_free(model);
    return out != 4;
}
END

# compiles SWITCH...: leaves the names that the object has and needs in `symbols`.
compiles() {
    $CC -std=c11 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -DGBT_NO_SIMD \
        -DGBT_IMPLEMENTATION "$@" -x c -c gbt.h -o "$SCRATCH/switched.o"
    nm -g "$SCRATCH/switched.o" | awk '{ print $NF }' | sed 's/^_//' > "$SCRATCH/symbols"
}

has() {
    grep -qx "$1" "$SCRATCH/symbols"
}

lacks() {
    test -z "$(grep -xE "$1" "$SCRATCH/symbols")"
}

predict_only_loads_and_predicts() {
    compiles -DGBT_PREDICT_ONLY
    has gbt_model_load
    lacks 'gbt_(train|data|table|params).*'
    $CC -std=c11 -DGBT_PREDICT_ONLY -DGBT_NO_STDIO -DGBT_NO_SIMD -DGBT_STATIC -I. -Itests/support \
        -Itests/formats "$SCRATCH/predict.c" -lm -o "$SCRATCH/predict"
    "$SCRATCH/predict"
}

no_stdio_opens_no_file() {
    compiles -DGBT_NO_STDIO
    has gbt_train
    lacks 'gbt_(model_load|model_save|table_load)|f(open|read|write|gets|close)(64)?|.*printf.*|rename'
}

view_only_needs_no_heap_or_libm() {
    compiles -DGBT_VIEW_ONLY -fno-stack-protector
    has gbt_predict_row
    test -z "$(grep -vxE 'gbt_.*|mem(cpy|set)|GLOBAL_OFFSET_TABLE_' "$SCRATCH/symbols")"
    compiles -DGBT_VIEW_ONLY -DGBT_STATIC
}

run_test_with nm predict_only_loads_and_predicts
run_test_with nm no_stdio_opens_no_file
run_test_with nm view_only_needs_no_heap_or_libm
