/* Gradients on the CPU. The AVX2 kernels return the same bits as gbti_row_gradients. */

typedef struct gbti_gradient_work {
    const gbti_objective_config *objective;
    const gbti_meta_info *info;
    const float *margins;    /* row-major */
    gbti_gradient_pair *out; /* output-major */
} gbti_gradient_work;

#ifdef GBTI_HAS_AVX2

GBTI_AVX2 static inline __m256 gbti_row_weights_x8(const gbti_meta_info *info, size_t row) {
    return info->weights ? _mm256_loadu_ps(info->weights + row) : _mm256_set1_ps(1);
}

/* The row weights, times scale_pos_weight where the label is 1. */
GBTI_AVX2 static inline __m256 gbti_class_weighted_x8(gbti_gradient_work work, size_t row,
                                                      __m256 labels) {
    const __m256 one = _mm256_set1_ps(1);
    __m256 class_weights = _mm256_blendv_ps(one, _mm256_set1_ps(work.objective->scale_pos_weight),
                                            _mm256_cmp_ps(labels, one, _CMP_EQ_OQ));
    return _mm256_mul_ps(gbti_row_weights_x8(work.info, row), class_weights);
}

GBTI_AVX2 static inline void gbti_store_weighted_x8(gbti_gradient_pair *out, __m256 g, __m256 h,
                                                    __m256 weights) {
    __m256 nonzero = _mm256_cmp_ps(weights, _mm256_setzero_ps(), _CMP_NEQ_UQ);
    g = _mm256_and_ps(_mm256_mul_ps(g, weights), nonzero);
    h = _mm256_and_ps(_mm256_mul_ps(h, weights), nonzero);
    __m256 low = _mm256_unpacklo_ps(g, h);
    __m256 high = _mm256_unpackhi_ps(g, h);
    _mm256_storeu_ps(&out[0].g, _mm256_permute2f128_ps(low, high, 0x20));
    _mm256_storeu_ps(&out[4].g, _mm256_permute2f128_ps(low, high, 0x31));
}

GBTI_AVX2 static inline void gbti_store_entropy_x8(gbti_gradient_pair *out, __m256 p, __m256 labels,
                                                   float hessian_factor, __m256 weights) {
    __m256 rest = _mm256_sub_ps(_mm256_set1_ps(1), p);
    __m256 h = _mm256_mul_ps(_mm256_mul_ps(_mm256_set1_ps(hessian_factor), p), rest);
    gbti_store_weighted_x8(out, _mm256_sub_ps(p, labels),
                           gbti_at_leastf_x8(h, GBTI_MIN_PROBABILITY), weights);
}

GBTI_AVX2 static void gbti_squared_error_avx2(const gbti_gradient_work *shared, size_t begin,
                                              size_t end) {
    const gbti_gradient_work work = *shared;
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 labels = _mm256_loadu_ps(work.info->labels + row);
        __m256 residuals = _mm256_sub_ps(_mm256_loadu_ps(work.margins + row), labels);
        gbti_store_weighted_x8(work.out + row, residuals, _mm256_set1_ps(1),
                               gbti_class_weighted_x8(work, row, labels));
    }
}

GBTI_AVX2 static void gbti_logistic_avx2(const gbti_gradient_work *shared, size_t begin,
                                         size_t end) {
    const gbti_gradient_work work = *shared;
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 p = gbti_sigmoidf_x8(_mm256_loadu_ps(work.margins + row));
        __m256 labels = _mm256_loadu_ps(work.info->labels + row);
        gbti_store_entropy_x8(work.out + row, p, labels, 1,
                              gbti_class_weighted_x8(work, row, labels));
    }
}

/* The exponentials are stored in `out` until the gradients replace them. */
GBTI_AVX2 static void gbti_softmax_avx2(const gbti_gradient_work *shared, size_t begin,
                                        size_t end) {
    const gbti_gradient_work work = *shared;
    size_t classes = work.objective->outputs;
    size_t rows = work.info->rows;
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 labels = _mm256_loadu_ps(work.info->labels + row);
        __m256 weights = gbti_row_weights_x8(work.info, row);
        __m256 totals =
            gbti_softmax_exps_x8(work.margins + row * classes, classes, &work.out[row].g, 2 * rows);
        for (size_t i = 0; i < classes; i++) {
            gbti_gradient_pair *out = work.out + i * rows + row;
            __m256 is_label = _mm256_cmp_ps(labels, _mm256_set1_ps((float)i), _CMP_EQ_OQ);
            gbti_store_entropy_x8(out, _mm256_div_ps(_mm256_loadu_ps(&out->g), totals),
                                  _mm256_and_ps(is_label, _mm256_set1_ps(1)), 2, weights);
        }
    }
}

/* Returns the first row that is left for the scalar code. An objective gets a kernel only by its
 * loss, never by its link. */
static size_t gbti_gradients_avx2(const gbti_gradient_work *work, size_t begin, size_t end) {
    const gbti_objective_config *config = work->objective;
    const gbti_objective *objective = gbti_objective_of(config->kind);
    bool logistic = gbti_has_logistic_loss(config->kind);
    end -= (end - begin) % GBTI_FLOAT_LANES;
    if (objective->multiclass) {
        gbti_softmax_avx2(work, begin, end);
    } else if (config->outputs == 1 && logistic) {
        gbti_logistic_avx2(work, begin, end);
    } else if (config->outputs == 1 && config->kind == GBTI_SQUARED_ERROR) {
        gbti_squared_error_avx2(work, begin, end);
    } else {
        return begin;
    }
    return end;
}

#endif

static void gbti_gradients_of_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_gradient_work *shared = (const gbti_gradient_work *)context;
    (void)worker;
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        begin = gbti_gradients_avx2(shared, begin, end);
    }
#endif
    const gbti_gradient_work work = *shared;
    for (size_t row = begin; row < end; row++) {
        gbti_row_gradients(work.objective, work.info, row,
                           work.margins + row * work.objective->outputs, work.out + row,
                           work.info->rows);
    }
}

/* Every thread gets some rows, so that a short table's gradients are in the cache of the thread
 * that quantises them. */
static void gbti_gradients_by_rows(const gbti_pool *threads, gbti_gradient_work *work) {
    size_t rows = work->info->rows;
    gbti_pool pool = gbti_pool_for_work(threads, rows * work->objective->outputs * 2);
    size_t rows_per_thread = (rows / pool.threads / 8 + 1) * 8;
    gbti_parallel_for(&pool, rows, gbti_min(rows_per_thread, gbti_rows_per_range(work->objective)),
                      gbti_gradients_of_rows, work);
}

/* One output of an objective whose loss is smoothed; see rules/objective/residual_scale.h. */
typedef struct gbti_smoothing {
    const gbti_gradient_work *work;
    uint32_t output;
    double residual_scale;
} gbti_smoothing;

static void gbti_fill_residual_scale_terms(const void *context, size_t first, size_t count,
                                           gbti_weighted_loss *out) {
    const gbti_smoothing *smoothing = (const gbti_smoothing *)context;
    gbti_gradient_work work = *smoothing->work;
    for (size_t row = first; row < first + count; row++) {
        double residual =
            gbti_residual(work.objective, work.info, work.margins, row, smoothing->output);
        *out++ = gbti_residual_scale_terms(residual, gbti_row_weight(work.info, row));
    }
}

static void gbti_smooth_rows(void *context, size_t begin, size_t end, size_t worker) {
    gbti_smoothing smoothing = *(const gbti_smoothing *)context;
    gbti_gradient_work work = *smoothing.work;
    gbti_gradient_pair *out = work.out + smoothing.output * work.info->rows;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        double residual =
            gbti_residual(work.objective, work.info, work.margins, row, smoothing.output);
        out[row] =
            gbti_smoothed_gradient(work.objective, smoothing.output, residual,
                                   gbti_row_weight(work.info, row), smoothing.residual_scale);
    }
}

static gbt_status gbti_gradients_by_residual_scale(const gbti_context *ctx,
                                                   const gbti_gradient_work *work,
                                                   gbt_error *error) {
    size_t rows = work->info->rows;
    for (uint32_t output = 0; output < work->objective->outputs; output++) {
        gbti_smoothing smoothing = {work, output, 0};
        gbti_weighted_loss totals = {0, 0};
        GBTI_TRY(gbti_sum_terms(ctx, rows, GBTI_OUTPUTS_PER_RANGE, gbti_fill_residual_scale_terms,
                                &smoothing, &totals, error));
        smoothing.residual_scale = gbti_residual_scale_of(totals);
        gbti_parallel_for(&ctx->pool, rows, GBTI_OUTPUTS_PER_RANGE, gbti_smooth_rows, &smoothing);
    }
    return GBT_OK;
}

/* The job's heap is a scratch heap. */
static gbt_status gbti_gradients_by_shape(const gbti_job *job, uint32_t round, const float *margins,
                                          gbti_gradient_pair *out, gbt_error *error) {
    gbti_gradient_work work = {&job->objective, &job->dataset->info, margins, out};
    switch (gbti_objective_of(job->objective.kind)->shape) {
    case GBTI_BY_RESIDUAL_SCALE:
        return gbti_gradients_by_residual_scale(&job->ctx, &work, error);
    case GBTI_BY_PAIRS:
        return gbti_gradients_by_pairs(job, round, margins, out, error);
    case GBTI_BY_RISK_SETS:
        return gbti_gradients_by_risk_sets(&job->ctx, work.info, margins, out, error);
    case GBTI_BY_ROW:
        break;
    }
    gbti_gradients_by_rows(&job->ctx.pool, &work);
    return GBT_OK;
}

/* `margins` are row-major, and `out` is output-major. */
static gbt_status gbti_cpu_gradients(const gbti_job *job, uint32_t round, const float *margins,
                                     gbti_gradient_pair *out, gbt_error *error) {
    gbti_heap scratch;
    gbti_job scratch_job = *job;
    scratch_job.ctx = gbti_scratch_context(&job->ctx, &scratch);
    gbt_status status = gbti_gradients_by_shape(&scratch_job, round, margins, out, error);
    gbti_heap_destroy(&scratch);
    return status;
}
