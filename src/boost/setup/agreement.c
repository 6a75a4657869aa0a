/* Checking that all ranks have the same parameters, starting model and cuts. */

/* Parameters of the machine may differ between ranks, so they all have one digest. */
static uint64_t gbti_digest_param(const gbt_params *params, const gbti_param *param) {
    if (gbti_is_machine_param(param)) {
        return 0;
    }
    switch (gbti_domain_of(param)->type) {
    case GBTI_PARAM_SEED:
        return (uint64_t)params->seed;
    case GBTI_PARAM_OBJECTIVE:
        return gbti_digest_string(0, params->objective);
    case GBTI_PARAM_LIST:
    case GBTI_PARAM_APPENDING_LIST: {
        gbti_list_reader list = gbti_read_list((const gbt_list *)gbti_param_field(params, param));
        return gbti_digest(0, list.next, (size_t)(list.end - list.next));
    }
    default:
        return gbti_double_bits(gbti_param_number(params, param));
    }
}

static gbt_status gbti_agree_on_params(const gbti_context *ctx, const gbt_params *params,
                                       gbt_error *error) {
    uint64_t digests[GBTI_COUNT_OF(gbti_params)];
    size_t count = GBTI_COUNT_OF(digests);
    size_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        digests[i] = gbti_digest_param(params, &gbti_params[i]);
    }
    GBTI_TRY(gbti_find_differing_digest(ctx, digests, count, &differing, error));
    return differing < count
               ? gbti_refuse_differing_rank(GBT_ERROR_PARAMETER, gbti_params[differing].name, error)
               : GBT_OK;
}

static gbt_status gbti_agree_on_start(const gbti_context *ctx, const gbt_model *start,
                                      gbt_error *error) {
    size_t size = 0;
    char *bytes = NULL;
    if (start) {
        GBTI_TRY(gbt_model_save_memory(start, GBT_MODEL_FLAT, NULL, 0, &size, error));
        GBTI_TRY(GBTI_CALLOC(ctx->heap, bytes, size, error));
        GBTI_TRY(gbt_model_save_memory(start, GBT_MODEL_FLAT, bytes, size, &size, error));
    }
    uint64_t digest = gbti_digest(0, bytes, size);
    gbti_free(ctx->heap, bytes);
    return gbti_agree_on(ctx, digest, GBT_ERROR_ARGUMENT, "the model to start from", error);
}

static gbt_status gbti_refuse_ranks(const gbt_collective *collective, const char *what,
                                    gbt_error *error) {
    if (collective->size > 1) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED, "%s cannot be shared between ranks", what);
    }
    return GBT_OK;
}

static gbt_status gbti_agree_on_config(const gbti_context *ctx, const gbti_booster_config *config,
                                       gbt_error *error) {
    const gbt_params *params = &config->params;
    if (!ctx->comm) {
        return GBT_OK;
    }
    uint64_t callbacks = gbti_draw(params->custom_metric_count, params->custom_objective != NULL);
    GBTI_TRY(gbti_agree_on_params(ctx, params, error));
    GBTI_TRY(gbti_agree_on(ctx, callbacks, GBT_ERROR_ARGUMENT,
                           "the number of custom objectives and metrics", error));
    if (config->updater == GBTI_EXACT_UPDATER) {
        return gbti_refuse_ranks(&ctx->comm->collective, gbti_updater_name(config->updater), error);
    }
    bool cox = gbti_find_objective(params->objective) == GBTI_COX;
    return cox ? gbti_refuse_ranks(&ctx->comm->collective, params->objective, error) : GBT_OK;
}

/* A digest of where each bin lies in a histogram. `binned` may be null. */
static uint64_t gbti_digest_layout(const gbti_host_bins *binned) {
    uint64_t digest = 0;
    for (size_t f = 0; binned && f < binned->cuts.features; f++) {
        const gbti_binned_feature *feature = &binned->features[f];
        digest = gbti_draw(digest, (uint64_t)feature->storage);
        digest = gbti_draw(digest, feature->histogram_offset);
        digest = gbti_draw(digest, feature->present > 0);
    }
    return digest;
}

/* Data that was binned without the collective has cuts and a layout of its own. */
static gbt_status gbti_agree_on_bins(const gbti_job *job, const gbti_cuts *cuts, gbt_error *error) {
    const gbti_context *ctx = &job->ctx;
    const uint32_t *category_limits = job->category_limits;
    if (gbti_comm_size(ctx->comm) == 1) {
        return GBT_OK;
    }
    const gbt_bins *bins = job->dataset->bins;
    uint64_t digest = gbti_digest_layout(bins ? &bins->indices : NULL);
    for (size_t feature = 0; feature < cuts->features; feature++) {
        size_t end = cuts->starts[feature + 1];
        for (size_t bin = cuts->starts[feature]; !category_limits[feature] && bin < end; bin++) {
            digest = gbti_draw(digest, gbti_float_bits(cuts->values[bin]));
        }
        digest = gbti_draw(digest, end);
    }
    return gbti_agree_on(ctx, digest, GBT_ERROR_DATA,
                         "the binning, which needs the collective too,", error);
}
