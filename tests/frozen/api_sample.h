/* Eight rows whose model can be worked out by hand: the price is 0 below size 5 and 8 from there.
 * The intercept is 4, and one stump with leaves of -4 and 4 fits it exactly. */

enum {
    ROWS = 8,
    COLUMNS = 2
};

static const float cells[ROWS * COLUMNS] = {1, 0, 2, 1, 3, 0, 4, 1, 5, 0, 6, 1, 7, 0, 8, 1};
static const float prices[ROWS] = {0, 0, 0, 0, 8, 8, 8, 8};
static const char *const colours[] = {"blue", "red"};
static const gbt_feature features[COLUMNS] = {
    {.name = "size", .kind = GBT_NUMERIC},
    {.name = "colour", .kind = GBT_CATEGORICAL, .categories = colours, .category_count = 2}};

static gbt_error error;

static gbt_params stump_params(void) {
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    params.max_depth = 1;
    params.eta = 1;
    params.lambda = 0;
    return params;
}

static gbt_data *sample_data(void) {
    gbt_data_options options = {.features = features};
    return gbt_data_create(gbt_dense(cells, ROWS, COLUMNS), prices, &options, &error);
}

/* Frees the data. */
static gbt_model *train_on(gbt_data *data, gbt_params params) {
    gbt_model *model = data ? gbt_train(&params, data, NULL, &error) : NULL;
    CHECK_OK(error);
    gbt_data_free(data);
    return model;
}

static gbt_model *sample_model(void) {
    return train_on(sample_data(), stump_params());
}

static bool is(const char *text, const char *expected) {
    return text && strcmp(text, expected) == 0;
}

static bool same_floats(const float *got, const float *want, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (got[i] != want[i]) {
            return false;
        }
    }
    return true;
}

static bool predicts_prices(const gbt_model *model, gbt_matrix x) {
    float got[ROWS];
    return gbt_predict(model, x, NULL, got, ROWS, &error) == GBT_OK &&
           same_floats(got, prices, ROWS);
}

/* Frees the model. */
static bool is_the_stump(gbt_model *model) {
    bool right = predicts_prices(model, gbt_dense(cells, ROWS, COLUMNS));
    gbt_model_free(model);
    return right;
}
