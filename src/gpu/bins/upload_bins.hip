/* Sending finished bins to the device. The host's threads repack its groups as bins/packed.h
 * describes, a chunk of rows at a time. */

/* An upper bound for a whole table, and an estimate for a subset of one. */
static size_t gbti_estimate_present_values(const gbti_host_bins *binned) {
    size_t values = 0;
    for (size_t f = 0; f < binned->cuts.features; f++) {
        const gbti_binned_feature *feature = &binned->features[f];
        values += feature->storage == GBTI_SPARSE ? 0 : gbti_min(feature->present, binned->rows);
    }
    for (size_t g = 0; g < binned->group_count; g++) {
        values += binned->groups[g].storage == GBTI_SPARSE ? binned->groups[g].entries : 0;
    }
    return values;
}

static bool gbti_bins_stay_sparse(const gbti_host_bins *binned) {
    const size_t features = binned->cuts.features;
    return binned->sparse && binned->cuts.starts[features] <= UINT32_MAX &&
           gbti_is_too_sparse_for_table(gbti_estimate_present_values(binned), binned->rows,
                                        features);
}

/* The bytes of one index in a dense table. */
static uint32_t gbti_packed_index_bytes(const gbti_host_bins *binned) {
    for (size_t f = 0; f < binned->cuts.features; f++) {
        if (binned->features[f].storage != GBTI_ONE_BYTE && binned->features[f].bins > UINT8_MAX) {
            return 2;
        }
    }
    return 1;
}

/* Estimates the device memory that the bins take. */
static inline size_t gbti_uploaded_bin_bytes(const gbti_host_bins *binned) {
    if (gbti_bins_stay_sparse(binned)) {
        return gbti_estimate_present_values(binned) * sizeof(uint32_t) +
               binned->rows * sizeof(size_t);
    }
    return binned->rows *
           gbti_hip_row_bytes(binned->cuts.features, gbti_packed_index_bytes(binned));
}

static void gbti_release_uploaded_rows(const gbti_host_bins *binned, size_t first, size_t end) {
    if (binned->cache) {
        binned->release_rows(binned, first, end);
    }
}

/* Calls visit(feature, bin) on a row's values in the sparse groups, in the order of the features.
 */
template <typename Visit>
static void gbti_visit_sparse_groups(const gbti_host_bins *binned, size_t row, Visit visit) {
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        if (group->storage != GBTI_SPARSE) {
            continue;
        }
        for (size_t entry = group->row_starts[row]; entry < group->row_starts[row + 1]; entry++) {
            const uint32_t bin = group->row_bins[entry];
            const uint32_t f = gbti_feature_of_group_bin(binned, group, bin);
            visit(f, bin - (uint32_t)binned->features[f].histogram_offset);
        }
    }
}

/* `out` is where row `begin` goes, and rows are `stride` indices apart. */
template <typename Index>
static void gbti_pack_dense_rows(const gbti_host_bins *binned, size_t begin, size_t end, Index *out,
                                 size_t stride) {
    memset(out, 0, (end - begin) * stride * sizeof *out);
    for (size_t f = 0; f < binned->cuts.features; f++) {
        const gbti_binned_feature feature = binned->features[f];
        const bool sparse = feature.storage == GBTI_SPARSE;
        for (size_t row = begin; row < end; row++) {
            out[(row - begin) * stride + f] =
                (Index)(sparse ? feature.bins : gbti_dense_bin_at(&feature, row));
        }
    }
    for (size_t row = begin; binned->sparse && row < end; row++) {
        Index *indices = out + (row - begin) * stride;
        gbti_visit_sparse_groups(binned, row,
                                 [&](uint32_t f, uint32_t bin) { indices[f] = (Index)bin; });
    }
}

template <typename Index>
static gbti_packed_bins gbti_upload_dense_bins(gbti_gpu *gpu, const gbti_context *ctx,
                                               const gbti_host_bins *binned) {
    const size_t row_bytes = gbti_hip_row_bytes(binned->cuts.features, sizeof(Index));
    const size_t bytes = binned->rows * row_bytes;
    const gbti_packed_bins table = {binned->rows, gbti_device_new<uint8_t>(gpu, bytes),
                                    row_bytes,    sizeof(Index),
                                    nullptr,      nullptr};
    const size_t stride = row_bytes / sizeof(Index);
    const size_t chunk_rows = gbti_divide_up(gbti_staging_bytes(bytes), row_bytes);
    const size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, row_bytes);
    gbti_staging staging(gpu, chunk_rows * row_bytes);
    for (size_t first = 0; first < binned->rows; first += chunk_rows) {
        auto *buffer = static_cast<Index *>(staging.next());
        if (!buffer) {
            break;
        }
        const size_t rows = gbti_min(chunk_rows, binned->rows - first);
        gbti_on_host_threads(ctx, rows, grain, [&](size_t begin, size_t end) {
            gbti_pack_dense_rows(binned, first + begin, first + end, buffer + begin * stride,
                                 stride);
        });
        gbti_to_device(gpu, table.dense + first * row_bytes, reinterpret_cast<uint8_t *>(buffer),
                       rows * row_bytes);
        gbti_release_uploaded_rows(binned, first, first + rows);
    }
    return table;
}

struct gbti_sparse_packer {
    const gbti_context *ctx;
    const gbti_host_bins *binned;
    uint32_t *dense_features; /* those with values that are not stored sparsely, then UINT32_MAX */
    size_t *row_starts;
};

/* Calls visit(feature, bin) on all of a row's present values, in the order of the features. */
template <typename Visit>
static void gbti_visit_binned_row(const gbti_sparse_packer *packer, size_t row, Visit visit) {
    const uint32_t *next = packer->dense_features;
    auto visit_dense_below = [&](uint32_t end) {
        for (; *next < end; next++) {
            const gbti_binned_feature *feature = &packer->binned->features[*next];
            const uint32_t bin = gbti_dense_bin_at(feature, row);
            if (bin != feature->bins) {
                visit(*next, bin);
            }
        }
    };
    gbti_visit_sparse_groups(packer->binned, row, [&](uint32_t f, uint32_t bin) {
        visit_dense_below(f);
        visit(f, bin);
    });
    visit_dense_below(UINT32_MAX);
}

#define GBTI_SPARSE_ROWS_PER_FILL GBTI_TUNED(512, 7)
#define GBTI_COUNTED_ROWS_AT_ONCE GBTI_TUNED((size_t)1 << 17, 50)

static void gbti_find_packed_row_starts(const gbti_sparse_packer *packer) {
    const gbti_host_bins *binned = packer->binned;
    for (size_t first = 0; first < binned->rows; first += GBTI_COUNTED_ROWS_AT_ONCE) {
        const size_t rows = gbti_min(GBTI_COUNTED_ROWS_AT_ONCE, binned->rows - first);
        gbti_on_host_threads(packer->ctx, rows, GBTI_SPARSE_ROWS_PER_FILL,
                             [&](size_t begin, size_t end) {
                                 for (size_t row = first + begin; row < first + end; row++) {
                                     gbti_visit_binned_row(packer, row, [&](uint32_t, uint32_t) {
                                         packer->row_starts[row + 1]++;
                                     });
                                 }
                             });
        gbti_release_uploaded_rows(binned, first, first + rows);
    }
    for (size_t row = 0; row < binned->rows; row++) {
        packer->row_starts[row + 1] += packer->row_starts[row];
    }
}

static void gbti_pack_sparse_rows(const gbti_sparse_packer *packer, size_t first, size_t rows,
                                  uint32_t *out) {
    const size_t *first_bins = packer->binned->cuts.starts;
    const size_t *starts = packer->row_starts + first;
    gbti_on_host_threads(packer->ctx, rows, GBTI_SPARSE_ROWS_PER_FILL,
                         [&](size_t begin, size_t end) {
                             uint32_t *next = out + (starts[begin] - starts[0]);
                             for (size_t row = first + begin; row < first + end; row++) {
                                 gbti_visit_binned_row(packer, row, [&](uint32_t f, uint32_t bin) {
                                     *next++ = (uint32_t)first_bins[f] + bin;
                                 });
                             }
                         });
}

static gbti_packed_bins gbti_send_sparse_bins(gbti_gpu *gpu, const gbti_sparse_packer *packer) {
    const gbti_host_bins *binned = packer->binned;
    const size_t *starts = packer->row_starts;
    const size_t entries = starts[binned->rows];
    gbti_packed_bins table = {};
    table.rows = binned->rows;
    table.row_starts = gbti_device_clone(gpu, starts, binned->rows + 1);
    table.entry_bins = gbti_device_new<uint32_t>(gpu, entries);
    const size_t chunk_entries =
        gbti_max(gbti_staging_bytes(entries * sizeof(uint32_t)) / sizeof(uint32_t),
                 gbti_min(binned->cuts.features, entries));
    gbti_staging staging(gpu, chunk_entries * sizeof(uint32_t));
    for (size_t first = 0; first < binned->rows;) {
        auto *buffer = static_cast<uint32_t *>(staging.next());
        if (!buffer) {
            break;
        }
        const size_t rows = gbti_max_count_that_fits(binned->rows - first, [&](size_t tried) {
            return starts[first + tried] - starts[first] <= chunk_entries;
        });
        gbti_pack_sparse_rows(packer, first, rows, buffer);
        gbti_to_device(gpu, table.entry_bins + starts[first], buffer,
                       starts[first + rows] - starts[first]);
        gbti_release_uploaded_rows(binned, first, first + rows);
        first += rows;
    }
    return table;
}

static gbt_status gbti_upload_sparse_bins(gbti_gpu *gpu, gbti_heap *scratch,
                                          gbti_sparse_packer *packer, gbti_packed_bins *table,
                                          gbt_error *error) {
    const gbti_host_bins *binned = packer->binned;
    GBTI_TRY(GBTI_CALLOC(scratch, packer->dense_features, binned->cuts.features + 1, error));
    GBTI_TRY(GBTI_CALLOC(scratch, packer->row_starts, binned->rows + 1, error));
    uint32_t *next = packer->dense_features;
    for (uint32_t f = 0; f < binned->cuts.features; f++) {
        if (binned->features[f].storage != GBTI_SPARSE && binned->features[f].present > 0) {
            *next++ = f;
        }
    }
    *next = UINT32_MAX;
    gbti_find_packed_row_starts(packer);
    *table = gbti_send_sparse_bins(gpu, packer);
    return gbti_gpu_status(gpu, error);
}

/* Does nothing if `table`, which starts out zeroed, has the bins already. */
static gbt_status gbti_upload_bins(gbti_gpu *gpu, const gbti_context *ctx,
                                   const gbti_host_bins *binned, gbti_packed_bins *table,
                                   gbt_error *error) {
    if (table->dense || table->row_starts) {
        return GBT_OK;
    }
    if (!gbti_bins_stay_sparse(binned)) {
        *table = gbti_packed_index_bytes(binned) == 1
                     ? gbti_upload_dense_bins<uint8_t>(gpu, ctx, binned)
                     : gbti_upload_dense_bins<uint16_t>(gpu, ctx, binned);
        return gbti_gpu_status(gpu, error);
    }
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_sparse_packer packer = {ctx, binned, nullptr, nullptr};
    gbt_status status = gbti_upload_sparse_bins(gpu, &scratch, &packer, table, error);
    gbti_heap_destroy(&scratch);
    return status;
}
