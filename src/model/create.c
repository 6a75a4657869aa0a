/* Creating and freeing a model that owns its memory. */

static gbt_model *gbti_model_create(const gbt_allocator *allocator, gbt_error *error) {
    gbt_model *model = (gbt_model *)gbti_new_object(allocator, sizeof *model, error);
    if (model) {
        model->parallel_trees = 1;
    }
    return model;
}

GBT_API void gbt_model_free(gbt_model *model) {
    if (model) {
        gbti_heap_destroy(&model->heap);
    }
}

/* Appends a round that ends after the first `tree_count` trees. */
static gbt_status gbti_model_end_round(gbt_model *model, size_t tree_count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, model->round_count + 1, error));
    model->round_ends[model->round_count++] = tree_count;
    return GBT_OK;
}
