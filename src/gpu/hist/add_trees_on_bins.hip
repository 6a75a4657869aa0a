/* Adding trees to the margins of binned rows, with their thresholds mapped to bin indices as in
 * bins/thresholds.h. */

/* A table of indices as the kernel reads it. */
struct gbti_index_table {
    gbti_packed_bins bins;
    const size_t *first_bins; /* each feature's, and then the total; null if the table is unused */
};

/* What a binned data set needs on the device for this, besides its bins. Zero-initialise it. */
struct gbti_hip_bin_scoring {
    size_t *first_bins;
    gbti_packed_bins model_bins; /* uploaded only once a tree needs them */
    size_t *first_model_bins;
};

/* Returns whether the row has a value of the feature, and then sets `index`. */
GBTI_DEVICE bool gbti_find_bin_index(const gbti_index_table *table, size_t row, uint32_t feature,
                                     uint32_t *index) {
    const size_t first = table->first_bins[feature];
    const size_t bins = table->first_bins[feature + 1] - first;
    if (table->bins.dense) {
        *index = gbti_packed_bin_at(&table->bins, row, feature);
        return *index < bins;
    }
    const uint32_t *entries = table->bins.entry_bins + table->bins.row_starts[row];
    const auto length = (uint32_t)(table->bins.row_starts[row + 1] - table->bins.row_starts[row]);
    const uint32_t entry = gbti_lower_bound(entries, 0, length, (uint32_t)first);
    *index = entry < length ? entries[entry] - (uint32_t)first : UINT32_MAX;
    return *index < bins;
}

/* Returns the value that a mapped split compares: the sum of the row's indices in both tables, or
 * NaN for missing. The model bins hold nothing for a feature that has no thresholds in them. */
GBTI_DEVICE float gbti_split_test_value(const gbti_index_table *table,
                                        const gbti_index_table *model_table, size_t row,
                                        uint32_t feature) {
    uint32_t index = 0;
    uint32_t model_index = 0;
    if (!gbti_find_bin_index(table, row, feature, &index)) {
        return gbti_nan();
    }
    const bool has_model_index =
        model_table->first_bins && gbti_find_bin_index(model_table, row, feature, &model_index);
    return (float)(has_model_index ? index + model_index : index);
}

GBTI_KERNEL void gbti_add_trees_on_bins_kernel(gbti_forest forest, gbti_index_table table,
                                               gbti_index_table model_table, gbti_hip_dataset set) {
    for (size_t row : gbti_grid_items(table.bins.rows)) {
        for (size_t i = 0; i < forest.tree_count; i++) {
            const gbti_tree *tree = &forest.trees[i];
            const uint32_t leaf = gbti_find_leaf_with(&forest, tree, [&](uint32_t feature) {
                return gbti_split_test_value(&table, &model_table, row, feature);
            });
            gbti_add_leaf(&forest, tree, leaf, tree->weight,
                          set.margins + row * set.objective.outputs);
        }
    }
}

/* Uploads whichever of `bins` and `first_bins` is not on the device yet. */
static gbt_status gbti_open_index_table(gbti_gpu *gpu, const gbti_context *ctx,
                                        const gbti_host_bins *binned, gbti_packed_bins *bins,
                                        size_t **first_bins, gbti_index_table *table,
                                        gbt_error *error) {
    GBTI_TRY(gbti_upload_bins(gpu, ctx, binned, bins, error));
    if (!*first_bins) {
        *first_bins = gbti_device_clone(gpu, binned->cuts.starts, binned->cuts.features + 1);
    }
    *table = {*bins, *first_bins};
    return GBT_OK;
}

static gbt_status gbti_add_mapped_trees(gbti_gpu *gpu, const gbti_context *ctx,
                                        const gbti_index_forest *mapped, gbti_packed_bins *bins,
                                        gbti_hip_bin_scoring *scoring, const gbti_hip_dataset *set,
                                        gbt_error *error) {
    gbti_index_table table = {};
    gbti_index_table model_table = {};
    GBTI_TRY(
        gbti_open_index_table(gpu, ctx, mapped->binned, bins, &scoring->first_bins, &table, error));
    if (mapped->model_bins) {
        GBTI_TRY(gbti_open_index_table(gpu, ctx, mapped->model_bins, &scoring->model_bins,
                                       &scoring->first_model_bins, &model_table, error));
    }
    gbti_scratch scratch(gpu);
    gbti_forest forest = mapped->forest;
    forest.trees = scratch.clone(forest.trees, forest.tree_count);
    forest.nodes = scratch.clone(forest.nodes, forest.node_count);
    forest.sets = scratch.clone(forest.sets, forest.set_words);
    forest.leaf_values = scratch.clone(forest.leaf_values, forest.leaf_value_count);
    gbti_launch(gpu, gbti_add_trees_on_bins_kernel, gbti_grid_for(gpu, table.bins.rows), forest,
                table, model_table, *set);
    return gbti_gpu_wait(gpu, error);
}

/* The back end's add_trees for a binned data set. `bins` is its table, or still zeroed. */
static gbt_status gbti_hip_add_trees_on_bins(gbti_gpu *gpu, const gbti_context *ctx,
                                             const gbt_bins *host, const gbti_forest *forest,
                                             size_t first, size_t end, gbti_packed_bins *bins,
                                             gbti_hip_bin_scoring *scoring,
                                             const gbti_hip_dataset *set, gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_index_forest mapped;
    gbt_status status =
        gbti_map_trees_to_bins(&scratch, &host->indices, forest, first, end, false, &mapped, error);
    if (status == GBT_OK && mapped.forest.tree_count > 0) {
        status = gbti_add_mapped_trees(gpu, ctx, &mapped, bins, scoring, set, error);
    }
    gbti_heap_destroy(&scratch);
    return status;
}
