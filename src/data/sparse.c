/* Reading sparse matrices. A line is a row of a CSR matrix, or a column of a CSC one. */

/* What the `values` of a GBTI_LAYOUT_COMPUTED_CSC matrix points to. */
typedef struct gbti_computed_entries {
    float (*value)(const void *context, size_t column, size_t entry);
    const void *context;
} gbti_computed_entries;

static inline size_t gbti_line_count(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR ? x->rows : x->columns;
}

static inline size_t gbti_line_length(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR ? x->columns : x->rows;
}

/* The number of a line's first entry; `line` may be the one after the last. */
static inline size_t gbti_line_start(const gbt_matrix *x, size_t line) {
    return (size_t)gbti_load_integer(x->starts, x->start_type, line);
}

/* For a matrix that has been checked. Most have indices of 32 bits. */
static inline size_t gbti_entry_index(const gbt_matrix *x, size_t entry) {
    if (x->index_type == GBT_I32 || x->index_type == GBT_U32) {
        return (size_t)gbti_load_integer(x->indices, GBT_U32, entry);
    }
    return (size_t)gbti_load_integer(x->indices, x->index_type, entry);
}

static float gbti_converted_entry(const gbt_matrix *x, size_t line, size_t entry) {
    if (x->layout == GBTI_LAYOUT_COMPUTED_CSC) {
        const gbti_computed_entries *entries = (const gbti_computed_entries *)x->values;
        return entries->value(entries->context, line, entry);
    }
    const char *place = (const char *)x->values + entry * gbti_type_size(x->type);
    return gbti_load_float(place, x->type, x->missing);
}

/* NaN for an entry that is stored but means missing. Most are plain floats. */
static inline float gbti_entry_value(const gbt_matrix *x, size_t line, size_t entry) {
    if (x->type != GBT_F32 || x->layout == GBTI_LAYOUT_COMPUTED_CSC) {
        return gbti_converted_entry(x, line, entry);
    }
    return gbti_load_float((const char *)x->values + entry * sizeof(float), GBT_F32, x->missing);
}

/* The entries stored in `count` lines from `first` on, with any that mean missing. */
static inline size_t gbti_count_entries(const gbt_matrix *x, size_t first, size_t count) {
    return count > 0 ? gbti_line_start(x, first + count) - gbti_line_start(x, first) : 0;
}

static size_t gbti_stored_values(const gbt_matrix *x) {
    if (gbti_is_sparse(x) && x->rows > 0) {
        return gbti_count_entries(x, 0, gbti_line_count(x));
    }
    return gbti_saturating_mul(x->rows, x->columns);
}

static const char *gbti_line_noun(const gbt_matrix *x) {
    return x->layout == GBT_LAYOUT_CSR ? "row" : "column";
}

/* Only when all starts are valid is it known how long the other arrays are. */
static gbt_status gbti_check_starts(const gbt_matrix *x, gbt_error *error) {
    for (size_t line = 0; line < gbti_line_count(x); line++) {
        int64_t start = gbti_load_integer(x->starts, x->start_type, line);
        int64_t end = gbti_load_integer(x->starts, x->start_type, line + 1);
        if (start < 0 || end < start || (uint64_t)(end - start) > gbti_line_length(x)) {
            return gbti_fail(error, GBT_ERROR_DATA, "sparse %s %zu runs from entry %lld to %lld",
                             gbti_line_noun(x), line, (long long)start, (long long)end);
        }
    }
    if (gbti_stored_values(x) == 0) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_require(x->indices, "the matrix's indices pointer", error));
    return gbti_require(x->values, "the matrix's values pointer", error);
}

static gbt_status gbti_check_indices(const gbt_matrix *x, size_t line, gbt_error *error) {
    const char *noun = gbti_line_noun(x);
    size_t end = gbti_line_start(x, line + 1);
    int64_t previous = -1;
    for (size_t entry = gbti_line_start(x, line); entry < end; entry++) {
        int64_t index = gbti_load_integer(x->indices, x->index_type, entry);
        if ((uint64_t)index >= gbti_line_length(x)) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "sparse %s %zu has index %lld, not one below %zu", noun, line,
                             (long long)index, gbti_line_length(x));
        }
        if (index <= previous) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "sparse %s %zu has index %lld after %lld; sort the indices and merge "
                             "repeats, as SciPy's sum_duplicates does",
                             noun, line, (long long)index, (long long)previous);
        }
        previous = index;
    }
    return GBT_OK;
}

/* The arrays of a matrix on a GPU are checked when they are downloaded. */
static gbt_status gbti_check_sparse(const gbt_matrix *x, gbt_error *error) {
    GBTI_TRY(gbti_require(x->starts, "the matrix's starts pointer", error));
    if (!gbti_is_integer_type(x->start_type) || !gbti_is_integer_type(x->index_type)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a sparse matrix's starts and indices must be of integer types");
    }
    if (gbti_is_on_gpu(x)) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_check_starts(x, error));
    for (size_t line = 0; line < gbti_line_count(x); line++) {
        GBTI_TRY(gbti_check_indices(x, line, error));
    }
    return GBT_OK;
}

/* A line's first entry with an index of at least `index`, or the end of the line. */
static inline size_t gbti_seek_entry(const gbt_matrix *x, size_t line, size_t index) {
    size_t low = gbti_line_start(x, line);
    size_t high = index > 0 ? gbti_line_start(x, line + 1) : low;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (gbti_entry_index(x, middle) < index) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Writes a line's entries from index `first` on, as far as `to` reaches. */
static void gbti_scatter_line(const gbt_matrix *x, size_t line, size_t first,
                              gbti_strided_floats to) {
    size_t end = gbti_line_start(x, line + 1);
    for (size_t entry = gbti_seek_entry(x, line, first); entry < end; entry++) {
        size_t place = gbti_entry_index(x, entry) - first;
        if (place >= to.count) {
            return;
        }
        to.out[place * to.stride] = gbti_entry_value(x, line, entry);
    }
}

/* With every bit set a float is a NaN. */
static inline void gbti_fill_with_nan(float *values, size_t count) {
    memset(values, 0xff, count * sizeof *values);
}

/* Writes the stored entries, and leaves the rest of `out` as it is. */
static void gbti_scatter_window(const gbt_matrix *x, gbti_window window, float *out) {
    bool by_rows = x->layout == GBT_LAYOUT_CSR;
    size_t first_line = by_rows ? window.first_row : window.first_column;
    size_t first_index = by_rows ? window.first_column : window.first_row;
    size_t lines = by_rows ? window.rows : window.columns;
    gbti_strided_floats row = {out, window.columns, 1};
    gbti_strided_floats column = {out, window.rows, window.columns};
    gbti_strided_floats to = by_rows ? row : column;
    for (size_t i = 0; window.rows > 0 && i < lines; i++) {
        to.out = out + (by_rows ? i * window.columns : i);
        gbti_scatter_line(x, first_line + i, first_index, to);
    }
}

static void gbti_copy_sparse_window(const gbt_matrix *x, gbti_window window, float *out) {
    gbti_fill_with_nan(out, window.rows * window.columns);
    gbti_scatter_window(x, window, out);
}

/* Copies the entries that are present in one line, and returns how many. */
static inline size_t gbti_copy_line(const gbt_matrix *x, size_t line, uint32_t *indices,
                                    float *values) {
    size_t count = 0;
    size_t end = gbti_line_start(x, line + 1);
    for (size_t entry = gbti_line_start(x, line); entry < end; entry++) {
        indices[count] = (uint32_t)gbti_entry_index(x, entry);
        values[count] = gbti_entry_value(x, line, entry);
        count += !gbti_is_missing(values[count]);
    }
    return count;
}

/* The arrays of a sparse matrix that the library makes. */
typedef struct gbti_sparse_arrays {
    uint64_t *starts;
    uint32_t *indices;
    float *values;
} gbti_sparse_arrays;

/* The arrays are zeroed. */
static inline gbt_status gbti_alloc_sparse(gbti_heap *heap, size_t lines, size_t entries,
                                           gbti_sparse_arrays *own, gbt_error *error) {
    memset(own, 0, sizeof *own);
    GBTI_TRY(GBTI_CALLOC(heap, own->starts, lines + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, own->indices, entries, error));
    return GBTI_CALLOC(heap, own->values, entries, error);
}

static inline gbt_matrix gbti_csr_of_arrays(const gbti_sparse_arrays *own, size_t rows,
                                            size_t columns) {
    gbt_sparse arrays = {own->starts, GBT_U64, own->indices, GBT_U32, own->values, GBT_F32};
    return gbt_csr(arrays, rows, columns);
}
