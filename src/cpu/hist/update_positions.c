/* Sends the rows of a batch's nodes to their children, and adds leaves to their rows' margins. */

static float gbti_leaf_value(const gbti_grower *grower, const gbti_expand_entry *leaf,
                             size_t output) {
    return gbti_mulf(leaf->nodes[output].weight, grower->config->eta);
}

static void gbti_move_margins(const gbti_grower *grower, const gbti_expand_entry *leaf,
                              gbti_span span) {
    const uint32_t *list = grower->shards.list;
    size_t stride = grower->job->objective.outputs;
    for (size_t k = 0; k < grower->outputs; k++) {
        float *margins = grower->margins + grower->config->output + k;
        float value = gbti_leaf_value(grower, leaf, k);
        for (size_t i = span.begin; i < span.end; i++) {
            margins[list[i] * stride] += value;
        }
    }
}

/* Two leaves need no lists of their own. */
static bool gbti_ends_in_leaves(const gbti_node_split *fork) {
    return !fork->children[0]->open && !fork->children[1]->open;
}

static void gbti_move_margins_by_side(const gbti_grower *grower, const gbti_node_split *fork,
                                      gbti_split_condition post, gbti_span span) {
    const uint32_t *list = grower->shards.list;
    size_t stride = grower->job->objective.outputs;
    for (size_t k = 0; k < grower->outputs; k++) {
        float *margins = grower->margins + grower->config->output + k;
        float values[2] = {gbti_leaf_value(grower, fork->children[0], k),
                           gbti_leaf_value(grower, fork->children[1], k)};
        for (size_t i = span.begin; i < span.end; i++) {
            margins[list[i] * stride] += values[gbti_side_of(post, list[i])];
        }
    }
}

/* A sparse feature has no column to look rows up in, so their sides are written to one. */
static gbti_split_condition gbti_split_condition_for(const gbti_grower *grower,
                                                     const gbti_node_split *fork, gbti_span span) {
    static const uint8_t as_written[2] = {0, 1};
    const gbti_host_bins *binned = grower->binned;
    uint32_t number = fork->parent->finding.best.feature;
    const gbti_binned_feature *feature = &binned->features[number];
    if (feature->storage != GBTI_SPARSE) {
        gbti_split_condition post = {feature->column, feature->storage == GBTI_TWO_BYTES,
                                     fork->sides};
        return post;
    }
    const uint32_t *list = grower->shards.list;
    if (binned->cache) {
        for (size_t i = span.begin; i < span.end; i++) {
            grower->row_sides[list[i]] = fork->sides[gbti_sparse_bin_at(binned, feature, list[i])];
        }
    } else {
        gbti_entry_cursor cursor = gbti_entries_of(binned, number);
        for (size_t i = span.begin; i < span.end; i++) {
            grower->row_sides[list[i]] = fork->sides[gbti_seek_bin(&cursor, list[i])];
        }
    }
    gbti_split_condition post = {{grower->row_sides, 1}, false, as_written};
    return post;
}

static void gbti_route_span(const gbti_grower *grower, const gbti_node_split *fork, size_t which,
                            const gbti_thread_scratch *bench) {
    gbti_span span = fork->parent->spans[which];
    gbti_split_condition post = gbti_split_condition_for(grower, fork, span);
    if (gbti_ends_in_leaves(fork)) {
        gbti_move_margins_by_side(grower, fork, post, span);
        return;
    }
    size_t lefts = gbti_partition(post, &grower->lane_lists, grower->shards.list + span.begin,
                                  span.end - span.begin, bench->spare_rows);
    gbti_span left = {span.begin, span.begin + (uint32_t)lefts};
    gbti_span right = {left.end, span.end};
    fork->children[0]->spans[which] = left;
    fork->children[1]->spans[which] = right;
}

static void gbti_route_shard(void *context, size_t shard, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    (void)end;
    for (size_t which = shard; which < grower->span_count; which += grower->shards.count) {
        for (const gbti_expand_entry *leaf = grower->leaves; leaf; leaf = leaf->next) {
            gbti_move_margins(grower, leaf, leaf->spans[which]);
        }
        for (size_t i = 0; i < grower->fork_count; i++) {
            gbti_route_span(grower, &grower->forks[i], which, &grower->benches[worker]);
        }
    }
    gbti_release_pages(grower->binned, shard, shard + 1);
}

/* Carries out the batch's forks, and adds the list of leaves to the margins. */
static void gbti_update_positions(gbti_grower *grower) {
    size_t rows = 0;
    for (const gbti_expand_entry *leaf = grower->leaves; leaf; leaf = leaf->next) {
        rows += leaf->rows;
    }
    for (size_t i = 0; i < grower->fork_count; i++) {
        rows += grower->forks[i].parent->rows;
    }
    gbti_pool pool = gbti_pool_for_work(&grower->job->ctx.pool, 2 * rows);
    gbti_parallel_for(&pool, grower->shards.count, 1, gbti_route_shard, grower);
}
