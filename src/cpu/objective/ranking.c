/* The steps of rules/objective/lambdarank.h on the CPU. A thread takes whole queries. */

static size_t gbti_queries_per_range(const gbti_truth *truth) {
    size_t rows_per_query = truth->rows > 0 ? truth->rows / gbti_query_count(truth) : 1;
    return gbti_divide_up(GBTI_TUNED(512, 4), rows_per_query);
}

/* One worker's, for the longest query. */
typedef struct gbti_query_scratch {
    gbti_row_sorter sorter;
    gbti_contender *ranked;
    uint32_t *ranks;   /* in the spares that sorting is done with */
    gbti_pulls *pulls; /* by rank */
    gbti_sum *costs;   /* laid out as the position bias is */
} gbti_query_scratch;

typedef struct gbti_ranking {
    const gbti_task *task;
    const gbti_truth *truth;
    gbti_position_bias bias;
    uint64_t stream;
    const float *margins;
    gbti_gradient *out;
    gbti_query_scratch *scratch; /* per worker */
} gbti_ranking;

static gbti_query gbti_rank_query(const gbti_ranking *work, size_t index,
                                  const gbti_query_scratch *scratch) {
    uint32_t first = gbti_query_start(work->truth, index);
    uint32_t count = gbti_query_size(work->truth, index);
    const uint32_t *rows = gbti_sort_rows(scratch->sorter, work->margins, 1, first, count);
    gbti_contender *ranked = scratch->ranked;
    for (uint32_t rank = 0; rank < count; rank++) {
        ranked[rank] = gbti_rank_row(work->task, work->truth, work->margins, rows, rank);
        scratch->ranks[rows[rank] - first] = rank;
        if (rank > 0) {
            ranked[rank].hits += ranked[rank - 1].hits;
            ranked[rank].reciprocals += ranked[rank - 1].reciprocals;
        }
    }
    return gbti_open_query(work->task, work->truth, index, ranked, scratch->ranks);
}

/* Returns the total of the lambdas. */
static int64_t gbti_pull_pairs(const gbti_ranking *work, gbti_query query, gbti_pulls *pulls) {
    int64_t total = 0;
    memset(pulls, 0, query.count * sizeof *pulls);
    for (uint32_t rank = 0; rank < query.count; rank++) {
        gbti_partners partners =
            gbti_partners_of(work->task, work->truth, &query, rank, work->stream);
        for (uint32_t i = 0; i < partners.count; i++) {
            uint32_t partner = gbti_partner(work->truth, &query, &partners, i);
            gbti_pull pull;
            if (gbti_pull_between(work->task, work->bias, &query, partner, rank, &pull)) {
                pulls[pull.better].g -= pull.lambda;
                pulls[pull.better].h += pull.h;
                pulls[pull.better].chosen_cost += pull.chosen_cost;
                pulls[pull.worse].g += pull.lambda;
                pulls[pull.worse].h += pull.h;
                pulls[pull.worse].passed_cost += pull.passed_cost;
                total += pull.lambda;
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
        int64_t total = gbti_pull_pairs(work, query, scratch->pulls);
        double scale = gbti_pull_scale(work->task, work->truth, &query, total);
        for (size_t position = 0; position < query.count; position++) {
            gbti_pulls pulls = scratch->pulls[query.ranks[position]];
            work->out[query.first + position] = gbti_pulled_gradient(pulls, scale);
            if (position < work->bias.positions) {
                gbti_sum *costs = scratch->costs + 2 * position;
                gbti_sum_add(&costs[0], gbti_pull_cost(&query, pulls.chosen_cost));
                gbti_sum_add(&costs[1], gbti_pull_cost(&query, pulls.passed_cost));
            }
        }
    }
}

static gbt_status gbti_take_query_scratch(gbti_heap *heap, size_t longest, size_t positions,
                                          gbti_query_scratch *scratch, gbt_error *error) {
    GBTI_TRY(gbti_take_row_sorter(heap, longest, &scratch->sorter, error));
    scratch->ranks = scratch->sorter.spare.keys;
    GBTI_TRY(GBTI_TAKE(heap, scratch->ranked, longest, error));
    GBTI_TRY(GBTI_TAKE(heap, scratch->pulls, longest, error));
    return GBTI_TAKE(heap, scratch->costs, 2 * positions, error);
}

static gbt_status gbti_gradients_by_pairs(const gbti_job *job, uint32_t round, const float *margins,
                                          gbti_gradient *out, gbt_error *error) {
    const gbti_host *host = &job->host;
    const gbti_truth *truth = &job->sets[0].truth;
    uint64_t stream = gbti_stream_from(gbti_stream(job->seed, round, GBTI_DRAW_PAIRS),
                                       gbti_team_first_row(host->team));
    gbti_ranking work = {&job->task, truth, job->position_bias, stream, margins, out, NULL};
    size_t queries = gbti_query_count(truth);
    size_t grain = gbti_queries_per_range(truth);
    size_t workers = gbti_max(gbti_worker_count(&host->pool, queries, grain), 1);
    size_t longest = gbti_longest_query(truth);
    GBTI_TRY(GBTI_TAKE(host->heap, work.scratch, workers, error));
    for (size_t worker = 0; worker < workers; worker++) {
        GBTI_TRY(gbti_take_query_scratch(host->heap, longest, work.bias.positions,
                                         &work.scratch[worker], error));
    }
    gbti_parallel_for(&host->pool, queries, grain, gbti_gradients_of_queries, &work);
    gbti_sum *costs = work.scratch[0].costs;
    size_t cost_count = 2 * work.bias.positions;
    for (size_t worker = 1; worker < workers; worker++) {
        for (size_t i = 0; i < cost_count; i++) {
            gbti_sum_merge(&costs[i], &work.scratch[worker].costs[i]);
        }
    }
    if (cost_count > 0) {
        GBTI_TRY(gbti_team_merge(host->team, costs, cost_count, error));
    }
    gbti_update_position_bias(&job->task, costs, job->position_bias);
    gbti_free_since(host->heap, work.scratch);
    return GBT_OK;
}
