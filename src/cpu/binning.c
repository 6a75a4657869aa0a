/* Turns the training values into bins. */

#define GBTI_BINNING_ROWS GBTI_TUNED(256, 24)
#define GBTI_SEARCH_LANES 8

typedef struct gbti_binning_job {
    const gbt_matrix *x;
    const gbti_binned *binned;
} gbti_binning_job;

/* gbti_find_bin for several values in step, without branches, so that their loads overlap. */
static inline void gbti_find_bins_in_step(const float *cuts, uint32_t bin_count,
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

static void gbti_bin_values(const gbti_binned *binned, size_t f, const float *values, size_t count,
                            uint16_t *bins) {
    const gbti_binned_feature *feature = &binned->features[f];
    const float *cuts = binned->cuts.values + binned->cuts.starts[f];
    size_t i = 0;
    for (; !feature->categorical && i + GBTI_SEARCH_LANES <= count; i += GBTI_SEARCH_LANES) {
        gbti_find_bins_in_step(cuts, feature->bins, values + i, bins + i);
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
    float scratch[GBTI_BINNING_ROWS * GBTI_WIDEST_STRIP];
    float values[GBTI_BINNING_ROWS];
    uint16_t bins[GBTI_BINNING_ROWS];
    gbti_tile tile = gbti_matrix_tile(job->x, window, scratch);
    for (size_t lane = 0; lane < window.columns; lane++) {
        size_t f = window.first_column + lane;
        const gbti_binned_feature *feature = &job->binned->features[f];
        if (feature->storage == GBTI_NOT_STORED) {
            continue;
        }
        for (size_t i = 0; i < window.rows; i++) {
            values[i] = tile.values[i * tile.stride + lane];
        }
        gbti_bin_values(job->binned, f, values, window.rows, bins);
        gbti_store_feature_bins(feature, window.first_row, bins, window.rows);
    }
}

static void gbti_bin_rows(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_binning_job *job = (const gbti_binning_job *)context;
    size_t columns = job->x->columns;
    (void)worker;
    for (size_t first = 0; first < columns; first += GBTI_WIDEST_STRIP) {
        gbti_window window = {begin, end - begin, first,
                              gbti_min(GBTI_WIDEST_STRIP, columns - first)};
        gbti_bin_window(job, window);
    }
}

static gbt_status gbti_bin_dense(const gbti_host *host, const gbt_matrix *x, gbti_binned *binned,
                                 gbt_error *error) {
    GBTI_TRY(gbti_make_storage(host->heap, binned, error));
    gbti_binning_job job = {x, binned};
    gbti_pool pool = gbti_pool_for_matrix(&host->pool, x);
    gbti_parallel_for(&pool, x->rows, GBTI_BINNING_ROWS, gbti_bin_rows, &job);
    return GBT_OK;
}
