/* Loops that call each library from C, so that Python's cost per call is not timed. The calls come
 * as pointers, so nothing here needs the peers' headers. Each returns nonzero if a call failed. */
#include "gbt.h"

#include <string.h>

/* Each call takes `batch` rows, which are first copied to `staged`. */
typedef struct feed {
    const float *values;
    float *staged;
    size_t calls, batch, columns;
} feed;

static const float *stage(const feed *rows, size_t call) {
    size_t count = rows->batch * rows->columns;
    return (const float *)memcpy(rows->staged, rows->values + call * count, count * sizeof(float));
}

typedef gbt_status (*gbt_batch_call)(const gbt_model *, gbt_matrix, const gbt_predict_options *,
                                     float *, size_t, gbt_error *);
typedef gbt_status (*gbt_row_call)(const gbt_model *, const float *, size_t,
                                   const gbt_predict_options *, float *, size_t, gbt_error *);
typedef int (*xgboost_dense_call)(void *, const char *, const char *, void *, const uint64_t **,
                                  uint64_t *, const float **);
typedef int (*lightgbm_batch_call)(void *, const void *, int, int32_t, int32_t, int, int, int, int,
                                   const char *, int64_t *, double *);
typedef int (*lightgbm_row_call)(void *, const void *, int64_t *, double *);

int call_gbt(const feed *rows, gbt_batch_call predict, const gbt_model *model, const gbt_matrix *x,
             float *out) {
    gbt_predict_options options = {.nthread = 1};
    int failed = 0;
    for (size_t call = 0; call < rows->calls; call++) {
        stage(rows, call);
        failed |= predict(model, *x, &options, out, SIZE_MAX, NULL) != GBT_OK;
    }
    return failed;
}

int call_gbt_row(const feed *rows, gbt_row_call predict, const gbt_model *model, float *out) {
    int failed = 0;
    for (size_t call = 0; call < rows->calls; call++) {
        failed |=
            predict(model, stage(rows, call), rows->columns, NULL, out, SIZE_MAX, NULL) != GBT_OK;
    }
    return failed;
}

/* `array` describes the staged rows. */
int call_xgboost(const feed *rows, xgboost_dense_call predict, void *booster, const char *array,
                 const char *settings, void *proxy) {
    const uint64_t *shape = NULL;
    uint64_t dimensions = 0;
    const float *out = NULL;
    int failed = 0;
    for (size_t call = 0; call < rows->calls; call++) {
        stage(rows, call);
        failed |= predict(booster, array, settings, proxy, &shape, &dimensions, &out);
    }
    return failed;
}

int call_lightgbm(const feed *rows, lightgbm_batch_call predict, void *booster, double *out) {
    int64_t count = 0;
    int failed = 0;
    for (size_t call = 0; call < rows->calls; call++) {
        /* Floats, row-major, plain values, from round 0 to the last. */
        failed |= predict(booster, stage(rows, call), 0, (int32_t)rows->batch,
                          (int32_t)rows->columns, 1, 0, 0, -1, "num_threads=1", &count, out);
    }
    return failed;
}

int call_lightgbm_row(const feed *rows, lightgbm_row_call predict, void *settings, double *out) {
    int64_t count = 0;
    int failed = 0;
    for (size_t call = 0; call < rows->calls; call++) {
        failed |= predict(settings, stage(rows, call), &count, out);
    }
    return failed;
}
