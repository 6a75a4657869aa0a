/* Binning a gbt_data's matrix: gbt_bins_create and gbt_data_bin. */

typedef struct gbti_matrix_binning {
    const gbt_data *data;
    const gbt_allocator *allocator; /* for the bins */
    bool on_cpu;                    /* whatever the parameters' device */
} gbti_matrix_binning;

static gbt_status gbti_bin_on_cpu(const gbti_bin_builder *builder, const gbti_dataset *set,
                                  gbt_error *error) {
    gbti_host_bins *binned = &builder->bins->indices;
    gbti_context keeping = gbti_context_of_bins(builder);
    GBTI_TRY(gbti_bin_matrix_by_cuts(&keeping, builder->source, set->given_cuts, binned, error));
    GBTI_TRY(gbti_plan_for_model(builder, error));
    return binned->model_bins ? gbti_fill_model_bins(&keeping, &set->x, binned->model_bins, error)
                              : GBT_OK;
}

/* Fails with a message that names the first value that cannot be binned, if there is one. */
static gbt_status gbti_name_bad_value(const gbti_bin_builder *builder, const gbti_schema *schema,
                                      gbt_error *error) {
    const gbt_matrix *x = builder->source.x;
    const uint32_t *limits = builder->source.category_limits;
    const gbti_backend *gpu = gbti_accelerator_of(x->device).backend;
    if (!gpu) {
        return gbti_check_feature_values(builder->ctx.heap, schema, x, limits, 0, error);
    }
    gbti_located_value bad = {0, 0, 0};
    GBTI_TRY(gpu->find_untrainable(&builder->ctx, x, limits, &bad, error));
    if (bad.row == x->rows) {
        return GBT_OK;
    }
    return gbti_refuse_feature_value(schema, limits[bad.column], bad.row, bad.column, bad.value,
                                     error);
}

/* Only the CPU merges cuts over ranks, here as in training. */
static gbt_status gbti_choose_binning_device(gbti_bin_builder *builder,
                                             const gbti_matrix_binning *call, gbt_error *error) {
    gbt_device *device = &builder->params.device;
    GBTI_TRY(call->on_cpu ? GBT_OK : gbti_check_device(*device, error));
    if (call->on_cpu || builder->ctx.comm || call->data->set.x.rows == 0) {
        device->kind = GBT_CPU;
    }
    return gbti_check_readable(&call->data->set.x, *device, error);
}

static gbt_status gbti_bin_raw_data(gbti_bin_builder *builder, void *input, gbt_error *error) {
    const gbti_matrix_binning *call = (const gbti_matrix_binning *)input;
    const gbt_data *data = call->data;
    gbti_cut_source *source = &builder->source;
    gbti_context *ctx = &builder->ctx;
    GBTI_TRY(gbti_require(data, "the data", error));
    GBTI_TRY(gbti_require_values(data, "gbt_bins_create", error));
    GBTI_TRY(gbti_choose_binning_device(builder, call, error));
    gbti_dataset set = data->set;
    GBTI_TRY(gbti_prepare_rows_for_model(ctx, builder->for_model, &set.x, error));
    GBTI_TRY(gbti_agree_on_binning(builder, data, error));
    GBTI_TRY(gbti_comm_count_rows(ctx->comm, ctx->heap, set.x.rows, error));
    GBTI_TRY(gbti_find_category_limits(ctx->heap, &data->schema, &source->category_limits, error));
    GBTI_TRY(
        gbti_new_bins(call->allocator, &set.x, builder->params.max_bin, &builder->bins, error));
    builder->bins->matrix_missing = data->set.x.missing;
    source->x = &set.x;
    source->weights = set.info.weights;
    source->table_rows = gbti_comm_total_rows(ctx->comm, set.x.rows);
    gbt_status status = gbti_accelerator_of(builder->params.device).make_bins
                            ? gbti_bin_on_device(builder, &set, error)
                            : gbti_bin_on_cpu(builder, &set, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_name_bad_value(builder, &data->schema, error));
    }
    source->x = NULL;
    return status;
}

/* Binned data stays as it is. */
static gbt_status gbti_bin_data_unless_binned(gbti_bin_builder *builder, void *input,
                                              gbt_error *error) {
    const gbt_data *data = ((const gbti_matrix_binning *)input)->data;
    if (data && data->set.bins) {
        return gbti_require_max_bin(data, builder->params.max_bin, error);
    }
    return gbti_bin_raw_data(builder, input, error);
}

/* The bins are made within the scratch heap, so that the allocator's limit covers both. */
static gbt_status gbti_build_bins_of_data(const gbt_data *data, const gbt_params *params,
                                          const gbt_allocator *allocator, bool in_place,
                                          gbt_bins **bins, gbt_error *error) {
    gbti_heap scratch = gbti_heap_make(allocator);
    gbt_allocator within = gbti_allocator_within(&scratch);
    gbti_matrix_binning call = {data, &within, in_place};
    gbti_bin_builder builder;
    memset(&builder, 0, sizeof builder);
    builder.for_model = data ? data->for_model : NULL;
    gbti_bin_filler fill = in_place ? gbti_bin_data_unless_binned : gbti_bin_raw_data;
    gbt_status status = gbti_build_bins(&builder, params, &scratch, fill, &call, error);
    *bins = builder.bins;
    if (builder.bins) {
        gbti_move_heap_outward(&builder.bins->heap);
    }
    gbti_heap_destroy(&scratch);
    return status;
}

GBT_API gbt_bins *gbt_bins_create(const gbt_data *data, const gbt_params *params,
                                  gbt_error *error) {
    gbt_bins *bins = NULL;
    gbti_build_bins_of_data(data, params, params ? &params->allocator : NULL, false, &bins, error);
    return bins;
}

GBT_API gbt_status gbt_data_bin(gbt_data *data, const gbt_params *params, gbt_error *error) {
    gbt_allocator within = gbti_allocator_within(data ? &data->heap : NULL);
    gbt_bins *bins = NULL;
    GBTI_TRY(gbti_build_bins_of_data(data, params, data ? &within : NULL, true, &bins, error));
    if (bins) {
        gbti_adopt_bins(data, bins);
    }
    return GBT_OK;
}
