/* Finding the bin indices of values, and storing those of a dense matrix. */

#define GBTI_SEARCH_LANES 8
#define GBTI_CUTS_PER_RUN 16

typedef struct gbti_binning_job {
    const gbt_matrix *x;
    const gbti_host_bins *binned;
    size_t first_row;   /* of `x` */
    size_t first_place; /* where that row's bins go */
} gbti_binning_job;

/* gbti_find_bin for several values at once, without branches, so that their loads overlap. */
static inline void gbti_find_bins_interleaved(const float *cuts, uint32_t bin_count,
                                              const float *values, uint16_t *bins) {
    size_t low[GBTI_SEARCH_LANES] = {0};
    for (size_t left = bin_count; left > 1; left -= left / 2) {
        size_t half = left / 2;
        const float *probes = cuts + half - 1;
        GBTI_UNROLLED
        for (size_t lane = 0; lane < GBTI_SEARCH_LANES; lane++) {
            low[lane] += half & (0 - (size_t)(values[lane] >= probes[low[lane]]));
        }
    }
    GBTI_UNROLLED
    for (size_t lane = 0; lane < GBTI_SEARCH_LANES; lane++) {
        bins[lane] = (uint16_t)(gbti_is_missing(values[lane]) ? bin_count : low[lane]);
    }
}

#ifdef GBTI_HAS_AVX2
/* How many of a run's cuts are at most the value. */
GBTI_AVX2 static inline size_t gbti_count_cuts_passed(const float *cuts, __m256 value) {
    __m256 low = _mm256_cmp_ps(value, _mm256_loadu_ps(cuts), _CMP_GE_OQ);
    __m256 high = _mm256_cmp_ps(value, _mm256_loadu_ps(cuts + 8), _CMP_GE_OQ);
    __m256i both = _mm256_packs_epi32(_mm256_castps_si256(low), _mm256_castps_si256(high));
    return (size_t)_mm_popcnt_u32((uint32_t)_mm256_movemask_epi8(both)) / 2;
}

/* For at most 256 bins: one comparison picks a run of 16 cuts, and a second the bin in it. */
GBTI_AVX2 static void gbti_find_byte_bins_avx2(const float *cuts, uint32_t bin_count,
                                               const float *values, size_t count, uint16_t *bins) {
    float padded[GBTI_BYTE_BINS];
    float run_ends[GBTI_CUTS_PER_RUN];
    for (size_t i = 0; i < GBTI_BYTE_BINS; i++) {
        padded[i] = gbti_infinity();
    }
    memcpy(padded, cuts, (bin_count - 1) * sizeof *cuts);
    for (size_t run = 0; run < GBTI_CUTS_PER_RUN; run++) {
        run_ends[run] = padded[(run + 1) * GBTI_CUTS_PER_RUN - 1];
    }
    for (size_t i = 0; i < count; i++) {
        __m256 value = _mm256_broadcast_ss(values + i);
        size_t first = gbti_count_cuts_passed(run_ends, value) * GBTI_CUTS_PER_RUN;
        bins[i] = (uint16_t)(first + gbti_count_cuts_passed(padded + first, value));
    }
    if (gbti_any_missing(values, count)) {
        for (size_t i = 0; i < count; i++) {
            bins[i] |= (uint16_t)(gbti_is_missing(values[i]) * bin_count); /* NaN passed no cut */
        }
    }
}
#endif

static void gbti_bin_values(const gbti_host_bins *binned, size_t f, const float *values,
                            size_t count, uint16_t *bins) {
    const gbti_binned_feature *feature = &binned->features[f];
    const float *cuts = binned->cuts.values + binned->cuts.starts[f];
#ifdef GBTI_HAS_AVX2
    if (!feature->categorical && feature->bins <= GBTI_BYTE_BINS && count > GBTI_CUTS_PER_RUN &&
        gbti_runs_avx2()) {
        gbti_find_byte_bins_avx2(cuts, feature->bins, values, count, bins);
        return;
    }
#endif
    size_t i = 0;
    for (; !feature->categorical && i + GBTI_SEARCH_LANES <= count; i += GBTI_SEARCH_LANES) {
        gbti_find_bins_interleaved(cuts, feature->bins, values + i, bins + i);
    }
    for (; i < count; i++) {
        if (gbti_is_missing(values[i])) {
            bins[i] = (uint16_t)feature->bins;
        } else if (feature->categorical) {
            bins[i] = (uint16_t)values[i];
        } else {
            bins[i] = (uint16_t)gbti_find_bin(cuts, feature->bins, values[i]);
        }
    }
}

static void gbti_store_bins(gbti_storage storage, gbti_bin_column column, size_t first_row,
                            const uint16_t *bins, size_t count) {
    uint8_t *bytes = column.bytes + first_row * column.stride;
    if (storage == GBTI_ONE_BYTE) {
        GBTI_UNROLLED
        for (size_t i = 0; i < count; i++) {
            bytes[i * column.stride] = (uint8_t)bins[i];
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            memcpy(bytes + i * column.stride, &bins[i], sizeof *bins);
        }
    }
}

static void gbti_store_feature_bins(const gbti_binned_feature *feature, size_t first_row,
                                    const uint16_t *bins, size_t count) {
    gbti_store_bins(feature->storage, feature->stored, first_row, bins, count);
    if (feature->column.bytes != feature->stored.bytes) {
        gbti_store_bins(feature->storage, feature->column, first_row, bins, count);
    }
}

static void gbti_bin_window(const gbti_binning_job *job, gbti_window window) {
    gbti_strip_block block;
    uint16_t bins[GBTI_STRIP_ROWS];
    gbti_read_strip_block(job->x, window, &block);
    for (size_t lane = 0; lane < window.columns; lane++) {
        size_t f = window.first_column + lane;
        const gbti_binned_feature *feature = &job->binned->features[f];
        if (feature->storage != GBTI_NOT_STORED) {
            gbti_bin_values(job->binned, f, block.columns[lane], window.rows, bins);
            gbti_store_feature_bins(feature, job->first_place + window.first_row - job->first_row,
                                    bins, window.rows);
        }
    }
}

static void gbti_bin_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_binning_job *job = (const gbti_binning_job *)context;
    size_t columns = job->x->columns;
    (void)worker;
    for (size_t first = 0; first < columns; first += GBTI_MAX_STRIP_WIDTH) {
        gbti_window window = {job->first_row + begin, end - begin, first,
                              gbti_min(GBTI_MAX_STRIP_WIDTH, columns - first)};
        gbti_bin_window(job, window);
    }
}

static void gbti_bin_some_rows(const gbti_context *ctx, gbti_binning_job *job, size_t count) {
    gbti_pool pool = gbti_pool_for_work(&ctx->pool, gbti_saturating_mul(count, job->x->columns));
    gbti_parallel_for(&pool, count, GBTI_STRIP_ROWS, gbti_bin_rows, job);
}

static gbt_status gbti_bin_dense(const gbti_context *ctx, const gbt_matrix *x,
                                 gbti_host_bins *binned, gbt_error *error) {
    GBTI_TRY(gbti_make_storage(ctx->heap, binned, error));
    gbti_binning_job job = {x, binned, 0, 0};
    gbti_bin_some_rows(ctx, &job, x->rows);
    return GBT_OK;
}
