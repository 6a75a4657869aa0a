/* Checking a matrix, and reading its values as floats. */

/* Rows are numbered in 32 bits, and a node keeps three flags beside its feature. */
#define GBTI_MAX_ROWS 0x7fffffffu
#define GBTI_MAX_COLUMNS GBTI_FEATURE_MASK

/* Values that overlap come from a stride that was counted in items and not in bytes. */
static bool gbti_stride_overlaps(ptrdiff_t stride, gbt_type type, size_t count) {
    ptrdiff_t size = (ptrdiff_t)gbti_type_size(type);
    return count > 1 && stride != 0 && stride > -size && stride < size;
}

static gbt_status gbti_check_column(const gbt_matrix *x, size_t index, gbt_error *error) {
    const gbt_column *column = &x->column_list[index];
    if (!column->values || !gbti_is_type(column->type)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "column %zu of the matrix has %s", index,
                         column->values ? "no gbt_type" : "a null pointer for its values");
    }
    if ((column->stride == 0 && x->rows > 1) ||
        gbti_stride_overlaps(column->stride, column->type, x->rows)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "column %zu of the matrix has a stride of %d; give the bytes from one row "
                         "to the next, or GBT_CONSTANT_STRIDE if all rows share one value",
                         index, (int)column->stride);
    }
    return GBT_OK;
}

static gbt_status gbti_check_column_list(const gbt_matrix *x, gbt_error *error) {
    GBTI_TRY(gbti_require(x->column_list, "the matrix's list of columns", error));
    for (size_t i = 0; i < x->columns; i++) {
        GBTI_TRY(gbti_check_column(x, i, error));
    }
    return GBT_OK;
}

static gbt_status gbti_check_strides(const gbt_matrix *x, gbt_error *error) {
    if (x->layout == GBT_LAYOUT_DENSE &&
        (gbti_stride_overlaps(x->row_stride, x->type, x->rows) ||
         gbti_stride_overlaps(x->column_stride, x->type, x->columns))) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the matrix has a stride below the %zu bytes of a value; strides count "
                         "bytes",
                         gbti_type_size(x->type));
    }
    return GBT_OK;
}

static gbt_status gbti_check_matrix_device(const gbt_matrix *x, gbt_error *error) {
    if ((x->device.kind != GBT_CPU && x->device.kind != GBT_GPU) || x->device.index < 0) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the matrix's device is not a known one");
    }
    if (gbti_is_on_gpu(x) && x->layout == GBT_LAYOUT_ARROW) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "Arrow batches must be in the host's memory");
    }
    return GBT_OK;
}

/* Accepts a matrix on any device. It takes constant time for a dense matrix, and one pass over the
 * indices of a sparse one. */
static gbt_status gbti_matrix_check_anywhere(const gbt_matrix *x, gbt_error *error) {
    if (x->columns == 0 || x->columns > GBTI_MAX_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the matrix has %zu columns; it needs 1 to %u",
                         x->columns, GBTI_MAX_COLUMNS);
    }
    if ((unsigned)x->layout > GBT_LAYOUT_ARROW || !gbti_is_type(x->type)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the matrix's layout or type is not a known one");
    }
    GBTI_TRY(gbti_check_matrix_device(x, error));
    if (x->rows == 0) {
        return GBT_OK;
    }
    if (gbti_is_sparse(x)) {
        return gbti_check_sparse(x, error);
    }
    GBTI_TRY(gbti_check_strides(x, error));
    return x->layout == GBT_LAYOUT_COLUMNS
               ? gbti_check_column_list(x, error)
               : gbti_require(x->values, "the matrix's values pointer", error);
}

/* Every device can read the host's memory, and a GPU its own. */
static inline gbt_status gbti_check_readable(const gbt_matrix *x, gbt_device reader,
                                             gbt_error *error) {
    if (gbti_is_on_gpu(x) && (reader.kind != GBT_GPU || reader.index != x->device.index)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the matrix is in the memory of GPU %d, and this work is not done there",
                         x->device.index);
    }
    return GBT_OK;
}

static inline gbt_status gbti_check_on_host(const gbt_matrix *x, gbt_error *error) {
    gbt_device host = {GBT_CPU, 0};
    return gbti_check_readable(x, host, error);
}

/* Also requires the matrix to be in the host's memory, as the functions below do. */
static inline gbt_status gbti_matrix_check(const gbt_matrix *x, gbt_error *error) {
    GBTI_TRY(gbti_matrix_check_anywhere(x, error));
    return gbti_check_on_host(x, error);
}

/* Reading down the columns, this many rows at a time keeps the rows being written in the cache. */
#define GBTI_CONVERTED_ROWS GBTI_TUNED(128, 3)

static void gbti_convert_by_columns(const gbt_matrix *x, gbti_window window, float *out) {
    for (size_t done = 0; done < window.rows; done += GBTI_CONVERTED_ROWS) {
        for (size_t i = 0; i < window.columns; i++) {
            gbt_column column = gbti_matrix_column(x, window.first_column + i);
            gbti_strided_floats to = {out + done * window.columns + i,
                                      gbti_min(GBTI_CONVERTED_ROWS, window.rows - done),
                                      window.columns};
            gbti_convert(gbti_column_from(column, window.first_row + done), x->missing, to);
        }
    }
}

static void gbti_convert_by_rows(const gbt_matrix *x, gbti_window window, float *out) {
    gbt_column first = gbti_matrix_column(x, window.first_column);
    for (size_t i = 0; i < window.rows; i++) {
        gbt_column row = gbti_column_from(first, window.first_row + i);
        row.stride = x->column_stride;
        gbti_strided_floats to = {out + i * window.columns, window.columns, 1};
        gbti_convert(row, x->missing, to);
    }
}

/* What the `values` of a GBTI_LAYOUT_COMPUTED matrix points to. */
typedef struct gbti_computed_values {
    void (*read)(const void *context, gbti_window window, float *out);
    const void *context;
} gbti_computed_values;

static inline gbt_matrix gbti_computed_matrix(const gbti_computed_values *values, size_t rows,
                                              size_t columns) {
    gbt_matrix x = gbti_matrix_make(GBTI_LAYOUT_COMPUTED, rows, columns);
    x.values = values;
    return x;
}

static void gbti_convert_window(const gbt_matrix *x, gbti_window window, float *out) {
    if (gbti_is_sparse(x)) {
        gbti_copy_sparse_window(x, window, out);
    } else if (x->layout == GBTI_LAYOUT_COMPUTED) {
        const gbti_computed_values *values = (const gbti_computed_values *)x->values;
        values->read(values->context, window, out);
    } else if (x->layout == GBT_LAYOUT_ARROW) {
        gbti_copy_batches_window(x, window, out);
    } else if (x->layout == GBT_LAYOUT_DENSE && llabs(x->column_stride) <= llabs(x->row_stride)) {
        gbti_convert_by_rows(x, window, out);
    } else {
        gbti_convert_by_columns(x, window, out);
    }
}

/* Whether the rows can be used in place, as arrays of floats with NaN for missing. */
static inline bool gbti_is_row_major_floats(const gbt_matrix *x) {
    size_t misalignment = ((uintptr_t)x->values | (size_t)x->row_stride) % sizeof(float);
    return x->layout == GBT_LAYOUT_DENSE && x->type == GBT_F32 && misalignment == 0 &&
           x->column_stride == (ptrdiff_t)sizeof(float) && x->row_stride >= 0 &&
           gbti_is_missing((float)x->missing);
}

/* Floats with NaN for missing; row r starts at values + r * stride. */
typedef struct gbti_tile {
    const float *values;
    size_t stride;
} gbti_tile;

/* Points into the matrix if it holds row-major floats, and else converts the window into `scratch`,
 * which has room for it. Converting rounds, so it needs the standard floating-point mode. */
static inline gbti_tile gbti_matrix_tile(const gbt_matrix *x, gbti_window window, float *scratch) {
    gbti_tile tile = {scratch, window.columns};
    if (gbti_is_row_major_floats(x)) {
        tile.stride = (size_t)x->row_stride / sizeof(float);
        tile.values =
            (const float *)x->values + window.first_row * tile.stride + window.first_column;
    } else {
        gbti_convert_window(x, window, scratch);
    }
    return tile;
}

static inline void gbti_matrix_copy_window(const gbt_matrix *x, gbti_window window, float *out) {
    gbti_tile tile = gbti_matrix_tile(x, window, out);
    for (size_t row = 0; tile.values != out && row < window.rows; row++) {
        memcpy(out + row * window.columns, tile.values + row * tile.stride,
               window.columns * sizeof(float));
    }
}

static inline void gbti_matrix_copy_rows(const gbt_matrix *x, size_t first, size_t count,
                                         float *out) {
    gbti_window window = {first, count, 0, x->columns};
    gbti_matrix_copy_window(x, window, out);
}

/* The present values of one row, with room for a whole row. */
typedef struct gbti_row_entries {
    uint32_t *columns;
    float *values;
} gbti_row_entries;

static inline gbt_status gbti_alloc_row_entries(gbti_heap *heap, size_t columns,
                                                gbti_row_entries *entries, gbt_error *error) {
    entries->columns = GBTI_NEW(heap, uint32_t, columns);
    entries->values = GBTI_NEW(heap, float, columns);
    return entries->columns && entries->values ? GBT_OK : gbti_out_of_memory(heap, error);
}

/* Returns how many there are. `x` is not CSC. */
static inline size_t gbti_matrix_row_entries(const gbt_matrix *x, size_t row,
                                             gbti_row_entries out) {
    if (x->layout == GBT_LAYOUT_CSR) {
        return gbti_copy_line(x, row, out.columns, out.values);
    }
    gbti_matrix_copy_rows(x, row, 1, out.values);
    size_t count = 0;
    for (uint32_t column = 0; column < x->columns; column++) {
        out.columns[count] = column;
        out.values[count] = out.values[column];
        count += !gbti_is_missing(out.values[column]);
    }
    return count;
}
