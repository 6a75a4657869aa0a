/* Data that cannot be trained on gets a message that says where. */
#include "training.h"

#include <math.h>

static const float good[] = {0, 1, 1, 0, 1, 1};

static gbt_error error_from_creating(gbt_matrix x, const float *labels,
                                     const gbt_data_options *options) {
    gbt_error error;
    CHECK(gbt_data_create(x, labels, options, &error) == NULL);
    return error;
}

static gbt_error error_from_training(const char *settings, const float *x, const float *labels,
                                     const gbt_data_options *options) {
    gbt_data *data = gbt_data_create(gbt_dense(x, 3, 2), labels, options, NULL);
    gbt_error error = refusal(settings, data, NULL);
    gbt_data_free(data);
    return error;
}

static void null_and_empty_data(void) {
    gbt_error error = error_from_creating(gbt_dense(NULL, 3, 2), good, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "is null");
    error = error_from_creating(gbt_dense(good, 3, 2), NULL, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "labels is null");
    error = error_from_creating(gbt_dense(good, 0, 2), good, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "0 rows");
    error = error_from_creating(gbt_dense(good, 3, 0), good, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "0 columns");
    error = refusal("", NULL, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "training data is null");
    CHECK(gbt_train(NULL, NULL, NULL, NULL) == NULL);
}

static void a_matrix_on_no_known_device(void) {
    gbt_matrix x = gbt_dense(good, 3, 2);
    x.device = (gbt_device){GBT_GPU, -1};
    gbt_error error = error_from_creating(x, good, NULL);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "device is not a known one");
}

static gbt_status read_nothing(void *user, size_t index, gbt_batch *batch, gbt_error *error) {
    (void)user, (void)index, (void)batch, (void)error;
    return GBT_OK;
}

static void a_stream_that_is_described_wrongly(void) {
    gbt_error error;
    gbt_batch_stream stream = {.read = read_nothing};
    CHECK(!gbt_data_from_batches(&stream, NULL, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "a stream needs its function, and 1 to");
    stream.columns = 2;
    CHECK(!gbt_data_from_batches(&stream, &(gbt_data_options){.weights = good}, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "come with its batches");
}

static void a_collective_that_is_described_wrongly(void) {
    gbt_error error;
    gbt_data *data = gbt_data_create(gbt_dense(good, 3, 2), good, NULL, NULL);
    gbt_params params = gbt_default_params();
    params.collective = (gbt_collective){.rank = 2, .size = 2};
    CHECK(!gbt_train(&params, data, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "cannot have rank 2 of 2");
    params.collective.rank = 1;
    CHECK(!gbt_train(&params, data, NULL, &error));
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "lacks all_reduce or all_gather");
    gbt_data_free(data);
}

static void labels_that_are_not_finite(void) {
    const float labels[] = {0, 1, NAN};
    gbt_error error = error_from_creating(gbt_dense(good, 3, 2), labels, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "the label of row 2 is NaN");
}

static void labels_out_of_range(void) {
    const float labels[] = {0, 2, 1.5f};
    gbt_error error = error_from_training("objective=binary:logistic", good, labels, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 1 is 2");
    error = error_from_training("objective=multi:softprob", good, labels, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 2 is 1.5");
}

static void negative_and_vanishing_weights(void) {
    const float negative[] = {1, -0.5f, 1};
    const float zero[] = {0, -0.0f, 0};
    gbt_data_options options = {0};
    options.weights = negative;
    gbt_error error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "the weight of row 1 is -0.5");
    options.weights = zero;
    error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "so are all the others");
}

static void scattered_or_unevenly_weighted_queries(void) {
    const int64_t scattered[] = {-4, 9, -4};
    const int64_t together[] = {9, -4, -4};
    const float weights[] = {1, 2, 3};
    gbt_data_options options = {.query_ids = scattered};
    gbt_error error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 2 returns to query -4, which began at row 0");
    options.query_ids = together;
    options.weights = weights;
    error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 2 has another weight");
    options.weights = (const float[]){1, 3, 2};
    error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 2 has another weight");
}

static void a_lower_bound_above_the_upper(void) {
    const float upper[] = {0, INFINITY, 0.5f};
    gbt_data_options options = {.label_upper = upper};
    gbt_error error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "the upper bound of row 2 is 0.5");
}

static void an_infinite_feature(void) {
    const float x[] = {0, 1, 2, 3, 4, -INFINITY};
    const gbt_feature features[] = {{.name = "age"}, {.name = "pay\n"}};
    gbt_data_options options = {0};
    options.features = features;
    gbt_error error = error_from_training("", x, good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 2, column 1 (\"pay?\") is -inf");
}

static void codes_that_are_no_category(void) {
    const char *const names[] = {"red", "green"};
    const gbt_feature features[] = {
        {.kind = GBT_CATEGORICAL, .categories = names, .category_count = 2},
        {.kind = GBT_CATEGORICAL}};
    gbt_data_options options = {0};
    options.features = features;
    const float past_the_names[] = {0, 7, 2, 7, 1, 7};
    gbt_error error = error_from_training("", past_the_names, good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA,
                "row 1, column 0 is 2; its categories are whole numbers from 0 to 1");
    const float wrong[] = {-1, 0.5f, 65535};
    for (size_t i = 0; i < 3; i++) {
        const float x[] = {0, 7, 1, 7, 1, wrong[i]};
        error = error_from_training("", x, good, &options);
        CHECK_ERROR(error, GBT_ERROR_DATA, "row 2, column 1");
    }
}

static void names_that_are_absent_or_twice(void) {
    const gbt_feature twice[] = {{.name = "age"}, {.name = "age"}};
    const gbt_feature half[] = {{.name = "age"}, {.name = NULL}};
    gbt_data_options options = {0};
    options.features = twice;
    gbt_error error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_DATA, "\"age\" stands twice");
    options.features = half;
    error = error_from_creating(gbt_dense(good, 3, 2), good, &options);
    CHECK_ERROR(error, GBT_ERROR_ARGUMENT, "number 1 has no name");
}

static void class_names_that_the_objective_cannot_hold(void) {
    const char *const classes[] = {"a", "b", "c"};
    gbt_data_options options = {0};
    options.classes = classes;
    options.class_count = 3;
    gbt_error error = error_from_training("objective=binary:logistic", good, good, &options);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "the labels name 3 classes");
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "try multi:softprob");
}

static void an_impossible_base_score(void) {
    gbt_error error =
        error_from_training("objective=binary:logistic base_score=2", good, good, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "base_score is 2");
    error = error_from_training("base_score=[1,2]", good, good, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "base_score has 2 values");
    error = error_from_training("base_score=high", good, good, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "\"high\" is not a finite number");
}

static gbt_error error_from_validating(gbt_matrix x, const float *labels,
                                       const gbt_feature *features) {
    const char *const names[] = {"red", "green"};
    const gbt_feature trained_on[] = {
        {.name = "colour", .kind = GBT_CATEGORICAL, .categories = names, .category_count = 2},
        {.name = "size"}};
    gbt_data_options options = {0};
    options.features = trained_on;
    gbt_data *train = gbt_data_create(gbt_dense(good, 3, 2), good, &options, NULL);
    options.features = features;
    gbt_data *valid = gbt_data_create(x, labels, &options, NULL);
    gbt_params params = params_from("objective=binary:logistic num_round=1");
    gbt_error error;
    gbt_model_free(gbt_train(&params, train, valid, &error));
    gbt_data_free(train);
    gbt_data_free(valid);
    return error;
}

static void a_validation_set_of_another_shape(void) {
    gbt_error error = error_from_validating(gbt_dense(good, 2, 3), good, NULL);
    CHECK_TEXT(error.message, "validation set \"valid\": it has 3 columns, and the model 2");
    const float labels[] = {0, 3, 1};
    error = error_from_validating(gbt_dense(good, 3, 2), labels, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "validation set \"valid\": the label of row 1 is 3");
    const float infinite[] = {0, INFINITY};
    error = error_from_validating(gbt_dense(infinite, 1, 2), good, NULL);
    CHECK_ERROR(error, GBT_ERROR_DATA, "row 0, column 1 (\"size\") is inf");
    const float unseen_category[] = {9, 1};
    error = error_from_validating(gbt_dense(unseen_category, 1, 2), good, NULL);
    CHECK_OK(error);
}

static void a_validation_set_with_other_codes(void) {
    const char *const names[] = {"green", "red"};
    gbt_feature features[] = {
        {.name = "colour", .kind = GBT_CATEGORICAL, .categories = names, .category_count = 2},
        {.name = "size"}};
    gbt_error error = error_from_validating(gbt_dense(good, 3, 2), good, features);
    CHECK_ERROR(error, GBT_ERROR_DATA, "is \"green\" here but \"red\" in the model");
    features[0].name = "shade";
    error = error_from_validating(gbt_dense(good, 3, 2), good, features);
    CHECK_ERROR(error, GBT_ERROR_DATA, "(\"shade\") is \"colour\" in the model");
}

static void labels_that_make_no_model(void) {
    const float zeroes[6] = {0};
    gbt_error error =
        error_from_training("objective=multi:softprob num_class=1", good, zeroes, NULL);
    CHECK_ERROR(error, GBT_ERROR_PARAMETER, "needs at least 2 classes");
    gbt_data_options pairs = {.label_columns = 2};
    error = error_from_training("objective=rank:ndcg", good, good, &pairs);
    CHECK_ERROR(error, GBT_ERROR_UNSUPPORTED, "rank:ndcg takes one label column, not 2");
}

/* The gradients or the steps of labels this far from the start pass the largest float. */
static void each_updater_reports_divergence(void) {
    static const char *const cases[][2] = {
        {"tree_method=exact base_score=-3e38", "a gradient in round 0"},
        {"tree_method=exact base_score=0 eta=9", "a leaf in round 0"},
        {"booster=gblinear base_score=0 eta=9", "a gradient in round 0"},
    };
    const float labels[] = {3e38f, 3e38f, 3e38f};
    gbt_data *data = gbt_data_create(gbt_dense(good, 3, 2), labels, NULL, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_params params = params_from(cases[i][0]);
        gbt_error error;
        CHECK(!gbt_train(&params, data, NULL, &error));
        CHECK_ERROR(error, GBT_ERROR_DATA, cases[i][1]);
    }
    gbt_data_free(data);
}

/* The first tree's leaves are finite, but push a margin past the largest float, at either end. */
static void ranking_says_when_its_margins_overflow(void) {
    static const char *const cases[] = {
        "objective=rank:pairwise base_score=3.4e38",
        "objective=rank:ndcg base_score=-3.4e38 lambdarank_unbiased=1",
        "objective=rank:map base_score=3.4e38 lambdarank_pair_method=mean tree_method=exact",
    };
    gbt_data_options one_query = {.query_ids = (const int64_t[3]){0}};
    gbt_data *data = gbt_data_create(gbt_dense(good, 3, 2), good, &one_query, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gbt_params params = params_from(cases[i]);
        params.eta = 1e38;
        params.min_child_weight = 0;
        gbt_error error;
        CHECK(!gbt_train(&params, data, NULL, &error));
        CHECK_ERROR(error, GBT_ERROR_DATA, "a gradient in round 1 is not a finite float");
    }
    gbt_data_free(data);
}

static void data_that_does_not_suit_the_model_is_not_scored(void) {
    const float zeroes[3] = {0};
    gbt_data_options options = {.weights = zeroes, .is_share = 1};
    gbt_data *share = gbt_data_create(gbt_dense(good, 3, 2), good, &options, NULL);
    gbt_data *data = gbt_data_create(gbt_dense(good, 3, 2), good, NULL, NULL);
    gbt_model *model = trained("num_round=1", data);
    gbt_evaluation result;
    gbt_error error;
    gbt_evaluate(model, share, NULL, NULL, &result, &error);
    CHECK_ERROR(error, GBT_ERROR_DATA, "this share has no row of any weight");
    gbt_data_options two = {.label_columns = 2};
    gbt_data *pairs = gbt_data_create(gbt_dense(good, 3, 2), good, &two, NULL);
    gbt_evaluate(model, pairs, NULL, NULL, &result, &error);
    CHECK_ERROR(error, GBT_ERROR_DATA,
                "2 labels per row, where this reg:squarederror model takes 1");
    gbt_data_free(pairs);
    gbt_model_free(model);
    gbt_data_free(data);
    gbt_data_free(share);
}

int main(void) {
    RUN(null_and_empty_data);
    RUN(a_matrix_on_no_known_device);
    RUN(a_stream_that_is_described_wrongly);
    RUN(a_collective_that_is_described_wrongly);
    RUN(labels_that_are_not_finite);
    RUN(labels_out_of_range);
    RUN(negative_and_vanishing_weights);
    RUN(scattered_or_unevenly_weighted_queries);
    RUN(a_lower_bound_above_the_upper);
    RUN(an_infinite_feature);
    RUN(codes_that_are_no_category);
    RUN(names_that_are_absent_or_twice);
    RUN(class_names_that_the_objective_cannot_hold);
    RUN(an_impossible_base_score);
    RUN(a_validation_set_of_another_shape);
    RUN(a_validation_set_with_other_codes);
    RUN(labels_that_make_no_model);
    RUN(each_updater_reports_divergence);
    RUN(ranking_says_when_its_margins_overflow);
    RUN(data_that_does_not_suit_the_model_is_not_scored);
    return test_status();
}
