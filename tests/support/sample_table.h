/* A seeded table with every kind of column and label. It is made in integers, so that it has the
 * same bits on every platform and in every floating-point mode. */
#ifndef TESTS_SAMPLE_TABLE_H
#define TESTS_SAMPLE_TABLE_H

#include "gbt.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SAMPLE_SMOOTH,       /* a million values from -4 to 4; the target rises with it */
    SAMPLE_SKEWED,       /* positive, over 24 powers of two */
    SAMPLE_STEPS,        /* -2 to 2, with both zeroes */
    SAMPLE_WITH_MISSING, /* 1,000 values, and one in five missing */
    SAMPLE_DENORMAL,     /* 64 values that flush-to-zero would read as one */
    SAMPLE_NOISE,        /* says nothing of the target */
    SAMPLE_CONSTANT,     /* always 1 */
    SAMPLE_FEW_KINDS,    /* 3 named categories */
    SAMPLE_MANY_KINDS,   /* 40 bare category codes, and one in ten missing */
    SAMPLE_COLUMNS
};

enum {
    SAMPLE_CLASSES = 4,
    SAMPLE_ROWS_PER_QUERY = 20
};

typedef struct sample_table {
    size_t rows;
    float *values;      /* rows x SAMPLE_COLUMNS */
    float *targets;     /* between -16 and 16 */
    float *amounts;     /* the target plus 16, so above 0 */
    float *flags;       /* 1 where the target is above 0 */
    float *classes;     /* bands of the target, which also serve as counts and grades */
    float *weights;     /* 0 to 2, in quarters */
    int64_t *query_ids; /* runs of SAMPLE_ROWS_PER_QUERY rows */
} sample_table;

/* Tables of different seeds follow the same law, so one can validate another. */
sample_table sample_table_make(size_t rows, uint64_t seed);
void sample_table_free(sample_table table);

gbt_matrix sample_matrix(const sample_table *table);
/* The columns' names and kinds, for gbt_data_options. */
const gbt_feature *sample_features(void);

#ifdef __cplusplus
}
#endif
#endif
