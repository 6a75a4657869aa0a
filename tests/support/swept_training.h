/* Training as a job of a fault sweep, on any device. */
#ifndef TESTS_SWEPT_TRAINING_H
#define TESTS_SWEPT_TRAINING_H

#include "booster_script.h"
#include "sweep.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Trains to the end with the faulty allocator, and notes the model. A trainer that fails or is
 * cancelled is replaced by one from its checkpoint. `valid` and `start` may be null. */
void train_through_faults(gbt_params params, const gbt_data *train, const gbt_data *valid,
                          const gbt_model *start);

/* A swept_job that runs the booster_script that it is given, with the faulty allocator. A booster
 * whose device or collective has failed is replaced, and the script begins again. */
void boost_through_faults(const void *script);

/* An `on_round` whose calls are the points of FAULT_CANCEL. When one strikes, it stores the rounds
 * in the size_t that `cancelled_after` points to, which must hold 0 until then. */
int cancel_on_fault(void *cancelled_after, const gbt_progress *progress);

/* One rank alone, whose exchanges are the points of FAULT_EXCHANGE. */
gbt_collective faulty_collective(void);

#ifdef __cplusplus
}
#endif
#endif
