/* Reads a matrix for the kernels, a slice of rows at a time. */

/* It points into itself, so it must not move once it is open. */
typedef struct gbti_slice_reader {
    gbt_matrix x; /* the current slice: never CSC, and only the used features if narrowed */
    gbti_slices slices;
    const gbti_feature_list *used; /* null unless it is narrowed */
    const gbti_model_input *input; /* or null */
    gbti_computed_values rows;
} gbti_slice_reader;

/* The slices of a CSC matrix hold entries that have been converted already. */
static bool gbti_reader_converts_entries(const gbti_slice_reader *reader) {
    return reader->input && gbti_changes_values(reader->input) && !reader->slices.cursors;
}

static void gbti_read_sparse_rows(const void *context, gbti_window window, float *out) {
    const gbti_slice_reader *reader = (const gbti_slice_reader *)context;
    const gbt_matrix *x = &reader->slices.x;
    bool converts = gbti_reader_converts_entries(reader);
    size_t width = reader->used ? reader->used->count : x->columns;
    gbti_fill_with_absent(reader->input, reader->used, window, out);
    for (size_t row = window.first_row; row < window.first_row + window.rows; row++) {
        size_t end = gbti_line_start(x, row + 1);
        for (size_t entry = gbti_line_start(x, row); entry < end; entry++) {
            size_t feature = gbti_entry_index(x, entry);
            size_t column =
                reader->used ? gbti_inner_index(reader->used, (uint32_t)feature) : feature;
            if (column < width && column - window.first_column < window.columns) {
                out[column - window.first_column] =
                    converts ? gbti_read_input_entry(reader->input, feature, entry)
                             : gbti_entry_value(x, row, entry);
            }
        }
        out += window.columns;
    }
}

/* `used` is null, or the features to narrow a sparse matrix to. Any scratch stays on `heap`. */
static gbt_status gbti_open_slice_reader(gbti_heap *heap, const gbt_matrix *x,
                                         const gbti_feature_list *used, gbti_slice_reader *reader,
                                         gbt_error *error) {
    reader->used = used;
    reader->input = NULL;
    reader->rows.read = gbti_read_sparse_rows;
    reader->rows.context = reader;
    return gbti_open_slices_of(heap, x, used ? used->features : NULL,
                               used ? used->count : x->columns, &reader->slices, error);
}

/* Whether the current slice needs gbti_read_sparse_rows, and cannot be passed on as it is. */
static bool gbti_reader_computes_rows(const gbti_slice_reader *reader) {
    bool has_zeroes = reader->input && !gbti_is_missing(reader->input->absent);
    return gbti_is_sparse(&reader->slices.x) &&
           (reader->used || has_zeroes || gbti_reader_converts_entries(reader));
}

/* Returns false after the last slice. */
static bool gbti_read_next_slice(gbti_slice_reader *reader) {
    bool more = gbti_next_slice(&reader->slices);
    const gbt_matrix *slice = &reader->slices.x;
    size_t columns = reader->used ? gbti_max(reader->used->count, 1) : slice->columns;
    reader->x = gbti_reader_computes_rows(reader)
                    ? gbti_computed_matrix(&reader->rows, slice->rows, columns)
                    : *slice;
    return more;
}
