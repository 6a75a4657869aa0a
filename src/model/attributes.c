/* Changing the attributes of a model under construction. */

/* Sorted insertion takes quadratic time, so the count is limited. */
#define GBTI_MAX_ATTRIBUTES 16384

/* Copies both strings, and replaces any value under that name. */
static gbt_status gbti_model_set_attribute(gbt_model *model, const char *name, const char *value,
                                           gbt_error *error) {
    gbti_heap *heap = &model->heap;
    GBTI_TRY(GBTI_RESERVE(heap, model->attributes, model->attribute_count + 1, error));
    gbt_attribute copy = {name, value};
    GBTI_TRY(gbti_duplicate_string(heap, &copy.name, error));
    GBTI_TRY(gbti_duplicate_string(heap, &copy.value, error));
    size_t index = gbti_attribute_lower_bound(model, name);
    if (!gbt_model_attribute(model, name)) {
        if (model->attribute_count == GBTI_MAX_ATTRIBUTES) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "a model holds at most %d attributes",
                             GBTI_MAX_ATTRIBUTES);
        }
        memmove(model->attributes + index + 1, model->attributes + index,
                (model->attribute_count++ - index) * sizeof copy);
    }
    model->attributes[index] = copy;
    return GBT_OK;
}

static void gbti_model_remove_attribute(gbt_model *model, const char *name) {
    if (gbt_model_attribute(model, name)) {
        size_t index = gbti_attribute_lower_bound(model, name);
        memmove(model->attributes + index, model->attributes + index + 1,
                (--model->attribute_count - index) * sizeof *model->attributes);
    }
}

/* A JSON array under construction. `text` is valid JSON after each item. */
typedef struct gbti_json_array {
    gbti_heap *heap;
    char *text;
    size_t length; /* without the closing bracket */
} gbti_json_array;

static gbt_status gbti_append_json_item(gbti_json_array *array, const char *item,
                                        gbt_error *error) {
    size_t length = strlen(item);
    GBTI_TRY(GBTI_RESERVE(array->heap, array->text, array->length + length + sizeof ",]", error));
    array->text[array->length] = array->length == 0 ? '[' : ',';
    memcpy(array->text + array->length + 1, item, length);
    array->length += length + 1;
    memcpy(array->text + array->length, "]", sizeof "]");
    return GBT_OK;
}

/* Frees the array. An empty one removes the attribute. */
static gbt_status gbti_set_array_attribute(gbt_model *model, const char *name,
                                           gbti_json_array *array, gbt_error *error) {
    if (!array->text) {
        gbti_model_remove_attribute(model, name);
        return GBT_OK;
    }
    GBTI_TRY(gbti_model_set_attribute(model, name, array->text, error));
    gbti_free(array->heap, array->text);
    return GBT_OK;
}

/* A checkpoint is a model with these attributes. The first holds the run's first round, the number
 * of rounds up to the best, the bits of the best score, and "converged" if a linear model has
 * converged. The second holds the snapshot of the best round. */
#define GBTI_CHECKPOINT_ATTRIBUTE "gbt.checkpoint"
#define GBTI_SNAPSHOT_ATTRIBUTE "gbt.checkpoint.best"
#define GBTI_HISTORY_PREFIX "gbt.history."
#define GBTI_BIAS_ATTRIBUTE "gbt.position_bias"

/* The parameters that gbt trained a model with, as name=value pairs. */
#define GBTI_PARAMS_ATTRIBUTE "gbt.params"

static void gbti_drop_attributes(gbt_model *model, const char *prefix) {
    size_t kept = 0;
    for (size_t i = 0; i < model->attribute_count; i++) {
        if (strncmp(model->attributes[i].name, prefix, strlen(prefix)) != 0) {
            model->attributes[kept++] = model->attributes[i];
        }
    }
    model->attribute_count = kept;
}

/* Drops the attributes that describe how a training run ended, which other rounds make wrong. */
static void gbti_drop_run_attributes(gbt_model *model) {
    gbti_drop_attributes(model, GBTI_CHECKPOINT_ATTRIBUTE);
    gbti_model_remove_attribute(model, "best_iteration");
    gbti_model_remove_attribute(model, "best_ntree_limit");
    gbti_model_remove_attribute(model, "best_score");
}
