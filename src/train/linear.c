/* The learner of booster=gblinear: coordinate descent with elastic-net penalties.
 *
 * A column is summed in fixed blocks that are added in order, so threads change no bit. */

#define GBTI_LINEAR_BLOCK 8192
#define GBTI_LEAST_CURVATURE 1e-5

typedef struct gbti_descent {
    gbti_columns columns;
    double lambda, alpha; /* scaled by the total weight, as the sums are */
    gbti_totals *block_sums;
    gbti_ranked_row *order;

    gbti_gradient *gradients; /* of the output in hand */
    size_t first_entry;       /* of the column in hand */
    float step;
    float largest_step; /* of the round */
} gbti_descent;

static void gbti_sum_column_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_descent *descent = (const gbti_descent *)context;
    const gbti_columns *columns = &descent->columns;
    gbti_totals sum = {0, 0};
    (void)worker;
    for (size_t entry = descent->first_entry + begin; entry < descent->first_entry + end; entry++) {
        gbti_gradient gradient = descent->gradients[columns->rows[entry]];
        double value = gbti_key_value(columns->keys[entry]);
        sum.g += gbti_mul(gradient.g, value);
        sum.h += gbti_mul(gradient.h, value * value);
    }
    descent->block_sums[begin / GBTI_LINEAR_BLOCK] = sum;
}

/* To first order, a step moves each row's gradient by its hessian. */
static void gbti_move_column_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_descent *descent = (const gbti_descent *)context;
    const gbti_columns *columns = &descent->columns;
    (void)worker;
    for (size_t entry = descent->first_entry + begin; entry < descent->first_entry + end; entry++) {
        gbti_gradient *gradient = &descent->gradients[columns->rows[entry]];
        gradient->g += gbti_mulf(gradient->h * gbti_key_value(columns->keys[entry]), descent->step);
    }
}

/* Returns the column's length. */
static size_t gbti_run_over_column(gbt_trainer *trainer, size_t feature, gbti_range_job job) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    descent->first_entry = descent->columns.starts[feature];
    size_t count = descent->columns.starts[feature + 1] - descent->first_entry;
    gbti_parallel_for(&trainer->job.host.pool, count, GBTI_LINEAR_BLOCK, job, descent);
    return count;
}

static float *gbti_coefficient(const gbt_trainer *trainer, size_t feature, size_t output) {
    return &trainer->model->coefficients[feature * trainer->job.task.outputs + output];
}

/* The Newton step, shrunk by alpha, which may bring a coefficient to zero but not past it. */
static float gbti_coordinate_step(gbt_trainer *trainer, size_t feature, size_t output) {
    const gbti_descent *descent = (const gbti_descent *)trainer->learner_state;
    size_t count = gbti_run_over_column(trainer, feature, gbti_sum_column_block);
    gbti_totals sum = {0, 0};
    for (size_t block = 0; block < gbti_divide_up(count, GBTI_LINEAR_BLOCK); block++) {
        sum.g += descent->block_sums[block].g;
        sum.h += descent->block_sums[block].h;
    }
    if (sum.h < GBTI_LEAST_CURVATURE) {
        return 0;
    }
    double weight = *gbti_coefficient(trainer, feature, output);
    sum.g += gbti_mul(descent->lambda, weight);
    sum.h += descent->lambda;
    bool positive = weight - sum.g / sum.h >= 0;
    double step = -(sum.g + (positive ? descent->alpha : -descent->alpha)) / sum.h;
    bool crosses_zero = positive ? step < -weight : step > -weight;
    return (float)(crosses_zero ? -weight : step);
}

static void gbti_take_step(gbt_trainer *trainer, size_t feature, size_t output, float full_step) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    descent->step = gbti_mulf((float)trainer->params.eta, full_step);
    *gbti_coefficient(trainer, feature, output) += descent->step;
    if (fabsf(descent->step) > descent->largest_step) {
        descent->largest_step = fabsf(descent->step);
    }
}

static void gbti_step_bias(gbt_trainer *trainer, size_t output) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    size_t rows = trainer->job.sets[0].x.rows;
    gbti_totals sum = {0, 0};
    for (size_t row = 0; row < rows; row++) {
        sum.g += descent->gradients[row].g;
        sum.h += descent->gradients[row].h;
    }
    gbti_take_step(trainer, trainer->job.features, output, sum.h > 0 ? (float)(-sum.g / sum.h) : 0);
    for (size_t row = 0; row < rows; row++) {
        descent->gradients[row].g += gbti_mulf(descent->gradients[row].h, descent->step);
    }
}

/* Orders the features by the size of the step that each would take, or else at random. */
static void gbti_rank_features(gbt_trainer *trainer, size_t output, bool by_step) {
    const gbti_descent *descent = (const gbti_descent *)trainer->learner_state;
    uint64_t stream = gbti_round_stream(trainer, GBTI_DRAW_COORDINATES);
    for (uint32_t i = 0; i < trainer->job.features; i++) {
        descent->order[i].row = i;
        descent->order[i].key =
            by_step ? ~gbti_sort_key(fabsf(gbti_coordinate_step(trainer, i, output)))
                    : gbti_draw(stream, i);
    }
    qsort(descent->order, trainer->job.features, sizeof *descent->order, gbti_compare_ranked_rows);
}

static size_t gbti_select_feature(gbt_trainer *trainer, size_t output, size_t turn) {
    const gbti_descent *descent = (const gbti_descent *)trainer->learner_state;
    const char *selector = trainer->params.feature_selector;
    if (gbti_same_text(selector, "cyclic")) {
        return turn;
    }
    if (gbti_same_text(selector, "random")) {
        uint64_t stream = gbti_draw(gbti_round_stream(trainer, GBTI_DRAW_COORDINATES), output);
        return gbti_draw_below(stream, turn, (uint32_t)trainer->job.features);
    }
    bool greedy = gbti_same_text(selector, "greedy");
    if (greedy || turn == 0) {
        gbti_rank_features(trainer, output, !gbti_same_text(selector, "shuffle"));
    }
    return descent->order[greedy ? 0 : turn].row;
}

static void gbti_descend(gbt_trainer *trainer, size_t output) {
    size_t features = trainer->job.features;
    size_t top_k = (size_t)trainer->params.top_k;
    gbti_step_bias(trainer, output);
    for (size_t turn = 0; turn < (top_k > 0 ? gbti_min(top_k, features) : features); turn++) {
        size_t feature = gbti_select_feature(trainer, output, turn);
        float step = gbti_coordinate_step(trainer, feature, output);
        if (step != 0) {
            gbti_take_step(trainer, feature, output, step);
            gbti_run_over_column(trainer, feature, gbti_move_column_block);
        }
    }
}

/* Margins are predicted afresh, so that they depend on the coefficients alone. */
static gbt_status gbti_predict_linear_sets(gbt_trainer *trainer, gbt_error *error) {
    gbt_predict_options options;
    memset(&options, 0, sizeof options);
    options.output = GBT_OUTPUT_MARGIN;
    options.nthread = (int)trainer->job.host.pool.threads;
    options.jobs = &trainer->params.jobs;
    options.allocator = &trainer->params.allocator;
    for (size_t i = 0; i < trainer->job.set_count; i++) {
        const gbti_set *set = &trainer->job.sets[i];
        options.base_margin = set->base_margin;
        GBTI_TRY(gbt_predict(trainer->model, set->x, &options,
                             trainer->backend->host_margins(trainer->session, i),
                             set->x.rows * trainer->job.task.outputs, error));
    }
    return GBT_OK;
}

static gbt_status gbti_open_descent(gbt_trainer *trainer, gbt_error *error) {
    gbt_model *model = trainer->model;
    const gbti_truth *truth = &trainer->job.sets[0].truth;
    gbti_descent *descent = NULL;
    GBTI_TRY(GBTI_TAKE(&model->heap, descent, 1, error));
    trainer->learner_state = descent;
    descent->lambda = trainer->params.lambda * gbti_total_weight(truth);
    descent->alpha = trainer->params.alpha * gbti_total_weight(truth);
    GBTI_TRY(
        GBTI_TAKE(&model->heap, descent->block_sums, truth->rows / GBTI_LINEAR_BLOCK + 1, error));
    GBTI_TRY(GBTI_TAKE(&model->heap, descent->order, trainer->job.features, error));
    GBTI_TRY(gbti_gather_columns(trainer, &descent->columns, error));
    GBTI_TRY(gbti_model_finish(model, error));
    return gbti_predict_linear_sets(trainer, error);
}

static gbt_status gbti_descend_one_round(gbt_trainer *trainer, gbt_error *error) {
    gbti_descent *descent = (gbti_descent *)trainer->learner_state;
    size_t rows = trainer->job.sets[0].x.rows;
    GBTI_TRY(gbti_take_gradients(trainer, error));
    descent->largest_step = 0;
    for (size_t output = 0; output < trainer->job.task.outputs; output++) {
        descent->gradients = trainer->backend->host_gradients(trainer->session) + output * rows;
        gbti_descend(trainer, output);
    }
    for (size_t i = 0; i < gbti_coefficient_count(trainer->model); i++) {
        if (!gbti_is_finite(trainer->model->coefficients[i])) {
            return gbti_refuse_divergence(trainer, "a coefficient", error);
        }
    }
    gbti_charge_time(&trainer->time_mark, &trainer->usage.growing_seconds);
    double tolerance = trainer->params.tolerance;
    trainer->stopped = tolerance > 0 && descent->largest_step <= tolerance;
    return gbti_predict_linear_sets(trainer, error);
}

static const gbti_learner gbti_linear_learner = {"booster=gblinear", true, gbti_open_descent,
                                                 gbti_descend_one_round, NULL};
