/* An allocator that counts what is live and fails on demand, and a sweep built on it. */
#ifndef TESTS_FAULTY_ALLOCATOR_H
#define TESTS_FAULTY_ALLOCATOR_H

#include "gbt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Does a whole job with `allocator`, frees what it made, and returns the first bad status. */
typedef gbt_status (*allocating_job)(const gbt_allocator *allocator, void *context,
                                     gbt_error *error);

/* Fails each of the job's allocations in turn, once and from then on. Checks that the job reports
 * GBT_ERROR_MEMORY and leaks nothing, and that it passes when nothing fails. */
void sweep_allocations(allocating_job job, void *context);

#ifdef __cplusplus
}
#endif
#endif
