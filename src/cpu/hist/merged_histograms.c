/* Examines a batch whose histograms are not this thread's sums alone. All of them are summed, here
 * or by the keeper, and go to their owners in one exchange. Each rank then searches its portions,
 * and the best of the ranks' findings wins. */

static gbt_status gbti_sum_by_keeper(gbti_grower *grower, gbt_error *error) {
    const gbti_examination *exam = grower->examination;
    for (size_t i = 0; i < exam->build_count; i++) {
        grower->kept_nodes[i] = exam->builds[i].summed->id;
    }
    return grower->job->keeper->sum(grower->kept, grower->kept_nodes, exam->build_count,
                                    grower->deal->summed, error);
}

static gbti_gradient_sum *gbti_summed_cells(const gbti_grower *grower, size_t place,
                                            const gbti_group *group) {
    size_t before = place * grower->binned->histogram_size + group->histogram_offset;
    return grower->deal->summed + before * grower->outputs;
}

typedef struct gbti_page_window {
    const gbti_grower *grower;
    size_t first, end;
} gbti_page_window;

/* Here and below, `index` counts the groups or portions of one build, and then of the next. */
static void gbti_sum_window(void *context, size_t index, size_t end, size_t worker) {
    const gbti_page_window *window = (const gbti_page_window *)context;
    const gbti_grower *grower = window->grower;
    size_t place = index / grower->binned->group_count;
    const gbti_group *group = &grower->binned->groups[index % grower->binned->group_count];
    const gbti_span *spans = grower->examination->builds[place].summed->spans + window->first;
    gbti_row_cursor cursor = {grower->shards.list, spans, 0,
                              gbti_count_rows(spans, window->end - window->first)};
    gbti_span all_features = {0, (uint32_t)group->feature_count};
    (void)end;
    gbti_sum_group(grower, &grower->benches[worker], group, all_features, &cursor,
                   gbti_summed_cells(grower, place, group));
}

/* The whole batch takes one pass through the file, a window of pages at a time. */
static void gbti_sum_spilled(const gbti_grower *grower) {
    const gbti_host_bins *binned = grower->binned;
    size_t tasks = grower->deal->histograms * binned->group_count;
    memset(grower->deal->summed, 0, grower->deal->cells * sizeof(gbti_gradient_sum));
    for (gbti_page_window window = {grower, 0, 0}; window.end < grower->shards.count;) {
        window.first = window.end;
        window.end = gbti_min(window.first + binned->window_pages, grower->shards.count);
        gbti_parallel_for(&grower->job->ctx.pool, tasks, 1, gbti_sum_window, &window);
        gbti_release_pages(binned, window.first, window.end);
    }
}

static void gbti_post_summed(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    size_t place = index / grower->binned->group_count;
    const gbti_group *group = &grower->binned->groups[index % grower->binned->group_count];
    (void)end;
    (void)worker;
    gbti_post_sums(grower, place, group, gbti_summed_cells(grower, place, group));
}

/* Zeroed, since the padding is sent too. A rank by itself has one block, of whole histograms. */
static gbt_status gbti_make_blocks(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(grower->deal ? GBT_OK : gbti_deal_features(grower, error));
    gbti_reduce_scatter_plan *deal = grower->deal;
    deal->histograms = grower->examination->build_count;
    size_t cells =
        gbti_saturating_mul(deal->histograms * grower->outputs, deal->part_starts[deal->ranks]);
    deal->cells = cells;
    size_t copies = deal->comm ? 2 : 1;
    if (cells > deal->room) {
        gbti_free(grower->heap, deal->sent);
        GBTI_TRY(GBTI_CALLOC(grower->heap, deal->sent, gbti_saturating_mul(cells, copies), error));
        deal->summed = deal->sent + (copies - 1) * cells;
        deal->room = cells;
    }
    return GBT_OK;
}

/* Sums from this rank's lists of rows have been posted by their tasks. */
static gbt_status gbti_exchange_sums(gbti_grower *grower, const gbti_pool *pool, gbt_error *error) {
    gbti_reduce_scatter_plan *deal = grower->deal;
    if (deal->comm && (gbti_keeper_of(grower) || grower->binned->cache)) {
        gbti_parallel_for(pool, deal->histograms * grower->binned->group_count, 1, gbti_post_summed,
                          grower);
    }
    if (deal->all_to_all) {
        return gbti_alltoall(deal->comm, deal->sent,
                             deal->cells / deal->ranks * sizeof(gbti_gradient_sum), deal->summed,
                             error);
    }
    return gbti_allreduce(deal->comm, (int64_t *)(void *)deal->sent, 2 * deal->cells, error);
}

static void gbti_search_portion(void *context, size_t index, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    const gbti_reduce_scatter_plan *deal = grower->deal;
    const gbti_thread_scratch *bench = &grower->benches[worker];
    size_t place = index / deal->own_count;
    const gbti_feature_block *portion = &deal->portions[deal->first_own + index % deal->own_count];
    const gbti_build *build = &grower->examination->builds[place];
    gbti_gradient_sum *kept = gbti_kept_cells(grower, build, &portion->features);
    gbti_gradient_sum *cells = kept ? kept : bench->cells;
    (void)end;
    gbti_collect_sums(grower, place, portion, cells);
    gbti_search_task(grower, bench, build, &portion->features, cells, NULL);
}

/* A finding travels as a ballot of words. */
enum {
    GBTI_BALLOT_GAIN,
    GBTI_BALLOT_FEATURE,
    GBTI_BALLOT_ORDER,
    GBTI_BALLOT_SUMS /* and then the set */
};

/* The finding's arrays are those in the ballot. */
static gbti_best_split gbti_read_ballot(const gbti_grower *grower, int64_t *ballot) {
    gbti_gradient_sum *sums = (gbti_gradient_sum *)(void *)(ballot + GBTI_BALLOT_SUMS);
    gbti_split_candidate best = {gbti_float_from_bits((uint32_t)ballot[GBTI_BALLOT_GAIN]),
                                 (uint32_t)ballot[GBTI_BALLOT_FEATURE],
                                 (uint32_t)ballot[GBTI_BALLOT_ORDER], *sums};
    gbti_best_split finding = {best, sums, (uint32_t *)(void *)(sums + grower->outputs)};
    return finding;
}

/* Gives each bud the best of all ranks' findings. Each ballot is zeroes on all ranks but one, so a
 * sum spreads them. */
static gbt_status gbti_sync_best_splits(gbti_grower *grower, gbt_error *error) {
    gbti_reduce_scatter_plan *deal = grower->deal;
    gbti_expand_entry *const *buds = grower->examination->buds;
    size_t findings = grower->examination->bud_count;
    size_t words =
        GBTI_BALLOT_SUMS + gbti_divide_up(gbti_finding_bytes(grower), sizeof *deal->ballots);
    size_t total = gbti_saturating_mul(findings * deal->owners, words);
    GBTI_TRY(GBTI_RESERVE(grower->heap, deal->ballots, total, error));
    memset(deal->ballots, 0, total * sizeof *deal->ballots);
    for (size_t i = 0; deal->own_count > 0 && i < findings; i++) {
        int64_t *ballot = deal->ballots + (i * deal->owners + deal->rank) * words;
        gbti_best_split own = gbti_read_ballot(grower, ballot);
        gbti_copy_finding(grower, &own, &buds[i]->finding);
        ballot[GBTI_BALLOT_GAIN] = gbti_float_bits(own.best.gain);
        ballot[GBTI_BALLOT_FEATURE] = own.best.feature;
        ballot[GBTI_BALLOT_ORDER] = own.best.order;
    }
    GBTI_TRY(gbti_allreduce(deal->comm, deal->ballots, total, error));
    for (size_t i = 0; i < findings * deal->owners; i++) {
        gbti_best_split *best = &buds[i / deal->owners]->finding;
        gbti_best_split other = gbti_read_ballot(grower, deal->ballots + i * words);
        if (gbti_is_better_split(&other.best, &best->best)) {
            gbti_copy_finding(grower, best, &other);
        }
    }
    return GBT_OK;
}

static gbt_status gbti_search_pooled(gbti_grower *grower, gbt_error *error) {
    size_t steps = gbti_saturating_mul(grower->examination->bud_count, grower->histogram_cells);
    gbti_pool pool = gbti_pool_for_work(&grower->job->ctx.pool, steps);
    GBTI_TRY(gbti_exchange_sums(grower, &pool, error));
    gbti_run_searches(grower, &pool, grower->deal->histograms * grower->deal->own_count,
                      gbti_search_portion);
    return GBT_OK;
}

/* Gives each open node in the queue its best split, and empties the queue. */
static gbt_status gbti_build_and_evaluate(gbti_grower *grower, gbt_error *error) {
    gbti_examination *exam = grower->examination;
    if (exam->build_count == 0) {
        return GBT_OK;
    }
    size_t steps = gbti_examination_steps(grower);
    gbti_pool pool = gbti_pool_for_examination(grower, steps);
    if (grower->nodes_differ_in_features) {
        size_t per_build = gbti_divide_up(exam->bud_count, exam->build_count);
        gbti_parallel_for(&pool, exam->bud_count, per_build, gbti_mark_bud_features, grower);
    }
    GBTI_TRY(grower->pools_sums ? gbti_make_blocks(grower, error) : GBT_OK);
    if (gbti_keeper_of(grower)) {
        GBTI_TRY(gbti_sum_by_keeper(grower, error));
    } else if (grower->binned->cache) {
        gbti_sum_spilled(grower);
    } else {
        GBTI_TRY(gbti_run_tasks(grower, &pool, steps, error));
    }
    GBTI_TRY(grower->pools_sums ? gbti_search_pooled(grower, error) : GBT_OK);
    for (size_t slot = 0; slot < exam->bud_count; slot++) {
        gbti_gather_findings(grower, exam->buds[slot]);
    }
    GBTI_TRY(grower->pools_sums ? gbti_sync_best_splits(grower, error) : GBT_OK);
    exam->build_count = 0;
    exam->bud_count = 0;
    return GBT_OK;
}
