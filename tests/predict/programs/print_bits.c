/* print_bits MODEL DATA prints the bits of every prediction, in batch and row by row. */
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "gbt.h"

#include <stdio.h>

static void print_bits(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        printf("%08lx\n", (unsigned long)gbti_float_bits(values[i]));
    }
}

static void print_predictions(const gbt_model *model, gbt_matrix x, gbt_output output) {
    gbt_predict_options options = {.output = output};
    size_t size = gbt_predict_out_count(model, 1, &options);
    float *out = (float *)calloc(x.rows * size + 1, sizeof *out);
    gbt_predict(model, x, &options, out, x.rows * size, NULL);
    print_bits(out, x.rows * size);
    for (size_t r = 0; r < x.rows; r++) {
        const float *row = (const float *)x.values + r * x.columns;
        gbt_predict_row(model, row, x.columns, &options, out, size, NULL);
        print_bits(out, size);
    }
    free(out);
}

int main(int count, char **arguments) {
    gbt_model *model = count == 3 ? gbt_model_load(arguments[1], NULL, NULL) : NULL;
    gbt_table_options reading = {.model = model, .features_only = 1};
    gbt_table *table = model ? gbt_table_load(arguments[2], &reading, NULL) : NULL;
    if (!table) {
        return 1;
    }
    print_predictions(model, gbt_table_describe(table).x, GBT_OUTPUT_VALUE);
    print_predictions(model, gbt_table_describe(table).x, GBT_OUTPUT_MARGIN);
    gbt_table_free(table);
    gbt_model_free(model);

    volatile float smallest = FLT_MIN;
    fputs(gbti_float_bits(smallest / 2) == 0 ? "flushes\n" : "keeps\n", stderr);
    return 0;
}
