/* Summing the listed rows of a level into histograms.
 *
 * A block serves one tile of the table, 32 bytes of each row, and an even share of the level's
 * work, which may span many nodes. It sums a node in shared memory and then flushes the sums.
 *
 * A shared sum has 32 bits, since wider atomics are slow there. What it cannot hold, a wrap or the
 * high part of an outlier, is rare and goes straight to the 64-bit histogram. Each column has a
 * bank of its own, and the lanes of a wave walk their rows' columns in different orders, so that
 * no two meet in one. */

#define GBTI_SUM_THREADS GBTI_TUNED(512u, 128u)
#define GBTI_TILE_BYTES 32u
#define GBTI_PIECE_BYTES 16u /* what a thread takes of a row */
#define GBTI_TILE_SUMS 8192u /* of g, and as many of h: 64 KiB */
#define GBTI_FEWEST_TILE_ROWS GBTI_TUNED(48u, 8u)
#define GBTI_SMALLEST_SHARE GBTI_TUNED(1024u, 64u)

/* Two-byte columns with more bins than a tile holds take several tiles, each for a band of bins. */
struct gbti_tile {
    uint32_t first_column;
    uint32_t first_bin;
};

GBTI_RULE uint32_t gbti_tile_columns(size_t cell_bytes) {
    return GBTI_TILE_BYTES / (uint32_t)cell_bytes;
}

GBTI_RULE uint32_t gbti_tile_bins(size_t cell_bytes) {
    return GBTI_TILE_SUMS / gbti_tile_columns(cell_bytes);
}

/* One node's sums for one tile. */
struct gbti_tile_sums {
    int32_t *g, *h; /* shared; by bin and then by column */
    gbti_pair *histogram;
    const gbti_gpu_feature *features; /* from the tile's first on */
    uint32_t first_bin;
};

/* Cells of one row. A thread's step k takes the cell k ^ twist. The words are put in that order
 * ahead, since registers cannot be indexed at run time. */
template <typename Cell>
struct gbti_piece {
    static constexpr uint32_t cells = GBTI_PIECE_BYTES / sizeof(Cell);
    static constexpr uint32_t word_cells = sizeof(uint32_t) / sizeof(Cell);

    uint32_t words[4];
    uint32_t twist;

    __device__ gbti_piece(uint4 loaded, uint32_t twist_) : twist(twist_) {
        uint32_t word_twist = twist / word_cells;
        uint4 a = word_twist & 1 ? uint4{loaded.y, loaded.x, loaded.w, loaded.z} : loaded;
        uint4 b = word_twist & 2 ? uint4{a.z, a.w, a.x, a.y} : a;
        words[0] = b.x;
        words[1] = b.y;
        words[2] = b.z;
        words[3] = b.w;
    }
    __device__ uint32_t bin(uint32_t step) const {
        uint32_t shift = (step ^ twist) % word_cells * 8 * (uint32_t)sizeof(Cell);
        return (Cell)(words[step / word_cells] >> shift);
    }
};

/* Missing values and a row's padding have no bin, and are dropped here. */
GBTI_DEVICE void gbti_add_to_histogram(const gbti_tile_sums &sums, uint32_t column, uint32_t bin,
                                       gbti_pair amount) {
    const gbti_gpu_feature *feature = &sums.features[column];
    if (bin < feature->bins) {
        gbti_atomic_add_pair(&sums.histogram[feature->first_bin + bin], amount);
    }
}

/* Adds to a shared sum, and returns whether it wrapped. */
GBTI_DEVICE bool gbti_add_wraps(int32_t *sum, int32_t amount) {
    uint32_t before = atomicAdd(reinterpret_cast<uint32_t *>(sum), (uint32_t)amount);
    int32_t after = (int32_t)(before + (uint32_t)amount);
    return (after < (int32_t)before) != (amount < 0);
}

GBTI_DEVICE int64_t gbti_lost_by_wrap(bool wrapped, int32_t amount) {
    const int64_t range = (int64_t)1 << 32;
    if (!wrapped) {
        return 0;
    }
    return amount < 0 ? -range : range;
}

template <typename Cell>
GBTI_DEVICE void gbti_add_to_tile(const gbti_tile_sums &sums, const gbti_piece<Cell> &piece,
                                  uint32_t first_column, int32_t g, int32_t h) {
    GBTI_UNROLL
    for (uint32_t step = 0; step < piece.cells; step++) {
        uint32_t column = first_column + (step ^ piece.twist);
        uint32_t band_bin = piece.bin(step) - (sizeof(Cell) > 1 ? sums.first_bin : 0);
        if (band_bin >= gbti_tile_bins(sizeof(Cell))) {
            continue;
        }
        uint32_t place = band_bin * gbti_tile_columns(sizeof(Cell)) + column;
        bool g_wrapped = gbti_add_wraps(&sums.g[place], g);
        bool h_wrapped = gbti_add_wraps(&sums.h[place], h);
        if (g_wrapped || h_wrapped) {
            gbti_pair lost = {gbti_lost_by_wrap(g_wrapped, g), gbti_lost_by_wrap(h_wrapped, h)};
            gbti_add_to_histogram(sums, column, piece.bin(step), lost);
        }
    }
}

/* Passes the tile by. The first band does so for all. */
template <typename Cell>
GBTI_DEVICE void gbti_add_directly(const gbti_tile_sums &sums, const uint8_t *piece,
                                   uint32_t first_column, gbti_pair amount) {
    if (sums.first_bin > 0) {
        return;
    }
    const Cell *cells = reinterpret_cast<const Cell *>(piece);
    for (uint32_t cell = 0; cell < gbti_piece<Cell>::cells; cell++) {
        gbti_add_to_histogram(sums, first_column + cell, cells[cell], amount);
    }
}

/* Moves the shared sums to the histogram. Four lanes fill one memory sector. */
template <typename Cell>
GBTI_DEVICE void gbti_flush_tile(const gbti_tile_sums &sums) {
    const uint32_t columns = gbti_tile_columns(sizeof(Cell));
    bool of_h = threadIdx.x % 2;
    uint32_t column = threadIdx.x / 4 % columns;
    uint32_t first = threadIdx.x / 2 % 2 + 2 * (threadIdx.x / 4 / columns);
    gbti_gpu_feature feature = sums.features[column];
    uint32_t bins = feature.bins > sums.first_bin ? feature.bins - sums.first_bin : 0;
    bins = (uint32_t)gbti_min(bins, gbti_tile_bins(sizeof(Cell)));
    int32_t *shared = (of_h ? sums.h : sums.g) + column;
    for (uint32_t bin = first; bin < bins; bin += GBTI_SUM_THREADS / 2 / columns) {
        int64_t sum = shared[bin * columns];
        if (sum != 0) {
            gbti_pair *total = &sums.histogram[feature.first_bin + sums.first_bin + bin];
            gbti_atomic_add(of_h ? &total->h : &total->g, sum);
            shared[bin * columns] = 0;
        }
    }
}

/* Sums the rows from `begin` to before `end` of `list`. The root has none: it has every row. */
template <typename Cell>
GBTI_DEVICE void gbti_sum_rows(const gbti_growth &growth, const gbti_tile_sums &sums,
                               const uint32_t *list, uint32_t begin, uint32_t end) {
    const uint32_t row_pieces = GBTI_TILE_BYTES / GBTI_PIECE_BYTES;
    uint32_t first_column = threadIdx.x % row_pieces * gbti_piece<Cell>::cells;
    uint32_t twist = threadIdx.x / row_pieces % gbti_piece<Cell>::cells;
    size_t offset = ((size_t)(sums.features - growth.features) + first_column) * sizeof(Cell);
    size_t first = offset < growth.table.row_bytes ? (size_t)begin + threadIdx.x / row_pieces : end;
    bool tiled = end - begin >= GBTI_FEWEST_TILE_ROWS;
    gbti_scales scales = growth.progress->scales;

    for (size_t entry = first; entry < end; entry += GBTI_SUM_THREADS / row_pieces) {
        size_t row = list ? list[entry] : entry;
        const uint8_t *cells = growth.table.cells + row * growth.table.row_bytes + offset;
        gbti_piece<Cell> piece(*reinterpret_cast<const uint4 *>(cells), twist);
        gbti_pair rest = gbti_quantise(growth.gradients[row], scales);
        if (tiled) {
            gbti_pair low = {(int32_t)rest.g, (int32_t)rest.h};
            gbti_add_to_tile(sums, piece, first_column, (int32_t)low.g, (int32_t)low.h);
            rest = gbti_pair_subtract(rest, low);
        }
        if (!gbti_pair_is_zero(rest)) {
            gbti_add_directly<Cell>(sums, cells, first_column, rest);
        }
    }
    if (tiled) {
        __syncthreads();
        gbti_flush_tile<Cell>(sums);
        __syncthreads();
    }
}

/* The first of `nodes` whose work goes past `work`. */
GBTI_DEVICE uint32_t gbti_node_at_work(const gbti_growth &growth, gbti_node_span nodes,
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

/* The grid's x is the tile, so that blocks which read the same rows run together, and its y is the
 * share. It has no static shared memory, as the tile takes all that an AMD card has. */
template <typename Cell>
GBTI_KERNEL void __launch_bounds__(GBTI_SUM_THREADS, 2)
    gbti_histograms_kernel(gbti_growth growth, gbti_batch batch, const gbti_tile *tiles) {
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

    for (size_t i : gbti_block_items(0, 2 * GBTI_TILE_SUMS * sizeof(int32_t) / sizeof(uint4))) {
        gbti_shared<uint4>()[i] = uint4{0, 0, 0, 0};
    }
    __syncthreads();
    gbti_tile tile = tiles[blockIdx.x];
    int32_t *shared = gbti_shared<int32_t>();
    gbti_tile_sums sums = {shared, shared + GBTI_TILE_SUMS, nullptr,
                           growth.features + tile.first_column, tile.first_bin};

    for (uint32_t id = gbti_node_at_work(growth, nodes, work); work < share_end; id++) {
        const gbti_gpu_node *node = &growth.nodes[id];
        uint64_t until = gbti_min(node->work_end, share_end);
        uint32_t rows = node->end - node->begin;
        uint32_t begin = node->begin + (uint32_t)gbti_min(work - node->work_begin, rows);
        uint32_t end = node->begin + (uint32_t)gbti_min(until - node->work_begin, rows);
        if (begin < end) {
            sums.histogram = gbti_node_histogram(growth, batch, nodes, id);
            gbti_sum_rows<Cell>(growth, sums, id > 0 ? growth.listed_rows : nullptr, begin, end);
        }
        work = until;
    }
}
