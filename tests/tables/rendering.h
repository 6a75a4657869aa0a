/* Writes what a reader made of a file as one line, for tests to compare:
 *
 *     size,colour{blue|red} -> {no|yes}: 1.5,1 -> 0; _,0 -> 1
 *
 * That is the features with their categories, any classes, and each row with its labels. A missing
 * value is _. A failure is written as its message. */
#ifndef TESTS_RENDERING_H
#define TESTS_RENDERING_H

/* Small windows, so that a few rows span several and are shared among threads. */
#define GBTI_TINY_SIZES
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "check.h"

#include <stdio.h>

static char rendering[1 << 16];

static inline void put(const char *text) {
    size_t used = strlen(rendering);
    snprintf(rendering + used, sizeof rendering - used, "%s", text);
}

static inline void put_names(const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        put(i == 0 ? "{" : "|");
        put(names[i]);
    }
    put(count > 0 ? "}" : "");
}

static inline void put_values(const char *before, const float *values, size_t row, size_t count) {
    for (size_t i = 0; values && i < count; i++) {
        char text[GBT_FLOAT_TEXT_SIZE];
        gbt_float_text(values[row * count + i], text);
        put(i == 0 ? before : ",");
        put(isnan(values[row * count + i]) ? "_" : text);
    }
}

static inline void put_rows(const gbt_table *table) {
    gbt_table_contents contents = gbt_table_describe(table);
    const gbt_data_options *options = &contents.options;
    float *values = malloc(contents.x.columns * sizeof *values);
    for (size_t row = 0; values && row < contents.x.rows; row++) {
        gbti_window window = {row, 1, 0, contents.x.columns};
        gbti_matrix_copy_window(&contents.x, window, values);
        put_values(row == 0 ? ": " : "; ", values, 0, contents.x.columns);
        put_values(" -> ", contents.labels, row, options->label_columns);
        put_values(" to ", options->label_upper, row, 1);
        put_values(" weight ", options->weights, row, 1);
        put_values(" margin ", options->base_margin, row, options->base_margin_columns);
        float query = options->query_ids ? (float)options->query_ids[row] : 0;
        put_values(" query ", options->query_ids ? &query : NULL, 0, 1);
    }
    free(values);
}

static inline const char *render_table(const gbt_table *table, const gbt_error *error) {
    CHECK((table != NULL) == (error->status == GBT_OK));
    rendering[0] = '\0';
    put(error->message);
    gbt_table_contents contents = gbt_table_describe(table);
    for (size_t i = 0; i < contents.x.columns; i++) {
        const gbt_feature *features = contents.options.features;
        put(i > 0 ? "," : "");
        put(features && features[i].name ? features[i].name : "#");
        put_names(features ? features[i].categories : NULL,
                  features ? features[i].category_count : 0);
    }
    put(contents.options.class_count > 0 ? " -> " : "");
    put_names(contents.options.classes, contents.options.class_count);
    if (table) {
        put_rows(table);
    }
    return rendering;
}

static inline const char *render_bytes(const void *bytes, size_t size,
                                       const gbt_table_options *options) {
    gbt_error error;
    gbt_table *table = gbt_table_load_memory(bytes, size, options, &error);
    render_table(table, &error);
    gbt_table_free(table);
    return rendering;
}

static inline const char *render_with(const char *text, gbt_table_options options) {
    return render_bytes(text, strlen(text), &options);
}

static inline const char *render(const char *text) {
    return render_bytes(text, strlen(text), NULL);
}

/* Options with the roles that are listed, as in ROLES({"age", GBT_ROLE_LABEL}). */
#define ROLES(...)                                                                                 \
    ((gbt_table_options){.roles = (gbt_column_role[]){__VA_ARGS__},                                \
                         .role_count =                                                             \
                             sizeof(gbt_column_role[]){__VA_ARGS__} / sizeof(gbt_column_role)})

#define CHECK_SAYS(got, expected) check_says((got), (expected), __FILE__, __LINE__)

static inline bool check_says(const char *got, const char *expected, const char *file, int line) {
    return check_text(strstr(got, expected) ? expected : got, expected, file, line);
}

#endif
