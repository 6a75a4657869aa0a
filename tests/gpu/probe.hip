/* Kernels whose AMD assembly check_assembly.sh reads. They hold no division, since an exact one is
 * made of fused steps. */

#include "gpu/runtime/platform.h"

#include "base/strict_begin.h"

extern "C" __global__ void strict_products(float *floats, double *doubles) {
    floats[0] = gbti_mulf(floats[1], floats[2]) + floats[3];
    doubles[0] = gbti_mul(doubles[1], doubles[2]) + doubles[3];
}

extern "C" __global__ void strict_score(gbti_tree_params params, gbti_grad_stats sum,
                                        float *weight) {
    *weight = gbti_leaf_score(&params, sum, *weight);
}

extern "C" __global__ void strict_leaf(gbti_forest forest, float *margins) {
    gbti_add_leaf(&forest, forest.trees, 0, forest.trees->weight, margins);
}

extern "C" __global__ void square_root(float *value) {
    *value = sqrtf(*value);
}

#include "base/strict_end.h"

/* Shows that the compiler does fuse where it may, and that the check can tell. */
extern "C" __global__ void free_products(float *floats) {
#pragma clang fp contract(fast)
    floats[0] = floats[1] * floats[2] + floats[3];
}
