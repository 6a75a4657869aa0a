/* Deals the features out among the ranks, so that each adds up, subtracts and searches only its own
 * part of the histograms.
 *
 * A rank sends one block to each: that rank's part of the batch's first histogram, then of the
 * second, and so on. */

/* Some of a group's features, all with one owner. */
typedef struct gbti_feature_block {
    gbti_group
        features; /* as a group of their own; `histogram_offset` counts in the owner's part */
    const gbti_group *group;
    size_t owner;
} gbti_feature_block;

struct gbti_reduce_scatter_plan {
    gbti_comm *comm;    /* null if this rank searches everything */
    size_t ranks, rank; /* of that team */
    gbti_feature_block *portions;
    size_t portion_count;
    size_t first_own, own_count;
    size_t owners;       /* the first ranks; there may be too few features for all */
    size_t *part_starts; /* the cells of one output before each rank's part, and then the total */
    bool all_to_all;     /* then all parts are padded to one size */

    size_t histograms; /* in the batch */
    size_t cells;      /* of all its blocks */
    size_t room;       /* the cells that `sent` and `summed` each hold */
    gbti_gradient_sum *sent;
    gbti_gradient_sum
        *summed; /* whole histograms from a keeper or a file, and then the blocks received */
    int64_t *ballots;
};

/* A feature goes to the rank whose even share of the cells has its middle. Returns the cells of the
 * largest part. */
static size_t gbti_cut_portions(gbti_reduce_scatter_plan *deal, const gbti_host_bins *binned) {
    size_t widest = 0;
    uint64_t last_share = UINT64_MAX;
    gbti_feature_block *portion = NULL;
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        for (size_t i = 0; i < group->feature_count; i++) {
            const gbti_binned_feature *feature = &binned->features[group->features[i]];
            size_t cells = gbti_feature_histogram_size(feature);
            size_t first = group->histogram_offset + feature->histogram_offset;
            uint64_t share = (uint64_t)(first + cells / 2) * deal->ranks / binned->histogram_size;
            if (share != last_share) {
                deal->part_starts[deal->owners++] = first;
            }
            if (share != last_share || i == 0) {
                portion = &deal->portions[deal->portion_count++];
                portion->group = group;
                portion->owner = deal->owners - 1;
                portion->features.storage = group->storage;
                portion->features.features = group->features + i;
                portion->features.histogram_offset = first - deal->part_starts[portion->owner];
                deal->first_own += portion->owner < deal->rank;
                deal->own_count += portion->owner == deal->rank;
            }
            portion->features.feature_count++;
            portion->features.histogram_size += cells;
            widest = gbti_max(widest, first + cells - deal->part_starts[portion->owner]);
            last_share = share;
        }
    }
    return widest;
}

/* An all-reduce moves every byte twice, so it takes over where padding would double them. */
static gbt_status gbti_deal_features(gbti_grower *grower, gbt_error *error) {
    const gbti_host_bins *binned = grower->binned;
    gbti_comm *comm = grower->job->ctx.comm;
    size_t ranks = grower->keeper_sums_over_ranks ? 1 : gbti_comm_size(comm);
    GBTI_TRY(GBTI_CALLOC(grower->heap, grower->deal, 1, error));
    gbti_reduce_scatter_plan *deal = grower->deal;
    GBTI_TRY(GBTI_CALLOC(grower->heap, deal->portions, binned->group_count + ranks, error));
    GBTI_TRY(GBTI_CALLOC(grower->heap, deal->part_starts, ranks + 1, error));
    deal->comm = ranks > 1 ? comm : NULL;
    deal->ranks = ranks;
    deal->rank = gbti_comm_rank(deal->comm);
    size_t widest = gbti_cut_portions(deal, binned);
    int64_t able = deal->comm && comm->collective.all_to_all;
    GBTI_TRY(gbti_allreduce(deal->comm, &able, 1, error));
    deal->all_to_all = (size_t)able == ranks && widest <= 2 * binned->histogram_size / ranks;
    for (size_t rank = deal->all_to_all ? 0 : deal->owners; rank <= ranks; rank++) {
        deal->part_starts[rank] = deal->all_to_all ? rank * widest : binned->histogram_size;
    }
    return GBT_OK;
}

/* Where a portion of histogram number `place` lies, in the block for or from `rank`. */
static size_t gbti_place_in_blocks(const gbti_grower *grower, size_t rank, size_t place,
                                   const gbti_feature_block *portion) {
    const gbti_reduce_scatter_plan *deal = grower->deal;
    const size_t *starts = deal->part_starts + rank;
    size_t before = starts[0] * deal->histograms + (starts[1] - starts[0]) * place;
    return (before + portion->features.histogram_offset) * grower->outputs;
}

/* Copies this rank's sums for one group of histogram number `place` into the blocks to be sent. */
static void gbti_post_sums(const gbti_grower *grower, size_t place, const gbti_group *group,
                           const gbti_gradient_sum *cells) {
    const gbti_reduce_scatter_plan *deal = grower->deal;
    const gbti_feature_block *portion = deal->portions + (group - grower->binned->groups);
    for (; portion < deal->portions + deal->portion_count && portion->group <= group; portion++) {
        if (portion->group != group) {
            continue;
        }
        size_t count = portion->features.histogram_size;
        gbti_gradient_sum *to =
            deal->sent + gbti_place_in_blocks(grower, portion->owner, place, portion);
        for (size_t k = 0; k < grower->outputs; k++) {
            memcpy(to + k * count, cells + k * group->histogram_size, count * sizeof *cells);
        }
        cells += count;
    }
}

/* Adds up what all ranks have sent of one of this rank's portions. */
static void gbti_collect_sums(const gbti_grower *grower, size_t place,
                              const gbti_feature_block *portion, gbti_gradient_sum *cells) {
    const gbti_reduce_scatter_plan *deal = grower->deal;
    size_t count = portion->features.histogram_size * grower->outputs;
    const gbti_gradient_sum *own =
        deal->sent + gbti_place_in_blocks(grower, portion->owner, place, portion);
    memcpy(cells, own, count * sizeof *cells);
    for (size_t rank = 0; deal->all_to_all && rank < deal->ranks; rank++) {
        if (rank != portion->owner) {
            gbti_add_cells(cells, deal->summed + gbti_place_in_blocks(grower, rank, place, portion),
                           count);
        }
    }
}
