/* gbt_model_copy: some of a model's rounds, with other attributes or categories, or without its
 * statistics. */

static gbt_status gbti_apply_attribute(gbt_model *model, gbt_attribute attribute,
                                       gbt_error *error) {
    GBTI_TRY(gbti_require(attribute.name, "an attribute's name", error));
    if (gbti_is_kept_for_files(attribute.name)) {
        return gbti_fail(error, GBT_ERROR_ARGUMENT, "the attribute \"%s\" is kept for model files",
                         attribute.name);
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
    request.options.end_round = options->end_round;
    GBTI_TRY(gbti_request_rounds(model, &request, error));
    size_t end = options->end_round ? options->end_round : model->round_count;
    if (model->coefficients) {
        copy->round_count = model->round_count;
        return GBT_OK;
    }
    if (end - options->first_round < model->round_count) {
        gbti_drop_run_attributes(copy);
        gbti_drop_attributes(copy, GBTI_HISTORY_PREFIX);
        gbti_drop_attributes(copy, GBTI_BIAS_ATTRIBUTE);
    }
    return gbti_model_copy_rounds(copy, model, options->first_round, end, error);
}

static gbt_status gbti_fill_copy(gbt_model *copy, const gbt_model *model,
                                 const gbt_copy_options *options, gbt_error *error) {
    GBTI_TRY(gbti_require_loaded(model, error));
    GBTI_TRY(gbti_model_copy_head(copy, model, error));
    GBTI_TRY(gbti_copy_chosen_rounds(copy, model, options, error));
    if (options->without_statistics && copy->forest.node_count > 0) {
        memset(copy->forest.stats, 0, copy->forest.node_count * sizeof *copy->forest.stats);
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
    bool valid = text && gbti_is_integer_text(gbti_bytes_between(text, text + strlen(text)), &best);
    return valid && (uint64_t)best < rounds && !gbt_model_is_linear(model) ? (size_t)best + 1
                                                                           : rounds;
}
