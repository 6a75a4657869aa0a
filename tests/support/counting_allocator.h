/* An allocator that knows the most that it has had out at once. */
#ifndef TESTS_COUNTING_ALLOCATOR_H
#define TESTS_COUNTING_ALLOCATOR_H

#include "gbt.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct byte_counts {
    size_t live, peak;
} byte_counts;

/* Starts the counts from zero. */
gbt_allocator counting_allocator(byte_counts *counts);

#ifdef __cplusplus
}
#endif
#endif
