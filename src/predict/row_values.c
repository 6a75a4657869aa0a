/* Reads the values of one row in place. It applies the numbers that the model treats as missing,
 * and keeps the precision of doubles. */

typedef struct gbti_row {
    const gbt_model *model;
    size_t missing_count; /* of the model's missing numbers; 0 to ignore them */
    const float *floats;
#ifndef GBT_VIEW_ONLY
    const double *doubles; /* in place of the floats; or null */
#endif
} gbti_row;

static uint32_t gbti_named_category_count(const gbt_model *model, size_t feature) {
#ifndef GBT_VIEW_ONLY
    if (!gbti_is_view(model)) {
        return (uint32_t)gbti_schema_feature(&model->schema, feature).category_count;
    }
#endif
    const gbti_flat *flat = &model->flat;
    bool described = gbti_flat_is(flat, GBTI_FLAT_HAS_FEATURES);
    return described ? gbti_word_at(gbti_flat_feature_record(flat, feature)) : 0;
}

static inline float gbti_missing_float(const gbt_model *model, size_t index) {
    return gbti_is_view(model) ? gbti_float_at(gbti_flat_missing_record(&model->flat, index))
                               : (float)model->missing[index];
}

/* Returns NaN for one of the model's missing numbers, unless it is the code of a named category. */
static float gbti_nan_if_listed_missing(const gbti_row *row, size_t feature, float value) {
    for (size_t i = 0; i < row->missing_count; i++) {
        if (value == gbti_missing_float(row->model, i) &&
            (value < 0 || value >= (float)gbti_named_category_count(row->model, feature))) {
            return gbti_nan();
        }
    }
    return value;
}

/* The value as a float, or NaN if it is missing. */
static inline float gbti_row_value(const gbti_row *row, size_t feature) {
#ifndef GBT_VIEW_ONLY
    if (row->doubles) {
        return gbti_nan_if_listed_missing(row, feature, (float)row->doubles[feature]);
    }
#endif
    return gbti_nan_if_listed_missing(row, feature, row->floats[feature]);
}

#ifndef GBT_VIEW_ONLY
static inline double gbti_missing_double(const gbt_model *model, size_t index) {
    return gbti_is_view(model)
               ? gbti_double_at(gbti_flat_missing_record(&model->flat, index) + GBTI_WORD_SIZE)
               : model->missing[index];
}

static bool gbti_double_is_missing(const gbti_row *row, size_t feature, double value) {
    for (size_t i = 0; i < row->missing_count; i++) {
        if (value == gbti_missing_double(row->model, i)) {
            return value < 0 || value >= gbti_named_category_count(row->model, feature);
        }
    }
    return gbti_is_nan(value);
}

/* Returns a float that takes the same branch at this split as the row's double does. */
static float gbti_float_for_double(const gbti_row *row, const gbti_tree *tree, uint32_t id,
                                   const gbti_node *split) {
    const gbt_model *model = row->model;
    double value = row->doubles[gbti_node_feature(split)];
    if (gbti_double_is_missing(row, gbti_node_feature(split), value)) {
        return gbti_nan();
    }
    if (split->test & GBTI_CATEGORY_SPLIT) {
        return gbti_round_toward_zero(value);
    }
    if (split->test & GBTI_ZERO_IS_MISSING && gbti_is_nearly_zero(value)) {
        return 0;
    }
    double threshold = gbti_is_view(model) ? gbti_flat_threshold(&model->flat, tree, split)
                                           : model->forest.exact_thresholds[tree->first_node + id];
    return value >= threshold ? gbti_infinity() : -gbti_infinity();
}

/* Whether the kernels can read the row as it is: it has floats, and no missing number but NaN. */
static bool gbti_row_is_plain(const gbti_row *row) {
    bool plain = !row->doubles;
    size_t features = row->missing_count > 0 ? row->model->schema.feature_count : 0;
    for (size_t f = 0; plain && f < features; f++) {
        plain = gbti_is_missing(row->floats[f]) || !gbti_is_missing(gbti_row_value(row, f));
    }
    return plain;
}
#endif

/* The value for `split`, which is node `id` of the tree, to test. */
static inline float gbti_value_for_split(const gbti_row *row, const gbti_tree *tree, uint32_t id,
                                         const gbti_node *split) {
#ifndef GBT_VIEW_ONLY
    if (row->doubles && gbti_model_compares_doubles(row->model)) {
        return gbti_float_for_double(row, tree, id, split);
    }
#else
    (void)tree, (void)id;
#endif
    return gbti_row_value(row, gbti_node_feature(split));
}
