/* The updater of booster=gblinear: coordinate descent with elastic-net penalties.
 *
 * A column's terms are summed in fixed point, so neither threads nor ranks change a bit. The scale
 * comes from a bound on the sum: the column's Euclidean norm times that of the gradients. */

#define GBTI_LINEAR_BLOCK 8192
#define GBTI_MIN_HESSIAN_SUM 1e-5
#define GBTI_MIN_SUM_BOUND 1e-200
#define GBTI_UNITS_IN_BOUND 0x1p50
#define GBTI_FINE_UNIT 0x1p-28 /* a second word, since the bound may be far too large */

/* The sums of g and of h, side by side for vector instructions. They may wrap around. */
typedef struct gbti_fixed_point_sums {
    uint64_t units[2], fine_units[2];
} gbti_fixed_point_sums;

typedef struct gbti_linear_updater {
    gbti_columns columns;
    float *values;        /* stored over `columns.keys` */
    double *norms;        /* of the columns, over all ranks */
    double lambda, alpha; /* scaled by the total weight, as the sums are */
    gbti_fixed_point_sums *block_sums;
    gbti_keyed_row *order;

    gbti_gradient_pair *gradients; /* of the current output */
    gbti_grad_stats max_norms;     /* bounds for its g and h, over all ranks */
    size_t first_entry;            /* of the current column */
    gbti_grad_stats factors;       /* which scale its terms to fixed point */
    float step;
    float largest_step; /* of the round */
} gbti_linear_updater;

/* Adding the rounding constant rounds a term, and leaves the integer in the mantissa. The
 * constants' own bits are subtracted beforehand. */
static void gbti_sum_column_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)context;
    const gbti_columns *columns = &descent->columns;
    const double fine_constant = GBTI_ROUNDING_CONSTANT * GBTI_FINE_UNIT;
    uint64_t start = 0 - gbti_double_bits(GBTI_ROUNDING_CONSTANT) * (end - begin);
    uint64_t fine_start = 0 - gbti_double_bits(fine_constant) * (end - begin);
    gbti_fixed_point_sums sums = {{start, start}, {fine_start, fine_start}};
    (void)worker;
    for (size_t entry = descent->first_entry + begin; entry < descent->first_entry + end; entry++) {
        gbti_gradient_pair gradient = descent->gradients[columns->rows[entry]];
        double value = descent->values[entry];
        double terms[2] = {gbti_mul(gradient.g, value * descent->factors.g),
                           gbti_mul(gradient.h, value * value * descent->factors.h)};
        for (size_t k = 0; k < 2; k++) {
            double whole = terms[k] + GBTI_ROUNDING_CONSTANT;
            double rest = terms[k] - (whole - GBTI_ROUNDING_CONSTANT);
            sums.units[k] += gbti_double_bits(whole);
            sums.fine_units[k] += gbti_double_bits(rest + fine_constant);
        }
    }
    descent->block_sums[begin / GBTI_LINEAR_BLOCK] = sums;
}

static double gbti_fixed_point_value(const gbti_fixed_point_sums *sums, size_t k) {
    return (double)(int64_t)sums->units[k] +
           gbti_mul((double)(int64_t)sums->fine_units[k], GBTI_FINE_UNIT);
}

/* To first order, a step moves each row's gradient by its hessian. */
static void gbti_move_column_block(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)context;
    const gbti_columns *columns = &descent->columns;
    (void)worker;
    for (size_t entry = descent->first_entry + begin; entry < descent->first_entry + end; entry++) {
        gbti_gradient_pair *gradient = &descent->gradients[columns->rows[entry]];
        gradient->g += gbti_mulf(gradient->h * descent->values[entry], descent->step);
    }
}

/* Returns the number of the column's entries. */
static size_t gbti_run_over_column(gbt_booster *booster, size_t feature, gbti_range_job job) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    descent->first_entry = descent->columns.starts[feature];
    size_t count = descent->columns.starts[feature + 1] - descent->first_entry;
    gbti_parallel_for(&booster->updater_ctx.pool, count, GBTI_LINEAR_BLOCK, job, descent);
    return count;
}

static float *gbti_coefficient(const gbt_booster *booster, size_t feature, size_t output) {
    return &booster->model->coefficients[feature * booster->config.objective.outputs + output];
}

/* The communicator remembers a failed exchange, and fails the round at its end. */
static gbti_grad_stats gbti_sum_column(gbt_booster *booster, size_t feature) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    double norm = descent->norms[feature];
    descent->factors.g =
        GBTI_UNITS_IN_BOUND / gbti_max_double(descent->max_norms.g * norm, GBTI_MIN_SUM_BOUND);
    descent->factors.h = GBTI_UNITS_IN_BOUND /
                         gbti_max_double(descent->max_norms.h * norm * norm, GBTI_MIN_SUM_BOUND);
    size_t count = gbti_run_over_column(booster, feature, gbti_sum_column_block);
    gbti_fixed_point_sums sums = {{0, 0}, {0, 0}};
    for (size_t block = 0; block < gbti_divide_up(count, GBTI_LINEAR_BLOCK); block++) {
        for (size_t k = 0; k < 2; k++) {
            sums.units[k] += descent->block_sums[block].units[k];
            sums.fine_units[k] += descent->block_sums[block].fine_units[k];
        }
    }
    gbti_allreduce(booster->updater_ctx.comm, (int64_t *)(void *)&sums, 4, NULL);
    gbti_grad_stats totals = {gbti_fixed_point_value(&sums, 0) / descent->factors.g,
                              gbti_fixed_point_value(&sums, 1) / descent->factors.h};
    return totals;
}

/* The Newton step, shrunk by alpha, which may bring a coefficient to zero but not past it. */
static float gbti_coordinate_step(gbt_booster *booster, size_t feature, size_t output) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)booster->updater_state;
    gbti_grad_stats sum = gbti_sum_column(booster, feature);
    if (sum.h < GBTI_MIN_HESSIAN_SUM) {
        return 0;
    }
    double weight = *gbti_coefficient(booster, feature, output);
    sum.g += gbti_mul(descent->lambda, weight);
    sum.h += descent->lambda;
    bool positive = weight - sum.g / sum.h >= 0;
    double step = -(sum.g + (positive ? descent->alpha : -descent->alpha)) / sum.h;
    bool crosses_zero = positive ? step < -weight : step > -weight;
    return (float)(crosses_zero ? -weight : step);
}

static void gbti_take_step(gbt_booster *booster, size_t feature, size_t output, float full_step) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    descent->step = gbti_mulf((float)booster->config.params.eta, full_step);
    *gbti_coefficient(booster, feature, output) += descent->step;
    if (fabsf(descent->step) > descent->largest_step) {
        descent->largest_step = fabsf(descent->step);
    }
}

static void gbti_square_gradients(const void *all, size_t first, size_t count,
                                  gbti_weighted_loss *out) {
    gbti_gradient_terms(all, first, count, out);
    for (size_t i = 0; i < count; i++) {
        out[i].loss *= out[i].loss;
        out[i].weight *= out[i].weight;
    }
}

static gbt_status gbti_find_gradient_norms(gbt_booster *booster, gbt_error *error) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    gbti_weighted_loss squares;
    GBTI_TRY(gbti_sum_row_terms(&booster->updater_ctx, gbti_training_rows(booster),
                                gbti_square_gradients, descent->gradients, &squares, error));
    descent->max_norms.g = sqrt(squares.loss);
    descent->max_norms.h = sqrt(squares.weight);
    return GBT_OK;
}

/* A gradient that stops being finite stays so, so one check at the end is enough. */
static gbt_status gbti_check_gradients(const gbt_booster *booster, gbt_error *error) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)booster->updater_state;
    for (size_t row = 0; row < gbti_training_rows(booster); row++) {
        if (!gbti_is_finite(descent->gradients[row].g)) {
            return gbti_refuse_divergence(booster, "a gradient", error);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_step_bias(gbt_booster *booster, size_t output, gbt_error *error) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    size_t rows = gbti_training_rows(booster);
    gbti_weighted_loss sum;
    GBTI_TRY(gbti_sum_row_terms(&booster->updater_ctx, rows, gbti_gradient_terms,
                                descent->gradients, &sum, error));
    gbti_take_step(booster, booster->config.feature_count, output,
                   sum.weight > 0 ? (float)(-sum.loss / sum.weight) : 0);
    for (size_t row = 0; row < rows; row++) {
        descent->gradients[row].g += gbti_mulf(descent->gradients[row].h, descent->step);
    }
    return gbti_find_gradient_norms(booster, error);
}

/* Orders the features by the size of the step that each would take, or else at random. */
static void gbti_rank_features(gbt_booster *booster, size_t output, bool by_step) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)booster->updater_state;
    uint64_t key = gbti_round_rng_key(booster, GBTI_DRAW_COORDINATES);
    for (uint32_t i = 0; i < booster->config.feature_count; i++) {
        descent->order[i].row = i;
        descent->order[i].key =
            by_step ? ~gbti_sort_key(fabsf(gbti_coordinate_step(booster, i, output)))
                    : gbti_draw(key, i);
    }
    qsort(descent->order, booster->config.feature_count, sizeof *descent->order,
          gbti_compare_keyed_rows);
}

static size_t gbti_select_feature(gbt_booster *booster, size_t output, size_t turn) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)booster->updater_state;
    int selector = booster->config.chosen[GBTI_DOMAIN_FEATURE_SELECTOR];
    if (selector == GBTI_CYCLIC) {
        return turn;
    }
    if (selector == GBTI_RANDOM) {
        uint64_t key = gbti_rng_key_in_round(booster, GBTI_DRAW_COORDINATES, output);
        return gbti_draw_below(key, turn, (uint32_t)booster->config.feature_count);
    }
    bool greedy = selector == GBTI_GREEDY;
    if (greedy || turn == 0) {
        gbti_rank_features(booster, output, selector != GBTI_SHUFFLE);
    }
    return descent->order[greedy ? 0 : turn].row;
}

static gbt_status gbti_update_linear_output(gbt_booster *booster, size_t output, gbt_error *error) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    size_t features = booster->config.feature_count;
    size_t top_k = (size_t)booster->config.params.top_k;
    GBTI_TRY(gbti_step_bias(booster, output, error));
    for (size_t turn = 0; turn < (top_k > 0 ? gbti_min(top_k, features) : features); turn++) {
        size_t feature = gbti_select_feature(booster, output, turn);
        float step = gbti_coordinate_step(booster, feature, output);
        if (step != 0) {
            gbti_take_step(booster, feature, output, step);
            gbti_run_over_column(booster, feature, gbti_move_column_block);
            descent->max_norms.g +=
                gbti_mul(descent->max_norms.h * descent->norms[feature], fabsf(descent->step));
        }
    }
    return gbti_check_gradients(booster, error);
}

static void gbti_square_values(const void *values, size_t first, size_t count,
                               gbti_weighted_loss *out) {
    for (size_t i = 0; i < count; i++) {
        double value = ((const float *)values)[first + i];
        out[i].loss = value * value;
        out[i].weight = 1;
    }
}

static gbt_status gbti_find_column_norms(gbt_booster *booster, gbti_linear_updater *descent,
                                         gbt_error *error) {
    const size_t *starts = descent->columns.starts;
    descent->values = (float *)(void *)descent->columns.keys;
    for (size_t entry = 0; entry < starts[booster->config.feature_count]; entry++) {
        descent->values[entry] = gbti_key_value(descent->columns.keys[entry]);
    }
    GBTI_TRY(
        GBTI_CALLOC(&booster->updater_heap, descent->norms, booster->config.feature_count, error));
    for (size_t f = 0; f < booster->config.feature_count; f++) {
        gbti_weighted_loss squares;
        GBTI_TRY(gbti_sum_row_terms(&booster->updater_ctx, starts[f + 1] - starts[f],
                                    gbti_square_values, descent->values + starts[f], &squares,
                                    error));
        descent->norms[f] = sqrt(squares.loss);
    }
    return GBT_OK;
}

static gbt_status gbti_open_linear(gbt_booster *booster, gbt_error *error) {
    gbti_heap *heap = &booster->updater_heap;
    const gbti_meta_info *info = &booster->train->set.info;
    gbti_linear_updater *descent = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, descent, 1, error));
    booster->updater_state = descent;
    gbti_label_column labels = {info, 0};
    gbti_weighted_loss totals;
    GBTI_TRY(gbti_sum_row_terms(&booster->updater_ctx, info->rows, gbti_weighted_label_terms,
                                &labels, &totals, error));
    descent->lambda = booster->config.params.lambda * totals.weight;
    descent->alpha = booster->config.params.alpha * totals.weight;
    GBTI_TRY(GBTI_CALLOC(heap, descent->block_sums, info->rows / GBTI_LINEAR_BLOCK + 1, error));
    GBTI_TRY(GBTI_CALLOC(heap, descent->order, booster->config.feature_count, error));
    GBTI_TRY(gbti_gather_columns(booster, &descent->columns, error));
    return gbti_find_column_norms(booster, descent, error);
}

static gbt_status gbti_count_linear_outputs(const gbt_booster *booster, size_t *count,
                                            gbt_error *error) {
    (void)error;
    *count = booster->config.objective.outputs;
    return GBT_OK;
}

static gbt_status gbti_finish_linear_round(gbt_booster *booster, gbt_error *error) {
    const gbti_linear_updater *descent = (const gbti_linear_updater *)booster->updater_state;
    for (size_t i = 0; i < gbti_coefficient_count(booster->model); i++) {
        if (!gbti_is_finite(booster->model->coefficients[i])) {
            return gbti_refuse_divergence(booster, "a coefficient", error);
        }
    }
    double tolerance = booster->config.params.tolerance;
    booster->converged = tolerance > 0 && descent->largest_step <= tolerance;
    return GBT_OK;
}

/* A step is all coefficients of one output. */
static gbt_status gbti_step_linear(gbt_booster *booster, bool *done, gbt_error *error) {
    gbti_linear_updater *descent = (gbti_linear_updater *)booster->updater_state;
    const gbti_cache_entry *train = booster->train;
    size_t output = booster->round.part;
    *done = true;
    booster->revision++;
    descent->largest_step = output == 0 ? 0 : descent->largest_step;
    descent->gradients =
        train->backend->host_gradients(train->handle) + output * gbti_training_rows(booster);
    GBTI_TRY(gbti_update_linear_output(booster, output, error));
    bool is_last = output + 1 == booster->round.part_count;
    return is_last ? gbti_finish_linear_round(booster, error) : GBT_OK;
}
