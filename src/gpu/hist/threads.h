/* What the blocks of the grower's kernels do together: add up, pick a winner, and finish. */

#define GBTI_GROW_THREADS GBTI_TUNED(256u, 64u)

/* For a loop over arrays that must stay in registers. */
#define GBTI_UNROLL _Pragma("unroll")
/* For a rare loop, which would take registers from the common path. */
#define GBTI_DO_NOT_UNROLL _Pragma("unroll 1")

/* Every lane of a wave must come here. On NVIDIA, lanes that a loop with atomics has parted may
 * else stay apart, and run all that follows twice. */
GBTI_DEVICE void gbti_sync_wave() {
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
}

/* True in the last of `blocks` to come here, which then sees all that the others wrote, and so can
 * do what would else take a launch of its own. It leaves the count at 0 again. */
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

/* Returns shared memory that holds, for each t up to the block's size, the sum over the threads
 * before t. It is good until the next call. */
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

/* A pair whose sums may wrap, as one over several features can. */
struct gbti_wrapping_sum {
    uint64_t g, h;
};

GBTI_DEVICE gbti_wrapping_sum operator+(gbti_wrapping_sum a, gbti_wrapping_sum b) {
    return {a.g + b.g, a.h + b.h};
}

GBTI_DEVICE const gbti_wrapping_sum *gbti_gradient_prefix_sums(gbti_gradient_sum sum) {
    return gbti_block_prefix_sums<gbti_wrapping_sum>({(uint64_t)sum.g, (uint64_t)sum.h});
}

/* The sum over the threads from `first` to before `end`. */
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

/* Reads an item of a device array in one load, which its type's own alignment would not allow. */
template <typename Word, typename T>
GBTI_DEVICE T gbti_load_as(const T *item) {
    static_assert(sizeof(Word) == sizeof(T), "one word holds the item");
    Word word = *reinterpret_cast<const Word *>(item);
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* True in the one thread of the block whose candidate beats the others', if any has a gain. */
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
