/* Fault sweeps. A sweep runs a job once without faults, and then again for each point at which a
 * fault of one kind can strike: failing that point alone, and failing every point from it on.
 *
 * The job repeats a call that the fault made fail, on the same objects, and notes what it gets:
 *
 *     do {
 *         model = gbt_model_load(path, faulty_allocator(), &error);
 *     } while (must_retry(&error));
 *     note_model(model);
 *
 * Each run must report its fault with the right status, leak nothing, and note the same results. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "gbt.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fault_kind {
    FAULT_ALLOCATION,
    FAULT_DEVICE_ALLOCATION,
    FAULT_DEVICE_CALL,
    FAULT_READ,
    FAULT_WRITE,
    FAULT_MAPPING,
    FAULT_CALLBACK, /* in a custom objective or metric */
    FAULT_EXCHANGE, /* between ranks */
    FAULT_CANCEL
} fault_kind;

typedef void (*swept_job)(const void *context);

/* `title` names the job if it goes wrong. With SHOW_FAULTS set, prints how many faults struck. */
void sweep(fault_kind kind, swept_job job, const void *context, const char *title);

/* Marks a point at which a fault of this kind can strike, and says whether it does. */
bool fault_strikes(fault_kind kind);

/* While this is on, a fault needs no report, since what it strikes is not needed for the result. */
void excuse_faults(bool excused);
/* A job turns faults off for work that only checks. Returns whether they were on. */
bool arm_faults(bool armed);

/* Its requests are the points of FAULT_ALLOCATION. Any sweep checks that all is given back. */
const gbt_allocator *faulty_allocator(void);

/* Whether a fault has struck. If so, the run is spared any more. */
bool lift_fault(void);

/* Whether a call failed by the fault, which is then lifted. Any other failure fails the test. */
bool must_retry(const gbt_error *error);

void note_result(const void *bytes, size_t size);
void note_model(const gbt_model *model);

#ifdef __cplusplus
}
#endif
#endif
