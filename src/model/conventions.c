/* Prediction rules that follow from a model's origin and attributes: extra missing values, stopping
 * at the best round, and LightGBM's differences from XGBoost. */

#define GBTI_MISSING_ATTRIBUTE "gbt.missing"

/* Takes the next string off a JSON array, without decoding its escapes. */
static bool gbti_take_json_string(const char **text, gbti_bytes *string) {
    const char *quote = strchr(*text, '"');
    if (!quote) {
        return false;
    }
    const char *end = quote + 1;
    while (*end && *end != '"') {
        end += end[0] == '\\' && end[1] ? 2 : 1;
    }
    *string = gbti_bytes_between(quote + 1, end);
    *text = *end ? end + 1 : end;
    return true;
}

/* The attribute also lists strings such as "n/a", which only a table can hold. */
static gbt_status gbti_list_missing_numbers(gbt_model *model, gbt_error *error) {
    const char *text = gbt_model_attribute(model, GBTI_MISSING_ATTRIBUTE);
    model->missing_count = 0;
    for (gbti_bytes string; text && gbti_take_json_string(&text, &string);) {
        double number = 0;
        if (string.length > 0 &&
            gbti_parse_double(string.start, string.length, &number) == string.length &&
            !gbti_is_nan(number)) {
            GBTI_TRY(GBTI_RESERVE(&model->heap, model->missing, model->missing_count + 1, error));
            model->missing[model->missing_count++] = number;
        }
    }
    return GBT_OK;
}

static size_t gbti_count_late_rounds(const gbt_model *model) {
    bool stops = model->conventions.stops_at_best && gbt_model_attribute(model, "scikit_learn");
    return stops ? model->round_count - gbt_model_best_rounds(model) : 0;
}

/* Validates the conventions read from a file. LightGBM's apply only to trees with scalar leaves. */
static bool gbti_conventions_fit(const gbt_model *model) {
    const gbti_conventions *conventions = &model->conventions;
    bool has_sigmoid = gbti_float_bits(conventions->sigmoid) != 0;
    if (has_sigmoid && !(gbti_is_finite(conventions->sigmoid) && conventions->sigmoid > 0)) {
        return false;
    }
    bool has_vectors = model->forest.leaf_value_count > 0;
    return !(model->coefficients && (conventions->flags || has_sigmoid)) &&
           !(has_vectors && conventions->flags & GBTI_AVERAGES_ROUNDS);
}

/* Fills in what follows from the conventions and the attributes. */
static gbt_status gbti_apply_conventions(gbt_model *model, gbt_error *error) {
    model->late_rounds = gbti_count_late_rounds(model);
    if (gbti_model_compares_doubles(model)) {
        GBTI_TRY(gbti_complete_exact_thresholds(&model->heap, &model->forest, error));
    }
    return gbti_list_missing_numbers(model, error);
}

/* Rescales a slice of a LightGBM random forest, so that it predicts the mean of the rounds kept. */
static inline void gbti_average_kept_rounds(gbt_model *copy, size_t original_rounds) {
    if (!(copy->conventions.flags & GBTI_AVERAGES_ROUNDS) || copy->round_count == 0) {
        return;
    }
    uint64_t mode = gbti_enter_standard_floats();
    gbti_forest *forest = &copy->forest;
    double factor = (double)original_rounds / (double)copy->round_count;
    for (size_t i = 0; i < forest->node_count; i++) {
        forest->stats[i].weight = (float)(forest->stats[i].weight * factor);
        if (!forest->nodes[i].left) {
            forest->nodes[i].value = (float)(forest->nodes[i].value * factor);
        }
    }
    gbti_restore_floats(mode);
}
