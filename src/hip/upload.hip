/* Sending a matrix to the device. The host's threads fill one pinned chunk while the other is on
 * its way, which is several times faster than a copy from ordinary memory. */

#define GBTI_CHUNK_CELLS GBTI_TUNED((size_t)1 << 21, 1024)
#define GBTI_CELLS_PER_FILL GBTI_TUNED((size_t)1 << 15, 128)

struct gbti_chunk {
    const gbti_host *host;
    const gbt_matrix *x;
    gbti_window window;
    float *values;      /* pinned, row-major */
    hipEvent_t emptied; /* when `values` may be filled again */
};

static void gbti_fill_chunk(void *context, size_t begin, size_t end, size_t /*worker*/) {
    const auto *chunk = static_cast<const gbti_chunk *>(context);
    gbti_window part = chunk->window;
    part.first_row += begin;
    part.rows = end - begin;
    chunk->host->copy_window(chunk->x, part, chunk->values + begin * part.columns);
}

static inline size_t gbti_chunk_rows(gbti_window window) {
    return gbti_min(window.rows, gbti_divide_up(GBTI_CHUNK_CELLS, window.columns));
}

/* Calls send(part, values) on each run of gbti_chunk_rows rows, to queue its copy. */
template <typename Send>
static void gbti_send_in_chunks(gbti_gpu *gpu, const gbti_host *host, const gbt_matrix *x,
                                gbti_window window, Send send) {
    size_t chunk_rows = gbti_chunk_rows(window);
    gbti_chunk chunks[2] = {{host, x, window, nullptr, nullptr},
                            {host, x, window, nullptr, nullptr}};
    for (size_t done = 0; done < window.rows; done += chunk_rows) {
        gbti_chunk *chunk = &chunks[done / chunk_rows % 2];
        if (chunk->emptied) {
            gbti_gpu_check(gpu, hipEventSynchronize(chunk->emptied), "copy memory");
        } else {
            chunk->values = gbti_pinned_new<float>(gpu, chunk_rows * window.columns);
            gbti_gpu_check(gpu, hipEventCreateWithFlags(&chunk->emptied, hipEventDisableTiming),
                           "create an event");
        }
        if (!gbti_gpu_ok(gpu)) {
            break;
        }
        chunk->window.first_row = window.first_row + done;
        chunk->window.rows = gbti_min(chunk_rows, window.rows - done);
        gbti_parallel_for(&host->pool, chunk->window.rows,
                          gbti_divide_up(GBTI_CELLS_PER_FILL, window.columns), gbti_fill_chunk,
                          chunk);
        send(chunk->window, chunk->values);
        gbti_gpu_check(gpu, hipEventRecord(chunk->emptied, gpu->stream), "record an event");
    }
    (void)gbti_gpu_wait(gpu, nullptr);
    for (const gbti_chunk &chunk : chunks) {
        gbti_gpu_release(gpu, chunk.values);
        if (chunk.emptied) {
            (void)hipEventDestroy(chunk.emptied);
        }
    }
}

/* Fills `out` with the window, row after row. */
static void gbti_upload_rows(gbti_gpu *gpu, const gbti_host *host, const gbt_matrix *x,
                             gbti_window window, float *out) {
    gbti_send_in_chunks(gpu, host, x, window, [&](gbti_window part, const float *values) {
        gbti_to_device(gpu, out + (part.first_row - window.first_row) * part.columns, values,
                       part.rows * part.columns);
    });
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
