/* Training the same job on the CPU and on the GPU. */
#ifndef TESTS_BOTH_DEVICES_H
#define TESTS_BOTH_DEVICES_H

#include "check.h"
#include "training.h"
#include "sample_table.h"

/* With tiny sizes a few hundred rows reach every path. A card needs, and can take, far more. */
#ifdef GBTI_TINY_SIZES
#define GPU_ROWS(few) ((size_t)(few))
#else
#define GPU_ROWS(few) ((size_t)(few)*101)
#endif

/* Checks that both devices train, to the same model bytes and the same bits in every score. The
 * training data is scored, and `valid` too unless it is null. */
bool check_same_on_both(const char *settings, const gbt_data *train, const gbt_data *valid);

#endif
