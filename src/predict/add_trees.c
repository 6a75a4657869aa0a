/* Adding some of a growing forest's trees to the margins of a set of rows, during training. */

typedef struct gbti_addition {
    gbti_forest picked;
    gbti_predict_call question;
    gbti_feed feed;
    gbti_layout layout;
} gbti_addition;

/* Copies the range's trees that have a weight to a zeroed forest. Sets and leaf vectors stay where
 * they are. */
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

static gbt_status gbti_add_picked_trees(const gbt_matrix *x, gbti_addition *addition,
                                        float *margins, gbt_error *error) {
    gbti_predict_call *question = &addition->question;
    gbti_heap *heap = question->ctx.heap;
    gbti_layout *layout = &addition->layout;
    gbti_feed *feed = &addition->feed;
    GBTI_TRY(gbti_lay_out(heap, &addition->picked, x->columns, layout, error));
    GBTI_TRY(gbti_open_feed(heap, x, gbti_narrowing(layout, x), feed, error));
    question->narrowed = feed->used != NULL;
    question->end_tree = addition->picked.tree_count;
    question->output = GBT_OUTPUT_MARGIN;
    while (gbti_advance_feed(feed)) {
        question->x = feed->x;
        question->out = margins + feed->slices.first_row * question->row_size;
        GBTI_TRY(gbti_predict_with(NULL, layout, question, error));
    }
    return GBT_OK;
}

/* The CPU back end's add_trees, on row-major margins. */
static inline gbt_status gbti_cpu_add_trees(const gbti_context *ctx, const gbt_matrix *x,
                                            const gbti_forest *forest, size_t first, size_t end,
                                            size_t outputs, float *margins, gbt_error *error) {
    gbti_addition *addition = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, addition, 1, error));
    addition->question.ctx = *ctx;
    addition->question.row_size = outputs;
    gbt_status status = gbti_pick_trees(ctx->heap, forest, first, end, &addition->picked, error);
    if (status == GBT_OK && addition->picked.tree_count > 0 && x->rows > 0) {
        status = gbti_add_picked_trees(x, addition, margins, error);
    }
    gbti_free_since(ctx->heap, addition);
    return status;
}
