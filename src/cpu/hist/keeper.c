/* The grower's calls to a row keeper: a GPU that partitions the rows and builds the histograms in
 * place of the CPU. See backend/keeper.h. */

#define GBTI_KEEPER_ROWS_PER_RANGE GBTI_TUNED(16384, 16)

/* Opens this rank's keeper, if it has one. If all ranks can all-reduce on their devices, it
 * connects them. */
static gbt_status gbti_open_keeper(gbti_grower *grower, gbt_error *error) {
    const gbti_row_keeper *keeper = gbti_keeper_of(grower);
    gbti_comm *comm = grower->job->ctx.comm;
    if (keeper) {
        size_t nodes = 2 * grower->batch_size;
        GBTI_TRY(GBTI_CALLOC(grower->heap, grower->keeper_splits, grower->batch_size, error));
        GBTI_TRY(
            GBTI_RESERVE(grower->heap, grower->keeper_nodes, nodes + grower->binned->rows, error));
        grower->node_of_row = grower->keeper_nodes + nodes;
        GBTI_TRY(keeper->open(grower->job, grower->binned, grower->outputs, &grower->keeper_state,
                              error));
    }
    bool can_connect = comm && keeper && keeper->connect;
    int64_t ready_ranks = can_connect;
    GBTI_TRY(gbti_allreduce(comm, &ready_ranks, 1, error));
    if (can_connect && (size_t)ready_ranks == gbti_comm_size(comm)) {
        return keeper->connect(grower->keeper_state, &grower->keeper_sums_over_ranks, error);
    }
    return GBT_OK;
}

static void gbti_close_keeper(gbti_grower *grower) {
    if (grower->keeper_state) {
        grower->job->keeper->close(grower->keeper_state);
        grower->keeper_state = NULL;
    }
}

/* Sends the batch's splits to the keeper. The margins are updated once the tree is finished. */
static gbt_status gbti_update_keeper_positions(gbti_grower *grower, gbt_error *error) {
    for (size_t i = 0; i < grower->split_count; i++) {
        const gbti_node_split *split = &grower->splits[i];
        gbti_keeper_split row_split = {split->parent->id, split->children[0]->id,
                                       split->parent->best_split.candidate.feature,
                                       split->goes_right};
        grower->keeper_splits[i] = row_split;
    }
    if (grower->split_count == 0) {
        return GBT_OK;
    }
    return grower->job->keeper->apply_splits(grower->keeper_state, grower->keeper_splits,
                                             grower->split_count, error);
}

static void gbti_add_leaves_by_node(void *context, size_t begin, size_t end, size_t worker) {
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

static gbt_status gbti_update_margins_from_keeper(gbti_grower *grower, gbt_error *error) {
    GBTI_TRY(grower->job->keeper->read_positions(grower->keeper_state, grower->node_of_row, error));
    gbti_parallel_for(&grower->job->ctx.pool, grower->binned->rows, GBTI_KEEPER_ROWS_PER_RANGE,
                      gbti_add_leaves_by_node, grower);
    return GBT_OK;
}
