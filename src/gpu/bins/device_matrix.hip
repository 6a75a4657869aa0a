/* Reading a matrix that the caller keeps in the GPU's memory. */

/* A thread reads this many neighbouring columns of a row, which often share a memory sector. */
#define GBTI_COLUMNS_PER_READER 8

/* A kernel that read any other pointer would crash, and leave the device unusable for the whole
 * process. */
static void gbti_check_device_pointer(gbti_gpu *gpu, const void *pointer, const char *what) {
    hipPointerAttribute_t found = {};
    bool known = hipPointerGetAttributes(&found, pointer) == hipSuccess;
    (void)hipGetLastError();
    if (gbti_gpu_ok(gpu) && (!known || !found.devicePointer || found.device != gpu->index)) {
        gbti_fail(&gpu->failure, GBT_ERROR_ARGUMENT,
                  "the matrix names GPU %d as its device, but %s are not in that memory",
                  gpu->index, what);
    }
}

/* Call this before a kernel reads the columns of `window`. The caller's streams may still be
 * writing them. */
static void gbti_await_matrix(gbti_gpu *gpu, const gbt_matrix *x, gbti_window window) {
    size_t arrays = x->layout == GBT_LAYOUT_COLUMNS ? window.columns : 1;
    for (size_t i = 0; i < arrays; i++) {
        gbti_check_device_pointer(gpu, gbti_matrix_column(x, window.first_column + i).values,
                                  "its values");
    }
    gbti_gpu_check(gpu, hipDeviceSynchronize(), "finish the work that was queued before");
}

/* A window of such a matrix, as kernels take it. */
struct gbti_device_window {
    gbti_window window;
    const gbt_column *columns; /* the window's own */
    double missing;
};

static gbti_device_window gbti_open_device_window(gbti_gpu *gpu, gbti_scratch *scratch,
                                                  const gbt_matrix *x, gbti_window window) {
    gbti_await_matrix(gpu, x, window);
    auto *columns = scratch->allocate<gbt_column>(window.columns);
    gbti_staging staging(gpu, window.columns * sizeof(gbt_column));
    if (auto *listed = static_cast<gbt_column *>(staging.next())) {
        for (size_t i = 0; i < window.columns; i++) {
            listed[i] = gbti_matrix_column(x, window.first_column + i);
        }
        gbti_to_device(gpu, columns, listed, window.columns);
    }
    return {window, columns, x->missing};
}

/* `row` and `column` count from the window's corner. */
GBTI_DEVICE float gbti_device_window_value(const gbti_device_window *x, size_t row, size_t column) {
    gbt_column from = x->columns[column];
    ptrdiff_t offset = (ptrdiff_t)(x->window.first_row + row) * from.stride;
    return gbti_load_float(static_cast<const char *>(from.values) + offset, from.type, x->missing);
}

GBTI_HOST_DEVICE size_t gbti_reader_count(gbti_window window) {
    return window.rows * gbti_divide_up(window.columns, GBTI_COLUMNS_PER_READER);
}

/* Calls visit(row, column, value) on this thread's share of the window. */
template <typename Visit>
GBTI_DEVICE void gbti_visit_device_window(const gbti_device_window *x, Visit visit) {
    for (size_t reader : gbti_grid_items(gbti_reader_count(x->window))) {
        size_t row = reader % x->window.rows;
        size_t first = reader / x->window.rows * GBTI_COLUMNS_PER_READER;
        size_t end = gbti_min(first + GBTI_COLUMNS_PER_READER, x->window.columns);
        for (size_t column = first; column < end; column++) {
            visit(row, column, gbti_device_window_value(x, row, column));
        }
    }
}

GBTI_KERNEL void gbti_convert_kernel(gbti_device_window x, float *out) {
    gbti_visit_device_window(&x, [&](size_t row, size_t column, float value) {
        out[column * x.window.rows + row] = value;
    });
}

/* Fills `out` with the window, column-major. */
static void gbti_convert_on_device(gbti_gpu *gpu, const gbt_matrix *x, gbti_window window,
                                   float *out) {
    gbti_scratch scratch(gpu);
    gbti_launch(gpu, gbti_convert_kernel, gbti_grid_for(gpu, gbti_reader_count(window)),
                gbti_open_device_window(gpu, &scratch, x, window), out);
}

/* Finds the first invalid value. Its position is counted from the end, so that 0 can mean none. */
GBTI_KERNEL void gbti_find_untrainable_kernel(gbti_device_window x, const uint32_t *category_limits,
                                              unsigned long long *values_from_end) {
    gbti_visit_device_window(&x, [&](size_t row, size_t column, float value) {
        uint32_t limit = category_limits ? category_limits[column] : 0;
        if (!gbti_is_missing(value) && !gbti_is_trainable(value, limit > 0, limit)) {
            unsigned long long left = (x.window.rows - row) * x.window.columns - column;
            atomicMax(values_from_end, left);
        }
    });
}

static gbti_located_value gbti_find_untrainable(gbti_gpu *gpu, const gbt_matrix *x,
                                                const uint32_t *category_limits) {
    gbti_scratch scratch(gpu);
    const gbti_window whole = {0, x->rows, 0, x->columns};
    const gbti_device_window window = gbti_open_device_window(gpu, &scratch, x, whole);
    const uint32_t *limits = scratch.clone(category_limits, x->columns);
    auto *values_from_end = scratch.zeroed<unsigned long long>(1);
    gbti_launch(gpu, gbti_find_untrainable_kernel, gbti_grid_for(gpu, gbti_reader_count(whole)),
                window, limits, values_from_end);
    const size_t position = x->rows * x->columns - gbti_fetch(gpu, values_from_end);
    gbti_located_value found = {position / x->columns, position % x->columns, 0};
    if (found.row < x->rows) {
        auto *value = scratch.allocate<float>(1);
        gbti_convert_on_device(gpu, x, {found.row, 1, found.column, 1}, value);
        found.value = gbti_fetch(gpu, value);
    }
    return found;
}

static gbt_status gbti_hip_find_untrainable(const gbti_context *ctx, const gbt_matrix *x,
                                            const uint32_t *category_limits,
                                            gbti_located_value *found, gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, x->device.index, ctx->heap, error));
    gbti_device_guard guard(&gpu);
    *found = gbti_find_untrainable(&gpu, x, category_limits);
    gbti_gpu_close(&gpu);
    return gbti_gpu_status(&gpu, error);
}

gbt_status gbti_hip_download(gbti_heap *heap, const gbt_matrix *x, const char *what, void *to,
                             const void *from, size_t bytes, gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, x->device.index, heap, error));
    gbti_device_guard guard(&gpu);
    gbti_check_device_pointer(&gpu, from, what);
    gbti_gpu_check(&gpu, hipDeviceSynchronize(), "finish the work that was queued before");
    gbti_queue_copy(&gpu, to, from, bytes, hipMemcpyDeviceToHost);
    gbti_gpu_close(&gpu);
    return gbti_gpu_status(&gpu, error);
}
