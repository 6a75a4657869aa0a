/* Filling the host's groups from indices that a GPU has made (bins/packed.h). */

typedef struct gbti_unpack_job {
    const gbti_packed_bins *table;
    const gbti_host_bins *binned;
} gbti_unpack_job;

static void gbti_unpack_dense_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_unpack_job *job = (const gbti_unpack_job *)context;
    uint16_t bins[GBTI_STRIP_ROWS];
    (void)worker;
    for (size_t f = 0; f < job->binned->cuts.features; f++) {
        const gbti_binned_feature *feature = &job->binned->features[f];
        if (feature->storage == GBTI_NOT_STORED) {
            continue;
        }
        for (size_t row = begin; row < end; row++) {
            bins[row - begin] = (uint16_t)gbti_packed_bin_at(job->table, row, f);
        }
        gbti_store_feature_bins(feature, begin, bins, end - begin);
    }
}

/* A feature's next place in the lists stands one on in `entry_starts`. */
static void gbti_append_entry(const gbti_host_bins *binned, size_t feature, size_t row,
                              size_t bin) {
    size_t to = (size_t)binned->entry_starts[feature + 1]++;
    binned->entry_rows[to] = (uint32_t)row;
    binned->entry_bins[to] = (uint16_t)bin;
}

static void gbti_list_dense_table(const gbti_packed_bins *table, const gbti_host_bins *binned) {
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t f = 0; f < binned->cuts.features; f++) {
            uint32_t bin = gbti_packed_bin_at(table, row, f);
            if (bin != binned->features[f].bins) {
                gbti_append_entry(binned, f, row, bin);
            }
        }
    }
}

static gbt_status gbti_list_sparse_table(gbti_heap *heap, const gbti_packed_bins *table,
                                         const gbti_host_bins *binned, gbt_error *error) {
    const size_t *starts = binned->cuts.starts;
    uint32_t *feature_of_bin = NULL;
    GBTI_TRY(GBTI_RESERVE(heap, feature_of_bin, starts[binned->cuts.features], error));
    for (uint32_t f = 0; f < binned->cuts.features; f++) {
        for (size_t bin = starts[f]; bin < starts[f + 1]; bin++) {
            feature_of_bin[bin] = f;
        }
    }
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t entry = table->row_starts[row]; entry < table->row_starts[row + 1]; entry++) {
            uint32_t bin = table->entry_bins[entry];
            uint32_t f = feature_of_bin[bin];
            gbti_append_entry(binned, f, row, bin - starts[f]);
        }
    }
    gbti_free(heap, feature_of_bin);
    return GBT_OK;
}

/* The GPU may have packed a sparse matrix either way. */
static gbt_status gbti_unpack_sparse(const gbti_context *ctx, const gbti_device_binning *made,
                                     gbti_host_bins *binned, gbt_error *error) {
    size_t entries = 0;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, binned->entry_starts, binned->cuts.features + 1, error));
    for (size_t f = 0; f < binned->cuts.features; f++) {
        binned->entry_starts[f + 1] = entries;
        entries += made->present[f];
    }
    GBTI_TRY(GBTI_RESERVE(ctx->heap, binned->entry_rows, entries, error));
    GBTI_TRY(GBTI_RESERVE(ctx->heap, binned->entry_bins, entries, error));
    if (made->table.dense) {
        gbti_list_dense_table(&made->table, binned);
    } else {
        GBTI_TRY(gbti_list_sparse_table(ctx->heap, &made->table, binned, error));
    }
    return gbti_fill_groups_from_entries(ctx, binned, error);
}

/* `binned` is laid out for the same cuts. Its storage comes from the context's heap. */
static gbt_status gbti_unpack_bins(const gbti_context *ctx, const gbti_device_binning *made,
                                   gbti_host_bins *binned, gbt_error *error) {
    if (binned->sparse) {
        return gbti_unpack_sparse(ctx, made, binned, error);
    }
    GBTI_TRY(gbti_make_storage(ctx->heap, binned, error));
    gbti_unpack_job job = {&made->table, binned};
    gbti_pool pool =
        gbti_pool_for_work(&ctx->pool, gbti_saturating_mul(binned->rows, binned->cuts.features));
    gbti_parallel_for(&pool, binned->rows, GBTI_STRIP_ROWS, gbti_unpack_dense_rows, &job);
    return GBT_OK;
}
