/* LambdaMART gradients, following rules/objective/lambdarank.h. A thread handles one rank of one
 * query. A sorted index is the query's first row plus the rank. */

/* The argument of the ranking kernels. All pointers are to device memory. */
struct gbti_hip_ranking {
    gbti_hip_dataset set;
    gbti_position_bias bias;
    uint64_t rng_key;

    gbti_lambdarank_row *ranked; /* by sorted index */
    gbti_lambda_sums *lambdas;   /* by sorted index */
    uint32_t *ranks;             /* by row */
    gbti_query *queries;
    int64_t *total_lambdas; /* by query */
    gbti_sum *costs;        /* laid out as the position bias is */
};

GBTI_KERNEL void gbti_rank_rows_kernel(gbti_hip_ranking work, const uint32_t *ordered) {
    const gbti_meta_info *info = &work.set.info;
    for (size_t sorted_index : gbti_grid_items(info->rows)) {
        const uint32_t first = gbti_query_start(info, gbti_query_of_row(info, sorted_index));
        const uint32_t rank = (uint32_t)sorted_index - first;
        work.ranked[sorted_index] = gbti_lambdarank_row_at(&work.set.objective, info,
                                                           work.set.margins, ordered + first, rank);
        work.ranks[ordered[sorted_index]] = rank;
    }
}

GBTI_DEVICE void gbti_accumulate_hits(gbti_lambdarank_row *ranked, uint32_t count) {
    uint32_t hits = 0;
    int64_t reciprocals = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        hits += ranked[rank].hits;
        reciprocals += ranked[rank].reciprocals;
        ranked[rank].hits = hits;
        ranked[rank].reciprocals = reciprocals;
    }
}

GBTI_KERNEL void gbti_open_queries_kernel(gbti_hip_ranking work) {
    const gbti_meta_info *info = &work.set.info;
    for (size_t query : gbti_grid_items(gbti_query_count(info))) {
        const uint32_t first = gbti_query_start(info, query);
        if (work.set.objective.kind == GBTI_RANK_MAP) {
            gbti_accumulate_hits(work.ranked + first, gbti_query_size(info, query));
        }
        work.queries[query] = gbti_open_query(&work.set.objective, info, query, work.ranked + first,
                                              work.ranks + first);
    }
}

/* A pair's contribution to the row at `rank`, which is one of its two rows. */
GBTI_DEVICE gbti_lambda_sums gbti_lambda_for_rank(const gbti_pair_lambda *pair, uint32_t rank) {
    if (rank == pair->better) {
        return {-pair->lambda, pair->h, pair->clicked_cost, 0};
    }
    return {pair->lambda, pair->h, 0, pair->unclicked_cost};
}

GBTI_DEVICE void gbti_add_lambda_sums(gbti_lambda_sums *total, gbti_lambda_sums more) {
    total->g += more.g;
    total->h += more.h;
    total->clicked_cost += more.clicked_cost;
    total->unclicked_cost += more.unclicked_cost;
}

GBTI_DEVICE void gbti_atomic_add_lambda_sums(gbti_lambda_sums *total, gbti_lambda_sums more) {
    gbti_atomic_add_unless_zero(&total->g, more.g);
    gbti_atomic_add_unless_zero(&total->h, more.h);
    gbti_atomic_add_unless_zero(&total->clicked_cost, more.clicked_cost);
    gbti_atomic_add_unless_zero(&total->unclicked_cost, more.unclicked_cost);
}

/* Adds the lambdas of the pairs that `rank` forms to both of their rows, and returns their
 * total. */
GBTI_DEVICE int64_t gbti_add_pairs_of_rank(const gbti_hip_ranking *work, const gbti_query *query,
                                           uint32_t rank) {
    const gbti_hip_dataset *set = &work->set;
    const gbti_pair_sampler partners =
        gbti_pair_sampler_of(&set->objective, &set->info, query, rank, work->rng_key);
    gbti_lambda_sums *lambdas = work->lambdas + query->first;
    gbti_lambda_sums thread_sums = {};
    int64_t total = 0;
    for (uint32_t step = 0; step < partners.count; step++) {
        /* Each rank starts at a different partner, or all would contend for the top row. */
        uint32_t i = (step + rank) % partners.count;
        uint32_t partner = gbti_paired_rank(&set->info, query, &partners, i);
        gbti_pair_lambda pair;
        if (gbti_compute_pair_lambda(&set->objective, work->bias, query, partner, rank, &pair)) {
            gbti_add_lambda_sums(&thread_sums, gbti_lambda_for_rank(&pair, rank));
            gbti_atomic_add_lambda_sums(&lambdas[partner], gbti_lambda_for_rank(&pair, partner));
            total += pair.lambda;
        }
    }
    gbti_atomic_add_lambda_sums(&lambdas[rank], thread_sums);
    return total;
}

GBTI_KERNEL void gbti_pair_lambdas_kernel(gbti_hip_ranking work) {
    for (size_t sorted_index : gbti_grid_items(work.set.info.rows)) {
        const uint32_t index = gbti_query_of_row(&work.set.info, sorted_index);
        const gbti_query query = work.queries[index];
        gbti_atomic_add_unless_zero(
            &work.total_lambdas[index],
            gbti_add_pairs_of_rank(&work, &query, (uint32_t)sorted_index - query.first));
    }
}

GBTI_KERNEL void gbti_lambda_gradients_kernel(gbti_hip_ranking work,
                                              gbti_gradient_pair *gradients) {
    const gbti_meta_info *info = &work.set.info;
    for (size_t row : gbti_grid_items(info->rows)) {
        const uint32_t index = gbti_query_of_row(info, row);
        const gbti_query *query = &work.queries[index];
        const gbti_lambda_sums lambdas = work.lambdas[query->first + work.ranks[row]];
        gradients[row] =
            gbti_lambda_gradient(lambdas, gbti_lambda_scale(&work.set.objective, info, query,
                                                            work.total_lambdas[index]));
        const size_t position = row - query->first;
        if (position < work.bias.positions) {
            gbti_sum *costs = work.costs + 2 * position;
            gbti_atomic_sum_add(&costs[0], gbti_position_cost(query, lambdas.clicked_cost));
            gbti_atomic_sum_add(&costs[1], gbti_position_cost(query, lambdas.unclicked_cost));
        }
    }
}

/* `costs` is in device memory. */
static gbt_status gbti_learn_position_bias(gbti_gpu *gpu, const gbti_job *job,
                                           const gbti_sum *costs, gbt_error *error) {
    const size_t count = 2 * job->position_bias.positions;
    gbti_sum *host_costs = nullptr;
    GBTI_TRY(GBTI_CALLOC(gpu->heap, host_costs, count, error));
    gbti_to_host(gpu, host_costs, costs, count);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_update_position_bias(&job->objective, host_costs, job->position_bias);
    gbti_free(gpu->heap, host_costs);
    return GBT_OK;
}

static gbt_status gbti_gradients_by_pairs(gbti_gpu *gpu, const gbti_job *job,
                                          const gbti_hip_dataset *set, uint32_t round,
                                          gbti_gradient_pair *gradients, gbt_error *error) {
    const size_t rows = set->info.rows;
    const size_t queries = gbti_query_count(&set->info);
    const size_t positions = job->position_bias.positions;
    gbti_scratch scratch(gpu);
    const gbti_hip_ranking work = {
        *set,
        {positions, scratch.clone(job->position_bias.ratios, 2 * positions)},
        gbti_rng_key(job->seed, round, GBTI_DRAW_PAIRS),
        scratch.allocate<gbti_lambdarank_row>(rows),
        scratch.zeroed<gbti_lambda_sums>(rows),
        scratch.allocate<uint32_t>(rows),
        scratch.allocate<gbti_query>(queries),
        scratch.zeroed<int64_t>(queries),
        scratch.zeroed<gbti_sum>(2 * positions)};
    const gbti_grid grid = gbti_grid_for(gpu, rows);
    gbti_launch(gpu, gbti_rank_rows_kernel, grid, work,
                gbti_order_in_queries(gpu, &scratch, set, set->margins));
    gbti_launch(gpu, gbti_open_queries_kernel, gbti_grid_for_long_tasks(gpu, queries), work);
    gbti_launch(gpu, gbti_pair_lambdas_kernel, grid, work);
    gbti_launch(gpu, gbti_lambda_gradients_kernel, grid, work, gradients);
    return positions > 0 ? gbti_learn_position_bias(gpu, job, work.costs, error)
                         : gbti_gpu_status(gpu, error);
}
