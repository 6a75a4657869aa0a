/* Passes over a stream's batches: keeping their labels and other per-row arrays, and checking that
 * every pass returns the same rows. */

/* A batch's per-row arrays. */
enum {
    GBTI_LABEL_ARRAY,
    GBTI_WEIGHT_ARRAY,
    GBTI_UPPER_ARRAY,
    GBTI_MARGIN_ARRAY,
    GBTI_QUERY_ARRAY,
    GBTI_ROW_ARRAYS
};

/* What one pass has read so far. */
typedef struct gbti_pass_sums {
    gbti_checksums columns; /* the column statistics add to these */
    uint64_t arrays[GBTI_ROW_ARRAYS];
    size_t array_rows[GBTI_ROW_ARRAYS];
} gbti_pass_sums;

typedef struct gbti_stream_reader {
    const gbt_batch_stream *stream;
    const gbti_context *ctx;
    bool counted;                /* whether the first pass has ended */
    size_t total_rows;           /* 0 until then */
    void *kept[GBTI_ROW_ARRAYS]; /* of all rows so far */
    double missing;              /* the batches' value for missing, or NaN if they differ in it */
    gbt_matrix as_read;          /* its `missing` and `ignore_model_missing` sum up the batches' */
    gbti_pass_sums first_pass, pass;

    size_t first_row; /* of the batch */
    gbt_batch batch;
    gbt_data_options options;
    gbti_host_bins lists;     /* for `columns` */
    gbti_column_view columns; /* its matrix is the batch's, in a layout that strips can read */
} gbti_stream_reader;

static const char *gbti_row_array_name(size_t array) {
    static const char *const names[] = {"labels", "weights", "label_upper", "base_margin",
                                        "query_ids"};
    return names[array];
}

static const void *gbti_row_array(const gbt_batch *batch, size_t array) {
    const void *given[] = {batch->labels, batch->weights, batch->label_upper, batch->base_margin,
                           batch->query_ids};
    return given[array];
}

static size_t gbti_row_bytes_of(const gbt_data_options *options, size_t array) {
    switch (array) {
    case GBTI_LABEL_ARRAY:
        return gbti_saturating_mul(gbti_max(options->label_columns, 1), sizeof(float));
    case GBTI_MARGIN_ARRAY:
        return gbti_saturating_mul(gbti_max(options->base_margin_columns, 1), sizeof(float));
    default:
        return array == GBTI_QUERY_ARRAY ? sizeof(int64_t) : sizeof(float);
    }
}

static gbt_status gbti_begin_checksums(gbti_stream_reader *reader, gbt_error *error) {
    size_t columns = reader->stream->columns;
    GBTI_TRY(GBTI_CALLOC(reader->ctx->heap, reader->first_pass.columns.sums, columns, error));
    return GBTI_CALLOC(reader->ctx->heap, reader->pass.columns.sums, columns, error);
}

static void gbti_checksum_row_array(gbti_stream_reader *reader, size_t array) {
    const char *given = (const char *)gbti_row_array(&reader->batch, array);
    if (!given) {
        return;
    }
    size_t row_words = gbti_row_bytes_of(&reader->options, array) / sizeof(uint32_t);
    uint64_t first_word = (uint64_t)reader->first_row * row_words;
    uint64_t sum = 0;
    for (size_t i = 0; i < reader->batch.x.rows * row_words; i++) {
        uint32_t word = 0;
        memcpy(&word, given + i * sizeof word, sizeof word);
        sum += gbti_draw(word, first_word + i);
    }
    reader->pass.arrays[array] += sum;
    reader->pass.array_rows[array] += reader->batch.x.rows;
}

/* Only the first pass's arrays are used, so a later pass may leave them out. */
static gbt_status gbti_compare_with_first_pass(const gbti_stream_reader *reader, gbt_error *error) {
    const gbti_pass_sums *first = &reader->first_pass;
    const gbti_pass_sums *now = &reader->pass;
    for (size_t column = 0; column < reader->stream->columns; column++) {
        if (now->columns.sums[column] != first->columns.sums[column]) {
            return gbti_refuse_changed_column(column, error);
        }
    }
    for (size_t i = 0; i < GBTI_ROW_ARRAYS; i++) {
        if (now->array_rows[i] == first->array_rows[i] && now->arrays[i] != first->arrays[i]) {
            return gbti_fail(error, GBT_ERROR_DATA,
                             "the stream gave other %s on its first pass; every pass must give the "
                             "same rows in the same order",
                             gbti_row_array_name(i));
        }
    }
    return GBT_OK;
}

static gbt_status gbti_end_pass(gbti_stream_reader *reader, gbt_error *error) {
    uint64_t *spare = reader->pass.columns.sums;
    if (reader->counted) {
        GBTI_TRY(gbti_compare_with_first_pass(reader, error));
    } else {
        spare = reader->first_pass.columns.sums;
        reader->first_pass = reader->pass;
        reader->total_rows = reader->first_row;
        reader->counted = true;
    }
    memset(spare, 0, reader->stream->columns * sizeof *spare);
    memset(&reader->pass, 0, sizeof reader->pass);
    reader->pass.columns.sums = spare;
    return GBT_OK;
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
    if (x->rows > GBTI_MAX_ROWS - reader->first_row) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the stream has over %u rows, which is the most for one rank",
                         GBTI_MAX_ROWS);
    }
    return gbti_matrix_check(x, error);
}

static gbt_status gbti_view_batch_columns(gbti_stream_reader *reader, gbt_error *error) {
    const gbt_matrix *x = &reader->batch.x;
    gbti_heap *heap = reader->ctx->heap;
    gbti_free_panels(heap, &reader->columns.x);
    gbti_free_entry_lists(heap, &reader->lists);
    reader->columns.x = *x;
    if (x->layout != GBT_LAYOUT_CSR || x->rows == 0) {
        return GBT_OK;
    }
    return gbti_view_columns(reader->ctx, x, &reader->lists, &reader->columns, error);
}

/* A value that is missing in some batches only is a number in the others, so the model must not
 * take it as missing. */
static void gbti_note_batch_missing(gbti_stream_reader *reader) {
    double missing = reader->batch.x.missing;
    if (!reader->counted && reader->batch.x.rows > 0) {
        bool agrees = reader->first_row == 0 || missing == reader->missing;
        reader->missing = agrees ? missing : gbti_nan();
    }
}

/* Notes how the batch is read once a model's missing value has been applied. */
static void gbti_note_batch_reading(gbti_stream_reader *reader) {
    const gbt_matrix *x = &reader->batch.x;
    gbt_matrix *all = &reader->as_read;
    if (!reader->counted && x->rows > 0) {
        bool first = reader->first_row == 0;
        all->missing = first || x->missing == all->missing ? x->missing : gbti_nan();
        all->ignore_model_missing = x->ignore_model_missing && (first || all->ignore_model_missing);
    }
}

/* The batch has no rows after the last. The column statistics of any other must be taken once, for
 * its checksums. The
 * callback runs in the standard floating-point mode. */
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
    gbti_note_batch_missing(reader);
    GBTI_TRY(gbti_prepare_rows_for_model(reader->ctx, reader->options.for_model, &reader->batch.x,
                                         error));
    gbti_note_batch_reading(reader);
    GBTI_TRY(gbti_view_batch_columns(reader, error));
    if (reader->batch.x.rows == 0) {
        return gbti_end_pass(reader, error);
    }
    reader->pass.columns.first_row = (uint32_t)reader->first_row;
    for (size_t i = 0; i < GBTI_ROW_ARRAYS; i++) {
        gbti_checksum_row_array(reader, i);
    }
    return GBT_OK;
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

static gbt_status gbti_keep_row_array(gbti_stream_reader *reader, size_t array, gbt_error *error) {
    const void *given = gbti_row_array(&reader->batch, array);
    void **kept = &reader->kept[array];
    if (reader->first_row > 0 && !*kept != !given) {
        return gbti_fail(error, GBT_ERROR_DATA, "the batch from row %zu on %s %s, unlike the first",
                         reader->first_row, given ? "has" : "lacks", gbti_row_array_name(array));
    }
    if (given) {
        size_t rows = reader->batch.x.rows;
        size_t row_bytes = gbti_row_bytes_of(&reader->options, array);
        GBTI_TRY(gbti_reserve(reader->ctx->heap, (void *)kept, reader->first_row + rows, row_bytes,
                              error));
        memcpy((char *)*kept + reader->first_row * row_bytes, given, rows * row_bytes);
    }
    return GBT_OK;
}

static gbt_status gbti_keep_row_arrays(gbti_stream_reader *reader, gbt_error *error) {
    for (size_t i = 0; i < GBTI_ROW_ARRAYS; i++) {
        GBTI_TRY(gbti_keep_row_array(reader, i, error));
    }
    return GBT_OK;
}
