/* The objective's settings, and the labels, weights and queries that it is computed from. */

#define GBTI_MAX_ALPHAS 128

enum {
    GBTI_AFT_NORMAL,
    GBTI_AFT_LOGISTIC,
    GBTI_AFT_EXTREME
};

enum {
    GBTI_PAIRS_TOPK,
    GBTI_PAIRS_MEAN
};

/* Plain values, so that a kernel can take it as an argument. A model keeps a copy. */
typedef struct gbti_objective_config {
    int kind;               /* a row of the table of objectives */
    uint32_t outputs;       /* margins per row */
    uint32_t label_columns; /* labels per row */
    uint32_t num_class;     /* 0 unless the objective is multi-class */

    float scale_pos_weight;
    float max_delta_step;
    float huber_slope;
    float tweedie_variance_power;
    int aft_distribution;
    float aft_scale;

    int pair_method;
    uint32_t pairs_per_sample; /* 0 when unset */
    bool pair_normalization, score_normalization, ndcg_exp_gain, unbiased;
    float bias_norm;

    float alphas[GBTI_MAX_ALPHAS]; /* of the quantiles or expectiles, one per output */
} gbti_objective_config;

/* Like XGBoost's MetaInfo. The pointers are in the memory of whichever device uses the struct. */
typedef struct gbti_meta_info {
    size_t rows;
    size_t label_columns;
    const float *labels;          /* row-major */
    const float *label_upper;     /* or null */
    const float *weights;         /* per row, or null */
    const uint32_t *query_starts; /* each query's first row, and then `rows`; or null */
    size_t queries;
    int64_t first_query_id, last_query_id; /* to tell if one is split between ranks */

    /* Set by gbti_order_labels where the objective or a metric needs them. `by_label` lists the
     * rows by descending label within each query, or for Cox by ascending time. Ties stay in
     * order. */
    const uint32_t *by_label;
    double mean_query_weight;
} gbti_meta_info;

/* Rows that have no query ids form one query. */
GBTI_HOST_DEVICE size_t gbti_query_count(const gbti_meta_info *info) {
    return info->query_starts ? info->queries : 1;
}

/* A query's first row, or the number of rows for the query after the last. */
GBTI_HOST_DEVICE uint32_t gbti_query_start(const gbti_meta_info *info, size_t query) {
    return info->query_starts ? info->query_starts[query] : (uint32_t)(query * info->rows);
}

GBTI_HOST_DEVICE uint32_t gbti_query_size(const gbti_meta_info *info, size_t query) {
    return gbti_query_start(info, query + 1) - gbti_query_start(info, query);
}

GBTI_HOST_DEVICE const float *gbti_row_labels(const gbti_meta_info *info, size_t row) {
    return info->labels + row * info->label_columns;
}

GBTI_HOST_DEVICE float gbti_row_weight(const gbti_meta_info *info, size_t row) {
    return info->weights ? info->weights[row] : 1;
}

/* `info` must be in host memory. */
static inline double gbti_total_weight(const gbti_meta_info *info) {
    if (!info->weights) {
        return (double)info->rows;
    }
    gbti_sum total = {{0}};
    for (size_t row = 0; row < info->rows; row++) {
        gbti_sum_add(&total, info->weights[row]);
    }
    return gbti_sum_value(&total);
}

/* A loss times its weight, and that weight; or the sums of many such. */
typedef struct gbti_weighted_loss {
    double loss, weight;
} gbti_weighted_loss;

GBTI_HOST_DEVICE gbti_gradient_pair gbti_gradient_of(double g, double h) {
    gbti_gradient_pair gradient = {(float)g, (float)h};
    return gradient;
}

/* A row of weight 0 contributes nothing, even if its derivatives overflow. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_apply_row_weight(gbti_gradient_pair gradient,
                                                          float weight) {
    if (weight == 0) {
        return gbti_gradient_of(0, 0);
    }
    return gbti_gradient_of(gbti_mulf(gradient.g, weight), gbti_mulf(gradient.h, weight));
}
