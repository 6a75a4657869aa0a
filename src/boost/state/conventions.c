/* A booster reads its data as the finished model will: with the numbers that it takes for missing,
 * and after a model of LightGBM with zeroes for absent entries and with exact doubles. */

/* Reads floats from a matrix in the host's memory. */
static void gbti_read_training_window(const void *context, gbti_window window, float *out) {
    const gbti_model_input *input = (const gbti_model_input *)context;
    if (gbti_is_sparse(&input->given)) {
        gbti_fill_with_absent(input, NULL, window, out);
        gbti_scatter_window(&input->given, window, out);
    } else {
        gbti_matrix_copy_window(&input->given, window, out);
    }
    for (size_t i = 0; input->rules.missing_count > 0 && i < window.columns; i++) {
        gbti_feature_input feature = gbti_input_of_feature(input, window.first_column + i);
        for (size_t row = 0; row < window.rows; row++) {
            float *value = &out[row * window.columns + i];
            *value = gbti_float_input(&input->rules, &feature, *value);
        }
    }
}

/* The matrix that gbt_predict takes for a set, since a finished model does its own reading. */
static gbt_matrix gbti_given_matrix(const gbti_dataset *set) {
    if (set->x.layout != GBTI_LAYOUT_COMPUTED) {
        return set->x;
    }
    const gbti_computed_values *values = (const gbti_computed_values *)set->x.values;
    return ((const gbti_model_input *)values->context)->given;
}

static gbt_status gbti_read_as_model(const gbt_model *model, gbti_cache_entry *entry,
                                     gbt_error *error) {
    gbti_dataset *set = &entry->set;
    gbt_matrix *x = &set->x;
    bool has_missing = set->bins || gbti_set_matrix_missing(model, x);
    bool lacks_zeroes = gbti_is_sparse(x) && !gbti_is_missing(gbti_absent_value(model, x));
    if (has_missing && !lacks_zeroes) {
        return GBT_OK;
    }
    if (set->bins) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model to start from takes an absent entry for 0, but the data was "
                         "binned with it as missing; train on the raw values");
    }
    if (gbti_is_on_gpu(x)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the model's gbt.missing cannot be applied in a GPU's memory; store NaN "
                         "there, and set the matrix's ignore_model_missing");
    }
    gbti_model_input *input = NULL;
    GBTI_TRY(GBTI_CALLOC(&entry->heap, input, 1, error));
    gbti_open_model_input(model, x, input);
    input->values.read = gbti_read_training_window;
    *x = gbti_computed_matrix(&input->values, x->rows, x->columns);
    return GBT_OK;
}

/* New rounds add to a forest's mean, and to the margin that the link takes. Sparse rows can stay
 * sparse if no tree so far treats 0 and missing differently. */
static void gbti_continue_conventions(gbt_model *model, const gbti_forest *forest,
                                      const gbt_matrix *x) {
    gbti_conventions *conventions = &model->conventions;
    conventions->flags &= ~GBTI_AVERAGES_ROUNDS;
    conventions->sigmoid = 0;
    conventions->stops_at_best = false;
    if (conventions->flags & GBTI_ABSENT_IS_ZERO && gbti_is_sparse(x) &&
        !gbti_separates_zero_from_missing(forest)) {
        conventions->flags &= ~GBTI_ABSENT_IS_ZERO;
    }
}

static gbt_status gbti_refuse_doubles(const char *what, gbt_error *error) {
    return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                     "%s walks the model's trees with floats, but they tell apart doubles of this "
                     "data that no float does; only add rounds, or give floats",
                     what);
}

/* Trees that are in an entry's base margins cannot be dropped or updated. */
static gbt_status gbti_check_base_trees_are_fixed(const gbti_booster_config *config,
                                                  const gbti_cache_entry *entry, gbt_error *error) {
    bool drops = gbti_uses_dropout(&config->params);
    if (entry->trees_in_base_margin > 0 && (drops || config->updater == GBTI_REFRESH_UPDATER)) {
        return gbti_refuse_doubles(drops ? "dropout" : "process_type=update", error);
    }
    return GBT_OK;
}

/* A back end adds trees to margins by floats. Where that would send a row another way, the data
 * starts from the exact margins instead, and those trees are never added to it. */
static gbt_status gbti_start_from_exact_margins(const gbt_booster *booster, gbti_cache_entry *entry,
                                                gbt_error *error) {
    gbt_model start = *booster->start;
    start.conventions = booster->model->conventions;
    start.missing = booster->model->missing;
    start.missing_count = booster->model->missing_count;
    gbti_context ctx = booster->ctx;
    ctx.heap = &entry->heap;
    float *exact = NULL;
    GBTI_TRY(
        gbti_find_exact_margins(&ctx, &start, entry->set.x, entry->set.base_margin, &exact, error));
    if (exact && booster->changed_start_trees) {
        return gbti_refuse_doubles("a booster that has used dropout or process_type=update", error);
    }
    if (exact) {
        entry->set.base_margin = exact;
        entry->trees_in_base_margin = start.forest.tree_count;
    }
    return gbti_check_base_trees_are_fixed(&booster->config, entry, error);
}

/* Changes the entry's data set, before a back end sees it. */
static gbt_status gbti_follow_conventions(const gbt_booster *booster, gbti_cache_entry *entry,
                                          gbt_error *error) {
    if (entry->set.x.rows == 0) {
        return GBT_OK;
    }
    if (gbti_model_compares_doubles(booster->model) && !gbti_is_binned(entry->data) &&
        gbti_is_wide(&entry->set.x)) {
        GBTI_TRY(gbti_start_from_exact_margins(booster, entry, error));
    }
    return gbti_read_as_model(booster->model, entry, error);
}
