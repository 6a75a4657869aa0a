/* A forest in the forms that the kernels read. It is built once, when a model is loaded or
 * trained. */

typedef struct gbti_layout {
    const gbti_forest *forest;
    gbti_feature_list used;
    gbti_interleaved_plan interleaved;
    gbti_simd_plan simd;
    gbti_narrow_forest narrow;
} gbti_layout;

/* The layout borrows the forest. `features` is the full width of a row, or 0 to rule out narrowing.
 * After a failure, its memory stays on the heap. */
static gbt_status gbti_make_layout(gbti_heap *heap, const gbti_forest *forest, size_t features,
                                   gbti_layout *layout, gbt_error *error) {
    if (forest->node_count > INT32_MAX) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "the model has %zu nodes; the most is %d",
                         forest->node_count, INT32_MAX);
    }
    memset(layout, 0, sizeof *layout);
    layout->forest = forest;
    GBTI_TRY(gbti_list_used_features(heap, forest, &layout->used, error));
    if (features > 2 * layout->used.count + GBTI_FEW_UNUSED_FEATURES) {
        GBTI_TRY(gbti_make_narrow_forest(heap, forest, &layout->used, &layout->narrow, error));
    }
    GBTI_TRY(gbti_plan_interleaved(heap, forest, &layout->used, &layout->interleaved, error));
    return gbti_plan_simd(heap, forest, &layout->used, &layout->simd, error);
}

/* The features to narrow a matrix to, or null if it is read at its full width. */
static const gbti_feature_list *gbti_narrowed_features(const gbti_layout *layout,
                                                       const gbt_matrix *x) {
    return gbti_is_sparse(x) && layout->narrow.columns ? &layout->used : NULL;
}
