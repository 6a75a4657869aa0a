/* Passes over a stream's batches, and keeping what goes with their rows. */

typedef struct gbti_stream_reader {
    const gbt_batch_stream *stream;
    gbti_heap *heap;
    gbt_data_options options; /* with the arrays that have been kept so far */
    const float *labels;
    bool counted;      /* whether the first pass has ended */
    size_t total_rows; /* 0 until then */

    gbt_batch batch;
    size_t first_row; /* of the batch */
    gbti_computed_values as_dense;
    gbt_matrix x; /* the batch's, never sparse */
} gbti_stream_reader;

static void gbti_read_as_dense(const void *x, gbti_window window, float *out) {
    gbti_matrix_copy_window((const gbt_matrix *)x, window, out);
}

static gbt_status gbti_check_batch(const gbti_stream_reader *reader, size_t index,
                                   gbt_error *error) {
    const gbt_matrix *x = &reader->batch.x;
    size_t end = reader->first_row + x->rows;
    bool ends_early = x->rows == 0 && end < reader->total_rows;
    if (ends_early || (reader->counted && end > reader->total_rows)) {
        return gbti_fail(error, GBT_ERROR_DATA,
                         "the stream gave %zu rows on its first pass, and %s now",
                         reader->total_rows, ends_early ? "fewer" : "more");
    }
    if (x->rows == 0) {
        return GBT_OK;
    }
    if (x->columns != reader->stream->columns) {
        return gbti_fail(error, GBT_ERROR_DATA, "batch %zu has %zu columns, and the stream %zu",
                         index, x->columns, reader->stream->columns);
    }
    if (x->rows > GBTI_MOST_ROWS - reader->first_row) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the stream has over %u rows, which is the most for one rank",
                         GBTI_MOST_ROWS);
    }
    return gbti_matrix_check(x, error);
}

/* The batch has no rows after the last. The callback runs in the standard floating-point mode. */
static gbt_status gbti_read_batch(gbti_stream_reader *reader, size_t index, gbt_error *error) {
    reader->first_row = index == 0 ? 0 : reader->first_row + reader->batch.x.rows;
    memset(&reader->batch, 0, sizeof reader->batch);
    gbt_status status = reader->stream->read(reader->stream->user, index, &reader->batch, error);
    if (status != GBT_OK) {
        error->status = status;
        return error->message[0]
                   ? status
                   : gbti_fail(error, status, "the stream failed at batch %zu", index);
    }
    GBTI_TRY(gbti_check_batch(reader, index, error));
    reader->x = reader->batch.x;
    if (gbti_is_sparse(&reader->x)) {
        reader->as_dense.read = gbti_read_as_dense;
        reader->as_dense.context = &reader->batch.x;
        reader->x = gbti_computed_matrix(&reader->as_dense, reader->x.rows, reader->x.columns);
    }
    return GBT_OK;
}

/* For the passes after the first, as gbti_parts. `part` comes describing the whole table. */
static gbt_status gbti_read_batch_as_part(void *state, size_t index, gbti_cut_source *part,
                                          gbt_error *error) {
    gbti_stream_reader *reader = (gbti_stream_reader *)state;
    GBTI_TRY(gbti_read_batch(reader, index, error));
    part->x = reader->x.rows > 0 ? &reader->x : NULL;
    part->weights = part->weights ? part->weights + reader->first_row : NULL;
    part->first_row += reader->first_row;
    return GBT_OK;
}

/* One of a batch's arrays, and where all its rows are kept. */
typedef struct gbti_row_array {
    const char *name;
    const void *given;
    void *kept; /* the address of a pointer */
    size_t row_bytes;
} gbti_row_array;

static gbt_status gbti_keep_row_array(gbti_stream_reader *reader, gbti_row_array array,
                                      gbt_error *error) {
    char *kept = NULL;
    memcpy(&kept, array.kept, sizeof kept);
    if (reader->first_row > 0 && !kept != !array.given) {
        return gbti_fail(error, GBT_ERROR_DATA, "the batch from row %zu on %s %s, unlike the first",
                         reader->first_row, array.given ? "has" : "lacks", array.name);
    }
    if (array.given) {
        size_t rows = reader->batch.x.rows;
        GBTI_TRY(gbti_reserve(reader->heap, array.kept, reader->first_row + rows, array.row_bytes,
                              error));
        memcpy(&kept, array.kept, sizeof kept);
        memcpy(kept + reader->first_row * array.row_bytes, array.given, rows * array.row_bytes);
    }
    return GBT_OK;
}

static gbt_status gbti_keep_row_arrays(gbti_stream_reader *reader, gbt_error *error) {
    const gbt_batch *batch = &reader->batch;
    gbt_data_options *options = &reader->options;
    size_t label_bytes = gbti_product(gbti_max(options->label_columns, 1), sizeof(float));
    size_t margin_bytes = gbti_product(gbti_max(options->base_margin_columns, 1), sizeof(float));
    const gbti_row_array arrays[] = {
        {"labels", batch->labels, (void *)&reader->labels, label_bytes},
        {"weights", batch->weights, (void *)&options->weights, sizeof(float)},
        {"label_upper", batch->label_upper, (void *)&options->label_upper, sizeof(float)},
        {"base_margin", batch->base_margin, (void *)&options->base_margin, margin_bytes},
        {"query_ids", batch->query_ids, (void *)&options->query_ids, sizeof(int64_t)},
    };
    for (size_t i = 0; i < GBTI_COUNT_OF(arrays); i++) {
        GBTI_TRY(gbti_keep_row_array(reader, arrays[i], error));
    }
    return GBT_OK;
}

static gbt_status gbti_append_sparse_line(gbti_heap *heap, gbti_own_sparse *all, size_t line,
                                          gbti_row_entries entries, size_t count,
                                          gbt_error *error) {
    size_t start = (size_t)all->starts[line];
    GBTI_TRY(GBTI_RESERVE(heap, all->starts, line + 2, error));
    GBTI_TRY(GBTI_RESERVE(heap, all->indices, start + count, error));
    GBTI_TRY(GBTI_RESERVE(heap, all->values, start + count, error));
    memcpy(all->indices + start, entries.columns, count * sizeof *all->indices);
    memcpy(all->values + start, entries.values, count * sizeof *all->values);
    all->starts[line + 1] = start + count;
    return GBT_OK;
}

/* Appends the batch's entries to a matrix of rows. */
static gbt_status gbti_keep_entries(gbti_stream_reader *reader, gbti_own_sparse *all,
                                    gbt_error *error) {
    gbti_row_reader rows;
    GBTI_TRY(gbti_open_rows(reader->heap, &reader->batch.x, &rows, error));
    for (size_t i = 0; i < reader->batch.x.rows; i++) {
        GBTI_TRY(gbti_append_sparse_line(reader->heap, all, reader->first_row + i, rows.entries,
                                         gbti_read_row(&rows, i), error));
    }
    gbti_close_rows(reader->heap, &rows);
    return GBT_OK;
}
