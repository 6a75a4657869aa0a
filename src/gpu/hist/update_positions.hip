/* Moving rows to the children of the nodes that were split, as XGBoost's UpdatePosition does.
 *
 * Rows are visited in table order, so memory is read sequentially at any depth. The same pass
 * lists, by node, the rows that the next histograms need. It needs no counts in advance, because
 * both children's lists fit in the parent's range and the order within a list does not matter. */

#define GBTI_ROWS_PER_THREAD GBTI_TUNED(4u, 2u) /* in one chunk */

#define GBTI_RESIDENT_ROW_BLOCKS 6u /* that a multiprocessor runs at once */

/* A block counts the rows of this many children in shared memory, and reserves their list entries
 * with one global atomic each. For further children it reserves row by row. */
#define GBTI_MAX_SHARED_COUNTERS GBTI_TUNED(2048u, 8u)

template <typename Index>
GBTI_KERNEL void gbti_copy_columns_kernel(gbti_grow_args args, uint8_t *bytes) {
    const gbti_packed_bins *table = &args.table;
    Index *columns = reinterpret_cast<Index *>(bytes);
    for (size_t row : gbti_grid_items(table->rows)) {
        const Index *indices =
            reinterpret_cast<const Index *>(table->dense + row * table->row_bytes);
        for (uint32_t feature = 0; feature < args.feature_count; feature++) {
            columns[feature * table->rows + row] = indices[feature];
        }
    }
}

/* Returns the row's bin index for the split feature. */
template <typename Index>
GBTI_DEVICE uint32_t gbti_bin_of_row(Index, const gbti_grow_args &args, size_t row,
                                     const gbti_gpu_split_condition &condition) {
    const uint8_t *indices = args.columns ? args.columns : args.table.dense;
    size_t row_stride = args.columns ? sizeof(Index) : args.table.row_bytes;
    size_t column_stride = sizeof(Index) * (args.columns ? args.table.rows : 1);
    return *reinterpret_cast<const Index *>(indices + row * row_stride +
                                            condition.feature * column_stride);
}

GBTI_DEVICE uint32_t gbti_bin_of_row(gbti_sparse_layout, const gbti_grow_args &args, size_t row,
                                     const gbti_gpu_split_condition &condition) {
    const size_t *starts = args.table.row_starts + row;
    const uint32_t *bins = args.table.entry_bins + starts[0];
    uint32_t count = (uint32_t)(starts[1] - starts[0]);
    uint32_t first_bin = (uint32_t)args.features[condition.feature].first_bin;
    uint32_t entry = gbti_lower_bound(bins, 0, count, first_bin);
    return entry < count ? (uint32_t)gbti_min(bins[entry] - first_bin, condition.missing_bin)
                         : condition.missing_bin;
}

/* Moves one thread's rows down a level. The work is in stages, so that the loads of all its rows
 * are in flight together. */
template <typename Index>
struct gbti_row_moves {
    size_t first_row;
    uint32_t nodes[GBTI_ROWS_PER_THREAD];
    bool moved[GBTI_ROWS_PER_THREAD];
    bool lighter[GBTI_ROWS_PER_THREAD];
    bool kept[GBTI_ROWS_PER_THREAD];

    __device__ size_t row(uint32_t i) const {
        return first_row + i * GBTI_GROW_THREADS;
    }

    __device__ gbti_row_moves(const gbti_grow_args &args, gbti_node_range level, size_t chunk)
        : first_row(chunk * GBTI_ROWS_PER_THREAD * GBTI_GROW_THREADS + threadIdx.x) {
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            bool exists = row(i) < args.table.rows;
            nodes[i] = exists && level.end > 1 ? args.row_nodes[row(i)] : 0;
            kept[i] = exists && (!args.kept_rows || args.kept_rows[row(i)]);
        }
        gbti_gpu_split_condition conditions[GBTI_ROWS_PER_THREAD];
        uint32_t bins[GBTI_ROWS_PER_THREAD];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            conditions[i] = args.conditions[nodes[i]];
            moved[i] = conditions[i].left && row(i) < args.table.rows;
            bins[i] = moved[i] ? gbti_bin_of_row(Index(), args, row(i), conditions[i]) : 0;
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            bool right = gbti_bin_goes_right(args, conditions[i], bins[i]);
            nodes[i] = moved[i] ? conditions[i].left + right : nodes[i];
            lighter[i] = right == conditions[i].right_is_lighter;
        }
    }
};

GBTI_HOST_DEVICE size_t gbti_row_chunk_count(size_t rows) {
    return gbti_divide_up(rows, GBTI_ROWS_PER_THREAD * GBTI_GROW_THREADS);
}

/* Reserves `count` entries in a child's list, and returns the first. */
GBTI_DEVICE uint32_t gbti_reserve_list_entries(const gbti_grow_args &args, uint32_t id,
                                               uint32_t count) {
    gbti_gpu_node *node = &args.nodes[id];
    return gbti_is_left_child(id) ? atomicAdd(&node->end, count)
                                  : atomicAdd(&node->begin, 0 - count) - count;
}

template <typename Index>
GBTI_DEVICE void gbti_update_chunk_positions(const gbti_grow_args &args, gbti_node_range level,
                                             uint32_t counter_count, bool subtracting,
                                             size_t chunk) {
    __shared__ uint32_t offsets[GBTI_MAX_SHARED_COUNTERS];
    for (size_t child : gbti_block_items(0, counter_count)) {
        offsets[child] = 0;
    }
    gbti_row_moves<Index> moves(args, level, chunk);
    __syncthreads();

    bool listed[GBTI_ROWS_PER_THREAD];
    uint32_t ranks[GBTI_ROWS_PER_THREAD];
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
        uint32_t child = moves.nodes[i] - level.end;
        listed[i] = moves.moved[i] && moves.kept[i] && (moves.lighter[i] || !subtracting);
        ranks[i] = listed[i] && child < counter_count ? atomicAdd(&offsets[child], 1u) : 0;
        if (moves.moved[i]) {
            args.row_nodes[moves.row(i)] = moves.nodes[i];
        }
    }
    __syncthreads();
    for (size_t child : gbti_block_items(0, counter_count)) {
        if (offsets[child] > 0) {
            offsets[child] =
                gbti_reserve_list_entries(args, level.end + (uint32_t)child, offsets[child]);
        }
    }
    __syncthreads();
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
        uint32_t child = moves.nodes[i] - level.end;
        if (listed[i]) {
            uint32_t position = child < counter_count
                                    ? offsets[child] + ranks[i]
                                    : gbti_reserve_list_entries(args, moves.nodes[i], 1);
            args.listed_rows[position] = (uint32_t)moves.row(i);
        }
    }
    __syncthreads();
}

/* Gives each child its range of the histogram work, by a prefix sum of the costs. A child whose
 * rows were not listed gets the rest of the parent's range of listed_rows. */
GBTI_DEVICE void gbti_assign_work_ranges(const gbti_grow_args &args, gbti_node_range children,
                                         bool subtracting) {
    uint64_t done = 0;
    for (size_t first = children.first; first < children.end; first += 2 * blockDim.x) {
        size_t left = first + 2 * threadIdx.x;
        uint64_t costs[2] = {0, 0};
        for (uint32_t side = 0; side < 2 && left < children.end; side++) {
            const gbti_gpu_node *node = &args.nodes[left + side];
            costs[side] = gbti_histogram_cost(node->end - node->begin);
        }
        const uint64_t *prefix = gbti_block_prefix_sums(costs[0] + costs[1]);
        if (left < children.end) {
            gbti_gpu_node *pair = &args.nodes[left];
            pair[0].work_begin = done + prefix[threadIdx.x];
            pair[0].work_end = pair[0].work_begin + costs[0];
            pair[1].work_begin = pair[0].work_end;
            pair[1].work_end = pair[1].work_begin + costs[1];
            if (subtracting && pair[0].sibling_slot) {
                pair[0].end = pair[1].begin;
            } else if (subtracting) {
                pair[1].begin = pair[0].end;
            }
        }
        done += prefix[blockDim.x];
    }
}

/* Advances to the next level, which is empty if nothing was split. */
template <typename Index>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, GBTI_RESIDENT_ROW_BLOCKS)
    gbti_update_positions_kernel(gbti_grow_args args, bool subtracting) {
    gbti_node_range level = args.progress->level;
    gbti_node_range children = {level.end, (uint32_t)gbti_nodes_for_splits(args.progress->splits)};
    uint32_t counter_count =
        (uint32_t)gbti_min(children.end - children.first, GBTI_MAX_SHARED_COUNTERS);
    size_t chunks = counter_count > 0 ? gbti_row_chunk_count(args.table.rows) : 0;
    for (size_t chunk = blockIdx.x; chunk < chunks; chunk += gridDim.x) {
        gbti_update_chunk_positions<Index>(args, level, counter_count, subtracting, chunk);
    }
    if (gbti_is_last_block(&args.progress->finished_blocks, gridDim.x)) {
        gbti_assign_work_ranges(args, children, subtracting);
        if (threadIdx.x == 0) {
            args.progress->level = children;
        }
    }
}

/* Moves the rows through the last level of splits, and adds their leaf values to the margins.
 * `stride` is the number of margins in a row. */
template <typename Index>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS)
    gbti_add_leaves_kernel(gbti_grow_args args, float *margins, size_t stride) {
    gbti_row_moves<Index> moves(args, args.progress->level, blockIdx.x);
    const size_t outputs = args.config.leaf_size;
    for (size_t output = 0; output < outputs; output++) {
        float sums[GBTI_ROWS_PER_THREAD];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            bool exists = moves.row(i) < args.table.rows;
            float margin = exists ? margins[moves.row(i) * stride + output] : 0;
            sums[i] = margin + args.leaf_values[moves.nodes[i] * outputs + output];
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            if (moves.row(i) < args.table.rows) {
                margins[moves.row(i) * stride + output] = sums[i];
            }
        }
    }
}
