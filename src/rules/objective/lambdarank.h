/* LambdaMART. Each pair of rows with different labels has a lambda, which is subtracted from the
 * gradient of the more relevant row and added to that of the other. Lambdas are quantised, so that
 * threads may add them in any order. For each query:
 *
 *   1. Sort the rows by gbti_descending_key of their margin, ties in order.
 *   2. Call gbti_lambdarank_row_at for each rank, and record each row's rank. For rank:map,
 *      replace `hits` and `reciprocals` by their prefix sums.
 *   3. Call gbti_open_query.
 *   4. For each rank, gbti_pair_sampler_of says which ranks it is paired with. For each pair,
 *      call gbti_compute_pair_lambda. Add the result to the sums of both rows, and its `lambda`
 *      to the query's total.
 *   5. Give each row its gbti_lambda_gradient.
 *
 * With position bias, also add each tracked row's gbti_position_cost to the exact sums of its
 * position, and call gbti_update_position_bias after the last query. */

#define GBTI_MARGIN_DIFFERENCE_OFFSET 0.01
#define GBTI_MIN_BIAS_RATIO 0x1p-7
#define GBTI_MIN_INVERSION_PROBABILITY 1e-13 /* keeps a pair's cost below 32 times its delta */
#define GBTI_RECIPROCAL_UNITS 0x1p56

/* Unbiased LambdaMART: how likely a row is to be clicked, and not to be, because of its position
 * alone. */
typedef struct gbti_position_bias {
    size_t positions; /* 0 when there is no debiasing */
    /* Two for each position, clicked and unclicked, relative to position 0. They start at 1, and
     * are 0 where nothing is known. */
    float *ratios;
} gbti_position_bias;

/* With topk, how many top ranks are paired with all below them. With mean, how many pairs each row
 * draws. */
GBTI_HOST_DEVICE uint32_t gbti_pairs_per_sample(const gbti_objective_config *config) {
    uint32_t default_count = config->pair_method == GBTI_PAIRS_TOPK ? GBTI_DEFAULT_TOP_K : 1;
    return config->pairs_per_sample > 0 ? config->pairs_per_sample : default_count;
}

/* `info` must be in host memory. */
static inline size_t gbti_longest_query(const gbti_meta_info *info) {
    size_t longest = 0;
    for (size_t query = 0; query < gbti_query_count(info); query++) {
        longest = gbti_max(longest, gbti_query_size(info, query));
    }
    return longest;
}

static inline size_t gbti_bias_positions(const gbti_objective_config *config,
                                         size_t longest_query) {
    size_t tracked =
        config->pair_method == GBTI_PAIRS_TOPK ? gbti_pairs_per_sample(config) : GBTI_DEFAULT_TOP_K;
    return config->unbiased ? gbti_min(tracked, longest_query) : 0;
}

/* `costs` are laid out as the ratios are. */
static inline void gbti_update_position_bias(const gbti_objective_config *config,
                                             const gbti_sum *costs, gbti_position_bias bias) {
    for (size_t i = 0; i < 2 * bias.positions; i++) {
        double at_top = gbti_sum_value(&costs[i % 2]);
        if (at_top > 0) {
            double ratio =
                gbti_pow(gbti_sum_value(&costs[i]) / at_top, 1 / (1.0 + config->bias_norm));
            bias.ratios[i] = ratio > 0 ? (float)gbti_at_least(ratio, GBTI_MIN_BIAS_RATIO) : 0;
        }
    }
}

typedef struct gbti_lambdarank_row {
    double odds;         /* e^(margin - the query's best), which spares each pair an exponential */
    double discount;     /* rank:ndcg */
    int64_t reciprocals; /* rank:map: 1 / (rank + 1) if the row is relevant, quantised */
    uint32_t hits;       /* rank:map: 1 if the row is relevant */
    uint32_t row;
    float margin;
    float gain; /* rises with the label */
} gbti_lambdarank_row;

/* `rows` are the query's, after step 1. `margins` are those of all rows. */
GBTI_HOST_DEVICE gbti_lambdarank_row gbti_lambdarank_row_at(const gbti_objective_config *config,
                                                            const gbti_meta_info *info,
                                                            const float *margins,
                                                            const uint32_t *rows, uint32_t rank) {
    uint32_t row = rows[rank];
    double odds = gbti_exp((double)margins[row] - margins[rows[0]]);
    gbti_lambdarank_row ranked = {odds, 0, 0, 0, row, margins[row], info->labels[row]};
    if (config->kind == GBTI_RANK_NDCG) {
        ranked.gain = (float)gbti_relevance_gain(config, info->labels[row]);
        ranked.discount = gbti_rank_discount(rank);
    } else if (config->kind == GBTI_RANK_MAP && ranked.gain > 0) {
        ranked.hits = 1;
        ranked.reciprocals = (int64_t)(GBTI_RECIPROCAL_UNITS / (rank + 1));
    }
    return ranked;
}

typedef struct gbti_query {
    const gbti_lambdarank_row *ranked; /* by rank */
    const uint32_t *ranks;             /* by position */
    uint32_t first, count; /* of its rows; a row's position is its number less `first` */
    double inverse_ideal;  /* 1 / its ideal DCG, or 1 / its relevant rows */
    double units;          /* the factor that quantises a lambda */
    bool normalises_by_score;
    bool diverged; /* a margin is not finite, so lambdas cannot be quantised */
} gbti_query;

GBTI_HOST_DEVICE gbti_query gbti_open_query(const gbti_objective_config *config,
                                            const gbti_meta_info *info, size_t index,
                                            const gbti_lambdarank_row *ranked,
                                            const uint32_t *ranks) {
    uint32_t first = gbti_query_start(info, index);
    uint32_t count = gbti_query_size(info, index);
    bool topk = config->pair_method == GBTI_PAIRS_TOPK;
    size_t top = topk ? gbti_min(gbti_pairs_per_sample(config), count) : count;
    double best = config->kind == GBTI_RANK_NDCG
                      ? gbti_dcg(config, info, info->by_label + first, top)
                      : ranked[count - 1].hits;
    /* No pair's lambda or cost exceeds this, so no sum can overflow. */
    double largest = (config->unbiased ? 1 / (GBTI_MIN_BIAS_RATIO * GBTI_MIN_BIAS_RATIO) : 1) /
                     GBTI_MARGIN_DIFFERENCE_OFFSET;
    double pairs = gbti_mul(count, topk ? (double)top : gbti_pairs_per_sample(config));
    /* Infinities and NaNs sort to the ends. */
    float highest = ranked[0].margin;
    float lowest = ranked[count - 1].margin;
    gbti_query query = {ranked,
                        ranks,
                        first,
                        count,
                        best > 0 ? 1 / best : 0,
                        gbti_scale_for_total(gbti_mul(pairs, largest)),
                        config->score_normalization && highest != lowest,
                        !gbti_is_finite(highest) || !gbti_is_finite(lowest)};
    return query;
}

/* The pairs of one rank. */
typedef struct gbti_pair_sampler {
    uint32_t count;
    /* If pairs are drawn at random: how many rows have a higher label, and how many the same. */
    uint32_t better, same_label;
    uint64_t rng_key;
} gbti_pair_sampler;

/* How many of the query's labels are above `label`, or at least it. */
GBTI_HOST_DEVICE uint32_t gbti_count_higher_labels(const gbti_meta_info *info,
                                                   const gbti_query *query, float label,
                                                   bool or_equal) {
    uint32_t low = 0;
    for (uint32_t high = query->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        float other = info->labels[info->by_label[query->first + middle]];
        if (other > label || (or_equal && other == label)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* `rng_key` is the round's key for GBTI_DRAW_PAIRS. */
GBTI_HOST_DEVICE gbti_pair_sampler gbti_pair_sampler_of(const gbti_objective_config *config,
                                                        const gbti_meta_info *info,
                                                        const gbti_query *query, uint32_t rank,
                                                        uint64_t rng_key) {
    gbti_pair_sampler sampler = {query->diverged ? 0 : gbti_pairs_per_sample(config), 0, 0, 0};
    if (config->pair_method == GBTI_PAIRS_TOPK) {
        sampler.count = (uint32_t)gbti_min(sampler.count, rank);
        return sampler;
    }
    uint32_t row = query->ranked[rank].row;
    sampler.better = gbti_count_higher_labels(info, query, info->labels[row], false);
    sampler.same_label =
        gbti_count_higher_labels(info, query, info->labels[row], true) - sampler.better;
    sampler.count = sampler.same_label < query->count ? sampler.count : 0;
    sampler.rng_key = gbti_draw(rng_key, row);
    return sampler;
}

/* The other rank of pair `i`. */
GBTI_HOST_DEVICE uint32_t gbti_paired_rank(const gbti_meta_info *info, const gbti_query *query,
                                           const gbti_pair_sampler *sampler, uint32_t i) {
    if (sampler->same_label == 0) {
        return i;
    }
    uint32_t index = gbti_draw_below(sampler->rng_key, i, query->count - sampler->same_label);
    index += index < sampler->better ? 0 : sampler->same_label;
    return query->ranks[info->by_label[query->first + index] - query->first];
}

/* Of two rows, one is relevant. Returns how much larger the sum of precisions is when that row has
 * the earlier rank than when it has the later. */
GBTI_HOST_DEVICE double gbti_map_delta(const gbti_query *query, uint32_t earlier, uint32_t later) {
    const gbti_lambdarank_row *ranked = query->ranked;
    double if_earlier = (ranked[earlier].hits + (ranked[earlier].gain == 0)) / (earlier + 1.0);
    double if_later = ranked[later].hits / (later + 1.0);
    double between = (double)(ranked[later - 1].reciprocals - ranked[earlier].reciprocals);
    return if_earlier - if_later + gbti_mul(between, 1 / GBTI_RECIPROCAL_UNITS);
}

/* How much swapping two ranks would change the query's metric. */
GBTI_HOST_DEVICE double gbti_swap_delta(const gbti_objective_config *config,
                                        const gbti_query *query, uint32_t a, uint32_t b) {
    const gbti_lambdarank_row *ranked = query->ranked;
    double delta = 1;
    if (config->kind == GBTI_RANK_NDCG) {
        double gains = (double)ranked[a].gain - ranked[b].gain;
        delta = gbti_mul(gbti_mul(gains, ranked[a].discount - ranked[b].discount),
                         query->inverse_ideal);
    } else if (config->kind == GBTI_RANK_MAP) {
        delta = gbti_mul(gbti_map_delta(query, a < b ? a : b, a < b ? b : a), query->inverse_ideal);
    }
    if (query->normalises_by_score) {
        delta /= fabs((double)ranked[a].margin - ranked[b].margin) + GBTI_MARGIN_DIFFERENCE_OFFSET;
    }
    return fabs(delta);
}

/* The probability, by their margins, that `worse` is ranked before `better`. */
GBTI_HOST_DEVICE double gbti_inversion_probability(const gbti_lambdarank_row *better,
                                                   const gbti_lambdarank_row *worse) {
    double odds = better->odds + worse->odds;
    if (odds < 1e-200) {
        return 1 / (1 + gbti_exp((double)better->margin - worse->margin));
    }
    return worse->odds / odds;
}

/* One pair's contribution, quantised. */
typedef struct gbti_pair_lambda {
    uint32_t better, worse; /* ranks */
    int64_t lambda;         /* subtracted from the better row's g, added to the worse row's */
    int64_t h;              /* added to both */
    int64_t clicked_cost;   /* the better row's */
    int64_t unclicked_cost; /* the worse row's */
} gbti_pair_lambda;

/* One row's sums over its pairs. */
typedef struct gbti_lambda_sums {
    int64_t g, h, clicked_cost, unclicked_cost;
} gbti_lambda_sums;

GBTI_HOST_DEVICE int64_t gbti_round_to_int64(double units) {
    return (int64_t)(units + 0.5);
}

/* Sets the pair's costs, and returns the position bias that its lambda is divided by. */
GBTI_HOST_DEVICE double gbti_debias_pair(gbti_position_bias bias, const gbti_query *query,
                                         double delta, double inversion, gbti_pair_lambda *pair) {
    size_t better = query->ranked[pair->better].row - query->first;
    size_t worse = query->ranked[pair->worse].row - query->first;
    if (better >= bias.positions || worse >= bias.positions) {
        return 1;
    }
    double clicked = bias.ratios[2 * better];
    double unclicked = bias.ratios[2 * worse + 1];
    double cost =
        gbti_mul(-delta, gbti_log(gbti_at_least(inversion, GBTI_MIN_INVERSION_PROBABILITY)));
    pair->clicked_cost = unclicked > 0 ? gbti_round_to_int64(cost / unclicked) : 0;
    pair->unclicked_cost = clicked > 0 ? gbti_round_to_int64(cost / clicked) : 0;
    return clicked > 0 && unclicked > 0 ? gbti_mul(clicked, unclicked) : 1;
}

/* Returns false if the two ranks have the same label, and so make no pair. */
GBTI_HOST_DEVICE bool gbti_compute_pair_lambda(const gbti_objective_config *config,
                                               gbti_position_bias bias, const gbti_query *query,
                                               uint32_t a, uint32_t b, gbti_pair_lambda *pair) {
    const gbti_lambdarank_row *ranked = query->ranked;
    if (ranked[a].gain == ranked[b].gain) {
        return false;
    }
    pair->better = ranked[a].gain > ranked[b].gain ? a : b;
    pair->worse = a ^ b ^ pair->better;
    pair->clicked_cost = 0;
    pair->unclicked_cost = 0;
    double delta = gbti_mul(gbti_swap_delta(config, query, a, b), query->units);
    double inversion = gbti_inversion_probability(&ranked[pair->better], &ranked[pair->worse]);
    if (bias.positions > 0) {
        delta /= gbti_debias_pair(bias, query, delta, inversion, pair);
    }
    double lambda = gbti_mul(delta, inversion);
    pair->lambda = gbti_round_to_int64(lambda);
    pair->h = gbti_round_to_int64(gbti_mul(gbti_mul(2, lambda), 1 - inversion));
    return true;
}

GBTI_HOST_DEVICE double gbti_position_cost(const gbti_query *query, int64_t cost) {
    return (double)cost / query->units;
}

/* The factor that turns the query's sums of lambdas into gradients. Normalization keeps a query
 * with many pairs from outweighing the others. A query that has diverged gets NaN, which fails the
 * round, unless its weight is 0. */
GBTI_HOST_DEVICE double gbti_lambda_scale(const gbti_objective_config *config,
                                          const gbti_meta_info *info, const gbti_query *query,
                                          int64_t total_lambda) {
    double scale = gbti_row_weight(info, query->first) / info->mean_query_weight / query->units;
    if (query->diverged && scale > 0) {
        return gbti_nan();
    }
    if (config->pair_normalization && config->pair_method == GBTI_PAIRS_MEAN) {
        return scale / gbti_pairs_per_sample(config);
    }
    if (config->pair_normalization && total_lambda > 0) {
        double total = gbti_mul(2, (double)total_lambda / query->units);
        return gbti_mul(scale, gbti_log1p(total) / gbti_mul(total, GBTI_LN2));
    }
    return scale;
}

/* `scale` is the query's gbti_lambda_scale. */
GBTI_HOST_DEVICE gbti_gradient_pair gbti_lambda_gradient(gbti_lambda_sums sums, double scale) {
    return gbti_gradient_of(gbti_mul((double)sums.g, scale), gbti_mul((double)sums.h, scale));
}
