/* The row keeper's kernels: moving a page's rows down the tree, and building their histograms. */

#define GBTI_NO_HISTOGRAM UINT32_MAX
#define GBTI_MAX_RANGE_BINS 2112u /* eight features of 256 bins; in 33 KiB of shared memory */
#define GBTI_MIN_SHARED_HISTOGRAM_ROWS GBTI_TUNED(128u, 8u) /* fewer do not repay a flush */
#define GBTI_MIN_BLOCK_ROWS GBTI_TUNED((size_t)2048, 100)

struct gbti_keeper_feature {
    gbti_storage storage;
    uint32_t bins;
    uint32_t group;
    uint32_t offset, stride; /* of its bin in a dense row, and of the rows; in bytes */
    size_t histogram_offset; /* in its group */
};

struct gbti_keeper_node {
    uint32_t left; /* 0 in a leaf */
    uint32_t feature;
    size_t goes_right_offset;
    uint32_t histogram; /* its index in the current batch, or GBTI_NO_HISTOGRAM */
};

/* The features whose histograms one block builds: consecutive features of a dense group, or a whole
 * sparse group. */
struct gbti_feature_range {
    uint32_t group;
    bool sparse;
    uint32_t first_member, end_member;
    size_t histogram_offset, histogram_size; /* in the group */
    size_t group_first_bin, group_bin_count;
};

/* The argument of the keeper's kernels. All pointers are to device memory. */
struct gbti_keeper_args {
    size_t rows;
    uint32_t outputs;
    size_t histogram_bins;
    const gbti_keeper_feature *features;
    const uint32_t *members; /* the features of each group in turn */
    const gbti_feature_range *ranges;
    gbti_gradient_pair *quantised;
    uint32_t *node_of_row;

    const gbti_keeper_node *nodes;
    const uint8_t *goes_right;
};

struct gbti_bin_list {
    const uint32_t *first, *last;

    __device__ const uint32_t *begin() const {
        return first;
    }
    __device__ const uint32_t *end() const {
        return last;
    }
};

/* Here and below, `row` is relative to the page. */
GBTI_DEVICE gbti_bin_list gbti_sparse_row_bins(const gbti_page *page, uint32_t group, size_t row) {
    const auto *starts =
        reinterpret_cast<const uint32_t *>(page->bytes + page->part_offsets[group]);
    const uint32_t *bins = starts + page->rows + 1;
    return {bins + (starts[row] - starts[0]), bins + (starts[row + 1] - starts[0])};
}

GBTI_DEVICE uint32_t gbti_page_bin(const gbti_page *page, const gbti_keeper_feature *feature,
                                   size_t row) {
    if (feature->storage == GBTI_SPARSE) {
        for (uint32_t bin_index : gbti_sparse_row_bins(page, feature->group, row)) {
            if (bin_index - feature->histogram_offset < feature->bins) {
                return bin_index - (uint32_t)feature->histogram_offset;
            }
        }
        return feature->bins;
    }
    const uint8_t *bin =
        page->bytes + page->part_offsets[feature->group] + row * feature->stride + feature->offset;
    return feature->storage == GBTI_TWO_BYTES ? *reinterpret_cast<const uint16_t *>(bin) : *bin;
}

/* Moves each row down to its current leaf, and writes that leaf's histogram index as its sort
 * key. */
GBTI_KERNEL void gbti_update_page_positions_kernel(gbti_keeper_args args, gbti_page page,
                                                   gbti_sort_items by_histogram) {
    for (size_t row : gbti_grid_items(page.rows)) {
        uint32_t id = args.node_of_row[page.first_row + row];
        while (args.nodes[id].left) {
            const gbti_keeper_node node = args.nodes[id];
            uint32_t bin = gbti_page_bin(&page, &args.features[node.feature], row);
            id = node.left + args.goes_right[node.goes_right_offset + bin];
        }
        args.node_of_row[page.first_row + row] = id;
        by_histogram.keys[row] = args.nodes[id].histogram;
        by_histogram.items[row] = (uint32_t)row;
    }
}

/* The rows of one node that one block processes. */
struct gbti_node_run {
    gbti_feature_range range;
    const gbti_gradient_pair *quantised; /* of the page's rows, for one output */
    const uint32_t *rows;
    size_t count;
};

/* In shared memory a 64-bit atomic add is a compare-and-swap loop, while a 32-bit one is native.
 * For a small amount the upper half plus the carry is usually 0, so one atomic is enough. */
GBTI_DEVICE void gbti_atomic_add_by_halves(int64_t *sum, int64_t amount) {
    auto *halves = reinterpret_cast<uint32_t *>(sum);
    const auto lower = (uint32_t)amount;
    const bool carries = atomicAdd(&halves[0], lower) + lower < lower;
    const uint32_t upper = (uint32_t)((uint64_t)amount >> 32) + carries;
    if (upper != 0) {
        atomicAdd(&halves[1], upper);
    }
}

/* Calls add(bin_index, amount) for each value of the run. The index is relative to the range. */
template <typename Add>
GBTI_DEVICE void gbti_visit_run(const gbti_keeper_args *args, const gbti_page *page,
                                const gbti_node_run *run, Add add) {
    const gbti_feature_range *range = &run->range;
    for (size_t i : gbti_block_items(0, run->count)) {
        const uint32_t row = run->rows[i];
        const gbti_gradient_sum amount = {(int64_t)run->quantised[row].g,
                                          (int64_t)run->quantised[row].h};
        if (range->sparse) {
            for (uint32_t bin_index : gbti_sparse_row_bins(page, range->group, row)) {
                add(bin_index, amount);
            }
            continue;
        }
        for (uint32_t member = range->first_member; member < range->end_member; member++) {
            const gbti_keeper_feature *feature = &args->features[args->members[member]];
            size_t bin_index = feature->histogram_offset + gbti_page_bin(page, feature, row);
            add(bin_index - range->histogram_offset, amount);
        }
    }
}

GBTI_DEVICE void gbti_add_run_to_histogram(const gbti_keeper_args *args, const gbti_page *page,
                                           const gbti_node_run *run, gbti_gradient_sum *histogram) {
    const size_t histogram_size = run->range.histogram_size;
    if (histogram_size > GBTI_MAX_RANGE_BINS || run->count < GBTI_MIN_SHARED_HISTOGRAM_ROWS) {
        gbti_visit_run(args, page, run, [&](size_t bin_index, gbti_gradient_sum amount) {
            gbti_atomic_add_gradient_sum(&histogram[bin_index], amount);
        });
        return;
    }
    gbti_gradient_sum *sums = gbti_shared<gbti_gradient_sum>();
    for (size_t bin_index : gbti_block_items(0, histogram_size)) {
        sums[bin_index] = {0, 0};
    }
    __syncthreads();
    gbti_visit_run(args, page, run, [&](size_t bin_index, gbti_gradient_sum amount) {
        gbti_atomic_add_by_halves(&sums[bin_index].g, amount.g);
        gbti_atomic_add_by_halves(&sums[bin_index].h, amount.h);
    });
    __syncthreads();
    for (size_t bin_index : gbti_block_items(0, histogram_size)) {
        gbti_atomic_add_gradient_sum(&histogram[bin_index], sums[bin_index]);
    }
}

/* blockIdx.x selects the feature range and the output, and blockIdx.y an equal part of the rows. */
GBTI_KERNEL void gbti_page_histograms_kernel(gbti_keeper_args args, gbti_page page,
                                             gbti_sort_items sorted,
                                             gbti_gradient_sum *histograms) {
    const uint32_t output = blockIdx.x % args.outputs;
    const gbti_feature_range range = args.ranges[blockIdx.x / args.outputs];
    const size_t histogram_offset = range.group_first_bin * args.outputs +
                                    output * range.group_bin_count + range.histogram_offset;
    const uint32_t listed =
        gbti_lower_bound(sorted.keys, 0, (uint32_t)page.rows, GBTI_NO_HISTOGRAM);
    const size_t block_rows = gbti_max(gbti_divide_up(listed, gridDim.y), GBTI_MIN_BLOCK_ROWS);
    const auto end = (uint32_t)gbti_min((blockIdx.y + 1) * block_rows, listed);
    for (size_t begin = blockIdx.y * block_rows; begin < end;) {
        const uint32_t histogram = sorted.keys[begin];
        const size_t count =
            gbti_lower_bound(sorted.keys, (uint32_t)begin, end, histogram + 1) - begin;
        const gbti_node_run run = {range, args.quantised + output * args.rows + page.first_row,
                                   sorted.items + begin, count};
        gbti_add_run_to_histogram(&args, &page, &run,
                                  histograms + histogram * args.histogram_bins + histogram_offset);
        begin += count;
    }
}

/* With null histograms it only moves the rows. */
static void gbti_process_page(gbti_gpu *gpu, const gbti_keeper_args *args, size_t range_count,
                              const gbti_page *page, gbti_gradient_sum *histograms) {
    gbti_scratch scratch(gpu);
    gbti_sort_items by_histogram = gbti_allocate_sort_items(&scratch, page->rows);
    gbti_launch(gpu, gbti_update_page_positions_kernel, gbti_grid_for(gpu, page->rows), *args,
                *page, by_histogram);
    if (histograms) {
        gbti_sort_items sorted = gbti_allocate_sort_items(&scratch, page->rows);
        gbti_sort(gpu, by_histogram, sorted, page->rows);
        const size_t columns = range_count * args->outputs;
        gbti_grid grid = {dim3((uint32_t)columns, gbti_grid_for(gpu, page->rows, columns).blocks.x),
                          GBTI_BLOCK_THREADS, GBTI_MAX_RANGE_BINS * sizeof(gbti_gradient_sum)};
        gbti_launch(gpu, gbti_page_histograms_kernel, grid, *args, *page, sorted, histograms);
    }
}
