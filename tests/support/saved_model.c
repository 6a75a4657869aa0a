#include "saved_model.h"

#include "check.h"

#include <stdlib.h>
#include <string.h>

saved_model save_model(const gbt_model *model, gbt_model_format format) {
    saved_model saved = {NULL, 0};
    gbt_error error;
    gbt_model_save_memory(model, format, NULL, 0, &saved.size, &error);
    saved.bytes = (char *)calloc(saved.size + 1, 1);
    if (CHECK_OK(error) && CHECK(saved.bytes != NULL)) {
        gbt_model_save_memory(model, format, saved.bytes, saved.size, &saved.size, &error);
        CHECK_OK(error);
    }
    return saved;
}

bool save_alike(const gbt_model *first, const gbt_model *second, gbt_model_format format) {
    saved_model a = save_model(first, format);
    saved_model b = save_model(second, format);
    bool alike = a.size > 0 && a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
    free(a.bytes);
    free(b.bytes);
    return alike;
}
