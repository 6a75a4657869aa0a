/* Reading GBT_LAYOUT_ARROW: batches of rows, each a list of columns with nulls and dictionaries,
 * or each an array of floats. */

typedef struct gbti_batch_column {
    gbt_column column;     /* from the batch's first row on */
    const uint8_t *filled; /* Arrow's validity bitmap; null if no row is null */
    size_t first_bit;
    const float *codes; /* if not null, the values are indices into this dictionary */
} gbti_batch_column;

/* What the matrix's `values` points to. */
typedef struct gbti_batches {
    size_t *ends;               /* the rows up to and including each batch */
    gbti_batch_column *columns; /* batches x columns */
    float **floats;             /* in place of `columns`: each batch's rows, one after another */
    size_t count;
} gbti_batches;

static inline size_t gbti_batch_start(const gbti_batches *batches, size_t batch) {
    return batch > 0 ? batches->ends[batch - 1] : 0;
}

static inline bool gbti_bitmap_has(const uint8_t *bitmap, size_t bit) {
    return (bitmap[bit / 8] >> (bit % 8)) & 1;
}

static inline bool gbti_batch_is_valid(const gbti_batch_column *from, size_t row) {
    return !from->filled || gbti_bitmap_has(from->filled, from->first_bit + row);
}

static void gbti_read_batch_column(const gbti_batch_column *from, size_t first, double missing,
                                   gbti_strided_floats to) {
    /* A batch without rows may have no buffers. */
    gbt_column column = to.count > 0 ? gbti_column_from(from->column, first) : from->column;
    if (!from->codes) {
        gbti_convert(column, missing, to);
    }
    for (size_t i = 0; (from->filled || from->codes) && i < to.count; i++) {
        if (!gbti_batch_is_valid(from, first + i)) {
            to.out[i * to.stride] = gbti_nan();
        } else if (from->codes) {
            to.out[i * to.stride] = from->codes[gbti_load_integer(column.values, column.type, i)];
        }
    }
}

static size_t gbti_batch_of_row(const gbti_batches *batches, size_t row) {
    size_t low = 0;
    for (size_t high = batches->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (batches->ends[middle] <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static gbti_batch_column gbti_column_of_batch(const gbt_matrix *x, size_t batch, size_t column) {
    const gbti_batches *batches = (const gbti_batches *)x->values;
    if (!batches->floats) {
        return batches->columns[batch * x->columns + column];
    }
    ptrdiff_t stride = (ptrdiff_t)(x->columns * sizeof(float));
    gbti_batch_column floats = {{batches->floats[batch] + column, GBT_F32, stride}, NULL, 0, NULL};
    return floats;
}

static void gbti_copy_batches_window(const gbt_matrix *x, gbti_window window, float *out) {
    const gbti_batches *batches = (const gbti_batches *)x->values;
    size_t row = window.first_row;
    size_t end = row + window.rows;
    while (row < end) {
        size_t batch = gbti_batch_of_row(batches, row);
        size_t first = row - gbti_batch_start(batches, batch);
        size_t count = gbti_min(end, batches->ends[batch]) - row;
        for (size_t i = 0; i < window.columns; i++) {
            gbti_strided_floats to = {out + i, count, window.columns};
            gbti_batch_column from = gbti_column_of_batch(x, batch, window.first_column + i);
            gbti_read_batch_column(&from, first, x->missing, to);
        }
        out += count * window.columns;
        row += count;
    }
}

/* Rows of a matrix that is not sparse, over which each column has one pointer and stride: the rest
 * of a batch, or of the whole matrix. */
typedef struct gbti_row_span {
    size_t batch;
    size_t first, count; /* within the batch */
} gbti_row_span;

static gbti_row_span gbti_row_span_at(const gbt_matrix *x, size_t row) {
    gbti_row_span span = {0, row, x->rows - row};
    if (x->layout == GBT_LAYOUT_ARROW) {
        const gbti_batches *batches = (const gbti_batches *)x->values;
        span.batch = gbti_batch_of_row(batches, row);
        span.first = row - gbti_batch_start(batches, span.batch);
        span.count = batches->ends[span.batch] - row;
    }
    return span;
}

static gbti_batch_column gbti_column_of_span(const gbt_matrix *x, const gbti_row_span *span,
                                             size_t column) {
    if (x->layout == GBT_LAYOUT_ARROW) {
        return gbti_column_of_batch(x, span->batch, column);
    }
    gbti_batch_column whole = {gbti_matrix_column(x, column), NULL, 0, NULL};
    return whole;
}
