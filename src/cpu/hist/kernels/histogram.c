/* Builds the histogram of one group of features. Training spends most of its time here. */

/* With fewer features, staging the rows (see row_blocks.c) costs more than it saves. */
#define GBTI_MIN_STAGED_FEATURES 4
/* The rows that are added between two prefetches of the next block. */
#define GBTI_RUN_ROWS GBTI_TUNED(32, 6)

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_staged_slots(const gbti_histogram_job *job, size_t pass, size_t width,
                                        size_t begin, size_t end) {
    const gbti_staged_offsets *offsets = job->staging->offsets[pass];
    const gbti_simd_sum *gradients = job->staging->gradients;
    int64_t *hist = (int64_t *)(void *)job->hist;
    for (size_t i = begin; i < end; i++) {
        gbti_simd_sum gradient = gradients[i];
        uint32_t pairs[GBTI_PASS_SLOTS / 2];
        GBTI_UNROLLED
        for (size_t slot = 0; slot < width; slot += 2) {
            pairs[slot / 2] = offsets[i].pairs[slot / 2];
        }
        GBTI_UNROLLED
        for (size_t slot = 0; slot < width; slot++) {
            uint32_t pair = pairs[slot / 2];
            gbti_add_to_bin(hist + (slot % 2 ? pair >> 16 : pair & 0xffff), gradient);
        }
    }
}

GBTI_INLINED void gbti_add_staged_run(const gbti_histogram_job *job, size_t pass, size_t begin,
                                      size_t end) {
    switch (job->passes.widths[pass]) {
    case 8:
        gbti_add_staged_slots(job, pass, 8, begin, end);
        break;
    case 7:
        gbti_add_staged_slots(job, pass, 7, begin, end);
        break;
    case 6:
        gbti_add_staged_slots(job, pass, 6, begin, end);
        break;
    case 5:
        gbti_add_staged_slots(job, pass, 5, begin, end);
        break;
    default:
        gbti_add_staged_slots(job, pass, 4, begin, end);
    }
}

GBTI_INLINED void gbti_add_staged_rows(const gbti_histogram_job *job, gbti_block_iterator *blocks) {
    size_t count = blocks->current.count;
    size_t run_rows = job->prefetches ? GBTI_RUN_ROWS : count;
    size_t prefetches_per_run = gbti_divide_up(run_rows, job->passes.count);
    for (size_t pass = 0; pass < job->passes.count; pass++) {
        for (size_t begin = 0; begin < count; begin += run_rows) {
            gbti_prefetch_next_block(job, blocks, prefetches_per_run);
            gbti_add_staged_run(job, pass, begin, gbti_min(begin + run_rows, count));
        }
    }
}

#ifdef GBTI_HAS_AVX2
/* The same code, compiled with the shorter AVX instructions. */
GBTI_AVX2 static void gbti_add_staged_rows_avx2(const gbti_histogram_job *job,
                                                gbti_block_iterator *blocks) {
    gbti_add_staged_rows(job, blocks);
}
#endif

static void gbti_add_byte_rows(const gbti_histogram_job *job, gbti_block_iterator *blocks) {
#ifdef GBTI_HAS_AVX2
    if (gbti_runs_avx2()) {
        gbti_stage_rows_avx2(job, blocks->current);
        gbti_add_staged_rows_avx2(job, blocks);
        return;
    }
#endif
    gbti_stage_rows_scalar(job, blocks->current);
    gbti_add_staged_rows(job, blocks);
}

/* `width` is a constant wherever this is inlined. */
GBTI_INLINED void gbti_add_unstaged_features(const gbti_histogram_job *job, gbti_row_block block,
                                             size_t width) {
    const gbti_gradient_pair *quantised = job->quantised;
    const uint8_t *columns[GBTI_MIN_STAGED_FEATURES];
    gbti_gradient_sum *hist[GBTI_MIN_STAGED_FEATURES];
    size_t stride = 0; /* the same for all features of a group */
    GBTI_UNROLLED
    for (size_t k = 0; k < width; k++) {
        const gbti_binned_feature *feature = &job->features[job->group->features[job->selected[k]]];
        columns[k] = feature->column.bytes;
        stride = feature->column.stride;
        hist[k] = job->hist + feature->histogram_offset;
    }
    for (size_t i = 0; i < block.count; i++) {
        size_t row = block.rows[i];
        gbti_simd_sum gradient = gbti_load_quantised(quantised + row);
        GBTI_UNROLLED
        for (size_t k = 0; k < width; k++) {
            gbti_add_to_bin(hist[k] + columns[k][row * stride], gradient);
        }
    }
}

static void gbti_add_unstaged_rows(const gbti_histogram_job *job, gbti_row_block block) {
    switch (job->selected_count) {
    case 3:
        gbti_add_unstaged_features(job, block, 3);
        break;
    case 2:
        gbti_add_unstaged_features(job, block, 2);
        break;
    default:
        gbti_add_unstaged_features(job, block, 1);
    }
}

/* These are not staged: their offsets would not fit 16 bits, and such features are rare. */
static void gbti_add_two_byte_rows(const gbti_histogram_job *job, gbti_row_block block) {
    const uint32_t *rows = block.rows;
    gbti_bin_column stored = job->group->rows;
    for (size_t i = 0; i < block.count; i++) {
        const uint8_t *bins = gbti_fetch_row(stored, job->quantised, rows + i);
        gbti_simd_sum gradient = gbti_load_quantised(job->quantised + rows[i]);
        for (size_t k = 0; k < job->selected_count; k++) {
            size_t position = job->selected[k];
            size_t bin_index = job->hist_offsets[k] + gbti_two_byte_bin(bins + 2 * position);
            gbti_add_to_bin(job->hist + bin_index, gradient);
        }
    }
}

/* A row's start is prefetched early enough to prefetch its bin indices in turn. */
static void gbti_add_sparse_rows(const gbti_histogram_job *job, gbti_row_block block) {
    const uint32_t *rows = block.rows;
    const uint32_t *starts = job->group->row_starts;
    const uint32_t *row_bins = job->group->row_bins;
    gbti_gradient_sum *hist = job->hist;
    for (size_t i = 0; i < block.count; i++) {
        gbti_prefetch(starts + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(job->quantised + rows[i + GBTI_PREFETCH_ROWS / 2]);
        gbti_prefetch(row_bins + starts[rows[i + GBTI_PREFETCH_ROWS / 4]]);
        gbti_prefetch(row_bins + starts[rows[i + GBTI_PREFETCH_ROWS / 4] + 1]);
        gbti_simd_sum gradient = gbti_load_quantised(job->quantised + rows[i]);
        for (size_t entry = starts[rows[i]], end = starts[rows[i] + 1]; entry < end; entry++) {
            gbti_add_to_bin(hist + row_bins[entry], gradient);
        }
    }
}

/* Adds the cursor's rows to the job's histogram. */
static void gbti_build_histogram(const gbti_histogram_job *job, const gbti_row_cursor *cursor) {
    gbti_storage storage = job->group->storage;
    if (storage != GBTI_SPARSE && job->selected_count == 0) {
        return;
    }
    gbti_block_iterator blocks = {*cursor, {NULL, 0}, {NULL, 0}, 0};
    gbti_move_to_next_block(&blocks, job->staging);
    while (gbti_move_to_next_block(&blocks, job->staging)) {
        if (storage == GBTI_SPARSE) {
            gbti_add_sparse_rows(job, blocks.current);
        } else if (storage == GBTI_TWO_BYTES) {
            gbti_add_two_byte_rows(job, blocks.current);
        } else if (job->selected_count < GBTI_MIN_STAGED_FEATURES) {
            gbti_add_unstaged_rows(job, blocks.current);
        } else {
            gbti_add_byte_rows(job, &blocks);
        }
    }
}
