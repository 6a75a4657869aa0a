/* gbt_model_copy: some of a model's rounds, with other attributes or categories, or without its
 * statistics. */

static gbt_status gbti_apply_attribute(gbt_model *model, gbt_attribute attribute,
                                       gbt_error *error) {
    GBTI_TRY(gbti_require(attribute.name, "an attribute's name", error));
    if (gbti_is_reserved_attribute(attribute.name)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT,
                         "the attribute \"%s\" is reserved for model files", attribute.name);
    }
    if (attribute.value) {
        return gbti_model_set_attribute(model, attribute.name, attribute.value, error);
    }
    gbti_model_remove_attribute(model, attribute.name);
    return GBT_OK;
}

static gbt_status gbti_copy_chosen_rounds(gbt_model *copy, const gbt_model *model,
                                          const gbt_copy_options *options, gbt_error *error) {
    gbti_request request;
    memset(&request, 0, sizeof request);
    request.options.first_round = options->first_round;
    size_t step = gbti_max(options->round_step, 1);
    /* A whole copy keeps the rounds after the best, and a slice predicts as that range does. */
    bool is_slice = options->first_round > 0 || step > 1;
    size_t default_end = is_slice ? gbt_model_default_rounds(model) : model->round_count;
    size_t end = options->end_round ? options->end_round : default_end;
    request.options.end_round = end;
    GBTI_TRY(gbti_request_rounds(model, &request, error));
    copy->conventions.stops_at_best &= options->end_round == 0;
    if (model->coefficients && step > 1) {
        return gbti_fail(
            error, GBT_ERROR_UNSUPPORTED,
            "a linear model does not keep its rounds apart, so it takes no round_step");
    }
    if (model->coefficients) {
        copy->round_count = model->round_count;
        return GBT_OK;
    }
    for (size_t round = options->first_round; round < end; round += gbti_min(step, end - round)) {
        GBTI_TRY(gbti_model_copy_rounds(copy, model, round, round + 1, error));
    }
    if (copy->round_count < model->round_count) {
        gbti_drop_run_attributes(copy);
        gbti_drop_attributes(copy, GBTI_HISTORY_PREFIX);
        gbti_drop_attributes(copy, GBTI_BIAS_ATTRIBUTE);
    }
    gbti_average_kept_rounds(copy, model->round_count);
    return GBT_OK;
}

static gbt_status gbti_copy_slice(gbt_model *copy, const gbt_model *model,
                                  const gbt_copy_options *options, gbt_error *error) {
    GBTI_TRY(gbti_model_copy_without_rounds(copy, model, error));
    return gbti_copy_chosen_rounds(copy, model, options, error);
}

/* Intercepts folded into the first round move to the first round that is kept. */
static gbt_status gbti_copy_keeping_intercepts(gbt_model *copy, const gbt_model *model,
                                               const gbt_copy_options *options, gbt_error *error) {
    if (options->first_round == 0 || !gbt_model_attribute(model, GBTI_INTERCEPTS_ATTRIBUTE)) {
        return gbti_copy_slice(copy, model, options, error);
    }
    gbt_model unfolded;
    gbt_status status = gbti_shallow_copy_unfolded(&unfolded, model, &copy->heap, error);
    if (status == GBT_OK) {
        status = gbti_copy_slice(copy, &unfolded, options, error);
    }
    gbti_heap_destroy(&unfolded.heap);
    GBTI_TRY(status);
    return gbti_fold_intercepts(copy, GBTI_INTERCEPTS_ATTRIBUTE, error);
}

static void gbti_drop_statistics(gbt_model *model) {
    if (model->forest.node_count > 0) {
        memset(model->forest.stats, 0, model->forest.node_count * sizeof *model->forest.stats);
    }
    gbti_drop_attributes(model, GBTI_CHECKPOINT_ATTRIBUTE);
    gbti_drop_attributes(model, GBTI_HISTORY_PREFIX);
    gbti_drop_attributes(model, GBTI_BIAS_ATTRIBUTE);
}

static gbt_status gbti_fill_copy(gbt_model *copy, const gbt_model *model,
                                 const gbt_copy_options *options, gbt_error *error) {
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_copy_keeping_intercepts(copy, model, options, error));
    if (options->without_statistics) {
        gbti_drop_statistics(copy);
    }
    for (size_t i = 0; i < options->attribute_count; i++) {
        GBTI_TRY(gbti_require(options->attributes, "the attributes pointer", error));
        GBTI_TRY(gbti_apply_attribute(copy, options->attributes[i], error));
    }
    return gbti_apply_category_lists(copy, options, error);
}

GBT_API gbt_model *gbt_model_copy(const gbt_model *model, const gbt_copy_options *options,
                                  gbt_error *error) {
    gbt_copy_options defaults;
    memset(&defaults, 0, sizeof defaults);
    options = options ? options : &defaults;
    gbti_clear_error(error);
    gbt_model *copy = gbti_model_create(options->allocator, error);
    return copy ? gbti_finish_loading(copy, gbti_fill_copy(copy, model, options, error), error)
                : NULL;
}

GBT_API size_t gbt_model_best_rounds(const gbt_model *model) {
    const char *text = gbt_model_attribute(model, "best_iteration");
    size_t rounds = gbt_model_round_count(model);
    int64_t best = 0;
    bool valid =
        text && gbti_is_integer_string(gbti_bytes_between(text, text + strlen(text)), &best);
    return valid && (uint64_t)best < rounds && !gbt_model_is_linear(model) ? (size_t)best + 1
                                                                           : rounds;
}
