/* Copying some rows of a matrix. Values keep their types, so that doubles stay exact. */

typedef struct gbti_row_list {
    const size_t *rows; /* in any order, and with any repeats */
    size_t count;
} gbti_row_list;

/* Copies `size` bytes from each listed row to `out`, `out_stride` bytes apart. */
static void gbti_gather_row_bytes(gbti_row_list list, const void *from, ptrdiff_t stride,
                                  size_t size, char *out, size_t out_stride) {
    for (size_t i = 0; i < list.count; i++) {
        memcpy(out + i * out_stride, (const char *)from + (ptrdiff_t)list.rows[i] * stride, size);
    }
}

static gbt_status gbti_pick_dense_rows(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                       gbt_matrix *picked, gbt_error *error) {
    size_t size = gbti_type_size(x->type);
    size_t row_bytes = gbti_saturating_mul(x->columns, size);
    char *values = NULL;
    GBTI_TRY(GBTI_RESERVE(heap, values, gbti_saturating_mul(list.count, row_bytes), error));
    size_t run = x->column_stride == (ptrdiff_t)size ? x->columns : 1;
    for (size_t column = 0; column < x->columns; column += run) {
        gbti_gather_row_bytes(list, gbti_matrix_column(x, column).values, x->row_stride, run * size,
                              values + column * size, row_bytes);
    }
    *picked =
        gbt_strided(values, x->type, list.count, x->columns, (ptrdiff_t)row_bytes, (ptrdiff_t)size);
    return GBT_OK;
}

static gbt_status gbti_pick_column_rows(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                        gbt_matrix *picked, gbt_error *error) {
    gbt_column *columns = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, columns, x->columns, error));
    for (size_t i = 0; i < x->columns; i++) {
        gbt_column from = gbti_matrix_column(x, i);
        size_t size = gbti_type_size(from.type);
        char *values = NULL;
        GBTI_TRY(GBTI_RESERVE(heap, values, gbti_saturating_mul(list.count, size), error));
        gbti_gather_row_bytes(list, from.values, from.stride, size, values, size);
        gbt_column to = {values, from.type, (ptrdiff_t)size};
        columns[i] = to;
    }
    *picked = gbt_columns(columns, list.count, x->columns);
    return GBT_OK;
}

static bool gbti_is_wide_batch_column(const gbti_batch_column *column) {
    return !column->codes && gbti_is_wide_type(column->column.type);
}

static bool gbti_is_wide_in_any_batch(const gbt_matrix *x, size_t column) {
    for (size_t batch = 0; batch < ((const gbti_batches *)x->values)->count; batch++) {
        gbti_batch_column from = gbti_column_of_batch(x, batch, column);
        if (gbti_is_wide_batch_column(&from)) {
            return true;
        }
    }
    return false;
}

/* Returns NaN for missing. */
static double gbti_batch_value(const gbt_matrix *x, size_t row, size_t column) {
    gbti_row_span span = gbti_row_span_at(x, row);
    gbti_batch_column from = gbti_column_of_span(x, &span, column);
    float value = 0;
    gbti_strided_floats to = {&value, 1, 1};
    gbti_read_batch_column(&from, span.first, x->missing, to);
    if (gbti_is_missing(value) || !gbti_is_wide_batch_column(&from)) {
        return value;
    }
    return gbti_load_wide((const char *)gbti_column_from(from.column, span.first).values,
                          from.column.type);
}

/* Arrow's nulls and dictionaries are resolved, into a column of doubles or of floats. */
static gbt_status gbti_pick_batch_column(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                         size_t column, gbt_column *picked, gbt_error *error) {
    bool wide = gbti_is_wide_in_any_batch(x, column);
    size_t size = wide ? sizeof(double) : sizeof(float);
    void *values = gbti_alloc(heap, list.count, size);
    if (!values) {
        return gbti_out_of_memory(heap, error);
    }
    for (size_t i = 0; i < list.count; i++) {
        double value = gbti_batch_value(x, list.rows[i], column);
        if (wide) {
            ((double *)values)[i] = value;
        } else {
            ((float *)values)[i] = (float)value;
        }
    }
    gbt_column to = {values, wide ? GBT_F64 : GBT_F32, (ptrdiff_t)size};
    *picked = to;
    return GBT_OK;
}

static gbt_status gbti_pick_batch_rows(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                       gbt_matrix *picked, gbt_error *error) {
    gbt_column *columns = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, columns, x->columns, error));
    for (size_t i = 0; i < x->columns; i++) {
        GBTI_TRY(gbti_pick_batch_column(heap, list, x, i, &columns[i], error));
    }
    *picked = gbt_columns(columns, list.count, x->columns);
    return GBT_OK;
}

/* Picks from CSR or CSC into CSR. */
typedef struct gbti_entry_picker {
    const gbt_matrix *x;
    /* Linked lists of the places that each row takes in the result, numbered from 1. */
    uint32_t *first_place, *next_place;
    /* A row's entries are counted two places on. Filling it then moves its start into place. */
    uint64_t *starts;
    uint32_t *indices; /* null while counting */
    char *values;
} gbti_entry_picker;

static void gbti_pick_entry(const gbti_entry_picker *picker, size_t row, size_t column,
                            size_t entry) {
    size_t size = gbti_type_size(picker->x->type);
    for (uint32_t place = picker->first_place[row]; place; place = picker->next_place[place]) {
        if (!picker->indices) {
            picker->starts[place + 1]++;
            continue;
        }
        size_t to = (size_t)picker->starts[place]++;
        picker->indices[to] = (uint32_t)column;
        memcpy(picker->values + to * size, (const char *)picker->x->values + entry * size, size);
    }
}

static void gbti_pick_entries(const gbti_entry_picker *picker) {
    const gbt_matrix *x = picker->x;
    bool by_rows = x->layout == GBT_LAYOUT_CSR;
    for (size_t line = 0; line < gbti_line_count(x); line++) {
        size_t end = by_rows && !picker->first_place[line] ? 0 : gbti_line_start(x, line + 1);
        for (size_t entry = gbti_line_start(x, line); entry < end; entry++) {
            size_t index = gbti_entry_index(x, entry);
            gbti_pick_entry(picker, by_rows ? line : index, by_rows ? index : line, entry);
        }
    }
}

static gbt_status gbti_pick_sparse_rows(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                        gbt_matrix *picked, gbt_error *error) {
    gbti_entry_picker picker = {x, NULL, NULL, NULL, NULL, NULL};
    GBTI_TRY(GBTI_CALLOC(heap, picker.first_place, x->rows, error));
    GBTI_TRY(GBTI_CALLOC(heap, picker.next_place, list.count + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, picker.starts, list.count + 2, error));
    for (uint32_t place = 1; place <= list.count; place++) {
        picker.next_place[place] = picker.first_place[list.rows[place - 1]];
        picker.first_place[list.rows[place - 1]] = place;
    }
    gbti_pick_entries(&picker);
    for (size_t row = 0; row < list.count; row++) {
        picker.starts[row + 2] += picker.starts[row + 1];
    }
    uint64_t total = picker.starts[list.count + 1];
    size_t entries = total < SIZE_MAX ? (size_t)total : SIZE_MAX;
    GBTI_TRY(GBTI_RESERVE(heap, picker.indices, entries, error));
    GBTI_TRY(GBTI_RESERVE(heap, picker.values,
                          gbti_saturating_mul(entries, gbti_type_size(x->type)), error));
    gbti_pick_entries(&picker);
    gbti_free(heap, picker.first_place);
    gbti_free(heap, picker.next_place);
    gbt_sparse arrays = {picker.starts, GBT_U64, picker.indices, GBT_U32, picker.values, x->type};
    *picked = gbt_csr(arrays, list.count, x->columns);
    return GBT_OK;
}

/* The copy's arrays are on `heap`. */
static gbt_status gbti_pick_matrix_rows(gbti_heap *heap, gbti_row_list list, const gbt_matrix *x,
                                        gbt_matrix *picked, gbt_error *error) {
    GBTI_TRY(gbti_check_on_host(x, error));
    if (list.count == 0) {
        gbt_layout layout = gbti_is_sparse(x) ? GBT_LAYOUT_CSR : GBT_LAYOUT_DENSE;
        *picked = gbti_matrix_make(layout, 0, x->columns);
    } else if (gbti_is_sparse(x)) {
        GBTI_TRY(gbti_pick_sparse_rows(heap, list, x, picked, error));
    } else if (x->layout == GBT_LAYOUT_ARROW) {
        GBTI_TRY(gbti_pick_batch_rows(heap, list, x, picked, error));
    } else if (x->layout == GBT_LAYOUT_COLUMNS) {
        GBTI_TRY(gbti_pick_column_rows(heap, list, x, picked, error));
    } else {
        GBTI_TRY(gbti_pick_dense_rows(heap, list, x, picked, error));
    }
    /* In Arrow the number does not apply to dictionary codes, and has been applied to the rest. */
    picked->missing = x->layout == GBT_LAYOUT_ARROW ? gbti_nan() : x->missing;
    picked->ignore_model_missing = x->ignore_model_missing;
    return GBT_OK;
}
