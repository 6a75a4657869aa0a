/* Making a model of its own memory, and freeing it. */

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
        gbti_heap_destroy(&model->heap);
    }
}

/* Closes a round after the first `tree_count` trees. */
static gbt_status gbti_model_end_round(gbt_model *model, size_t tree_count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&model->heap, model->round_ends, model->round_count + 1, error));
    model->round_ends[model->round_count++] = tree_count;
    return GBT_OK;
}
