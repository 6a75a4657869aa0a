/* Each objective does what it is for. */
#include "training_run.h"

#include "gbt_device.h"

#define ROWS 4000
#define QUERY 10

static float feature[ROWS];
static float labels[ROWS];

/* Evenly spread over (0, 1), with no pattern along the rows. */
static float noise(uint64_t key, size_t row) {
    return (gbti_draw_fraction(key, row) + 1e-7f) / (1 + 1e-6f);
}

static gbt_matrix matrix(void) {
    return gbt_dense(feature, ROWS, 1);
}

/* The feature is 0 or 1, and the labels are exponential with a mean of 1 or 3. */
static void make_waits(void) {
    for (size_t row = 0; row < ROWS; row++) {
        feature[row] = (float)(row % 2);
        labels[row] = -(1 + 2 * feature[row]) * logf(noise(1, row));
    }
}

/* The predictions for the first two rows. */
static void fit(const char *settings, const gbt_data_options *options, float out[6]) {
    training_run run = try_training(settings, matrix(), labels, options);
    CHECK_OK(run.error);
    CHECK(gbt_predict(run.model, gbt_dense(feature, 2, 1), NULL, out, 6, NULL) == GBT_OK);
    gbt_model_free(run.model);
}

/* For the rows with one value of the feature: how many labels are below `value`, and their total
 * distances below and above it. */
typedef struct balance {
    double share_under, under, over;
} balance;

static balance balance_at(size_t side, double value) {
    balance found = {0, 0, 0};
    for (size_t row = side; row < ROWS; row += 2) {
        found.share_under += (labels[row] < value) / (ROWS / 2.0);
        found.under += fmax(value - labels[row], 0);
        found.over += fmax(labels[row] - value, 0);
    }
    return found;
}

static void quantiles_cover_their_fraction_and_expectiles_balance(void) {
    const double alphas[] = {0.1, 0.5, 0.9};
    float quantiles[6];
    float expectiles[6];
    float medians[6];
    make_waits();
    fit("objective=reg:quantileerror quantile_alpha=[0.1,0.5,0.9]", NULL, quantiles);
    fit("objective=reg:expectileerror expectile_alpha=[0.1,0.5,0.9]", NULL, expectiles);
    fit("objective=reg:absoluteerror", NULL, medians);
    for (size_t i = 0; i < 6; i++) {
        balance tilted = balance_at(i / 3, expectiles[i]);
        CHECK_NEAR(balance_at(i / 3, quantiles[i]).share_under, alphas[i % 3], 0.015);
        CHECK_NEAR(tilted.under / (tilted.under + tilted.over), alphas[i % 3], 0.001);
    }
    /* The smoothed corner puts the result between the median and the mean, which covers 63%. */
    CHECK_NEAR(balance_at(1, medians[1]).share_under, 0.53, 0.03);
}

static void poisson_gamma_and_tweedie_find_the_mean(void) {
    const char *settings[] = {"objective=count:poisson", "objective=reg:gamma",
                              "objective=reg:tweedie"};
    make_waits();
    for (size_t i = 0; i < GBTI_COUNT_OF(settings); i++) {
        float means[6];
        fit(settings[i], NULL, means);
        balance at_mean = balance_at(1, means[1]);
        CHECK_NEAR(at_mean.under / at_mean.over, 1, 0.001);
    }
}

static void robust_objectives_resist_outliers(void) {
    const char *settings[] = {"objective=reg:pseudohubererror base_score=1",
                              "objective=reg:absoluteerror", "objective=reg:squaredlogerror"};
    float predicted[6];
    make_waits();
    labels[0] = 1e5f;
    fit("objective=reg:squarederror", NULL, predicted);
    CHECK(predicted[0] > 50);
    for (size_t i = 0; i < GBTI_COUNT_OF(settings); i++) {
        fit(settings[i], NULL, predicted);
        CHECK_NEAR(predicted[0], 0.85, 0.2);
    }
}

/* Censored at 2, the times look short. Only an objective that allows for censoring corrects
 * that. */
static void survival_objectives_allow_for_censoring(void) {
    static float upper[ROWS];
    float predicted[6];
    make_waits();
    for (size_t row = 0; row < ROWS; row++) {
        upper[row] = labels[row] > 2 ? INFINITY : labels[row];
        labels[row] = fminf(labels[row], 2);
    }
    fit("objective=survival:aft aft_loss_distribution=extreme",
        &(gbt_data_options){.label_upper = upper}, predicted);
    CHECK_NEAR(predicted[0], 1, 0.07);
    CHECK_NEAR(predicted[1], 3, 0.25);
    for (size_t row = 0; row < ROWS; row++) {
        labels[row] *= isinf(upper[row]) ? -1.0f : 1.0f;
    }
    fit("objective=survival:cox", NULL, predicted);
    CHECK_NEAR(predicted[0] / predicted[1], 3, 0.3);
}

static void scale_pos_weight_multiplies_the_odds(void) {
    float plain[6];
    float scaled[6];
    float sides[6];
    make_waits();
    for (size_t row = 0; row < ROWS; row++) {
        labels[row] = labels[row] > 1;
    }
    fit("objective=binary:logitraw", NULL, plain);
    fit("objective=binary:logitraw scale_pos_weight=4", NULL, scaled);
    fit("objective=binary:hinge", NULL, sides);
    CHECK_NEAR(scaled[0] - plain[0], log(4), 1e-3);
    CHECK(sides[0] == 0 && sides[1] == 1);
}

/* A position is looked at less the lower it is. Either rows of feature 0 are clicked more only
 * because they tend to be shown first, or they are shown anywhere and are three times as good. */
static gbt_data_options make_clicks(bool by_merit) {
    static int64_t ids[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        float position = (float)(row % QUERY);
        float chance_of_1 = by_merit ? 0.5f : (position + 0.5f) / QUERY;
        ids[row] = (int64_t)(row / QUERY);
        feature[row] = (float)(row < 2 ? row : noise(2, row) < chance_of_1);
        float relevance = by_merit && feature[row] > 0 ? 0.3f : 0.9f;
        labels[row] = (float)(noise(3, row) < relevance / (position + 1));
    }
    return (gbt_data_options){.query_ids = ids};
}

#define PAIRWISE "objective=rank:pairwise lambdarank_score_normalization=0 num_round=30"

/* How far ahead of feature 1 a model puts feature 0. */
static float lead_after(const char *settings, bool by_merit) {
    gbt_data_options options = make_clicks(by_merit);
    float margins[6];
    fit(settings, &options, margins);
    return margins[0] - margins[1];
}

static void debiasing_keeps_relevance_and_removes_most_position_bias(void) {
    const char *unbiased = PAIRWISE " lambdarank_unbiased=1 lambdarank_bias_norm=0";
    float unearned = lead_after(PAIRWISE, false);
    CHECK(unearned > 1 && fabsf(lead_after(unbiased, false)) < unearned / 2);
    CHECK(lead_after(unbiased, true) > 0.5);
}

static gbt_model *go_on(const char *settings, const gbt_data *data, gbt_model *start,
                        bool checkpoint) {
    gbt_params params = params_from(settings);
    gbt_valid_set valid = {"train", data};
    gbt_trainer_options options = {.valid = &valid, .valid_count = 1, .start = start};
    gbt_trainer *trainer = finished_trainer(&params, data, &options);
    gbt_model *model = (checkpoint ? gbt_trainer_checkpoint : gbt_trainer_model)(trainer, NULL);
    gbt_trainer_free(trainer);
    gbt_model_free(start);
    return reloaded(model);
}

#define UNBIASED "objective=rank:ndcg lambdarank_unbiased=1 lambdarank_pair_method=mean num_round="

static void position_bias_survives_a_save(void) {
    gbt_data_options options = make_clicks(false);
    gbt_data *data = gbt_data_create(matrix(), labels, &options, NULL);
    gbt_model *whole = go_on(UNBIASED "6", data, NULL, false);
    gbt_model *halves = go_on(UNBIASED "3", data, go_on(UNBIASED "3", data, NULL, false), false);
    CHECK(same_bytes(whole, halves));

    /* One feature allows two orders, so the best round comes early. */
    gbt_model *stopped = go_on(UNBIASED "20 early_stopping_rounds=9", data, NULL, false);
    gbt_model *saved = go_on(UNBIASED "7 early_stopping_rounds=9", data, NULL, true);
    gbt_model *resumed = go_on(UNBIASED "20 early_stopping_rounds=9", data, saved, false);
    CHECK(gbt_model_round_count(stopped) < 7 && same_bytes(stopped, resumed));
    gbt_model_free(whole);
    gbt_model_free(halves);
    gbt_model_free(stopped);
    gbt_model_free(resumed);
    gbt_data_free(data);
}

int main(void) {
    RUN(quantiles_cover_their_fraction_and_expectiles_balance);
    RUN(poisson_gamma_and_tweedie_find_the_mean);
    RUN(robust_objectives_resist_outliers);
    RUN(survival_objectives_allow_for_censoring);
    RUN(scale_pos_weight_multiplies_the_odds);
    RUN(debiasing_keeps_relevance_and_removes_most_position_bias);
    RUN(position_bias_survives_a_save);
    return test_status();
}
