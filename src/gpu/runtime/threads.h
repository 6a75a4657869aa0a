/* Helpers for kernels: strided loops, wave operations and 64-bit atomics.
 *
 * A wave (NVIDIA's warp) has 32 or 64 lanes, which is known only at run time. Blocks are
 * one-dimensional and a whole number of waves. Every lane of a wave must reach a wave operation. */

#define GBTI_BLOCK_THREADS 256u
#define GBTI_MAX_WAVES 32u /* in a block of 1,024 threads */

/* A thread's items, for a range-based loop. */
struct gbti_strided {
    size_t item, limit, stride;

    __device__ gbti_strided begin() const {
        return *this;
    }
    __device__ size_t end() const {
        return limit;
    }
    __device__ bool operator!=(size_t bound) const {
        return item < bound;
    }
    __device__ size_t operator*() const {
        return item;
    }
    __device__ void operator++() {
        item += stride;
    }
};

/* A grid-stride loop over `count` items, along the grid's x. */
GBTI_DEVICE gbti_strided gbti_grid_items(size_t count) {
    return {(size_t)blockIdx.x * blockDim.x + threadIdx.x, count, (size_t)gridDim.x * blockDim.x};
}

/* A block-stride loop over [begin, end). */
GBTI_DEVICE gbti_strided gbti_block_items(size_t begin, size_t end) {
    return {begin + threadIdx.x, end, blockDim.x};
}

/* The block's dynamic shared memory, aligned to 16 bytes. */
template <typename T>
GBTI_DEVICE T *gbti_shared() {
    HIP_DYNAMIC_SHARED(uint4, gbti_shared_memory)
    return reinterpret_cast<T *>(gbti_shared_memory);
}

GBTI_DEVICE uint32_t gbti_wave_size() {
#ifdef __CUDACC__
    return 32;
#else
    return (uint32_t)warpSize;
#endif
}

GBTI_DEVICE uint32_t gbti_lane() {
    return threadIdx.x % gbti_wave_size();
}

GBTI_DEVICE uint32_t gbti_wave() {
    return threadIdx.x / gbti_wave_size();
}

/* The `value` that `lane` holds, modulo the wave's size. T is made of 32-bit words. */
template <typename T>
GBTI_DEVICE T gbti_shuffle(T value, uint32_t lane) {
    static_assert(sizeof(T) % sizeof(int) == 0, "a shuffle moves whole words");
    int words[sizeof(T) / sizeof(int)];
    memcpy(words, &value, sizeof value);
    for (int &word : words) {
#ifdef __CUDACC__
        word = __shfl_sync(~0u, word, (int)lane);
#else
        word = __shfl(word, (int)(lane % gbti_wave_size()));
#endif
    }
    memcpy(&value, words, sizeof value);
    return value;
}

/* The sum over the lanes up to and including this one. */
template <typename T>
GBTI_DEVICE T gbti_wave_scan(T value) {
    for (uint32_t step = 1; step < gbti_wave_size(); step *= 2) {
        T earlier = gbti_shuffle(value, gbti_lane() - step);
        if (gbti_lane() >= step) {
            value = earlier + value;
        }
    }
    return value;
}

/* HIP and CUDA have 64-bit atomics only for unsigned long long. These return the old value. */
GBTI_DEVICE uint64_t gbti_atomic_add(uint64_t *total, uint64_t amount) {
    return atomicAdd(reinterpret_cast<unsigned long long *>(total), (unsigned long long)amount);
}

GBTI_DEVICE int64_t gbti_atomic_add(int64_t *total, int64_t amount) {
    return (int64_t)gbti_atomic_add(reinterpret_cast<uint64_t *>(total), (uint64_t)amount);
}

GBTI_DEVICE uint64_t gbti_atomic_max(uint64_t *largest, uint64_t value) {
    return atomicMax(reinterpret_cast<unsigned long long *>(largest), (unsigned long long)value);
}

GBTI_DEVICE void gbti_atomic_add_unless_zero(int64_t *total, int64_t amount) {
    if (amount != 0) {
        gbti_atomic_add(total, amount);
    }
}
