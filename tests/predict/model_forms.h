/* A model in each form that must predict alike. */
#ifndef TESTS_MODEL_FORMS_H
#define TESTS_MODEL_FORMS_H

#include "check.h"
#include "saved_model.h"

#include <stdlib.h>

static inline gbt_model *reloaded(const gbt_model *model, gbt_model_format format) {
    saved_model saved = save_model(model, format);
    gbt_error error;
    gbt_model *again = gbt_model_load_memory(saved.bytes, saved.size, NULL, &error);
    CHECK(CHECK_OK(error) && save_alike(model, again, GBT_MODEL_FLAT));
    free(saved.bytes);
    return again;
}

/* Calls `check` on the model, a copy, a view, and what each format from `first_format` on loads as.
 * Frees the model. */
static inline void check_each_form(gbt_model *model, gbt_model_format first_format,
                                   void (*check)(const gbt_model *, bool is_view)) {
    check(model, false);
    gbt_model *copy = gbt_model_copy(model, NULL, NULL);
    check(copy, false);
    gbt_model_free(copy);
    for (int format = (int)first_format; format <= GBT_MODEL_FLAT; format++) {
        gbt_model *again = reloaded(model, (gbt_model_format)format);
        check(again, false);
        gbt_model_free(again);
    }
    saved_model flat = save_model(model, GBT_MODEL_FLAT);
    gbt_model_storage storage;
    check(gbt_model_view(flat.bytes, flat.size, &storage, NULL), true);
    free(flat.bytes);
    gbt_model_free(model);
}

static inline int flat_version(const gbt_model *model) {
    saved_model flat = save_model(model, GBT_MODEL_FLAT);
    int version = flat.bytes ? flat.bytes[4] : 0;
    free(flat.bytes);
    return version;
}

#endif
