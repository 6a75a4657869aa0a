/* Block-wide operations of the grower's kernels: prefix sums, reductions and last-block
 * detection. */

#define GBTI_GROW_THREADS GBTI_TUNED(256u, 64u)

/* For a loop over arrays that must stay in registers. */
#define GBTI_UNROLL _Pragma("unroll")
/* For a rarely run loop, whose unrolling would take registers from the common path. */
#define GBTI_DO_NOT_UNROLL _Pragma("unroll 1")

/* Every lane of a wave must call this. On NVIDIA, lanes that diverged in a loop with atomics may
 * otherwise stay diverged, and run the code that follows twice. */
GBTI_DEVICE void gbti_sync_wave() {
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
}

/* Returns true in the last of `blocks` blocks to call it. That block sees all that the others
 * wrote, so it can do the final step without another launch. Resets the counter to 0. */
GBTI_DEVICE bool gbti_is_last_block(uint32_t *finished_blocks, uint32_t blocks) {
    __shared__ bool last;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicAdd(finished_blocks, 1u) == blocks - 1;
        if (last) {
            *finished_blocks = 0;
            __threadfence();
        }
    }
    __syncthreads();
    return last;
}

/* An exclusive prefix sum over the block. Entry t of the result is the sum of the threads below t,
 * and the entry at the block's size is the total. It is valid until the next call. */
template <typename T>
GBTI_DEVICE const T *gbti_block_prefix_sums(T value) {
    __shared__ T wave_totals[GBTI_MAX_WAVES];
    __shared__ T sums[GBTI_GROW_THREADS + 1];
    T inclusive = gbti_wave_scan(value);
    if (gbti_lane() == gbti_wave_size() - 1) {
        wave_totals[gbti_wave()] = inclusive;
    }
    __syncthreads();
    for (uint32_t wave = 0; wave < gbti_wave(); wave++) {
        inclusive = inclusive + wave_totals[wave];
    }
    sums[threadIdx.x + 1] = inclusive;
    if (threadIdx.x == 0) {
        sums[0] = {};
    }
    __syncthreads();
    return sums;
}

/* A gradient sum in unsigned arithmetic, since a prefix sum across several features may
 * overflow. */
struct gbti_wrapping_sum {
    uint64_t g, h;
};

GBTI_DEVICE gbti_wrapping_sum operator+(gbti_wrapping_sum a, gbti_wrapping_sum b) {
    return {a.g + b.g, a.h + b.h};
}

GBTI_DEVICE const gbti_wrapping_sum *gbti_gradient_prefix_sums(gbti_gradient_sum sum) {
    return gbti_block_prefix_sums<gbti_wrapping_sum>({(uint64_t)sum.g, (uint64_t)sum.h});
}

/* The sum over the threads in [first, end). */
GBTI_DEVICE gbti_gradient_sum gbti_sum_of_thread_range(const gbti_wrapping_sum *prefix,
                                                       uint32_t first, uint32_t end) {
    return {(int64_t)(prefix[end].g - prefix[first].g), (int64_t)(prefix[end].h - prefix[first].h)};
}

GBTI_DEVICE gbti_gradient_sum gbti_block_gradient_sum(gbti_gradient_sum sum) {
    return gbti_sum_of_thread_range(gbti_gradient_prefix_sums(sum), 0, GBTI_GROW_THREADS);
}

GBTI_DEVICE void gbti_atomic_add_gradient_sum(gbti_gradient_sum *total, gbti_gradient_sum amount) {
    gbti_atomic_add_unless_zero(&total->g, amount.g);
    gbti_atomic_add_unless_zero(&total->h, amount.h);
}

/* Reads an array element with one wide load, which the alignment of T alone would not allow. */
template <typename Word, typename T>
GBTI_DEVICE T gbti_load_as(const T *item) {
    static_assert(sizeof(Word) == sizeof(T), "one word holds the item");
    Word word = *reinterpret_cast<const Word *>(item);
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* Returns true in the thread with the block's best candidate, if any has a positive gain. Ties go
 * to the lower feature and then the lower order. */
GBTI_DEVICE bool gbti_is_best_in_block(const gbti_split_candidate &candidate) {
    __shared__ uint32_t best_gain;
    __shared__ unsigned long long best_tie_break;
    if (threadIdx.x == 0) {
        best_gain = 0;
        best_tie_break = 0;
    }
    __syncthreads();
    uint32_t gain = candidate.gain > 0 ? gbti_float_bits(candidate.gain) : 0;
    atomicMax(&best_gain, gain);
    __syncthreads();
    bool has_best_gain = gain > 0 && gain == best_gain;
    unsigned long long tie_break = ~((unsigned long long)candidate.feature << 32 | candidate.order);
    if (has_best_gain) {
        atomicMax(&best_tie_break, tie_break);
    }
    __syncthreads();
    return has_best_gain && tie_break == best_tie_break;
}
