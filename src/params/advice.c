/* Advice for names that appear in XGBoost's dictionaries and configurations but are not
 * parameters. */

typedef struct gbti_param_advice {
    const char *name;
    const char *harmless_value; /* accepted, since it asks for nothing; or null */
    const char *advice;
} gbti_param_advice;

static const char gbti_state_advice[] = "it is XGBoost's record of a trained model; leave it out";

static const gbti_param_advice gbti_advice_table[] = {
    {"missing", "nan", "set it on the data: gbt_matrix.missing, or --missing"},
    {"feature_types", NULL, "set them on the data: gbt_feature.kind, or --categorical"},
    {"feature_weights", NULL, "set them on the data: gbt_data_options, or --feature-weight"},
    {"callbacks", NULL, "use gbt_params.on_round"},
    {"importance_type", NULL, "choose the kind when you ask the model for importances"},
    {"maximize", NULL, "each metric has its own direction for early stopping"},
    {"use_label_encoder", "False", "a table's string labels become classes automatically"},
    {"gpu_id", "-1", "use device=gpu:N"},
    {"silent", NULL, "use verbosity"},
    {"num_boost_round", NULL, "use num_round"},
    {"num_trees", NULL, "num_round says how many rounds to train"},
    {"num_feature", NULL, gbti_state_advice},
    {"rng_state", NULL, gbti_state_advice},
    {"specified_updater", NULL, gbti_state_advice},
    {"updater_seq", NULL, gbti_state_advice},
};

/* How Python prints what was left unset. */
static bool gbti_is_none(const char *value) {
    return gbti_same_string(value, "None");
}

static gbt_status gbti_refuse_param_name(const char *name, gbt_error *error) {
    gbti_suggestion suggestion = {name, NULL, SIZE_MAX};
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_params); i++) {
        gbti_suggest(&suggestion, gbti_params[i].name);
        const char *alias = gbti_params[i].alias;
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

/* Handles a name that is not in the table of parameters. */
static gbt_status gbti_handle_unknown_param(const char *name, const char *value, gbt_error *error) {
    for (size_t i = 0; i < GBTI_COUNT_OF(gbti_advice_table); i++) {
        const gbti_param_advice *row = &gbti_advice_table[i];
        if (!gbti_same_string(name, row->name)) {
            continue;
        }
        if (gbti_is_none(value) ||
            (row->harmless_value && gbti_same_string(value, row->harmless_value))) {
            return GBT_OK;
        }
        return gbti_fail(error, GBT_ERROR_PARAMETER, "%s is not a parameter; %s", name,
                         row->advice);
    }
    return gbti_refuse_param_name(name, error);
}
