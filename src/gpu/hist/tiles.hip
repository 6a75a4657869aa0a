/* Adding some of a node's rows to its histogram. A block accumulates in a tile, which is a part of
 * the histogram in shared memory, and then flushes the tile to global memory.
 *
 * The tile's sums have 32 bits, since 64-bit atomics are slow in shared memory. An overflow, or the
 * high bits of a very large gradient, is rare and is added directly to the 64-bit histogram.
 *
 * For a dense table a tile covers 32 bytes of each row. Each column has its own shared-memory bank,
 * and the lanes of a wave visit the columns in different orders to avoid bank conflicts. */

#define GBTI_HISTOGRAM_THREADS GBTI_TUNED(512u, 128u)
#define GBTI_TILE_SUMS 8192u /* gradient sums, followed by as many hessian sums: 64 KiB */
#define GBTI_TILE_BYTES 32u
#define GBTI_SEGMENT_BYTES 16u /* the part of a row that one thread reads */
#define GBTI_ROW_SEGMENTS (GBTI_TILE_BYTES / GBTI_SEGMENT_BYTES)
#define GBTI_MIN_TILE_ROWS GBTI_TUNED(48u, 8u)

/* A shared sum starts in the middle of its range, as far as possible from overflow. */
#define GBTI_SHARED_ZERO 0x80000000u

/* Two-byte columns with more bins than a tile holds take several tiles, one for each range of
 * bins. */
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

/* A block's current task: some rows of one node, for one tile and one output. */
struct gbti_histogram_task {
    gbti_tile tile;
    const gbti_gpu_feature *features; /* from the tile's first column on */
    uint32_t output;
    gbti_scales scales;
    gbti_gradient_sum *histogram;
    const uint32_t *list; /* null for the root, which has every row */
    uint32_t begin, end;
};

/* Returns the last row for an entry past the end, so that prefetching needs no bounds check. */
GBTI_DEVICE uint32_t gbti_listed_row(const gbti_histogram_task &task, size_t entry) {
    uint32_t index = (uint32_t)gbti_min(entry, task.end - 1);
    return task.list ? task.list[index] : index;
}

/* Adds to the shared sum at offset `byte`, and shifts the carry bit into `carries`. The sum has
 * overflowed if a negative amount does not carry, or if any other amount does. */
GBTI_DEVICE uint32_t gbti_add_to_shared_sum(uint32_t byte, int32_t amount, uint32_t carries) {
    uint32_t *sum = reinterpret_cast<uint32_t *>(gbti_shared<uint8_t>() + byte);
    uint32_t before = atomicAdd(sum, (uint32_t)amount);
#ifdef __CUDA_ARCH__
    /* nvcc compiles the portable form to twice the instructions, and they limit the kernel. */
    asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, %1;" : "+r"(before), "+r"(carries) : "r"(amount));
    return carries;
#else
    return 2 * carries + (before + (uint32_t)amount < before);
#endif
}

GBTI_DEVICE int64_t gbti_overflow_correction(int32_t amount) {
    const int64_t range = (int64_t)1 << 32;
    return amount < 0 ? -range : range;
}

GBTI_DEVICE void gbti_flush_sum(uint32_t index, bool is_hessian, gbti_gradient_sum *total) {
    uint32_t *sum = gbti_shared<uint32_t>() + is_hessian * GBTI_TILE_SUMS + index;
    if (*sum != GBTI_SHARED_ZERO) {
        gbti_atomic_add(is_hessian ? &total->h : &total->g, (int64_t)*sum - GBTI_SHARED_ZERO);
        *sum = GBTI_SHARED_ZERO;
    }
}

template <typename Index>
GBTI_DEVICE uint32_t gbti_index_in_word(uint32_t word, uint32_t index) {
#ifdef __CUDA_ARCH__
    if (sizeof(Index) == 1) {
        return __byte_perm(word, 0, 0x4440 + index); /* one instruction in place of two */
    }
#endif
    return (Index)(word >> (index * 8 * sizeof(Index)));
}

/* One thread's 16 bytes of a row, with the row's gradient. */
template <typename Index>
struct gbti_row_segment {
    static constexpr uint32_t size = GBTI_SEGMENT_BYTES / sizeof(Index);
    static constexpr uint32_t indices_per_word = size / 4;

    uint4 words;
    gbti_gradient_pair gradient;

    /* A thread reads the same columns of every row. Its rotation sets the order of visiting
     * them. */
    static __device__ uint32_t first_column() {
        return threadIdx.x % GBTI_ROW_SEGMENTS * size;
    }
    static __device__ uint32_t rotation() {
        return threadIdx.x / GBTI_ROW_SEGMENTS % size;
    }
    static __device__ uint32_t element_at(uint32_t step) {
        return ((step ^ rotation()) & ~(indices_per_word - 1)) |
               ((step + rotation()) & (indices_per_word - 1));
    }

    __device__ uint32_t bin(uint32_t element) const {
        uint32_t word = element / indices_per_word;
        uint2 half = word & 2 ? uint2{words.z, words.w} : uint2{words.x, words.y};
        return gbti_index_in_word<Index>(word & 1 ? half.y : half.x, element % indices_per_word);
    }

    /* Permutes the indices into that order, since registers cannot be indexed at run time. */
    __device__ void put_in_order(uint32_t ordered[4]) const {
        uint32_t word_rotation = rotation() / indices_per_word;
        uint4 a = word_rotation & 1 ? uint4{words.y, words.x, words.w, words.z} : words;
        uint4 b = word_rotation & 2 ? uint4{a.z, a.w, a.x, a.y} : a;
        const uint32_t swapped[4] = {b.x, b.y, b.z, b.w};
        uint32_t shift = rotation() % indices_per_word * 8 * (uint32_t)sizeof(Index);
        for (int i = 0; i < 4; i++) {
            ordered[i] = swapped[i] >> shift | swapped[i] << ((32 - shift) % 32);
        }
    }
};

template <typename Index>
GBTI_DEVICE gbti_row_segment<Index> gbti_load_row_segment(const gbti_grow_args &args,
                                                          const gbti_histogram_task &task,
                                                          size_t row, uint32_t column) {
    const uint8_t *indices = args.table.dense + row * args.table.row_bytes;
    return {*reinterpret_cast<const uint4 *>(indices + column * sizeof(Index)),
            gbti_load_gradient(args, task.output, row)};
}

/* Returns null for a missing value and for a row's padding. */
template <typename Index>
GBTI_DEVICE gbti_gradient_sum *gbti_histogram_bin_of(const gbti_histogram_task &task,
                                                     const gbti_row_segment<Index> &segment,
                                                     uint32_t element) {
    gbti_gpu_feature feature =
        gbti_load_as<uint4>(&task.features[segment.first_column() + element]);
    uint32_t bin = segment.bin(element);
    return bin < feature.bins ? &task.histogram[feature.first_bin + bin] : nullptr;
}

/* The tile is laid out by bin and then by column. Returns a mask of the sums that overflowed: two
 * bits for each step, g's above h's, with the last step in the lowest bits. */
template <typename Index>
GBTI_DEVICE uint32_t gbti_add_to_tile(const gbti_row_segment<Index> &segment, uint32_t first_bin,
                                      int32_t g, int32_t h) {
    uint32_t words[4];
    segment.put_in_order(words);
    const uint32_t sum_bytes = sizeof(uint32_t);
    const uint32_t bin_bytes = gbti_tile_columns(sizeof(Index)) * sum_bytes;
    uint32_t expected_carries = (g < 0 ? 0xaaaaaaaau : 0) | (h < 0 ? 0x55555555u : 0);
    uint32_t carries = 0;
    GBTI_UNROLL
    for (uint32_t step = 0; step < segment.size; step++) {
        uint32_t word = words[step / segment.indices_per_word];
        uint32_t bin = gbti_index_in_word<Index>(word, step % segment.indices_per_word);
        uint32_t tile_bin = sizeof(Index) > 1 ? bin - first_bin : bin;
        if (sizeof(Index) == 1 || tile_bin < gbti_tile_bins(sizeof(Index))) {
            uint32_t column = segment.first_column() | segment.element_at(step);
            uint32_t byte = tile_bin * bin_bytes + column * sum_bytes;
            carries = gbti_add_to_shared_sum(byte, g, carries);
            carries = gbti_add_to_shared_sum(byte + GBTI_TILE_SUMS * sum_bytes, h, carries);
        } else {
            carries = carries << 2 | (expected_carries & 3);
        }
    }
    return carries ^ (expected_carries >> (32 - 2 * segment.size));
}

/* What does not fit in 32 bits goes directly to global memory. Only the tile with the first range
 * of bins adds it, so that it counts once. */
template <typename Index>
GBTI_DEVICE void gbti_add_row_segment(const gbti_histogram_task &task,
                                      const gbti_row_segment<Index> &segment, bool tiled) {
    gbti_gradient_sum quantised = gbti_quantise(segment.gradient, task.scales);
    int32_t g = tiled ? (int32_t)quantised.g : 0;
    int32_t h = tiled ? (int32_t)quantised.h : 0;
    uint32_t wraps = tiled ? gbti_add_to_tile(segment, task.tile.first_bin, g, h) : 0;
    while (wraps != 0) {
        uint32_t bit = 31 - (uint32_t)__clz((int)wraps);
        wraps ^= 1u << bit;
        uint32_t element = segment.element_at(segment.size - 1 - bit / 2);
        if (gbti_gradient_sum *total = gbti_histogram_bin_of(task, segment, element)) {
            gbti_atomic_add(bit % 2 ? &total->g : &total->h,
                            gbti_overflow_correction(bit % 2 ? g : h));
        }
    }
    if ((quantised.g != g || quantised.h != h) && task.tile.first_bin == 0) {
        GBTI_DO_NOT_UNROLL
        for (uint32_t element = 0; element < segment.size; element++) {
            if (gbti_gradient_sum *total = gbti_histogram_bin_of(task, segment, element)) {
                gbti_atomic_add_gradient_sum(total, {quantised.g - g, quantised.h - h});
            }
        }
    }
}

/* The loop is pipelined: while one row is added, the next row and the id of the one after it are
 * loading. To keep the wave converged, a lane past the last row or column adds zeroes. */
template <typename Index>
GBTI_DEVICE void gbti_add_rows(Index, const gbti_grow_args &args, const gbti_histogram_task &task,
                               bool tiled) {
    const size_t stride = GBTI_HISTOGRAM_THREADS / GBTI_ROW_SEGMENTS;
    size_t entry = (size_t)task.begin + threadIdx.x / GBTI_ROW_SEGMENTS;
    size_t wave_end = (size_t)task.end + gbti_lane() / GBTI_ROW_SEGMENTS;
    if (entry >= wave_end) {
        return;
    }
    uint32_t column = task.tile.first_column + gbti_row_segment<Index>::first_column();
    size_t thread_end = column < args.feature_count ? task.end : 0;
    column = thread_end > 0 ? column : 0;

    uint32_t row_ahead = gbti_listed_row(task, entry + stride);
    auto next = gbti_load_row_segment<Index>(args, task, gbti_listed_row(task, entry), column);
    for (; entry < wave_end; entry += stride) {
        gbti_row_segment<Index> segment = {
            next.words, entry < thread_end ? next.gradient : gbti_gradient_pair{0, 0}};
        next = gbti_load_row_segment<Index>(args, task, row_ahead, column);
        row_ahead = gbti_listed_row(task, entry + 2 * stride);
        gbti_add_row_segment(task, segment, tiled);
        gbti_sync_wave();
    }
}

/* Four adjacent lanes write one memory sector of the histogram. */
template <typename Index>
GBTI_DEVICE void gbti_flush_tile(Index, const gbti_grow_args &, const gbti_histogram_task &task) {
    const uint32_t columns = gbti_tile_columns(sizeof(Index));
    uint32_t column = threadIdx.x / 4 % columns;
    gbti_gpu_feature feature = task.features[column];
    uint32_t first_bin = task.tile.first_bin;
    uint32_t end = (uint32_t)gbti_min(feature.bins, first_bin + gbti_tile_bins(sizeof(Index)));
    uint32_t bin = first_bin + threadIdx.x / 2 % 2 + 2 * (threadIdx.x / 4 / columns);
    for (; bin < end; bin += GBTI_HISTOGRAM_THREADS / 2 / columns) {
        gbti_flush_sum((bin - first_bin) * columns + column, threadIdx.x % 2,
                       &task.histogram[feature.first_bin + bin]);
    }
}

/* A sparse table has one tile, for the first bins of the histogram. It covers all of them when they
 * are so few that global atomics would contend. */
#define GBTI_SPARSE_TILE_BINS GBTI_TUNED(GBTI_TILE_SUMS, 40u)
#define GBTI_SPARSE_ROW_THREADS 16u

/* Adds the low 32 bits to a shared sum, and returns what is left to add to the global one. */
GBTI_DEVICE int64_t gbti_add_low_bits(uint32_t index, int64_t amount) {
    int32_t low = (int32_t)amount;
    bool carried = gbti_add_to_shared_sum(index * (uint32_t)sizeof(uint32_t), low, 0) != 0;
    bool wrapped = carried != (low < 0);
    return amount - low + (wrapped ? gbti_overflow_correction(low) : 0);
}

GBTI_DEVICE void gbti_add_rows(gbti_sparse_layout, const gbti_grow_args &args,
                               const gbti_histogram_task &task, bool tiled) {
    size_t entry = (size_t)task.begin + threadIdx.x / GBTI_SPARSE_ROW_THREADS;
    for (; entry < task.end; entry += GBTI_HISTOGRAM_THREADS / GBTI_SPARSE_ROW_THREADS) {
        size_t row = gbti_listed_row(task, entry);
        gbti_gradient_sum quantised =
            gbti_quantise(gbti_load_gradient(args, task.output, row), task.scales);
        size_t end = args.table.row_starts[row + 1];
        size_t value = args.table.row_starts[row] + threadIdx.x % GBTI_SPARSE_ROW_THREADS;
        for (; value < end; value += GBTI_SPARSE_ROW_THREADS) {
            uint32_t bin = args.table.entry_bins[value];
            gbti_gradient_sum rest = quantised;
            if (tiled && bin < GBTI_SPARSE_TILE_BINS) {
                rest = {gbti_add_low_bits(bin, quantised.g),
                        gbti_add_low_bits(GBTI_TILE_SUMS + bin, quantised.h)};
            }
            gbti_atomic_add_gradient_sum(&task.histogram[bin], rest);
        }
    }
}

GBTI_DEVICE void gbti_flush_tile(gbti_sparse_layout, const gbti_grow_args &args,
                                 const gbti_histogram_task &task) {
    size_t bins = gbti_min(args.histogram_bins, GBTI_SPARSE_TILE_BINS);
    for (size_t half : gbti_block_items(0, 2 * bins)) {
        gbti_flush_sum((uint32_t)half / 2, half % 2, &task.histogram[half / 2]);
    }
}
