/* One tree's gradients, sampled and quantised, for the updaters that use no bins. */

/* A row's gradient, and its node in the tree that is being grown. */
typedef struct gbti_quantised_row {
    gbti_gradient_sum gradient;
    uint32_t node;
} gbti_quantised_row;

#define GBTI_NOT_SAMPLED UINT32_MAX

static gbt_status gbti_find_norm_threshold(gbti_heap *heap, const gbti_gradient_pair *gradients,
                                           size_t rows, float share, float *threshold,
                                           gbt_error *error) {
    uint64_t *counts = NULL;
    GBTI_TRY(GBTI_CALLOC(heap, counts, GBTI_NORM_BUCKETS, error));
    for (size_t row = 0; row < rows; row++) {
        counts[gbti_norm_bucket(gbti_gradient_norm(&gradients[row], 1, 0))]++;
    }
    *threshold = gbti_norm_threshold(counts, rows, share);
    gbti_free(heap, counts);
    return GBT_OK;
}

static float gbti_sampling_factor(const gbti_row_sampling *sampling, size_t row,
                                  const gbti_gradient_pair *gradient, float threshold) {
    if (sampling->share == 1) {
        return 1;
    }
    float size = sampling->by_gradient ? gbti_gradient_norm(gradient, 1, 0) : 0;
    return gbti_row_factor(sampling, row, size, threshold);
}

/* Puts the sampled rows at the root, and the others at GBTI_NOT_SAMPLED. Rows are numbered within
 * the rank, which is right since the only caller that runs on ranks takes no sample. */
static gbt_status gbti_quantise_training_rows(gbt_booster *booster, gbti_quantised_row *out,
                                              gbti_scales *scales, gbt_error *error) {
    const gbti_tree_config *config = &booster->config.tree;
    size_t rows = gbti_training_rows(booster);
    const gbti_gradient_pair *gradients =
        booster->train->backend->host_gradients(booster->train->handle) + config->output * rows;
    float threshold = 0;
    if (config->rows.by_gradient) {
        GBTI_TRY(gbti_find_norm_threshold(&booster->updater_heap, gradients, rows,
                                          config->rows.share, &threshold, error));
    }
    struct {
        gbti_exponent_counts g, h;
    } seen = {{{0}}, {{0}}};
    for (size_t row = 0; row < rows; row++) {
        float factor = gbti_sampling_factor(&config->rows, row, &gradients[row], threshold);
        gbti_gradient_pair sampled = gbti_apply_row_weight(gradients[row], factor);
        seen.g.counts[gbti_exponent_field(sampled.g)]++;
        seen.h.counts[gbti_exponent_field(sampled.h)]++;
    }
    GBTI_TRY(gbti_allreduce(booster->updater_ctx.comm, (int64_t *)(void *)&seen,
                            sizeof seen / sizeof(int64_t), error));
    if (seen.g.counts[GBTI_NOT_FINITE_EXPONENT] + seen.h.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_refuse_divergence(booster, "a gradient", error);
    }
    scales->g = gbti_choose_scale(&seen.g);
    scales->h = gbti_choose_scale(&seen.h);
    for (size_t row = 0; row < rows; row++) {
        float factor = gbti_sampling_factor(&config->rows, row, &gradients[row], threshold);
        out[row].gradient = gbti_quantise(gbti_apply_row_weight(gradients[row], factor), *scales);
        out[row].node = factor > 0 ? 0 : GBTI_NOT_SAMPLED;
    }
    return GBT_OK;
}
