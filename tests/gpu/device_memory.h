/* The current GPU's memory, as a user's program would take it. */
#ifndef TESTS_DEVICE_MEMORY_H
#define TESTS_DEVICE_MEMORY_H

#include "gbt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Null if that fails. */
void *device_copy_of(const void *host, size_t bytes);
/* Returns nonzero if that fails. */
int device_read(void *host, const void *memory, size_t bytes);
void device_free(void *memory);

/* For a matrix of floats whose starts and indices have 32 bits. */
gbt_matrix device_copy_of_sparse(gbt_matrix x);
void device_free_matrix(gbt_matrix x);

#ifdef __cplusplus
}
#endif
#endif
