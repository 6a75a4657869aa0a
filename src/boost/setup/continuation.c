/* Checking that parameters can go on from a model, and completing their configuration. */

static gbt_status gbti_refuse_other_kind(const char *name, const char *ours, const char *theirs,
                                         gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s is %s, but the model to start from has %s",
                     name, ours, theirs);
}

static gbt_status gbti_check_same_kind(const gbti_booster_config *config, const gbt_model *start,
                                       gbt_error *error) {
    const gbt_params *params = &config->params;
    const char *objective = gbt_model_objective(start);
    if (!gbti_same_string(params->objective, objective)) {
        return gbti_refuse_other_kind("objective", params->objective, objective, error);
    }
    if (gbti_is_linear(params) != (start->coefficients != NULL)) {
        return gbti_refuse_other_kind("booster", params->booster,
                                      start->coefficients ? "gblinear" : "gbtree", error);
    }
    if (start->forest.tree_count == 0) {
        return GBT_OK;
    }
    int place =
        start->forest.trees[0].leaf_size > 1 ? GBTI_MULTI_OUTPUT_TREE : GBTI_ONE_OUTPUT_PER_TREE;
    if (start->objective.outputs > 1 && config->chosen[GBTI_DOMAIN_MULTI_STRATEGY] != place) {
        const char *strategy =
            place == GBTI_MULTI_OUTPUT_TREE ? "multi_output_tree" : "one_output_per_tree";
        return gbti_refuse_other_kind("multi_strategy", params->multi_strategy, strategy, error);
    }
    if ((uint32_t)params->num_parallel_tree != start->parallel_trees) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "num_parallel_tree is %d, but the model to start from has %u",
                         params->num_parallel_tree, start->parallel_trees);
    }
    return GBT_OK;
}

/* A field that holds its default may have been left out, and going on under another loss must not
 * happen by oversight. */
static gbt_status gbti_check_settings_are_kept(const gbt_params *params,
                                               const gbti_objective_config *earlier,
                                               const gbti_objective_config *config,
                                               gbt_error *error) {
    for (const gbti_setting *row = NULL; (row = gbti_next_setting(config->kind, row));) {
        float theirs = gbti_setting_value(row, earlier);
        if (theirs == row->usual || gbti_setting_value(row, config) != row->usual ||
            gbti_was_given(params, row->key)) {
            continue;
        }
        char number[GBT_FLOAT_TEXT_SIZE];
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "the model to start from has %s=%s, which the default would replace; "
                         "keep it with gbt_model_params, or change it with gbt_params_set",
                         row->key, gbti_setting_string(row, theirs, number));
    }
    return GBT_OK;
}

static gbt_status gbti_check_same_base_scores(gbti_booster_config *config, const gbt_model *model,
                                              gbt_error *error) {
    float *given = NULL;
    GBTI_TRY(gbti_read_base_scores(config, &config->heap, &given, error));
    for (uint32_t i = 0; given && i < (model->coefficients ? 1 : model->objective.outputs); i++) {
        if (given[i] != model->base_scores[i]) {
            return gbti_fail(error, GBT_ERROR_PARAMETER,
                             "base_score is %g, but the model to start from has %g", given[i],
                             model->base_scores[i]);
        }
    }
    return GBT_OK;
}

/* Configures the objective for more rounds after those of `earlier`. */
static gbt_status gbti_continue_objective(gbti_booster_config *config, const gbt_model *earlier,
                                          size_t label_columns, gbt_error *error) {
    gbti_output_shape shape = {label_columns, earlier->objective.num_class, earlier};
    GBTI_TRY(gbti_check_same_kind(config, earlier, error));
    GBTI_TRY(gbti_configure_objective(config, shape, error));
    if (config->objective.outputs != earlier->objective.outputs) {
        return gbti_fail(error, GBT_ERROR_PARAMETER,
                         "these parameters and labels give %u outputs, but the model to start from "
                         "has %u",
                         config->objective.outputs, earlier->objective.outputs);
    }
    GBTI_TRY(gbti_check_settings_are_kept(&config->params, &earlier->objective, &config->objective,
                                          error));
    return gbti_check_same_base_scores(config, earlier, error);
}

static gbt_status gbti_check_updater_takes_features(gbti_updater_kind updater,
                                                    const gbti_schema *schema, gbt_error *error) {
    bool needs_numbers = updater == GBTI_EXACT_UPDATER || updater == GBTI_LINEAR_UPDATER;
    for (size_t i = 0; needs_numbers && i < schema->feature_count; i++) {
        if (gbti_schema_feature(schema, i).kind == GBT_CATEGORICAL) {
            return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                             "%s takes no categories, and %s has them", gbti_updater_name(updater),
                             gbti_label_feature(schema, i).text);
        }
    }
    return GBT_OK;
}

/* Fills in the rest of a configuration that has its objective. */
static gbt_status gbti_finish_config(gbti_booster_config *config, const gbti_schema *schema,
                                     gbt_error *error) {
    config->feature_count = schema->feature_count;
    GBTI_TRY(gbti_check_updater_takes_features(config->updater, schema, error));
    GBTI_TRY(gbti_configure_trees(config, schema, error));
    GBTI_TRY(gbti_configure_metrics(config, error));
    /* An update grows nothing, so the model keeps the parameters that grew it. */
    return config->updater == GBTI_REFRESH_UPDATER ? GBT_OK : gbti_record_params(config, error);
}
