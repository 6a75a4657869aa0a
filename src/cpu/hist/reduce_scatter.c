/* The reduce-scatter of histograms. Each rank owns a range of the features, and sums, subtracts and
 * searches only that part of each histogram.
 *
 * The send buffer has a segment for each rank: that rank's part of the batch's first histogram,
 * then of the second, and so on. */

/* Some of a group's features, all owned by one rank. */
typedef struct gbti_feature_block {
    gbti_group features; /* with `histogram_offset` within the owner's part */
    const gbti_group *group;
    size_t owner;
} gbti_feature_block;

struct gbti_reduce_scatter_plan {
    gbti_comm *comm;    /* null if this rank searches everything */
    size_t ranks, rank; /* of `comm` */
    gbti_feature_block *blocks;
    size_t block_count;
    size_t first_owned, owned_count;
    size_t owner_count;  /* the first ranks, if features are too few for all */
    size_t *part_starts; /* per rank and then the total, in one output's bins */
    bool all_to_all;     /* then all parts are padded to one size */

    size_t histogram_count; /* in the batch */
    size_t total_size;      /* of the batch's segments, in bins */
    size_t capacity;        /* of each buffer, in bins */
    gbti_gradient_sum *send_buffer;
    gbti_gradient_sum *receive_buffer; /* before the exchange: a keeper's or a file's histograms */
    int64_t *packed_splits;
};

/* Divides the histogram into equal parts, and gives each feature to the rank whose part contains
 * its middle bin. Returns the size of the largest part, in bins. */
static size_t gbti_make_feature_blocks(gbti_reduce_scatter_plan *plan,
                                       const gbti_host_bins *binned) {
    size_t largest_part = 0;
    uint64_t last_part = UINT64_MAX;
    gbti_feature_block *block = NULL;
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        for (size_t i = 0; i < group->feature_count; i++) {
            const gbti_binned_feature *feature = &binned->features[group->features[i]];
            size_t size = gbti_feature_histogram_size(feature);
            size_t first = group->histogram_offset + feature->histogram_offset;
            uint64_t part = (uint64_t)(first + size / 2) * plan->ranks / binned->histogram_size;
            if (part != last_part) {
                plan->part_starts[plan->owner_count++] = first;
            }
            if (part != last_part || i == 0) {
                block = &plan->blocks[plan->block_count++];
                block->group = group;
                block->owner = plan->owner_count - 1;
                block->features.storage = group->storage;
                block->features.features = group->features + i;
                block->features.histogram_offset = first - plan->part_starts[block->owner];
                plan->first_owned += block->owner < plan->rank;
                plan->owned_count += block->owner == plan->rank;
            }
            block->features.feature_count++;
            block->features.histogram_size += size;
            largest_part = gbti_max(largest_part, first + size - plan->part_starts[block->owner]);
            last_part = part;
        }
    }
    return largest_part;
}

/* An all-to-all needs parts of equal size. An all-reduce moves every byte twice, so it is used only
 * if that padding would double the size, or if a rank has no all-to-all. */
static gbt_status gbti_plan_reduce_scatter(gbti_grower *grower, gbt_error *error) {
    const gbti_host_bins *binned = grower->binned;
    gbti_comm *comm = grower->job->ctx.comm;
    size_t ranks = grower->keeper_sums_over_ranks ? 1 : gbti_comm_size(comm);
    GBTI_TRY(GBTI_CALLOC(grower->heap, grower->scatter_plan, 1, error));
    gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    GBTI_TRY(GBTI_CALLOC(grower->heap, plan->blocks, binned->group_count + ranks, error));
    GBTI_TRY(GBTI_CALLOC(grower->heap, plan->part_starts, ranks + 1, error));
    plan->comm = ranks > 1 ? comm : NULL;
    plan->ranks = ranks;
    plan->rank = gbti_comm_rank(plan->comm);
    size_t largest_part = gbti_make_feature_blocks(plan, binned);
    int64_t ready_ranks = plan->comm && comm->collective.all_to_all;
    GBTI_TRY(gbti_allreduce(plan->comm, &ready_ranks, 1, error));
    plan->all_to_all =
        (size_t)ready_ranks == ranks && largest_part <= 2 * binned->histogram_size / ranks;
    for (size_t rank = plan->all_to_all ? 0 : plan->owner_count; rank <= ranks; rank++) {
        plan->part_starts[rank] = plan->all_to_all ? rank * largest_part : binned->histogram_size;
    }
    return GBT_OK;
}

/* Where a feature block of one of the batch's histograms starts, in the segment for or from
 * `rank`. */
static size_t gbti_buffer_offset(const gbti_grower *grower, size_t rank, size_t build_index,
                                 const gbti_feature_block *block) {
    const gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    const size_t *starts = plan->part_starts + rank;
    size_t before = starts[0] * plan->histogram_count + (starts[1] - starts[0]) * build_index;
    return (before + block->features.histogram_offset) * grower->outputs;
}

/* Copies one group of one of this rank's histograms into the send buffer. */
static void gbti_pack_histogram(const gbti_grower *grower, size_t build_index,
                                const gbti_group *group, const gbti_gradient_sum *hist) {
    const gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    const gbti_feature_block *block = plan->blocks + (group - grower->binned->groups);
    for (; block < plan->blocks + plan->block_count && block->group <= group; block++) {
        if (block->group != group) {
            continue;
        }
        size_t count = block->features.histogram_size;
        gbti_gradient_sum *to =
            plan->send_buffer + gbti_buffer_offset(grower, block->owner, build_index, block);
        for (size_t k = 0; k < grower->outputs; k++) {
            memcpy(to + k * count, hist + k * group->histogram_size, count * sizeof *hist);
        }
        hist += count;
    }
}

/* Writes the sum over all ranks of a feature block that this rank owns. */
static void gbti_reduce_feature_block(const gbti_grower *grower, size_t build_index,
                                      const gbti_feature_block *block, gbti_gradient_sum *hist) {
    const gbti_reduce_scatter_plan *plan = grower->scatter_plan;
    size_t count = block->features.histogram_size * grower->outputs;
    const gbti_gradient_sum *own =
        plan->send_buffer + gbti_buffer_offset(grower, block->owner, build_index, block);
    memcpy(hist, own, count * sizeof *hist);
    for (size_t rank = 0; plan->all_to_all && rank < plan->ranks; rank++) {
        if (rank != block->owner) {
            gbti_add_histogram(
                hist, plan->receive_buffer + gbti_buffer_offset(grower, rank, build_index, block),
                count);
        }
    }
}
