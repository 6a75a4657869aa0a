/* Binned data from a stream.
 *
 * The first pass surveys the columns and keeps the labels, the next draw the samples for the cuts,
 * and the last bins. */

/* What training holds for each row besides the bins: labels and row lists, and for each output a
 * margin and its gradients twice. */
#define GBTI_BYTES_PER_ROW 12
#define GBTI_BYTES_PER_ROW_AND_OUTPUT 20
/* What binning a sparse table in memory takes beside its groups: its entries by row and by column.
 */
#define GBTI_BYTES_PER_ENTRY 14

typedef struct gbti_streaming {
    const gbt_params *params;
    gbt_data *data;
    bool sparse;
    size_t entries;   /* the values that this rank has */
    gbti_context ctx; /* its heap is for what is dropped at the end */
    gbti_stream_reader reader;
    gbti_schema schema;
    gbti_cut_source table;
    gbti_merged_stats merged;
    gbt_matrix share; /* a CSC matrix's starts alone, which count those values by column */

    /* What the last pass fills: the data's bins, and then any start bins. Their files are null if
     * they fit in memory. */
    gbti_spill_writer writers[2];
    size_t writer_count;
    gbti_own_sparse gathered; /* a sparse table that fits */
} gbti_streaming;

/* Its matrix is a shape alone, until there are bins. */
static gbt_status gbti_create_streamed(gbti_streaming *run, gbt_error *error) {
    static const float zero = 0;
    void **kept = run->reader.kept;
    gbt_data_options *options = &run->reader.options;
    options->is_share = run->ctx.comm != NULL;
    options->weights = (const float *)kept[GBTI_WEIGHT_ARRAY];
    options->label_upper = (const float *)kept[GBTI_UPPER_ARRAY];
    options->base_margin = (const float *)kept[GBTI_MARGIN_ARRAY];
    options->query_ids = (const int64_t *)kept[GBTI_QUERY_ARRAY];
    gbt_matrix shape =
        gbt_strided(&zero, GBT_F32, run->reader.total_rows, run->schema.feature_count, 0, 0);
    shape.missing = run->reader.missing;
    run->data = gbt_data_create(shape, (const float *)kept[GBTI_LABEL_ARRAY], options, error);
    for (size_t i = 0; i < GBTI_ROW_ARRAYS; i++) {
        gbti_free(run->ctx.heap, kept[i]);
    }
    return error->status;
}

/* Names a bad value by its row in the stream. */
static gbt_status gbti_survey_batch(gbti_streaming *run, gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    gbti_cut_source part = run->table;
    part.x = &reader->columns.x;
    part.weights = reader->batch.weights;
    gbt_status status = gbti_merge_part(&run->ctx, &run->merged, &part, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_cells(run->ctx.heap, &run->schema, &reader->batch.x,
                                  part.category_limits, reader->first_row, error));
    }
    return status;
}

/* Before the surveys are merged over the ranks. */
static gbt_status gbti_count_share_values(gbti_streaming *run, gbt_error *error) {
    gbti_own_sparse counts;
    GBTI_TRY(gbti_take_sparse(run->ctx.heap, run->merged.columns, 0, &counts, error));
    for (size_t column = 0; column < run->merged.columns; column++) {
        run->entries += run->merged.surveys[column].present;
        counts.starts[column + 1] = run->entries;
    }
    run->share = gbti_own_csr(&counts, run->reader.total_rows, run->merged.columns);
    run->share.layout = GBT_LAYOUT_CSC;
    return GBT_OK;
}

/* The first batch has been read. */
static gbt_status gbti_survey_stream(gbti_streaming *run, gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    run->table.max_bin = (uint32_t)run->params->max_bin;
    GBTI_TRY(
        gbti_find_category_limits(run->ctx.heap, &run->schema, &run->table.category_limits, error));
    GBTI_TRY(gbti_begin_merging(run->ctx.heap, run->schema.feature_count, run->table.max_bin,
                                &run->merged, error));
    run->merged.checksums = &reader->pass.columns;
    for (size_t index = 1; reader->batch.x.rows > 0; index++) {
        GBTI_TRY(gbti_keep_row_arrays(reader, error));
        GBTI_TRY(gbti_survey_batch(run, error));
        GBTI_TRY(gbti_read_batch(reader, index, error));
    }
    GBTI_TRY(gbti_count_share_values(run, error));
    GBTI_TRY(gbti_comm_count_rows(run->ctx.comm, run->ctx.heap, reader->total_rows, error));
    run->table.first_row = gbti_comm_first_row(run->ctx.comm);
    run->table.table_rows = gbti_comm_total_rows(run->ctx.comm, reader->total_rows);
    return gbti_merge_over_ranks(&run->ctx, &run->merged, error);
}

static size_t gbti_start_bin_bytes(const gbti_host_bins *binned) {
    return binned->start_bins && binned->rows > 0 ? gbti_spilled_bytes(binned->start_bins) : 0;
}

/* The pages in half of what the limit leaves beside the rows' other arrays; the rest is for
 * histograms. 0 if the bins fit whole. */
static size_t gbti_spill_window(const gbti_streaming *run, const gbti_host_bins *binned) {
    const gbt_data *data = run->data;
    size_t limit = run->reader.stream->memory_limit;
    size_t outputs = gbti_max(data->set.info.label_columns,
                              gbti_max(data->schema.class_count, (size_t)run->params->num_class));
    size_t others =
        gbti_product(binned->rows, GBTI_BYTES_PER_ROW + GBTI_BYTES_PER_ROW_AND_OUTPUT * outputs);
    size_t left = limit > others ? limit - others : 0;
    size_t bytes = binned->rows > 0 ? gbti_spilled_bytes(binned) : 0;
    size_t copies = binned->cuts.features <= GBTI_MOST_COPIED_COLUMNS ? 2 : 1;
    size_t lists = run->sparse ? gbti_product(run->entries, GBTI_BYTES_PER_ENTRY) : 0;
    size_t start_bytes = gbti_start_bin_bytes(binned);
    size_t spilled = bytes + start_bytes;
    if (limit == 0 || spilled == 0 || (uint64_t)bytes * copies + start_bytes + lists <= left) {
        return 0;
    }
    return gbti_max(left / 2 / gbti_divide_up(spilled, binned->rows) / GBTI_PAGE_ROWS, 1);
}

static gbt_status gbti_gather_row(gbti_streaming *run, size_t row, gbti_row_entries entries,
                                  size_t count, gbt_error *error) {
    gbti_own_sparse all = run->gathered;
    size_t start = (size_t)all.starts[row];
    if (count > run->entries - start) {
        return gbti_refuse_more_entries(error);
    }
    memcpy(all.indices + start, entries.columns, count * sizeof *all.indices);
    memcpy(all.values + start, entries.values, count * sizeof *all.values);
    all.starts[row + 1] = start + count;
    return GBT_OK;
}

static gbt_status gbti_keep_sparse_row(gbti_streaming *run, size_t row, gbti_row_entries entries,
                                       size_t count, gbt_error *error) {
    if (!run->writers[0].file) {
        return gbti_gather_row(run, row, entries, count, error);
    }
    for (size_t i = 0; i < run->writer_count; i++) {
        GBTI_TRY(gbti_spill_sparse_row(&run->writers[i], entries, count, error));
    }
    return GBT_OK;
}

static gbt_status gbti_bin_sparse_batch(gbti_streaming *run, gbt_error *error) {
    const gbti_stream_reader *reader = &run->reader;
    gbti_row_reader rows;
    GBTI_TRY(gbti_open_rows(run->ctx.heap, &reader->batch.x, &rows, error));
    for (size_t i = 0; i < reader->batch.x.rows; i++) {
        size_t count = gbti_read_row(&rows, i);
        GBTI_TRY(gbti_keep_sparse_row(run, reader->first_row + i, rows.entries, count, error));
    }
    gbti_close_rows(run->ctx.heap, &rows);
    return GBT_OK;
}

static gbt_status gbti_bin_dense_batch(gbti_streaming *run, gbt_error *error) {
    const gbt_matrix *x = &run->reader.batch.x;
    for (size_t i = 0; i < run->writer_count; i++) {
        gbti_spill_writer *writer = &run->writers[i];
        if (writer->file) {
            GBTI_TRY(gbti_spill_dense_rows(writer, x, error));
        } else {
            gbti_binning_job job = {x, writer->binned, 0, run->reader.first_row};
            gbti_bin_some_rows(&run->ctx, &job, x->rows);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_bin_batches(gbti_streaming *run, gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    for (size_t index = 0; reader->total_rows > 0; index++) {
        gbti_cut_source part = run->table;
        gbti_column_stats *surveys = NULL;
        GBTI_TRY(gbti_read_batch_as_part(reader, index, &part, error));
        if (!part.x) {
            break;
        }
        GBTI_TRY(gbti_survey_again(&run->ctx, &run->merged, &part, &surveys, error));
        gbti_free_surveys(run->ctx.heap, surveys);
        GBTI_TRY(run->sparse ? gbti_bin_sparse_batch(run, error)
                             : gbti_bin_dense_batch(run, error));
    }
    return GBT_OK;
}

/* Its bins have lists by column too, which are made from the whole table. */
static gbt_status gbti_bin_gathered(gbti_streaming *run, const gbti_context *keeping,
                                    gbti_host_bins *binned, gbt_error *error) {
    gbt_matrix x = gbti_own_csr(&run->gathered, binned->rows, binned->cuts.features);
    gbti_column_view columns;
    GBTI_TRY(gbti_view_columns(keeping, &x, binned, &columns, error));
    gbti_keep_share(binned, &columns.x);
    GBTI_TRY(gbti_bin_columns(keeping, &columns.x, binned, error));
    return binned->start_bins ? gbti_fill_start_bins(keeping, &x, binned->start_bins, error)
                              : GBT_OK;
}

static gbt_status gbti_begin_spills(gbti_streaming *run, gbt_error *error) {
    gbti_cache_file *file = &run->data->cache;
    size_t bytes = 0;
    for (size_t i = 0; i < run->writer_count; i++) {
        gbti_spill_writer *writer = &run->writers[i];
        writer->ctx = &run->ctx;
        writer->file = file;
        writer->first_byte = bytes;
        bytes += gbti_spilled_bytes(writer->binned);
        GBTI_TRY(gbti_begin_spill(writer, error));
    }
    return gbti_open_cache(file, run->reader.stream->cache_folder, bytes, error);
}

static gbt_status gbti_end_spills(gbti_streaming *run, gbt_error *error) {
    for (size_t i = 0; i < run->writer_count; i++) {
        GBTI_TRY(gbti_write_page(&run->writers[i], error));
    }
    GBTI_TRY(gbti_map_cache(&run->data->cache, error));
    for (size_t i = 0; i < run->writer_count; i++) {
        gbti_end_spill(&run->writers[i]);
    }
    return GBT_OK;
}

/* Makes room for what the last pass writes: a file, the whole sparse table, or the bins. */
static gbt_status gbti_prepare_last_pass(gbti_streaming *run, gbti_host_bins *binned,
                                         gbt_error *error) {
    for (gbti_host_bins *next = binned; next; next = next->start_bins) {
        gbti_keep_share(next, &run->share);
        run->writers[run->writer_count++].binned = next;
    }
    binned->window_pages = gbti_spill_window(run, binned);
    if (binned->window_pages > 0) {
        return gbti_begin_spills(run, error);
    }
    if (run->sparse) {
        return gbti_take_sparse(run->ctx.heap, binned->rows, run->entries, &run->gathered, error);
    }
    for (size_t i = 0; i < run->writer_count; i++) {
        GBTI_TRY(gbti_make_storage(&run->data->heap, run->writers[i].binned, error));
    }
    return GBT_OK;
}

/* `keeping` has the data's heap. */
static gbt_status gbti_bin_stream(gbti_streaming *run, const gbti_context *keeping,
                                  gbti_host_bins *binned, gbt_error *error) {
    GBTI_TRY(gbti_prepare_last_pass(run, binned, error));
    GBTI_TRY(gbti_bin_batches(run, error));
    if (binned->window_pages > 0) {
        return gbti_end_spills(run, error);
    }
    return run->sparse ? gbti_bin_gathered(run, keeping, binned, error) : GBT_OK;
}

/* Settles with the ranks. */
static gbt_status gbti_take_passes(gbti_streaming *run, const gbti_forest *start,
                                   gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    GBTI_TRY(gbti_survey_stream(run, error));
    GBTI_TRY(gbti_create_streamed(run, error));
    gbt_data *data = run->data;
    gbti_kept_bins *kept = NULL;
    bool has_queries = false;
    GBTI_TRY(gbti_agree_on_data(&run->ctx, data, &has_queries, error));
    GBTI_TRY(GBTI_CALLOC(&data->heap, kept, 1, error));
    gbti_context keeping = run->ctx;
    keeping.heap = &data->heap;
    gbti_parts parts = {gbti_read_batch_as_part, reader};
    size_t limit = reader->stream->memory_limit;
    size_t budget = limit > 0
                        ? gbti_min(gbti_max(limit / 4, GBTI_PANEL_BYTES / 16), GBTI_PANEL_BYTES)
                        : GBTI_PANEL_BYTES;
    run->table.weights = data->set.info.weights;
    GBTI_TRY(gbti_find_merged_cuts(&keeping, &run->table, &run->merged, parts, budget,
                                   &kept->binned.cuts, error));
    GBTI_TRY(gbti_lay_out_bins(&data->heap, &kept->binned, &run->table, run->merged.surveys,
                               run->sparse, error));
    GBTI_TRY(gbti_plan_start_bins(&data->heap, &run->table, start, &kept->binned, error));
    GBTI_TRY(gbti_bin_stream(run, &keeping, &kept->binned, error));
    bool has_stand_ins = !run->sparse || !kept->binned.cache;
    gbti_adopt_bins(data, kept, has_stand_ins, run->params->max_bin);
    return gbti_comm_finish(run->ctx.comm, error);
}

static gbt_status gbti_check_stream(const gbt_batch_stream *stream, const gbt_data_options *options,
                                    gbt_error *error) {
    GBTI_TRY(gbti_require(stream, "the stream", error));
    if (!stream->read || stream->columns == 0 || stream->columns > GBTI_MOST_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a stream needs its function, and 1 to %u columns", GBTI_MOST_COLUMNS);
    }
    if (options->weights || options->label_upper || options->base_margin || options->query_ids) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a stream's weights, bounds, margins and queries come with its batches, "
                         "not in the options");
    }
    return GBT_OK;
}

/* The table is taken as sparse if no rank's stream starts with a dense batch. */
static gbt_status gbti_run_stream(void *subject, const gbt_params *params, gbti_comm *comm,
                                  gbt_error *error) {
    gbti_streaming *run = (gbti_streaming *)subject;
    gbti_stream_reader *reader = &run->reader;
    GBTI_TRY(gbti_check_stream(reader->stream, &reader->options, error));
    const gbti_forest *start = NULL;
    GBTI_TRY(gbti_start_forest(run->reader.start, &start, error));
    run->params = params;
    run->schema.feature_count = reader->stream->columns;
    run->schema.features = (gbt_feature *)reader->options.features;
    GBTI_TRY(gbti_context_for_binning(run->ctx.heap, params, comm, &run->ctx, error));
    GBTI_TRY(gbti_agree_on(&run->ctx, run->schema.feature_count, GBT_ERROR_DATA,
                           "the number of columns", error));
    GBTI_TRY(gbti_begin_checksums(reader, error));
    GBTI_TRY(gbti_read_batch(reader, 0, error));
    int64_t dense = reader->batch.x.rows > 0 && !gbti_is_sparse(&reader->batch.x);
    GBTI_TRY(gbti_allreduce(comm, &dense, 1, error));
    run->sparse = dense == 0;
    return gbti_take_passes(run, start, error);
}

GBT_API gbt_data *gbt_data_from_batches_for_model(const gbt_batch_stream *stream,
                                                  const gbt_data_options *options,
                                                  const gbt_model *start, const gbt_params *params,
                                                  gbt_error *error) {
    gbti_streaming run;
    memset(&run, 0, sizeof run);
    run.reader.start = start;
    run.reader.stream = stream;
    run.reader.ctx = &run.ctx;
    run.reader.missing = gbti_nan();
    if (options) {
        run.reader.options = *options;
    }
    gbti_heap heap = gbti_heap_make(run.reader.options.allocator);
    gbt_allocator within = gbti_allocator_within(&heap);
    run.ctx.heap = &heap;
    run.reader.options.allocator = &within;
    gbt_status status = gbti_bin_with_ranks(gbti_run_stream, &run, params, error);
    if (run.data) {
        gbti_heap_leave(&run.data->heap);
    }
    gbti_heap_destroy(&heap);
    if (status != GBT_OK) {
        gbt_data_free(run.data);
        return NULL;
    }
    return run.data;
}

GBT_API gbt_data *gbt_data_from_batches(const gbt_batch_stream *stream,
                                        const gbt_data_options *options, const gbt_params *params,
                                        gbt_error *error) {
    return gbt_data_from_batches_for_model(stream, options, NULL, params, error);
}
