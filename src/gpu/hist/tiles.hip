/* How a block adds some of a node's rows to its histogram: in a tile of shared sums, which it then
 * flushes.
 *
 * A shared sum has 32 bits, since wider atomics are slow there. What it cannot hold, a wrap or the
 * high part of an outlier, is rare and goes straight to the 64-bit histogram.
 *
 * A dense table's tile covers 32 bytes of each row. Each column has a bank of its own, and the
 * lanes of a wave walk their rows' columns in different orders, so that no two meet in one. */

#define GBTI_SUM_THREADS GBTI_TUNED(512u, 128u)
#define GBTI_TILE_SUMS 8192u /* of g, and then as many of h: 64 KiB */
#define GBTI_TILE_BYTES 32u
#define GBTI_PIECE_BYTES 16u /* what a thread takes of a row */
#define GBTI_ROW_PIECES (GBTI_TILE_BYTES / GBTI_PIECE_BYTES)
#define GBTI_FEWEST_TILE_ROWS GBTI_TUNED(48u, 8u)

/* A shared sum starts in the middle of its range, as far from a wrap as can be. */
#define GBTI_SHARED_ZERO 0x80000000u

/* Two-byte columns with more bins than a tile holds take several tiles, each for a band of bins. */
struct gbti_tile {
    uint32_t first_column;
    uint32_t first_bin;
};

GBTI_HOST_DEVICE uint32_t gbti_tile_columns(size_t index_bytes) {
    return GBTI_TILE_BYTES / (uint32_t)index_bytes;
}

GBTI_HOST_DEVICE uint32_t gbti_tile_bins(size_t index_bytes) {
    return GBTI_TILE_SUMS / gbti_tile_columns(index_bytes);
}

/* What a block is summing: some rows of one node, for one output. */
struct gbti_summing {
    gbti_tile tile;
    const gbti_gpu_feature *features; /* the tile's own */
    uint32_t output;
    gbti_scales scales;
    gbti_gradient_sum *histogram;
    const uint32_t *list; /* null for the root, which has every row */
    uint32_t begin, end;
};

/* Past its end the list repeats the last row, so that loads may run ahead. */
GBTI_DEVICE uint32_t gbti_listed_row(const gbti_summing &summing, size_t entry) {
    uint32_t place = (uint32_t)gbti_min(entry, summing.end - 1);
    return summing.list ? summing.list[place] : place;
}

/* Adds to the shared sum that starts at `byte`, and shifts the carry into `carries`. An amount
 * below 0 carries unless the sum wraps, and any other only if it does. */
GBTI_DEVICE uint32_t gbti_add_to_shared(uint32_t byte, int32_t amount, uint32_t carries) {
    uint32_t *sum = reinterpret_cast<uint32_t *>(gbti_shared<uint8_t>() + byte);
    uint32_t before = atomicAdd(sum, (uint32_t)amount);
#ifdef __CUDA_ARCH__
    /* nvcc makes twice as many instructions of the plain form, and they bound the kernel. */
    asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, %1;" : "+r"(before), "+r"(carries) : "r"(amount));
    return carries;
#else
    return 2 * carries + (before + (uint32_t)amount < before);
#endif
}

GBTI_DEVICE int64_t gbti_lost_by_wrap(int32_t amount) {
    const int64_t range = (int64_t)1 << 32;
    return amount < 0 ? -range : range;
}

GBTI_DEVICE void gbti_flush_sum(uint32_t place, bool of_h, gbti_gradient_sum *total) {
    uint32_t *sum = gbti_shared<uint32_t>() + of_h * GBTI_TILE_SUMS + place;
    if (*sum != GBTI_SHARED_ZERO) {
        gbti_atomic_add(of_h ? &total->h : &total->g, (int64_t)*sum - GBTI_SHARED_ZERO);
        *sum = GBTI_SHARED_ZERO;
    }
}

template <typename Cell>
GBTI_DEVICE uint32_t gbti_cell_of_word(uint32_t word, uint32_t index) {
#ifdef __CUDA_ARCH__
    if (sizeof(Cell) == 1) {
        return __byte_perm(word, 0, 0x4440 + index); /* one instruction in place of two */
    }
#endif
    return (Cell)(word >> (index * 8 * sizeof(Cell)));
}

/* A thread's part of one row. */
template <typename Cell>
struct gbti_piece {
    static constexpr uint32_t size = GBTI_PIECE_BYTES / sizeof(Cell);
    static constexpr uint32_t word_cells = size / 4;

    uint4 words;
    gbti_gradient_pair gradient;

    /* A thread takes the same columns of every row, but in an order that its twist decides. */
    static __device__ uint32_t first_column() {
        return threadIdx.x % GBTI_ROW_PIECES * size;
    }
    static __device__ uint32_t twist() {
        return threadIdx.x / GBTI_ROW_PIECES % size;
    }
    static __device__ uint32_t cell_at(uint32_t step) {
        return ((step ^ twist()) & ~(word_cells - 1)) | ((step + twist()) & (word_cells - 1));
    }

    __device__ uint32_t bin(uint32_t cell) const {
        uint32_t word = cell / word_cells;
        uint2 half = word & 2 ? uint2{words.z, words.w} : uint2{words.x, words.y};
        return gbti_cell_of_word<Cell>(word & 1 ? half.y : half.x, cell % word_cells);
    }

    /* The words with their cells in that order, since registers cannot be indexed at run time. */
    __device__ void put_in_order(uint32_t ordered[4]) const {
        uint32_t word_twist = twist() / word_cells;
        uint4 a = word_twist & 1 ? uint4{words.y, words.x, words.w, words.z} : words;
        uint4 b = word_twist & 2 ? uint4{a.z, a.w, a.x, a.y} : a;
        const uint32_t swapped[4] = {b.x, b.y, b.z, b.w};
        uint32_t turn = twist() % word_cells * 8 * (uint32_t)sizeof(Cell);
        for (int i = 0; i < 4; i++) {
            ordered[i] = swapped[i] >> turn | swapped[i] << ((32 - turn) % 32);
        }
    }
};

template <typename Cell>
GBTI_DEVICE gbti_piece<Cell> gbti_load_piece(const gbti_grow_args &growth,
                                             const gbti_summing &summing, size_t row,
                                             uint32_t column) {
    const uint8_t *cells = growth.table.cells + row * growth.table.row_bytes;
    return {*reinterpret_cast<const uint4 *>(cells + column * sizeof(Cell)),
            gbti_load_gradient(growth, summing.output, row)};
}

/* The histogram's bin for a cell; null for a missing value, and for a row's padding. */
template <typename Cell>
GBTI_DEVICE gbti_gradient_sum *gbti_bin_of_cell(const gbti_summing &summing,
                                                const gbti_piece<Cell> &piece, uint32_t cell) {
    gbti_gpu_feature feature = gbti_load_as<uint4>(&summing.features[piece.first_column() + cell]);
    uint32_t bin = piece.bin(cell);
    return bin < feature.bins ? &summing.histogram[feature.first_bin + bin] : nullptr;
}

/* The shared sums lie by bin and then by column. Returns which of them wrapped: two bits for each
 * step, g's above h's, and the last step's lowest. */
template <typename Cell>
GBTI_DEVICE uint32_t gbti_add_to_tile(const gbti_piece<Cell> &piece, uint32_t first_bin, int32_t g,
                                      int32_t h) {
    uint32_t words[4];
    piece.put_in_order(words);
    const uint32_t sum_bytes = sizeof(uint32_t);
    const uint32_t bin_bytes = gbti_tile_columns(sizeof(Cell)) * sum_bytes;
    uint32_t usual = (g < 0 ? 0xaaaaaaaau : 0) | (h < 0 ? 0x55555555u : 0);
    uint32_t carries = 0;
    GBTI_UNROLL
    for (uint32_t step = 0; step < piece.size; step++) {
        uint32_t word = words[step / piece.word_cells];
        uint32_t bin = gbti_cell_of_word<Cell>(word, step % piece.word_cells);
        uint32_t band_bin = sizeof(Cell) > 1 ? bin - first_bin : bin;
        if (sizeof(Cell) == 1 || band_bin < gbti_tile_bins(sizeof(Cell))) {
            uint32_t column = piece.first_column() | piece.cell_at(step);
            uint32_t byte = band_bin * bin_bytes + column * sum_bytes;
            carries = gbti_add_to_shared(byte, g, carries);
            carries = gbti_add_to_shared(byte + GBTI_TILE_SUMS * sum_bytes, h, carries);
        } else {
            carries = carries << 2 | (usual & 3);
        }
    }
    return carries ^ (usual >> (32 - 2 * piece.size));
}

/* What passes the tile by is added by the first band, for all. */
template <typename Cell>
GBTI_DEVICE void gbti_add_piece(const gbti_summing &summing, const gbti_piece<Cell> &piece,
                                bool tiled) {
    gbti_gradient_sum units = gbti_quantise(piece.gradient, summing.scales);
    int32_t g = tiled ? (int32_t)units.g : 0;
    int32_t h = tiled ? (int32_t)units.h : 0;
    uint32_t wraps = tiled ? gbti_add_to_tile(piece, summing.tile.first_bin, g, h) : 0;
    while (wraps != 0) {
        uint32_t bit = 31 - (uint32_t)__clz((int)wraps);
        wraps ^= 1u << bit;
        uint32_t cell = piece.cell_at(piece.size - 1 - bit / 2);
        if (gbti_gradient_sum *total = gbti_bin_of_cell(summing, piece, cell)) {
            gbti_atomic_add(bit % 2 ? &total->g : &total->h, gbti_lost_by_wrap(bit % 2 ? g : h));
        }
    }
    if ((units.g != g || units.h != h) && summing.tile.first_bin == 0) {
        GBTI_DO_NOT_UNROLL
        for (uint32_t cell = 0; cell < piece.size; cell++) {
            if (gbti_gradient_sum *total = gbti_bin_of_cell(summing, piece, cell)) {
                gbti_atomic_add_gradient_sum(total, {units.g - g, units.h - h});
            }
        }
    }
}

/* While a row is added, the next is being loaded, and the number of the one after. A wave keeps in
 * step: a lane that is past the last row or column adds zeroes. */
template <typename Cell>
GBTI_DEVICE void gbti_add_rows(Cell, const gbti_grow_args &growth, const gbti_summing &summing,
                               bool tiled) {
    const size_t stride = GBTI_SUM_THREADS / GBTI_ROW_PIECES;
    size_t entry = (size_t)summing.begin + threadIdx.x / GBTI_ROW_PIECES;
    size_t wave_end = (size_t)summing.end + gbti_lane() / GBTI_ROW_PIECES;
    if (entry >= wave_end) {
        return;
    }
    uint32_t column = summing.tile.first_column + gbti_piece<Cell>::first_column();
    size_t own_end = column < growth.feature_count ? summing.end : 0;
    column = own_end > 0 ? column : 0;

    uint32_t row_ahead = gbti_listed_row(summing, entry + stride);
    auto next = gbti_load_piece<Cell>(growth, summing, gbti_listed_row(summing, entry), column);
    for (; entry < wave_end; entry += stride) {
        gbti_piece<Cell> piece = {next.words,
                                  entry < own_end ? next.gradient : gbti_gradient_pair{0, 0}};
        next = gbti_load_piece<Cell>(growth, summing, row_ahead, column);
        row_ahead = gbti_listed_row(summing, entry + 2 * stride);
        gbti_add_piece(summing, piece, tiled);
        gbti_rejoin_lanes();
    }
}

/* Four lanes fill one sector of the histogram's memory. */
template <typename Cell>
GBTI_DEVICE void gbti_flush_tile(Cell, const gbti_grow_args &, const gbti_summing &summing) {
    const uint32_t columns = gbti_tile_columns(sizeof(Cell));
    uint32_t column = threadIdx.x / 4 % columns;
    gbti_gpu_feature feature = summing.features[column];
    uint32_t first_bin = summing.tile.first_bin;
    uint32_t end = (uint32_t)gbti_min(feature.bins, first_bin + gbti_tile_bins(sizeof(Cell)));
    uint32_t bin = first_bin + threadIdx.x / 2 % 2 + 2 * (threadIdx.x / 4 / columns);
    for (; bin < end; bin += GBTI_SUM_THREADS / 2 / columns) {
        gbti_flush_sum((bin - first_bin) * columns + column, threadIdx.x % 2,
                       &summing.histogram[feature.first_bin + bin]);
    }
}

/* A sparse table has one tile, for the first bins. That is all of them where they are so few that
 * atomics on the histogram would queue up. */
#define GBTI_SPARSE_TILE_BINS GBTI_TUNED(GBTI_TILE_SUMS, 40u)
#define GBTI_SPARSE_ROW_THREADS 16u

/* Returns what the shared sum could not take of `amount`. */
GBTI_DEVICE int64_t gbti_add_what_fits(uint32_t place, int64_t amount) {
    int32_t low = (int32_t)amount;
    bool carried = gbti_add_to_shared(place * (uint32_t)sizeof(uint32_t), low, 0) != 0;
    bool wrapped = carried != (low < 0);
    return amount - low + (wrapped ? gbti_lost_by_wrap(low) : 0);
}

GBTI_DEVICE void gbti_add_rows(gbti_sparse_cells, const gbti_grow_args &growth,
                               const gbti_summing &summing, bool tiled) {
    size_t entry = (size_t)summing.begin + threadIdx.x / GBTI_SPARSE_ROW_THREADS;
    for (; entry < summing.end; entry += GBTI_SUM_THREADS / GBTI_SPARSE_ROW_THREADS) {
        size_t row = gbti_listed_row(summing, entry);
        gbti_gradient_sum units =
            gbti_quantise(gbti_load_gradient(growth, summing.output, row), summing.scales);
        size_t end = growth.table.row_starts[row + 1];
        size_t cell = growth.table.row_starts[row] + threadIdx.x % GBTI_SPARSE_ROW_THREADS;
        for (; cell < end; cell += GBTI_SPARSE_ROW_THREADS) {
            uint32_t bin = growth.table.entry_bins[cell];
            gbti_gradient_sum rest = units;
            if (tiled && bin < GBTI_SPARSE_TILE_BINS) {
                rest = {gbti_add_what_fits(bin, units.g),
                        gbti_add_what_fits(GBTI_TILE_SUMS + bin, units.h)};
            }
            gbti_atomic_add_gradient_sum(&summing.histogram[bin], rest);
        }
    }
}

GBTI_DEVICE void gbti_flush_tile(gbti_sparse_cells, const gbti_grow_args &growth,
                                 const gbti_summing &summing) {
    size_t bins = gbti_min(growth.histogram_bins, GBTI_SPARSE_TILE_BINS);
    for (size_t half : gbti_block_items(0, 2 * bins)) {
        gbti_flush_sum((uint32_t)half / 2, half % 2, &summing.histogram[half / 2]);
    }
}
