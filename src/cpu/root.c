/* Starts a tree: picks the scales, turns the gradients into whole units, and gives the root its
 * rows and their sum. */

typedef struct gbti_root_job {
    gbti_grower *grower;
    const gbti_gradient *gradients;
    gbti_bud *root;
} gbti_root_job;

static void gbti_count_magnitudes(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    const gbti_gradient *gradients = job->gradients;
    gbti_census *census = &job->grower->benches[worker].census;
    for (size_t row = begin; row < end; row++) {
        census->g.counts[gbti_exponent_field(gradients[row].g)]++;
        census->h.counts[gbti_exponent_field(gradients[row].h)]++;
    }
}

static void gbti_quantise_shard(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_root_job *job = (const gbti_root_job *)context;
    gbti_grower *grower = job->grower;
    gbti_scales scales = grower->scales;
    gbti_census *census = &grower->benches[worker].census;
    gbti_pair sum = census->sum;
    for (size_t row = begin; row < end; row++) {
        gbti_pair pair = gbti_quantise(job->gradients[row], scales);
        gbti_gradient units = {(float)pair.g, (float)pair.h};
        grower->units[row] = units;
        grower->shards.list[row] = (uint32_t)row;
        sum = gbti_pair_add(sum, pair);
    }
    census->sum = sum;
    gbti_span span = {(uint32_t)begin, (uint32_t)end};
    job->root->spans[begin / grower->shards.rows_each] = span;
}

/* No sum of the counted values is larger, in units. */
static double gbti_largest_sum(const gbti_magnitudes *magnitudes, gbti_scale scale) {
    double largest = 0;
    for (int field = 0; field < GBTI_NOT_FINITE_EXPONENT; field++) {
        if (magnitudes->counts[field] > 0) {
            double most_units = gbti_power_of_two(field - 126) * scale.factor + 1;
            largest += (double)magnitudes->counts[field] * most_units;
        }
    }
    return largest;
}

/* Gathers the workers' counts in the first census. */
static gbt_status gbti_choose_scales(gbti_grower *grower, size_t workers, gbt_error *error) {
    gbti_census *all = &grower->benches[0].census;
    for (size_t worker = 1; worker < workers; worker++) {
        const gbti_census *census = &grower->benches[worker].census;
        for (size_t field = 0; field < GBTI_EXPONENTS; field++) {
            all->g.counts[field] += census->g.counts[field];
            all->h.counts[field] += census->h.counts[field];
        }
    }
    if (all->g.counts[GBTI_NOT_FINITE_EXPONENT] + all->h.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "a gradient is not finite");
    }
    grower->scales.g = gbti_choose_scale(&all->g);
    grower->scales.h = gbti_choose_scale(&all->h);
    grower->find_ceilings = gbti_choose_ceiling_kernel(gbti_largest_sum(&all->g, grower->scales.g) +
                                                       gbti_largest_sum(&all->h, grower->scales.h));
    return GBT_OK;
}

static gbt_status gbti_fill_root(gbti_grower *grower, const gbti_gradient *gradients,
                                 gbti_bud *root, gbt_error *error) {
    size_t rows = grower->binned->rows;
    size_t shard_rows = grower->shards.rows_each;
    gbti_pool pool = gbti_pool_for_work(grower->pool, gbti_product(rows, 2));
    size_t workers = gbti_worker_count(&pool, rows, shard_rows);
    for (size_t worker = 0; worker < workers; worker++) {
        memset(&grower->benches[worker].census, 0, sizeof(gbti_census));
    }
    gbti_root_job job = {grower, gradients, root};
    gbti_parallel_for(&pool, rows, shard_rows, gbti_count_magnitudes, &job);
    GBTI_TRY(gbti_choose_scales(grower, workers, error));
    gbti_parallel_for(&pool, rows, shard_rows, gbti_quantise_shard, &job);
    gbti_pair sum = {0, 0};
    for (size_t worker = 0; worker < workers; worker++) {
        sum = gbti_pair_add(sum, grower->benches[worker].census.sum);
    }
    root->node = gbti_search_node_of(&grower->plan->params, grower->scales, sum, gbti_no_bounds());
    root->rows = rows;
    return GBT_OK;
}
