/* The steps that every public way to make a gbt_bins shares. */

typedef struct gbti_bin_builder {
    gbt_params params; /* checked */
    gbti_comm comm;
    gbti_context ctx; /* its heap is scratch, and its communicator null or `comm` */
    const gbt_model *for_model;

    gbti_cut_source source; /* describes the whole table; its matrix is null for a stream */
    gbt_bins *bins;         /* for the caller to keep or free */
} gbti_bin_builder;

/* Fills `builder->bins`. */
typedef gbt_status (*gbti_bin_filler)(gbti_bin_builder *builder, void *input, gbt_error *error);

/* The context for work whose results stay in the bins. */
static gbti_context gbti_context_of_bins(const gbti_bin_builder *builder) {
    gbti_context ctx = builder->ctx;
    ctx.heap = &builder->bins->heap;
    return ctx;
}

static uint64_t gbti_digest_cuts(const gbti_cuts *cuts) {
    uint64_t digest = 0;
    for (size_t f = 0; cuts && f < cuts->features; f++) {
        for (size_t bin = cuts->starts[f]; bin < cuts->starts[f + 1]; bin++) {
            digest = gbti_draw(digest, gbti_float_bits(cuts->values[bin]));
        }
        digest = gbti_draw(digest, cuts->starts[f + 1]);
    }
    return digest;
}

/* Checks that the ranks' data can be binned together. */
static gbt_status gbti_agree_on_binning(const gbti_bin_builder *builder, const gbt_data *data,
                                        gbt_error *error) {
    bool has_queries = false;
    GBTI_TRY(gbti_agree_on_data(&builder->ctx, data, &has_queries, error));
    return gbti_agree_on(&builder->ctx, gbti_digest_cuts(data->set.given_cuts), GBT_ERROR_DATA,
                         "cuts_from", error);
}

/* Once the bins are laid out. Their model bins, if they get any, are still to be filled. */
static gbt_status gbti_plan_for_model(const gbti_bin_builder *builder, gbt_error *error) {
    if (!builder->for_model) {
        return GBT_OK;
    }
    return gbti_plan_model_bins(&builder->bins->heap, &builder->source, &builder->for_model->forest,
                                &builder->bins->indices, error);
}

static gbt_status gbti_open_builder(gbti_bin_builder *builder, const gbt_params *params,
                                    gbti_heap *scratch, gbti_comm *comm, gbt_error *error) {
    GBTI_TRY(gbti_resolve_params(params, &builder->params, error));
    GBTI_TRY(builder->for_model ? gbti_require_loaded(builder->for_model, error) : GBT_OK);
    builder->ctx = gbti_make_context(scratch, builder->params.nthread, &builder->params.jobs);
    builder->ctx.comm = comm;
    builder->source.max_bin = (uint32_t)builder->params.max_bin;
    return gbti_agree_on(&builder->ctx, builder->source.max_bin, GBT_ERROR_PARAMETER, "max_bin",
                         error);
}

/* Runs `fill`, and succeeds only if it did on all ranks. `builder` is zeroed but for its model.
 * `params` and `error` may be null. */
static gbt_status gbti_build_bins(gbti_bin_builder *builder, const gbt_params *params,
                                  gbti_heap *scratch, gbti_bin_filler fill, void *input,
                                  gbt_error *error) {
    gbt_params defaults = gbt_default_params();
    gbti_comm *comm = NULL;
    gbt_error unwanted;
    error = error ? error : &unwanted;
    params = params ? params : &defaults;
    gbti_clear_error(error);
    GBTI_TRY(gbti_check_stamp(params, error));
    GBTI_TRY(gbti_comm_join(&params->collective, &builder->comm, &comm, error));
    uint64_t mode = gbti_enter_standard_floats();
    gbt_status status = gbti_open_builder(builder, params, scratch, comm, error);
    error->status = status == GBT_OK ? fill(builder, input, error) : status;
    gbti_restore_floats(mode);
    status = gbti_comm_finish(comm, error);
    if (status != GBT_OK) {
        gbt_bins_free(builder->bins);
        builder->bins = NULL;
    }
    return status;
}
