/* Sending rows down the growing tree.
 *
 * Rows are visited in their own order, which reads memory in long runs at any depth. Those that the
 * next histograms need are listed by node on the way. No count is needed ahead, since a child's
 * list fits in its parent's room, and the order within a list does not matter. */

#define GBTI_ROUTE_ROWS GBTI_TUNED(8u, 2u) /* for each thread at a time */

/* A block reserves places for this many children together, and for any more row by row. */
#define GBTI_COUNTED_CHILDREN GBTI_TUNED(2048u, 8u)

template <typename Cell>
GBTI_DEVICE uint32_t gbti_bin_of_row(const gbti_hip_bins &table, size_t row, uint32_t feature) {
    return reinterpret_cast<const Cell *>(table.cells + row * table.row_bytes)[feature];
}

GBTI_DEVICE bool gbti_bin_goes_right(const gbti_growth &growth, const gbti_gpu_fork &fork,
                                     uint32_t bin) {
    if (bin == fork.missing_bin) {
        return !fork.missing_left;
    }
    if (fork.categorical) {
        return gbti_has_bit(gbti_fork_set(growth, fork.left), bin);
    }
    return bin >= fork.left_bins;
}

/* Some rows of one thread, each taken a step down. They go in stages, so that the loads of a stage
 * are in flight together. */
template <typename Cell>
struct gbti_row_steps {
    size_t first_row;
    uint32_t nodes[GBTI_ROUTE_ROWS];
    bool moved[GBTI_ROUTE_ROWS];
    bool lighter[GBTI_ROUTE_ROWS];

    __device__ size_t row(uint32_t i) const {
        return first_row + i * GBTI_GROW_THREADS;
    }

    __device__ gbti_row_steps(const gbti_growth &growth, gbti_node_span level, size_t stretch)
        : first_row(stretch * GBTI_ROUTE_ROWS * GBTI_GROW_THREADS + threadIdx.x) {
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            nodes[i] = level.end > 1 && row(i) < growth.table.rows ? growth.row_nodes[row(i)] : 0;
        }
        gbti_gpu_fork forks[GBTI_ROUTE_ROWS];
        uint32_t bins[GBTI_ROUTE_ROWS];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            forks[i] = growth.forks[nodes[i]];
            moved[i] = forks[i].left && row(i) < growth.table.rows;
            bins[i] = moved[i] ? gbti_bin_of_row<Cell>(growth.table, row(i), forks[i].feature) : 0;
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
            bool right = gbti_bin_goes_right(growth, forks[i], bins[i]);
            nodes[i] = moved[i] ? forks[i].left + right : nodes[i];
            lighter[i] = right == forks[i].right_is_lighter;
        }
    }
};

GBTI_RULE size_t gbti_route_stretches(size_t rows) {
    return gbti_divide_up(rows, GBTI_ROUTE_ROWS * GBTI_GROW_THREADS);
}

/* Takes `count` places in a child's list, and returns the first. */
GBTI_DEVICE uint32_t gbti_reserve_places(const gbti_growth &growth, uint32_t id, uint32_t count) {
    gbti_gpu_node *node = &growth.nodes[id];
    bool is_left = id % 2 == 1;
    return is_left ? atomicAdd(&node->end, count) : atomicAdd(&node->begin, 0 - count) - count;
}

template <typename Cell>
GBTI_DEVICE void gbti_route_stretch(const gbti_growth &growth, gbti_node_span level,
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
        listed[i] = steps.moved[i] && (steps.lighter[i] || !subtracting);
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
GBTI_DEVICE void gbti_lay_out_work(const gbti_growth &growth, gbti_node_span children,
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
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, 4)
    gbti_route_kernel(gbti_growth growth, bool subtracting) {
    gbti_node_span level = growth.progress->level;
    gbti_node_span children = {level.end, gbti_left_child_of_split(growth.progress->splits)};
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

/* Takes the rows their last step, and adds their leaves to one column of the margins. */
template <typename Cell>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, 4)
    gbti_add_leaves_kernel(gbti_growth growth, float *margins, uint32_t outputs) {
    gbti_row_steps<Cell> steps(growth, growth.progress->level, blockIdx.x);
    float sums[GBTI_ROUTE_ROWS];
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
        float margin = steps.row(i) < growth.table.rows ? margins[steps.row(i) * outputs] : 0;
        sums[i] = margin + growth.leaf_values[steps.nodes[i]];
    }
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROUTE_ROWS; i++) {
        if (steps.row(i) < growth.table.rows) {
            margins[steps.row(i) * outputs] = sums[i];
        }
    }
}
