/* Refusing to write a LightGBM model for XGBoost if XGBoost would predict differently from it. */

typedef struct gbti_feature_threshold {
    uint32_t feature;
    double exact;
} gbti_feature_threshold;

static int gbti_compare_feature_thresholds(const void *first, const void *second) {
    const gbti_feature_threshold *a = (const gbti_feature_threshold *)first;
    const gbti_feature_threshold *b = (const gbti_feature_threshold *)second;
    if (a->feature != b->feature) {
        return a->feature < b->feature ? -1 : 1;
    }
    return (a->exact > b->exact) - (a->exact < b->exact);
}

/* Whether a threshold lies halfway between two integers that round to the same float, as between
 * the dates 20240103 and 20240104. LightGBM puts thresholds halfway between values, so neither a
 * column of floats nor one of round amounts has such a threshold. */
static bool gbti_splits_integers_of_one_float(double threshold) {
    double below = floor(threshold);
    double slack = 4 * DBL_EPSILON * fabs(threshold);
    return fabs(threshold) < 0x1p53 && fabs(threshold - below - 0.5) <= slack &&
           (float)below == (float)(below + 1);
}

/* Returns a feature whose splits tell values apart that are one float, or SIZE_MAX. `thresholds`
 * has room for every node. */
static size_t gbti_find_feature_needing_doubles(const gbti_forest *forest,
                                                gbti_feature_threshold *thresholds) {
    size_t count = 0;
    for (size_t i = 0; i < forest->node_count; i++) {
        const gbti_node *node = &forest->nodes[i];
        /* Trees that gbt added to the model round to floats already. */
        if (gbti_is_numeric_split(node) &&
            forest->exact_thresholds[i] != gbti_rounding_threshold(node->value)) {
            thresholds[count].feature = gbti_node_feature(node);
            thresholds[count++].exact = forest->exact_thresholds[i];
        }
    }
    qsort(thresholds, count, sizeof *thresholds, gbti_compare_feature_thresholds);
    for (size_t i = 0; i < count; i++) {
        const gbti_feature_threshold *at = &thresholds[i];
        bool merges = i > 0 && at[-1].feature == at->feature && at[-1].exact != at->exact &&
                      gbti_float_threshold(at[-1].exact) == gbti_float_threshold(at->exact);
        if (merges || gbti_splits_integers_of_one_float(at->exact)) {
            return at->feature;
        }
    }
    return SIZE_MAX;
}

static gbt_status gbti_check_floats_suffice(const gbt_model *model, gbti_heap *scratch,
                                            gbt_error *error) {
    if (!gbti_model_compares_doubles(model) || model->forest.node_count == 0) {
        return GBT_OK;
    }
    gbti_feature_threshold *thresholds = NULL;
    GBTI_TRY(GBTI_CALLOC(scratch, thresholds, model->forest.node_count, error));
    uint64_t mode = gbti_enter_standard_floats();
    size_t feature = gbti_find_feature_needing_doubles(&model->forest, thresholds);
    gbti_restore_floats(mode);
    gbti_free(scratch, thresholds);
    if (feature != SIZE_MAX) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the splits on %s need doubles, but XGBoost rounds to floats and would "
                         "predict differently; save the model as .gbt",
                         gbti_label_feature(&model->schema, feature).text);
    }
    return GBT_OK;
}

/* Returns the name of an objective or an option of the model that XGBoost lacks, or null. */
static const char *gbti_find_lightgbm_only_option(const gbt_model *model) {
    if (model->objective.kind >= GBTI_OBJECTIVE_COUNT) {
        return gbt_model_objective(model);
    }
    for (size_t i = 0; i < model->forest.node_count; i++) {
        const gbti_node *node = &model->forest.nodes[i];
        if (gbti_is_numeric_split(node) && node->test & GBTI_ZERO_IS_MISSING) {
            return "zero_as_missing";
        }
    }
    return NULL;
}

static gbt_status gbti_check_xgboost_can_predict(const gbt_model *model, gbti_heap *scratch,
                                                 gbt_error *error) {
    const char *option = gbti_find_lightgbm_only_option(model);
    if (option) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "XGBoost has no %s, and would predict differently; save the model as .gbt",
                         option);
    }
    return gbti_check_floats_suffice(model, scratch, error);
}
