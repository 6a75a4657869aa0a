/* A model of LightGBM follows its rules, in every form and from every layout. */
#include "lightgbm_sample.h"
#include "model_forms.h"

static lightgbm_sample sample;
static sparse_sample sparse;
static gbt_error error;
static float out[SAMPLE_ROWS * (SAMPLE_MOST_FEATURES + 1)];

static const char regression[] = "objective=regression";

static size_t wrong_sums(size_t first, size_t end) {
    size_t wrong = 0;
    for (size_t row = 0; row < SAMPLE_ROWS; row++) {
        wrong += out[row] != sample_sum(&sample, row, first, end);
    }
    return wrong;
}

static void check_leaves(const gbt_model *model, gbt_matrix x) {
    gbt_predict_options options = {.output = GBT_OUTPUT_LEAF};
    CHECK(gbt_predict(model, x, &options, out, COUNT_OF(out), NULL) == GBT_OK);
    size_t wrong = 0;
    for (size_t i = 0; i < SAMPLE_ROWS * SAMPLE_TREES; i++) {
        const double *row = sample.rows + i / SAMPLE_TREES * sample.features;
        const float *leaf = gbt_model_node(model, i % SAMPLE_TREES, (size_t)out[i]).values;
        wrong += !leaf || *leaf != sample_leaf(&sample, i % SAMPLE_TREES, row);
    }
    CHECK(wrong == 0);
}

static double explained_margin(size_t row) {
    double sum = 0;
    for (size_t f = 0; f <= sample.features; f++) {
        sum += out[row * (sample.features + 1) + f];
    }
    return sum;
}

/* Another path changes a margin by at least 1. */
static void check_explanations(const gbt_model *model, gbt_matrix x) {
    for (int kind = GBT_SHAP_EXACT; kind <= GBT_SHAP_APPROXIMATE; kind++) {
        gbt_predict_options options = {.shap = (gbt_shap_kind)kind};
        CHECK(gbt_shap(model, x, &options, out, COUNT_OF(out), NULL) == GBT_OK);
        size_t wrong = 0;
        for (size_t row = 0; row < SAMPLE_ROWS; row++) {
            wrong +=
                !(fabs(explained_margin(row) - sample_sum(&sample, row, 0, SAMPLE_TREES)) < 0.01);
        }
        CHECK(wrong == 0);
    }
}

static void check_matrix(const gbt_model *model, bool is_view, gbt_matrix x) {
    gbt_predict(model, x, NULL, out, COUNT_OF(out), &error);
    CHECK(CHECK_OK(error) && wrong_sums(0, SAMPLE_TREES) == 0);
    if (!is_view) {
        check_leaves(model, x);
        check_explanations(model, x);
    }
}

static void check_doubles(const gbt_model *model, bool is_view) {
    check_matrix(model, is_view, dense_sample_matrix(&sample));
    check_matrix(model, is_view, sparse_sample_matrix(&sample, GBT_LAYOUT_CSR, GBT_F64, &sparse));
    check_matrix(model, is_view, sparse_sample_matrix(&sample, GBT_LAYOUT_CSC, GBT_F64, &sparse));
    for (size_t row = 0; row < SAMPLE_ROWS; row++) {
        gbt_predict_row_f64(model, sample.rows + row * sample.features, sample.features, NULL,
                            &out[row], 1, NULL);
    }
    CHECK(wrong_sums(0, SAMPLE_TREES) == 0);
}

static void check_floats(const gbt_model *model, bool is_view) {
    static float rows[COUNT_OF(sample.rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        sample.rows[i] = rows[i] = (float)sample.rows[i];
    }
    check_matrix(model, is_view, gbt_dense(rows, SAMPLE_ROWS, sample.features));
    check_matrix(model, is_view, sparse_sample_matrix(&sample, GBT_LAYOUT_CSR, GBT_F32, &sparse));
    check_matrix(model, is_view, sparse_sample_matrix(&sample, GBT_LAYOUT_CSC, GBT_F32, &sparse));
    for (size_t row = 0; row < SAMPLE_ROWS; row++) {
        gbt_predict_row(model, rows + row * sample.features, sample.features, NULL, &out[row], 1,
                        NULL);
    }
    CHECK(wrong_sums(0, SAMPLE_TREES) == 0);
}

/* Times as integers, prices as doubles, and the rest as floats. */
static void check_mixed_columns(const gbt_model *model, bool is_view) {
    static int64_t times[SAMPLE_ROWS];
    static float floats[2][SAMPLE_ROWS];
    for (size_t r = 0; r < SAMPLE_ROWS; r++) {
        double *row = sample.rows + r * SAMPLE_TESTED;
        times[r] = isnan(row[0]) ? -7 : (int64_t)row[0];
        row[0] = times[r] == -7 ? NAN : (double)times[r];
        row[2] = floats[0][r] = (float)row[2];
        row[3] = floats[1][r] = (float)row[3];
    }
    const gbt_column list[] = {{times, GBT_I64, sizeof *times},
                               {sample.rows + 1, GBT_F64, SAMPLE_TESTED * sizeof(double)},
                               {floats[0], GBT_F32, sizeof(float)},
                               {floats[1], GBT_F32, sizeof(float)}};
    gbt_matrix x = gbt_columns(list, SAMPLE_ROWS, SAMPLE_TESTED);
    x.missing = -7;
    check_matrix(model, is_view, x);
}

/* These models need doubles, so only the flat format holds them. Sparse rows of many features are
 * narrowed. */
static void check_each_sample(void (*check)(const gbt_model *, bool)) {
    check_each_form(make_sample(&sample, SAMPLE_TESTED, false, regression), GBT_MODEL_FLAT, check);
    check_each_form(make_sample(&sample, SAMPLE_TESTED, true, regression), GBT_MODEL_FLAT, check);
    if (check != check_mixed_columns) {
        check_each_form(make_sample(&sample, SAMPLE_MOST_FEATURES, false, regression),
                        GBT_MODEL_FLAT, check);
    }
}

static void every_double_takes_its_path(void) {
    check_each_sample(check_doubles);
}

static void every_float_takes_its_path(void) {
    check_each_sample(check_floats);
}

static void columns_of_several_types_take_their_paths(void) {
    check_each_sample(check_mixed_columns);
}

static void a_slice_keeps_its_thresholds(void) {
    gbt_model *model = make_sample(&sample, SAMPLE_TESTED, true, regression);
    gbt_copy_options options = {.first_round = 3, .end_round = 9, .without_statistics = 1};
    gbt_model *slice = gbt_model_copy(model, &options, NULL);
    gbt_predict(slice, dense_sample_matrix(&sample), NULL, out, SAMPLE_ROWS, NULL);
    CHECK(wrong_sums(3, 9) == 0);
    gbt_model_free(slice);
    gbt_model_free(model);
}

/* A price is listed, and so is 0, which absent entries are too. */
static void check_missing_numbers(const gbt_model *model, bool is_view) {
    static lightgbm_sample given;
    given = sample;
    for (size_t i = 0; i < SAMPLE_ROWS * sample.features; i++) {
        sample.rows[i] = sample.rows[i] == 10.03 || sample.rows[i] == 0 ? NAN : sample.rows[i];
    }
    check_matrix(model, is_view, dense_sample_matrix(&given));
    check_matrix(model, is_view, sparse_sample_matrix(&given, GBT_LAYOUT_CSR, GBT_F64, &sparse));
    check_matrix(model, is_view, sparse_sample_matrix(&given, GBT_LAYOUT_CSC, GBT_F64, &sparse));
    sample = given;
}

static void missing_numbers_are_compared_as_doubles(void) {
    gbt_model *model = make_sample(&sample, SAMPLE_MOST_FEATURES, false, regression);
    check_each_form(with_attribute(model, "gbt.missing", "[\"10.03\",\"0\"]"), GBT_MODEL_FLAT,
                    check_missing_numbers);
}

static void check_mean_of_part(const gbt_model *model, bool is_view) {
    static float base[SAMPLE_ROWS] = {5, -70};
    gbt_predict_options options = {.first_round = 2, .end_round = 5, .base_margin = base};
    gbt_predict(model, dense_sample_matrix(&sample), &options, out, SAMPLE_ROWS, NULL);
    for (size_t row = 0; row < 8; row++) {
        CHECK_NEAR(out[row], base[row] + sample_sum(&sample, row, 2, 5) / 3, 1e-4);
    }
    gbt_predict_row_f64(model, sample.rows, sample.features, &options, out, 1, NULL);
    CHECK_NEAR(out[0], base[0] + sample_sum(&sample, 0, 2, 5) / 3, 1e-4);
    if (is_view) {
        return;
    }
    gbt_shap(model, dense_sample_matrix(&sample), &options, out, COUNT_OF(out), NULL);
    CHECK_NEAR(explained_margin(1), base[1] + sample_sum(&sample, 1, 2, 5) / 3, 1e-3);
    gbt_model *slice =
        gbt_model_copy(model, &(gbt_copy_options){.first_round = 2, .end_round = 5}, NULL);
    for (size_t rounds = 1; rounds <= 3; rounds++) {
        gbt_predict_options first = {.end_round = rounds};
        gbt_predict_row_f64(slice, sample.rows, sample.features, &first, out, 1, NULL);
        CHECK_NEAR(out[0], sample_sum(&sample, 0, 2, 2 + rounds) / (double)rounds, 1e-4);
    }
    gbt_model_free(slice);
}

static void part_of_a_forest_is_its_mean(void) {
    check_each_form(make_sample(&sample, SAMPLE_TESTED, false, "average_output"), GBT_MODEL_FLAT,
                    check_mean_of_part);
}

static double probability_of(double raw) {
    return 1 / (1 + exp(-raw / 1024));
}

static void check_raw_scores(const gbt_model *model, bool is_view) {
    static float base[SAMPLE_ROWS] = {512};
    gbt_predict_options options = {.output = GBT_OUTPUT_MARGIN};
    gbt_predict(model, dense_sample_matrix(&sample), &options, out, SAMPLE_ROWS, NULL);
    CHECK(wrong_sums(0, SAMPLE_TREES) == 0);
    options = (gbt_predict_options){.base_margin = base};
    gbt_predict(model, dense_sample_matrix(&sample), &options, out, SAMPLE_ROWS, NULL);
    CHECK_NEAR(out[0], probability_of(512 + sample_sum(&sample, 0, 0, SAMPLE_TREES)), 1e-6);
    if (is_view) {
        return;
    }
    check_explanations(model, dense_sample_matrix(&sample));
    static const float labels[SAMPLE_ROWS] = {0};
    double loss = 0;
    for (size_t row = 0; row < SAMPLE_ROWS; row++) {
        loss -= log(1 - probability_of(sample_sum(&sample, row, 0, SAMPLE_TREES))) / SAMPLE_ROWS;
    }
    gbt_data *data = gbt_data_create(dense_sample_matrix(&sample), labels, NULL, NULL);
    gbt_evaluation score = {.value = 0};
    gbt_evaluate(model, data, "logloss", NULL, &score, NULL);
    CHECK_NEAR(score.value, loss, 1e-6);
    gbt_data_free(data);
}

static void the_margin_is_the_raw_score_under_any_sigmoid(void) {
    check_each_form(
        make_sample(&sample, SAMPLE_TESTED, false, "objective=binary sigmoid:0.0009765625"),
        GBT_MODEL_FLAT, check_raw_scores);
}

/* Leaves only values that training takes. */
static void make_rows_trainable(void) {
    for (size_t i = 0; i < SAMPLE_ROWS * SAMPLE_TESTED; i++) {
        double value = sample.rows[i];
        value = i % SAMPLE_TESTED == 3 ? fabs(trunc(value)) : value;
        sample.rows[i] = fabs(value) > 1e38 ? 1 : value;
    }
}

/* Trains on labels that are LightGBM's predictions, plus 64 where the price is 0. */
static gbt_model *train_on(const gbt_model *start, gbt_matrix x, const char *rate_drop) {
    static float labels[SAMPLE_ROWS];
    for (size_t row = 0; row < SAMPLE_ROWS; row++) {
        bool is_free = sample.rows[row * SAMPLE_TESTED + 1] == 0;
        labels[row] = (float)sample_sum(&sample, row, 0, SAMPLE_TREES) + (is_free ? 64.0f : 0);
    }
    gbt_params params = gbt_default_params();
    params.num_round = 1;
    params.eta = 1;
    params.lambda = 0;
    gbt_params_set(&params, "rate_drop", rate_drop, NULL);
    gbt_data *data = gbt_data_create(x, labels, NULL, NULL);
    gbt_trainer *trainer =
        gbt_trainer_create(&params, data, &(gbt_trainer_options){.start = start}, &error);
    gbt_model *model =
        trainer && !gbt_trainer_step(trainer, &error) ? gbt_trainer_model(trainer, &error) : NULL;
    if (model) {
        gbt_predict(model, x, NULL, out, SAMPLE_ROWS, NULL);
    }
    size_t wrong = 0;
    for (size_t row = 0; model && row < SAMPLE_ROWS; row++) {
        wrong += !(fabsf(out[row] - labels[row]) < 0.01f);
    }
    CHECK(wrong == 0);
    gbt_trainer_free(trainer);
    gbt_data_free(data);
    return model;
}

static void training_continues_from_lightgbms_predictions(void) {
    gbt_model *start = make_sample(&sample, SAMPLE_TESTED, false, regression);
    make_rows_trainable();
    gbt_matrix layouts[] = {dense_sample_matrix(&sample),
                            sparse_sample_matrix(&sample, GBT_LAYOUT_CSR, GBT_F64, &sparse)};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        gbt_model *model = train_on(start, layouts[i], "0");
        if (CHECK_OK(error)) {
            gbt_model_free(reloaded(model, GBT_MODEL_FLAT));
        }
        gbt_model_free(model);
    }
    CHECK(!train_on(start, layouts[0], "0.5"));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "dropout walks the model's trees with floats");
    gbt_model_free(start);
}

static gbt_status read_sample(void *user, size_t index, gbt_batch *batch, gbt_error *failure) {
    (void)failure;
    if (index == 0) {
        batch->x = dense_sample_matrix(&sample);
        batch->labels = user;
    }
    return GBT_OK;
}

static void bins_refuse_doubles_that_they_cannot_follow(void) {
    static float labels[SAMPLE_ROWS];
    gbt_model *start = make_sample(&sample, SAMPLE_TESTED, false, regression);
    make_rows_trainable();
    gbt_data_options options = {.for_model = start};
    gbt_data *data = gbt_data_create(dense_sample_matrix(&sample), labels, &options, NULL);
    gbt_data_bin(data, NULL, &error);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "doubles of this data that bins cannot");
    gbt_batch_stream stream = {.read = read_sample, .user = labels, .columns = SAMPLE_TESTED};
    CHECK(!gbt_data_from_batches(&stream, &options, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "doubles of this data that bins cannot");
    for (size_t i = 0; i < SAMPLE_ROWS * SAMPLE_TESTED; i++) {
        sample.rows[i] = (float)sample.rows[i];
    }
    CHECK(gbt_data_bin(data, NULL, NULL) == GBT_OK);
    gbt_data_free(data);
    gbt_model_free(start);
}

int main(void) {
    RUN(every_double_takes_its_path);
    RUN(every_float_takes_its_path);
    RUN(columns_of_several_types_take_their_paths);
    RUN(a_slice_keeps_its_thresholds);
    RUN(missing_numbers_are_compared_as_doubles);
    RUN(part_of_a_forest_is_its_mean);
    RUN(the_margin_is_the_raw_score_under_any_sigmoid);
    RUN(training_continues_from_lightgbms_predictions);
    RUN(bins_refuse_doubles_that_they_cannot_follow);
    return test_status();
}
