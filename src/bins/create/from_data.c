/* Binning data once, for any number of trainings. */

typedef struct gbti_kept_bins {
    gbti_computed_values stand_ins;
    gbti_computed_entries sparse_stand_ins;
    gbti_host_bins binned;
} gbti_kept_bins;

/* What the back ends and dropout read once the caller's values are gone. */
static gbt_matrix gbti_stand_in_matrix(gbti_kept_bins *kept) {
    const gbti_host_bins *binned = &kept->binned;
    if (binned->entry_rows) {
        kept->sparse_stand_ins.value = gbti_entry_stand_in;
        kept->sparse_stand_ins.context = binned;
        return gbti_listed_entries(binned, GBTI_LAYOUT_COMPUTED_CSC, &kept->sparse_stand_ins,
                                   binned->rows, binned->cuts.features);
    }
    kept->stand_ins.read = gbti_read_stand_ins;
    kept->stand_ins.context = binned;
    return gbti_computed_matrix(&kept->stand_ins, binned->rows, binned->cuts.features);
}

static void gbti_adopt_bins(gbt_data *data, gbti_kept_bins *kept, bool has_stand_ins, int max_bin) {
    if (has_stand_ins) {
        data->set.x = gbti_stand_in_matrix(kept);
    }
    data->set.cuts = &kept->binned.cuts;
    data->set.binned = &kept->binned;
    data->max_bin = max_bin;
}

/* Fills `host`, once the ranks have found that they want the same bins. */
static gbt_status gbti_context_for_binning(gbti_heap *heap, const gbt_params *params,
                                           gbti_comm *comm, gbti_context *ctx, gbt_error *error) {
    *ctx = gbti_make_context(heap, params->nthread, &params->jobs);
    ctx->comm = comm;
    return gbti_agree_on(ctx, (uint64_t)params->max_bin, GBT_ERROR_PARAMETER, "max_bin", error);
}

/* Gives the trees of a model to start from, or null without a model. */
static gbt_status gbti_start_forest(const gbt_model *start, const gbti_forest **forest,
                                    gbt_error *error) {
    *forest = start ? &start->forest : NULL;
    return start ? gbti_require_loaded(start, error) : GBT_OK;
}

/* But for the matrix's missing value, it changes the data only once nothing can fail. */
static gbt_status gbti_keep_bins(gbt_data *data, const gbt_model *model, const gbt_params *params,
                                 gbti_comm *comm, gbti_kept_bins *kept, gbt_error *error) {
    gbti_heap *heap = &data->heap;
    gbti_dataset *set = &data->set;
    gbti_context ctx;
    bool has_queries = false;
    const gbti_forest *start = NULL;
    GBTI_TRY(gbti_start_forest(model, &start, error));
    GBTI_TRY(gbti_context_for_binning(heap, params, comm, &ctx, error));
    GBTI_TRY(gbti_prepare_rows_for_start(&ctx, model, &set->x, error));
    GBTI_TRY(gbti_agree_on_data(&ctx, data, &has_queries, error));
    GBTI_TRY(gbti_comm_count_rows(comm, heap, set->x.rows, error));
    gbti_cut_source source = {&set->x, set->info.weights, NULL, (uint32_t)params->max_bin, 0, 0};
    GBTI_TRY(gbti_find_category_limits(heap, &data->schema, &source.category_limits, error));
    gbt_status status = gbti_bin_matrix(&ctx, source, &kept->binned, error);
    if (status == GBT_ERROR_DATA) {
        GBTI_TRY(gbti_check_cells(heap, &data->schema, &set->x, source.category_limits, 0, error));
    }
    GBTI_TRY(status);
    source.table_rows = gbti_comm_total_rows(comm, set->x.rows);
    GBTI_TRY(gbti_plan_start_bins(heap, &source, start, &kept->binned, error));
    if (kept->binned.start_bins) {
        GBTI_TRY(gbti_fill_start_bins(&ctx, &set->x, kept->binned.start_bins, error));
    }
    GBTI_TRY(gbti_comm_finish(comm, error));
    gbti_adopt_bins(data, kept, true, params->max_bin);
    return GBT_OK;
}

/* `params` have been checked. It ends by settling with the ranks, unless it fails. */
typedef gbt_status (*gbti_binning_call)(void *subject, const gbt_params *params, gbti_comm *comm,
                                        gbt_error *error);

/* What both public ways to bin do around their work. `params` may be null. */
static gbt_status gbti_bin_with_ranks(gbti_binning_call call, void *subject,
                                      const gbt_params *params, gbt_error *error) {
    gbt_params defaults = gbt_default_params();
    gbt_params checked;
    gbti_comm joined;
    gbti_comm *comm = NULL;
    gbt_error unwanted;
    error = error ? error : &unwanted;
    params = params ? params : &defaults;
    gbti_clear_error(error);
    GBTI_TRY(gbti_check_stamp(params, error));
    GBTI_TRY(gbti_comm_join(&params->collective, &joined, &comm, error));
    uint64_t mode = gbti_enter_standard_floats();
    if (gbti_resolve_params(params, &checked, error) == GBT_OK) {
        error->status = call(subject, &checked, comm, error);
    }
    gbti_restore_floats(mode);
    return error->status == GBT_OK ? GBT_OK : gbti_comm_finish(comm, error);
}

typedef struct gbti_data_to_bin {
    gbt_data *data;
    const gbt_model *start; /* or null */
} gbti_data_to_bin;

static gbt_status gbti_bin_data(void *subject, const gbt_params *params, gbti_comm *comm,
                                gbt_error *error) {
    const gbti_data_to_bin *asked = (const gbti_data_to_bin *)subject;
    gbt_data *data = asked->data;
    gbti_kept_bins *kept = NULL;
    GBTI_TRY(gbti_require(data, "the data", error));
    if (data->set.cuts) {
        GBTI_TRY(gbti_require_max_bin(data, params->max_bin, error));
        return gbti_comm_finish(comm, error);
    }
    GBTI_TRY(gbti_check_on_host(&data->set.x, error));
    GBTI_TRY(GBTI_CALLOC(&data->heap, kept, 1, error));
    gbt_matrix given = data->set.x;
    gbt_status status = gbti_keep_bins(data, asked->start, params, comm, kept, error);
    if (status != GBT_OK) {
        data->set.x = given;
        gbti_free_since(&data->heap, kept);
    }
    return status;
}

GBT_API gbt_status gbt_data_bin_for_model(gbt_data *data, const gbt_model *start,
                                          const gbt_params *params, gbt_error *error) {
    gbti_data_to_bin asked = {data, start};
    return gbti_bin_with_ranks(gbti_bin_data, &asked, params, error);
}

GBT_API gbt_status gbt_data_bin(gbt_data *data, const gbt_params *params, gbt_error *error) {
    return gbt_data_bin_for_model(data, NULL, params, error);
}
