/* The split search of tree_method=exact: one pass over a sorted column serves a whole level. */

typedef struct gbti_exact_node {
    gbti_search_node search;
    uint32_t parent_feature;
    gbti_node node;
    float gain;
} gbti_exact_node;

typedef struct gbti_exact_split {
    gbti_split_candidate candidate; /* its order is 1 where missing goes left */
    float threshold;
} gbti_exact_split;

/* One worker's view of one node of the level. */
typedef struct gbti_exact_scan {
    gbti_gradient_sum scanned; /* the sum of the node's entries so far in this pass */
    uint32_t last_key;
    bool allowed;
    double min_score; /* a split whose scores cannot add up to this cannot be the best */
    gbti_exact_split best;
} gbti_exact_scan;

typedef struct gbti_exact {
    const gbti_context *ctx;
    gbti_constraints constraints;
    gbti_columns columns;
    bool must_go_right;
    float dense_share; /* in a column at least this full, missing rows go left */

    const gbti_tree_config *config;
    gbti_scales scales;
    gbti_quantised_row *rows;
    uint32_t row_count;
    gbti_exact_node *nodes;
    uint32_t *masks; /* per node, for interaction constraints */
    uint32_t level_begin, level_end;
    uint32_t *features; /* the level's */
    uint64_t *feature_keys;
    gbti_exact_scan *scans; /* workers x the level's nodes */
} gbti_exact;

/* G^2 / (H + lambda) bounds a score from above under any constraint on the weight. Testing that
 * without a division spares nearly every candidate the exact formula. */
static bool gbti_may_reach_score(const gbti_exact *exact, gbti_gradient_sum one,
                                 gbti_gradient_sum all, double min_score) {
    gbti_grad_stats a = gbti_grad_stats_of(one, exact->scales);
    gbti_grad_stats b = gbti_grad_stats_of(gbti_difference_of_gradients(all, one), exact->scales);
    a.h += exact->config->params.lambda;
    b.h += exact->config->params.lambda;
    return a.g * a.g * b.h + b.g * b.g * a.h >= min_score * a.h * b.h;
}

/* Tries splitting the rows scanned so far from the rest, which holds the missing rows. */
static void gbti_try_exact_split(const gbti_exact *exact, const gbti_search_node *node,
                                 gbti_exact_scan *scan, gbti_exact_split split) {
    gbti_split_candidate *candidate = &split.candidate;
    int monotone =
        exact->constraints.monotone ? exact->constraints.monotone[candidate->feature] : 0;
    candidate->left_sum =
        candidate->order ? gbti_difference_of_gradients(node->sum, scan->scanned) : scan->scanned;
    candidate->gain =
        gbti_split_gain(&exact->config->params, exact->scales, node, candidate->left_sum, monotone);
    if (candidate->gain > 0 && gbti_is_better_split(candidate, &scan->best.candidate)) {
        double scores = (double)candidate->gain + node->score;
        scan->best = split;
        scan->min_score = scores - 1e-5 * (candidate->gain + fabsf(node->score));
    }
}

/* The midpoint, unless the two are so close that it would round to the lower. */
static float gbti_threshold_between(uint32_t key, uint32_t other_key) {
    float lower = gbti_key_value(key < other_key ? key : other_key);
    float upper = gbti_key_value(key < other_key ? other_key : key);
    float middle = gbti_mulf(lower, 0.5f) + gbti_mulf(upper, 0.5f);
    return middle > lower ? middle : upper;
}

/* Going up, missing rows go right; going down, left. */
static void gbti_pass_over_column(const gbti_exact *exact, uint32_t feature, bool down,
                                  gbti_exact_scan *scans) {
    const gbti_columns *columns = &exact->columns;
    const gbti_exact_node *nodes = exact->nodes + exact->level_begin;
    uint32_t width = exact->level_end - exact->level_begin;
    size_t first = columns->starts[feature];
    size_t count = columns->starts[feature + 1] - first;
    gbti_exact_split split = {{0, feature, down, {0, 0}}, 0};
    for (size_t i = 0; i < count; i++) {
        size_t entry = first + (down ? count - 1 - i : i);
        if (i + 16 < count) {
            gbti_prefetch(&exact->rows[columns->rows[down ? entry - 16 : entry + 16]]);
        }
        const gbti_quantised_row *row = &exact->rows[columns->rows[entry]];
        uint32_t index = row->node - exact->level_begin;
        if (index >= width || !scans[index].allowed) {
            continue;
        }
        gbti_exact_scan *scan = &scans[index];
        uint32_t key = columns->keys[entry];
        if (gbti_may_reach_score(exact, scan->scanned, nodes[index].search.sum, scan->min_score) &&
            key != scan->last_key) {
            split.threshold = gbti_threshold_between(key, scan->last_key);
            gbti_try_exact_split(exact, &nodes[index].search, scan, split);
        }
        scan->scanned = gbti_sum_of_gradients(scan->scanned, row->gradient);
        scan->last_key = key;
    }
    for (uint32_t index = 0; index < width; index++) {
        gbti_exact_scan *scan = &scans[index];
        float last = gbti_key_value(scan->last_key);
        float offset = fabsf(last) + 1e-6f;
        split.threshold = down ? last - offset : last + offset;
        gbti_try_exact_split(exact, &nodes[index].search, scan, split);
        memset(&scan->scanned, 0, sizeof scan->scanned);
    }
}

/* As in XGBoost, a full or a constant column is not tried with missing rows on the right. */
static bool gbti_tries_missing_right(const gbti_exact *exact, uint32_t feature) {
    const size_t *starts = exact->columns.starts + feature;
    const uint32_t *keys = exact->columns.keys;
    double share = (uint32_t)(starts[1] - starts[0]) / (double)exact->row_count;
    bool varies = keys[starts[0]] != keys[starts[1] - 1];
    return exact->must_go_right || (share < exact->dense_share && varies);
}

static void gbti_search_columns(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_exact *exact = (const gbti_exact *)context;
    gbti_interactions limits = exact->constraints.interactions;
    uint32_t width = exact->level_end - exact->level_begin;
    gbti_exact_scan *scans = exact->scans + worker * width;
    for (size_t i = begin; i < end; i++) {
        uint32_t feature = exact->features[i];
        if (exact->columns.starts[feature] == exact->columns.starts[feature + 1]) {
            continue;
        }
        for (uint32_t index = 0; index < width; index++) {
            size_t id = exact->level_begin + index;
            scans[index].allowed = gbti_may_interact(limits, exact->masks + id * limits.words,
                                                     exact->nodes[id].parent_feature, feature);
        }
        if (gbti_tries_missing_right(exact, feature)) {
            gbti_pass_over_column(exact, feature, false, scans);
        }
        if (!exact->must_go_right) {
            gbti_pass_over_column(exact, feature, true, scans);
        }
    }
}

/* Leaves each node's best split in the first worker's scans. */
static gbt_status gbti_search_exact_level(gbti_exact *exact, uint32_t depth, gbt_error *error) {
    const gbti_context *ctx = exact->ctx;
    const gbti_feature_sampling *sampling = &exact->config->features;
    gbti_sample_features(sampling->features, sampling->tree_count, sampling->level_count,
                         gbti_draw(sampling->level_rng_key, depth),
                         exact->constraints.feature_weights, exact->feature_keys, exact->features);
    gbti_pool pool = gbti_pool_for_work(&ctx->pool, exact->columns.starts[exact->columns.count]);
    size_t workers = gbti_worker_count(&pool, sampling->level_count, 1);
    size_t width = exact->level_end - exact->level_begin;
    GBTI_TRY(GBTI_RESERVE(ctx->heap, exact->scans, workers * width, error));
    memset(exact->scans, 0, workers * width * sizeof *exact->scans);
    gbti_parallel_for(&pool, sampling->level_count, 1, gbti_search_columns, exact);
    for (size_t i = width; i < workers * width; i++) {
        gbti_exact_split *best = &exact->scans[i % width].best;
        if (gbti_is_better_split(&exact->scans[i].best.candidate, &best->candidate)) {
            *best = exact->scans[i].best;
        }
    }
    return GBT_OK;
}
