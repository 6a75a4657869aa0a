/* Gradients on the CPU. The vector kernels give the bits of gbti_row_gradients. */

typedef struct gbti_gradient_work {
    const gbti_task *task;
    const gbti_truth *truth;
    const float *margins; /* row-major */
    gbti_gradient *out;   /* output-major */
} gbti_gradient_work;

#ifdef GBTI_HAS_AVX2

GBTI_AVX2 static inline __m256 gbti_row_weights_x8(const gbti_truth *truth, size_t row) {
    return truth->weights ? _mm256_loadu_ps(truth->weights + row) : _mm256_set1_ps(1);
}

GBTI_AVX2 static inline void gbti_store_weighed_x8(gbti_gradient *out, __m256 g, __m256 h,
                                                   __m256 weights) {
    g = _mm256_mul_ps(g, weights);
    h = _mm256_mul_ps(h, weights);
    __m256 low = _mm256_unpacklo_ps(g, h);
    __m256 high = _mm256_unpackhi_ps(g, h);
    _mm256_storeu_ps(&out[0].g, _mm256_permute2f128_ps(low, high, 0x20));
    _mm256_storeu_ps(&out[4].g, _mm256_permute2f128_ps(low, high, 0x31));
}

GBTI_AVX2 static inline void gbti_store_entropy_x8(gbti_gradient *out, __m256 p, __m256 labels,
                                                   float curvature, __m256 weights) {
    __m256 rest = _mm256_sub_ps(_mm256_set1_ps(1), p);
    __m256 h = _mm256_mul_ps(_mm256_mul_ps(_mm256_set1_ps(curvature), p), rest);
    gbti_store_weighed_x8(out, _mm256_sub_ps(p, labels),
                          gbti_at_leastf_x8(h, GBTI_LEAST_PROBABILITY), weights);
}

GBTI_AVX2 static void gbti_squared_error_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 residuals = _mm256_sub_ps(_mm256_loadu_ps(work.margins + row),
                                         _mm256_loadu_ps(work.truth->labels + row));
        gbti_store_weighed_x8(work.out + row, residuals, _mm256_set1_ps(1),
                              gbti_row_weights_x8(work.truth, row));
    }
}

GBTI_AVX2 static void gbti_logistic_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 p = gbti_sigmoidf_x8(_mm256_loadu_ps(work.margins + row));
        gbti_store_entropy_x8(work.out + row, p, _mm256_loadu_ps(work.truth->labels + row), 1,
                              gbti_row_weights_x8(work.truth, row));
    }
}

/* The odds wait where their gradients will go. */
GBTI_AVX2 static void gbti_softmax_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    size_t classes = work.task->outputs;
    size_t rows = work.truth->rows;
    for (size_t row = begin; row < end; row += GBTI_FLOAT_LANES) {
        __m256 labels = _mm256_loadu_ps(work.truth->labels + row);
        __m256 weights = gbti_row_weights_x8(work.truth, row);
        __m256 totals =
            gbti_softmax_odds_x8(work.margins + row * classes, classes, &work.out[row].g, 2 * rows);
        for (size_t i = 0; i < classes; i++) {
            gbti_gradient *out = work.out + i * rows + row;
            __m256 hits = _mm256_cmp_ps(labels, _mm256_set1_ps((float)i), _CMP_EQ_OQ);
            gbti_store_entropy_x8(out, _mm256_div_ps(_mm256_loadu_ps(&out->g), totals),
                                  _mm256_and_ps(hits, _mm256_set1_ps(1)), 2, weights);
        }
    }
}

/* Returns the first row that it has left. */
static size_t gbti_gradients_avx2(gbti_gradient_work work, size_t begin, size_t end) {
    const gbti_objective *objective = gbti_objective_of(work.task->objective);
    end -= (end - begin) % GBTI_FLOAT_LANES;
    if (objective->multiclass) {
        gbti_softmax_avx2(work, begin, end);
    } else if (work.task->outputs == 1 && objective->link == GBTI_LINK_LOGISTIC) {
        gbti_logistic_avx2(work, begin, end);
    } else if (work.task->outputs == 1 && work.task->objective == GBTI_SQUARED_ERROR) {
        gbti_squared_error_avx2(work, begin, end);
    } else {
        return begin;
    }
    return end;
}

#endif

static void gbti_gradients_of_rows(void *context, size_t begin, size_t end, size_t worker) {
    gbti_gradient_work work = *(const gbti_gradient_work *)context;
    (void)worker;
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        begin = gbti_gradients_avx2(work, begin, end);
    }
#endif
    for (size_t row = begin; row < end; row++) {
        gbti_row_gradients(work.task, work.truth, row, work.margins + row * work.task->outputs,
                           work.out + row, work.truth->rows);
    }
}

/* Of the training set. `margins` are row-major, and `out` is output-major. */
static gbt_status gbti_cpu_gradients(const gbti_job *job, uint32_t round, const float *margins,
                                     gbti_gradient *out, gbt_error *error) {
    gbti_gradient_work work = {&job->task, &job->sets[0].truth, margins, out};
    (void)round;
    (void)error;
    gbti_parallel_for(&job->host.pool, work.truth->rows, gbti_rows_per_range(work.task),
                      gbti_gradients_of_rows, &work);
    return GBT_OK;
}
