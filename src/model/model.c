/* gbt_model, and the questions that it answers. */

typedef struct gbti_attribute {
    const char *name, *value;
} gbti_attribute;

/* A reader or the trainer fills one in, and gbti_model_finish makes it ready for use. */
struct gbt_model {
    gbti_heap heap;
    gbti_schema schema;
    gbti_task task;
    float *base_scores; /* per output, as XGBoost stores them: mostly in the space of predictions */
    float *intercepts;  /* the margins that follow from them */

    gbti_forest forest;
    size_t *round_ends; /* the trees up to and including each round */
    size_t round_count;
    uint32_t parallel_trees;
    struct gbti_layout *layout; /* of the forest, for prediction */

    /* A linear model has these and no trees: feature f's for output k at f * outputs + k, and then
     * the outputs' biases. */
    float *coefficients;

    gbti_attribute *attributes; /* in the order of their names */
    size_t attribute_count;
};

static gbt_model *gbti_model_create(const gbt_allocator *allocator, gbt_error *error) {
    gbti_heap heap = gbti_heap_make(allocator);
    gbt_model *model = GBTI_NEW_ZEROED(&heap, gbt_model, 1);
    if (!model) {
        gbti_out_of_memory(&heap, error);
        return NULL;
    }
    model->heap = heap;
    model->parallel_trees = 1;
    return model;
}

GBT_API void gbt_model_free(gbt_model *model) {
    if (model) {
        gbti_heap_destroy(model->heap);
    }
}

/* The first tree of a round, or the number of trees for the round after the last. */
static inline size_t gbti_round_start(const gbt_model *model, size_t round) {
    return round > 0 && model->round_ends ? model->round_ends[round - 1] : 0;
}

/* Closes a round after the first `tree_count` trees. */
static gbt_status gbti_model_end_round(gbt_model *model, size_t tree_count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, model->round_count + 1, error));
    model->round_ends[model->round_count++] = tree_count;
    return GBT_OK;
}

/* Where an attribute of this name stands, or would. */
static size_t gbti_attribute_place(const gbt_model *model, const char *name) {
    size_t low = 0;
    size_t high = model->attribute_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(model->attributes[middle].name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

GBT_API const char *gbt_model_attribute(const gbt_model *model, const char *name) {
    if (!model || !name) {
        return NULL;
    }
    size_t place = gbti_attribute_place(model, name);
    if (place == model->attribute_count || !gbti_same_text(model->attributes[place].name, name)) {
        return NULL;
    }
    return model->attributes[place].value;
}

GBT_API const char *gbt_model_attribute_name(const gbt_model *model, size_t index) {
    return model && index < model->attribute_count ? model->attributes[index].name : NULL;
}

/* Copies both texts, and replaces any value under that name. */
static gbt_status gbti_model_set_attribute(gbt_model *model, const char *name, const char *value,
                                           gbt_error *error) {
    gbti_heap *heap = &model->heap;
    GBTI_TRY(GBTI_RESERVE(heap, model->attributes, model->attribute_count + 1, error));
    gbti_attribute copy = {gbti_copy_text(heap, name), gbti_copy_text(heap, value)};
    if (!copy.name || !copy.value) {
        return gbti_out_of_memory(heap, error);
    }
    size_t place = gbti_attribute_place(model, name);
    if (!gbt_model_attribute(model, name)) {
        memmove(model->attributes + place + 1, model->attributes + place,
                (model->attribute_count++ - place) * sizeof copy);
    }
    model->attributes[place] = copy;
    return GBT_OK;
}

GBT_API const char *gbt_model_objective(const gbt_model *model) {
    return model ? gbti_objective_of(model->task.objective)->name : NULL;
}

GBT_API size_t gbt_model_feature_count(const gbt_model *model) {
    return model ? model->schema.feature_count : 0;
}

GBT_API gbt_feature gbt_model_feature(const gbt_model *model, size_t index) {
    gbti_schema none = {0, NULL, NULL, 0, NULL};
    return gbti_schema_feature(model ? &model->schema : &none, index);
}

GBT_API size_t gbt_model_output_count(const gbt_model *model) {
    return model ? model->task.outputs : 0;
}

GBT_API size_t gbt_model_round_count(const gbt_model *model) {
    return model ? model->round_count : 0;
}

GBT_API size_t gbt_model_tree_count(const gbt_model *model) {
    return model ? model->forest.tree_count : 0;
}

GBT_API int gbt_model_is_linear(const gbt_model *model) {
    return model && model->coefficients;
}

GBT_API size_t gbt_model_class_count(const gbt_model *model) {
    return model ? model->schema.class_count : 0;
}

GBT_API const char *gbt_model_class_name(const gbt_model *model, size_t index) {
    return index < gbt_model_class_count(model) ? model->schema.classes[index] : NULL;
}
