/* Seeded models of any shape, rows that probe their every edge, and a plain walk to hold the
 * kernels against. Models are written as XGBoost's JSON and loaded as a user's would be. */
#ifndef TESTS_RANDOM_MODEL_H
#define TESTS_RANDOM_MODEL_H

#include "gbt.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct model_shape {
    uint64_t seed;
    size_t features;
    size_t spacing; /* only every so-manieth feature is tested; 0 means each */
    size_t rounds;
    size_t leaves; /* per tree, if the depth allows */
    size_t depth;
    bool ragged;           /* trees have anything from one leaf to that many */
    bool chains;           /* each split has a leaf for a child */
    size_t gap;            /* deleted nodes between the root and its children */
    size_t thresholds;     /* that a feature can have; 0 means 20 */
    size_t categories;     /* unless 0, every third feature that is tested has so many */
    size_t classes;        /* 0 for one output */
    const char *objective; /* null for binary:logistic or multi:softprob */
    bool dropout, deleted_nodes, vector_leaves, linear;
} model_shape;

/* Ends the program if the model does not load. */
gbt_model *random_model(const model_shape *shape);

/* Row-major, to be freed: thresholds and their neighbours, missing values, both zeroes, denormals,
 * infinities, and codes that are negative, fractional or unseen. */
float *random_rows(const model_shape *shape, size_t rows);

/* The same rows as a CSR or CSC matrix without the missing values. Free its `starts` alone. */
gbt_matrix sparse_rows(const float *values, size_t rows, size_t columns, gbt_layout layout);

/* By the public view of the nodes alone. */
bool plain_goes_right(const gbt_node *node, float value);
size_t plain_leaf(const gbt_model *model, size_t tree, const float *row);

/* Whether two arrays have the same bits; if not, it prints the first difference. */
bool same_floats(const float *got, const float *want, size_t count);

#ifdef __cplusplus
}
#endif
#endif
