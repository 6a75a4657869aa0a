/* Sending rows down the growing tree.
 *
 * Rows are visited in their own order, which reads memory in long runs at any depth. Those that the
 * next histograms need are listed by node on the way. No count is needed ahead, since a child's
 * list fits in its parent's room, and the order within a list does not matter. */

#define GBTI_ROUTE_ROWS GBTI_TUNED(4u, 2u) /* for each thread at a time */

#define GBTI_ROW_BLOCKS 6u /* that a processor holds at once */

/* A block reserves places for this many children together, and for any more row by row. */
#define GBTI_COUNTED_CHILDREN GBTI_TUNED(2048u, 8u)

template <typename Cell>
GBTI_KERNEL void gbti_copy_columns_kernel(gbti_grow_args growth, uint8_t *bytes) {
    const gbti_hip_bins *table = &growth.table;
    Cell *columns = reinterpret_cast<Cell *>(bytes);
    for (size_t row : gbti_grid_items(table->rows)) {
        const Cell *cells = reinterpret_cast<const Cell *>(table->cells + row * table->row_bytes);
        for (uint32_t feature = 0; feature < growth.feature_count; feature++) {
            columns[feature * table->rows + row] = cells[feature];
        }
    }
}

/* A row's bin of the feature that a fork tests. */
template <typename Cell>
GBTI_DEVICE uint32_t gbti_bin_of_row(Cell, const gbti_grow_args &growth, size_t row,
                                     const gbti_gpu_fork &fork) {
    const uint8_t *cells = growth.columns ? growth.columns : growth.table.cells;
    size_t row_stride = growth.columns ? sizeof(Cell) : growth.table.row_bytes;
    size_t column_stride = sizeof(Cell) * (growth.columns ? growth.table.rows : 1);
    return *reinterpret_cast<const Cell *>(cells + row * row_stride + fork.feature * column_stride);
}

GBTI_DEVICE uint32_t gbti_bin_of_row(gbti_sparse_cells, const gbti_grow_args &growth, size_t row,
                                     const gbti_gpu_fork &fork) {
    const size_t *starts = growth.table.row_starts + row;
    const uint32_t *bins = growth.table.entry_bins + starts[0];
    uint32_t count = (uint32_t)(starts[1] - starts[0]);
    uint32_t first_bin = (uint32_t)growth.features[fork.feature].first_bin;
    uint32_t entry = gbti_lower_bound(bins, 0, count, first_bin);
    return entry < count ? (uint32_t)gbti_min(bins[entry] - first_bin, fork.missing_bin)
                         : fork.missing_bin;
}

/* Some rows of one thread, each taken a step down. They go in stages, so that the loads of a stage
 * are in flight together. */
template <typename Cell>
struct gbti_row_steps {
    size_t first_row;
    uint32_t nodes[GBTI_ROUTE_ROWS];
    bool moved[GBTI_ROUTE_ROWS];
    bool lighter[GBTI_ROUTE_ROWS];
    bool kept[GBTI_ROUTE_ROWS];

    __device__ size_t row(uint32_t i) const {
        return first_row + i * GBTI_GROW_THREADS;
    }

    __device__ gbti_row_steps(const gbti_grow_args &growth, gbti_node_span level, size_t stretch)
        : first_row(stretch * GBTI_ROUTE_ROWS * GBTI_GROW_THREADS + threadIdx.x) {
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            bool exists = row(i) < growth.table.rows;
            nodes[i] = exists && level.end > 1 ? growth.row_nodes[row(i)] : 0;
            kept[i] = exists && (!growth.kept_rows || growth.kept_rows[row(i)]);
        }
        gbti_gpu_fork forks[GBTI_ROUTE_ROWS];
        uint32_t bins[GBTI_ROUTE_ROWS];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            forks[i] = growth.forks[nodes[i]];
            moved[i] = forks[i].left && row(i) < growth.table.rows;
            bins[i] = moved[i] ? gbti_bin_of_row(Cell(), growth, row(i), forks[i]) : 0;
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            bool right = gbti_bin_goes_right(growth, forks[i], bins[i]);
            nodes[i] = moved[i] ? forks[i].left + right : nodes[i];
            lighter[i] = right == forks[i].right_is_lighter;
        }
    }
};

GBTI_HOST_DEVICE size_t gbti_route_stretches(size_t rows) {
    return gbti_divide_up(rows, GBTI_ROUTE_ROWS * GBTI_GROW_THREADS);
}

/* Takes `count` places in a child's list, and returns the first. */
GBTI_DEVICE uint32_t gbti_reserve_places(const gbti_grow_args &growth, uint32_t id,
                                         uint32_t count) {
    gbti_gpu_node *node = &growth.nodes[id];
    return gbti_is_left_child(id) ? atomicAdd(&node->end, count)
                                  : atomicAdd(&node->begin, 0 - count) - count;
}

template <typename Cell>
GBTI_DEVICE void gbti_route_stretch(const gbti_grow_args &growth, gbti_node_span level,
                                    uint32_t counted, bool subtracting, size_t stretch) {
    __shared__ uint32_t places[GBTI_COUNTED_CHILDREN];
    for (size_t child : gbti_block_items(0, counted)) {
        places[child] = 0;
    }
    gbti_row_steps<Cell> steps(growth, level, stretch);
    __syncthreads();

    bool listed[GBTI_ROUTE_ROWS];
    uint32_t ranks[GBTI_ROUTE_ROWS];
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
        uint32_t child = steps.nodes[i] - level.end;
        listed[i] = steps.moved[i] && steps.kept[i] && (steps.lighter[i] || !subtracting);
        ranks[i] = listed[i] && child < counted ? atomicAdd(&places[child], 1u) : 0;
        if (steps.moved[i]) {
            growth.row_nodes[steps.row(i)] = steps.nodes[i];
        }
    }
    __syncthreads();
    for (size_t child : gbti_block_items(0, counted)) {
        if (places[child] > 0) {
            places[child] = gbti_reserve_places(growth, level.end + (uint32_t)child, places[child]);
        }
    }
    __syncthreads();
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
        uint32_t child = steps.nodes[i] - level.end;
        if (listed[i]) {
            uint32_t place = child < counted ? places[child] + ranks[i]
                                             : gbti_reserve_places(growth, steps.nodes[i], 1);
            growth.listed_rows[place] = (uint32_t)steps.row(i);
        }
    }
    __syncthreads();
}

/* Lays the work of the listed children end to end. A child that was not listed gets the room that
 * its sibling left. */
GBTI_DEVICE void gbti_lay_out_work(const gbti_grow_args &growth, gbti_node_span children,
                                   bool subtracting) {
    uint64_t done = 0;
    for (size_t first = children.first; first < children.end; first += 2 * blockDim.x) {
        size_t left = first + 2 * threadIdx.x;
        uint64_t works[2] = {0, 0};
        for (uint32_t side = 0; side < 2 && left < children.end; side++) {
            const gbti_gpu_node *node = &growth.nodes[left + side];
            works[side] = gbti_summing_work(node->end - node->begin);
        }
        const uint64_t *before = gbti_sums_before(works[0] + works[1]);
        if (left < children.end) {
            gbti_gpu_node *pair = &growth.nodes[left];
            pair[0].work_begin = done + before[threadIdx.x];
            pair[0].work_end = pair[0].work_begin + works[0];
            pair[1].work_begin = pair[0].work_end;
            pair[1].work_end = pair[1].work_begin + works[1];
            if (subtracting && pair[0].donor_slot) {
                pair[0].end = pair[1].begin;
            } else if (subtracting) {
                pair[1].begin = pair[0].end;
            }
        }
        done += before[blockDim.x];
    }
}

/* Moves on to the next level, which is empty if nothing was split. */
template <typename Cell>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, GBTI_ROW_BLOCKS)
    gbti_route_kernel(gbti_grow_args growth, bool subtracting) {
    gbti_node_span level = growth.progress->level;
    gbti_node_span children = {level.end, (uint32_t)gbti_nodes_after(growth.progress->splits)};
    uint32_t counted = (uint32_t)gbti_min(children.end - children.first, GBTI_COUNTED_CHILDREN);
    size_t stretches = counted > 0 ? gbti_route_stretches(growth.table.rows) : 0;
    for (size_t stretch = blockIdx.x; stretch < stretches; stretch += gridDim.x) {
        gbti_route_stretch<Cell>(growth, level, counted, subtracting, stretch);
    }
    if (gbti_finishes_last(&growth.progress->finished_blocks, gridDim.x)) {
        gbti_lay_out_work(growth, children, subtracting);
        if (threadIdx.x == 0) {
            growth.progress->level = children;
        }
    }
}

/* Takes the rows their last step, and adds their leaves to the margins, whose rows are `stride`
 * apart. */
template <typename Cell>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS)
    gbti_add_leaves_kernel(gbti_grow_args growth, float *margins, size_t stride) {
    gbti_row_steps<Cell> steps(growth, growth.progress->level, blockIdx.x);
    const size_t outputs = growth.config.leaf_size;
    for (size_t output = 0; output < outputs; output++) {
        float sums[GBTI_ROUTE_ROWS];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            bool exists = steps.row(i) < growth.table.rows;
            float margin = exists ? margins[steps.row(i) * stride + output] : 0;
            sums[i] = margin + growth.leaf_values[steps.nodes[i] * outputs + output];
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            if (steps.row(i) < growth.table.rows) {
                margins[steps.row(i) * stride + output] = sums[i];
            }
        }
    }
}
