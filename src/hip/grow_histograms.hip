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
#define GBTI_ROW_PIECES (GBTI_TILE_BYTES / GBTI_PIECE_BYTES)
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

/* A thread's part of one row. */
template <typename Cell>
struct gbti_piece {
    static constexpr uint32_t size = GBTI_PIECE_BYTES / sizeof(Cell);

    const Cell *cells;
    uint4 words; /* the same, loaded */
    gbti_gradient gradient;

    /* A thread takes the same columns of every row, and at step k the cell k ^ twist. */
    static __device__ uint32_t first_column() {
        return threadIdx.x % GBTI_ROW_PIECES * size;
    }
    static __device__ uint32_t twist() {
        return threadIdx.x / GBTI_ROW_PIECES % size;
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

/* Adds to a shared sum. The result's top bit says whether it wrapped, which is when its sign ends
 * up unlike those of both terms. */
GBTI_DEVICE uint32_t gbti_add_to_shared(int32_t *sum, int32_t amount) {
    uint32_t before = atomicAdd(reinterpret_cast<uint32_t *>(sum), (uint32_t)amount);
    uint32_t after = before + (uint32_t)amount;
    return (after ^ before) & (after ^ (uint32_t)amount);
}

/* Returns which sums wrapped: two bits for each step, g's above h's, and the last step's lowest. */
template <typename Cell>
GBTI_DEVICE uint32_t gbti_add_to_tile(const gbti_tile_sums &sums, const gbti_piece<Cell> &piece,
                                      int32_t g, int32_t h) {
    /* Registers cannot be indexed at run time, so the words are put in the steps' order. */
    const uint32_t word_cells = piece.size / 4;
    uint32_t word_twist = piece.twist() / word_cells;
    uint4 a = piece.words;
    uint4 b = word_twist & 1 ? uint4{a.y, a.x, a.w, a.z} : a;
    uint4 c = word_twist & 2 ? uint4{b.z, b.w, b.x, b.y} : b;
    const uint32_t words[4] = {c.x, c.y, c.z, c.w};

    uint32_t wraps = 0;
    GBTI_UNROLL
    for (uint32_t step = 0; step < piece.size; step++) {
        uint32_t cell = step ^ piece.twist();
        uint32_t bin = (Cell)(words[step / word_cells] >> (cell % word_cells * 8 * sizeof(Cell)));
        uint32_t band_bin = sizeof(Cell) > 1 ? bin - sums.first_bin : bin;
        bool in_band = band_bin < gbti_tile_bins(sizeof(Cell));
        uint32_t place = band_bin * gbti_tile_columns(sizeof(Cell)) + piece.first_column() + cell;
        wraps = wraps << 1 | (in_band ? gbti_add_to_shared(&sums.g[place], g) : 0) >> 31;
        wraps = wraps << 1 | (in_band ? gbti_add_to_shared(&sums.h[place], h) : 0) >> 31;
    }
    return wraps;
}

/* Gives the histogram what the shared sums lost by wrapping. */
template <typename Cell>
GBTI_DEVICE void gbti_carry_wraps(const gbti_tile_sums &sums, const gbti_piece<Cell> &piece,
                                  gbti_pair added, uint32_t wraps) {
    const int64_t range = (int64_t)1 << 32;
    while (wraps != 0) {
        uint32_t bit = 31 - (uint32_t)__clz((int)wraps);
        wraps ^= 1u << bit;
        bool of_h = bit % 2 == 0;
        int64_t lost = (of_h ? added.h : added.g) < 0 ? -range : range;
        uint32_t cell = (piece.size - 1 - bit / 2) ^ piece.twist();
        gbti_add_to_histogram(sums, piece.first_column() + cell, piece.cells[cell],
                              {of_h ? 0 : lost, of_h ? lost : 0});
    }
}

/* What passes the tile by is added by the first band, for all. */
template <typename Cell>
GBTI_DEVICE void gbti_add_piece(const gbti_tile_sums &sums, const gbti_piece<Cell> &piece,
                                gbti_scales scales, bool tiled) {
    gbti_pair rest = gbti_quantise(piece.gradient, scales);
    if (tiled) {
        gbti_pair low = {(int32_t)rest.g, (int32_t)rest.h};
        uint32_t wraps = gbti_add_to_tile(sums, piece, (int32_t)low.g, (int32_t)low.h);
        gbti_carry_wraps(sums, piece, low, wraps);
        rest = gbti_pair_subtract(rest, low);
    }
    if (!gbti_pair_is_zero(rest) && sums.first_bin == 0) {
        GBTI_DO_NOT_UNROLL
        for (uint32_t cell = 0; cell < piece.size; cell++) {
            gbti_add_to_histogram(sums, piece.first_column() + cell, piece.cells[cell], rest);
        }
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

/* Some of a node's rows. The root needs no list, since it has every row. */
struct gbti_row_run {
    const uint32_t *list; /* or null */
    uint32_t begin, end;
};

/* Past its end a run repeats the last row, so that loads may run ahead. */
GBTI_DEVICE uint32_t gbti_run_row(gbti_row_run run, size_t entry) {
    uint32_t place = (uint32_t)gbti_min(entry, run.end - 1);
    return run.list ? run.list[place] : place;
}

template <typename Cell>
GBTI_DEVICE gbti_piece<Cell> gbti_load_piece(const gbti_growth &growth, size_t row, size_t offset) {
    const uint8_t *bytes = growth.table.cells + row * growth.table.row_bytes + offset;
    return {reinterpret_cast<const Cell *>(bytes), *reinterpret_cast<const uint4 *>(bytes),
            gbti_load_gradient(growth, row)};
}

/* While a row is added, the next is being loaded, and the number of the one after. */
template <typename Cell>
GBTI_DEVICE void gbti_sum_rows(const gbti_growth &growth, const gbti_tile_sums &sums,
                               gbti_row_run run) {
    const size_t stride = GBTI_SUM_THREADS / GBTI_ROW_PIECES;
    size_t column = (size_t)(sums.features - growth.features) + gbti_piece<Cell>::first_column();
    size_t offset = column * sizeof(Cell);
    size_t entry = (size_t)run.begin + threadIdx.x / GBTI_ROW_PIECES;
    bool tiled = run.end - run.begin >= GBTI_FEWEST_TILE_ROWS;
    if (column < growth.feature_count && entry < run.end) {
        gbti_scales scales = growth.progress->scales;
        uint32_t row_ahead = gbti_run_row(run, entry + stride);
        gbti_piece<Cell> next = gbti_load_piece<Cell>(growth, gbti_run_row(run, entry), offset);
        for (; entry < run.end; entry += stride) {
            gbti_piece<Cell> piece = next;
            next = gbti_load_piece<Cell>(growth, row_ahead, offset);
            row_ahead = gbti_run_row(run, entry + 2 * stride);
            gbti_add_piece(sums, piece, scales, tiled);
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
            gbti_sum_rows<Cell>(growth, sums, {id > 0 ? growth.listed_rows : nullptr, begin, end});
        }
        work = until;
    }
}
