/* Adds a range of a growing forest's trees to the margins of some rows, during training. */

/* Copies the range's trees whose weight is not 0 into a zeroed forest. Category sets and leaf
 * vectors are borrowed. */
static gbt_status gbti_pick_trees(gbti_heap *heap, const gbti_forest *forest, size_t first,
                                  size_t end, gbti_forest *picked, gbt_error *error) {
    picked->sets = forest->sets;
    picked->leaf_values = forest->leaf_values;
    for (size_t t = first; t < end; t++) {
        const gbti_tree *tree = &forest->trees[t];
        if (tree->weight != 0) {
            size_t first_node = picked->node_count;
            picked->node_count += tree->node_count;
            GBTI_TRY(GBTI_RESERVE(heap, picked->trees, picked->tree_count + 1, error));
            GBTI_TRY(GBTI_RESERVE(heap, picked->nodes, picked->node_count, error));
            memcpy(picked->nodes + first_node, forest->nodes + tree->first_node,
                   tree->node_count * sizeof(gbti_node));
            gbti_tree *copy = &picked->trees[picked->tree_count++];
            *copy = *tree;
            copy->first_node = first_node;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_add_picked_trees(const gbti_context *ctx, const gbt_matrix *x,
                                        const gbti_forest *picked, size_t outputs, float *margins,
                                        gbt_error *error) {
    gbti_layout layout;
    gbti_slice_reader reader;
    GBTI_TRY(gbti_make_layout(ctx->heap, picked, x->columns, &layout, error));
    GBTI_TRY(
        gbti_open_slice_reader(ctx->heap, x, gbti_narrowed_features(&layout, x), &reader, error));
    gbti_predict_call call;
    memset(&call, 0, sizeof call);
    call.ctx = *ctx;
    call.row_size = outputs;
    call.narrowed = reader.used != NULL;
    call.end_tree = picked->tree_count;
    call.output = GBT_OUTPUT_MARGIN;
    while (gbti_read_next_slice(&reader)) {
        call.x = reader.x;
        call.out = margins + reader.slices.first_row * outputs;
        GBTI_TRY(gbti_predict_with_layout(NULL, &layout, &call, error));
    }
    return GBT_OK;
}

/* The CPU back end's add_trees, on row-major margins. */
static inline gbt_status gbti_cpu_add_trees(const gbti_context *ctx, const gbt_matrix *x,
                                            const gbti_forest *forest, size_t first, size_t end,
                                            size_t outputs, float *margins, gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_context scratch_ctx = *ctx;
    scratch_ctx.heap = &scratch;
    gbti_forest picked;
    memset(&picked, 0, sizeof picked);
    gbt_status status = gbti_pick_trees(&scratch, forest, first, end, &picked, error);
    if (status == GBT_OK && picked.tree_count > 0 && x->rows > 0) {
        status = gbti_add_picked_trees(&scratch_ctx, x, &picked, outputs, margins, error);
    }
    gbti_heap_destroy(&scratch);
    return status;
}
