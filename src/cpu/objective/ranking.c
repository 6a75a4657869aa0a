/* LambdaRank's gradients on the CPU, by rules/objective/lambdarank.h. A thread takes whole
 * queries. */

static size_t gbti_queries_per_range(const gbti_meta_info *info) {
    size_t rows_per_query = info->rows > 0 ? info->rows / gbti_query_count(info) : 1;
    return gbti_divide_up(GBTI_TUNED(512, 4), rows_per_query);
}

/* One thread's scratch memory, sized for the longest query. */
typedef struct gbti_query_scratch {
    gbti_row_sorter sorter;
    gbti_lambdarank_row *ranked;
    uint32_t *ranks;           /* reuses the sorter's spare keys */
    gbti_lambda_sums *lambdas; /* by rank */
    gbti_sum *costs;           /* laid out as the position bias is */
} gbti_query_scratch;

typedef struct gbti_ranking {
    const gbti_objective_config *objective;
    const gbti_meta_info *info;
    gbti_position_bias bias;
    uint64_t rng_key;
    const float *margins;
    gbti_gradient_pair *out;
    gbti_query_scratch *scratch; /* per worker */
} gbti_ranking;

static gbti_query gbti_rank_query(const gbti_ranking *work, size_t index,
                                  const gbti_query_scratch *scratch) {
    uint32_t first = gbti_query_start(work->info, index);
    uint32_t count = gbti_query_size(work->info, index);
    const uint32_t *rows = gbti_sort_rows(scratch->sorter, work->margins, 1, first, count);
    gbti_lambdarank_row *ranked = scratch->ranked;
    for (uint32_t rank = 0; rank < count; rank++) {
        ranked[rank] =
            gbti_lambdarank_row_at(work->objective, work->info, work->margins, rows, rank);
        scratch->ranks[rows[rank] - first] = rank;
        if (rank > 0) {
            ranked[rank].hits += ranked[rank - 1].hits;
            ranked[rank].reciprocals += ranked[rank - 1].reciprocals;
        }
    }
    return gbti_open_query(work->objective, work->info, index, ranked, scratch->ranks);
}

/* Sums the lambdas of a query's pairs for each row, and returns their total. */
static int64_t gbti_accumulate_lambdas(const gbti_ranking *work, gbti_query query,
                                       gbti_lambda_sums *lambdas) {
    int64_t total = 0;
    memset(lambdas, 0, query.count * sizeof *lambdas);
    for (uint32_t rank = 0; rank < query.count; rank++) {
        gbti_pair_sampler sampler =
            gbti_pair_sampler_of(work->objective, work->info, &query, rank, work->rng_key);
        for (uint32_t i = 0; i < sampler.count; i++) {
            uint32_t other_rank = gbti_paired_rank(work->info, &query, &sampler, i);
            gbti_pair_lambda pair;
            if (gbti_compute_pair_lambda(work->objective, work->bias, &query, other_rank, rank,
                                         &pair)) {
                lambdas[pair.better].g -= pair.lambda;
                lambdas[pair.better].h += pair.h;
                lambdas[pair.better].clicked_cost += pair.clicked_cost;
                lambdas[pair.worse].g += pair.lambda;
                lambdas[pair.worse].h += pair.h;
                lambdas[pair.worse].unclicked_cost += pair.unclicked_cost;
                total += pair.lambda;
            }
        }
    }
    return total;
}

static void gbti_gradients_of_queries(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_ranking *work = (const gbti_ranking *)context;
    const gbti_query_scratch *scratch = &work->scratch[worker];
    for (size_t index = begin; index < end; index++) {
        gbti_query query = gbti_rank_query(work, index, scratch);
        int64_t total = gbti_accumulate_lambdas(work, query, scratch->lambdas);
        double scale = gbti_lambda_scale(work->objective, work->info, &query, total);
        for (size_t position = 0; position < query.count; position++) {
            gbti_lambda_sums lambdas = scratch->lambdas[query.ranks[position]];
            work->out[query.first + position] = gbti_lambda_gradient(lambdas, scale);
            if (position < work->bias.positions) {
                gbti_sum *costs = scratch->costs + 2 * position;
                gbti_sum_add(&costs[0], gbti_position_cost(&query, lambdas.clicked_cost));
                gbti_sum_add(&costs[1], gbti_position_cost(&query, lambdas.unclicked_cost));
            }
        }
    }
}

static gbt_status gbti_alloc_query_scratch(gbti_heap *heap, size_t longest, size_t positions,
                                           gbti_query_scratch *scratch, gbt_error *error) {
    GBTI_TRY(gbti_alloc_row_sorter(heap, longest, &scratch->sorter, error));
    scratch->ranks = scratch->sorter.spare.keys;
    GBTI_TRY(GBTI_CALLOC(heap, scratch->ranked, longest, error));
    GBTI_TRY(GBTI_CALLOC(heap, scratch->lambdas, longest, error));
    return GBTI_CALLOC(heap, scratch->costs, 2 * positions, error);
}

/* The job's heap is a scratch heap. */
static gbt_status gbti_gradients_by_pairs(const gbti_job *job, uint32_t round, const float *margins,
                                          gbti_gradient_pair *out, gbt_error *error) {
    const gbti_context *ctx = &job->ctx;
    const gbti_meta_info *info = &job->dataset->info;
    uint64_t rng_key = gbti_rng_key_from(gbti_rng_key(job->seed, round, GBTI_DRAW_PAIRS),
                                         gbti_comm_first_row(ctx->comm));
    gbti_ranking work = {&job->objective, info, job->position_bias, rng_key, margins, out, NULL};
    size_t queries = gbti_query_count(info);
    size_t grain = gbti_queries_per_range(info);
    size_t workers = gbti_max(gbti_worker_count(&ctx->pool, queries, grain), 1);
    size_t longest = gbti_longest_query(info);
    GBTI_TRY(GBTI_CALLOC(ctx->heap, work.scratch, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_alloc_query_scratch(ctx->heap, longest, work.bias.positions,
                                          &work.scratch[worker], error));
    }
    gbti_parallel_for(&ctx->pool, queries, grain, gbti_gradients_of_queries, &work);
    gbti_sum *costs = work.scratch[0].costs;
    size_t cost_count = 2 * work.bias.positions;
    for (size_t worker = 1; worker < workers; worker++) {
        for (size_t i = 0; i < cost_count; i++) {
            gbti_sum_merge(&costs[i], &work.scratch[worker].costs[i]);
        }
    }
    if (cost_count > 0) {
        GBTI_TRY(gbti_allreduce_exact_sums(ctx->comm, costs, cost_count, error));
    }
    gbti_update_position_bias(&job->objective, costs, job->position_bias);
    return GBT_OK;
}
