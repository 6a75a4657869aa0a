/* The bytes of a saved model. */
#ifndef TESTS_SAVED_MODEL_H
#define TESTS_SAVED_MODEL_H

#include "gbt.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct saved_model {
    char *bytes; /* yours to free; a terminator follows them */
    size_t size;
} saved_model;

/* A failure is recorded as a failed check, and gives no bytes. */
saved_model save_model(const gbt_model *model, gbt_model_format format);

/* Whether two models give the same bytes in this format. */
bool save_alike(const gbt_model *first, const gbt_model *second, gbt_model_format format);

#ifdef __cplusplus
}
#endif
#endif
