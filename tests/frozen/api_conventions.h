/* The calls and fields for models from elsewhere, on the files of flat-2/. */

enum {
    MOST_FROZEN_CELLS = 512
};

/* Returns how many there are. */
static size_t read_doubles(const char *line, double *values) {
    size_t count = 0;
    for (char *end = NULL; *line != '\n' && count < MOST_FROZEN_CELLS; line = end) {
        values[count++] = strtod(line, &end);
    }
    return count;
}

static void check_frozen_rows(const gbt_model *model, fixture *answers, const char *key,
                              size_t end_round) {
    double rows[MOST_FROZEN_CELLS];
    float together[MOST_FROZEN_CELLS];
    size_t columns = gbt_model_feature_count(model);
    fixture_array values = fixture_floats(answers, key);
    if (!CHECK(read_doubles(fixture_line(answers, "rows"), rows) == values.count * columns)) {
        return;
    }
    gbt_predict_options options = {.end_round = end_round};
    gbt_matrix x = gbt_strided(rows, GBT_F64, values.count, columns,
                               (ptrdiff_t)(columns * sizeof *rows), sizeof *rows);
    CHECK(!x.ignore_model_missing);
    CHECK(gbt_predict(model, x, &options, together, values.count, NULL) == GBT_OK);
    for (size_t row = 0; row < values.count; row++) {
        float alone = 0;
        gbt_predict_row_f64(model, rows + row * columns, columns, &options, &alone, 1, NULL);
        CHECK(alone == together[row]);
        CHECK_NEAR(alone, values.values[row], 1e-6 * fabsf(values.values[row]));
    }
}

static void check_exact_thresholds(const gbt_model *model) {
    for (size_t id = 0; id < gbt_model_tree(model, 0).node_count; id++) {
        gbt_node node = gbt_model_node(model, 0, id);
        CHECK(node.exact_threshold <= node.threshold);
        CHECK(node.exact_threshold > nextafterf(node.threshold, -INFINITY) ||
              isinf(node.threshold));
    }
}

static gbt_model *load_frozen(fixture *answers, const char *extension) {
    char path[96];
    snprintf(path, sizeof path, "tests/frozen/flat-2/%s.%s", fixture_text(answers, "name"),
             extension);
    gbt_error error;
    gbt_model *model = gbt_model_load(path, NULL, &error);
    CHECK_OK(error);
    return model;
}

static void predicts_as_its_maker(fixture *answers) {
    gbt_model *flat = load_frozen(answers, "gbt");
    gbt_model *json = load_frozen(answers, "json");
    saved_model saved = save_model(flat, GBT_MODEL_FLAT);
    gbt_model_storage storage;
    const gbt_model *forms[] = {flat, json,
                                gbt_model_view(saved.bytes, saved.size, &storage, NULL)};
    bool stops = strcmp(fixture_text(answers, "name"), "estimator") == 0;
    for (size_t i = 0; i < 3 && CHECK(forms[i]); i++) {
        check_frozen_rows(forms[i], answers, "values", 0);
        check_frozen_rows(forms[i], answers, "first_round", 1);
        CHECK(gbt_model_default_rounds(forms[i]) ==
              gbt_model_round_count(forms[i]) - (stops ? 2 : 0));
    }
    check_exact_thresholds(flat);
    free(saved.bytes);
    gbt_model_free(json);
    gbt_model_free(flat);
}
