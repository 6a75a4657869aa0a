/* Summing the listed rows of a level into histograms.
 *
 * The nodes' work is laid end to end and cut into even shares, so a block may have a part of one
 * node or many whole ones. The grid's y is the share. Its x is the tile and the output, so that
 * blocks which read the same rows run together. */

#define GBTI_SMALLEST_SHARE GBTI_TUNED(1024u, 64u)
#define GBTI_TILE_SHARED_BYTES (2 * GBTI_TILE_SUMS * sizeof(uint32_t))

/* The first of `nodes` whose work goes past `work`. */
GBTI_DEVICE uint32_t gbti_node_at_work(const gbti_grow_args &growth, gbti_node_span nodes,
                                       uint64_t work) {
    while (nodes.first + 1 < nodes.end) {
        uint32_t middle = nodes.first + (nodes.end - nodes.first) / 2;
        if (growth.nodes[middle].work_begin <= work) {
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

template <typename Cell>
GBTI_DEVICE void gbti_sum_rows(const gbti_grow_args &growth, const gbti_summing &summing) {
    bool tiled = summing.end - summing.begin >= GBTI_FEWEST_TILE_ROWS;
    gbti_add_rows(Cell(), growth, summing, tiled);
    if (tiled) {
        __syncthreads();
        gbti_flush_tile(Cell(), growth, summing);
        __syncthreads();
    }
}

/* It has no static shared memory, as the tile takes all that an AMD card has. */
template <typename Cell>
GBTI_KERNEL void __launch_bounds__(GBTI_SUM_THREADS, 2)
    gbti_histograms_kernel(gbti_grow_args growth, gbti_node_batch batch, const gbti_tile *tiles) {
    gbti_summing summing;
    summing.tile = tiles[blockIdx.x / growth.config.leaf_size];
    summing.features = growth.features + summing.tile.first_column;
    summing.output = blockIdx.x % growth.config.leaf_size;
    summing.scales = growth.scales[summing.output];
    gbti_node_span nodes = gbti_batch_nodes(growth, batch);
    if (nodes.first >= nodes.end) {
        return;
    }
    uint64_t batch_begin = growth.nodes[nodes.first].work_begin;
    uint64_t batch_end = growth.nodes[nodes.end - 1].work_end;
    uint64_t share =
        gbti_max(gbti_divide_up(batch_end - batch_begin, gridDim.y), GBTI_SMALLEST_SHARE);
    uint64_t work = batch_begin + blockIdx.y * share;
    uint64_t share_end = gbti_min(work + share, batch_end);
    if (work >= share_end) {
        return;
    }
    gbti_clear_tile();
    for (uint32_t id = gbti_node_at_work(growth, nodes, work); work < share_end; id++) {
        const gbti_gpu_node *node = &growth.nodes[id];
        uint64_t until = gbti_min(node->work_end, share_end);
        uint32_t rows = node->end - node->begin;
        summing.list = id > 0 ? growth.listed_rows : nullptr;
        summing.begin = node->begin + (uint32_t)gbti_min(work - node->work_begin, rows);
        summing.end = node->begin + (uint32_t)gbti_min(until - node->work_begin, rows);
        summing.histogram =
            gbti_node_histograms(growth, batch, nodes, id) + summing.output * growth.histogram_bins;
        gbti_sum_rows<Cell>(growth, summing);
        work = until;
    }
}
