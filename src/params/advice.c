/* Names that come along in XGBoost's dictionaries and configurations, but are no parameters. */

/* Three texts for each: the name, any value that asks for nothing, and what to do instead. */
static const char gbti_advices[] =
    "missing\0nan\0give it with the data: gbt_matrix.missing, or --missing\0"
    "feature_types\0\0give them with the data: gbt_feature.kind, or --categorical\0"
    "feature_weights\0\0give them with the data: gbt_data_options, or --feature-weight\0"
    "callbacks\0\0gbt_params.on_round takes their place\0"
    "importance_type\0\0choose the kind when you ask the model for importances\0"
    "maximize\0\0each metric knows which way is better\0"
    "use_label_encoder\0False\0a table's text labels become classes unasked\0"
    "gpu_id\0-1\0device=gpu:N takes its place\0"
    "silent\0\0verbosity takes its place\0"
    "num_boost_round\0\0num_round takes its place\0"
    "num_trees\0\0num_round says how many rounds to train\0";

static const char gbti_state_names[] = "num_feature\0rng_state\0specified_updater\0updater_seq\0";

/* How Python prints what was left unset. */
static bool gbti_is_none(const char *value) {
    return gbti_same_string(value, "None");
}

static gbt_status gbti_refuse_param_name(const char *name, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        gbti_suggest(&suggestion, gbti_params[i].name);
        const char *alias = gbti_alias_of(&gbti_params[i]);
        if (alias) {
            gbti_suggest(&suggestion, alias);
        }
    }
    if (2 * suggestion.distance > strlen(name)) {
        return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown parameter \"%s\"", name);
    }
    return gbti_fail(error, GBT_ERROR_PARAMETER, "unknown parameter \"%s\"; did you mean \"%s\"?",
                     name, suggestion.nearest);
}

/* For a name that the table of parameters lacks. */
static gbt_status gbti_answer_other_name(const char *name, const char *value, gbt_error *error) {
    const char *row = gbti_advices;
    while (*row && !gbti_same_string(name, row)) {
        row = gbti_skip_texts(row, 3);
    }
    if (!*row && gbti_place_of_choice(gbti_state_names, name) < 0) {
        return gbti_refuse_param_name(name, error);
    }
    const char *harmless = *row ? gbti_skip_texts(row, 1) : "";
    if (gbti_is_none(value) || (*harmless && gbti_same_string(value, harmless))) {
        return GBT_OK;
    }
    const char *advice =
        *row ? gbti_skip_texts(row, 2) : "it is XGBoost's record of a trained model; leave it out";
    return gbti_fail(error, GBT_ERROR_PARAMETER, "%s is no parameter; %s", name, advice);
}
