/* A whole matrix of raw values on the device, dense or sparse. */

/* Pads the end of a sparse row in place of stored values that are missing. */
#define GBTI_NO_COLUMN UINT32_MAX

struct gbti_hip_matrix {
    size_t rows;
    float *values; /* column-major, or by entry; null until it is uploaded */

    /* Null if it is dense. A row's columns ascend. */
    size_t *row_starts;
    uint32_t *entry_columns;
    size_t entries;
};

/* The first of a row's entries whose column is at least `column`, or else the row's end. */
GBTI_DEVICE size_t gbti_seek_column(const gbti_hip_matrix *x, size_t row, uint32_t column) {
    size_t start = x->row_starts[row];
    auto length = (uint32_t)(x->row_starts[row + 1] - start);
    return start + gbti_lower_bound(x->entry_columns + start, 0, length, column);
}

GBTI_DEVICE float gbti_value_at(const gbti_hip_matrix *x, size_t row, uint32_t column) {
    if (!x->row_starts) {
        return x->values[column * x->rows + row];
    }
    size_t entry = gbti_seek_column(x, row, column);
    bool present = entry < x->row_starts[row + 1] && x->entry_columns[entry] == column;
    return present ? x->values[entry] : gbti_nan();
}

/* Dense bins are faster, so they are used unless they take more memory than the raw entries. */
static inline bool gbti_is_too_sparse_for_table(size_t entries, size_t rows, size_t columns) {
    return entries * (sizeof(float) + sizeof(uint32_t)) < rows * columns;
}

static inline bool gbti_stays_sparse(const gbti_context *ctx, const gbt_matrix *x) {
    return gbti_is_sparse(x) &&
           gbti_is_too_sparse_for_table(ctx->stored_values(x), x->rows, x->columns);
}

/* Some rows of a sparse matrix in a pinned buffer. Row ends are offsets in the whole matrix. */
struct gbti_sparse_chunk {
    size_t first_row, rows;
    size_t first_entry, entries;
    size_t *row_ends;
    uint32_t *columns;
    float *values;
};

static inline size_t gbti_sparse_bytes(size_t rows, size_t entries) {
    return rows * sizeof(size_t) + entries * (sizeof(uint32_t) + sizeof(float));
}

/* Takes as many rows from `first_row` on as fit in the buffer. Any single row fits. */
static gbti_sparse_chunk gbti_lay_out_chunk(const gbti_context *ctx, const gbt_matrix *x,
                                            size_t first_row, size_t first_entry, void *buffer,
                                            size_t bytes) {
    const size_t rows = gbti_max_count_that_fits(x->rows - first_row, [&](size_t tried) {
        return gbti_sparse_bytes(tried, ctx->count_entries(x, first_row, tried)) <= bytes;
    });
    gbti_sparse_chunk chunk = {};
    chunk.first_row = first_row;
    chunk.rows = rows;
    chunk.first_entry = first_entry;
    chunk.entries = ctx->count_entries(x, first_row, rows);
    chunk.row_ends = static_cast<size_t *>(buffer);
    chunk.columns = reinterpret_cast<uint32_t *>(chunk.row_ends + rows);
    chunk.values = reinterpret_cast<float *>(chunk.columns + chunk.entries);
    return chunk;
}

static void gbti_fill_sparse_chunk(const gbti_context *ctx, const gbt_matrix *x,
                                   const gbti_sparse_chunk &chunk) {
    size_t row_bytes = gbti_sparse_bytes(chunk.rows, chunk.entries) / chunk.rows;
    size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, row_bytes);
    gbti_on_host_threads(ctx, chunk.rows, grain, [&](size_t begin, size_t end) {
        size_t entry = ctx->count_entries(x, chunk.first_row, begin);
        for (size_t i = begin; i < end; i++) {
            size_t row = chunk.first_row + i;
            size_t row_end = entry + ctx->count_entries(x, row, 1);
            entry += ctx->copy_entries(x, row, chunk.columns + entry, chunk.values + entry);
            for (; entry < row_end; entry++) {
                chunk.columns[entry] = GBTI_NO_COLUMN;
            }
            chunk.row_ends[i] = chunk.first_entry + row_end;
        }
    });
}

/* Appends a slice's entries to those that `matrix` has so far. */
static void gbti_upload_slice(gbti_gpu *gpu, const gbti_context *ctx, const gbti_slices &slices,
                              gbti_staging *staging, size_t bytes, gbti_hip_matrix *matrix) {
    for (size_t done = 0; done < slices.x.rows;) {
        void *buffer = staging->next();
        if (!buffer) {
            return;
        }
        gbti_sparse_chunk chunk =
            gbti_lay_out_chunk(ctx, &slices.x, done, matrix->entries, buffer, bytes);
        gbti_fill_sparse_chunk(ctx, &slices.x, chunk);
        size_t *row_ends = matrix->row_starts + slices.first_row + done + 1;
        gbti_to_device(gpu, row_ends, chunk.row_ends, chunk.rows);
        gbti_to_device(gpu, matrix->entry_columns + chunk.first_entry, chunk.columns,
                       chunk.entries);
        gbti_to_device(gpu, matrix->values + chunk.first_entry, chunk.values, chunk.entries);
        matrix->entries += chunk.entries;
        done += chunk.rows;
    }
}

static gbti_hip_matrix gbti_upload_sparse(gbti_gpu *gpu, const gbti_context *ctx,
                                          const gbt_matrix *x) {
    const size_t entries = ctx->stored_values(x);
    gbti_hip_matrix matrix = {x->rows, gbti_device_new<float>(gpu, entries),
                              gbti_device_zero(gpu, gbti_device_new<size_t>(gpu, x->rows + 1), 1),
                              gbti_device_new<uint32_t>(gpu, entries), 0};
    const size_t bytes = gbti_max(gbti_staging_bytes(gbti_sparse_bytes(x->rows, entries)),
                                  gbti_sparse_bytes(1, gbti_min(x->columns, entries)));
    gbti_staging staging(gpu, bytes);
    gbti_slices slices;
    if (!gbti_gpu_ok(gpu) || ctx->open_slices(ctx->heap, x, &slices, &gpu->failure) != GBT_OK) {
        return matrix;
    }
    while (gbti_gpu_ok(gpu) && ctx->next_slice(&slices)) {
        gbti_upload_slice(gpu, ctx, slices, &staging, bytes, &matrix);
    }
    gbti_free(ctx->heap, slices.cursors);
    return matrix;
}

static gbti_hip_matrix gbti_upload_matrix(gbti_gpu *gpu, const gbti_context *ctx,
                                          const gbt_matrix *x) {
    if (gbti_stays_sparse(ctx, x)) {
        return gbti_upload_sparse(gpu, ctx, x);
    }
    gbti_hip_matrix matrix = {x->rows, gbti_device_new<float>(gpu, x->rows * x->columns), nullptr,
                              nullptr, 0};
    gbti_upload_columns(gpu, ctx, x, {0, x->rows, 0, x->columns}, matrix.values);
    return matrix;
}

static void gbti_release_matrix(gbti_gpu *gpu, gbti_hip_matrix *matrix) {
    gbti_gpu_release(gpu, matrix->values);
    gbti_gpu_release(gpu, matrix->row_starts);
    gbti_gpu_release(gpu, matrix->entry_columns);
    *matrix = {};
}
