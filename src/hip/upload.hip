/* Sending a window of a matrix to the device, as floats with NaN for missing. */

static inline size_t gbti_chunk_rows(gbti_window window) {
    size_t row_bytes = window.columns * sizeof(float);
    return gbti_min(window.rows,
                    gbti_divide_up(gbti_chunk_bytes(window.rows * row_bytes), row_bytes));
}

static void gbti_fill_chunk(const gbti_host *host, const gbt_matrix *x, gbti_window chunk,
                            float *values) {
    size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, chunk.columns * sizeof(float));
    gbti_on_host_threads(host, chunk.rows, grain, [&](size_t begin, size_t end) {
        gbti_window part = {chunk.first_row + begin, end - begin, chunk.first_column,
                            chunk.columns};
        host->copy_window(x, part, values + begin * chunk.columns);
    });
}

/* Calls send(chunk, values) on each run of gbti_chunk_rows rows, to queue its copy. */
template <typename Send>
static void gbti_send_in_chunks(gbti_gpu *gpu, const gbti_host *host, const gbt_matrix *x,
                                gbti_window window, Send send) {
    const size_t most = gbti_chunk_rows(window);
    gbti_staging staging(gpu, most * window.columns * sizeof(float));
    for (size_t done = 0; done < window.rows; done += most) {
        auto *values = static_cast<float *>(staging.next());
        if (!values) {
            return;
        }
        gbti_window chunk = {window.first_row + done, gbti_min(most, window.rows - done),
                             window.first_column, window.columns};
        gbti_fill_chunk(host, x, chunk, values);
        send(chunk, values);
    }
}

GBTI_KERNEL void gbti_transpose_kernel(const float *in, uint32_t rows, uint32_t columns, float *out,
                                       size_t column_stride) {
    for (size_t cell : gbti_grid_items((size_t)rows * columns)) {
        uint32_t column = (uint32_t)cell / rows;
        uint32_t row = (uint32_t)cell % rows;
        out[column * column_stride + row] = in[row * columns + column];
    }
}

/* Fills `out` with the window, column after column. */
static void gbti_upload_columns(gbti_gpu *gpu, const gbti_host *host, const gbt_matrix *x,
                                gbti_window window, float *out) {
    if (gbti_is_on_gpu(x)) {
        gbti_convert_on_device(gpu, x, window, {out, 1, window.rows});
        return;
    }
    gbti_scratch scratch(gpu);
    float *landing = scratch.take<float>(gbti_chunk_rows(window) * window.columns);
    gbti_send_in_chunks(gpu, host, x, window, [&](gbti_window part, const float *values) {
        size_t cells = part.rows * part.columns;
        gbti_to_device(gpu, landing, values, cells);
        gbti_launch(gpu, gbti_transpose_kernel, gbti_grid_for(gpu, cells), landing,
                    (uint32_t)part.rows, (uint32_t)part.columns,
                    out + (part.first_row - window.first_row), window.rows);
    });
}
