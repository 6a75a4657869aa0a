/* Gradients, intercepts, predictions and metrics against XGBoost's recorded results, and the CPU's
 * threaded vector code against the scalar rules. The API does not return gradients, so this uses
 * private functions. */
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#define GBTI_TINY_SIZES
#include "check.h"
#include "fixture.h"
#include "training.h"

/* XGBoost works in floats, and its gradients are read back through a division. */
#define ROUNDING 2e-6
#define MOST_VALUES 128

/* A trainer on the case's labels, which scores them too. Its one feature is of no interest. */
typedef struct problem {
    gbt_data *data;
    gbt_trainer *trainer;
    float *margins;
    size_t rows, outputs;
} problem;

static problem pose(fixture *from) {
    static const float zeroes[MOST_VALUES] = {0};
    size_t rows = (size_t)fixture_floats(from, "rows").values[0];
    fixture_array labels = fixture_floats(from, "labels");
    fixture_array margins = fixture_floats(from, "margins");
    gbt_data_options options = {.label_columns = labels.count / rows};
    options.weights = fixture_floats(from, "weights").values;
    options.label_upper = fixture_floats(from, "upper").values;
    fixture_array queries = fixture_floats(from, "queries");
    int64_t ids[MOST_VALUES];
    for (size_t row = 0; row < queries.count; row++) {
        ids[row] = (int64_t)queries.values[row];
        options.query_ids = ids;
    }
    gbt_params params = params_from(fixture_text(from, "params"));
    params.nthread = 2;
    gbt_error error;
    gbt_data *data = gbt_data_create(gbt_dense(zeroes, rows, 1), labels.values, &options, &error);
    CHECK_OK(error);
    gbt_valid_set valid = {"train", data};
    gbt_trainer_options sets = {.valid = &valid, .valid_count = 1};
    gbt_trainer *trainer = gbt_trainer_create(&params, data, &sets, &error);
    CHECK_OK(error);
    return (problem){data, trainer, margins.values, rows, margins.count / rows};
}

static void check_all_close(const float *got, size_t count, fixture *from, const char *key) {
    fixture_array want = fixture_floats(from, key);
    CHECK(count == want.count);
    for (size_t i = 0; i < gbti_min(count, want.count); i++) {
        double tolerance = ROUNDING * (fabsf(want.values[i]) + 0.1);
        check_near(got[i], want.values[i], tolerance, key, __FILE__, __LINE__);
    }
}

static void check_gradients(fixture *from, const problem *posed) {
    gbti_gradient_pair gradients[MOST_VALUES];
    float g[MOST_VALUES];
    float h[MOST_VALUES];
    uint32_t rounds = (uint32_t)fixture_floats(from, "rounds").values[0];
    uint32_t round = 0;
    do {
        CHECK(gbti_cpu_gradients(&posed->trainer->train->job, round, posed->margins, gradients,
                                 NULL) == GBT_OK);
    } while (++round < rounds);
    size_t count = posed->rows * posed->outputs;
    for (size_t i = 0; i < count; i++) {
        g[i] = gradients[i].g;
        h[i] = gradients[i].h;
    }
    check_all_close(g, count, from, "g");
    check_all_close(h, count, from, "h");
}

static void check_metrics(fixture *from, const problem *posed) {
    const gbti_job *job = &posed->trainer->train->job;
    const gbti_booster_config *config = &posed->trainer->booster->config;
    float scores[MOST_VALUES];
    char names[MOST_VALUES] = "";
    for (size_t i = 0; i < config->metric_count; i++) {
        double value = 0;
        CHECK(gbti_cpu_evaluate(job, &config->metrics[i], posed->margins, &value, NULL) == GBT_OK);
        scores[i] = (float)value;
        size_t used = strlen(names);
        gbti_format(names + used, sizeof names - used, " %s", config->metrics[i].name);
    }
    CHECK_TEXT(names + 1, fixture_text(from, "metrics"));
    check_all_close(scores, config->metric_count, from, "scores");
}

/* Of the first three rows. */
static void check_predictions(fixture *from, const problem *posed) {
    const gbti_objective_config *config = &posed->trainer->train->job.objective;
    size_t width = gbti_value_count(config);
    float predictions[MOST_VALUES];
    for (size_t row = 0; row < 3; row++) {
        float *values = predictions + row * width;
        memcpy(values, posed->margins + row * posed->outputs, posed->outputs * sizeof(float));
        gbti_transform(config, values);
    }
    check_all_close(predictions, 3 * width, from, "predictions");
}

static void agrees_with_xgboost(fixture *from) {
    problem posed = pose(from);
    if (posed.trainer) {
        const gbt_model *model = posed.trainer->model;
        check_all_close(model->base_scores, posed.outputs, from, "base_scores");
        check_all_close(model->intercepts, posed.outputs, from, "intercepts");
        check_gradients(from, &posed);
        check_metrics(from, &posed);
        check_predictions(from, &posed);
    }
    gbt_trainer_free(posed.trainer);
    gbt_data_free(posed.data);
}

#define WILD_ROWS 5003
#define WILD_CLASSES 5

/* Mostly ordinary margins, and some that saturate every exponential. */
static float wild_margin(size_t draw) {
    static const float scales[] = {1, 1, 4, 4, 20, 120, 1e-30f, 1e30f, 0};
    float scale = scales[gbti_draw_below(1, draw, GBTI_COUNT_OF(scales))];
    return scale * (2 * gbti_draw_fraction(2, draw) - 1);
}

static void check_rows_follow_the_rules(const gbti_job *job, const float *margins) {
    static gbti_gradient_pair got[WILD_ROWS * WILD_CLASSES];
    static gbti_gradient_pair want[WILD_ROWS * WILD_CLASSES];
    static float got_inputs[WILD_ROWS * WILD_CLASSES];
    static float want_inputs[WILD_ROWS * WILD_CLASSES];
    const gbti_meta_info *info = &job->dataset->info;
    size_t outputs = job->objective.outputs;
    memcpy(want_inputs, margins, sizeof want_inputs);
    for (size_t row = 0; row < WILD_ROWS; row++) {
        gbti_row_gradients(&job->objective, info, row, margins + row * outputs, want + row,
                           WILD_ROWS);
        gbti_metric_inputs(&job->objective, want_inputs + row * outputs);
    }
    gbti_evaluation work = {&job->ctx, NULL, &job->objective, info, margins, got_inputs};
    gbti_fill_metric_inputs(&work, 0, WILD_ROWS, 0);
    CHECK(gbti_cpu_gradients(job, 0, margins, got, NULL) == GBT_OK);
    CHECK(memcmp(got, want, WILD_ROWS * outputs * sizeof *got) == 0);
    CHECK(memcmp(got_inputs, want_inputs, WILD_ROWS * outputs * sizeof(float)) == 0);
}

static void vector_kernels_give_the_bits_of_the_rules(void) {
    static float margins[WILD_ROWS * WILD_CLASSES];
    static float labels[WILD_ROWS];
    static float weights[WILD_ROWS];
    for (size_t i = 0; i < GBTI_COUNT_OF(margins); i++) {
        margins[i] = wild_margin(i);
        labels[i % WILD_ROWS] = (float)gbti_draw_below(3, i, 2);
        weights[i % WILD_ROWS] = fabsf(wild_margin(i + 1));
    }
    const int objectives[] = {GBTI_SQUARED_ERROR, GBTI_BINARY_LOGISTIC, GBTI_SOFTPROB};
    for (size_t i = 0; i < 2 * GBTI_COUNT_OF(objectives); i++) {
        gbti_dataset set = {.info = {.rows = WILD_ROWS, .label_columns = 1, .labels = labels}};
        set.info.weights = i % 2 ? weights : NULL;
        gbti_heap heap = gbti_heap_make(NULL);
        gbti_job job = {.ctx = gbti_make_context(&heap, 2, NULL), .dataset = &set};
        job.objective.kind = objectives[i / 2];
        job.objective.outputs = job.objective.kind == GBTI_SOFTPROB ? WILD_CLASSES : 1;
        job.objective.scale_pos_weight = i % 2 ? 1 : 2.5f;
        check_rows_follow_the_rules(&job, margins);
    }
}

/* XGBoost's 1 - cdf rounds to 0 out here. The slope is that of an event at the bound. */
static void aft_keeps_its_slope_far_out_in_a_tail(void) {
    gbti_objective_config config = {.aft_distribution = GBTI_AFT_NORMAL, .aft_scale = 1};
    gbti_gradient_pair late = gbti_aft_derivatives(&config, (gbti_aft_bounds){10, INFINITY});
    gbti_gradient_pair early = gbti_aft_derivatives(&config, (gbti_aft_bounds){-INFINITY, -10});
    CHECK_NEAR(late.g, -(10 + 1e-1 - 2e-3 + 10e-5), 1e-5);
    CHECK(early.g == -late.g && early.h == late.h && late.h > 0.99f && late.h < 1);
    for (config.aft_distribution = 0; config.aft_distribution <= GBTI_AFT_EXTREME;
         config.aft_distribution++) {
        for (int doublings = 2; doublings < 200; doublings++) {
            double z = ldexp(1, doublings);
            late = gbti_aft_derivatives(&config, (gbti_aft_bounds){z, 2 * z});
            early = gbti_aft_derivatives(&config, (gbti_aft_bounds){-INFINITY, -z});
            CHECK(late.g >= -15 && late.g < -0.9f && late.h > 0 && late.h <= 15);
            CHECK(early.g <= 15 && early.g > 0.9f && early.h > 0 && early.h <= 15);
        }
    }
}

int main(void) {
    run_fixtures("tests/rules/fixtures/objectives.txt", agrees_with_xgboost);
    RUN(vector_kernels_give_the_bits_of_the_rules);
    RUN(aft_keeps_its_slope_far_out_in_a_tail);
    return test_status();
}
