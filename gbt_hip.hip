/* gbt_hip.hip is generated from src/ by `make`; edit the sources, not this file. */

/* ======== hip/platform.h ======== */

/* gbt_hip.hip: the GPU back end of gbt.h. MIT licence.
 *
 * Keep gbt.h and gbt_device.h beside this file, define GBT_USE_HIP where GBT_IMPLEMENTATION is
 * defined, and link this file in:
 *
 *     hipcc -std=c++17 -O2 -DGBT_USE_HIP -x hip program.c gbt_hip.hip       for AMD
 *     nvcc -std=c++17 -O2 -arch=native -x cu -c gbt_hip.hip                 for NVIDIA
 *
 * It is written in HIP. Under nvcc the names below stand for their CUDA twins. */

#include <cstring> /* rocPRIM 5 uses memset without including it */

#ifdef __CUDACC__

#include <cuda_runtime.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#define hipError_t cudaError_t
#define hipSuccess cudaSuccess
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError

#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDevice cudaGetDevice
#define hipSetDevice cudaSetDevice
#define hipDeviceGetAttribute cudaDeviceGetAttribute
#define hipDeviceAttribute_t cudaDeviceAttr
#define hipDeviceAttributeMultiprocessorCount cudaDevAttrMultiProcessorCount
#define hipDeviceAttributeWarpSize cudaDevAttrWarpSize
#define hipDeviceAttributeMaxSharedMemoryPerBlock cudaDevAttrMaxSharedMemoryPerBlockOptin

#define hipStream_t cudaStream_t
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamSynchronize cudaStreamSynchronize
#define hipEvent_t cudaEvent_t
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize

#define hipMalloc cudaMalloc
#define hipFree cudaFree
#define hipHostMalloc cudaHostAlloc
#define hipHostMallocDefault cudaHostAllocDefault
#define hipHostFree cudaFreeHost
#define hipMemGetInfo cudaMemGetInfo
#define hipMemsetAsync cudaMemsetAsync
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyKind cudaMemcpyKind
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, blocks, threads, shared_bytes, stream, ...)                     \
    kernel<<<blocks, threads, shared_bytes, stream>>>(__VA_ARGS__)

#else

#include <hip/hip_runtime.h>

#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_segmented_radix_sort.hpp>

#endif

/* The shared rules are compiled for the host and for the device. */
#define GBTI_RULE static inline __host__ __device__
#define GBTI_DEVICE static inline __device__
#define GBTI_KERNEL static __global__

#include "gbt_device.h"

/* Contents; search for a name to jump to it.
 *
 *   hip/platform.h
 *   base/strict_begin.h
 *   hip/threads.h
 *   hip/gpu.hip
 *   hip/memory.hip
 *   hip/primitives.hip
 *   hip/bins.hip
 *   base/strict_end.h
 */


/* ======== base/strict_begin.h ======== */

/* Turns fused multiply-add off until base/strict_end.h, since fusing changes the last bit. */

#if defined(__clang__)
#if defined(__x86_64__) || defined(__i386__)
#pragma float_control(push)
#endif
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#pragma fp_contract(off)
#endif

/* ======== hip/threads.h ======== */

/* What a kernel's threads do together: share out items, talk within a wave, and add atomically.
 *
 * A wave has 32 or 64 lanes, which is known only at run time. Blocks are one-dimensional, and a
 * whole number of waves. Every lane of a wave must reach a wave operation. */

#define GBTI_BLOCK_THREADS 256u
#define GBTI_MOST_WAVES 32u /* in a block of 1,024 threads */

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

/* Shares `count` items among the threads of all blocks along the grid's x. */
GBTI_DEVICE gbti_strided gbti_grid_items(size_t count) {
    return {(size_t)blockIdx.x * blockDim.x + threadIdx.x, count, (size_t)gridDim.x * blockDim.x};
}

/* Shares the items from `begin` to before `end` among the threads of one block. */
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

/* A bit for each lane whose `vote` is true. */
GBTI_DEVICE uint64_t gbti_ballot(bool vote) {
#ifdef __CUDACC__
    return __ballot_sync(~0u, vote);
#else
    return __ballot(vote);
#endif
}

GBTI_DEVICE uint32_t gbti_count_bits(uint64_t bits) {
    return (uint32_t)__popcll(bits);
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

/* Every lane gets the sum over the wave. */
template <typename T>
GBTI_DEVICE T gbti_wave_sum(T value) {
    for (uint32_t step = gbti_wave_size() / 2; step > 0; step /= 2) {
        value = value + gbti_shuffle(value, gbti_lane() ^ step);
    }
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

/* The runtimes spell 64-bit atomics with one type alone. Each returns the value before. */
GBTI_DEVICE uint64_t gbti_atomic_add(uint64_t *total, uint64_t amount) {
    return atomicAdd(reinterpret_cast<unsigned long long *>(total), (unsigned long long)amount);
}

GBTI_DEVICE int64_t gbti_atomic_add(int64_t *total, int64_t amount) {
    return (int64_t)gbti_atomic_add(reinterpret_cast<uint64_t *>(total), (uint64_t)amount);
}

/* ======== hip/gpu.hip ======== */

/* One GPU in use: its stream, its first failure, and the launching of kernels on it.
 *
 * A failure sticks. After one, allocations give null, and launches and copies do nothing. So host
 * code queues its work without a check on each line, and asks gbti_gpu_wait before it reads a
 * result, or gbti_gpu_status before it touches memory that it has allocated. */

struct gbti_gpu_block;

struct gbti_gpu {
    gbti_heap *heap;
    int index;
    hipStream_t stream;
    gbt_error failure;

    uint32_t processors; /* compute units, or streaming multiprocessors */
    uint32_t wave_size;
    size_t shared_bytes; /* the most that a block may have, static and dynamic together */

    gbti_gpu_block *blocks;
    size_t held, peak; /* bytes of device memory */
};

static inline bool gbti_gpu_ok(const gbti_gpu *gpu) {
    return gpu->failure.status == GBT_OK;
}

/* Keeps `result` if it is the first failure. Returns whether all is still well. */
static inline bool gbti_gpu_check(gbti_gpu *gpu, hipError_t result, const char *action) {
    if (result != hipSuccess) {
        (void)hipGetLastError(); /* or the caller's next check would find our error */
        if (gbti_gpu_ok(gpu)) {
            gbti_fail(&gpu->failure, GBT_ERROR_DEVICE, "GPU %d failed to %s: %s", gpu->index,
                      action, hipGetErrorString(result));
        }
    }
    return gbti_gpu_ok(gpu);
}

/* Reports the first failure so far, without waiting. */
static inline gbt_status gbti_gpu_status(const gbti_gpu *gpu, gbt_error *error) {
    if (error && !gbti_gpu_ok(gpu)) {
        *error = gpu->failure;
    }
    return gpu->failure.status;
}

/* Waits for all that is queued, even after a failure, since a copy may still use host memory. */
static inline gbt_status gbti_gpu_wait(gbti_gpu *gpu, gbt_error *error) {
    gbti_gpu_check(gpu, hipStreamSynchronize(gpu->stream), "finish its work");
    return gbti_gpu_status(gpu, error);
}

/* Makes our GPU the thread's current device while it lives. Every entry point holds one. */
class gbti_gpu_visit {
  public:
    explicit gbti_gpu_visit(gbti_gpu *gpu) {
        (void)hipGetLastError(); /* an error that the caller left is not ours */
        gbti_gpu_check(gpu, hipGetDevice(&callers_device), "name the current device");
        moved = callers_device >= 0 && callers_device != gpu->index;
        if (moved) {
            gbti_gpu_check(gpu, hipSetDevice(gpu->index), "become the current device");
        }
    }
    ~gbti_gpu_visit() {
        if (moved) {
            (void)hipSetDevice(callers_device);
        }
    }
    gbti_gpu_visit(const gbti_gpu_visit &) = delete;
    gbti_gpu_visit &operator=(const gbti_gpu_visit &) = delete;

  private:
    int callers_device = -1;
    bool moved;
};

static gbt_status gbti_gpu_find(int index, gbt_error *error) {
    int count = 0;
    hipError_t result = hipGetDeviceCount(&count);
    if (result != hipSuccess || count == 0) {
        (void)hipGetLastError();
        return gbti_fail(error, GBT_ERROR_DEVICE, "no GPU is usable: %s",
                         result == hipSuccess ? "none was found" : hipGetErrorString(result));
    }
    if (index < 0 || index >= count) {
        return gbti_fail(error, GBT_ERROR_DEVICE, "there is no GPU %d; the last is GPU %d", index,
                         count - 1);
    }
    return GBT_OK;
}

static uint32_t gbti_gpu_attribute(gbti_gpu *gpu, hipDeviceAttribute_t attribute) {
    int value = 0;
    gbti_gpu_check(gpu, hipDeviceGetAttribute(&value, attribute, gpu->index), "describe itself");
    return (uint32_t)value;
}

/* If it fails there is nothing to close. */
static gbt_status gbti_gpu_open(gbti_gpu *gpu, int index, gbti_heap *heap, gbt_error *error) {
    GBTI_TRY(gbti_gpu_find(index, error));
    *gpu = {};
    gpu->heap = heap;
    gpu->index = index;
    gbti_gpu_visit visit(gpu);
    gpu->processors = gbti_gpu_attribute(gpu, hipDeviceAttributeMultiprocessorCount);
    gpu->wave_size = gbti_gpu_attribute(gpu, hipDeviceAttributeWarpSize);
    gpu->shared_bytes = gbti_gpu_attribute(gpu, hipDeviceAttributeMaxSharedMemoryPerBlock);
    if (gbti_gpu_ok(gpu)) {
        gbti_gpu_check(gpu, hipStreamCreateWithFlags(&gpu->stream, hipStreamNonBlocking),
                       "create a stream");
    }
    return gbti_gpu_status(gpu, error);
}

struct gbti_grid {
    dim3 blocks;
    uint32_t threads = GBTI_BLOCK_THREADS;
    size_t shared_bytes = 0; /* dynamic */
};

/* The most blocks along a grid's y. */
#define GBTI_MOST_GRID_ROWS 65535u

/* For a kernel that loops over gbti_grid_items(count), once for each of `rows` along y. */
static inline gbti_grid gbti_grid_for(const gbti_gpu *gpu, size_t count, size_t rows = 1) {
    size_t filling = gbti_divide_up((size_t)gpu->processors * 16, gbti_max(rows, 1));
    size_t blocks = gbti_min(gbti_divide_up(count, GBTI_BLOCK_THREADS), filling);
    return {dim3((uint32_t)blocks, (uint32_t)rows)};
}

/* NVIDIA gives a kernel more than 48 KiB of shared memory only on request. The request is for all
 * that there is, since it holds for every thread of the process. */
static inline void gbti_allow_shared(gbti_gpu *gpu, const void *kernel, size_t shared_bytes) {
#ifdef __CUDACC__
    cudaFuncAttributes has;
    if (shared_bytes > 0 &&
        gbti_gpu_check(gpu, cudaFuncGetAttributes(&has, kernel), "find a kernel") &&
        shared_bytes > (size_t)has.maxDynamicSharedSizeBytes) {
        int most = (int)(gpu->shared_bytes - has.sharedSizeBytes);
        gbti_gpu_check(
            gpu, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
            "give a kernel its shared memory");
    }
#else
    (void)gpu, (void)kernel, (void)shared_bytes;
#endif
}

/* Keeps a template's argument from being deduced, so that it converts as in a plain call. */
template <typename T>
struct gbti_exactly {
    using type = T;
};

/* Queues a kernel on the stream. An empty grid is no error. */
template <typename... Parameters>
static void gbti_launch(gbti_gpu *gpu, void (*kernel)(Parameters...), gbti_grid grid,
                        typename gbti_exactly<Parameters>::type... arguments) {
    if (!gbti_gpu_ok(gpu) || grid.blocks.x == 0 || grid.blocks.y == 0) {
        return;
    }
    gbti_allow_shared(gpu, reinterpret_cast<const void *>(kernel), grid.shared_bytes);
    hipLaunchKernelGGL(kernel, grid.blocks, dim3(grid.threads), grid.shared_bytes, gpu->stream,
                       arguments...);
    gbti_gpu_check(gpu, hipGetLastError(), "launch a kernel");
}

/* ======== hip/memory.hip ======== */

/* The pool of device and pinned memory, and copies to and from it.
 *
 * The runtime's allocator is slow and its free stalls the device, so a released block is kept for
 * the next request of about its size. All work is on one stream, so device memory may be released
 * while kernels that use it are still queued. Closing the GPU frees every block. */

struct gbti_gpu_block {
    gbti_gpu_block *next;
    void *memory;
    size_t bytes;
    bool pinned;
    const void *owner; /* the GPU itself, a gbti_scratch, or null while the block is idle */
};

/* Gives the idle blocks back to the runtime. */
static void gbti_gpu_trim(gbti_gpu *gpu) {
    (void)gbti_gpu_wait(gpu, nullptr);
    gbti_gpu_block **link = &gpu->blocks;
    while (gbti_gpu_block *block = *link) {
        if (block->owner) {
            link = &block->next;
            continue;
        }
        gbti_gpu_check(gpu, block->pinned ? hipHostFree(block->memory) : hipFree(block->memory),
                       "free memory");
        gpu->held -= block->pinned ? 0 : block->bytes;
        *link = block->next;
        gbti_free(gpu->heap, block);
    }
}

static void gbti_gpu_close(gbti_gpu *gpu) {
    for (gbti_gpu_block *block = gpu->blocks; block; block = block->next) {
        block->owner = nullptr;
    }
    gbti_gpu_trim(gpu);
    (void)hipStreamDestroy(gpu->stream);
}

/* The smallest idle block that holds `bytes` and would be at least half used. */
static gbti_gpu_block *gbti_idle_block(const gbti_gpu *gpu, size_t bytes, bool pinned) {
    gbti_gpu_block *best = nullptr;
    for (gbti_gpu_block *block = gpu->blocks; block; block = block->next) {
        bool fits = block->bytes >= bytes && block->bytes / 2 <= bytes;
        if (!block->owner && block->pinned == pinned && fits &&
            (!best || block->bytes < best->bytes)) {
            best = block;
        }
    }
    return best;
}

static hipError_t gbti_fill_block(gbti_gpu_block *block) {
    hipError_t result = block->pinned
                            ? hipHostMalloc(&block->memory, block->bytes, hipHostMallocDefault)
                            : hipMalloc(&block->memory, block->bytes);
    (void)hipGetLastError();
    return result;
}

static void gbti_report_shortage(gbti_gpu *gpu, const gbti_gpu_block *block) {
    size_t available = 0;
    size_t total = 0;
    if (block->pinned) {
        gbti_fail(&gpu->failure, GBT_ERROR_MEMORY,
                  "out of pinned host memory for GPU %d: %zu bytes wanted", gpu->index,
                  block->bytes);
    } else if (gbti_gpu_check(gpu, hipMemGetInfo(&available, &total), "measure its memory")) {
        gbti_fail(&gpu->failure, GBT_ERROR_MEMORY,
                  "out of memory on GPU %d: %zu bytes wanted, %zu free of %zu, with %zu held by "
                  "this job",
                  gpu->index, block->bytes, available, total, gpu->held);
    }
}

static gbti_gpu_block *gbti_new_block(gbti_gpu *gpu, size_t bytes, bool pinned) {
    gbti_gpu_block wanted = {nullptr, nullptr, bytes, pinned, nullptr};
    gbti_gpu_block *block = GBTI_NEW_COPY(gpu->heap, gbti_gpu_block, &wanted, 1);
    if (!block) {
        gbti_out_of_memory(gpu->heap, &gpu->failure);
        return nullptr;
    }
    hipError_t result = gbti_fill_block(block);
    if (result == hipErrorOutOfMemory) {
        gbti_gpu_trim(gpu);
        result = gbti_fill_block(block);
    }
    if (result != hipSuccess) {
        if (result == hipErrorOutOfMemory) {
            gbti_report_shortage(gpu, block);
        }
        gbti_gpu_check(gpu, result, "allocate memory");
        gbti_free(gpu->heap, block);
        return nullptr;
    }
    block->next = gpu->blocks;
    gpu->blocks = block;
    gpu->held += pinned ? 0 : bytes;
    gpu->peak = gbti_max(gpu->peak, gpu->held);
    return block;
}

template <typename T>
static T *gbti_gpu_take(gbti_gpu *gpu, size_t count, bool pinned, const void *owner) {
    if (!gbti_gpu_ok(gpu)) {
        return nullptr;
    }
    size_t bytes = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : gbti_max(count, 1) * sizeof(T);
    gbti_gpu_block *block = gbti_idle_block(gpu, bytes, pinned);
    block = block ? block : gbti_new_block(gpu, bytes, pinned);
    if (!block) {
        return nullptr;
    }
    block->owner = owner;
    return static_cast<T *>(block->memory);
}

/* Uninitialised device memory that lasts until it is released or the GPU is closed. */
template <typename T>
static T *gbti_device_new(gbti_gpu *gpu, size_t count) {
    return gbti_gpu_take<T>(gpu, count, false, gpu);
}

/* The same in pinned host memory. Wait for the copies that use it before releasing it. */
template <typename T>
static T *gbti_pinned_new(gbti_gpu *gpu, size_t count) {
    return gbti_gpu_take<T>(gpu, count, true, gpu);
}

/* Takes null too. */
static inline void gbti_gpu_release(gbti_gpu *gpu, const void *memory) {
    for (gbti_gpu_block *block = gpu->blocks; block; block = block->next) {
        if (block->memory == memory) {
            block->owner = nullptr;
        }
    }
}

static inline void gbti_queue_copy(gbti_gpu *gpu, void *to, const void *from, size_t bytes,
                                   hipMemcpyKind kind) {
    if (gbti_gpu_ok(gpu) && bytes > 0) {
        gbti_gpu_check(gpu, hipMemcpyAsync(to, from, bytes, kind, gpu->stream), "copy memory");
    }
}

/* The host's memory must stay unchanged until the next wait. */
template <typename T>
static void gbti_to_device(gbti_gpu *gpu, T *device, const T *host, size_t count) {
    gbti_queue_copy(gpu, device, host, count * sizeof(T), hipMemcpyHostToDevice);
}

/* The host's memory is filled by the next wait. */
template <typename T>
static void gbti_to_host(gbti_gpu *gpu, T *host, const T *device, size_t count) {
    gbti_queue_copy(gpu, host, device, count * sizeof(T), hipMemcpyDeviceToHost);
}

template <typename T>
static void gbti_device_copy(gbti_gpu *gpu, T *to, const T *from, size_t count) {
    gbti_queue_copy(gpu, to, from, count * sizeof(T), hipMemcpyDeviceToDevice);
}

/* Returns `device`. */
template <typename T>
static T *gbti_device_zero(gbti_gpu *gpu, T *device, size_t count) {
    if (gbti_gpu_ok(gpu) && count > 0) {
        gbti_gpu_check(gpu, hipMemsetAsync(device, 0, count * sizeof(T), gpu->stream),
                       "clear memory");
    }
    return device;
}

/* A lasting copy of a host array, or null if that is null. */
template <typename T>
static T *gbti_device_clone(gbti_gpu *gpu, const T *host, size_t count) {
    T *device = host ? gbti_device_new<T>(gpu, count) : nullptr;
    gbti_to_device(gpu, device, host, host ? count : 0);
    return device;
}

/* Device memory that goes back to the pool at the end of a scope. */
class gbti_scratch {
  public:
    explicit gbti_scratch(gbti_gpu *of) : gpu(of) {
    }
    ~gbti_scratch() {
        for (gbti_gpu_block *block = gpu->blocks; block; block = block->next) {
            if (block->owner == this) {
                block->owner = nullptr;
            }
        }
    }
    gbti_scratch(const gbti_scratch &) = delete;
    gbti_scratch &operator=(const gbti_scratch &) = delete;

    template <typename T>
    T *take(size_t count) {
        return gbti_gpu_take<T>(gpu, count, false, this);
    }
    template <typename T>
    T *zeroed(size_t count) {
        return gbti_device_zero(gpu, take<T>(count), count);
    }

  private:
    gbti_gpu *gpu;
};

/* ======== hip/primitives.hip ======== */

/* Sorts and scans over device memory: rocPRIM's on AMD and CUB's on NVIDIA. */

/* Both libraries are called twice: without storage to learn how much they need, and then with it.
 */
template <typename Call>
static void gbti_run_primitive(gbti_gpu *gpu, const char *action, size_t count, Call call) {
    size_t bytes = 0;
    if (count == 0 || !gbti_gpu_ok(gpu) || !gbti_gpu_check(gpu, call(nullptr, bytes), action)) {
        return;
    }
    gbti_scratch scratch(gpu);
    if (void *storage = scratch.take<char>(bytes)) {
        gbti_gpu_check(gpu, call(storage, bytes), action);
    }
}

/* Sort keys, each with a number that travels with it. */
struct gbti_keyed {
    uint32_t *keys;
    uint32_t *items;
};

static inline gbti_keyed gbti_take_keyed(gbti_scratch *scratch, size_t count) {
    uint32_t *keys = scratch->take<uint32_t>(count);
    return {keys, scratch->take<uint32_t>(count)};
}

/* Sorts by ascending key, keeping the order of equal keys. `count` is below 2^31. */
static inline void gbti_sort(gbti_gpu *gpu, gbti_keyed in, gbti_keyed out, size_t count) {
    gbti_run_primitive(gpu, "sort", count, [&](void *storage, size_t &bytes) {
#ifdef __CUDACC__
        return cub::DeviceRadixSort::SortPairs(storage, bytes, in.keys, out.keys, in.items,
                                               out.items, (int)count, 0, 32, gpu->stream);
#else
        return rocprim::radix_sort_pairs(storage, bytes, in.keys, out.keys, in.items, out.items,
                                         (uint32_t)count, 0, 32, gpu->stream);
#endif
    });
}

/* The same within each segment. `starts` has each segment's first place, and then `count`. */
static inline void gbti_sort_segments(gbti_gpu *gpu, gbti_keyed in, gbti_keyed out, size_t count,
                                      const uint32_t *starts, size_t segments) {
    if (segments == 1) {
        /* The segmented sorts would leave it all to one block. */
        gbti_sort(gpu, in, out, count);
        return;
    }
    gbti_run_primitive(gpu, "sort", count, [&](void *storage, size_t &bytes) {
#ifdef __CUDACC__
        return cub::DeviceSegmentedRadixSort::SortPairs(storage, bytes, in.keys, out.keys, in.items,
                                                        out.items, (int)count, (int)segments,
                                                        starts, starts + 1, 0, 32, gpu->stream);
#else
        return rocprim::segmented_radix_sort_pairs(storage, bytes, in.keys, out.keys, in.items,
                                                   out.items, (uint32_t)count, (uint32_t)segments,
                                                   starts, starts + 1, 0, 32, gpu->stream);
#endif
    });
}

/* Running totals of unsigned integers, each item included. `out` may be `in`. */
template <typename T>
static void gbti_scan(gbti_gpu *gpu, const T *in, T *out, size_t count) {
    gbti_run_primitive(gpu, "scan", count, [&](void *storage, size_t &bytes) {
#ifdef __CUDACC__
        return cub::DeviceScan::InclusiveSum(storage, bytes, in, out, count, gpu->stream);
#else
        return rocprim::inclusive_scan(storage, bytes, in, out, count, rocprim::plus<T>(),
                                       gpu->stream);
#endif
    });
}

/* ======== hip/bins.hip ======== */

/* How the binned training set lies on the device, and what the grower is given.
 *
 * The table is row-major. A row is padded with zeroes to 16 bytes, or else to a multiple of 32, so
 * that gathering it touches whole memory sectors. A cell holds its bin's number within its feature,
 * and a missing value holds the feature's count of bins. Cells take one byte if every feature's
 * fit in one, and else two. */

typedef struct gbti_hip_bins {
    const uint8_t *cells; /* on the device */
    size_t rows;
    size_t row_bytes;
    uint32_t cell_bytes;
} gbti_hip_bins;

static inline size_t gbti_hip_row_bytes(size_t features, uint32_t cell_bytes) {
    size_t bytes = features * cell_bytes;
    return bytes <= 16 ? 16 : gbti_divide_up(bytes, 32) * 32;
}

/* All that the grower needs of a session. What it points to stays until the session closes. */
typedef struct gbti_hip_training {
    const gbti_job *job;
    gbti_cuts cuts; /* on the host */
    gbti_hip_bins bins;
    const gbti_gradient *gradients; /* on the device, output-major */
    float *margins;                 /* on the device, row-major */
} gbti_hip_training;

/* ======== base/strict_end.h ======== */

/* Gives the user's floating-point settings back. */

#if defined(__clang__)
#if defined(__x86_64__) || defined(__i386__)
#pragma float_control(pop)
#else
/* Older versions of Clang keep no stack of settings on other targets. */
#pragma STDC FP_CONTRACT DEFAULT
#endif
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC pop_options
#elif defined(_MSC_VER)
#pragma float_control(pop)
#endif
