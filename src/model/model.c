/* gbt_model, and its counts. */

/* The ways in which an imported model predicts differently from XGBoost's Booster. */
typedef struct gbti_conventions {
    uint32_t flags; /* of GBTI_LIGHTGBM_FLAGS */
    float sigmoid;  /* LightGBM's factor between margin and link, which the leaves include; or 0 */
    bool stops_at_best; /* as XGBoost's scikit-learn classes do */
} gbti_conventions;

/* A reader or the trainer fills this in, and gbti_model_finish prepares it for use. A view has only
 * `flat`, the objective, the conventions, and the counts outside `forest`. */
struct gbt_model {
#ifndef GBT_VIEW_ONLY
    gbti_heap heap;
#endif
    /* A view's fields come first, where small offsets make the view-only build's code shorter. */
    size_t round_count;
    size_t late_rounds;   /* those after the best, if predictions leave them out by default */
    size_t missing_count; /* of the numbers in the attribute "gbt.missing" */
    size_t attribute_count;
    gbti_conventions conventions;
    gbti_schema schema;
    gbti_flat flat;
    gbti_objective_config objective;

    /* A linear model has these and no trees: feature f's for output k at f * outputs + k, and then
     * the outputs' biases. */
    float *coefficients;
    float *base_scores; /* per output, as XGBoost stores them: mostly in the space of predictions */
    float *intercepts;  /* the margins that follow from them */

    gbti_forest forest;
    size_t *round_ends; /* the trees up to and including each round */
    uint32_t parallel_trees;
    struct gbti_layout *layout;       /* of the forest, for prediction */
    struct gbti_ranked_trees *ranked; /* if it compares doubles */

    gbt_attribute *attributes; /* in the order of their names */
    double *missing;
};

static inline bool gbti_is_view(const gbt_model *model) {
#ifdef GBT_VIEW_ONLY
    (void)model;
    return true;
#else
    return model->flat.bytes != NULL;
#endif
}

/* Whether doubles must reach the model without being rounded to floats. */
static inline bool gbti_model_compares_doubles(const gbt_model *model) {
    return (model->conventions.flags & GBTI_COMPARES_DOUBLES) != 0;
}

/* For the calls that need a model's arrays. */
static inline gbt_status gbti_require_loaded(const gbt_model *model, gbt_error *error) {
    GBTI_TRY(gbti_require(model, "the model", error));
    if (gbti_is_view(model)) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "a view only predicts; for this, give its bytes to gbt_model_load_memory");
    }
    return GBT_OK;
}

/* The first tree of a round, or the number of trees for the round after the last. */
static inline size_t gbti_round_start(const gbt_model *model, size_t round) {
    if (gbti_is_view(model)) {
        return gbti_flat_round_start(&model->flat, round);
    }
    return round > 0 && model->round_ends ? model->round_ends[round - 1] : 0;
}

static inline float gbti_intercept(const gbt_model *model, size_t output) {
    return gbti_is_view(model) ? gbti_flat_intercept(&model->flat, output)
                               : model->intercepts[output];
}

GBT_API const char *gbt_model_objective(const gbt_model *model) {
    return model ? gbti_objective_of(model->objective.kind)->name : NULL;
}

GBT_API size_t gbt_model_feature_count(const gbt_model *model) {
    return model ? model->schema.feature_count : 0;
}

GBT_API size_t gbt_model_output_count(const gbt_model *model) {
    return model ? model->objective.outputs : 0;
}

GBT_API size_t gbt_model_round_count(const gbt_model *model) {
    return model ? model->round_count : 0;
}

GBT_API size_t gbt_model_default_rounds(const gbt_model *model) {
    return model ? model->round_count - model->late_rounds : 0;
}

GBT_API size_t gbt_model_tree_count(const gbt_model *model) {
    if (!model) {
        return 0;
    }
    return gbti_is_view(model) ? model->flat.header[GBTI_FLAT_TREES] : model->forest.tree_count;
}

GBT_API int gbt_model_is_linear(const gbt_model *model) {
    if (!model) {
        return 0;
    }
    return gbti_is_view(model) ? gbti_flat_is(&model->flat, GBTI_FLAT_IS_LINEAR)
                               : model->coefficients != NULL;
}
