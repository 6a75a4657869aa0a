/* The grower's side of a row keeper, which takes the place of the shards' lists. */

#define GBTI_KEPT_ROWS_PER_RANGE GBTI_TUNED(16384, 16)

/* Opens this rank's keeper, if it has one, and asks whether all ranks can sum on their devices. */
static gbt_status gbti_open_keeper(gbti_grower *grower, gbt_error *error) {
    const gbti_row_keeper *keeper = gbti_keeper_of(grower);
    gbti_comm *comm = grower->job->ctx.comm;
    if (keeper) {
        size_t nodes = 2 * grower->batch_size;
        GBTI_TRY(GBTI_CALLOC(grower->heap, grower->kept_forks, grower->batch_size, error));
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, grower->kept_nodes, nodes + grower->binned->rows, error));
        grower->node_of_row = grower->kept_nodes + nodes;
        GBTI_TRY(keeper->open(grower->job, grower->binned, grower->outputs, &grower->kept, error));
    }
    bool can_connect = comm && keeper && keeper->connect;
    int64_t able = can_connect;
    GBTI_TRY(gbti_allreduce(comm, &able, 1, error));
    if (can_connect && (size_t)able == gbti_comm_size(comm)) {
        return keeper->connect(grower->kept, &grower->keeper_sums_over_ranks, error);
    }
    return GBT_OK;
}

static void gbti_close_keeper(gbti_grower *grower) {
    if (grower->kept) {
        grower->job->keeper->close(grower->kept);
        grower->kept = NULL;
    }
}

/* Margins wait for the end of the tree, so leaves need nothing here. */
static gbt_status gbti_route_kept_rows(gbti_grower *grower, gbt_error *error) {
    for (size_t i = 0; i < grower->fork_count; i++) {
        const gbti_node_split *fork = &grower->forks[i];
        gbti_row_fork kept = {fork->parent->id, fork->children[0]->id,
                              fork->parent->finding.best.feature, fork->sides};
        grower->kept_forks[i] = kept;
    }
    if (grower->fork_count == 0) {
        return GBT_OK;
    }
    return grower->job->keeper->split(grower->kept, grower->kept_forks, grower->fork_count, error);
}

static void gbti_add_kept_leaves(void *context, size_t begin, size_t end, size_t worker) {
    const gbti_grower *grower = (const gbti_grower *)context;
    size_t stride = grower->job->objective.outputs;
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        const float *weights = grower->weights + (size_t)grower->node_of_row[row] * grower->outputs;
        float *margins = grower->margins + row * stride + grower->config->output;
        for (size_t k = 0; k < grower->outputs; k++) {
            margins[k] += gbti_mulf(weights[k], grower->config->eta);
        }
    }
}

static gbt_status gbti_move_kept_margins(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(grower->job->keeper->read_nodes(grower->kept, grower->node_of_row, error));
    gbti_parallel_for(&grower->job->ctx.pool, grower->binned->rows, GBTI_KEPT_ROWS_PER_RANGE,
                      gbti_add_kept_leaves, grower);
    return GBT_OK;
}
