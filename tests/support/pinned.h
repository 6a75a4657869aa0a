/* The one-model promise as a number: every build, thread count and device must reach one hash. */
#ifndef TESTS_PINNED_H
#define TESTS_PINNED_H

#include "gbt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Trains a fixed list of models, and checks the hashes of their files and of their predictions and
 * SHAP values. Of `base` it takes what must not matter: threads, device and jobs. */
void check_pinned_hashes(gbt_params base);

/* Its second half: sparse, binned and streamed data, checkpoints, custom objectives,
 * cross-validation and updates. */
void check_pinned_ways_to_train(gbt_params base);

#ifdef __cplusplus
}
#endif
#endif
