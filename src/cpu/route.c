/* Sends the rows of a batch's nodes to their children, and adds leaves to their rows' margins. */

static float gbti_leaf_value(const gbti_grower *grower, const gbti_bud *leaf) {
    return gbti_mulf(leaf->node.weight, grower->plan->eta);
}

static void gbti_move_margins(const gbti_grower *grower, const gbti_bud *leaf, gbti_span span) {
    const uint32_t *list = grower->shards.list;
    float *margins = grower->margins + grower->plan->output;
    float value = gbti_leaf_value(grower, leaf);
    for (size_t i = span.begin; i < span.end; i++) {
        margins[list[i] * grower->outputs] += value;
    }
}

/* Two leaves need no lists of their own. */
static bool gbti_ends_in_leaves(const gbti_fork *fork) {
    return !fork->children[0]->open && !fork->children[1]->open;
}

static void gbti_move_margins_by_side(const gbti_grower *grower, const gbti_fork *fork,
                                      gbti_signpost post, gbti_span span) {
    const uint32_t *list = grower->shards.list;
    float *margins = grower->margins + grower->plan->output;
    float values[2] = {gbti_leaf_value(grower, fork->children[0]),
                       gbti_leaf_value(grower, fork->children[1])};
    for (size_t i = span.begin; i < span.end; i++) {
        margins[list[i] * grower->outputs] += values[gbti_side_of(post, list[i])];
    }
}

static void gbti_route_fork(const gbti_grower *grower, const gbti_fork *fork, size_t shard,
                            const gbti_workbench *bench) {
    const gbti_binned_feature *feature =
        &grower->binned->features[fork->parent->finding.best.feature];
    gbti_signpost post = {feature->column, feature->storage == GBTI_TWO_BYTES, fork->sides};
    gbti_span span = fork->parent->spans[shard];
    if (gbti_ends_in_leaves(fork)) {
        gbti_move_margins_by_side(grower, fork, post, span);
        return;
    }
    size_t lefts = gbti_partition(post, &grower->lane_lists, grower->shards.list + span.begin,
                                  span.end - span.begin, bench->right_rows);
    gbti_span left = {span.begin, span.begin + (uint32_t)lefts};
    gbti_span right = {left.end, span.end};
    fork->children[0]->spans[shard] = left;
    fork->children[1]->spans[shard] = right;
}

static void gbti_route_shard(void *context, size_t shard, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    (void)end;
    for (const gbti_bud *leaf = grower->leaves; leaf; leaf = leaf->next) {
        gbti_move_margins(grower, leaf, leaf->spans[shard]);
    }
    for (size_t i = 0; i < grower->fork_count; i++) {
        gbti_route_fork(grower, &grower->forks[i], shard, &grower->benches[worker]);
    }
}

/* Carries out the batch's forks, and empties the list of leaves. */
static void gbti_route(gbti_grower *grower) {
    size_t rows = 0;
    for (const gbti_bud *leaf = grower->leaves; leaf; leaf = leaf->next) {
        rows += leaf->rows;
    }
    for (size_t i = 0; i < grower->fork_count; i++) {
        rows += grower->forks[i].parent->rows;
    }
    gbti_pool pool = gbti_pool_for_work(grower->pool, gbti_product(rows, 2));
    gbti_parallel_for(&pool, grower->shards.count, 1, gbti_route_shard, grower);
    while (grower->leaves) {
        gbti_bud *leaf = grower->leaves;
        grower->leaves = leaf->next;
        gbti_recycle_bud(grower, leaf);
    }
}
