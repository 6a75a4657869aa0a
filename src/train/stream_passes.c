/* Passes over a stream's batches, and keeping what goes with their rows. */

/* The arrays that go with a batch's rows. */
enum {
    GBTI_LABEL_ARRAY,
    GBTI_WEIGHT_ARRAY,
    GBTI_UPPER_ARRAY,
    GBTI_MARGIN_ARRAY,
    GBTI_QUERY_ARRAY,
    GBTI_ROW_ARRAYS
};

typedef struct gbti_stream_reader {
    const gbt_batch_stream *stream;
    const gbti_host *host;
    bool counted;                /* whether the first pass has ended */
    size_t total_rows;           /* 0 until then */
    void *kept[GBTI_ROW_ARRAYS]; /* of all rows so far */

    size_t first_row; /* of the batch */
    gbt_batch batch;
    gbt_data_options options;
    gbti_binned lists;        /* for `columns` */
    gbti_column_view columns; /* its matrix is the batch's, in a layout that strips can read */
} gbti_stream_reader;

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

static gbt_status gbti_view_batch_columns(gbti_stream_reader *reader, gbt_error *error) {
    const gbt_matrix *x = &reader->batch.x;
    gbti_heap *heap = reader->host->heap;
    gbti_free_panels(heap, &reader->columns.x);
    gbti_free(heap, reader->lists.entry_starts);
    gbti_free(heap, reader->lists.entry_rows);
    gbti_free(heap, reader->lists.entry_bins);
    memset(&reader->lists, 0, sizeof reader->lists);
    reader->columns.x = *x;
    if (x->layout != GBT_LAYOUT_CSR || x->rows == 0) {
        return GBT_OK;
    }
    return gbti_view_columns(reader->host, x, &reader->lists, &reader->columns, error);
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
    return gbti_view_batch_columns(reader, error);
}

/* For the passes after the first, as gbti_parts. `part` comes describing the whole table. */
static gbt_status gbti_read_batch_as_part(void *state, size_t index, gbti_cut_source *part,
                                          gbt_error *error) {
    gbti_stream_reader *reader = (gbti_stream_reader *)state;
    GBTI_TRY(gbti_read_batch(reader, index, error));
    part->x = reader->batch.x.rows > 0 ? &reader->columns.x : NULL;
    part->weights = part->weights ? part->weights + reader->first_row : NULL;
    part->first_row += reader->first_row;
    return GBT_OK;
}

static gbt_status gbti_keep_row_array(gbti_stream_reader *reader, size_t array, const void *given,
                                      size_t row_bytes, gbt_error *error) {
    static const char names[] = "labels\0weights\0label_upper\0base_margin\0query_ids";
    void **kept = &reader->kept[array];
    if (reader->first_row > 0 && !*kept != !given) {
        return gbti_fail(error, GBT_ERROR_DATA, "the batch from row %zu on %s %s, unlike the first",
                         reader->first_row, given ? "has" : "lacks", gbti_skip_texts(names, array));
    }
    if (given) {
        size_t rows = reader->batch.x.rows;
        GBTI_TRY(gbti_reserve(reader->host->heap, (void *)kept, reader->first_row + rows, row_bytes,
                              error));
        memcpy((char *)*kept + reader->first_row * row_bytes, given, rows * row_bytes);
    }
    return GBT_OK;
}

static size_t gbti_row_bytes_of(const gbt_data_options *options, size_t array) {
    switch (array) {
    case GBTI_LABEL_ARRAY:
        return gbti_product(gbti_max(options->label_columns, 1), sizeof(float));
    case GBTI_MARGIN_ARRAY:
        return gbti_product(gbti_max(options->base_margin_columns, 1), sizeof(float));
    default:
        return array == GBTI_QUERY_ARRAY ? sizeof(int64_t) : sizeof(float);
    }
}

static gbt_status gbti_keep_row_arrays(gbti_stream_reader *reader, gbt_error *error) {
    const gbt_batch *batch = &reader->batch;
    const void *given[] = {batch->labels, batch->weights, batch->label_upper, batch->base_margin,
                           batch->query_ids};
    for (size_t i = 0; i < GBTI_ROW_ARRAYS; i++) {
        GBTI_TRY(gbti_keep_row_array(reader, i, given[i], gbti_row_bytes_of(&reader->options, i),
                                     error));
    }
    return GBT_OK;
}
