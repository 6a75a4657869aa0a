/* Sending a window of a matrix to the device, as floats with NaN for missing. */

static inline size_t gbti_chunk_rows(gbti_window window) {
    size_t row_bytes = window.columns * sizeof(float);
    return gbti_min(window.rows,
                    gbti_divide_up(gbti_staging_bytes(window.rows * row_bytes), row_bytes));
}

static void gbti_fill_chunk(const gbti_context *ctx, const gbt_matrix *x, gbti_window chunk,
                            float *values) {
    size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, chunk.columns * sizeof(float));
    gbti_on_host_threads(ctx, chunk.rows, grain, [&](size_t begin, size_t end) {
        gbti_window part = {chunk.first_row + begin, end - begin, chunk.first_column,
                            chunk.columns};
        ctx->copy_window(x, part, values + begin * chunk.columns);
    });
}

GBTI_KERNEL void gbti_transpose_kernel(const float *in, uint32_t rows, uint32_t columns, float *out,
                                       size_t column_stride) {
    for (size_t i : gbti_grid_items((size_t)rows * columns)) {
        uint32_t column = (uint32_t)i / rows;
        uint32_t row = (uint32_t)i % rows;
        out[column * column_stride + row] = in[row * columns + column];
    }
}

/* Fills `out` with the window, column-major. */
static void gbti_upload_columns(gbti_gpu *gpu, const gbti_context *ctx, const gbt_matrix *x,
                                gbti_window window, float *out) {
    if (gbti_is_on_gpu(x)) {
        gbti_convert_on_device(gpu, x, window, out);
        return;
    }
    const size_t max_count = gbti_chunk_rows(window);
    gbti_scratch scratch(gpu);
    auto *row_major = scratch.allocate<float>(max_count * window.columns);
    gbti_staging staging(gpu, max_count * window.columns * sizeof(float));
    for (size_t done = 0; done < window.rows; done += max_count) {
        auto *values = static_cast<float *>(staging.next());
        if (!values) {
            return;
        }
        const gbti_window chunk = {window.first_row + done, gbti_min(max_count, window.rows - done),
                                   window.first_column, window.columns};
        const size_t count = chunk.rows * chunk.columns;
        gbti_fill_chunk(ctx, x, chunk, values);
        gbti_to_device(gpu, row_major, values, count);
        gbti_launch(gpu, gbti_transpose_kernel, gbti_grid_for(gpu, count), row_major,
                    (uint32_t)chunk.rows, (uint32_t)chunk.columns, out + done, window.rows);
    }
}
