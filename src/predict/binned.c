/* Taking binned rows through trees, on the CPU.
 *
 * The thresholds are mapped to bin indices (bins/thresholds.h). The prediction kernels then get
 * blocks of indices, for only the features that the trees test. They compare floats, which hold
 * every index exactly, and take NaN for missing. */

/* The bins or the model bins, as a source of indices. */
typedef struct gbti_index_source {
    const gbti_host_bins *binned; /* null if it is not used */
    /* For each histogram bin of a sparse feature that is tested, its column in a block plus 1; else
     * 0. */
    uint32_t *columns;
    size_t first_sparse_bin; /* where `columns` begins in a histogram */
    bool adds;               /* to the indices that the block has already */
} gbti_index_source;

/* It must not move. */
typedef struct gbti_binned_prediction {
    gbti_index_forest mapped; /* its nodes test the columns of a block, which `used` lists */
    gbti_feature_list used;
    gbti_index_source sources[2];
    gbti_computed_values blocks;
    gbti_layout layout;
} gbti_binned_prediction;

static void gbti_read_dense_indices(const gbti_index_source *source, uint32_t number,
                                    gbti_window window, float *out) {
    const gbti_binned_feature feature = source->binned->features[number];
    for (size_t i = 0; i < window.rows; i++) {
        uint32_t bin = gbti_dense_bin_at(&feature, window.first_row + i);
        float index = bin == feature.bins ? gbti_nan() : (float)bin;
        out[i * window.columns] = source->adds ? out[i * window.columns] + index : index;
    }
}

static void gbti_read_sparse_indices(const gbti_index_source *source, const gbti_group *group,
                                     const uint32_t *used, gbti_window window, float *out) {
    const uint32_t *columns =
        source->columns + (group->histogram_offset - source->first_sparse_bin);
    const uint32_t *starts = group->row_starts + window.first_row;
    for (size_t i = 0; i < window.rows; i++, out += window.columns) {
        for (uint32_t entry = starts[i]; entry < starts[i + 1]; entry++) {
            uint32_t bin = group->row_bins[entry];
            if (columns[bin] > 0) {
                uint32_t column = columns[bin] - 1;
                float index =
                    (float)(bin - source->binned->features[used[column]].histogram_offset);
                out[column] = source->adds ? out[column] + index : index;
            }
        }
    }
}

/* Rows are read roughly in order. So whoever finishes a page of a cache file releases it, and with
 * it the page before, which a slower thread may have come back to. */
static void gbti_release_finished_pages(const gbti_host_bins *binned, gbti_window window) {
    size_t page = window.first_row / GBTI_PAGE_ROWS;
    size_t end = (window.first_row + window.rows) / GBTI_PAGE_ROWS;
    if (end > page) {
        gbti_release_pages(binned, page - (page > 0), end);
    }
}

static void gbti_read_source(const gbti_index_source *source, const gbti_feature_list *used,
                             gbti_window window, float *out) {
    const gbti_host_bins *binned = source->binned;
    for (size_t column = 0; column < used->count; column++) {
        gbti_storage storage = binned->features[used->features[column]].storage;
        if (storage != GBTI_SPARSE && !(source->adds && storage == GBTI_NOT_STORED)) {
            gbti_read_dense_indices(source, used->features[column], window, out + column);
        }
    }
    for (size_t g = 0; g < binned->group_count; g++) {
        if (binned->groups[g].storage == GBTI_SPARSE) {
            gbti_read_sparse_indices(source, &binned->groups[g], used->features, window, out);
        }
    }
    gbti_release_finished_pages(binned, window);
}

/* The kernels always ask for whole rows. */
static void gbti_read_index_block(const void *context, gbti_window window, float *out) {
    const gbti_binned_prediction *prediction = (const gbti_binned_prediction *)context;
    gbti_fill_with_nan(out, window.rows * window.columns);
    for (size_t i = 0; i < GBTI_COUNT_OF(prediction->sources); i++) {
        if (prediction->sources[i].binned) {
            gbti_read_source(&prediction->sources[i], &prediction->used, window, out);
        }
    }
}

static gbt_status gbti_open_index_source(gbti_heap *heap, const gbti_host_bins *binned,
                                         const gbti_feature_list *used, gbti_index_source *source,
                                         gbt_error *error) {
    source->binned = binned;
    for (size_t g = 0; g < binned->group_count && binned->groups[g].storage != GBTI_SPARSE; g++) {
        source->first_sparse_bin += binned->groups[g].histogram_size;
    }
    GBTI_TRY(GBTI_CALLOC(heap, source->columns, binned->histogram_size - source->first_sparse_bin,
                         error));
    for (uint32_t column = 0; column < used->count; column++) {
        const gbti_binned_feature *feature = &binned->features[used->features[column]];
        if (feature->storage != GBTI_SPARSE) {
            continue;
        }
        size_t first = binned->groups[feature->group].histogram_offset + feature->histogram_offset;
        for (size_t bin = first; bin < first + feature->bins; bin++) {
            source->columns[bin - source->first_sparse_bin] = column + 1;
        }
    }
    return GBT_OK;
}

static gbt_status gbti_open_binned_prediction(gbti_heap *heap, gbti_binned_prediction *prediction,
                                              gbt_error *error) {
    const gbti_index_forest *mapped = &prediction->mapped;
    gbti_feature_list *used = &prediction->used;
    GBTI_TRY(gbti_list_used_features(heap, &mapped->forest, used, error));
    for (size_t i = 0; i < mapped->forest.node_count; i++) {
        gbti_node *node = &mapped->forest.nodes[i];
        uint32_t column = node->left ? gbti_inner_index(used, gbti_node_feature(node)) : 0;
        node->test = (node->test & ~GBTI_FEATURE_MASK) | column;
    }
    GBTI_TRY(gbti_open_index_source(heap, mapped->binned, used, &prediction->sources[0], error));
    if (mapped->model_bins) {
        gbti_index_source *second = &prediction->sources[1];
        second->adds = true;
        GBTI_TRY(gbti_open_index_source(heap, mapped->model_bins, used, second, error));
    }
    prediction->blocks.read = gbti_read_index_block;
    prediction->blocks.context = prediction;
    return gbti_make_layout(heap, &mapped->forest, 0, &prediction->layout, error);
}

static gbt_status gbti_run_binned_prediction(const gbt_model *model, const gbti_host_bins *binned,
                                             const gbti_forest *forest, gbti_predict_call *call,
                                             gbt_error *error) {
    gbti_binned_prediction prediction;
    memset(&prediction, 0, sizeof prediction);
    GBTI_TRY(gbti_map_trees_to_bins(call->ctx.heap, binned, forest, call->first_tree,
                                    call->end_tree, model != NULL, &prediction.mapped, error));
    call->first_tree = 0;
    call->end_tree = prediction.mapped.forest.tree_count;
    if (binned->rows == 0 || call->row_size == 0 || (!model && call->end_tree == 0)) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_open_binned_prediction(call->ctx.heap, &prediction, error));
    size_t columns = gbti_max(prediction.used.count, 1);
    call->x = gbti_computed_matrix(&prediction.blocks, binned->rows, columns);
    return gbti_predict_with_layout(model, &prediction.layout, call, error);
}

/* gbti_predict_with_layout for binned rows, which stand in for the call's matrix. `forest` is the
 * model's, if there is one. */
static gbt_status gbti_predict_on_bins(const gbt_model *model, const gbt_bins *bins,
                                       const gbti_forest *forest, gbti_predict_call call,
                                       gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(call.ctx.heap);
    call.ctx.heap = &scratch;
    gbt_status status = gbti_run_binned_prediction(model, &bins->indices, forest, &call, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* Adds the trees from `first` to before `end`, each times its weight, to row-major margins. */
static inline gbt_status gbti_add_trees_on_bins(const gbti_context *ctx, const gbt_bins *bins,
                                                const gbti_forest *forest, size_t first, size_t end,
                                                size_t outputs, float *margins, gbt_error *error) {
    gbti_predict_call call;
    memset(&call, 0, sizeof call);
    call.ctx = *ctx;
    call.first_tree = first;
    call.end_tree = end;
    call.output = GBT_OUTPUT_MARGIN;
    call.out = margins;
    call.row_size = outputs;
    return gbti_predict_on_bins(NULL, bins, forest, call, error);
}
