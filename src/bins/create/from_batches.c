/* Binned data from a stream.
 *
 * The first pass takes the column statistics and keeps the labels. The next ones draw the samples
 * for the cuts, unless those are given, and the last one bins. */

typedef struct gbti_stream_binning {
    gbti_stream_reader reader;
    gbti_schema schema; /* borrows the options' features */
    bool sparse;
    gbti_merged_stats stats;
    gbt_matrix counts; /* a CSC matrix's starts alone, which count this rank's values by column */
    gbt_data *data;    /* null until the first pass has ended */
} gbti_stream_binning;

/* Names a bad value by its row in the stream. */
static gbt_status gbti_add_batch_stats(const gbti_bin_builder *builder, gbti_stream_binning *run,
                                       gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    gbti_cut_source part = builder->source;
    part.x = &reader->columns.x;
    part.weights = reader->batch.weights;
    gbt_status status = gbti_merge_part(&builder->ctx, &run->stats, &part, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_feature_values(builder->ctx.heap, &run->schema, &reader->batch.x,
                                           part.category_limits, reader->first_row, error));
    }
    return status;
}

/* Comes before the statistics are merged over the ranks. */
static gbt_status gbti_count_own_values(gbti_heap *heap, gbti_stream_binning *run,
                                        gbt_error *error) {
    gbti_sparse_arrays counts;
    GBTI_TRY(gbti_alloc_sparse(heap, run->stats.columns, 0, &counts, error));
    for (size_t column = 0; column < run->stats.columns; column++) {
        counts.starts[column + 1] = counts.starts[column] + run->stats.column_stats[column].present;
    }
    run->counts = gbti_csr_of_arrays(&counts, run->reader.total_rows, run->stats.columns);
    run->counts.layout = GBT_LAYOUT_CSC;
    return GBT_OK;
}

/* The table is taken as sparse if no rank's stream starts with a dense batch. */
static gbt_status gbti_read_first_batch(const gbti_context *ctx, gbti_stream_binning *run,
                                        gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    GBTI_TRY(gbti_begin_checksums(reader, error));
    GBTI_TRY(gbti_read_batch(reader, 0, error));
    int64_t dense = reader->batch.x.rows > 0 && !gbti_is_sparse(&reader->batch.x);
    GBTI_TRY(gbti_allreduce(ctx->comm, &dense, 1, error));
    run->sparse = dense == 0;
    return GBT_OK;
}

static gbt_status gbti_take_first_pass(gbti_bin_builder *builder, gbti_stream_binning *run,
                                       gbt_error *error) {
    const gbti_context *ctx = &builder->ctx;
    gbti_stream_reader *reader = &run->reader;
    gbti_cut_source *source = &builder->source;
    GBTI_TRY(gbti_read_first_batch(ctx, run, error));
    GBTI_TRY(gbti_find_category_limits(ctx->heap, &run->schema, &source->category_limits, error));
    GBTI_TRY(gbti_begin_merging(ctx->heap, run->schema.feature_count, source->max_bin, &run->stats,
                                error));
    run->stats.checksums = &reader->pass.columns;
    for (size_t index = 1; reader->batch.x.rows > 0; index++) {
        GBTI_TRY(gbti_keep_row_arrays(reader, error));
        GBTI_TRY(gbti_add_batch_stats(builder, run, error));
        GBTI_TRY(gbti_read_batch(reader, index, error));
    }
    GBTI_TRY(gbti_count_own_values(ctx->heap, run, error));
    GBTI_TRY(gbti_comm_count_rows(ctx->comm, ctx->heap, reader->total_rows, error));
    source->first_row = gbti_comm_first_row(ctx->comm);
    source->table_rows = gbti_comm_total_rows(ctx->comm, reader->total_rows);
    return gbti_merge_over_ranks(ctx, &run->stats, error);
}

/* Makes the data from the arrays that the first pass kept, and bins within it that are empty. */
static gbt_status gbti_create_streamed_data(gbti_bin_builder *builder, gbti_stream_binning *run,
                                            gbt_error *error) {
    const gbti_stream_reader *reader = &run->reader;
    gbt_allocator within = gbti_allocator_within(builder->ctx.heap);
    gbt_data_options options = reader->options;
    options.allocator = &within;
    options.is_share = builder->ctx.comm != NULL;
    options.weights = (const float *)reader->kept[GBTI_WEIGHT_ARRAY];
    options.label_upper = (const float *)reader->kept[GBTI_UPPER_ARRAY];
    options.base_margin = (const float *)reader->kept[GBTI_MARGIN_ARRAY];
    options.query_ids = (const int64_t *)reader->kept[GBTI_QUERY_ARRAY];
    gbt_matrix shape = gbti_matrix_make(run->sparse ? GBT_LAYOUT_CSR : GBT_LAYOUT_DENSE,
                                        reader->total_rows, run->schema.feature_count);
    shape.missing = reader->missing;
    run->data =
        gbti_new_data(&shape, (const float *)reader->kept[GBTI_LABEL_ARRAY], &options, error);
    if (!run->data) {
        return error->status;
    }
    for (size_t i = 0; i < GBTI_ROW_ARRAYS; i++) {
        gbti_free(builder->ctx.heap, reader->kept[i]);
    }
    within = gbti_allocator_within(&run->data->heap);
    shape.missing = reader->as_read.missing;
    shape.ignore_model_missing = reader->as_read.ignore_model_missing;
    GBTI_TRY(gbti_new_bins(&within, &shape, builder->params.max_bin, &builder->bins, error));
    builder->bins->matrix_missing = reader->missing;
    builder->source.weights = run->data->set.info.weights;
    return GBT_OK;
}

/* The samples of one pass take a quarter of the memory limit, within bounds. */
static size_t gbti_sample_budget(size_t memory_limit) {
    if (memory_limit == 0) {
        return GBTI_PANEL_BYTES;
    }
    return gbti_min(gbti_max(memory_limit / 4, GBTI_PANEL_BYTES / 16), GBTI_PANEL_BYTES);
}

static gbt_status gbti_plan_stream_bins(const gbti_bin_builder *builder, gbti_stream_binning *run,
                                        gbt_error *error) {
    gbti_context keeping = gbti_context_of_bins(builder);
    gbti_table_in_parts table = {&builder->source,
                                 &run->stats,
                                 {gbti_read_batch_as_part, &run->reader},
                                 gbti_sample_budget(run->reader.stream->memory_limit),
                                 run->sparse};
    GBTI_TRY(gbti_plan_bins_of_parts(&keeping, &table, run->data->set.given_cuts,
                                     &builder->bins->indices, error));
    return gbti_plan_for_model(builder, error);
}

/* As far as can be told before training. */
static size_t gbti_expected_outputs(const gbt_data *data, const gbt_params *params) {
    size_t classes = gbti_max(data->schema.class_count, (size_t)params->num_class);
    return gbti_max(data->set.info.label_columns, classes);
}

static gbt_status gbti_take_last_pass(const gbti_bin_builder *builder, gbti_stream_binning *run,
                                      gbt_error *error) {
    gbti_stream_reader *reader = &run->reader;
    gbti_batch_writer writer;
    memset(&writer, 0, sizeof writer);
    writer.ctx = &builder->ctx;
    writer.bins = builder->bins;
    GBTI_TRY(gbti_open_batch_writer(&writer, reader->stream, &run->counts,
                                    gbti_expected_outputs(run->data, &builder->params), error));
    for (size_t index = 0; reader->total_rows > 0; index++) {
        gbti_cut_source part = builder->source;
        gbti_column_stats *stats = NULL;
        GBTI_TRY(gbti_read_batch_as_part(reader, index, &part, error));
        if (!part.x) {
            break;
        }
        GBTI_TRY(gbti_recompute_column_stats(&builder->ctx, &run->stats, &part, &stats, error));
        gbti_free_column_stats(builder->ctx.heap, stats);
        GBTI_TRY(gbti_write_batch(&writer, &reader->batch.x, reader->first_row, error));
    }
    return gbti_finish_batches(&writer, error);
}

static gbt_status gbti_check_stream(const gbt_batch_stream *stream, const gbt_data_options *options,
                                    gbt_error *error) {
    GBTI_TRY(gbti_require(stream, "the stream", error));
    if (!stream->read || stream->columns == 0 || stream->columns > GBTI_MAX_COLUMNS) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a stream needs its function, and 1 to %u columns", GBTI_MAX_COLUMNS);
    }
    if (options->weights || options->label_upper || options->base_margin || options->query_ids) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "a stream's weights, bounds, margins and queries come with its batches, "
                         "not in the options");
    }
    return GBT_OK;
}

static gbt_status gbti_bin_stream(gbti_bin_builder *builder, void *input, gbt_error *error) {
    gbti_stream_binning *run = (gbti_stream_binning *)input;
    gbti_stream_reader *reader = &run->reader;
    GBTI_TRY(gbti_check_stream(reader->stream, &reader->options, error));
    reader->ctx = &builder->ctx;
    reader->missing = gbti_nan();
    reader->as_read.missing = gbti_nan();
    run->schema.feature_count = reader->stream->columns;
    run->schema.features = (gbt_feature *)reader->options.features;
    GBTI_TRY(gbti_agree_on(&builder->ctx, run->schema.feature_count, GBT_ERROR_DATA,
                           "the number of columns", error));
    GBTI_TRY(gbti_take_first_pass(builder, run, error));
    GBTI_TRY(gbti_create_streamed_data(builder, run, error));
    GBTI_TRY(gbti_agree_on_binning(builder, run->data, error));
    GBTI_TRY(gbti_plan_stream_bins(builder, run, error));
    return gbti_take_last_pass(builder, run, error);
}

GBT_API gbt_data *gbt_data_from_batches(const gbt_batch_stream *stream,
                                        const gbt_data_options *options, const gbt_params *params,
                                        gbt_error *error) {
    gbti_stream_binning run;
    gbti_bin_builder builder;
    memset(&run, 0, sizeof run);
    memset(&builder, 0, sizeof builder);
    run.reader.stream = stream;
    if (options) {
        run.reader.options = *options;
        builder.for_model = options->for_model;
    }
    gbti_heap scratch = gbti_heap_make(run.reader.options.allocator);
    gbt_status status = gbti_build_bins(&builder, params, &scratch, gbti_bin_stream, &run, error);
    if (status == GBT_OK) {
        gbti_adopt_bins(run.data, builder.bins);
    }
    return gbti_hand_over_data(&scratch, run.data, status);
}
