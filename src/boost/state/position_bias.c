/* The position bias of unbiased ranking. It is learned from round to round, so a model carries it
 * as an attribute. */

/* Reads two ratios for each position into a growing array. One that the attribute lacks is 1. */
static gbt_status gbti_read_position_bias(gbti_heap *heap, const gbt_model *model,
                                          const char *attribute, size_t positions, float **ratios,
                                          gbt_error *error) {
    const char *text = gbt_model_attribute(model, attribute);
    GBTI_TRY(GBTI_RESERVE(heap, *ratios, 2 * positions, error));
    for (size_t i = 0; i < 2 * positions; i++) {
        float ratio = 1;
        bool read = !text || !*text || gbti_read_attribute_float(&text, &ratio);
        if (!read || (ratio != 0 && ratio < GBTI_MIN_BIAS_RATIO)) {
            return gbti_refuse_attribute(attribute, error);
        }
        (*ratios)[i] = ratio;
    }
    return GBT_OK;
}

static gbt_status gbti_store_position_bias(gbt_booster *booster, gbt_error *error) {
    const gbti_position_bias *bias = &booster->position_bias;
    size_t count = booster->bias_is_newer ? 2 * bias->positions : 0;
    GBTI_TRY(
        gbti_set_number_attribute(booster->model, GBTI_BIAS_ATTRIBUTE, bias->ratios, count, error));
    booster->bias_is_newer = false;
    return GBT_OK;
}

/* The number of positions follows from the parameters and the longest query. When it changes, the
 * ratios pass through the model's attribute, as they do when training goes on from a file. */
static gbt_status gbti_fit_position_bias(gbt_booster *booster, const gbti_meta_info *info,
                                         gbt_error *error) {
    gbt_model *model = booster->model;
    gbti_position_bias *bias = &booster->position_bias;
    size_t longest = 0;
    if (model->objective.unbiased) {
        longest = gbti_longest_query(info);
        GBTI_TRY(gbti_allreduce_max(booster->ctx.comm, &booster->heap, &longest, error));
    }
    size_t positions = gbti_bias_positions(&model->objective, longest);
    if (positions == bias->positions) {
        return GBT_OK;
    }
    GBTI_TRY(gbti_store_position_bias(booster, error));
    bias->positions = 0;
    GBTI_TRY(gbti_read_position_bias(&booster->heap, model, GBTI_BIAS_ATTRIBUTE, positions,
                                     &bias->ratios, error));
    bias->positions = positions;
    return GBT_OK;
}
