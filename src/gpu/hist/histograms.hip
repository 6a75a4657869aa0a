/* Building the histograms of a batch of nodes from their listed rows.
 *
 * The work of all nodes is concatenated and divided evenly, so a block may get part of one node or
 * many whole nodes. blockIdx.y selects the part. blockIdx.x selects the tile and the output, so
 * that blocks that read the same rows run together. */

#define GBTI_MIN_BLOCK_WORK GBTI_TUNED(1024u, 64u)
#define GBTI_TILE_SHARED_BYTES (2 * GBTI_TILE_SUMS * sizeof(uint32_t))

/* Returns the node whose work range contains `work`. */
GBTI_DEVICE uint32_t gbti_node_at_work(const gbti_grow_args &args, gbti_node_range nodes,
                                       uint64_t work) {
    while (nodes.first + 1 < nodes.end) {
        uint32_t middle = nodes.first + (nodes.end - nodes.first) / 2;
        if (args.nodes[middle].work_begin <= work) {
            nodes.first = middle;
        } else {
            nodes.end = middle;
        }
    }
    return nodes.first;
}

GBTI_DEVICE void gbti_clear_tile() {
    const uint32_t zero = GBTI_SHARED_ZERO;
    for (size_t i : gbti_block_items(0, GBTI_TILE_SHARED_BYTES / sizeof(uint4))) {
        gbti_shared<uint4>()[i] = uint4{zero, zero, zero, zero};
    }
    __syncthreads();
}

template <typename Index>
GBTI_DEVICE void gbti_build_histogram_part(const gbti_grow_args &args,
                                           const gbti_histogram_task &task) {
    bool tiled = task.end - task.begin >= GBTI_MIN_TILE_ROWS;
    gbti_add_rows(Index(), args, task, tiled);
    if (tiled) {
        __syncthreads();
        gbti_flush_tile(Index(), args, task);
        __syncthreads();
    }
}

/* It must have no static shared memory, since the tile takes all that an AMD card has. */
template <typename Index>
GBTI_KERNEL void __launch_bounds__(GBTI_HISTOGRAM_THREADS, 2)
    gbti_build_histograms_kernel(gbti_grow_args args, gbti_node_batch batch,
                                 const gbti_tile *tiles) {
    gbti_histogram_task task;
    task.tile = tiles[blockIdx.x / args.config.leaf_size];
    task.features = args.features + task.tile.first_column;
    task.output = blockIdx.x % args.config.leaf_size;
    task.scales = args.scales[task.output];
    gbti_node_range nodes = gbti_batch_nodes(args, batch);
    if (nodes.first >= nodes.end) {
        return;
    }
    uint64_t batch_begin = args.nodes[nodes.first].work_begin;
    uint64_t batch_end = args.nodes[nodes.end - 1].work_end;
    uint64_t block_work =
        gbti_max(gbti_divide_up(batch_end - batch_begin, gridDim.y), GBTI_MIN_BLOCK_WORK);
    uint64_t work = batch_begin + blockIdx.y * block_work;
    uint64_t block_end = gbti_min(work + block_work, batch_end);
    if (work >= block_end) {
        return;
    }
    gbti_clear_tile();
    for (uint32_t id = gbti_node_at_work(args, nodes, work); work < block_end; id++) {
        const gbti_gpu_node *node = &args.nodes[id];
        uint64_t work_end = gbti_min(node->work_end, block_end);
        uint32_t rows = node->end - node->begin;
        task.list = id > 0 ? args.listed_rows : nullptr;
        task.begin = node->begin + (uint32_t)gbti_min(work - node->work_begin, rows);
        task.end = node->begin + (uint32_t)gbti_min(work_end - node->work_begin, rows);
        task.histogram =
            gbti_node_histograms(args, batch, nodes, id) + task.output * args.histogram_bins;
        gbti_build_histogram_part<Index>(args, task);
        work = work_end;
    }
}
