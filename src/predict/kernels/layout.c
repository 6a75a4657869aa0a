/* A forest as the kernels want it. It is made once, when a model is loaded or trained. */

typedef struct gbti_layout {
    const gbti_forest *forest;
    gbti_feature_list used;
    gbti_walk_plan walk;
    gbti_sweep_plan sweep;
    gbti_narrow_forest narrow;
} gbti_layout;

/* The layout borrows the forest. `features` is the width that sparse rows may be narrowed from, or
 * 0. After a failure its parts are left for the heap to free. */
static gbt_status gbti_lay_out(gbti_heap *heap, const gbti_forest *forest, size_t features,
                               gbti_layout *layout, gbt_error *error) {
    if (forest->node_count > INT32_MAX) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "the model has %zu nodes; the most is %d",
                         forest->node_count, INT32_MAX);
    }
    memset(layout, 0, sizeof *layout);
    layout->forest = forest;
    GBTI_TRY(gbti_list_features(heap, forest, &layout->used, error));
    if (features > 2 * layout->used.count + GBTI_FEW_SPARE_FEATURES) {
        GBTI_TRY(gbti_narrow_the_forest(heap, forest, &layout->used, &layout->narrow, error));
    }
    GBTI_TRY(gbti_plan_walk(heap, forest, &layout->used, &layout->walk, error));
    return gbti_plan_sweep(heap, forest, &layout->used, &layout->sweep, error);
}

/* The features to narrow a matrix to, or null if it is read at its full width. */
static const gbti_feature_list *gbti_narrowing(const gbti_layout *layout, const gbt_matrix *x) {
    return gbti_is_sparse(x) && layout->narrow.ranks ? &layout->used : NULL;
}
