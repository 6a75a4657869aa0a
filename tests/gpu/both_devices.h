/* Training the same job on the CPU and on the GPU. */
#ifndef TESTS_BOTH_DEVICES_H
#define TESTS_BOTH_DEVICES_H

#include "training.h"

/* With tiny sizes a few hundred rows reach every path. A card needs, and can take, far more. */
#ifdef GBTI_TINY_SIZES
#define GPU_ROWS(few) ((size_t)(few))
#else
#define GPU_ROWS(few) ((size_t)(few)*101)
#endif

/* The training data is scored, and `valid` too unless it is null. */
typedef struct training_run {
    gbt_params params;
    const gbt_data *train, *valid;
    const gbt_model *start;
} training_run;

/* Checks that both runs succeed, with the same model bytes and the same bits in every score. */
bool check_same_runs(training_run want, training_run got);

/* The same for one run on either device. */
bool check_run_on_both(training_run run);
bool check_same_on_both(const char *settings, const gbt_data *train, const gbt_data *valid);

#endif
