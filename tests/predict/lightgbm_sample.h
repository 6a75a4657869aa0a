/* Random models in LightGBM's text, rows that probe them, and LightGBM's rules written out plainly.
 * The leaves are small whole numbers, so that their sums are exact. */
#ifndef TESTS_LIGHTGBM_SAMPLE_H
#define TESTS_LIGHTGBM_SAMPLE_H

#include "check.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    SAMPLE_TESTED = 4, /* the features that splits test; the last is categorical */
    SAMPLE_TREES = 16,
    SAMPLE_SPLITS = 7,
    SAMPLE_ROWS = 300,
    SAMPLE_MOST_FEATURES = 80
};

#define SAMPLE_ZERO ((double)1e-35f)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Split i has the children 2i + 1 and 2i + 2, of which those from SAMPLE_SPLITS on are leaves. */
typedef struct sample_split {
    int feature, decision;
    double threshold;
    unsigned set;
} sample_split;

typedef struct lightgbm_sample {
    size_t features;
    sample_split splits[SAMPLE_TREES][SAMPLE_SPLITS];
    double leaves[SAMPLE_TREES][SAMPLE_SPLITS + 1];
    double rows[SAMPLE_ROWS * SAMPLE_MOST_FEATURES];
    char text[16384];
    uint32_t state;
} lightgbm_sample;

static inline unsigned sample_draw(lightgbm_sample *s, size_t count) {
    s->state = s->state * 1664525u + 1013904223u;
    return (unsigned)((s->state >> 8) % count);
}

/* Unix times that share a float, prices in cents, and the ends of the floats and the doubles. */
static inline double sample_threshold(lightgbm_sample *s, int feature) {
    const double ends[] = {0,       SAMPLE_ZERO, -SAMPLE_ZERO, 1e-40,    -1e-40, 1e-30,
                           -2.5,    1.5,         1e39,         2e39,     -1e39,  1e300,
                           FLT_MAX, DBL_MAX,     INFINITY,     -INFINITY};
    if (feature == 0) {
        return 1700000000 + 30.0 * sample_draw(s, 12);
    }
    return feature == 1 ? (1001 + 2.0 * sample_draw(s, 9)) / 100
                        : ends[sample_draw(s, COUNT_OF(ends))];
}

static inline double sample_value(lightgbm_sample *s, int feature) {
    const double codes[] = {0, 1, 2, 3, 7, -0.5, -1, -1e-300, -0.99999999999, 2.99999999999, 40};
    unsigned kind = sample_draw(s, 10);
    if (kind < 2) {
        return kind == 0 ? NAN : 0;
    }
    if (feature == SAMPLE_TESTED - 1) {
        return codes[sample_draw(s, COUNT_OF(codes))];
    }
    double near = sample_threshold(s, feature);
    return kind < 6 ? near : nextafter(near, kind % 2 ? INFINITY : -INFINITY);
}

#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
static inline void
sample_print(lightgbm_sample *s, const char *format, ...) {
    size_t used = strlen(s->text);
    va_list values;
    va_start(values, format);
    vsnprintf(s->text + used, sizeof s->text - used, format, values);
    va_end(values);
}

static inline void print_sample_sets(lightgbm_sample *s, const sample_split *splits, int sets) {
    sample_print(s, "\nnum_cat=%d\ncat_boundaries=", sets);
    for (int i = 0; i <= sets; i++) {
        sample_print(s, "%d ", i);
    }
    sample_print(s, "\ncat_threshold=");
    for (int i = 0; i < SAMPLE_SPLITS; i++) {
        if (splits[i].decision & 1) {
            sample_print(s, "%u ", splits[i].set);
        }
    }
}

static inline void print_sample_tree(lightgbm_sample *s, int t) {
    const sample_split *splits = s->splits[t];
    sample_print(s,
                 "Tree=%d\nnum_leaves=8\nleft_child=1 3 5 -1 -3 -5 -7\n"
                 "right_child=2 4 6 -2 -4 -6 -8\nleaf_count=1 2 3 4 5 6 7 8\n"
                 "internal_count=36 10 26 3 7 11 15\nsplit_feature=",
                 t);
    for (int i = 0; i < SAMPLE_SPLITS; i++) {
        sample_print(s, "%d ", splits[i].feature);
    }
    sample_print(s, "\ndecision_type=");
    for (int i = 0; i < SAMPLE_SPLITS; i++) {
        sample_print(s, "%d ", splits[i].decision);
    }
    sample_print(s, "\nthreshold=");
    int sets = 0;
    for (int i = 0; i < SAMPLE_SPLITS; i++) {
        sample_print(s, "%.17g ", splits[i].decision & 1 ? sets++ : splits[i].threshold);
    }
    print_sample_sets(s, splits, sets);
    sample_print(s, "\nleaf_value=");
    for (int i = 0; i <= SAMPLE_SPLITS; i++) {
        sample_print(s, "%g ", s->leaves[t][i]);
    }
    sample_print(s, "\n\n");
}

static inline void draw_sample_tree(lightgbm_sample *s, int t, bool zero_as_missing) {
    const int decisions[] = {0, 2, 8, 10, 4, 6};
    for (int i = 0; i < SAMPLE_SPLITS; i++) {
        sample_split *split = &s->splits[t][i];
        split->feature = (int)sample_draw(s, SAMPLE_TESTED);
        split->decision = decisions[sample_draw(s, zero_as_missing ? 6 : 4)];
        split->decision |= split->feature == SAMPLE_TESTED - 1;
        split->threshold = sample_threshold(s, split->feature);
        split->set = sample_draw(s, 256);
    }
    for (int i = 0; i <= SAMPLE_SPLITS; i++) {
        s->leaves[t][i] = 8.0 * sample_draw(s, 100) + i - 400;
    }
}

/* `header` has the objective's line and any others. The model is yours to free. */
static inline gbt_model *make_sample(lightgbm_sample *s, size_t features, bool zero_as_missing,
                                     const char *header) {
    memset(s, 0, sizeof *s);
    s->features = features;
    s->state = (uint32_t)features + zero_as_missing;
    sample_print(s, "tree\nnum_class=1\nmax_feature_idx=%d\n%s\nfeature_names=", (int)features - 1,
                 header);
    for (int f = 0; f < (int)features; f++) {
        sample_print(s, "Column_%d ", f);
    }
    sample_print(s, "\n\n");
    for (int t = 0; t < SAMPLE_TREES; t++) {
        draw_sample_tree(s, t, zero_as_missing);
        print_sample_tree(s, t);
    }
    sample_print(s, "end of trees\n");
    for (size_t index = 0; index < SAMPLE_ROWS * features; index++) {
        int feature = (int)(index % features);
        s->rows[index] = feature < SAMPLE_TESTED ? sample_value(s, feature) : 0;
    }
    gbt_error error;
    gbt_model *model = gbt_model_load_memory(s->text, strlen(s->text), NULL, &error);
    CHECK_OK(error);
    return model;
}

static inline bool sample_goes_left(const sample_split *split, double value) {
    value = fabs(value) <= SAMPLE_ZERO ? 0 : value;
    if (split->decision & 1) {
        return value > -1 && value < 32 && split->set >> (int)value & 1;
    }
    int missing = split->decision >> 2;
    value = isnan(value) && missing != 2 ? 0 : value;
    if (isnan(value) || (missing == 1 && value == 0)) {
        return split->decision & 2;
    }
    return value <= split->threshold;
}

static inline double sample_leaf(const lightgbm_sample *s, size_t tree, const double *row) {
    int id = 0;
    while (id < SAMPLE_SPLITS) {
        const sample_split *split = &s->splits[tree][id];
        id = 2 * id + (sample_goes_left(split, row[split->feature]) ? 1 : 2);
    }
    return s->leaves[tree][id - SAMPLE_SPLITS];
}

static inline double sample_sum(const lightgbm_sample *s, size_t row, size_t first, size_t end) {
    double sum = 0;
    for (size_t t = first; t < end; t++) {
        sum += sample_leaf(s, t, s->rows + row * s->features);
    }
    return sum;
}

static inline gbt_matrix dense_sample_matrix(const lightgbm_sample *s) {
    return gbt_strided(s->rows, GBT_F64, SAMPLE_ROWS, s->features,
                       (ptrdiff_t)(s->features * sizeof(double)), sizeof(double));
}

typedef struct sparse_sample {
    int32_t starts[SAMPLE_ROWS + 1], indices[SAMPLE_ROWS * SAMPLE_TESTED];
    double doubles[SAMPLE_ROWS * SAMPLE_TESTED];
    float floats[SAMPLE_ROWS * SAMPLE_TESTED];
} sparse_sample;

/* The rows without their zeroes, as GBT_F64 or GBT_F32. */
static inline gbt_matrix sparse_sample_matrix(const lightgbm_sample *s, gbt_layout layout,
                                              gbt_type type, sparse_sample *to) {
    bool by_rows = layout == GBT_LAYOUT_CSR;
    int32_t count = to->starts[0] = 0;
    for (size_t line = 0; line < (by_rows ? SAMPLE_ROWS : s->features); line++) {
        for (size_t i = 0; i < (by_rows ? s->features : SAMPLE_ROWS); i++) {
            double value = s->rows[by_rows ? line * s->features + i : i * s->features + line];
            if (value != 0) {
                to->indices[count] = (int32_t)i;
                to->floats[count] = (float)value;
                to->doubles[count++] = value;
            }
        }
        to->starts[line + 1] = count;
    }
    const void *values = type == GBT_F64 ? (const void *)to->doubles : to->floats;
    gbt_sparse arrays = {to->starts, GBT_I32, to->indices, GBT_I32, values, type};
    return (by_rows ? gbt_csr : gbt_csc)(arrays, SAMPLE_ROWS, s->features);
}

/* Frees the model. */
static inline gbt_model *with_attribute(gbt_model *model, const char *name, const char *value) {
    gbt_attribute attribute = {name, value};
    gbt_copy_options options = {.attributes = &attribute, .attribute_count = 1};
    gbt_model *copy = gbt_model_copy(model, &options, NULL);
    gbt_model_free(model);
    return copy;
}

#endif
