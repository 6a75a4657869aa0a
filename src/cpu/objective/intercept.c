/* Estimates base_score from the labels as XGBoost does, but with exact sums, so that the order of
 * the rows has no effect. All but the last function take a context with a scratch heap. */

typedef struct gbti_label_column {
    const gbti_meta_info *info;
    size_t index;
} gbti_label_column;

static void gbti_weighted_label_terms(const void *context, size_t first, size_t count,
                                      gbti_weighted_loss *out) {
    const gbti_label_column *column = (const gbti_label_column *)context;
    for (size_t i = 0; i < count; i++) {
        out[i].weight = gbti_row_weight(column->info, first + i);
        out[i].loss = out[i].weight * gbti_row_labels(column->info, first + i)[column->index];
    }
}

static gbt_status gbti_intercept_from_means(const gbti_context *ctx, const gbti_meta_info *info,
                                            float *scores, gbt_error *error) {
    for (size_t i = 0; i < info->label_columns; i++) {
        gbti_label_column column = {info, i};
        gbti_weighted_loss totals;
        GBTI_TRY(gbti_sum_row_terms(ctx, info->rows, gbti_weighted_label_terms, &column, &totals,
                                    error));
        scores[i] = (float)(totals.loss / totals.weight);
    }
    return GBT_OK;
}

/* The logarithms of the classes' weighted frequencies, centred on 0. */
static gbt_status gbti_intercept_from_class_priors(const gbti_context *ctx,
                                                   const gbti_meta_info *info, uint32_t classes,
                                                   float *scores, gbt_error *error) {
    gbti_sum *weights = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, weights, classes, error));
    for (size_t row = 0; row < info->rows; row++) {
        gbti_sum_add(&weights[(uint32_t)info->labels[row]], gbti_row_weight(info, row));
    }
    GBTI_TRY(gbti_allreduce_exact_sums(ctx->comm, weights, classes, error));
    gbti_sum all = {{0}};
    for (uint32_t i = 0; i < classes; i++) {
        gbti_sum_merge(&all, &weights[i]);
    }
    double total_weight = gbti_sum_value(&all);
    double total_score = 0;
    for (uint32_t i = 0; i < classes; i++) {
        scores[i] = gbti_logf((float)(gbti_sum_value(&weights[i]) / total_weight) + GBTI_EPSILON);
        total_score += scores[i];
    }
    for (uint32_t i = 0; i < classes; i++) {
        scores[i] -= (float)(total_score / classes);
    }
    return GBT_OK;
}

/* The gradients when every row has the margins in `start`. */
static gbt_status gbti_gradients_at(const gbti_context *ctx, const gbti_objective_config *config,
                                    const gbti_meta_info *info, const float *start,
                                    gbti_gradient_pair *out, gbt_error *error) {
    float *margins = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, margins, info->rows * config->outputs, error));
    for (size_t row = 0; row < info->rows; row++) {
        memcpy(margins + row * config->outputs, start, config->outputs * sizeof *start);
    }
    gbti_dataset set;
    memset(&set, 0, sizeof set);
    set.info = *info;
    GBTI_TRY(gbti_order_labels(ctx, config, NULL, 0, &set.info, error));
    gbti_job job;
    memset(&job, 0, sizeof job);
    job.ctx = *ctx;
    job.objective = *config;
    job.dataset = &set;
    return gbti_cpu_gradients(&job, 0, margins, out, error);
}

static void gbti_gradient_terms(const void *gradients, size_t first, size_t count,
                                gbti_weighted_loss *out) {
    const gbti_gradient_pair *from = (const gbti_gradient_pair *)gradients + first;
    for (size_t i = 0; i < count; i++) {
        out[i].loss = from[i].g;
        out[i].weight = from[i].h;
    }
}

/* Moves the margins in `scores` by one step, and turns them into predictions. */
static gbt_status gbti_take_newton_step(const gbti_context *ctx,
                                        const gbti_objective_config *config,
                                        const gbti_meta_info *info, float *scores,
                                        gbt_error *error) {
    gbti_gradient_pair *gradients = NULL;
    GBTI_TRY(
        GBTI_CALLOC(ctx->heap, gradients, gbti_saturating_mul(info->rows, config->outputs), error));
    GBTI_TRY(gbti_gradients_at(ctx, config, info, scores, gradients, error));
    for (size_t i = 0; i < config->outputs; i++) {
        gbti_weighted_loss totals;
        GBTI_TRY(gbti_sum_row_terms(ctx, info->rows, gbti_gradient_terms,
                                    gradients + i * info->rows, &totals, error));
        scores[i] -= (float)(totals.loss / gbti_at_least(totals.weight, GBTI_EPSILON));
    }
    gbti_transform(config, scores);
    return GBT_OK;
}

/* Interpolates at position alpha (count + 1), counting from 1. */
static float gbti_unweighted_quantile(const uint32_t *sorted_keys, uint32_t count, double alpha) {
    double position = gbti_at_most(gbti_at_least(alpha * (count + 1.0) - 1, 0), count - 1);
    uint32_t below = (uint32_t)position;
    double lower = gbti_key_value(sorted_keys[below]);
    double upper = gbti_key_value(sorted_keys[gbti_min(below + 1, count - 1)]);
    return (float)gbti_mul_add(position - below, upper - lower, lower);
}

/* The first label at which the cumulative weight reaches alpha times the total. */
static float gbti_weighted_quantile(const gbti_meta_info *info, const uint32_t *rows,
                                    double alpha) {
    double total = gbti_total_weight(info);
    double weight_scale = gbti_scale_for_total(total);
    int64_t wanted = (int64_t)(alpha * total * weight_scale);
    int64_t reached = 0;
    float label = 0;
    for (size_t i = 0; i < info->rows && (reached < wanted || reached == 0); i++) {
        reached += (int64_t)(info->weights[rows[i]] * weight_scale);
        label = info->weights[rows[i]] > 0 ? info->labels[rows[i]] : label;
    }
    return label;
}

static gbt_status gbti_intercept_from_quantiles(const gbti_context *ctx,
                                                const gbti_objective_config *config,
                                                const gbti_meta_info *share, float *scores,
                                                gbt_error *error) {
    gbti_meta_info all = *share;
    GBTI_TRY(gbti_allgather_meta_info(ctx, 0, &all, NULL, error));
    gbti_row_sorter sorter;
    GBTI_TRY(gbti_alloc_row_sorter(ctx->heap, all.rows, &sorter, error));
    gbti_sort_ascending(&all, false, &sorter);
    for (size_t i = 0; i < config->outputs; i++) {
        scores[i] = all.weights
                        ? gbti_weighted_quantile(&all, sorter.items.payload, config->alphas[i])
                        : gbti_unweighted_quantile(sorter.items.keys, (uint32_t)all.rows,
                                                   config->alphas[i]);
    }
    return GBT_OK;
}

typedef struct gbti_expectile_step {
    const gbti_meta_info *info;
    double value, alpha;
} gbti_expectile_step;

static void gbti_expectile_terms(const void *context, size_t first, size_t count,
                                 gbti_weighted_loss *out) {
    const gbti_expectile_step *step = (const gbti_expectile_step *)context;
    for (size_t i = 0; i < count; i++) {
        double residual = step->value - step->info->labels[first + i];
        out[i].weight =
            gbti_alpha_weight(residual, step->alpha) * gbti_row_weight(step->info, first + i);
        out[i].loss = out[i].weight * residual;
    }
}

/* Takes one Newton step from the mean, which is in `scores[0]`, for each alpha separately. */
static gbt_status gbti_intercept_from_expectiles(const gbti_context *ctx,
                                                 const gbti_objective_config *config,
                                                 const gbti_meta_info *info, float *scores,
                                                 gbt_error *error) {
    float mean = scores[0];
    for (size_t i = 0; i < config->outputs; i++) {
        gbti_expectile_step step = {info, mean, config->alphas[i]};
        gbti_weighted_loss totals;
        GBTI_TRY(gbti_sum_row_terms(ctx, info->rows, gbti_expectile_terms, &step, &totals, error));
        scores[i] = mean - (float)(totals.loss / gbti_at_least(totals.weight, GBTI_EPSILON));
        scores[i] = i > 0 ? gbti_at_leastf(scores[i], scores[i - 1]) : scores[i];
    }
    return GBT_OK;
}

/* Far from the labels the pseudo-Huber loss has almost no curvature. So a Newton step from 0 can
 * overshoot them all, too far for the trees to correct. The median is then used instead. */
static gbt_status gbti_correct_overshoot(const gbti_context *ctx, const gbti_meta_info *share,
                                         size_t column, float *score, gbt_error *error) {
    int64_t sides[] = {0, 0}; /* how many labels are <= the score, and >= */
    for (size_t row = 0; row < share->rows; row++) {
        bool counts = gbti_row_weight(share, row) > 0;
        sides[0] += counts && gbti_row_labels(share, row)[column] <= *score;
        sides[1] += counts && gbti_row_labels(share, row)[column] >= *score;
    }
    GBTI_TRY(gbti_allreduce(ctx->comm, sides, GBTI_COUNT_OF(sides), error));
    if (sides[0] > 0 && sides[1] > 0) {
        return GBT_OK;
    }
    float *labels = NULL;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, labels, share->rows, error));
    for (size_t row = 0; row < share->rows; row++) {
        labels[row] = gbti_row_labels(share, row)[column];
    }
    gbti_meta_info one_column = *share;
    one_column.labels = labels;
    one_column.label_columns = 1;
    gbti_objective_config median;
    memset(&median, 0, sizeof median);
    median.outputs = 1;
    median.alphas[0] = 0.5f;
    return gbti_intercept_from_quantiles(ctx, &median, &one_column, score, error);
}

static gbt_status gbti_intercept_by_method(const gbti_context *ctx,
                                           const gbti_objective_config *config,
                                           const gbti_meta_info *info, float *scores,
                                           gbt_error *error) {
    gbti_intercept_method method = gbti_objective_of(config->kind)->intercept;
    for (size_t i = 0; i < config->outputs; i++) {
        scores[i] = method == GBTI_INTERCEPT_HALF ? 0.5f : 0;
    }
    method = config->scale_pos_weight == 1 ? method : GBTI_INTERCEPT_NEWTON;
    if (method == GBTI_INTERCEPT_MEAN || method == GBTI_INTERCEPT_NEWTON_FROM_MEAN ||
        method == GBTI_INTERCEPT_EXPECTILES) {
        GBTI_TRY(gbti_intercept_from_means(ctx, info, scores, error));
    }
    switch (method) {
    case GBTI_INTERCEPT_NEWTON:
    case GBTI_INTERCEPT_NEWTON_FROM_MEAN:
        return gbti_take_newton_step(ctx, config, info, scores, error);
    case GBTI_INTERCEPT_CLASS_PRIORS:
        return gbti_intercept_from_class_priors(ctx, info, config->outputs, scores, error);
    case GBTI_INTERCEPT_QUANTILES:
        return gbti_intercept_from_quantiles(ctx, config, info, scores, error);
    case GBTI_INTERCEPT_EXPECTILES:
        return gbti_intercept_from_expectiles(ctx, config, info, scores, error);
    case GBTI_INTERCEPT_MEAN:
    case GBTI_INTERCEPT_ZERO:
    case GBTI_INTERCEPT_HALF:
        break;
    }
    return GBT_OK;
}

/* Writes one score per output. The labels have passed gbti_check_labels. */
static gbt_status gbti_estimate_base_scores(const gbti_context *ctx,
                                            const gbti_objective_config *config,
                                            const gbti_meta_info *info, float *scores,
                                            gbt_error *error) {
    gbti_heap scratch;
    gbti_context scratch_ctx = gbti_scratch_context(ctx, &scratch);
    gbt_status status = gbti_intercept_by_method(&scratch_ctx, config, info, scores, error);
    gbti_heap_destroy(&scratch);
    GBTI_TRY(status);
    for (size_t i = 0; i < config->outputs; i++) {
        if (config->kind == GBTI_PSEUDO_HUBER) {
            scratch_ctx = gbti_scratch_context(ctx, &scratch);
            status = gbti_correct_overshoot(&scratch_ctx, info, i, &scores[i], error);
            gbti_heap_destroy(&scratch);
            GBTI_TRY(status);
        }
        if (!gbti_is_finite(scores[i])) {
            return gbti_fail(
                error, GBT_ERROR_DATA,
                "the estimate of base_score is not a finite float; scale the labels or "
                "weights down, or give one");
        }
        /* Counts that are all 0 have a mean with no logarithm. */
        if (scores[i] == 0 && gbti_objective_of(config->kind)->link == GBTI_LINK_EXP) {
            scores[i] = GBTI_EPSILON;
        }
    }
    return GBT_OK;
}
