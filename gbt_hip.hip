/* gbt_hip.hip is generated from src/ by `make`; edit the sources, not this file. */

/* ======== gpu/runtime/platform.h ======== */

/* gbt_hip.hip: the GPU back end of gbt.h. MIT licence.
 *
 * Keep gbt.h and gbt_device.h beside this file, define GBT_USE_HIP where GBT_IMPLEMENTATION is
 * defined, and link this file in:
 *
 *     hipcc -std=c++17 -O2 -DGBT_USE_HIP -x hip program.c gbt_hip.hip       for AMD
 *     nvcc -std=c++17 -O2 -arch=native -x cu -c gbt_hip.hip                 for NVIDIA
 *
 * With GBT_USE_RCCL defined, and RCCL or NCCL linked in, ranks sum histograms on their devices.
 *
 * It is written in HIP. Under nvcc the names below map to their CUDA equivalents. */

#include <algorithm>
#include <cstring> /* rocPRIM 5 uses memset without including it */

#ifdef __CUDACC__

#include <cuda_runtime.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#ifdef GBT_USE_RCCL
#include <nccl.h>
#endif

#define hipError_t cudaError_t
#define hipSuccess cudaSuccess
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError

#define hipGetDeviceCount cudaGetDeviceCount
#define hipUUID cudaUUID_t
#define hipGetDevice cudaGetDevice
#define hipSetDevice cudaSetDevice
#define hipDeviceSynchronize cudaDeviceSynchronize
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
#define hipPointerAttribute_t cudaPointerAttributes
#define hipPointerGetAttributes cudaPointerGetAttributes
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
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_segmented_radix_sort.hpp>

#ifdef GBT_USE_RCCL
#include <rccl/rccl.h>
#endif

#endif

/* The shared rules are compiled for the host and for the device. */
#define GBTI_HOST_DEVICE static inline __host__ __device__
#define GBTI_DEVICE static inline __device__
#define GBTI_KERNEL static __global__
#define GBTI_SHAP_LANES 1 /* a thread explains one row */

#include "gbt_device.h"

/* Contents; search for a name to jump to it.
 *
 *   gpu/runtime/platform.h
 *   base/strict_begin.h
 *   gpu/runtime/threads.h
 *   gpu/runtime/device.hip
 *   gpu/runtime/memory.hip
 *   gpu/runtime/primitives.hip
 *   gpu/runtime/exact_sum.hip
 *   gpu/runtime/staging.hip
 *   gpu/bins/device_matrix.hip
 *   gpu/bins/upload.hip
 *   gpu/bins/matrix.hip
 *   gpu/bins/bins.hip
 *   gpu/bins/column_stats.hip
 *   gpu/bins/panel_cuts.hip
 *   gpu/bins/cuts.hip
 *   gpu/bins/dense.hip
 *   gpu/bins/sparse.hip
 *   gpu/bins/upload_bins.hip
 *   gpu/bins/make_bins.hip
 *   gpu/objective/dataset.hip
 *   gpu/objective/row_order.hip
 *   gpu/objective/ranking.hip
 *   gpu/objective/survival.hip
 *   gpu/objective/gradients.hip
 *   gpu/objective/curves.hip
 *   gpu/objective/metrics.hip
 *   gpu/hist/add_trees.hip
 *   gpu/hist/add_trees_on_bins.hip
 *   gpu/hist/threads.h
 *   gpu/hist/state.hip
 *   gpu/hist/sampling.hip
 *   gpu/hist/root.hip
 *   gpu/hist/tiles.hip
 *   gpu/hist/histograms.hip
 *   gpu/hist/evaluate_splits.hip
 *   gpu/hist/children.hip
 *   gpu/hist/split.hip
 *   gpu/hist/update_positions.hip
 *   gpu/hist/memory.hip
 *   gpu/hist/read.hip
 *   gpu/hist/grow.hip
 *   gpu/hist/backend.hip
 *   gpu/keeper/pages.hip
 *   gpu/keeper/rows.hip
 *   gpu/keeper/all_reduce.hip
 *   gpu/keeper/keeper.hip
 *   gpu/predict/predict.hip
 *   gpu/predict/shap.hip
 *   gpu/predict/predictor.hip
 *   base/strict_end.h
 */


/* ======== base/strict_begin.h ======== */

/* Turns fused multiply-add off until base/strict_end.h, since fusing changes the last bit, and
 * -ffast-math too, as far as the compiler lets a header. All code between the two has the same
 * options, since GCC would not inline across a change. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
#pragma float_control(push)
#ifdef __FAST_MATH__
#pragma float_control(precise, on)
#endif
#endif
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC push_options
#ifdef __FAST_MATH__
#pragma GCC optimize("no-fast-math")
#endif
#pragma GCC optimize("fp-contract=off")
#if __GNUC__ >= 12 && defined(__x86_64__) && !defined(__OPTIMIZE_SIZE__)
/* Intel's Skylake is slow at a jump that crosses a 32-byte boundary, so a loop's speed would depend
 * on the size of all the code before it. */
#pragma GCC optimize("align-functions=32", "align-loops=32")
#endif
#elif defined(_MSC_VER)
#pragma float_control(precise, on, push)
#pragma fp_contract(off)
#endif

/* ======== gpu/runtime/threads.h ======== */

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

/* ======== gpu/runtime/device.hip ======== */

/* An open GPU: its stream, its first error, and kernel launches.
 *
 * Errors are sticky. After one, allocations return null, and launches and copies do nothing. So
 * host code can queue work without checking each call. It calls gbti_gpu_wait before it reads a
 * result, and gbti_gpu_status before it uses memory that it has allocated. */

struct gbti_gpu_block;

struct gbti_gpu {
    gbti_heap *heap;
    int index;
    hipStream_t stream;
    gbt_error failure;

    uint32_t processors; /* compute units, or streaming multiprocessors */
    uint32_t wave_size;
    size_t shared_bytes; /* the limit for a block, static and dynamic together */

    gbti_gpu_block *blocks;
    const void *owner; /* of memory from gbti_device_new; set by gbti_device_guard */
    size_t held, peak; /* bytes of device memory */
};

static inline bool gbti_gpu_ok(const gbti_gpu *gpu) {
    return gpu->failure.status == GBT_OK;
}

/* Records `result` if it is the first error. Returns true if there has been none. */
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

/* Makes `gpu` the thread's current device for a scope. Every entry point holds one. Memory from
 * gbti_device_new in that scope belongs to `owner`, or to the GPU itself if that is null. */
class gbti_device_guard {
  public:
    explicit gbti_device_guard(gbti_gpu *gpu, const void *owner = nullptr) {
        gpu->owner = owner ? owner : gpu;
        (void)hipGetLastError(); /* an error that the caller left is not ours */
        gbti_gpu_check(gpu, hipGetDevice(&previous_device), "name the current device");
        switched = previous_device >= 0 && previous_device != gpu->index;
        if (switched) {
            gbti_gpu_check(gpu, hipSetDevice(gpu->index), "become the current device");
        }
    }
    ~gbti_device_guard() {
        if (switched) {
            (void)hipSetDevice(previous_device);
        }
    }
    gbti_device_guard(const gbti_device_guard &) = delete;
    gbti_device_guard &operator=(const gbti_device_guard &) = delete;

  private:
    int previous_device = -1;
    bool switched;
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
    gbti_device_guard guard(gpu);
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

/* The limit on gridDim.y. */
#define GBTI_MAX_GRID_Y 65535u

/* For a kernel that loops over gbti_grid_items(count), once for each of `rows` along y. */
static inline gbti_grid gbti_grid_for(const gbti_gpu *gpu, size_t count, size_t rows = 1) {
    size_t max_blocks = gbti_divide_up((size_t)gpu->processors * 16, gbti_max(rows, 1));
    size_t blocks = gbti_min(gbti_divide_up(count, GBTI_BLOCK_THREADS), max_blocks);
    return {dim3((uint32_t)blocks, (uint32_t)rows)};
}

/* Like gbti_grid_for, for a few slow items. Blocks of one wave spread them over the device. */
static inline gbti_grid gbti_grid_for_long_tasks(const gbti_gpu *gpu, size_t count) {
    size_t blocks = gbti_min(gbti_divide_up(count, gpu->wave_size), (size_t)gpu->processors * 32);
    return {dim3((uint32_t)blocks), gpu->wave_size};
}

/* On NVIDIA a kernel must opt in to more than 48 KiB of shared memory. The setting is shared by all
 * threads of the process, so always request the maximum. */
static inline void gbti_request_shared_memory(gbti_gpu *gpu, const void *kernel,
                                              size_t shared_bytes) {
#ifdef __CUDACC__
    cudaFuncAttributes attributes;
    if (shared_bytes > 0 &&
        gbti_gpu_check(gpu, cudaFuncGetAttributes(&attributes, kernel), "find a kernel") &&
        shared_bytes > (size_t)attributes.maxDynamicSharedSizeBytes) {
        int max_bytes = (int)(gpu->shared_bytes - attributes.sharedSizeBytes);
        gbti_gpu_check(
            gpu,
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max_bytes),
            "give a kernel its shared memory");
    }
#else
    (void)gpu, (void)kernel, (void)shared_bytes;
#endif
}

/* Keeps a template's argument from being deduced, so that it converts as in a plain call. */
template <typename T>
struct gbti_type_identity {
    using type = T;
};

/* Queues a kernel on the stream. An empty grid is no error. */
template <typename... Parameters>
static void gbti_launch(gbti_gpu *gpu, void (*kernel)(Parameters...), gbti_grid grid,
                        typename gbti_type_identity<Parameters>::type... arguments) {
    if (!gbti_gpu_ok(gpu) || grid.blocks.x == 0 || grid.blocks.y == 0) {
        return;
    }
    gbti_request_shared_memory(gpu, reinterpret_cast<const void *>(kernel), grid.shared_bytes);
    hipLaunchKernelGGL(kernel, grid.blocks, dim3(grid.threads), grid.shared_bytes, gpu->stream,
                       arguments...);
    gbti_gpu_check(gpu, hipGetLastError(), "launch a kernel");
}

/* ======== gpu/runtime/memory.hip ======== */

/* A caching allocator for device and pinned memory, and copies between host and device.
 *
 * The runtime allocates slowly and synchronises the device to free, so a released block is kept for
 * the next request of a similar size. All work is on one stream, so device memory may be released
 * while kernels that use it are still queued. Closing the GPU frees every block. */

struct gbti_gpu_block {
    gbti_gpu_block *next;
    void *memory;
    size_t bytes;
    bool pinned;
    const void *owner; /* the GPU, a data set, a grower or a gbti_scratch; null if idle */
};

/* Waits for the device, and frees the idle blocks. */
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

static hipError_t gbti_allocate_block_memory(gbti_gpu_block *block) {
    hipError_t result = block->pinned
                            ? hipHostMalloc(&block->memory, block->bytes, hipHostMallocDefault)
                            : hipMalloc(&block->memory, block->bytes);
    (void)hipGetLastError();
    return result;
}

static size_t gbti_free_device_bytes(gbti_gpu *gpu) {
    size_t available = 0;
    size_t total = 0;
    gbti_gpu_check(gpu, hipMemGetInfo(&available, &total), "measure its memory");
    return available;
}

static void gbti_report_out_of_device_memory(gbti_gpu *gpu, const gbti_gpu_block *block) {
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
    hipError_t result = gbti_allocate_block_memory(block);
    if (result == hipErrorOutOfMemory) {
        gbti_gpu_trim(gpu);
        result = gbti_allocate_block_memory(block);
    }
    if (result != hipSuccess) {
        if (result == hipErrorOutOfMemory) {
            gbti_report_out_of_device_memory(gpu, block);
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
static T *gbti_gpu_allocate(gbti_gpu *gpu, size_t count, bool pinned, const void *owner) {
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

/* Uninitialised device memory that lasts until it is released or its owner is closed. */
template <typename T>
static T *gbti_device_new(gbti_gpu *gpu, size_t count) {
    return gbti_gpu_allocate<T>(gpu, count, false, gpu->owner);
}

/* Pinned host memory that lasts until it is released or the GPU is closed. Wait for the copies that
 * use it before releasing it. */
template <typename T>
static T *gbti_pinned_new(gbti_gpu *gpu, size_t count) {
    return gbti_gpu_allocate<T>(gpu, count, true, gpu);
}

/* Returns memory to the pool. Null is allowed. */
static inline void gbti_gpu_release(gbti_gpu *gpu, const void *memory) {
    for (gbti_gpu_block *block = gpu->blocks; block; block = block->next) {
        if (block->memory == memory) {
            block->owner = nullptr;
        }
    }
}

static void gbti_gpu_release_owned(gbti_gpu *gpu, const void *owner) {
    for (gbti_gpu_block *block = gpu->blocks; block; block = block->next) {
        if (block->owner == owner) {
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

/* Copies one value to the host and waits. Returns zeroes if the GPU has failed. */
template <typename T>
static T gbti_fetch(gbti_gpu *gpu, const T *device) {
    T value = {};
    gbti_to_host(gpu, &value, device, 1);
    (void)gbti_gpu_wait(gpu, nullptr);
    return value;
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

/* A copy of a host array, or null if that is null. */
template <typename T>
static T *gbti_gpu_clone(gbti_gpu *gpu, const T *host, size_t count, const void *owner) {
    T *device = host ? gbti_gpu_allocate<T>(gpu, count, false, owner) : nullptr;
    gbti_to_device(gpu, device, host, host ? count : 0);
    return device;
}

/* Like gbti_gpu_clone, with the current owner. */
template <typename T>
static T *gbti_device_clone(gbti_gpu *gpu, const T *host, size_t count) {
    return gbti_gpu_clone(gpu, host, count, gpu->owner);
}

/* Device memory that goes back to the pool at the end of a scope. */
class gbti_scratch {
  public:
    explicit gbti_scratch(gbti_gpu *target) : gpu(target) {
    }
    ~gbti_scratch() {
        gbti_gpu_release_owned(gpu, this);
    }
    gbti_scratch(const gbti_scratch &) = delete;
    gbti_scratch &operator=(const gbti_scratch &) = delete;

    template <typename T>
    T *allocate(size_t count) {
        return gbti_gpu_allocate<T>(gpu, count, false, this);
    }
    template <typename T>
    T *zeroed(size_t count) {
        return gbti_device_zero(gpu, allocate<T>(count), count);
    }
    template <typename T>
    T *clone(const T *host, size_t count) {
        return gbti_gpu_clone(gpu, host, count, this);
    }

  private:
    gbti_gpu *gpu;
};

/* ======== gpu/runtime/primitives.hip ======== */

/* Sort, scan and reduce over device memory: rocPRIM's on AMD and CUB's on NVIDIA. */

/* Either library is called twice: without storage to learn how much it needs, and then with it. */
template <typename Call>
static void gbti_run_primitive(gbti_gpu *gpu, const char *action, size_t count, Call call) {
    size_t bytes = 0;
    if (count == 0 || !gbti_gpu_ok(gpu) || !gbti_gpu_check(gpu, call(nullptr, bytes), action)) {
        return;
    }
    gbti_scratch scratch(gpu);
    if (void *storage = scratch.allocate<char>(bytes)) {
        gbti_gpu_check(gpu, call(storage, bytes), action);
    }
}

/* Key-value pairs to sort, as two arrays. */
struct gbti_sort_items {
    uint32_t *keys;
    uint32_t *items;
};

static inline gbti_sort_items gbti_allocate_sort_items(gbti_scratch *scratch, size_t count) {
    uint32_t *keys = scratch->allocate<uint32_t>(count);
    return {keys, scratch->allocate<uint32_t>(count)};
}

/* Sorts by ascending key, keeping the order of equal keys. `count` is below 2^31. */
static inline void gbti_sort(gbti_gpu *gpu, gbti_sort_items in, gbti_sort_items out, size_t count) {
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

/* Sorts each segment separately. `starts` holds each segment's offset, followed by `count`. */
static inline void gbti_sort_segments(gbti_gpu *gpu, gbti_sort_items in, gbti_sort_items out,
                                      size_t count, const uint32_t *starts, size_t segments) {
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

/* An inclusive prefix sum of unsigned integers. `out` may be `in`. */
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

struct gbti_max_operator {
    __host__ __device__ double operator()(double a, double b) const {
        return a > b ? a : b;
    }
};

/* Returns the maximum of 0 and the values. Waits for the device. */
static inline double gbti_reduce_max(gbti_gpu *gpu, const double *values, size_t count) {
    gbti_scratch scratch(gpu);
    auto *largest = scratch.zeroed<double>(1);
    gbti_run_primitive(gpu, "reduce", count, [&](void *storage, size_t &bytes) {
#ifdef __CUDACC__
        return cub::DeviceReduce::Reduce(storage, bytes, values, largest, count,
                                         gbti_max_operator(), 0.0, gpu->stream);
#else
        return rocprim::reduce(storage, bytes, values, largest, 0.0, count, gbti_max_operator(),
                               gpu->stream);
#endif
    });
    return gbti_fetch(gpu, largest);
}

/* ======== gpu/runtime/exact_sum.hip ======== */

/* Exact sums of doubles in a kernel (see gbti_sum). A block accumulates in shared memory, and then
 * adds its nonzero words to the global total. */

/* Most terms hit the same few words, so each word has several copies to reduce contention. */
#define GBTI_SUM_COPIES 16

struct gbti_block_sum {
    int64_t words[GBTI_SUM_WORDS][GBTI_SUM_COPIES];
};

/* The whole block calls this, and gbti_block_sum_end. */
GBTI_DEVICE void gbti_block_sum_begin(gbti_block_sum *sum) {
    for (size_t i : gbti_block_items(0, (size_t)GBTI_SUM_WORDS * GBTI_SUM_COPIES)) {
        sum->words[i / GBTI_SUM_COPIES][i % GBTI_SUM_COPIES] = 0;
    }
    __syncthreads();
}

GBTI_DEVICE void gbti_block_sum_add(gbti_block_sum *sum, double value) {
    gbti_sum_term term = gbti_sum_term_of(value);
    for (uint32_t i = 0; i < 3; i++) {
        gbti_atomic_add_unless_zero(&sum->words[term.first_word + i][threadIdx.x % GBTI_SUM_COPIES],
                                    term.amounts[i]);
    }
}

GBTI_DEVICE void gbti_block_sum_end(const gbti_block_sum *sum, gbti_sum *total) {
    __syncthreads();
    for (size_t word : gbti_block_items(0, GBTI_SUM_WORDS)) {
        int64_t amount = 0;
        for (int64_t part : sum->words[word]) {
            amount += part;
        }
        gbti_atomic_add_unless_zero(&total->words[word], amount);
    }
}

/* For a sum in global memory that few threads add to. */
GBTI_DEVICE void gbti_atomic_sum_add(gbti_sum *sum, double value) {
    gbti_sum_term term = gbti_sum_term_of(value);
    for (uint32_t i = 0; i < 3; i++) {
        gbti_atomic_add_unless_zero(&sum->words[term.first_word + i], term.amounts[i]);
    }
}

struct gbti_loss_sums {
    gbti_sum loss, weight;
};

template <typename Terms>
GBTI_KERNEL void gbti_sum_terms_kernel(Terms terms_of, size_t count, gbti_loss_sums *sums) {
    __shared__ gbti_block_sum loss;
    __shared__ gbti_block_sum weight;
    gbti_block_sum_begin(&loss);
    gbti_block_sum_begin(&weight);
    for (size_t item : gbti_grid_items(count)) {
        gbti_weighted_loss terms = terms_of(item);
        gbti_block_sum_add(&loss, terms.loss);
        gbti_block_sum_add(&weight, terms.weight);
    }
    gbti_block_sum_end(&loss, &sums->loss);
    gbti_block_sum_end(&weight, &sums->weight);
}

/* Sums the device functor terms_of(item) over `count` items, and waits for the result. */
template <typename Terms>
static gbti_weighted_loss gbti_sum_terms(gbti_gpu *gpu, size_t count, const Terms &terms_of) {
    gbti_scratch scratch(gpu);
    auto *sums = scratch.zeroed<gbti_loss_sums>(1);
    gbti_launch(gpu, gbti_sum_terms_kernel<Terms>, gbti_grid_for(gpu, count), terms_of, count,
                sums);
    gbti_loss_sums totals = gbti_fetch(gpu, sums);
    return {gbti_sum_value(&totals.loss), gbti_sum_value(&totals.weight)};
}

/* ======== gpu/runtime/staging.hip ======== */

/* Double-buffered uploads. The host's threads fill one pinned buffer while the other is being
 * copied, which is several times faster than a copy from pageable memory. */

#define GBTI_MIN_STAGING_BYTES GBTI_TUNED((size_t)1 << 20, 2048)
#define GBTI_MAX_STAGING_BYTES GBTI_TUNED((size_t)8 << 20, 4096)
/* What one host thread fills at a time. */
#define GBTI_BYTES_PER_FILL GBTI_TUNED((size_t)64 << 10, 512)

/* Pinning memory is about twenty times slower than copying it, so small uploads use small
 * buffers. */
static inline size_t gbti_staging_bytes(size_t total_bytes) {
    return gbti_min(gbti_max(total_bytes / 32, GBTI_MIN_STAGING_BYTES), GBTI_MAX_STAGING_BYTES);
}

/* Runs job(begin, end) over `count` items on the host's threads. */
template <typename Job>
static void gbti_on_host_threads(const gbti_context *ctx, size_t count, size_t grain, Job job) {
    auto call = [](void *context, size_t begin, size_t end, size_t /*worker*/) {
        (*static_cast<Job *>(context))(begin, end);
    };
    gbti_parallel_for(&ctx->pool, count, grain, call, &job);
}

/* The largest count from 1 to `high` for which fits(count) holds, or else 1. */
template <typename Fits>
static size_t gbti_max_count_that_fits(size_t high, Fits fits) {
    size_t low = 1;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (fits(middle)) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

class gbti_staging {
  public:
    gbti_staging(gbti_gpu *target, size_t buffer_bytes) : gpu(target), bytes(buffer_bytes) {
    }
    ~gbti_staging() {
        (void)gbti_gpu_wait(gpu, nullptr);
        for (const slot &used : slots) {
            gbti_gpu_release(gpu, used.buffer);
            if (used.copied) {
                (void)hipEventDestroy(used.copied);
            }
        }
    }
    gbti_staging(const gbti_staging &) = delete;
    gbti_staging &operator=(const gbti_staging &) = delete;

    /* Returns a buffer to fill, or null if the GPU has failed. Queue the copies from it before the
     * next call. */
    void *next() {
        if (slots[current].copied) {
            gbti_gpu_check(gpu, hipEventRecord(slots[current].copied, gpu->stream),
                           "record an event");
        }
        current = 1 - current;
        slot *next_slot = &slots[current];
        if (next_slot->copied) {
            gbti_gpu_check(gpu, hipEventSynchronize(next_slot->copied), "copy memory");
        } else {
            next_slot->buffer = gbti_pinned_new<char>(gpu, bytes);
            gbti_gpu_check(gpu, hipEventCreateWithFlags(&next_slot->copied, hipEventDisableTiming),
                           "create an event");
        }
        return gbti_gpu_ok(gpu) ? next_slot->buffer : nullptr;
    }

    /* Queues an upload. The caller may change the source as soon as this returns. */
    void send(const gbti_context *ctx, void *device, const void *from, size_t count) {
        for (size_t done = 0; done < count; done += bytes) {
            auto *buffer = static_cast<char *>(next());
            if (!buffer) {
                return;
            }
            const char *chunk = static_cast<const char *>(from) + done;
            const size_t size = gbti_min(bytes, count - done);
            gbti_on_host_threads(ctx, size, GBTI_BYTES_PER_FILL, [&](size_t begin, size_t end) {
                memcpy(buffer + begin, chunk + begin, end - begin);
            });
            gbti_to_device(gpu, static_cast<char *>(device) + done, buffer, size);
        }
    }

  private:
    struct slot {
        void *buffer;
        hipEvent_t copied;
    };

    gbti_gpu *gpu;
    size_t bytes;
    slot slots[2] = {};
    size_t current = 0;
};

/* ======== gpu/bins/device_matrix.hip ======== */

/* Reading a matrix that the caller keeps in the GPU's memory. */

/* A thread reads this many neighbouring columns of a row, which often share a memory sector. */
#define GBTI_COLUMNS_PER_READER 8

/* A kernel that read any other pointer would crash, and leave the device unusable for the whole
 * process. */
static void gbti_check_device_pointer(gbti_gpu *gpu, const void *pointer, const char *what) {
    hipPointerAttribute_t found = {};
    bool known = hipPointerGetAttributes(&found, pointer) == hipSuccess;
    (void)hipGetLastError();
    if (gbti_gpu_ok(gpu) && (!known || !found.devicePointer || found.device != gpu->index)) {
        gbti_fail(&gpu->failure, GBT_ERROR_ARGUMENT,
                  "the matrix names GPU %d as its device, but %s are not in that memory",
                  gpu->index, what);
    }
}

/* Call this before a kernel reads the columns of `window`. The caller's streams may still be
 * writing them. */
static void gbti_await_matrix(gbti_gpu *gpu, const gbt_matrix *x, gbti_window window) {
    size_t arrays = x->layout == GBT_LAYOUT_COLUMNS ? window.columns : 1;
    for (size_t i = 0; i < arrays; i++) {
        gbti_check_device_pointer(gpu, gbti_matrix_column(x, window.first_column + i).values,
                                  "its values");
    }
    gbti_gpu_check(gpu, hipDeviceSynchronize(), "finish the work that was queued before");
}

/* A window of such a matrix, as kernels take it. */
struct gbti_device_window {
    gbti_window window;
    const gbt_column *columns; /* the window's own */
    double missing;
};

static gbti_device_window gbti_open_device_window(gbti_gpu *gpu, gbti_scratch *scratch,
                                                  const gbt_matrix *x, gbti_window window) {
    gbti_await_matrix(gpu, x, window);
    auto *columns = scratch->allocate<gbt_column>(window.columns);
    gbti_staging staging(gpu, window.columns * sizeof(gbt_column));
    if (auto *listed = static_cast<gbt_column *>(staging.next())) {
        for (size_t i = 0; i < window.columns; i++) {
            listed[i] = gbti_matrix_column(x, window.first_column + i);
        }
        gbti_to_device(gpu, columns, listed, window.columns);
    }
    return {window, columns, x->missing};
}

/* `row` and `column` count from the window's corner. */
GBTI_DEVICE float gbti_device_window_value(const gbti_device_window *x, size_t row, size_t column) {
    gbt_column from = x->columns[column];
    ptrdiff_t offset = (ptrdiff_t)(x->window.first_row + row) * from.stride;
    return gbti_load_float(static_cast<const char *>(from.values) + offset, from.type, x->missing);
}

GBTI_HOST_DEVICE size_t gbti_reader_count(gbti_window window) {
    return window.rows * gbti_divide_up(window.columns, GBTI_COLUMNS_PER_READER);
}

/* Calls visit(row, column, value) on this thread's share of the window. */
template <typename Visit>
GBTI_DEVICE void gbti_visit_device_window(const gbti_device_window *x, Visit visit) {
    for (size_t reader : gbti_grid_items(gbti_reader_count(x->window))) {
        size_t row = reader % x->window.rows;
        size_t first = reader / x->window.rows * GBTI_COLUMNS_PER_READER;
        size_t end = gbti_min(first + GBTI_COLUMNS_PER_READER, x->window.columns);
        for (size_t column = first; column < end; column++) {
            visit(row, column, gbti_device_window_value(x, row, column));
        }
    }
}

GBTI_KERNEL void gbti_convert_kernel(gbti_device_window x, float *out) {
    gbti_visit_device_window(&x, [&](size_t row, size_t column, float value) {
        out[column * x.window.rows + row] = value;
    });
}

/* Fills `out` with the window, column-major. */
static void gbti_convert_on_device(gbti_gpu *gpu, const gbt_matrix *x, gbti_window window,
                                   float *out) {
    gbti_scratch scratch(gpu);
    gbti_launch(gpu, gbti_convert_kernel, gbti_grid_for(gpu, gbti_reader_count(window)),
                gbti_open_device_window(gpu, &scratch, x, window), out);
}

/* Finds the first invalid value. Its position is counted from the end, so that 0 can mean none. */
GBTI_KERNEL void gbti_find_untrainable_kernel(gbti_device_window x, const uint32_t *category_limits,
                                              unsigned long long *values_from_end) {
    gbti_visit_device_window(&x, [&](size_t row, size_t column, float value) {
        uint32_t limit = category_limits ? category_limits[column] : 0;
        if (!gbti_is_missing(value) && !gbti_is_trainable(value, limit > 0, limit)) {
            unsigned long long left = (x.window.rows - row) * x.window.columns - column;
            atomicMax(values_from_end, left);
        }
    });
}

static gbti_located_value gbti_find_untrainable(gbti_gpu *gpu, const gbt_matrix *x,
                                                const uint32_t *category_limits) {
    gbti_scratch scratch(gpu);
    const gbti_window whole = {0, x->rows, 0, x->columns};
    const gbti_device_window window = gbti_open_device_window(gpu, &scratch, x, whole);
    const uint32_t *limits = scratch.clone(category_limits, x->columns);
    auto *values_from_end = scratch.zeroed<unsigned long long>(1);
    gbti_launch(gpu, gbti_find_untrainable_kernel, gbti_grid_for(gpu, gbti_reader_count(whole)),
                window, limits, values_from_end);
    const size_t position = x->rows * x->columns - gbti_fetch(gpu, values_from_end);
    gbti_located_value found = {position / x->columns, position % x->columns, 0};
    if (found.row < x->rows) {
        auto *value = scratch.allocate<float>(1);
        gbti_convert_on_device(gpu, x, {found.row, 1, found.column, 1}, value);
        found.value = gbti_fetch(gpu, value);
    }
    return found;
}

static gbt_status gbti_hip_find_untrainable(const gbti_context *ctx, const gbt_matrix *x,
                                            const uint32_t *category_limits,
                                            gbti_located_value *found, gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, x->device.index, ctx->heap, error));
    gbti_device_guard guard(&gpu);
    *found = gbti_find_untrainable(&gpu, x, category_limits);
    gbti_gpu_close(&gpu);
    return gbti_gpu_status(&gpu, error);
}

gbt_status gbti_hip_download(gbti_heap *heap, const gbt_matrix *x, const char *what, void *to,
                             const void *from, size_t bytes, gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, x->device.index, heap, error));
    gbti_device_guard guard(&gpu);
    gbti_check_device_pointer(&gpu, from, what);
    gbti_gpu_check(&gpu, hipDeviceSynchronize(), "finish the work that was queued before");
    gbti_queue_copy(&gpu, to, from, bytes, hipMemcpyDeviceToHost);
    gbti_gpu_close(&gpu);
    return gbti_gpu_status(&gpu, error);
}

/* ======== gpu/bins/upload.hip ======== */

/* Sending a window of a matrix to the device, as floats with NaN for missing. */

static inline size_t gbti_chunk_rows(gbti_window window) {
    size_t row_bytes = window.columns * sizeof(float);
    return gbti_min(window.rows,
                    gbti_divide_up(gbti_staging_bytes(window.rows * row_bytes), row_bytes));
}

static void gbti_fill_chunk(const gbti_context *ctx, const gbt_matrix *x, gbti_window chunk,
                            float *values) {
    size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, chunk.columns * sizeof(float));
    gbti_on_host_threads(ctx, chunk.rows, grain, [&](size_t begin, size_t end) {
        gbti_window part = {chunk.first_row + begin, end - begin, chunk.first_column,
                            chunk.columns};
        ctx->copy_window(x, part, values + begin * chunk.columns);
    });
}

GBTI_KERNEL void gbti_transpose_kernel(const float *in, uint32_t rows, uint32_t columns, float *out,
                                       size_t column_stride) {
    for (size_t i : gbti_grid_items((size_t)rows * columns)) {
        uint32_t column = (uint32_t)i / rows;
        uint32_t row = (uint32_t)i % rows;
        out[column * column_stride + row] = in[row * columns + column];
    }
}

/* Fills `out` with the window, column-major. */
static void gbti_upload_columns(gbti_gpu *gpu, const gbti_context *ctx, const gbt_matrix *x,
                                gbti_window window, float *out) {
    if (gbti_is_on_gpu(x)) {
        gbti_convert_on_device(gpu, x, window, out);
        return;
    }
    const size_t max_count = gbti_chunk_rows(window);
    gbti_scratch scratch(gpu);
    auto *row_major = scratch.allocate<float>(max_count * window.columns);
    gbti_staging staging(gpu, max_count * window.columns * sizeof(float));
    for (size_t done = 0; done < window.rows; done += max_count) {
        auto *values = static_cast<float *>(staging.next());
        if (!values) {
            return;
        }
        const gbti_window chunk = {window.first_row + done, gbti_min(max_count, window.rows - done),
                                   window.first_column, window.columns};
        const size_t count = chunk.rows * chunk.columns;
        gbti_fill_chunk(ctx, x, chunk, values);
        gbti_to_device(gpu, row_major, values, count);
        gbti_launch(gpu, gbti_transpose_kernel, gbti_grid_for(gpu, count), row_major,
                    (uint32_t)chunk.rows, (uint32_t)chunk.columns, out + done, window.rows);
    }
}

/* ======== gpu/bins/matrix.hip ======== */

/* A whole matrix of raw values on the device, dense or sparse. */

/* Pads the end of a sparse row in place of stored values that are missing. */
#define GBTI_NO_COLUMN UINT32_MAX

struct gbti_hip_matrix {
    size_t rows;
    float *values; /* column-major, or by entry; null until it is uploaded */

    /* Null if it is dense. A row's columns ascend. */
    size_t *row_starts;
    uint32_t *entry_columns;
    size_t entries;
};

/* The first of a row's entries whose column is at least `column`, or else the row's end. */
GBTI_DEVICE size_t gbti_seek_column(const gbti_hip_matrix *x, size_t row, uint32_t column) {
    size_t start = x->row_starts[row];
    auto length = (uint32_t)(x->row_starts[row + 1] - start);
    return start + gbti_lower_bound(x->entry_columns + start, 0, length, column);
}

GBTI_DEVICE float gbti_value_at(const gbti_hip_matrix *x, size_t row, uint32_t column) {
    if (!x->row_starts) {
        return x->values[column * x->rows + row];
    }
    size_t entry = gbti_seek_column(x, row, column);
    bool present = entry < x->row_starts[row + 1] && x->entry_columns[entry] == column;
    return present ? x->values[entry] : gbti_nan();
}

/* Dense bins are faster, so they are used unless they take more memory than the raw entries. */
static inline bool gbti_is_too_sparse_for_table(size_t entries, size_t rows, size_t columns) {
    return entries * (sizeof(float) + sizeof(uint32_t)) < rows * columns;
}

static inline bool gbti_stays_sparse(const gbti_context *ctx, const gbt_matrix *x) {
    return gbti_is_sparse(x) &&
           gbti_is_too_sparse_for_table(ctx->stored_values(x), x->rows, x->columns);
}

/* Some rows of a sparse matrix in a pinned buffer. Row ends are offsets in the whole matrix. */
struct gbti_sparse_chunk {
    size_t first_row, rows;
    size_t first_entry, entries;
    size_t *row_ends;
    uint32_t *columns;
    float *values;
};

static inline size_t gbti_sparse_bytes(size_t rows, size_t entries) {
    return rows * sizeof(size_t) + entries * (sizeof(uint32_t) + sizeof(float));
}

/* Takes as many rows from `first_row` on as fit in the buffer. Any single row fits. */
static gbti_sparse_chunk gbti_lay_out_chunk(const gbti_context *ctx, const gbt_matrix *x,
                                            size_t first_row, size_t first_entry, void *buffer,
                                            size_t bytes) {
    const size_t rows = gbti_max_count_that_fits(x->rows - first_row, [&](size_t tried) {
        return gbti_sparse_bytes(tried, ctx->count_entries(x, first_row, tried)) <= bytes;
    });
    gbti_sparse_chunk chunk = {};
    chunk.first_row = first_row;
    chunk.rows = rows;
    chunk.first_entry = first_entry;
    chunk.entries = ctx->count_entries(x, first_row, rows);
    chunk.row_ends = static_cast<size_t *>(buffer);
    chunk.columns = reinterpret_cast<uint32_t *>(chunk.row_ends + rows);
    chunk.values = reinterpret_cast<float *>(chunk.columns + chunk.entries);
    return chunk;
}

static void gbti_fill_sparse_chunk(const gbti_context *ctx, const gbt_matrix *x,
                                   const gbti_sparse_chunk &chunk) {
    size_t row_bytes = gbti_sparse_bytes(chunk.rows, chunk.entries) / chunk.rows;
    size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, row_bytes);
    gbti_on_host_threads(ctx, chunk.rows, grain, [&](size_t begin, size_t end) {
        size_t entry = ctx->count_entries(x, chunk.first_row, begin);
        for (size_t i = begin; i < end; i++) {
            size_t row = chunk.first_row + i;
            size_t row_end = entry + ctx->count_entries(x, row, 1);
            entry += ctx->copy_entries(x, row, chunk.columns + entry, chunk.values + entry);
            for (; entry < row_end; entry++) {
                chunk.columns[entry] = GBTI_NO_COLUMN;
            }
            chunk.row_ends[i] = chunk.first_entry + row_end;
        }
    });
}

/* Appends a slice's entries to those that `matrix` has so far. */
static void gbti_upload_slice(gbti_gpu *gpu, const gbti_context *ctx, const gbti_slices &slices,
                              gbti_staging *staging, size_t bytes, gbti_hip_matrix *matrix) {
    for (size_t done = 0; done < slices.x.rows;) {
        void *buffer = staging->next();
        if (!buffer) {
            return;
        }
        gbti_sparse_chunk chunk =
            gbti_lay_out_chunk(ctx, &slices.x, done, matrix->entries, buffer, bytes);
        gbti_fill_sparse_chunk(ctx, &slices.x, chunk);
        size_t *row_ends = matrix->row_starts + slices.first_row + done + 1;
        gbti_to_device(gpu, row_ends, chunk.row_ends, chunk.rows);
        gbti_to_device(gpu, matrix->entry_columns + chunk.first_entry, chunk.columns,
                       chunk.entries);
        gbti_to_device(gpu, matrix->values + chunk.first_entry, chunk.values, chunk.entries);
        matrix->entries += chunk.entries;
        done += chunk.rows;
    }
}

static gbti_hip_matrix gbti_upload_sparse(gbti_gpu *gpu, const gbti_context *ctx,
                                          const gbt_matrix *x) {
    const size_t entries = ctx->stored_values(x);
    gbti_hip_matrix matrix = {x->rows, gbti_device_new<float>(gpu, entries),
                              gbti_device_zero(gpu, gbti_device_new<size_t>(gpu, x->rows + 1), 1),
                              gbti_device_new<uint32_t>(gpu, entries), 0};
    const size_t bytes = gbti_max(gbti_staging_bytes(gbti_sparse_bytes(x->rows, entries)),
                                  gbti_sparse_bytes(1, gbti_min(x->columns, entries)));
    gbti_staging staging(gpu, bytes);
    gbti_slices slices;
    if (!gbti_gpu_ok(gpu) || ctx->open_slices(ctx->heap, x, &slices, &gpu->failure) != GBT_OK) {
        return matrix;
    }
    while (gbti_gpu_ok(gpu) && ctx->next_slice(&slices)) {
        gbti_upload_slice(gpu, ctx, slices, &staging, bytes, &matrix);
    }
    gbti_free(ctx->heap, slices.cursors);
    return matrix;
}

static gbti_hip_matrix gbti_upload_matrix(gbti_gpu *gpu, const gbti_context *ctx,
                                          const gbt_matrix *x) {
    if (gbti_stays_sparse(ctx, x)) {
        return gbti_upload_sparse(gpu, ctx, x);
    }
    gbti_hip_matrix matrix = {x->rows, gbti_device_new<float>(gpu, x->rows * x->columns), nullptr,
                              nullptr, 0};
    gbti_upload_columns(gpu, ctx, x, {0, x->rows, 0, x->columns}, matrix.values);
    return matrix;
}

static void gbti_release_matrix(gbti_gpu *gpu, gbti_hip_matrix *matrix) {
    gbti_gpu_release(gpu, matrix->values);
    gbti_gpu_release(gpu, matrix->row_starts);
    gbti_gpu_release(gpu, matrix->entry_columns);
    *matrix = {};
}

/* ======== gpu/bins/bins.hip ======== */

/* The binned training set on the device. bins/packed.h describes its layout. */

static inline size_t gbti_hip_row_bytes(size_t features, uint32_t index_bytes) {
    size_t bytes = features * index_bytes;
    return bytes <= 16 ? 16 : gbti_divide_up(bytes, 32) * 32;
}

/* What the grower reads and writes of a data set. The data set outlives the grower. */
typedef struct gbti_hip_training_data {
    const gbti_job *job;
    gbti_cuts cuts; /* on the host */
    gbti_packed_bins bins;
    const gbti_gradient_pair *gradients; /* on the device, output-major */
    float *margins;                      /* on the device, row-major */
} gbti_hip_training_data;

/* ======== gpu/bins/column_stats.hip ======== */

/* The statistics of each column that its cuts depend on: whether its values are valid, its maximum,
 * its missing count, its distinct values if they are few, and the size of its quantile sample. */

/* One column of a panel. The host sets the fields, except where a kernel is named. */
struct gbti_panel_column {
    size_t begin, end; /* in the panel's values */
    uint32_t category_limit;
    size_t first_slot; /* of its set of distinct values */
    uint32_t slots;
    size_t first_value_slot; /* of its sample of distinct values, in case it is long */
    uint32_t value_slots;

    /* Set by gbti_column_stats_kernel. */
    uint32_t present, weighted; /* counts of values: in all rows, and in rows with weight */
    uint32_t distinct;          /* exact up to max_bin */
    uint32_t largest_key;       /* 0 if there is no value */
    uint32_t untrainable;

    /* Set by gbti_count_sample_kernel. */
    uint32_t sample_size;

    uint32_t sample_start, sample_filled;
    size_t first_cut;

    /* Set by gbti_cut_kernel. */
    uint32_t bins;
};

/* A panel is a range of the training set's columns, with their raw values in column-major order. In
 * kernels over a panel, blockIdx.x is the column, and the blocks along y divide its values. */
struct gbti_panel {
    size_t first_feature, width;
    uint32_t rows, max_bin;
    const float *values;
    const uint32_t *value_rows; /* each value's row, in any order; null if all rows are there */
    const float *weights;       /* per row, or null */
    const gbti_sample_weighting *weighting; /* with weights */
    gbti_panel_column *columns;
    uint32_t *distinct_keys; /* open-addressing hash sets of sort keys; 0 is empty */
    uint64_t *value_slots;   /* as in rules/tree/cut_sample.h */
    float *cuts;
};

#define GBTI_VALUES_PER_THREAD 16

static gbti_grid gbti_column_grid(const gbti_gpu *gpu, size_t columns, size_t length) {
    size_t threads = gbti_divide_up(length, GBTI_VALUES_PER_THREAD);
    return {dim3((uint32_t)columns, gbti_grid_for(gpu, threads, columns).blocks.x)};
}

static gbti_grid gbti_panel_grid(const gbti_gpu *gpu, const gbti_panel *panel) {
    return gbti_column_grid(gpu, panel->width, panel->rows);
}

/* A strided loop over [begin, end), divided among the blocks along y. */
GBTI_DEVICE gbti_strided gbti_column_items(size_t begin, size_t end) {
    return {begin + (size_t)blockIdx.y * blockDim.x + threadIdx.x, end,
            (size_t)gridDim.y * blockDim.x};
}

GBTI_DEVICE uint32_t gbti_row_at(const gbti_panel *panel, const gbti_panel_column *column,
                                 size_t offset) {
    return panel->value_rows ? panel->value_rows[offset] : (uint32_t)(offset - column->begin);
}

GBTI_DEVICE float gbti_panel_weight(const gbti_panel *panel, uint32_t row) {
    return panel->weights ? panel->weights[row] : 1;
}

GBTI_HOST_DEVICE bool gbti_column_has_missing(const gbti_panel *panel,
                                              const gbti_panel_column *column) {
    return column->present < panel->rows;
}

GBTI_HOST_DEVICE uint32_t gbti_column_bin_limit(const gbti_panel *panel,
                                                const gbti_panel_column *column) {
    return gbti_bin_limit(panel->max_bin, gbti_column_has_missing(panel, column));
}

/* Such a column's sample is its distinct values, each once. A categorical one counts none. */
GBTI_HOST_DEVICE bool gbti_has_few_values(const gbti_panel *panel,
                                          const gbti_panel_column *column) {
    return column->distinct <= gbti_column_bin_limit(panel, column);
}

/* Returns false once the column is known to have too many distinct values to be worth counting. */
GBTI_DEVICE bool gbti_insert_distinct_key(const gbti_panel *panel, gbti_panel_column *column,
                                          uint32_t key) {
    uint32_t *set = panel->distinct_keys + column->first_slot;
    uint32_t slot = gbti_draw_below(0, key, column->slots);
    for (;;) {
        uint32_t held = *static_cast<volatile uint32_t *>(&set[slot]);
        if (held == key) {
            return true;
        }
        /* Only a set that has passed this limit can fill up, so the search ends. */
        if (*static_cast<volatile uint32_t *>(&column->distinct) > panel->max_bin) {
            return false;
        }
        held = held ? held : atomicCAS(&set[slot], 0u, key);
        if (held == 0) {
            atomicAdd(&column->distinct, 1u);
        }
        if (held == 0 || held == key) {
            return true;
        }
        slot = slot + 1 < column->slots ? slot + 1 : 0;
    }
}

/* Few candidates replace a slot's maximum, so reading it first avoids most of the atomics. */
GBTI_DEVICE void gbti_update_value_slot(uint64_t *slots, uint32_t slot_count, uint32_t key,
                                        float weight) {
    uint32_t hash = gbti_hash_key(key);
    uint64_t candidate = gbti_slot_candidate(hash, weight);
    uint64_t *slot = &slots[gbti_value_slot(hash, slot_count)];
    if (candidate > *static_cast<volatile uint64_t *>(slot)) {
        gbti_atomic_max(slot, candidate);
    }
}

GBTI_KERNEL void gbti_column_stats_kernel(gbti_panel panel) {
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    const uint32_t category_limit = column->category_limit;
    uint64_t *value_slots = panel.value_slots + column->first_value_slot;
    const uint32_t slot_count = column->value_slots;
    uint32_t present = 0;
    uint32_t weighted = 0;
    uint32_t largest_key = 0;
    bool counting = category_limit == 0;
    for (size_t offset : gbti_column_items(column->begin, column->end)) {
        float value = panel.values[offset];
        if (gbti_is_missing(value)) {
            continue;
        }
        if (!gbti_is_trainable(value, category_limit > 0, category_limit)) {
            atomicOr(&column->untrainable, 1u);
        }
        uint32_t key = gbti_sort_key(value);
        largest_key = key > largest_key ? key : largest_key;
        present++;
        float weight = gbti_panel_weight(&panel, gbti_row_at(&panel, column, offset));
        if (weight > 0) {
            weighted++;
            counting = counting && gbti_insert_distinct_key(&panel, column, key);
            if (slot_count > 0 &&
                (!panel.weights || gbti_competes_for_slot(panel.weighting, weight))) {
                gbti_update_value_slot(value_slots, slot_count, key, weight);
            }
        }
    }
    if (present > 0) {
        atomicAdd(&column->present, present);
        atomicAdd(&column->weighted, weighted);
        atomicMax(&column->largest_key, largest_key);
    }
}

GBTI_DEVICE bool gbti_samples_row(const gbti_panel *panel, uint32_t row, uint32_t shift) {
    return panel->weights
               ? gbti_weighted_row_in_sample(panel->weighting, row, shift, panel->weights[row])
               : gbti_row_in_sample(row, shift);
}

/* Calls visit(key, weight) on this thread's share of a column's sample. */
template <typename Visit>
GBTI_DEVICE void gbti_visit_sample(const gbti_panel *panel, const gbti_panel_column *column,
                                   Visit visit) {
    if (gbti_has_few_values(panel, column)) {
        for (size_t slot : gbti_column_items(0, column->slots)) {
            if (uint32_t key = panel->distinct_keys[column->first_slot + slot]) {
                visit(key, 0.0f);
            }
        }
        return;
    }
    const uint32_t shift = gbti_sample_shift(column->weighted, panel->max_bin);
    for (size_t offset : gbti_column_items(column->begin, column->end)) {
        uint32_t row = gbti_row_at(panel, column, offset);
        if (gbti_samples_row(panel, row, shift) && !gbti_is_missing(panel->values[offset])) {
            visit(gbti_sort_key(panel->values[offset]), gbti_panel_weight(panel, row));
        }
    }
    const uint32_t slot_count = gbti_value_slot_count(column->weighted, panel->max_bin);
    for (size_t slot : gbti_column_items(0, slot_count)) {
        if (uint64_t candidate = panel->value_slots[column->first_value_slot + slot]) {
            visit(gbti_candidate_key(candidate), gbti_candidate_weight(candidate));
        }
    }
}

GBTI_DEVICE uint32_t gbti_count_thread_sample(const gbti_panel *panel,
                                              const gbti_panel_column *column) {
    uint32_t count = 0;
    gbti_visit_sample(panel, column, [&](uint32_t, float) { count++; });
    return count;
}

GBTI_KERNEL void gbti_count_sample_kernel(gbti_panel panel) {
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    if (uint32_t count = gbti_count_thread_sample(&panel, column)) {
        atomicAdd(&column->sample_size, count);
    }
}

/* `columns` is the host's copy of the panel's, with their values and category limits filled in. */
static gbt_status gbti_compute_panel_stats(gbti_gpu *gpu, gbti_scratch *scratch, gbti_panel *panel,
                                           gbti_panel_column *columns, gbt_error *error) {
    size_t slots = 0;
    size_t value_slots = 0;
    for (gbti_panel_column *column = columns; column < columns + panel->width; column++) {
        const size_t length = column->end - column->begin;
        column->first_slot = slots;
        column->slots = 2 * (uint32_t)gbti_min(length, panel->max_bin) + 2;
        slots += column->slots;
        column->first_value_slot = value_slots;
        column->value_slots =
            column->category_limit > 0 ? 0 : gbti_value_slot_count(length, panel->max_bin);
        value_slots += column->value_slots;
    }
    panel->distinct_keys = scratch->zeroed<uint32_t>(slots);
    panel->value_slots = scratch->zeroed<uint64_t>(value_slots);
    panel->columns = scratch->clone(columns, panel->width);
    gbti_launch(gpu, gbti_column_stats_kernel, gbti_panel_grid(gpu, panel), *panel);
    gbti_launch(gpu, gbti_count_sample_kernel, gbti_panel_grid(gpu, panel), *panel);
    gbti_to_host(gpu, columns, panel->columns, panel->width);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    for (size_t i = 0; i < panel->width; i++) {
        if (columns[i].untrainable) {
            return gbti_fail(error, GBT_ERROR_DATA, "column %zu has a value that is not valid",
                             panel->first_feature + i);
        }
    }
    return GBT_OK;
}

/* ======== gpu/bins/panel_cuts.hip ======== */

/* Finding the cuts of a panel from its column statistics: gather each column's sample, sort it, and
 * apply rules/tree/cuts.h. */

GBTI_HOST_DEVICE float gbti_largest_value(const gbti_panel_column *column) {
    return column->largest_key ? gbti_key_value(column->largest_key) : 0;
}

/* An upper bound. It is exact unless some quantiles coincide. */
GBTI_HOST_DEVICE uint32_t gbti_max_column_bins(const gbti_panel *panel,
                                               const gbti_panel_column *column) {
    if (column->category_limit > 0) {
        return (uint32_t)gbti_largest_value(column) + 1;
    }
    return gbti_has_few_values(panel, column) ? (uint32_t)gbti_max(column->distinct, 1)
                                              : gbti_column_bin_limit(panel, column);
}

/* The order of a sample is arbitrary, which does not affect the cuts. Items are the weights'
 * bits. */
GBTI_KERNEL void gbti_gather_sample_kernel(gbti_panel panel, gbti_sort_items sample) {
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    if (uint32_t count = gbti_count_thread_sample(&panel, column)) {
        uint32_t offset = column->sample_start + atomicAdd(&column->sample_filled, count);
        gbti_visit_sample(&panel, column, [&](uint32_t key, float weight) {
            sample.keys[offset] = key;
            sample.items[offset++] = gbti_float_bits(weight);
        });
    }
}

GBTI_KERNEL void gbti_weigh_sample_kernel(gbti_panel panel, const uint32_t *weights,
                                          uint64_t *quantised) {
    const gbti_panel_column *column = &panel.columns[blockIdx.x];
    const uint32_t shift = gbti_sample_shift(column->weighted, panel.max_bin);
    const size_t start = column->sample_start;
    for (size_t i : gbti_column_items(start, start + column->sample_size)) {
        quantised[i] =
            gbti_sampled_weight(panel.weighting, shift, gbti_float_from_bits(weights[i]));
    }
}

/* Turns a prefix sum over the whole panel, which may overflow, into one for each column. */
GBTI_KERNEL void gbti_restart_totals_kernel(gbti_panel panel, const uint64_t *totals,
                                            uint64_t *column_totals) {
    const gbti_panel_column *column = &panel.columns[blockIdx.x];
    const size_t start = column->sample_start;
    for (size_t i : gbti_column_items(start, start + column->sample_size)) {
        column_totals[i] = totals[i] - (start > 0 ? totals[start - 1] : 0);
    }
}

/* A column's cuts depend on each other, so one thread finds them all. */
GBTI_KERNEL void gbti_cut_kernel(gbti_panel panel, const uint32_t *keys,
                                 const uint64_t *weight_through) {
    if (threadIdx.x > 0) {
        return;
    }
    gbti_panel_column *column = &panel.columns[blockIdx.x];
    gbti_sample sample = {keys + column->sample_start,
                          weight_through ? weight_through + column->sample_start : nullptr,
                          column->sample_size};
    float *cuts = panel.cuts + column->first_cut;
    uint32_t bins = gbti_max_column_bins(&panel, column);
    if (gbti_has_few_values(&panel, column)) {
        for (uint32_t i = 1; i < sample.count; i++) {
            cuts[i - 1] = gbti_key_value(sample.keys[i]);
        }
    } else {
        bins = gbti_quantile_cuts(&sample, bins, cuts) + 1;
    }
    cuts[bins - 1] = gbti_closing_cut(gbti_largest_value(column));
    column->bins = bins;
}

/* Returns the cumulative weights of a sorted sample, or null if the rows have no weights. */
static const uint64_t *gbti_weigh_sample(gbti_gpu *gpu, gbti_scratch *scratch,
                                         const gbti_panel *panel, const uint32_t *weights,
                                         size_t count) {
    if (!panel->weights) {
        return nullptr;
    }
    auto *totals = scratch->allocate<uint64_t>(count);
    auto *column_totals = scratch->allocate<uint64_t>(count);
    gbti_launch(gpu, gbti_weigh_sample_kernel, gbti_panel_grid(gpu, panel), *panel, weights,
                totals);
    gbti_scan(gpu, totals, totals, count);
    gbti_launch(gpu, gbti_restart_totals_kernel, gbti_panel_grid(gpu, panel), *panel, totals,
                column_totals);
    return column_totals;
}

/* Sets each column's offsets in the samples and the cuts, and returns the capacity for all cuts.
 * `sample_starts` gets one more entry than there are columns. */
static size_t gbti_assign_panel_offsets(const gbti_panel *panel, gbti_panel_column *columns,
                                        uint32_t *sample_starts) {
    size_t cut_count = 0;
    sample_starts[0] = 0;
    for (size_t i = 0; i < panel->width; i++) {
        columns[i].sample_start = sample_starts[i];
        columns[i].first_cut = cut_count;
        sample_starts[i + 1] = sample_starts[i] + columns[i].sample_size;
        cut_count += gbti_max_column_bins(panel, &columns[i]);
    }
    return cut_count;
}

/* Queues the work that fills the panel's cuts, and each column's `bins`, on the device. */
static void gbti_find_panel_cuts(gbti_gpu *gpu, const gbti_panel *panel,
                                 const gbti_panel_column *columns, const uint32_t *sample_starts) {
    gbti_scratch scratch(gpu);
    size_t count = sample_starts[panel->width];
    const uint32_t *starts = scratch.clone(sample_starts, panel->width + 1);
    gbti_to_device(gpu, panel->columns, columns, panel->width);

    gbti_sort_items sample = gbti_allocate_sort_items(&scratch, count);
    gbti_sort_items sorted = gbti_allocate_sort_items(&scratch, count);
    gbti_launch(gpu, gbti_gather_sample_kernel, gbti_panel_grid(gpu, panel), *panel, sample);
    gbti_sort_segments(gpu, sample, sorted, count, starts, panel->width);
    const uint64_t *weight_through = gbti_weigh_sample(gpu, &scratch, panel, sorted.items, count);
    gbti_launch(gpu, gbti_cut_kernel, {dim3((uint32_t)panel->width), gpu->wave_size}, *panel,
                sorted.keys, weight_through);
}

/* ======== gpu/bins/cuts.hip ======== */

/* Finding the training set's cuts, one panel (a range of columns) at a time. Raw values take four
 * times the memory of bin indices, so only one panel is on the device at once. */

#define GBTI_MIN_PANEL_BYTES GBTI_TUNED((size_t)16 << 20, 0)
#define GBTI_PREFERRED_PANEL_BYTES GBTI_TUNED((size_t)256 << 20, 0)
#define GBTI_MAX_PANEL_BYTES ((size_t)4 << 30) /* keeps a panel's sample below 2^31 values */

/* Its arrays are in host memory, and are reused when tree_method=approx computes new cuts. */
struct gbti_cut_builder {
    gbti_gpu *gpu;
    const gbti_job *job;
    gbti_cuts cuts;
    gbti_sample_weighting weighting;
    uint32_t *present; /* null, or where to write each feature's number of values */

    gbti_panel panel;           /* the current one */
    gbti_panel_column *columns; /* the host's copy of the panel's */
    uint32_t *sample_starts;    /* likewise */
};

GBTI_KERNEL void gbti_count_exponents_kernel(const float *values, size_t count,
                                             gbti_exponent_counts *exponents) {
    __shared__ uint32_t counts[GBTI_EXPONENTS];
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[exponent] = 0;
    }
    __syncthreads();
    for (size_t i : gbti_grid_items(count)) {
        atomicAdd(&counts[gbti_exponent_field(values[i])], 1u);
    }
    __syncthreads();
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        if (counts[exponent] > 0) {
            gbti_atomic_add(&exponents->counts[exponent], (uint64_t)counts[exponent]);
        }
    }
}

static gbt_status gbti_choose_sample_weighting(gbti_cut_builder *builder, gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_panel *panel = &builder->panel;
    gbti_scratch scratch(gpu);
    auto *counted = scratch.zeroed<gbti_exponent_counts>(1);
    gbti_launch(gpu, gbti_count_exponents_kernel, gbti_grid_for(gpu, panel->rows), panel->weights,
                panel->rows, counted);
    gbti_exponent_counts exponents = gbti_fetch(gpu, counted);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    if (exponents.counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
        return gbti_fail(error, GBT_ERROR_DATA, "a row's weight is not finite");
    }
    gbti_choose_weighting(&exponents, panel->max_bin, &builder->weighting);
    return GBT_OK;
}

/* `weights` is in device memory, or null. */
static gbt_status gbti_begin_device_cuts(gbti_cut_builder *builder, const float *weights,
                                         gbt_error *error) {
    const gbti_job *job = builder->job;
    GBTI_TRY(GBTI_RESERVE(job->ctx.heap, builder->cuts.starts, job->features + 1, error));
    builder->cuts.features = job->features;
    builder->cuts.starts[0] = 0;
    builder->panel = {};
    builder->panel.rows = (uint32_t)job->dataset->x.rows;
    builder->panel.max_bin = job->max_bin;
    builder->panel.weights = weights;
    builder->weighting = {};
    return weights ? gbti_choose_sample_weighting(builder, error) : GBT_OK;
}

/* The first feature after the current panel. */
static size_t gbti_next_feature(const gbti_cut_builder *builder) {
    return builder->panel.first_feature + builder->panel.width;
}

/* The memory that a panel may take, given the size of the bins. The host waits once for each panel,
 * so a small table gets proportionally more than a large one. */
static size_t gbti_panel_budget(size_t bin_bytes) {
    size_t when_small = gbti_min(GBTI_MIN_PANEL_BYTES + 4 * bin_bytes, GBTI_PREFERRED_PANEL_BYTES);
    return gbti_min(gbti_max(when_small, bin_bytes / 2), GBTI_MAX_PANEL_BYTES);
}

/* Estimates the memory to sort and weight the sample of a column with `length` values. */
static size_t gbti_sample_bytes(const gbti_cut_builder *builder, size_t length) {
    const gbti_panel *panel = &builder->panel;
    size_t sorting = 3 * 2 * sizeof(uint32_t); /* the input, the output and the sort's own */
    size_t weighing = panel->weights ? 2 * sizeof(uint64_t) : 0;
    size_t slots = gbti_value_slot_count(length, panel->max_bin);
    size_t keys = gbti_expected_sample_size(&builder->weighting, length, panel->max_bin);
    return keys * (sorting + weighing) + slots * sizeof(uint64_t);
}

/* Advances to the next `width` columns. `lengths` has each feature's number of values, or is null
 * for a dense matrix. */
static gbt_status gbti_next_panel(gbti_cut_builder *builder, size_t width, const uint32_t *lengths,
                                  gbt_error *error) {
    gbti_heap *heap = builder->job->ctx.heap;
    gbti_panel *panel = &builder->panel;
    GBTI_TRY(GBTI_RESERVE(heap, builder->columns, width, error));
    GBTI_TRY(GBTI_RESERVE(heap, builder->sample_starts, width + 1, error));
    panel->first_feature = gbti_next_feature(builder);
    panel->width = width;
    size_t offset = 0;
    for (size_t i = 0; i < width; i++) {
        size_t feature = panel->first_feature + i;
        gbti_panel_column *column = &builder->columns[i];
        *column = {};
        column->begin = offset;
        offset += lengths ? lengths[feature] : panel->rows;
        column->end = offset;
        column->category_limit = builder->job->category_limits[feature];
    }
    return GBT_OK;
}

/* Appends the panel's cuts to the host's, dropping the capacity that the quantiles left unused. */
static gbt_status gbti_download_panel_cuts(gbti_cut_builder *builder, size_t capacity,
                                           gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_panel *panel = &builder->panel;
    gbti_cuts *cuts = &builder->cuts;
    size_t *starts = cuts->starts + panel->first_feature;
    GBTI_TRY(GBTI_RESERVE(builder->job->ctx.heap, cuts->values, starts[0] + capacity, error));
    float *downloaded = cuts->values + starts[0];
    gbti_to_host(gpu, downloaded, panel->cuts, capacity);
    gbti_to_host(gpu, builder->columns, panel->columns, panel->width);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    for (size_t i = 0; i < panel->width; i++) {
        const gbti_panel_column *column = &builder->columns[i];
        memmove(cuts->values + starts[i], downloaded + column->first_cut,
                column->bins * sizeof(float));
        starts[i + 1] = starts[i] + column->bins;
    }
    return GBT_OK;
}

/* Appends the panel's part of the given cuts to the host's, and sends it to the device. */
static gbt_status gbti_use_given_panel_cuts(gbti_cut_builder *builder, gbti_scratch *scratch,
                                            const gbti_cuts *given, gbt_error *error) {
    gbti_panel *panel = &builder->panel;
    const size_t *starts = builder->cuts.starts + panel->first_feature;
    for (size_t i = 0; i < panel->width; i++) {
        gbti_panel_column *column = &builder->columns[i];
        const float largest = column->present ? gbti_key_value(column->largest_key) : gbti_nan();
        GBTI_TRY(gbti_append_given_cuts(builder->gpu->heap, given, panel->first_feature + i,
                                        column->category_limit > 0, largest, &builder->cuts,
                                        error));
        column->first_cut = starts[i] - starts[0];
        column->bins = (uint32_t)(starts[i + 1] - starts[i]);
    }
    gbti_to_device(builder->gpu, panel->columns, builder->columns, panel->width);
    panel->cuts =
        scratch->clone(builder->cuts.values + starts[0], starts[panel->width] - starts[0]);
    return gbti_gpu_wait(builder->gpu, error);
}

/* Finds the cuts of the current panel, whose values are on the device. Its columns and cuts stay on
 * the device, in `scratch`. */
static gbt_status gbti_cut_panel(gbti_cut_builder *builder, gbti_scratch *scratch,
                                 gbt_error *error) {
    gbti_panel *panel = &builder->panel;
    panel->weighting = panel->weights ? scratch->clone(&builder->weighting, 1) : nullptr;
    GBTI_TRY(gbti_compute_panel_stats(builder->gpu, scratch, panel, builder->columns, error));
    for (size_t i = 0; builder->present && i < panel->width; i++) {
        builder->present[panel->first_feature + i] = builder->columns[i].present;
    }
    if (const gbti_cuts *given = builder->job->dataset->given_cuts) {
        return gbti_use_given_panel_cuts(builder, scratch, given, error);
    }
    size_t capacity = gbti_assign_panel_offsets(panel, builder->columns, builder->sample_starts);
    panel->cuts = scratch->zeroed<float>(capacity);
    gbti_find_panel_cuts(builder->gpu, panel, builder->columns, builder->sample_starts);
    return gbti_download_panel_cuts(builder, capacity, error);
}

/* Returns the bin index of a value that is not missing. */
GBTI_DEVICE uint32_t gbti_bin_of(const float *cuts, uint32_t bins, bool categorical, float value) {
    return categorical ? (uint32_t)value : gbti_find_bin(cuts, bins, value);
}

/* ======== gpu/bins/dense.hip ======== */

/* Bins a training set into the dense table that bins/packed.h describes. */

/* A thread bins this many neighbouring values of a row, so as to write them in one store. */
#define GBTI_INDICES_PER_STORE 8

template <typename Index>
struct alignas(GBTI_INDICES_PER_STORE * sizeof(Index)) gbti_index_vector {
    Index indices[GBTI_INDICES_PER_STORE];
};

GBTI_DEVICE uint32_t gbti_panel_bin_index(const gbti_panel *panel, const gbti_panel_column *column,
                                          size_t row) {
    float value = panel->values[column->begin + row];
    if (gbti_is_missing(value)) {
        return column->bins;
    }
    return gbti_bin_of(panel->cuts + column->first_cut, column->bins, column->category_limit > 0,
                       value);
}

/* Blocks along x take a group of columns each. */
template <typename Index>
GBTI_KERNEL void gbti_bin_panel_kernel(gbti_panel panel, gbti_packed_bins table) {
    const size_t first = (size_t)blockIdx.x * GBTI_INDICES_PER_STORE;
    uint8_t *top = table.dense + (panel.first_feature + first) * sizeof(Index);
    for (size_t row : gbti_column_items(0, panel.rows)) {
        gbti_index_vector<Index> group = {};
        for (size_t i = 0; i < GBTI_INDICES_PER_STORE; i++) {
            if (first + i < panel.width) {
                group.indices[i] =
                    (Index)gbti_panel_bin_index(&panel, &panel.columns[first + i], row);
            }
        }
        *reinterpret_cast<gbti_index_vector<Index> *>(top + row * table.row_bytes) = group;
    }
}

GBTI_KERNEL void gbti_widen_kernel(gbti_packed_bins narrow, gbti_packed_bins wide,
                                   size_t features) {
    for (size_t i : gbti_grid_items(narrow.rows * features)) {
        size_t row = i / features;
        size_t feature = i % features;
        reinterpret_cast<uint16_t *>(wide.dense + row * wide.row_bytes)[feature] =
            narrow.dense[row * narrow.row_bytes + feature];
    }
}

static uint32_t gbti_index_bytes_of_panel(const gbti_cut_builder *builder) {
    for (size_t i = 0; i < builder->panel.width; i++) {
        const gbti_panel_column *column = &builder->columns[i];
        if (column->bins + gbti_column_has_missing(&builder->panel, column) > 256) {
            return 2;
        }
    }
    return 1;
}

/* Allocates the table, or widens it to two-byte indices if the current panel needs them. */
static void gbti_fit_table(const gbti_cut_builder *builder, gbti_packed_bins *table) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_packed_bins old = *table;
    const uint32_t index_bytes = gbti_index_bytes_of_panel(builder);
    if (index_bytes <= old.index_bytes) {
        return;
    }
    table->rows = builder->panel.rows;
    table->index_bytes = index_bytes;
    table->row_bytes = gbti_hip_row_bytes(builder->job->features, index_bytes);
    size_t bytes = table->rows * table->row_bytes;
    table->dense = gbti_device_zero(gpu, gbti_device_new<uint8_t>(gpu, bytes), bytes);
    size_t features = builder->panel.first_feature;
    gbti_launch(gpu, gbti_widen_kernel, gbti_grid_for(gpu, old.rows * features), old, *table,
                features);
    gbti_gpu_release(gpu, old.dense);
}

static gbt_status gbti_bin_panel(gbti_cut_builder *builder, gbti_packed_bins *table,
                                 gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const gbti_panel *panel = &builder->panel;
    gbti_scratch scratch(gpu);
    GBTI_TRY(gbti_cut_panel(builder, &scratch, error));
    gbti_fit_table(builder, table);
    gbti_launch(
        gpu,
        table->index_bytes == 1 ? gbti_bin_panel_kernel<uint8_t> : gbti_bin_panel_kernel<uint16_t>,
        gbti_column_grid(gpu, gbti_divide_up(panel->width, GBTI_INDICES_PER_STORE), panel->rows),
        *panel, *table);
    return gbti_gpu_status(gpu, error);
}

/* As many groups of columns as fit in the budget, with their samples. */
static size_t gbti_dense_panel_width(const gbti_cut_builder *builder) {
    const size_t rows = builder->panel.rows;
    const size_t features = builder->job->features;
    size_t column_bytes = rows * sizeof(float) + gbti_sample_bytes(builder, rows);
    size_t groups = gbti_panel_budget(rows * features) / column_bytes / GBTI_INDICES_PER_STORE;
    return gbti_min(gbti_max(groups, 1) * GBTI_INDICES_PER_STORE, features);
}

/* `resident` has values only if the whole matrix is on the device. `table` is zeroed, or is the
 * result of an earlier call. */
static gbt_status gbti_bin_dense(gbti_cut_builder *builder, const gbti_hip_matrix *resident,
                                 gbti_packed_bins *table, gbt_error *error) {
    const gbti_job *job = builder->job;
    gbti_panel *panel = &builder->panel;
    const size_t max_count = gbti_dense_panel_width(builder);
    gbti_scratch scratch(builder->gpu);
    float *buffer = resident->values ? nullptr : scratch.allocate<float>(max_count * panel->rows);
    for (size_t first = 0; first < job->features; first += max_count) {
        gbti_window window = {0, panel->rows, first, gbti_min(max_count, job->features - first)};
        GBTI_TRY(gbti_next_panel(builder, window.columns, nullptr, error));
        if (resident->values) {
            panel->values = resident->values + first * panel->rows;
        } else {
            gbti_upload_columns(builder->gpu, &job->ctx, &job->dataset->x, window, buffer);
            panel->values = buffer;
        }
        GBTI_TRY(gbti_bin_panel(builder, table, error));
    }
    return GBT_OK;
}

/* ======== gpu/bins/sparse.hip ======== */

/* Bins a sparse training set into the entries that bins/packed.h describes. */

/* This many neighbouring threads share a row, so that they read its entries together. */
#define GBTI_THREADS_PER_ROW 16

/* Calls visit(row, entry) on this thread's share of the present entries. */
template <typename Visit>
GBTI_DEVICE void gbti_visit_entries(const gbti_hip_matrix *x, Visit visit) {
    for (size_t thread : gbti_grid_items(x->rows * GBTI_THREADS_PER_ROW)) {
        size_t row = thread / GBTI_THREADS_PER_ROW;
        size_t first = x->row_starts[row] + thread % GBTI_THREADS_PER_ROW;
        for (size_t entry : gbti_strided{first, x->row_starts[row + 1], GBTI_THREADS_PER_ROW}) {
            if (x->entry_columns[entry] != GBTI_NO_COLUMN) {
                visit(row, entry);
            }
        }
    }
}

static gbti_grid gbti_entry_grid(const gbti_gpu *gpu, const gbti_hip_matrix *x) {
    return gbti_grid_for(gpu, x->rows * GBTI_THREADS_PER_ROW);
}

GBTI_KERNEL void gbti_measure_columns_kernel(gbti_hip_matrix x, uint32_t *lengths) {
    gbti_visit_entries(
        &x, [&](size_t, size_t entry) { atomicAdd(&lengths[x.entry_columns[entry]], 1u); });
}

/* Each column's `begin` serves as its write cursor. */
GBTI_KERNEL void gbti_gather_columns_kernel(gbti_hip_matrix x, size_t first_feature, size_t width,
                                            gbti_panel_column *columns, float *values,
                                            uint32_t *rows) {
    gbti_visit_entries(&x, [&](size_t row, size_t entry) {
        size_t column = x.entry_columns[entry] - first_feature;
        if (column < width) {
            size_t offset = gbti_atomic_add(&columns[column].begin, (uint64_t)1);
            values[offset] = x.values[entry];
            rows[offset] = (uint32_t)row;
        }
    });
}

/* As many of the next columns as fit in the budget, with their samples. */
static size_t gbti_sparse_panel_width(const gbti_cut_builder *builder, const uint32_t *lengths,
                                      size_t budget) {
    const size_t first = gbti_next_feature(builder);
    size_t end = first;
    for (size_t bytes = 0; bytes <= budget && end < builder->job->features; end++) {
        bytes += sizeof(gbti_panel_column) + lengths[end] * (sizeof(float) + sizeof(uint32_t)) +
                 gbti_sample_bytes(builder, lengths[end]);
    }
    return end - first;
}

static gbt_status gbti_cut_sparse_panel(gbti_cut_builder *builder, const gbti_hip_matrix *x,
                                        gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    gbti_panel *panel = &builder->panel;
    const size_t count = builder->columns[panel->width - 1].end;
    gbti_scratch scratch(gpu);
    auto *values = scratch.allocate<float>(count);
    auto *rows = scratch.allocate<uint32_t>(count);
    gbti_launch(gpu, gbti_gather_columns_kernel, gbti_entry_grid(gpu, x), *x, panel->first_feature,
                panel->width, scratch.clone(builder->columns, panel->width), values, rows);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    panel->values = values;
    panel->value_rows = rows;
    return gbti_cut_panel(builder, &scratch, error);
}

static gbt_status gbti_cut_sparse(gbti_cut_builder *builder, const gbti_hip_matrix *x,
                                  gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    const size_t features = builder->job->features;
    uint32_t *lengths = nullptr;
    GBTI_TRY(GBTI_CALLOC(gpu->heap, lengths, features, error));
    gbti_scratch scratch(gpu);
    auto *measured = scratch.zeroed<uint32_t>(features);
    gbti_launch(gpu, gbti_measure_columns_kernel, gbti_entry_grid(gpu, x), *x, measured);
    gbti_to_host(gpu, lengths, measured, features);
    GBTI_TRY(gbti_gpu_wait(gpu, error));

    /* Each panel takes a pass over all entries, so there should be few. */
    const size_t budget = gbti_panel_budget(2 * x->entries * sizeof(uint32_t));
    while (gbti_next_feature(builder) < features) {
        size_t width = gbti_sparse_panel_width(builder, lengths, budget);
        GBTI_TRY(gbti_next_panel(builder, width, lengths, error));
        GBTI_TRY(gbti_cut_sparse_panel(builder, x, error));
    }
    gbti_free(gpu->heap, lengths);
    return GBT_OK;
}

/* Writes each row's number of present entries to row_starts[row + 1], ready for a prefix sum. */
GBTI_KERNEL void gbti_measure_rows_kernel(gbti_hip_matrix x, size_t *row_starts) {
    for (size_t row : gbti_grid_items(x.rows)) {
        row_starts[row + 1] = gbti_seek_column(&x, row, GBTI_NO_COLUMN) - x.row_starts[row];
    }
}

/* `cuts` points to device memory. */
GBTI_KERNEL void gbti_bin_entries_kernel(gbti_hip_matrix x, gbti_cuts cuts,
                                         const uint32_t *category_limits, gbti_packed_bins bins) {
    gbti_visit_entries(&x, [&](size_t row, size_t entry) {
        uint32_t feature = x.entry_columns[entry];
        size_t first = cuts.starts[feature];
        uint32_t bin =
            gbti_bin_of(cuts.values + first, (uint32_t)(cuts.starts[feature + 1] - first),
                        category_limits[feature] > 0, x.values[entry]);
        bins.entry_bins[bins.row_starts[row] + entry - x.row_starts[row]] = (uint32_t)first + bin;
    });
}

static void gbti_make_entry_bins(gbti_gpu *gpu, const gbti_hip_matrix *x, gbti_packed_bins *bins) {
    bins->rows = x->rows;
    bins->entry_bins = gbti_device_new<uint32_t>(gpu, x->entries);
    bins->row_starts = gbti_device_zero(gpu, gbti_device_new<size_t>(gpu, x->rows + 1), 1);
    gbti_launch(gpu, gbti_measure_rows_kernel, gbti_grid_for(gpu, x->rows), *x, bins->row_starts);
    gbti_scan(gpu, bins->row_starts, bins->row_starts, x->rows + 1);
}

/* `bins` is zeroed, or is the result of an earlier call. */
static gbt_status gbti_bin_sparse(gbti_cut_builder *builder, const gbti_hip_matrix *x,
                                  gbti_packed_bins *bins, gbt_error *error) {
    gbti_gpu *gpu = builder->gpu;
    GBTI_TRY(gbti_cut_sparse(builder, x, error));
    gbti_cuts cuts = builder->cuts;
    const size_t total = cuts.starts[cuts.features];
    if (total > UINT32_MAX) {
        return gbti_fail(error, GBT_ERROR_UNSUPPORTED,
                         "the columns have %zu bins in all; a sparse matrix on a GPU may have %u",
                         total, UINT32_MAX);
    }
    if (!bins->entry_bins) {
        gbti_make_entry_bins(gpu, x, bins);
    }
    gbti_scratch scratch(gpu);
    cuts.starts = scratch.clone(cuts.starts, cuts.features + 1);
    cuts.values = scratch.clone(cuts.values, total);
    gbti_launch(gpu, gbti_bin_entries_kernel, gbti_entry_grid(gpu, x), *x, cuts,
                scratch.clone(builder->job->category_limits, cuts.features), *bins);
    return gbti_gpu_wait(gpu, error);
}

/* ======== gpu/bins/upload_bins.hip ======== */

/* Sending finished bins to the device. The host's threads repack its groups as bins/packed.h
 * describes, a chunk of rows at a time. */

/* An upper bound for a whole table, and an estimate for a subset of one. */
static size_t gbti_estimate_present_values(const gbti_host_bins *binned) {
    size_t values = 0;
    for (size_t f = 0; f < binned->cuts.features; f++) {
        const gbti_binned_feature *feature = &binned->features[f];
        values += feature->storage == GBTI_SPARSE ? 0 : gbti_min(feature->present, binned->rows);
    }
    for (size_t g = 0; g < binned->group_count; g++) {
        values += binned->groups[g].storage == GBTI_SPARSE ? binned->groups[g].entries : 0;
    }
    return values;
}

static bool gbti_bins_stay_sparse(const gbti_host_bins *binned) {
    const size_t features = binned->cuts.features;
    return binned->sparse && binned->cuts.starts[features] <= UINT32_MAX &&
           gbti_is_too_sparse_for_table(gbti_estimate_present_values(binned), binned->rows,
                                        features);
}

/* The bytes of one index in a dense table. */
static uint32_t gbti_packed_index_bytes(const gbti_host_bins *binned) {
    for (size_t f = 0; f < binned->cuts.features; f++) {
        if (binned->features[f].storage != GBTI_ONE_BYTE && binned->features[f].bins > UINT8_MAX) {
            return 2;
        }
    }
    return 1;
}

/* Estimates the device memory that the bins take. */
static inline size_t gbti_uploaded_bin_bytes(const gbti_host_bins *binned) {
    if (gbti_bins_stay_sparse(binned)) {
        return gbti_estimate_present_values(binned) * sizeof(uint32_t) +
               binned->rows * sizeof(size_t);
    }
    return binned->rows *
           gbti_hip_row_bytes(binned->cuts.features, gbti_packed_index_bytes(binned));
}

static void gbti_release_uploaded_rows(const gbti_host_bins *binned, size_t first, size_t end) {
    if (binned->cache) {
        binned->release_rows(binned, first, end);
    }
}

/* Calls visit(feature, bin) on a row's values in the sparse groups, in the order of the features.
 */
template <typename Visit>
static void gbti_visit_sparse_groups(const gbti_host_bins *binned, size_t row, Visit visit) {
    for (size_t g = 0; g < binned->group_count; g++) {
        const gbti_group *group = &binned->groups[g];
        if (group->storage != GBTI_SPARSE) {
            continue;
        }
        for (size_t entry = group->row_starts[row]; entry < group->row_starts[row + 1]; entry++) {
            const uint32_t bin = group->row_bins[entry];
            const uint32_t f = gbti_feature_of_group_bin(binned, group, bin);
            visit(f, bin - (uint32_t)binned->features[f].histogram_offset);
        }
    }
}

/* `out` is where row `begin` goes, and rows are `stride` indices apart. */
template <typename Index>
static void gbti_pack_dense_rows(const gbti_host_bins *binned, size_t begin, size_t end, Index *out,
                                 size_t stride) {
    memset(out, 0, (end - begin) * stride * sizeof *out);
    for (size_t f = 0; f < binned->cuts.features; f++) {
        const gbti_binned_feature feature = binned->features[f];
        const bool sparse = feature.storage == GBTI_SPARSE;
        for (size_t row = begin; row < end; row++) {
            out[(row - begin) * stride + f] =
                (Index)(sparse ? feature.bins : gbti_dense_bin_at(&feature, row));
        }
    }
    for (size_t row = begin; binned->sparse && row < end; row++) {
        Index *indices = out + (row - begin) * stride;
        gbti_visit_sparse_groups(binned, row,
                                 [&](uint32_t f, uint32_t bin) { indices[f] = (Index)bin; });
    }
}

template <typename Index>
static gbti_packed_bins gbti_upload_dense_bins(gbti_gpu *gpu, const gbti_context *ctx,
                                               const gbti_host_bins *binned) {
    const size_t row_bytes = gbti_hip_row_bytes(binned->cuts.features, sizeof(Index));
    const size_t bytes = binned->rows * row_bytes;
    const gbti_packed_bins table = {binned->rows, gbti_device_new<uint8_t>(gpu, bytes),
                                    row_bytes,    sizeof(Index),
                                    nullptr,      nullptr};
    const size_t stride = row_bytes / sizeof(Index);
    const size_t chunk_rows = gbti_divide_up(gbti_staging_bytes(bytes), row_bytes);
    const size_t grain = gbti_divide_up(GBTI_BYTES_PER_FILL, row_bytes);
    gbti_staging staging(gpu, chunk_rows * row_bytes);
    for (size_t first = 0; first < binned->rows; first += chunk_rows) {
        auto *buffer = static_cast<Index *>(staging.next());
        if (!buffer) {
            break;
        }
        const size_t rows = gbti_min(chunk_rows, binned->rows - first);
        gbti_on_host_threads(ctx, rows, grain, [&](size_t begin, size_t end) {
            gbti_pack_dense_rows(binned, first + begin, first + end, buffer + begin * stride,
                                 stride);
        });
        gbti_to_device(gpu, table.dense + first * row_bytes, reinterpret_cast<uint8_t *>(buffer),
                       rows * row_bytes);
        gbti_release_uploaded_rows(binned, first, first + rows);
    }
    return table;
}

struct gbti_sparse_packer {
    const gbti_context *ctx;
    const gbti_host_bins *binned;
    uint32_t *dense_features; /* those with values that are not stored sparsely, then UINT32_MAX */
    size_t *row_starts;
};

/* Calls visit(feature, bin) on all of a row's present values, in the order of the features. */
template <typename Visit>
static void gbti_visit_binned_row(const gbti_sparse_packer *packer, size_t row, Visit visit) {
    const uint32_t *next = packer->dense_features;
    auto visit_dense_below = [&](uint32_t end) {
        for (; *next < end; next++) {
            const gbti_binned_feature *feature = &packer->binned->features[*next];
            const uint32_t bin = gbti_dense_bin_at(feature, row);
            if (bin != feature->bins) {
                visit(*next, bin);
            }
        }
    };
    gbti_visit_sparse_groups(packer->binned, row, [&](uint32_t f, uint32_t bin) {
        visit_dense_below(f);
        visit(f, bin);
    });
    visit_dense_below(UINT32_MAX);
}

#define GBTI_SPARSE_ROWS_PER_FILL GBTI_TUNED(512, 7)
#define GBTI_COUNTED_ROWS_AT_ONCE GBTI_TUNED((size_t)1 << 17, 50)

static void gbti_find_packed_row_starts(const gbti_sparse_packer *packer) {
    const gbti_host_bins *binned = packer->binned;
    for (size_t first = 0; first < binned->rows; first += GBTI_COUNTED_ROWS_AT_ONCE) {
        const size_t rows = gbti_min(GBTI_COUNTED_ROWS_AT_ONCE, binned->rows - first);
        gbti_on_host_threads(packer->ctx, rows, GBTI_SPARSE_ROWS_PER_FILL,
                             [&](size_t begin, size_t end) {
                                 for (size_t row = first + begin; row < first + end; row++) {
                                     gbti_visit_binned_row(packer, row, [&](uint32_t, uint32_t) {
                                         packer->row_starts[row + 1]++;
                                     });
                                 }
                             });
        gbti_release_uploaded_rows(binned, first, first + rows);
    }
    for (size_t row = 0; row < binned->rows; row++) {
        packer->row_starts[row + 1] += packer->row_starts[row];
    }
}

static void gbti_pack_sparse_rows(const gbti_sparse_packer *packer, size_t first, size_t rows,
                                  uint32_t *out) {
    const size_t *first_bins = packer->binned->cuts.starts;
    const size_t *starts = packer->row_starts + first;
    gbti_on_host_threads(packer->ctx, rows, GBTI_SPARSE_ROWS_PER_FILL,
                         [&](size_t begin, size_t end) {
                             uint32_t *next = out + (starts[begin] - starts[0]);
                             for (size_t row = first + begin; row < first + end; row++) {
                                 gbti_visit_binned_row(packer, row, [&](uint32_t f, uint32_t bin) {
                                     *next++ = (uint32_t)first_bins[f] + bin;
                                 });
                             }
                         });
}

static gbti_packed_bins gbti_send_sparse_bins(gbti_gpu *gpu, const gbti_sparse_packer *packer) {
    const gbti_host_bins *binned = packer->binned;
    const size_t *starts = packer->row_starts;
    const size_t entries = starts[binned->rows];
    gbti_packed_bins table = {};
    table.rows = binned->rows;
    table.row_starts = gbti_device_clone(gpu, starts, binned->rows + 1);
    table.entry_bins = gbti_device_new<uint32_t>(gpu, entries);
    const size_t chunk_entries =
        gbti_max(gbti_staging_bytes(entries * sizeof(uint32_t)) / sizeof(uint32_t),
                 gbti_min(binned->cuts.features, entries));
    gbti_staging staging(gpu, chunk_entries * sizeof(uint32_t));
    for (size_t first = 0; first < binned->rows;) {
        auto *buffer = static_cast<uint32_t *>(staging.next());
        if (!buffer) {
            break;
        }
        const size_t rows = gbti_max_count_that_fits(binned->rows - first, [&](size_t tried) {
            return starts[first + tried] - starts[first] <= chunk_entries;
        });
        gbti_pack_sparse_rows(packer, first, rows, buffer);
        gbti_to_device(gpu, table.entry_bins + starts[first], buffer,
                       starts[first + rows] - starts[first]);
        gbti_release_uploaded_rows(binned, first, first + rows);
        first += rows;
    }
    return table;
}

static gbt_status gbti_upload_sparse_bins(gbti_gpu *gpu, gbti_heap *scratch,
                                          gbti_sparse_packer *packer, gbti_packed_bins *table,
                                          gbt_error *error) {
    const gbti_host_bins *binned = packer->binned;
    GBTI_TRY(GBTI_CALLOC(scratch, packer->dense_features, binned->cuts.features + 1, error));
    GBTI_TRY(GBTI_CALLOC(scratch, packer->row_starts, binned->rows + 1, error));
    uint32_t *next = packer->dense_features;
    for (uint32_t f = 0; f < binned->cuts.features; f++) {
        if (binned->features[f].storage != GBTI_SPARSE && binned->features[f].present > 0) {
            *next++ = f;
        }
    }
    *next = UINT32_MAX;
    gbti_find_packed_row_starts(packer);
    *table = gbti_send_sparse_bins(gpu, packer);
    return gbti_gpu_status(gpu, error);
}

/* Does nothing if `table`, which starts out zeroed, has the bins already. */
static gbt_status gbti_upload_bins(gbti_gpu *gpu, const gbti_context *ctx,
                                   const gbti_host_bins *binned, gbti_packed_bins *table,
                                   gbt_error *error) {
    if (table->dense || table->row_starts) {
        return GBT_OK;
    }
    if (!gbti_bins_stay_sparse(binned)) {
        *table = gbti_packed_index_bytes(binned) == 1
                     ? gbti_upload_dense_bins<uint8_t>(gpu, ctx, binned)
                     : gbti_upload_dense_bins<uint16_t>(gpu, ctx, binned);
        return gbti_gpu_status(gpu, error);
    }
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_sparse_packer packer = {ctx, binned, nullptr, nullptr};
    gbt_status status = gbti_upload_sparse_bins(gpu, &scratch, &packer, table, error);
    gbti_heap_destroy(&scratch);
    return status;
}

/* ======== gpu/bins/make_bins.hip ======== */

/* Binning a matrix on the device for gbt_bins_create, and copying the indices to the host. */

static gbt_status gbti_download_bins(gbti_gpu *gpu, const gbti_packed_bins *from,
                                     gbti_packed_bins *to, gbt_error *error) {
    *to = {from->rows, nullptr, from->row_bytes, from->index_bytes, nullptr, nullptr};
    if (from->dense) {
        GBTI_TRY(GBTI_RESERVE(gpu->heap, to->dense, from->rows * from->row_bytes, error));
        gbti_to_host(gpu, to->dense, from->dense, from->rows * from->row_bytes);
        return gbti_gpu_wait(gpu, error);
    }
    GBTI_TRY(GBTI_RESERVE(gpu->heap, to->row_starts, from->rows + 1, error));
    gbti_to_host(gpu, to->row_starts, from->row_starts, from->rows + 1);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    GBTI_TRY(GBTI_RESERVE(gpu->heap, to->entry_bins, to->row_starts[from->rows], error));
    gbti_to_host(gpu, to->entry_bins, from->entry_bins, to->row_starts[from->rows]);
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_bin_and_download(gbti_gpu *gpu, const gbti_context *ctx,
                                        gbti_device_binning *binning, gbt_error *error) {
    const gbt_matrix *x = &binning->set.x;
    gbti_job job = {};
    job.ctx = *ctx;
    job.dataset = &binning->set;
    job.features = x->columns;
    job.category_limits = binning->category_limits;
    job.max_bin = binning->max_bin;
    GBTI_TRY(GBTI_CALLOC(ctx->heap, binning->present, x->columns, error));
    gbti_cut_builder builder = {};
    builder.gpu = gpu;
    builder.job = &job;
    builder.present = binning->present;
    const float *weights = gbti_device_clone(gpu, binning->set.info.weights, x->rows);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    GBTI_TRY(gbti_begin_device_cuts(&builder, weights, error));
    gbti_packed_bins table = {};
    gbti_hip_matrix raw = {};
    if (gbti_stays_sparse(ctx, x)) {
        raw = gbti_upload_matrix(gpu, ctx, x);
        GBTI_TRY(gbti_bin_sparse(&builder, &raw, &table, error));
    } else {
        GBTI_TRY(gbti_bin_dense(&builder, &raw, &table, error));
    }
    binning->cuts = builder.cuts;
    return gbti_download_bins(gpu, &table, &binning->table, error);
}

gbt_status gbti_hip_make_bins(const gbti_context *ctx, gbti_device_binning *binning,
                              gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, binning->device_index, ctx->heap, error));
    gbti_device_guard guard(&gpu);
    gbt_status status = gbti_bin_and_download(&gpu, ctx, binning, error);
    gbti_gpu_close(&gpu);
    return status == GBT_OK ? gbti_gpu_status(&gpu, error) : status;
}

/* ======== gpu/objective/dataset.hip ======== */

/* A data set's labels, weights and margins on the device. */

#define GBTI_SHORT_QUERY GBTI_TUNED((uint64_t)1024, 24)

/* Passed to kernels by value. All pointers are to device memory. */
struct gbti_hip_dataset {
    gbti_objective_config objective;
    gbti_meta_info info;
    double total_weight;
    bool has_short_queries;
    float *margins; /* rows x outputs */
};

/* One metric on one data set. */
struct gbti_hip_evaluation {
    gbti_hip_dataset set;
    gbti_metric metric;
    const float *inputs; /* rows x outputs, by gbti_metric_inputs */
};

GBTI_HOST_DEVICE size_t gbti_margin_count(const gbti_hip_dataset *set) {
    return set->info.rows * set->objective.outputs;
}

GBTI_KERNEL void gbti_init_margins_kernel(gbti_hip_dataset set, const float *intercepts) {
    for (size_t i : gbti_grid_items(gbti_margin_count(&set))) {
        set.margins[i] = intercepts[i % set.objective.outputs];
    }
}

/* Whether comparing each row with every other of its query costs less than a sort. */
static bool gbti_has_short_queries(const gbti_meta_info *info) {
    uint64_t comparisons = 0;
    for (size_t query = 0; query < gbti_query_count(info); query++) {
        comparisons += (uint64_t)gbti_query_size(info, query) * gbti_query_size(info, query);
    }
    return comparisons <= GBTI_SHORT_QUERY * info->rows;
}

static gbti_meta_info gbti_upload_meta_info(gbti_gpu *gpu, gbti_meta_info info) {
    info.labels = gbti_device_clone(gpu, info.labels, info.rows * info.label_columns);
    info.label_upper = gbti_device_clone(gpu, info.label_upper, info.rows);
    info.weights = gbti_device_clone(gpu, info.weights, info.rows);
    info.query_starts = gbti_device_clone(gpu, info.query_starts, info.queries + 1);
    info.by_label = gbti_device_clone(gpu, info.by_label, info.rows);
    return info;
}

/* Sets the margins to the base margins or the intercepts. `from` is the data set on the host. */
static void gbti_init_device_margins(gbti_gpu *gpu, const gbti_job *job, const gbti_dataset *from,
                                     const gbti_hip_dataset *set) {
    if (from->base_margin) {
        gbti_to_device(gpu, set->margins, from->base_margin, gbti_margin_count(set));
        return;
    }
    gbti_scratch scratch(gpu);
    const float *intercepts = scratch.clone(job->intercepts, job->objective.outputs);
    gbti_launch(gpu, gbti_init_margins_kernel, gbti_grid_for(gpu, gbti_margin_count(set)), *set,
                intercepts);
}

static gbti_hip_dataset gbti_upload_dataset(gbti_gpu *gpu, const gbti_job *job,
                                            const gbti_dataset *from) {
    gbti_hip_dataset set = {job->objective, gbti_upload_meta_info(gpu, from->info),
                            gbti_total_weight(&from->info), gbti_has_short_queries(&from->info),
                            nullptr};
    set.margins = gbti_device_new<float>(gpu, gbti_margin_count(&set));
    gbti_init_device_margins(gpu, job, from, &set);
    return set;
}

/* ======== gpu/objective/row_order.hip ======== */

/* Sorting rows by descending value, overall or within queries. Ties keep the order of the rows. */

GBTI_KERNEL void gbti_descending_keys_kernel(const float *values, size_t stride, size_t count,
                                             gbti_sort_items rows) {
    for (size_t row : gbti_grid_items(count)) {
        rows.keys[row] = gbti_descending_key(values[row * stride]);
        rows.items[row] = (uint32_t)row;
    }
}

/* Row r has values[r * stride]. `starts` may be null if there is one segment. */
static gbti_sort_items gbti_order_rows(gbti_gpu *gpu, gbti_scratch *scratch, const float *values,
                                       size_t stride, size_t count, const uint32_t *starts,
                                       size_t segments) {
    gbti_scratch temporary(gpu);
    gbti_sort_items unsorted = gbti_allocate_sort_items(&temporary, count);
    gbti_sort_items sorted = gbti_allocate_sort_items(scratch, count);
    gbti_launch(gpu, gbti_descending_keys_kernel, gbti_grid_for(gpu, count), values, stride, count,
                unsorted);
    gbti_sort_segments(gpu, unsorted, sorted, count, starts, segments);
    return sorted;
}

GBTI_DEVICE uint32_t gbti_query_of_row(const gbti_meta_info *info, size_t row) {
    if (!info->query_starts) {
        return 0;
    }
    return gbti_lower_bound(info->query_starts, 0, (uint32_t)info->queries, (uint32_t)row + 1) - 1;
}

/* A row's rank is the number of rows that come before it. */
GBTI_KERNEL void gbti_order_by_counting_kernel(gbti_meta_info info, const float *values,
                                               uint32_t *ordered) {
    for (size_t row : gbti_grid_items(info.rows)) {
        const uint32_t query = gbti_query_of_row(&info, row);
        const uint32_t first = gbti_query_start(&info, query);
        const uint32_t end = gbti_query_start(&info, query + 1);
        const uint32_t row_key = gbti_descending_key(values[row]);
        uint32_t rank = 0;
        for (uint32_t other = first; other < end; other++) {
            uint32_t key = gbti_descending_key(values[other]);
            rank += key < row_key || (key == row_key && other < row);
        }
        ordered[first + rank] = (uint32_t)row;
    }
}

/* Returns the row ids with each query's range sorted. */
static const uint32_t *gbti_order_in_queries(gbti_gpu *gpu, gbti_scratch *scratch,
                                             const gbti_hip_dataset *set, const float *values) {
    const gbti_meta_info *info = &set->info;
    if (!set->has_short_queries) {
        return gbti_order_rows(gpu, scratch, values, 1, info->rows, info->query_starts,
                               gbti_query_count(info))
            .items;
    }
    auto *ordered = scratch->allocate<uint32_t>(info->rows);
    gbti_launch(gpu, gbti_order_by_counting_kernel, gbti_grid_for(gpu, info->rows), *info, values,
                ordered);
    return ordered;
}

/* ======== gpu/objective/ranking.hip ======== */

/* LambdaMART gradients, following rules/objective/lambdarank.h. A thread handles one rank of one
 * query. A sorted index is the query's first row plus the rank. */

/* The argument of the ranking kernels. All pointers are to device memory. */
struct gbti_hip_ranking {
    gbti_hip_dataset set;
    gbti_position_bias bias;
    uint64_t rng_key;

    gbti_lambdarank_row *ranked; /* by sorted index */
    gbti_lambda_sums *lambdas;   /* by sorted index */
    uint32_t *ranks;             /* by row */
    gbti_query *queries;
    int64_t *total_lambdas; /* by query */
    gbti_sum *costs;        /* laid out as the position bias is */
};

GBTI_KERNEL void gbti_rank_rows_kernel(gbti_hip_ranking work, const uint32_t *ordered) {
    const gbti_meta_info *info = &work.set.info;
    for (size_t sorted_index : gbti_grid_items(info->rows)) {
        const uint32_t first = gbti_query_start(info, gbti_query_of_row(info, sorted_index));
        const uint32_t rank = (uint32_t)sorted_index - first;
        work.ranked[sorted_index] = gbti_lambdarank_row_at(&work.set.objective, info,
                                                           work.set.margins, ordered + first, rank);
        work.ranks[ordered[sorted_index]] = rank;
    }
}

GBTI_DEVICE void gbti_accumulate_hits(gbti_lambdarank_row *ranked, uint32_t count) {
    uint32_t hits = 0;
    int64_t reciprocals = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        hits += ranked[rank].hits;
        reciprocals += ranked[rank].reciprocals;
        ranked[rank].hits = hits;
        ranked[rank].reciprocals = reciprocals;
    }
}

GBTI_KERNEL void gbti_open_queries_kernel(gbti_hip_ranking work) {
    const gbti_meta_info *info = &work.set.info;
    for (size_t query : gbti_grid_items(gbti_query_count(info))) {
        const uint32_t first = gbti_query_start(info, query);
        if (work.set.objective.kind == GBTI_RANK_MAP) {
            gbti_accumulate_hits(work.ranked + first, gbti_query_size(info, query));
        }
        work.queries[query] = gbti_open_query(&work.set.objective, info, query, work.ranked + first,
                                              work.ranks + first);
    }
}

/* A pair's contribution to the row at `rank`, which is one of its two rows. */
GBTI_DEVICE gbti_lambda_sums gbti_lambda_for_rank(const gbti_pair_lambda *pair, uint32_t rank) {
    if (rank == pair->better) {
        return {-pair->lambda, pair->h, pair->clicked_cost, 0};
    }
    return {pair->lambda, pair->h, 0, pair->unclicked_cost};
}

GBTI_DEVICE void gbti_add_lambda_sums(gbti_lambda_sums *total, gbti_lambda_sums more) {
    total->g += more.g;
    total->h += more.h;
    total->clicked_cost += more.clicked_cost;
    total->unclicked_cost += more.unclicked_cost;
}

GBTI_DEVICE void gbti_atomic_add_lambda_sums(gbti_lambda_sums *total, gbti_lambda_sums more) {
    gbti_atomic_add_unless_zero(&total->g, more.g);
    gbti_atomic_add_unless_zero(&total->h, more.h);
    gbti_atomic_add_unless_zero(&total->clicked_cost, more.clicked_cost);
    gbti_atomic_add_unless_zero(&total->unclicked_cost, more.unclicked_cost);
}

/* Adds the lambdas of the pairs that `rank` forms to both of their rows, and returns their
 * total. */
GBTI_DEVICE int64_t gbti_add_pairs_of_rank(const gbti_hip_ranking *work, const gbti_query *query,
                                           uint32_t rank) {
    const gbti_hip_dataset *set = &work->set;
    const gbti_pair_sampler partners =
        gbti_pair_sampler_of(&set->objective, &set->info, query, rank, work->rng_key);
    gbti_lambda_sums *lambdas = work->lambdas + query->first;
    gbti_lambda_sums thread_sums = {};
    int64_t total = 0;
    for (uint32_t step = 0; step < partners.count; step++) {
        /* Each rank starts at a different partner, or all would contend for the top row. */
        uint32_t i = (step + rank) % partners.count;
        uint32_t partner = gbti_paired_rank(&set->info, query, &partners, i);
        gbti_pair_lambda pair;
        if (gbti_compute_pair_lambda(&set->objective, work->bias, query, partner, rank, &pair)) {
            gbti_add_lambda_sums(&thread_sums, gbti_lambda_for_rank(&pair, rank));
            gbti_atomic_add_lambda_sums(&lambdas[partner], gbti_lambda_for_rank(&pair, partner));
            total += pair.lambda;
        }
    }
    gbti_atomic_add_lambda_sums(&lambdas[rank], thread_sums);
    return total;
}

GBTI_KERNEL void gbti_pair_lambdas_kernel(gbti_hip_ranking work) {
    for (size_t sorted_index : gbti_grid_items(work.set.info.rows)) {
        const uint32_t index = gbti_query_of_row(&work.set.info, sorted_index);
        const gbti_query query = work.queries[index];
        gbti_atomic_add_unless_zero(
            &work.total_lambdas[index],
            gbti_add_pairs_of_rank(&work, &query, (uint32_t)sorted_index - query.first));
    }
}

GBTI_KERNEL void gbti_lambda_gradients_kernel(gbti_hip_ranking work,
                                              gbti_gradient_pair *gradients) {
    const gbti_meta_info *info = &work.set.info;
    for (size_t row : gbti_grid_items(info->rows)) {
        const uint32_t index = gbti_query_of_row(info, row);
        const gbti_query *query = &work.queries[index];
        const gbti_lambda_sums lambdas = work.lambdas[query->first + work.ranks[row]];
        gradients[row] =
            gbti_lambda_gradient(lambdas, gbti_lambda_scale(&work.set.objective, info, query,
                                                            work.total_lambdas[index]));
        const size_t position = row - query->first;
        if (position < work.bias.positions) {
            gbti_sum *costs = work.costs + 2 * position;
            gbti_atomic_sum_add(&costs[0], gbti_position_cost(query, lambdas.clicked_cost));
            gbti_atomic_sum_add(&costs[1], gbti_position_cost(query, lambdas.unclicked_cost));
        }
    }
}

/* `costs` is in device memory. */
static gbt_status gbti_learn_position_bias(gbti_gpu *gpu, const gbti_job *job,
                                           const gbti_sum *costs, gbt_error *error) {
    const size_t count = 2 * job->position_bias.positions;
    gbti_sum *host_costs = nullptr;
    GBTI_TRY(GBTI_CALLOC(gpu->heap, host_costs, count, error));
    gbti_to_host(gpu, host_costs, costs, count);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_update_position_bias(&job->objective, host_costs, job->position_bias);
    gbti_free(gpu->heap, host_costs);
    return GBT_OK;
}

static gbt_status gbti_gradients_by_pairs(gbti_gpu *gpu, const gbti_job *job,
                                          const gbti_hip_dataset *set, uint32_t round,
                                          gbti_gradient_pair *gradients, gbt_error *error) {
    const size_t rows = set->info.rows;
    const size_t queries = gbti_query_count(&set->info);
    const size_t positions = job->position_bias.positions;
    gbti_scratch scratch(gpu);
    const gbti_hip_ranking work = {
        *set,
        {positions, scratch.clone(job->position_bias.ratios, 2 * positions)},
        gbti_rng_key(job->seed, round, GBTI_DRAW_PAIRS),
        scratch.allocate<gbti_lambdarank_row>(rows),
        scratch.zeroed<gbti_lambda_sums>(rows),
        scratch.allocate<uint32_t>(rows),
        scratch.allocate<gbti_query>(queries),
        scratch.zeroed<int64_t>(queries),
        scratch.zeroed<gbti_sum>(2 * positions)};
    const gbti_grid grid = gbti_grid_for(gpu, rows);
    gbti_launch(gpu, gbti_rank_rows_kernel, grid, work,
                gbti_order_in_queries(gpu, &scratch, set, set->margins));
    gbti_launch(gpu, gbti_open_queries_kernel, gbti_grid_for_long_tasks(gpu, queries), work);
    gbti_launch(gpu, gbti_pair_lambdas_kernel, grid, work);
    gbti_launch(gpu, gbti_lambda_gradients_kernel, grid, work, gradients);
    return positions > 0 ? gbti_learn_position_bias(gpu, job, work.costs, error)
                         : gbti_gpu_status(gpu, error);
}

/* ======== gpu/objective/survival.hip ======== */

/* Cox gradients and loss, following rules/objective/cox.h. A thread handles one of the blocks of
 * rows that are defined there. */

GBTI_KERNEL void gbti_add_risks_kernel(gbti_cox cox) {
    for (size_t block : gbti_grid_items(gbti_cox_block_count(&cox.info))) {
        gbti_cox_add_risks(&cox, block);
    }
}

GBTI_KERNEL void gbti_join_risks_kernel(gbti_cox cox) {
    if (threadIdx.x == 0) {
        gbti_cox_join_risks(&cox);
    }
}

GBTI_KERNEL void gbti_add_hazards_kernel(gbti_cox cox) {
    for (size_t block : gbti_grid_items(gbti_cox_block_count(&cox.info))) {
        gbti_cox_add_hazards(&cox, block);
    }
}

GBTI_KERNEL void gbti_join_hazards_kernel(gbti_cox cox) {
    if (threadIdx.x == 0) {
        gbti_cox_join_hazards(&cox);
    }
}

GBTI_KERNEL void gbti_cox_gradients_kernel(gbti_cox cox, gbti_gradient_pair *gradients) {
    for (size_t block : gbti_grid_items(gbti_cox_block_count(&cox.info))) {
        gbti_cox_gradients(&cox, block, gradients);
    }
}

/* Computes the risk sums, which both the gradients and the loss need. */
static gbti_cox gbti_open_cox(gbti_gpu *gpu, gbti_scratch *scratch, const gbti_hip_dataset *set) {
    const size_t blocks = gbti_cox_block_count(&set->info);
    gbti_cox cox = {set->info, set->margins, scratch->allocate<gbti_cox_row>(set->info.rows),
                    scratch->allocate<gbti_cox_block>(blocks)};
    gbti_launch(gpu, gbti_add_risks_kernel, gbti_grid_for_long_tasks(gpu, blocks), cox);
    gbti_launch(gpu, gbti_join_risks_kernel, gbti_grid_for_long_tasks(gpu, 1), cox);
    return cox;
}

static void gbti_gradients_by_risk_sets(gbti_gpu *gpu, const gbti_hip_dataset *set,
                                        gbti_gradient_pair *gradients) {
    gbti_scratch scratch(gpu);
    const gbti_cox cox = gbti_open_cox(gpu, &scratch, set);
    const gbti_grid grid = gbti_grid_for_long_tasks(gpu, gbti_cox_block_count(&set->info));
    gbti_launch(gpu, gbti_add_hazards_kernel, grid, cox);
    gbti_launch(gpu, gbti_join_hazards_kernel, gbti_grid_for_long_tasks(gpu, 1), cox);
    gbti_launch(gpu, gbti_cox_gradients_kernel, grid, cox, gradients);
}

struct gbti_cox_loss_functor {
    gbti_cox cox;

    __device__ gbti_weighted_loss operator()(size_t block) const {
        return gbti_cox_block_loss(&cox, block);
    }
};

static gbti_weighted_loss gbti_total_over_risk_sets(gbti_gpu *gpu, const gbti_hip_dataset *set) {
    gbti_scratch scratch(gpu);
    return gbti_sum_terms(gpu, gbti_cox_block_count(&set->info),
                          gbti_cox_loss_functor{gbti_open_cox(gpu, &scratch, set)});
}

/* ======== gpu/objective/gradients.hip ======== */

/* Computing the objective's gradients. The formulas are in rules/objective; each shape of objective
 * has its own kernels here. */

GBTI_KERNEL void gbti_row_gradients_kernel(gbti_hip_dataset set, gbti_gradient_pair *gradients) {
    for (size_t row : gbti_grid_items(set.info.rows)) {
        gbti_row_gradients(&set.objective, &set.info, row,
                           set.margins + row * set.objective.outputs, gradients + row,
                           set.info.rows);
    }
}

struct gbti_residual_scale_functor {
    gbti_hip_dataset set;
    uint32_t output;

    __device__ gbti_weighted_loss operator()(size_t row) const {
        return gbti_residual_scale_terms(
            gbti_residual(&set.objective, &set.info, set.margins, row, output),
            gbti_row_weight(&set.info, row));
    }
};

GBTI_KERNEL void gbti_smoothed_gradients_kernel(gbti_hip_dataset set, uint32_t output, double scale,
                                                gbti_gradient_pair *gradients) {
    for (size_t row : gbti_grid_items(set.info.rows)) {
        double residual = gbti_residual(&set.objective, &set.info, set.margins, row, output);
        gradients[output * set.info.rows + row] = gbti_smoothed_gradient(
            &set.objective, output, residual, gbti_row_weight(&set.info, row), scale);
    }
}

static void gbti_gradients_by_residual_scale(gbti_gpu *gpu, const gbti_hip_dataset *set,
                                             gbti_gradient_pair *gradients) {
    const size_t rows = set->info.rows;
    for (uint32_t output = 0; output < set->objective.outputs; output++) {
        gbti_weighted_loss totals =
            gbti_sum_terms(gpu, rows, gbti_residual_scale_functor{*set, output});
        gbti_launch(gpu, gbti_smoothed_gradients_kernel, gbti_grid_for(gpu, rows), *set, output,
                    gbti_residual_scale_of(totals), gradients);
    }
}

static gbt_status gbti_hip_gradients(gbti_gpu *gpu, const gbti_job *job,
                                     const gbti_hip_dataset *set, uint32_t round,
                                     gbti_gradient_pair *gradients, gbt_error *error) {
    switch (gbti_objective_of(set->objective.kind)->shape) {
    case GBTI_BY_PAIRS:
        return gbti_gradients_by_pairs(gpu, job, set, round, gradients, error);
    case GBTI_BY_RESIDUAL_SCALE:
        gbti_gradients_by_residual_scale(gpu, set, gradients);
        break;
    case GBTI_BY_RISK_SETS:
        gbti_gradients_by_risk_sets(gpu, set, gradients);
        break;
    case GBTI_BY_ROW:
        gbti_launch(gpu, gbti_row_gradients_kernel, gbti_grid_for(gpu, set->info.rows), *set,
                    gradients);
    }
    return gbti_gpu_status(gpu, error);
}

GBTI_KERNEL void gbti_copy_hessians_kernel(const gbti_gradient_pair *gradients, size_t rows,
                                           float *hessians) {
    for (size_t row : gbti_grid_items(rows)) {
        hessians[row] = gradients[row].h;
    }
}

/* ======== gpu/objective/curves.hip ======== */

/* Metrics over rows sorted by prediction (auc, aucpr and ams), following
 * rules/objective/curves.h. */

/* One output's rows by descending prediction, with prefix sums of the positive and negative
 * weight. */
struct gbti_hip_curve {
    gbti_metric metric;
    size_t count;
    double weight_scale;
    gbti_sort_items rows;
    uint64_t *positive, *negative;
};

GBTI_KERNEL void gbti_label_weights_kernel(gbti_hip_dataset set, uint32_t output,
                                           gbti_hip_curve curve) {
    for (size_t i : gbti_grid_items(curve.count)) {
        gbti_label_weights label_weights = gbti_row_label_weights(
            &set.objective, &set.info, curve.rows.items[i], output, curve.weight_scale);
        curve.positive[i] = (uint64_t)label_weights.positive;
        curve.negative[i] = (uint64_t)label_weights.negative;
    }
}

static gbti_hip_curve gbti_build_curve(gbti_gpu *gpu, gbti_scratch *scratch,
                                       const gbti_hip_evaluation *work, uint32_t output) {
    const size_t count = work->set.info.rows;
    const float *inputs = work->inputs ? work->inputs + output : nullptr;
    gbti_hip_curve curve = {
        work->metric,
        count,
        gbti_scale_for_total(work->set.total_weight),
        gbti_order_rows(gpu, scratch, inputs, work->set.objective.outputs, count, nullptr, 1),
        scratch->allocate<uint64_t>(count),
        scratch->allocate<uint64_t>(count)};
    gbti_launch(gpu, gbti_label_weights_kernel, gbti_grid_for(gpu, count), work->set, output,
                curve);
    gbti_scan(gpu, curve.positive, curve.positive, count);
    gbti_scan(gpu, curve.negative, curve.negative, count);
    return curve;
}

GBTI_DEVICE gbti_label_weights gbti_label_weights_before(const gbti_hip_curve *curve,
                                                         size_t sorted_index) {
    if (sorted_index == 0) {
        return {0, 0};
    }
    return {(int64_t)curve->positive[sorted_index - 1], (int64_t)curve->negative[sorted_index - 1]};
}

struct gbti_curve_totals {
    gbti_sum area;
    gbti_label_weights label_weights;
};

/* The last row of each run of tied predictions adds the area of that step. */
GBTI_KERNEL void gbti_curve_area_kernel(gbti_hip_curve curve, gbti_curve_totals *totals) {
    __shared__ gbti_block_sum area;
    const uint32_t *keys = curve.rows.keys;
    gbti_block_sum_begin(&area);
    for (size_t i : gbti_grid_items(curve.count)) {
        if (i + 1 == curve.count) {
            totals->label_weights = gbti_label_weights_before(&curve, curve.count);
        } else if (keys[i + 1] == keys[i]) {
            continue;
        }
        bool tied = i > 0 && keys[i - 1] == keys[i];
        size_t start = tied ? gbti_lower_bound(keys, 0, (uint32_t)i, keys[i]) : i;
        gbti_block_sum_add(&area,
                           gbti_step_area(&curve.metric, gbti_label_weights_before(&curve, start),
                                          gbti_label_weights_before(&curve, i + 1)));
    }
    gbti_block_sum_end(&area, &totals->area);
}

static gbti_weighted_loss gbti_total_over_curves(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    gbti_weighted_loss terms = {0, 0};
    for (uint32_t output = 0; output < work->set.objective.outputs; output++) {
        gbti_scratch scratch(gpu);
        gbti_hip_curve curve = gbti_build_curve(gpu, &scratch, work, output);
        auto *summed = scratch.zeroed<gbti_curve_totals>(1);
        gbti_launch(gpu, gbti_curve_area_kernel, gbti_grid_for(gpu, curve.count), curve, summed);
        gbti_curve_totals totals = gbti_fetch(gpu, summed);
        gbti_add_curve(&work->metric, &work->set.objective, gbti_sum_value(&totals.area),
                       totals.label_weights, &terms);
    }
    return terms;
}

GBTI_KERNEL void gbti_ams_kernel(gbti_hip_curve curve, double *ams_values) {
    for (size_t i : gbti_grid_items(curve.count)) {
        ams_values[i] = gbti_ams_at(&curve.metric, curve.rows.keys, curve.count, i,
                                    gbti_label_weights_before(&curve, i + 1), curve.weight_scale);
    }
}

static gbti_weighted_loss gbti_total_over_thresholds(gbti_gpu *gpu,
                                                     const gbti_hip_evaluation *work) {
    gbti_scratch scratch(gpu);
    gbti_hip_curve curve = gbti_build_curve(gpu, &scratch, work, 0);
    auto *ams_values = scratch.allocate<double>(curve.count);
    gbti_launch(gpu, gbti_ams_kernel, gbti_grid_for(gpu, curve.count), curve, ams_values);
    return {gbti_reduce_max(gpu, ams_values, curve.count), 1};
}

/* ======== gpu/objective/metrics.hip ======== */

/* Computing metrics. The device sums a loss and a weight, and the host turns them into the
 * value. */

GBTI_KERNEL void gbti_metric_inputs_kernel(gbti_hip_dataset set, float *inputs) {
    const size_t outputs = set.objective.outputs;
    for (size_t row : gbti_grid_items(set.info.rows)) {
        for (size_t i = row * outputs; i < (row + 1) * outputs; i++) {
            inputs[i] = set.margins[i];
        }
        gbti_metric_inputs(&set.objective, inputs + row * outputs);
    }
}

struct gbti_row_loss_functor {
    gbti_hip_evaluation work;

    __device__ gbti_weighted_loss operator()(size_t row) const {
        return gbti_row_weighted_loss(&work.metric, &work.set.objective, &work.set.info, row,
                                      work.inputs + row * work.set.objective.outputs);
    }
};

struct gbti_query_score_functor {
    gbti_hip_evaluation work;
    const uint32_t *ranked_rows;
    uint32_t *scratch; /* a word for each row */

    __device__ gbti_weighted_loss operator()(size_t query) const {
        const gbti_meta_info *info = &work.set.info;
        const size_t start = gbti_query_start(info, query);
        const gbti_ranked_query ranked = {ranked_rows + start, gbti_query_size(info, query),
                                          work.inputs, scratch + start};
        return gbti_query_weighted_score(&work.metric, &work.set.objective, info, query, &ranked);
    }
};

static gbti_weighted_loss gbti_total_over_queries(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    gbti_scratch scratch(gpu);
    const uint32_t *ranked_rows = gbti_order_in_queries(gpu, &scratch, &work->set, work->inputs);
    auto *words = scratch.allocate<uint32_t>(work->set.info.rows);
    return gbti_sum_terms(gpu, gbti_query_count(&work->set.info),
                          gbti_query_score_functor{*work, ranked_rows, words});
}

static gbti_weighted_loss gbti_metric_totals(gbti_gpu *gpu, const gbti_hip_evaluation *work) {
    switch (gbti_shape_of(&work->metric, &work->set.info)) {
    case GBTI_OVER_CURVES:
        return gbti_total_over_curves(gpu, work);
    case GBTI_OVER_THRESHOLDS:
        return gbti_total_over_thresholds(gpu, work);
    case GBTI_OVER_QUERIES:
        return gbti_total_over_queries(gpu, work);
    case GBTI_OVER_RISK_SETS:
        return gbti_total_over_risk_sets(gpu, &work->set);
    case GBTI_OVER_ROWS:
        break;
    }
    return gbti_sum_terms(gpu, work->set.info.rows, gbti_row_loss_functor{*work});
}

/* The result is meaningless if the GPU has failed. */
static double gbti_hip_metric(gbti_gpu *gpu, const gbti_hip_dataset *set,
                              const gbti_metric *metric) {
    gbti_scratch scratch(gpu);
    auto *inputs = scratch.allocate<float>(gbti_margin_count(set));
    gbti_launch(gpu, gbti_metric_inputs_kernel, gbti_grid_for(gpu, set->info.rows), *set, inputs);
    gbti_hip_evaluation work = {*set, *metric, inputs};
    return gbti_metric_value(metric, gbti_metric_totals(gpu, &work));
}

/* ======== gpu/hist/add_trees.hip ======== */

/* Adding trees to the margins of rows with raw values, from a device copy of the growing forest. */

/* The device copy of an append-only host array. Zero-initialise it. */
template <typename T>
struct gbti_mirror {
    T *items;
    size_t count, capacity;
};

template <typename T>
static T *gbti_update_mirror(gbti_gpu *gpu, gbti_mirror<T> *mirror, const T *host, size_t count) {
    if (count > mirror->capacity) {
        size_t capacity = gbti_max(count, 3 * mirror->capacity);
        T *larger = gbti_device_new<T>(gpu, capacity);
        gbti_device_copy(gpu, larger, mirror->items, mirror->count);
        gbti_gpu_release(gpu, mirror->items);
        *mirror = {larger, mirror->count, capacity};
    }
    if (gbti_gpu_ok(gpu) && count > mirror->count) {
        gbti_to_device(gpu, mirror->items + mirror->count, host + mirror->count,
                       count - mirror->count);
        mirror->count = count;
    }
    return mirror->items;
}

struct gbti_forest_mirror {
    gbti_mirror<gbti_node> nodes;
    gbti_mirror<uint32_t> sets;
    gbti_mirror<float> leaf_values;
};

/* Returns the trees in [first, end) as a forest on the device. Dropout changes tree weights, so the
 * tree headers are uploaded on each call, into `scratch`. `host` must not change until the next
 * wait. */
static gbti_forest gbti_mirror_forest(gbti_gpu *gpu, gbti_forest_mirror *mirror,
                                      gbti_scratch *scratch, const gbti_forest *host, size_t first,
                                      size_t end) {
    gbti_forest forest = *host;
    forest.tree_count = end - first;
    forest.trees = scratch->clone(host->trees + first, forest.tree_count);
    forest.nodes = gbti_update_mirror(gpu, &mirror->nodes, host->nodes, host->node_count);
    forest.stats = nullptr;
    forest.sets = gbti_update_mirror(gpu, &mirror->sets, host->sets, host->set_words);
    forest.leaf_values =
        gbti_update_mirror(gpu, &mirror->leaf_values, host->leaf_values, host->leaf_value_count);
    return forest;
}

/* Returns the leaf of a row whose values come from value_of(feature). */
template <typename ValueOf>
GBTI_DEVICE uint32_t gbti_find_leaf_with(const gbti_forest *forest, const gbti_tree *tree,
                                         ValueOf value_of) {
    const gbti_node *nodes = forest->nodes + tree->first_node;
    uint32_t id = 0;
    while (nodes[id].left) {
        const gbti_node *node = &nodes[id];
        float value = value_of(gbti_node_feature(node));
        id = node->left + gbti_goes_right(node, forest->sets, value);
    }
    return id;
}

GBTI_KERNEL void gbti_add_trees_kernel(gbti_forest forest, gbti_hip_matrix x,
                                       gbti_hip_dataset set) {
    for (size_t row : gbti_grid_items(x.rows)) {
        for (size_t i = 0; i < forest.tree_count; i++) {
            const gbti_tree *tree = &forest.trees[i];
            if (tree->weight != 0) {
                const uint32_t leaf = gbti_find_leaf_with(&forest, tree, [&](uint32_t feature) {
                    return gbti_value_at(&x, row, feature);
                });
                gbti_add_leaf(&forest, tree, leaf, tree->weight,
                              set.margins + row * set.objective.outputs);
            }
        }
    }
}

/* ======== gpu/hist/add_trees_on_bins.hip ======== */

/* Adding trees to the margins of binned rows, with their thresholds mapped to bin indices as in
 * bins/thresholds.h. */

/* A table of indices as the kernel reads it. */
struct gbti_index_table {
    gbti_packed_bins bins;
    const size_t *first_bins; /* each feature's, and then the total; null if the table is unused */
};

/* What a binned data set needs on the device for this, besides its bins. Zero-initialise it. */
struct gbti_hip_bin_scoring {
    size_t *first_bins;
    gbti_packed_bins model_bins; /* uploaded only once a tree needs them */
    size_t *first_model_bins;
};

/* Returns whether the row has a value of the feature, and then sets `index`. */
GBTI_DEVICE bool gbti_find_bin_index(const gbti_index_table *table, size_t row, uint32_t feature,
                                     uint32_t *index) {
    const size_t first = table->first_bins[feature];
    const size_t bins = table->first_bins[feature + 1] - first;
    if (table->bins.dense) {
        *index = gbti_packed_bin_at(&table->bins, row, feature);
        return *index < bins;
    }
    const uint32_t *entries = table->bins.entry_bins + table->bins.row_starts[row];
    const auto length = (uint32_t)(table->bins.row_starts[row + 1] - table->bins.row_starts[row]);
    const uint32_t entry = gbti_lower_bound(entries, 0, length, (uint32_t)first);
    *index = entry < length ? entries[entry] - (uint32_t)first : UINT32_MAX;
    return *index < bins;
}

/* Returns the value that a mapped split compares: the sum of the row's indices in both tables, or
 * NaN for missing. The model bins hold nothing for a feature that has no thresholds in them. */
GBTI_DEVICE float gbti_split_test_value(const gbti_index_table *table,
                                        const gbti_index_table *model_table, size_t row,
                                        uint32_t feature) {
    uint32_t index = 0;
    uint32_t model_index = 0;
    if (!gbti_find_bin_index(table, row, feature, &index)) {
        return gbti_nan();
    }
    const bool has_model_index =
        model_table->first_bins && gbti_find_bin_index(model_table, row, feature, &model_index);
    return (float)(has_model_index ? index + model_index : index);
}

GBTI_KERNEL void gbti_add_trees_on_bins_kernel(gbti_forest forest, gbti_index_table table,
                                               gbti_index_table model_table, gbti_hip_dataset set) {
    for (size_t row : gbti_grid_items(table.bins.rows)) {
        for (size_t i = 0; i < forest.tree_count; i++) {
            const gbti_tree *tree = &forest.trees[i];
            const uint32_t leaf = gbti_find_leaf_with(&forest, tree, [&](uint32_t feature) {
                return gbti_split_test_value(&table, &model_table, row, feature);
            });
            gbti_add_leaf(&forest, tree, leaf, tree->weight,
                          set.margins + row * set.objective.outputs);
        }
    }
}

/* Uploads whichever of `bins` and `first_bins` is not on the device yet. */
static gbt_status gbti_open_index_table(gbti_gpu *gpu, const gbti_context *ctx,
                                        const gbti_host_bins *binned, gbti_packed_bins *bins,
                                        size_t **first_bins, gbti_index_table *table,
                                        gbt_error *error) {
    GBTI_TRY(gbti_upload_bins(gpu, ctx, binned, bins, error));
    if (!*first_bins) {
        *first_bins = gbti_device_clone(gpu, binned->cuts.starts, binned->cuts.features + 1);
    }
    *table = {*bins, *first_bins};
    return GBT_OK;
}

static gbt_status gbti_add_mapped_trees(gbti_gpu *gpu, const gbti_context *ctx,
                                        const gbti_index_forest *mapped, gbti_packed_bins *bins,
                                        gbti_hip_bin_scoring *scoring, const gbti_hip_dataset *set,
                                        gbt_error *error) {
    gbti_index_table table = {};
    gbti_index_table model_table = {};
    GBTI_TRY(
        gbti_open_index_table(gpu, ctx, mapped->binned, bins, &scoring->first_bins, &table, error));
    if (mapped->model_bins) {
        GBTI_TRY(gbti_open_index_table(gpu, ctx, mapped->model_bins, &scoring->model_bins,
                                       &scoring->first_model_bins, &model_table, error));
    }
    gbti_scratch scratch(gpu);
    gbti_forest forest = mapped->forest;
    forest.trees = scratch.clone(forest.trees, forest.tree_count);
    forest.nodes = scratch.clone(forest.nodes, forest.node_count);
    forest.sets = scratch.clone(forest.sets, forest.set_words);
    forest.leaf_values = scratch.clone(forest.leaf_values, forest.leaf_value_count);
    gbti_launch(gpu, gbti_add_trees_on_bins_kernel, gbti_grid_for(gpu, table.bins.rows), forest,
                table, model_table, *set);
    return gbti_gpu_wait(gpu, error);
}

/* The back end's add_trees for a binned data set. `bins` is its table, or still zeroed. */
static gbt_status gbti_hip_add_trees_on_bins(gbti_gpu *gpu, const gbti_context *ctx,
                                             const gbt_bins *host, const gbti_forest *forest,
                                             size_t first, size_t end, gbti_packed_bins *bins,
                                             gbti_hip_bin_scoring *scoring,
                                             const gbti_hip_dataset *set, gbt_error *error) {
    gbti_heap scratch = gbti_heap_within(ctx->heap);
    gbti_index_forest mapped;
    gbt_status status =
        gbti_map_trees_to_bins(&scratch, &host->indices, forest, first, end, false, &mapped, error);
    if (status == GBT_OK && mapped.forest.tree_count > 0) {
        status = gbti_add_mapped_trees(gpu, ctx, &mapped, bins, scoring, set, error);
    }
    gbti_heap_destroy(&scratch);
    return status;
}

/* ======== gpu/hist/threads.h ======== */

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

/* ======== gpu/hist/state.hip ======== */

/* The device-side state of the tree that is growing, which all the grower's kernels share.
 *
 * Each row stores the id of its node. A level takes three kernels: update_positions moves the rows
 * to the new children and lists the rows whose histograms are needed, build_histograms sums their
 * gradients, and evaluate_splits finds the best splits and creates the next children.
 *
 * Child ids come from an atomic counter, so a level is a contiguous range of ids in no fixed order.
 * The host renumbers the nodes when it reads the tree. */

/* Kernels that read bin indices are templates on `Index`: uint8_t or uint16_t for a dense table, or
 * this tag for a sparse one. */
struct gbti_sparse_layout {};

struct alignas(16) gbti_gpu_feature {
    size_t first_bin; /* in a histogram, which has no bin for missing */
    uint32_t bins;
    bool categorical;
    int8_t monotone;
};

/* A categorical feature. A whole block evaluates each one. */
struct gbti_gpu_categorical {
    uint32_t feature;
    size_t first_key; /* in a slot's sort_keys, if its keys do not fit in shared memory */
};

/* What a row needs to choose a child. It is stored apart from gbti_gpu_node so that the conditions
 * of a whole level fit in cache. */
struct alignas(16) gbti_gpu_split_condition {
    uint32_t left; /* 0 in a leaf; else odd */
    uint32_t feature;
    uint16_t position;    /* as in gbti_cut_point */
    uint16_t missing_bin; /* equals the feature's number of bins */
    bool categorical;
    bool missing_left;
    bool right_is_lighter;
};

struct gbti_gpu_node {
    gbti_grown_node grown;
    uint32_t parent;
    bool pruned;           /* it lies beyond max_leaves */
    uint32_t slot;         /* of its histograms in the pool, while subtraction is in use */
    uint32_t sibling_slot; /* the slot to subtract from its own; 0 if it is built from rows */
    uint32_t begin, end;   /* its range of listed_rows */
    uint32_t finished_blocks;
    uint64_t work_begin, work_end; /* its range of the level's histogram work; may be empty */
    uint64_t rng_key;              /* for sampling features */
};

/* The node ids in [first, end). */
struct gbti_node_range {
    uint32_t first, end;
};

struct gbti_tree_progress {
    gbti_node_range level;
    uint32_t splits;
    uint32_t finished_blocks;
    uint32_t not_finite; /* nonzero if a gradient is infinite or NaN */
};

/* For a partition of categories, `last_key` is the sort key of the last one that goes right. */
struct gbti_gpu_best_split {
    gbti_split_candidate candidate;
    uint64_t last_key;
};

/* In feature_keys, marks a feature that the node may not split on. */
#define GBTI_EXCLUDED_FEATURE UINT64_MAX

/* The argument of every kernel of the grower. All pointers are to device memory, including those in
 * `config`. "Per output" means for each of config.leaf_size outputs. */
struct gbti_grow_args {
    gbti_tree_config config;
    gbti_packed_bins table;
    const uint8_t *columns;              /* a column-major copy of the table, or null */
    const gbti_gradient_pair *gradients; /* output-major, after row sampling */
    const bool *kept_rows;               /* which rows are sampled; null for all */
    gbti_scales *scales;                 /* per output */

    const gbti_gpu_feature *features; /* then empty ones for the padding of a row */
    uint32_t feature_count;
    const gbti_gpu_categorical *categorical;
    uint32_t categorical_count;
    const float *feature_weights; /* or null */
    gbti_interactions interactions;

    uint32_t *row_nodes;   /* unset until the root has been split */
    uint32_t *listed_rows; /* row ids, grouped by node */

    gbti_tree_progress *progress;
    gbti_gpu_node *nodes;
    gbti_gpu_split_condition *conditions;
    gbti_search_node *search_nodes; /* nodes x outputs */
    float *leaf_values;             /* nodes x outputs */
    uint32_t *group_masks;          /* nodes x the interactions' words */
    uint32_t *sets;                 /* category bitsets: splits x set_words */
    uint32_t set_words;

    /* The histogram pool. A slot holds one node's histogram for each output, and the scratch memory
     * to evaluate its splits. */
    gbti_gradient_sum *histograms;
    size_t histogram_bins;
    uint64_t *sort_keys;
    size_t slot_keys;
    uint64_t *feature_keys; /* sampling keys, per feature; null if none is ever excluded */
    gbti_gpu_best_split *block_bests;
};

GBTI_DEVICE gbti_gradient_pair gbti_load_gradient(const gbti_grow_args &args, uint32_t output,
                                                  size_t row) {
    return gbti_load_as<uint2>(args.gradients + output * args.table.rows + row);
}

/* The nodes of a level that one launch processes.
 *
 * While the pool has a slot for every leaf, a batch is the whole level and uses histogram
 * subtraction: the child with the smaller hessian sum is built from its rows, and its sibling
 * subtracts that from the parent's histogram. With more leaves, both children are built from their
 * rows, as many at a time as there are slots. */
struct gbti_node_batch {
    bool subtracting;
    uint32_t offset;
    uint32_t max_count;
};

GBTI_DEVICE gbti_node_range gbti_batch_nodes(const gbti_grow_args &args, gbti_node_batch batch) {
    gbti_node_range level = args.progress->level;
    uint32_t first = level.first + batch.offset;
    return {first, (uint32_t)gbti_min(level.end, (size_t)first + batch.max_count)};
}

GBTI_HOST_DEVICE size_t gbti_slot_bins(const gbti_grow_args &args) {
    return args.histogram_bins * args.config.leaf_size;
}

GBTI_DEVICE gbti_gradient_sum *gbti_node_histograms(const gbti_grow_args &args,
                                                    gbti_node_batch batch, gbti_node_range nodes,
                                                    uint32_t id) {
    uint32_t slot = batch.subtracting ? args.nodes[id].slot : id - nodes.first;
    return args.histograms + slot * gbti_slot_bins(args);
}

/* Splits are numbered from 0 as they are made. Split s has the children 2s + 1 and 2s + 2. */
GBTI_HOST_DEVICE size_t gbti_nodes_for_splits(size_t splits) {
    return 2 * splits + 1;
}

GBTI_HOST_DEVICE uint32_t gbti_split_of_child(uint32_t id) {
    return (id - 1) / 2;
}

GBTI_HOST_DEVICE bool gbti_is_left_child(uint32_t id) {
    return id % 2 == 1;
}

GBTI_DEVICE uint32_t *gbti_category_set_of(const gbti_grow_args &args, uint32_t left) {
    return args.sets + (size_t)gbti_split_of_child(left) * args.set_words;
}

GBTI_DEVICE bool gbti_bin_goes_right(const gbti_grow_args &args,
                                     const gbti_gpu_split_condition &condition, uint32_t bin) {
    if (bin == condition.missing_bin) {
        return !condition.missing_left;
    }
    if (condition.categorical) {
        return gbti_has_bit(gbti_category_set_of(args, condition.left), bin);
    }
    return bin >= condition.position;
}

GBTI_DEVICE gbti_search_node *gbti_search_nodes_of(const gbti_grow_args &args, uint32_t id) {
    return args.search_nodes + (size_t)id * args.config.leaf_size;
}

/* Stores one output of a new node, and returns that output's hessian sum. */
GBTI_DEVICE double gbti_write_node_output(const gbti_grow_args &args, uint32_t id, uint32_t output,
                                          gbti_scales scales, const gbti_search_node &search_node) {
    size_t index = (size_t)id * args.config.leaf_size + output;
    args.search_nodes[index] = search_node;
    args.leaf_values[index] = gbti_mulf(search_node.weight, args.config.eta);
    return gbti_dequantise(search_node.sum.h, scales.h);
}

/* The cost of building a node's histogram, measured in rows. Flushing the shared-memory tile costs
 * about 512. A node that is too small to use the tile pays for global atomics on each row. */
#define GBTI_FLUSH_COST 512u

GBTI_HOST_DEVICE uint64_t gbti_histogram_cost(uint32_t rows) {
    return (uint64_t)rows + gbti_min((size_t)rows * 8, GBTI_FLUSH_COST);
}

/* ======== gpu/hist/sampling.hip ======== */

/* Sampling a tree's rows, and selecting the features that each node may split on. */

/* A histogram of gradient norms, for gradient-based sampling. The counts are zero between trees. */
struct gbti_norm_counts {
    uint64_t counts[GBTI_NORM_BUCKETS];
    float threshold;
};

GBTI_DEVICE float gbti_row_gradient_norm(const gbti_grow_args &args,
                                         const gbti_gradient_pair *gradients, size_t row) {
    return gbti_gradient_norm(gradients + row, args.config.leaf_size, args.table.rows);
}

GBTI_KERNEL void gbti_norm_threshold_kernel(gbti_grow_args args,
                                            const gbti_gradient_pair *gradients,
                                            gbti_norm_counts *norm_counts) {
    __shared__ uint32_t counts[GBTI_NORM_BUCKETS];
    __shared__ uint64_t totals[GBTI_NORM_BUCKETS];
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        counts[bucket] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(args.table.rows)) {
        atomicAdd(&counts[gbti_norm_bucket(gbti_row_gradient_norm(args, gradients, row))], 1u);
    }
    __syncthreads();
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        if (counts[bucket] > 0) {
            gbti_atomic_add(&norm_counts->counts[bucket], counts[bucket]);
        }
    }
    if (!gbti_is_last_block(&args.progress->finished_blocks, gridDim.x)) {
        return;
    }
    for (size_t bucket : gbti_block_items(0, GBTI_NORM_BUCKETS)) {
        totals[bucket] = norm_counts->counts[bucket];
        norm_counts->counts[bucket] = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        norm_counts->threshold =
            gbti_norm_threshold(totals, args.table.rows, args.config.rows.share);
    }
}

GBTI_KERNEL void gbti_sample_rows_kernel(gbti_grow_args args, const gbti_gradient_pair *gradients,
                                         const gbti_norm_counts *norm_counts,
                                         gbti_gradient_pair *sampled, bool *kept_rows) {
    const gbti_row_sampling *sampling = &args.config.rows;
    for (size_t row : gbti_grid_items(args.table.rows)) {
        float norm = sampling->by_gradient ? gbti_row_gradient_norm(args, gradients, row) : 0;
        float factor = gbti_row_factor(sampling, row, norm, norm_counts->threshold);
        kept_rows[row] = factor > 0;
        for (uint32_t output = 0; output < args.config.leaf_size; output++) {
            size_t index = output * args.table.rows + row;
            sampled[index] = gbti_apply_row_weight(gbti_load_as<uint2>(&gradients[index]), factor);
        }
    }
}

/* In the functions below, a block handles one node. Each thread always handles the same features,
 * so their keys need no barriers. */

/* Returns a bound that exactly `wanted` keys are below, by a radix select on one bit at a time. */
GBTI_DEVICE uint64_t gbti_select_key_bound(const uint64_t *keys, uint32_t count, uint32_t wanted) {
    uint64_t bound = 0;
    uint32_t below = 0;
    for (uint64_t bit = (uint64_t)1 << 63; below < wanted; bit /= 2) {
        uint32_t thread_count = 0;
        for (size_t feature : gbti_block_items(0, count)) {
            thread_count += keys[feature] < (bound | bit);
        }
        uint32_t total = gbti_block_prefix_sums(thread_count)[GBTI_GROW_THREADS];
        if (total <= wanted) {
            bound |= bit;
            below = total;
        }
    }
    return bound;
}

/* Keeps a random `wanted` of the features that are still allowed, and excludes the rest. */
GBTI_DEVICE void gbti_subsample_features(const gbti_grow_args &args, uint64_t *keys,
                                         uint64_t rng_key, uint32_t wanted) {
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        if (keys[feature] != GBTI_EXCLUDED_FEATURE) {
            keys[feature] = gbti_feature_key(rng_key, (uint32_t)feature, args.feature_weights);
        }
    }
    uint64_t bound = gbti_select_key_bound(keys, args.feature_count, wanted);
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        keys[feature] = keys[feature] < bound ? keys[feature] : GBTI_EXCLUDED_FEATURE;
    }
}

/* Records which interaction groups contain all the features on the node's path, and excludes the
 * features that are in none of those groups. */
GBTI_DEVICE void gbti_apply_interaction_constraints(const gbti_grow_args &args, uint64_t *keys,
                                                    uint32_t id) {
    gbti_interactions interactions = args.interactions;
    uint32_t *mask = args.group_masks + (size_t)id * interactions.words;
    if (id == 0) {
        for (size_t word : gbti_block_items(0, interactions.words)) {
            mask[word] = ~0u;
        }
        return;
    }
    size_t parent = args.nodes[id].parent;
    uint32_t parent_feature = args.nodes[parent].grown.feature;
    if (threadIdx.x == 0) {
        gbti_narrow_interactions(interactions, args.group_masks + parent * interactions.words,
                                 parent_feature, mask);
    }
    __syncthreads();
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        if (!gbti_may_interact(interactions, mask, parent_feature, (uint32_t)feature)) {
            keys[feature] = GBTI_EXCLUDED_FEATURE;
        }
    }
}

GBTI_KERNEL void gbti_select_features_kernel(gbti_grow_args args, gbti_node_batch batch,
                                             uint32_t depth) {
    gbti_node_range nodes = gbti_batch_nodes(args, batch);
    uint32_t id = nodes.first + blockIdx.x;
    if (id >= nodes.end || args.nodes[id].pruned) {
        return;
    }
    const gbti_feature_sampling *sampling = &args.config.features;
    uint64_t *keys = args.feature_keys + (size_t)blockIdx.x * args.feature_count;
    for (size_t feature : gbti_block_items(0, args.feature_count)) {
        keys[feature] = sampling->features ? GBTI_EXCLUDED_FEATURE : 0;
    }
    __syncthreads();
    if (sampling->features) {
        for (size_t i : gbti_block_items(0, sampling->tree_count)) {
            keys[sampling->features[i]] = 0;
        }
    }
    __syncthreads();
    if (sampling->level_count < sampling->tree_count) {
        uint64_t rng_key = gbti_draw(sampling->level_rng_key, depth);
        gbti_subsample_features(args, keys, rng_key, sampling->level_count);
    }
    if (sampling->node_count < sampling->level_count) {
        gbti_subsample_features(args, keys, args.nodes[id].rng_key, sampling->node_count);
    }
    if (args.interactions.groups) {
        gbti_apply_interaction_constraints(args, keys, id);
    }
}

/* ======== gpu/hist/root.hip ======== */

/* Starting a tree: choosing the scales that quantise its gradients, and creating the root.
 * blockIdx.y is the output. */

/* One output's totals over the grid. They are zero between trees. */
struct gbti_root_totals {
    gbti_exponent_counts exponents[2]; /* of g and of h */
    gbti_gradient_sum sum;
    uint32_t finished_blocks;
};

/* Chooses the scales from the exponent counts, and resets the counts. */
GBTI_DEVICE void gbti_finish_scales(const gbti_grow_args &args, gbti_root_totals *totals) {
    __shared__ gbti_exponent_counts exponents[2];
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            exponents[part].counts[exponent] = totals->exponents[part].counts[exponent];
            totals->exponents[part].counts[exponent] = 0;
        }
    }
    __syncthreads();
    if (threadIdx.x < 2) {
        const gbti_exponent_counts *counted = &exponents[threadIdx.x];
        gbti_scales *scales = &args.scales[blockIdx.y];
        (threadIdx.x == 0 ? scales->g : scales->h) = gbti_choose_scale(counted);
        if (counted->counts[GBTI_NOT_FINITE_EXPONENT] > 0) {
            atomicOr(&args.progress->not_finite, 1u);
        }
    }
}

GBTI_KERNEL void gbti_choose_scales_kernel(gbti_grow_args args, gbti_root_totals *all_totals) {
    __shared__ uint32_t counts[2][GBTI_EXPONENTS];
    gbti_root_totals *totals = &all_totals[blockIdx.y];
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        counts[0][exponent] = 0;
        counts[1][exponent] = 0;
    }
    __syncthreads();
    for (size_t row : gbti_grid_items(args.table.rows)) {
        gbti_gradient_pair gradient = gbti_load_gradient(args, blockIdx.y, row);
        atomicAdd(&counts[0][gbti_exponent_field(gradient.g)], 1u);
        atomicAdd(&counts[1][gbti_exponent_field(gradient.h)], 1u);
    }
    __syncthreads();
    for (size_t exponent : gbti_block_items(0, GBTI_EXPONENTS)) {
        for (int part = 0; part < 2; part++) {
            if (counts[part][exponent] > 0) {
                gbti_atomic_add(&totals->exponents[part].counts[exponent], counts[part][exponent]);
            }
        }
    }
    if (gbti_is_last_block(&totals->finished_blocks, gridDim.x)) {
        gbti_finish_scales(args, totals);
    }
}

/* Creates the root from the sums, and resets them. If a gradient is not finite, the first level is
 * left empty so that nothing grows. */
GBTI_DEVICE void gbti_write_root(const gbti_grow_args &args, gbti_root_totals *totals) {
    double cover = 0;
    for (uint32_t output = 0; output < args.config.leaf_size; output++) {
        gbti_scales scales = args.scales[output];
        gbti_search_node search_node =
            gbti_search_node_of(&args.config.params, scales, totals[output].sum, gbti_no_bounds());
        cover += gbti_write_node_output(args, 0, output, scales, search_node);
        totals[output].sum = {0, 0};
    }
    gbti_gpu_node root = {};
    root.grown.cover = (float)cover;
    root.grown.weight = args.search_nodes[0].weight;
    root.end = (uint32_t)args.table.rows;
    root.work_end = gbti_histogram_cost(root.end);
    root.rng_key = args.config.features.root_rng_key;
    args.nodes[0] = root;
    args.conditions[0] = {};
    args.progress->level = {args.progress->not_finite, 1};
    args.progress->splits = 0;
}

GBTI_KERNEL void gbti_init_root_kernel(gbti_grow_args args, gbti_root_totals *totals) {
    gbti_scales scales = args.scales[blockIdx.y];
    gbti_gradient_sum thread_sum = {0, 0};
    for (size_t row : gbti_grid_items(args.progress->not_finite ? 0 : args.table.rows)) {
        thread_sum = gbti_sum_of_gradients(
            thread_sum, gbti_quantise(gbti_load_gradient(args, blockIdx.y, row), scales));
    }
    gbti_gradient_sum sum = gbti_block_gradient_sum(thread_sum);
    if (threadIdx.x == 0) {
        gbti_atomic_add_gradient_sum(&totals[blockIdx.y].sum, sum);
    }
    bool last = gbti_is_last_block(&args.progress->finished_blocks, gridDim.x * gridDim.y);
    if (last && threadIdx.x == 0) {
        gbti_write_root(args, totals);
    }
}

/* ======== gpu/hist/tiles.hip ======== */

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

/* ======== gpu/hist/histograms.hip ======== */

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

/* ======== gpu/hist/evaluate_splits.hip ======== */

/* Finding the best split of one feature from its histogram.
 *
 * A group of threads takes a feature. Each thread sums a range of bins, gets the sum of the earlier
 * bins from a prefix sum, and evaluates the candidates in its range. A partition of categories is
 * scanned in the same way, after the block has sorted the bins. These functions contain barriers,
 * so every thread of the block must call them, even if its group has no feature. */

#define GBTI_MAX_SHARED_KEYS GBTI_TUNED(4096u, 16u) /* that are sorted in shared memory */

/* Consecutive threads of a block. */
struct gbti_thread_group {
    uint32_t first, size;
};

struct gbti_feature_search {
    gbti_thread_group group;
    const gbti_search_node *node; /* per output */
    uint32_t feature_index;
    gbti_gpu_feature feature;      /* has 0 bins if the group is idle */
    const gbti_gradient_sum *sums; /* its bins in the first output's histogram */
    const uint64_t *keys;          /* sorted, for a partition; else null */
};

/* The bin at a position of the scan. Categories of a partition are scanned in sorted order. */
GBTI_DEVICE gbti_gradient_sum gbti_sum_at(const gbti_grow_args &args,
                                          const gbti_feature_search &search, uint32_t output,
                                          uint32_t position) {
    uint32_t bin = search.keys ? (uint32_t)search.keys[position] : position;
    return gbti_load_as<uint4>(search.sums + output * args.histogram_bins + bin);
}

/* The positions that one thread scans. */
struct gbti_scan_range {
    uint32_t first, end;
};

GBTI_DEVICE gbti_scan_range gbti_thread_scan_range(const gbti_feature_search &search) {
    uint32_t length = (search.feature.bins + search.group.size - 1) / search.group.size;
    uint32_t first = (threadIdx.x - search.group.first) * length;
    return {first, (uint32_t)gbti_min(first + length, search.feature.bins)};
}

/* One output's sums relative to the current position of the scan. */
struct gbti_scan_sums {
    gbti_gradient_sum before, current, after, missing;

    /* Advances to the next position, whose bin has the sum `next`. */
    __device__ void step(gbti_gradient_sum next) {
        before = gbti_sum_of_gradients(before, current);
        current = next;
        after = gbti_difference_of_gradients(after, next);
    }
};

/* The sums just before the thread's first position. */
GBTI_DEVICE gbti_scan_sums gbti_initial_scan_sums(const gbti_grow_args &args,
                                                  const gbti_feature_search &search,
                                                  uint32_t output) {
    gbti_scan_range range = gbti_thread_scan_range(search);
    gbti_gradient_sum thread_sum = {0, 0};
    for (uint32_t position = range.first; position < range.end; position++) {
        thread_sum = gbti_sum_of_gradients(thread_sum, gbti_sum_at(args, search, output, position));
    }
    const gbti_wrapping_sum *before = gbti_gradient_prefix_sums(thread_sum);
    gbti_scan_sums sums = {};
    sums.before = gbti_sum_of_thread_range(before, search.group.first, threadIdx.x);
    sums.after =
        gbti_sum_of_thread_range(before, threadIdx.x, search.group.first + search.group.size);
    gbti_gradient_sum present = gbti_sum_of_gradients(sums.before, sums.after);
    sums.missing = gbti_difference_of_gradients(search.node[output].sum, present);
    return sums;
}

/* Each position has two possible splits, one for each default direction of missing values. */
struct gbti_split_option {
    bool valid;
    uint32_t order;
    gbti_gradient_sum left_sum;
};

GBTI_DEVICE gbti_split_option gbti_split_option_at(const gbti_grow_args &args,
                                                   const gbti_feature_search &search,
                                                   uint32_t position, const gbti_scan_sums &sums,
                                                   bool second) {
    uint32_t bins = search.feature.bins;
    uint32_t from_top = bins - 1 - position;
    if (!search.feature.categorical) {
        if (second) {
            return {!gbti_gradient_sum_is_zero(sums.missing), bins + from_top,
                    gbti_sum_of_gradients(sums.before, sums.missing)};
        }
        return {true, position, gbti_sum_of_gradients(sums.before, sums.current)};
    }
    if (!search.keys) {
        gbti_gradient_sum others = gbti_sum_of_gradients(sums.before, sums.after);
        return {true, 2 * position + second,
                second ? others : gbti_sum_of_gradients(others, sums.missing)};
    }
    uint32_t steps = gbti_partition_steps(&args.config.params, bins);
    if (second) {
        return {from_top < steps, bins + from_top, gbti_sum_of_gradients(sums.current, sums.after)};
    }
    return {position < steps, position, gbti_sum_of_gradients(sums.after, sums.missing)};
}

GBTI_DEVICE void gbti_keep_better_candidate(gbti_split_candidate *best,
                                            const gbti_split_candidate &candidate) {
    if (gbti_is_better_split(&candidate, best)) {
        *best = candidate;
    }
}

/* Returns the best candidate in this thread's range. Empty bins are skipped, because a neighbour
 * has the same candidates and wins the tie. That does not hold for one-hot splits. */
GBTI_DEVICE gbti_split_candidate gbti_scan_feature(const gbti_grow_args &args,
                                                   const gbti_feature_search &search) {
    gbti_scales scales = args.scales[0];
    gbti_search_node node = search.node[0];
    gbti_scan_sums sums = gbti_initial_scan_sums(args, search, 0);
    gbti_scan_range range = gbti_thread_scan_range(search);
    bool one_hot = search.feature.categorical && !search.keys;
    gbti_split_candidate best = {};
    for (uint32_t position = range.first; position < range.end; position++) {
        sums.step(gbti_sum_at(args, search, 0, position));
        for (int second = 0; second < 2 && (one_hot || !gbti_gradient_sum_is_zero(sums.current));
             second++) {
            gbti_split_option option = gbti_split_option_at(args, search, position, sums, second);
            if (option.valid) {
                float gain = gbti_split_gain(&args.config.params, scales, &node, option.left_sum,
                                             search.feature.monotone);
                gbti_keep_better_candidate(
                    &best, {gain, search.feature_index, option.order, option.left_sum});
            }
        }
    }
    return best;
}

/* A candidate for vector leaves, summed over the outputs so far. */
struct gbti_vector_split_option {
    bool valid;
    uint32_t order;
    gbti_vector_split split;
};

/* Adds one output to both options of a position. A thread past its range only takes part in the
 * prefix sum. */
GBTI_DEVICE void gbti_add_output_to_options(const gbti_grow_args &args,
                                            const gbti_feature_search &search, uint32_t output,
                                            uint32_t position,
                                            gbti_vector_split_option options[2]) {
    gbti_scan_sums sums = gbti_initial_scan_sums(args, search, output);
    gbti_scan_range range = gbti_thread_scan_range(search);
    if (position >= range.end) {
        return;
    }
    for (uint32_t earlier = range.first; earlier <= position; earlier++) {
        sums.step(gbti_sum_at(args, search, output, earlier));
    }
    GBTI_UNROLL
    for (int second = 0; second < 2; second++) {
        gbti_split_option option = gbti_split_option_at(args, search, position, sums, second);
        options[second].valid |= option.valid;
        options[second].order = option.order;
        gbti_add_output_to_split(&args.config.params, args.scales[output], &search.node[output],
                                 option.left_sum, search.feature.monotone, &options[second].split);
    }
}

/* Like gbti_scan_feature for vector leaves, but leaves `left_sum` zero. A thread cannot hold the
 * sums of all outputs, so it recomputes them at each position. Large groups keep the ranges
 * short. */
GBTI_DEVICE gbti_split_candidate gbti_scan_vector_feature(const gbti_grow_args &args,
                                                          const gbti_feature_search &search) {
    uint32_t outputs = args.config.leaf_size;
    gbti_scan_range range = gbti_thread_scan_range(search);
    gbti_split_candidate best = {};
    for (uint32_t position = range.first; __syncthreads_or(position < range.end); position++) {
        gbti_vector_split_option options[2] = {};
        for (uint32_t output = 0; output < outputs; output++) {
            gbti_add_output_to_options(args, search, output, position, options);
        }
        for (const gbti_vector_split_option &option : options) {
            if (option.valid) {
                float gain = gbti_vector_split_gain(&args.config.params, option.split, outputs);
                gbti_keep_better_candidate(&best,
                                           {gain, search.feature_index, option.order, {0, 0}});
            }
        }
    }
    return best;
}

GBTI_DEVICE uint64_t gbti_key_of_category(const gbti_grow_args &args, const gbti_search_node *node,
                                          const gbti_gradient_sum *sums, uint32_t code) {
    const gbti_tree_params *params = &args.config.params;
    if (args.config.leaf_size == 1) {
        return gbti_category_key(params, args.scales[0], sums[code], code);
    }
    double product = 0;
    for (uint32_t output = 0; output < args.config.leaf_size; output++) {
        product += gbti_category_term(params, args.scales[output], node[output].sum,
                                      sums[output * args.histogram_bins + code]);
    }
    return gbti_vector_category_key(product, code);
}

/* One step of a bitonic sort. Each key in an even-numbered run of `run` keys is compared with the
 * key at its position XOR `mask`. The larger key always moves up, so `count` need not be padded to
 * a power of two. */
GBTI_DEVICE void gbti_bitonic_step(uint64_t *keys, uint32_t count, uint32_t run, uint32_t mask) {
    for (uint32_t pair = threadIdx.x;; pair += GBTI_GROW_THREADS) {
        uint32_t low = pair + (pair & ~(run - 1));
        if (low >= count) {
            break;
        }
        uint32_t high = low ^ mask;
        if (high < count && keys[low] > keys[high]) {
            uint64_t larger = keys[low];
            keys[low] = keys[high];
            keys[high] = larger;
        }
    }
    __syncthreads();
}

/* Sorts in shared memory if the keys fit, and otherwise in `global_keys`. */
GBTI_DEVICE const uint64_t *gbti_sort_categories(const gbti_grow_args &args,
                                                 const gbti_feature_search &search,
                                                 uint64_t *global_keys) {
    uint32_t bins = search.feature.bins;
    uint64_t *keys = bins <= GBTI_MAX_SHARED_KEYS ? gbti_shared<uint64_t>() : global_keys;
    for (size_t code : gbti_block_items(0, bins)) {
        keys[code] = gbti_key_of_category(args, search.node, search.sums, (uint32_t)code);
    }
    __syncthreads();
    for (uint32_t run = 1; run < bins; run *= 2) {
        gbti_bitonic_step(keys, bins, run, 2 * run - 1);
        for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
            gbti_bitonic_step(keys, bins, distance, distance);
        }
    }
    return keys;
}

/* ======== gpu/hist/children.hip ======== */

/* Applying a node's best split and creating its two children. One block does this. */

/* Totals over the outputs, for the left and the right child. */
struct gbti_child_totals {
    double covers[2];
    float weights[2]; /* used only with scalar leaves */
};

/* Allocates the two child ids and builds the split condition. */
GBTI_DEVICE gbti_gpu_split_condition
gbti_make_split_condition(const gbti_grow_args &args, const gbti_split_candidate &candidate) {
    uint32_t split = atomicAdd(&args.progress->splits, 1u);
    gbti_gpu_feature feature = args.features[candidate.feature];
    gbti_cut_point point =
        gbti_cut_point_of(&args.config.params, feature.categorical, feature.bins, candidate.order);
    gbti_gpu_split_condition condition = {};
    condition.left = (uint32_t)gbti_nodes_for_splits(split);
    condition.feature = candidate.feature;
    condition.position = (uint16_t)point.position;
    condition.missing_bin = (uint16_t)feature.bins;
    condition.categorical = feature.categorical;
    condition.missing_left = point.missing_left;
    return condition;
}

/* Writes the bitset of the categories that go right. */
GBTI_DEVICE void gbti_fill_category_set(const gbti_grow_args &args, uint32_t id,
                                        const gbti_gpu_split_condition &condition,
                                        const gbti_gradient_sum *sums, uint64_t last_key) {
    uint32_t *set = gbti_category_set_of(args, condition.left);
    for (size_t word : gbti_block_items(0, args.set_words)) {
        set[word] = 0;
    }
    __syncthreads();
    const gbti_search_node *node = gbti_search_nodes_of(args, id);
    bool one_hot = gbti_splits_one_hot(&args.config.params, condition.missing_bin);
    for (size_t code : gbti_block_items(0, condition.missing_bin)) {
        if (one_hot ? code == condition.position
                    : gbti_key_of_category(args, node, sums, (uint32_t)code) <= last_key) {
            atomicOr(&set[code / 32], 1u << (code % 32));
        }
    }
    __syncthreads();
}

/* Computes one output's left sum from the histogram of the split feature. */
GBTI_DEVICE gbti_gradient_sum gbti_sum_going_left(const gbti_grow_args &args,
                                                  const gbti_gpu_split_condition &condition,
                                                  const gbti_gradient_sum *sums,
                                                  gbti_gradient_sum node_sum) {
    gbti_gradient_sum thread_sum = {0, 0};
    for (size_t bin : gbti_block_items(0, condition.missing_bin)) {
        if (gbti_bin_goes_right(args, condition, (uint32_t)bin) == condition.missing_left) {
            thread_sum = gbti_sum_of_gradients(thread_sum, sums[bin]);
        }
    }
    gbti_gradient_sum side_without_missing = gbti_block_gradient_sum(thread_sum);
    return condition.missing_left ? gbti_difference_of_gradients(node_sum, side_without_missing)
                                  : side_without_missing;
}

template <bool vector>
GBTI_DEVICE void gbti_split_output(const gbti_grow_args &args, uint32_t id,
                                   const gbti_gpu_split_condition &condition, uint32_t output,
                                   gbti_gradient_sum left_sum, gbti_child_totals *children) {
    const gbti_tree_params *params = &args.config.params;
    gbti_scales scales = args.scales[output];
    gbti_search_node parent = gbti_search_nodes_of(args, id)[output];
    int8_t monotone = args.features[condition.feature].monotone;
    gbti_search_node search_nodes[2];
    if (vector) {
        gbti_make_pooled_children(params, scales, &parent, left_sum, monotone, search_nodes);
    } else {
        gbti_make_children(params, scales, &parent, left_sum, monotone, search_nodes);
    }
    for (uint32_t side = 0; side < 2; side++) {
        children->covers[side] +=
            gbti_write_node_output(args, condition.left + side, output, scales, search_nodes[side]);
        children->weights[side] = search_nodes[side].weight;
    }
}

/* The left child's rows will be listed upward from the start of the parent's range, and the right
 * child's downward from its end. */
GBTI_DEVICE void gbti_link_children(const gbti_grow_args &args, uint32_t id,
                                    gbti_gpu_split_condition condition, float gain,
                                    const gbti_child_totals &children) {
    gbti_gpu_node parent = args.nodes[id];
    uint32_t new_slot = gbti_split_of_child(condition.left) + 1;
    condition.right_is_lighter = children.covers[1] < children.covers[0];
    for (uint32_t side = 0; side < 2; side++) {
        bool lighter = side == condition.right_is_lighter;
        gbti_gpu_node child = {};
        child.grown.cover = (float)children.covers[side];
        child.grown.weight = children.weights[side];
        child.parent = id;
        child.slot = lighter ? new_slot : parent.slot;
        child.sibling_slot = lighter ? 0 : new_slot;
        child.begin = side == 0 ? parent.begin : parent.end;
        child.end = child.begin;
        child.rng_key = gbti_child_rng_key(parent.rng_key, side);
        args.nodes[condition.left + side] = child;
        args.conditions[condition.left + side] = {};
    }
    gbti_grown_node *grown = &args.nodes[id].grown;
    grown->left = condition.left;
    grown->feature = condition.feature;
    grown->position = condition.categorical ? gbti_split_of_child(condition.left) * args.set_words
                                            : condition.position;
    grown->missing_left = condition.missing_left;
    grown->gain = gain;
    args.conditions[id] = condition;
}

template <bool vector>
GBTI_DEVICE void
gbti_split_leaf(const gbti_grow_args &args, uint32_t id, const gbti_gradient_sum *histograms,
                const gbti_gpu_best_split &best_split, const gbti_gpu_split_condition &condition) {
    const gbti_gradient_sum *sums = histograms + args.features[condition.feature].first_bin;
    if (condition.categorical) {
        gbti_fill_category_set(args, id, condition, sums, best_split.last_key);
    }
    gbti_child_totals children = {};
    for (uint32_t output = 0; output < (vector ? args.config.leaf_size : 1); output++) {
        gbti_gradient_sum left_sum = best_split.candidate.left_sum;
        if (vector) {
            left_sum = gbti_sum_going_left(args, condition, sums + output * args.histogram_bins,
                                           gbti_search_nodes_of(args, id)[output].sum);
        }
        if (threadIdx.x == 0) {
            gbti_split_output<vector>(args, id, condition, output, left_sum, &children);
        }
    }
    if (threadIdx.x == 0) {
        gbti_link_children(args, id, condition, best_split.candidate.gain, children);
    }
}

/* ======== gpu/hist/split.hip ======== */

/* Evaluating and applying the splits of a batch of nodes.
 *
 * blockIdx.y is the node. Along x there is one block for each categorical feature, followed by the
 * blocks whose thread groups divide the numeric features. Each block stores its best split, and the
 * node's last block to finish applies the best of those. */

/* A node whose splits are being evaluated. */
struct gbti_node_search {
    uint32_t id;
    gbti_gradient_sum *histograms;
    const gbti_gradient_sum *sibling; /* histograms to subtract first, or null */
    gbti_gpu_best_split *block_bests; /* one per block */
};

/* Subtracts one feature's bins. `__restrict__` lets the compiler issue the loads early. */
GBTI_DEVICE void gbti_subtract_bins(gbti_gradient_sum *__restrict__ sums,
                                    const gbti_gradient_sum *__restrict__ sibling, uint32_t bins,
                                    gbti_thread_group group) {
    for (uint32_t bin = threadIdx.x - group.first; bin < bins; bin += group.size) {
        sums[bin] = gbti_difference_of_gradients(gbti_load_as<uint4>(&sums[bin]),
                                                 gbti_load_as<uint4>(&sibling[bin]));
    }
}

/* Assigns a feature to this thread's group. The group stays idle if its feature does not exist, or
 * is categorical in a block for numeric ones. */
GBTI_DEVICE gbti_feature_search gbti_assign_feature(const gbti_grow_args &args,
                                                    uint32_t group_size) {
    gbti_feature_search search = {};
    if (blockIdx.x < args.categorical_count) {
        search.group = {0, GBTI_GROW_THREADS};
        search.feature_index = args.categorical[blockIdx.x].feature;
        search.feature = args.features[search.feature_index];
        return search;
    }
    uint32_t group = threadIdx.x / group_size;
    search.group = {group * group_size, group_size};
    search.feature_index =
        (blockIdx.x - args.categorical_count) * (GBTI_GROW_THREADS / group_size) + group;
    if (search.feature_index < args.feature_count &&
        !args.features[search.feature_index].categorical) {
        search.feature = args.features[search.feature_index];
    }
    return search;
}

/* Prepares a feature's bins for the scan. Excluded features are subtracted too, because the
 * children may need them. */
GBTI_DEVICE gbti_feature_search gbti_begin_search(const gbti_grow_args &args,
                                                  const gbti_node_search &node,
                                                  uint32_t group_size) {
    gbti_feature_search search = gbti_assign_feature(args, group_size);
    search.node = gbti_search_nodes_of(args, node.id);
    search.sums = node.histograms + search.feature.first_bin;
    for (uint32_t output = 0; node.sibling && output < args.config.leaf_size; output++) {
        size_t first = output * args.histogram_bins + search.feature.first_bin;
        gbti_subtract_bins(node.histograms + first, node.sibling + first, search.feature.bins,
                           search.group);
    }
    size_t key = (size_t)blockIdx.y * args.feature_count + search.feature_index;
    if (args.feature_keys && search.feature.bins > 0 &&
        args.feature_keys[key] == GBTI_EXCLUDED_FEATURE) {
        search.feature = {};
    }
    __syncthreads();
    if (search.feature.categorical &&
        !gbti_splits_one_hot(&args.config.params, search.feature.bins)) {
        size_t first_key = blockIdx.y * args.slot_keys + args.categorical[blockIdx.x].first_key;
        search.keys = gbti_sort_categories(args, search, args.sort_keys + first_key);
    }
    return search;
}

/* Stores the block's best split in `block_bests`. */
template <bool vector>
GBTI_DEVICE void gbti_search_block(const gbti_grow_args &args, const gbti_node_search &node,
                                   uint32_t group_size) {
    if (threadIdx.x == 0) {
        node.block_bests[blockIdx.x] = {};
    }
    gbti_feature_search search = gbti_begin_search(args, node, group_size);
    gbti_gpu_best_split best_split = {};
    best_split.candidate =
        vector ? gbti_scan_vector_feature(args, search) : gbti_scan_feature(args, search);
    if (!gbti_is_best_in_block(best_split.candidate)) {
        return;
    }
    if (search.keys) {
        gbti_cut_point point = gbti_cut_point_of(&args.config.params, true, search.feature.bins,
                                                 best_split.candidate.order);
        best_split.last_key = search.keys[point.position - 1];
    }
    node.block_bests[blockIdx.x] = best_split;
}

template <bool vector>
GBTI_DEVICE void gbti_apply_best_split(const gbti_grow_args &args, const gbti_node_search &node) {
    __shared__ gbti_gpu_best_split winner;
    __shared__ gbti_gpu_split_condition condition;
    gbti_gpu_best_split best = {};
    for (size_t block : gbti_block_items(0, gridDim.x)) {
        gbti_gpu_best_split best_split = node.block_bests[block];
        best = gbti_is_better_split(&best_split.candidate, &best.candidate) ? best_split : best;
    }
    bool splits = gbti_is_best_in_block(best.candidate) &&
                  gbti_worth_splitting(&args.config.params, best.candidate.gain);
    if (splits) {
        winner = best;
        condition = gbti_make_split_condition(args, best.candidate);
    }
    if (__syncthreads_or(splits)) {
        gbti_split_leaf<vector>(args, node.id, node.histograms, winner, condition);
    }
}

template <bool vector>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, 3)
    gbti_evaluate_splits_kernel(gbti_grow_args args, gbti_node_batch batch, uint32_t group_size) {
    gbti_node_range nodes = gbti_batch_nodes(args, batch);
    uint32_t id = nodes.first + blockIdx.y;
    if (id >= nodes.end || args.nodes[id].pruned) {
        return;
    }
    uint32_t sibling_slot = batch.subtracting ? args.nodes[id].sibling_slot : 0;
    gbti_node_search node = {id, gbti_node_histograms(args, batch, nodes, id),
                             sibling_slot ? args.histograms + sibling_slot * gbti_slot_bins(args)
                                          : nullptr,
                             args.block_bests + (size_t)blockIdx.y * gridDim.x};
    gbti_search_block<vector>(args, node, group_size);
    if (gbti_is_last_block(&args.nodes[id].finished_blocks, gridDim.x)) {
        gbti_apply_best_split<vector>(args, node);
    }
}

/* ======== gpu/hist/update_positions.hip ======== */

/* Moving rows to the children of the nodes that were split, as XGBoost's UpdatePosition does.
 *
 * Rows are visited in table order, so memory is read sequentially at any depth. The same pass
 * lists, by node, the rows that the next histograms need. It needs no counts in advance, because
 * both children's lists fit in the parent's range and the order within a list does not matter. */

#define GBTI_ROWS_PER_THREAD GBTI_TUNED(4u, 2u) /* in one chunk */

#define GBTI_RESIDENT_ROW_BLOCKS 6u /* that a multiprocessor runs at once */

/* A block counts the rows of this many children in shared memory, and reserves their list entries
 * with one global atomic each. For further children it reserves row by row. */
#define GBTI_MAX_SHARED_COUNTERS GBTI_TUNED(2048u, 8u)

template <typename Index>
GBTI_KERNEL void gbti_copy_columns_kernel(gbti_grow_args args, uint8_t *bytes) {
    const gbti_packed_bins *table = &args.table;
    Index *columns = reinterpret_cast<Index *>(bytes);
    for (size_t row : gbti_grid_items(table->rows)) {
        const Index *indices =
            reinterpret_cast<const Index *>(table->dense + row * table->row_bytes);
        for (uint32_t feature = 0; feature < args.feature_count; feature++) {
            columns[feature * table->rows + row] = indices[feature];
        }
    }
}

/* Returns the row's bin index for the split feature. */
template <typename Index>
GBTI_DEVICE uint32_t gbti_bin_of_row(Index, const gbti_grow_args &args, size_t row,
                                     const gbti_gpu_split_condition &condition) {
    const uint8_t *indices = args.columns ? args.columns : args.table.dense;
    size_t row_stride = args.columns ? sizeof(Index) : args.table.row_bytes;
    size_t column_stride = sizeof(Index) * (args.columns ? args.table.rows : 1);
    return *reinterpret_cast<const Index *>(indices + row * row_stride +
                                            condition.feature * column_stride);
}

GBTI_DEVICE uint32_t gbti_bin_of_row(gbti_sparse_layout, const gbti_grow_args &args, size_t row,
                                     const gbti_gpu_split_condition &condition) {
    const size_t *starts = args.table.row_starts + row;
    const uint32_t *bins = args.table.entry_bins + starts[0];
    uint32_t count = (uint32_t)(starts[1] - starts[0]);
    uint32_t first_bin = (uint32_t)args.features[condition.feature].first_bin;
    uint32_t entry = gbti_lower_bound(bins, 0, count, first_bin);
    return entry < count ? (uint32_t)gbti_min(bins[entry] - first_bin, condition.missing_bin)
                         : condition.missing_bin;
}

/* Moves one thread's rows down a level. The work is in stages, so that the loads of all its rows
 * are in flight together. */
template <typename Index>
struct gbti_row_moves {
    size_t first_row;
    uint32_t nodes[GBTI_ROWS_PER_THREAD];
    bool moved[GBTI_ROWS_PER_THREAD];
    bool lighter[GBTI_ROWS_PER_THREAD];
    bool kept[GBTI_ROWS_PER_THREAD];

    __device__ size_t row(uint32_t i) const {
        return first_row + i * GBTI_GROW_THREADS;
    }

    __device__ gbti_row_moves(const gbti_grow_args &args, gbti_node_range level, size_t chunk)
        : first_row(chunk * GBTI_ROWS_PER_THREAD * GBTI_GROW_THREADS + threadIdx.x) {
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            bool exists = row(i) < args.table.rows;
            nodes[i] = exists && level.end > 1 ? args.row_nodes[row(i)] : 0;
            kept[i] = exists && (!args.kept_rows || args.kept_rows[row(i)]);
        }
        gbti_gpu_split_condition conditions[GBTI_ROWS_PER_THREAD];
        uint32_t bins[GBTI_ROWS_PER_THREAD];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            conditions[i] = args.conditions[nodes[i]];
            moved[i] = conditions[i].left && row(i) < args.table.rows;
            bins[i] = moved[i] ? gbti_bin_of_row(Index(), args, row(i), conditions[i]) : 0;
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            bool right = gbti_bin_goes_right(args, conditions[i], bins[i]);
            nodes[i] = moved[i] ? conditions[i].left + right : nodes[i];
            lighter[i] = right == conditions[i].right_is_lighter;
        }
    }
};

GBTI_HOST_DEVICE size_t gbti_row_chunk_count(size_t rows) {
    return gbti_divide_up(rows, GBTI_ROWS_PER_THREAD * GBTI_GROW_THREADS);
}

/* Reserves `count` entries in a child's list, and returns the first. */
GBTI_DEVICE uint32_t gbti_reserve_list_entries(const gbti_grow_args &args, uint32_t id,
                                               uint32_t count) {
    gbti_gpu_node *node = &args.nodes[id];
    return gbti_is_left_child(id) ? atomicAdd(&node->end, count)
                                  : atomicAdd(&node->begin, 0 - count) - count;
}

template <typename Index>
GBTI_DEVICE void gbti_update_chunk_positions(const gbti_grow_args &args, gbti_node_range level,
                                             uint32_t counter_count, bool subtracting,
                                             size_t chunk) {
    __shared__ uint32_t offsets[GBTI_MAX_SHARED_COUNTERS];
    for (size_t child : gbti_block_items(0, counter_count)) {
        offsets[child] = 0;
    }
    gbti_row_moves<Index> moves(args, level, chunk);
    __syncthreads();

    bool listed[GBTI_ROWS_PER_THREAD];
    uint32_t ranks[GBTI_ROWS_PER_THREAD];
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
        uint32_t child = moves.nodes[i] - level.end;
        listed[i] = moves.moved[i] && moves.kept[i] && (moves.lighter[i] || !subtracting);
        ranks[i] = listed[i] && child < counter_count ? atomicAdd(&offsets[child], 1u) : 0;
        if (moves.moved[i]) {
            args.row_nodes[moves.row(i)] = moves.nodes[i];
        }
    }
    __syncthreads();
    for (size_t child : gbti_block_items(0, counter_count)) {
        if (offsets[child] > 0) {
            offsets[child] =
                gbti_reserve_list_entries(args, level.end + (uint32_t)child, offsets[child]);
        }
    }
    __syncthreads();
    GBTI_UNROLL
    for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
        uint32_t child = moves.nodes[i] - level.end;
        if (listed[i]) {
            uint32_t position = child < counter_count
                                    ? offsets[child] + ranks[i]
                                    : gbti_reserve_list_entries(args, moves.nodes[i], 1);
            args.listed_rows[position] = (uint32_t)moves.row(i);
        }
    }
    __syncthreads();
}

/* Gives each child its range of the histogram work, by a prefix sum of the costs. A child whose
 * rows were not listed gets the rest of the parent's range of listed_rows. */
GBTI_DEVICE void gbti_assign_work_ranges(const gbti_grow_args &args, gbti_node_range children,
                                         bool subtracting) {
    uint64_t done = 0;
    for (size_t first = children.first; first < children.end; first += 2 * blockDim.x) {
        size_t left = first + 2 * threadIdx.x;
        uint64_t costs[2] = {0, 0};
        for (uint32_t side = 0; side < 2 && left < children.end; side++) {
            const gbti_gpu_node *node = &args.nodes[left + side];
            costs[side] = gbti_histogram_cost(node->end - node->begin);
        }
        const uint64_t *prefix = gbti_block_prefix_sums(costs[0] + costs[1]);
        if (left < children.end) {
            gbti_gpu_node *pair = &args.nodes[left];
            pair[0].work_begin = done + prefix[threadIdx.x];
            pair[0].work_end = pair[0].work_begin + costs[0];
            pair[1].work_begin = pair[0].work_end;
            pair[1].work_end = pair[1].work_begin + costs[1];
            if (subtracting && pair[0].sibling_slot) {
                pair[0].end = pair[1].begin;
            } else if (subtracting) {
                pair[1].begin = pair[0].end;
            }
        }
        done += prefix[blockDim.x];
    }
}

/* Advances to the next level, which is empty if nothing was split. */
template <typename Index>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS, GBTI_RESIDENT_ROW_BLOCKS)
    gbti_update_positions_kernel(gbti_grow_args args, bool subtracting) {
    gbti_node_range level = args.progress->level;
    gbti_node_range children = {level.end, (uint32_t)gbti_nodes_for_splits(args.progress->splits)};
    uint32_t counter_count =
        (uint32_t)gbti_min(children.end - children.first, GBTI_MAX_SHARED_COUNTERS);
    size_t chunks = counter_count > 0 ? gbti_row_chunk_count(args.table.rows) : 0;
    for (size_t chunk = blockIdx.x; chunk < chunks; chunk += gridDim.x) {
        gbti_update_chunk_positions<Index>(args, level, counter_count, subtracting, chunk);
    }
    if (gbti_is_last_block(&args.progress->finished_blocks, gridDim.x)) {
        gbti_assign_work_ranges(args, children, subtracting);
        if (threadIdx.x == 0) {
            args.progress->level = children;
        }
    }
}

/* Moves the rows through the last level of splits, and adds their leaf values to the margins.
 * `stride` is the number of margins in a row. */
template <typename Index>
GBTI_KERNEL void __launch_bounds__(GBTI_GROW_THREADS)
    gbti_add_leaves_kernel(gbti_grow_args args, float *margins, size_t stride) {
    gbti_row_moves<Index> moves(args, args.progress->level, blockIdx.x);
    const size_t outputs = args.config.leaf_size;
    for (size_t output = 0; output < outputs; output++) {
        float sums[GBTI_ROWS_PER_THREAD];
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            bool exists = moves.row(i) < args.table.rows;
            float margin = exists ? margins[moves.row(i) * stride + output] : 0;
            sums[i] = margin + args.leaf_values[moves.nodes[i] * outputs + output];
        }
        GBTI_UNROLL
        for (uint32_t i = 0; i < GBTI_ROWS_PER_THREAD; i++) {
            if (moves.row(i) < args.table.rows) {
                margins[moves.row(i) * stride + output] = sums[i];
            }
        }
    }
}

/* ======== gpu/hist/memory.hip ======== */

/* The grower and its memory: feature descriptions, the histogram pool and the node arrays. */

/* The pool's size limit, unless the binned table is larger; then that size is the limit. */
#define GBTI_POOL_BYTES GBTI_TUNED((size_t)256 << 20, (size_t)0)
#define GBTI_MIN_SLOTS 4u

/* Best-first growth (lossguide) evaluates several splits for each that it keeps. */
#define GBTI_SLOTS_PER_LEAF 8u

/* The tree with its final node ids. The arrays are on the host heap and grow as needed. */
struct gbti_numbered_tree {
    gbti_grown_node *nodes;
    uint32_t node_count;
    uint32_t *device_ids; /* each node's id on the device */
    uint32_t *frontier;
    float *weights;
};

/* Upper bounds on the tree's size, which let the host launch a level without waiting. */
struct gbti_level_bounds {
    uint32_t depth;       /* of the next level */
    size_t splits;        /* in the levels above it */
    size_t level_nodes;   /* in it */
    size_t cleared_slots; /* exact */
};

struct gbti_hip_grower {
    gbti_gpu *gpu;
    gbti_heap *heap;
    const gbti_tree_config *config; /* the booster's, which it changes for each tree */
    gbti_constraints constraints;
    gbti_level_bounds bounds;
    gbti_hip_training_data training;
    gbti_grow_args args;
    const gbti_tile *tiles;
    uint32_t tile_count;
    size_t shared_keys; /* the most categories that one feature sorts in shared memory */

    uint32_t slots;
    gbti_root_totals *root_totals;
    gbti_norm_counts *norm_counts;
    gbti_gradient_pair *sampled_gradients;
    bool *kept_rows;
    uint32_t *tree_features;

    uint32_t split_capacity; /* of the node arrays */
    uint32_t *final_nodes;   /* see gbti_prune_to_max_leaves */

    /* Copies of the device arrays, in pinned host memory. */
    struct {
        gbti_tree_progress *progress;
        gbti_gpu_node *nodes;
        gbti_search_node *search_nodes;
        uint32_t *sets;
        uint32_t *final_nodes;
    } host;

    gbti_numbered_tree numbered;
};

/* Device memory that lasts until the grower is closed. */
template <typename T>
static T *gbti_grower_new(gbti_hip_grower *grower, size_t count) {
    return gbti_gpu_allocate<T>(grower->gpu, count, false, grower);
}

template <typename T>
static T *gbti_grower_zeroed(gbti_hip_grower *grower, size_t count) {
    return gbti_device_zero(grower->gpu, gbti_grower_new<T>(grower, count), count);
}

template <typename T>
static const T *gbti_grower_clone(gbti_hip_grower *grower, const T *host, size_t count) {
    return gbti_gpu_clone(grower->gpu, host, count, grower);
}

/* Reallocates a device array, which may be null, and keeps its first `kept` elements. */
template <typename T>
static void gbti_grow_device_array(gbti_hip_grower *grower, T **array, size_t kept, size_t count) {
    T *larger = gbti_grower_new<T>(grower, count);
    gbti_device_copy(grower->gpu, larger, *array, *array ? kept : 0);
    gbti_gpu_release(grower->gpu, *array);
    *array = larger;
}

/* The old array may be null. Its contents are not kept. */
template <typename T>
static void gbti_replace_pinned_array(gbti_hip_grower *grower, T **array, size_t count) {
    gbti_gpu_release(grower->gpu, *array);
    *array = gbti_gpu_allocate<T>(grower->gpu, count, true, grower);
}

/* Fills `features`, which starts out zeroed, and lists the categorical ones. */
static void gbti_describe_gpu_features(gbti_hip_grower *grower, gbti_gpu_feature *features,
                                       gbti_gpu_categorical *categorical) {
    const gbti_cuts *cuts = &grower->training.cuts;
    const gbti_job *job = grower->training.job;
    const int8_t *monotone = grower->constraints.monotone;
    gbti_grow_args *args = &grower->args;
    for (uint32_t f = 0; f < args->feature_count; f++) {
        gbti_gpu_feature *feature = &features[f];
        feature->first_bin = cuts->starts[f];
        feature->bins = (uint32_t)(cuts->starts[f + 1] - cuts->starts[f]);
        feature->categorical = job->category_limits[f] > 0;
        feature->monotone = monotone ? monotone[f] : (int8_t)0;
        if (feature->categorical) {
            categorical[args->categorical_count++] = {f, args->slot_keys};
            if (feature->bins > GBTI_MAX_SHARED_KEYS) {
                args->slot_keys += feature->bins;
            } else {
                grower->shared_keys = gbti_max(grower->shared_keys, feature->bins);
            }
            args->set_words =
                (uint32_t)gbti_max(args->set_words, gbti_divide_up(feature->bins, 32));
        }
    }
    args->histogram_bins = cuts->starts[args->feature_count];
}

/* Returns how many tiles cover the features, and writes them unless `tiles` is null. */
static uint32_t gbti_list_tiles(const gbti_grow_args *args, const gbti_gpu_feature *features,
                                gbti_tile *tiles) {
    if (!args->table.dense) {
        return 1;
    }
    uint32_t columns = gbti_tile_columns(args->table.index_bytes);
    uint32_t count = 0;
    for (uint32_t first = 0; first < args->feature_count; first += columns) {
        size_t max_bins = 0;
        for (uint32_t column = first; column < first + columns; column++) {
            max_bins = gbti_max(max_bins, features[column].bins);
        }
        for (uint32_t bin = 0; bin < max_bins; bin += gbti_tile_bins(args->table.index_bytes)) {
            if (tiles) {
                tiles[count] = {first, bin};
            }
            count++;
        }
    }
    return count;
}

static gbt_status gbti_upload_features_and_tiles(gbti_hip_grower *grower, gbt_error *error) {
    gbti_heap *heap = grower->heap;
    gbti_grow_args *args = &grower->args;
    size_t padded = args->feature_count + GBTI_TILE_BYTES;
    auto *features = GBTI_NEW_ZEROED(heap, gbti_gpu_feature, padded);
    auto *categorical = GBTI_NEW(heap, gbti_gpu_categorical, args->feature_count);
    if (!features || !categorical) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_describe_gpu_features(grower, features, categorical);
    grower->tile_count = gbti_list_tiles(args, features, nullptr);
    auto *tiles = GBTI_NEW_ZEROED(heap, gbti_tile, grower->tile_count);
    if (!tiles) {
        return gbti_out_of_memory(heap, error);
    }
    gbti_list_tiles(args, features, tiles);

    args->features = gbti_grower_clone(grower, features, padded);
    args->categorical = gbti_grower_clone(grower, categorical, args->categorical_count);
    grower->tiles = gbti_grower_clone(grower, tiles, grower->tile_count);
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    gbti_free(heap, features);
    gbti_free(heap, categorical);
    gbti_free(heap, tiles);
    return GBT_OK;
}

/* Updating positions reads one index of each row, which costs a whole memory sector in a row-major
 * table. In a column-major one many rows share the sector. So a narrow table that does not fit in
 * cache is also stored by columns, if there is memory to spare. */
#define GBTI_MAX_TRANSPOSED_ROW_BYTES 64u
#define GBTI_CACHED_TABLE_BYTES GBTI_TUNED((size_t)32 << 20, (size_t)10000)

static void gbti_make_column_major_copy(gbti_hip_grower *grower) {
    gbti_gpu *gpu = grower->gpu;
    gbti_grow_args *args = &grower->args;
    const gbti_packed_bins *table = &args->table;
    size_t bytes = table->dense ? table->rows * table->row_bytes : 0;
    if (bytes <= GBTI_CACHED_TABLE_BYTES || table->row_bytes > GBTI_MAX_TRANSPOSED_ROW_BYTES ||
        gbti_free_device_bytes(gpu) / 4 < bytes + GBTI_POOL_BYTES) {
        return;
    }
    auto *columns =
        gbti_grower_new<uint8_t>(grower, table->rows * args->feature_count * table->index_bytes);
    gbti_launch(gpu,
                table->index_bytes == 1 ? gbti_copy_columns_kernel<uint8_t>
                                        : gbti_copy_columns_kernel<uint16_t>,
                gbti_grid_for(gpu, table->rows), *args, columns);
    args->columns = columns;
}

static gbt_status gbti_allocate_for_table(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_hip_training_data *training = &grower->training;
    const gbti_interactions interactions = grower->constraints.interactions;
    const size_t features = training->job->features;
    gbti_grow_args *args = &grower->args;
    gbti_replace_pinned_array(grower, &grower->host.progress, 1);
    args->table = training->bins;
    args->feature_count = (uint32_t)features;
    args->feature_weights =
        gbti_grower_clone(grower, grower->constraints.feature_weights, features);
    args->interactions.words = interactions.words;
    args->interactions.groups =
        gbti_grower_clone(grower, interactions.groups, features * interactions.words);
    args->row_nodes = gbti_grower_new<uint32_t>(grower, args->table.rows);
    args->listed_rows = gbti_grower_new<uint32_t>(grower, args->table.rows);
    args->progress = gbti_grower_zeroed<gbti_tree_progress>(grower, 1);
    gbti_make_column_major_copy(grower);
    return gbti_upload_features_and_tiles(grower, error);
}

/* The number of blocks that evaluate the splits of one node. */
static uint32_t gbti_search_block_count(const gbti_grow_args *args, uint32_t group_size) {
    size_t groups = args->categorical_count < args->feature_count ? args->feature_count : 0;
    return args->categorical_count +
           (uint32_t)gbti_divide_up(groups, GBTI_GROW_THREADS / group_size);
}

/* One slot for each leaf that can exist when the last level is evaluated. */
static size_t gbti_useful_slots(const gbti_grow_args *args) {
    const gbti_tree_config *config = &args->config;
    size_t slots = gbti_min(args->table.rows, GBTI_MAX_GRID_Y);
    if (config->max_depth > 0 && config->max_depth <= 32) {
        slots = gbti_min(slots, (size_t)1 << (config->max_depth - 1));
    }
    if (config->max_leaves > 0) {
        size_t per_leaf = config->best_first ? GBTI_SLOTS_PER_LEAF : 1;
        slots = gbti_min(slots, config->max_leaves * per_leaf);
    }
    return slots;
}

static void gbti_allocate_histogram_pool(gbti_hip_grower *grower) {
    gbti_grow_args *args = &grower->args;
    bool excludes_features =
        args->config.features.node_count < args->feature_count || args->interactions.groups;
    size_t feature_keys = excludes_features ? args->feature_count : 0;
    size_t block_bests = gbti_search_block_count(args, GBTI_GROW_THREADS);
    size_t slot_bytes = gbti_slot_bins(*args) * sizeof(gbti_gradient_sum) +
                        (args->slot_keys + feature_keys) * sizeof(uint64_t) +
                        block_bests * sizeof(gbti_gpu_best_split);
    size_t table_bytes = args->table.dense ? args->table.rows * args->table.row_bytes : 0;
    size_t affordable = gbti_max(GBTI_POOL_BYTES, table_bytes) / slot_bytes;
    size_t slots = gbti_min(gbti_max(affordable, GBTI_MIN_SLOTS), gbti_useful_slots(args));

    grower->slots = (uint32_t)slots;
    args->histograms = gbti_grower_new<gbti_gradient_sum>(grower, slots * gbti_slot_bins(*args));
    args->sort_keys = gbti_grower_new<uint64_t>(grower, slots * args->slot_keys);
    args->block_bests = gbti_grower_new<gbti_gpu_best_split>(grower, slots * block_bests);
    if (excludes_features) {
        args->feature_keys = gbti_grower_new<uint64_t>(grower, slots * feature_keys);
    }
}

static void gbti_allocate_for_config(gbti_hip_grower *grower) {
    gbti_grow_args *args = &grower->args;
    const gbti_tree_config *config = &args->config;
    size_t rows = args->table.rows;
    args->scales = gbti_grower_new<gbti_scales>(grower, config->leaf_size);
    grower->root_totals = gbti_grower_zeroed<gbti_root_totals>(grower, config->leaf_size);
    if (config->rows.share < 1) {
        grower->norm_counts = gbti_grower_zeroed<gbti_norm_counts>(grower, 1);
        grower->sampled_gradients =
            gbti_grower_new<gbti_gradient_pair>(grower, rows * config->leaf_size);
        grower->kept_rows = gbti_grower_new<bool>(grower, rows);
    }
    if (config->features.features) {
        grower->tree_features = gbti_grower_new<uint32_t>(grower, config->features.tree_count);
    }
    gbti_allocate_histogram_pool(grower);
}

/* Grows the node arrays to hold `wanted` splits, keeping their contents. Each side of a split has
 * at least one row, so there are fewer splits than rows. */
static void gbti_reserve_splits(gbti_hip_grower *grower, size_t wanted) {
    gbti_grow_args *args = &grower->args;
    size_t old_splits = grower->split_capacity;
    if (gbti_min(wanted, args->table.rows) <= old_splits) {
        return;
    }
    size_t splits = gbti_min(gbti_max(wanted, 2 * old_splits), args->table.rows);
    size_t old_nodes = gbti_nodes_for_splits(old_splits);
    size_t nodes = gbti_nodes_for_splits(splits);
    size_t outputs = args->config.leaf_size;
    size_t mask_words = args->interactions.words;
    gbti_grow_device_array(grower, &args->nodes, old_nodes, nodes);
    gbti_grow_device_array(grower, &args->conditions, old_nodes, nodes);
    gbti_grow_device_array(grower, &args->search_nodes, old_nodes * outputs, nodes * outputs);
    gbti_grow_device_array(grower, &args->leaf_values, old_nodes * outputs, nodes * outputs);
    gbti_grow_device_array(grower, &args->group_masks, old_nodes * mask_words, nodes * mask_words);
    gbti_grow_device_array(grower, &args->sets, old_splits * args->set_words,
                           splits * args->set_words);
    gbti_grow_device_array(grower, &grower->final_nodes, 0, nodes);

    /* A queued copy may still read the pinned arrays that are about to be released. */
    (void)gbti_gpu_wait(grower->gpu, nullptr);
    gbti_replace_pinned_array(grower, &grower->host.nodes, nodes);
    gbti_replace_pinned_array(grower, &grower->host.search_nodes,
                              outputs > 1 ? nodes * outputs : 0);
    gbti_replace_pinned_array(grower, &grower->host.sets, splits * args->set_words);
    gbti_replace_pinned_array(grower, &grower->host.final_nodes, nodes);
    grower->split_capacity = (uint32_t)splits;
}

/* ======== gpu/hist/read.hip ======== */

/* Reading the tree from the device, renumbering it, and pruning it to max_leaves.
 *
 * A node's best split does not depend on when it is made. So the device grows whole levels under
 * either grow_policy, and the host replays the policy's order over the known splits. A split that
 * the replay does not reach within max_leaves never will be, since further splits can only delay
 * it. */

/* Queues a copy of the nodes of a tree of at most `splits` splits. */
static void gbti_fetch_nodes(gbti_hip_grower *grower, size_t splits) {
    size_t nodes = gbti_nodes_for_splits(gbti_min(splits, grower->split_capacity));
    gbti_to_host(grower->gpu, grower->host.nodes, grower->args.nodes, nodes);
}

/* Queues a copy of a finished tree's category sets and vector-leaf weights. */
static void gbti_fetch_sets_and_weights(gbti_hip_grower *grower, size_t splits) {
    const gbti_grow_args *args = &grower->args;
    splits = gbti_min(splits, grower->split_capacity);
    gbti_to_host(grower->gpu, grower->host.sets, args->sets, splits * args->set_words);
    if (args->config.leaf_size > 1) {
        gbti_to_host(grower->gpu, grower->host.search_nodes, args->search_nodes,
                     gbti_nodes_for_splits(splits) * args->config.leaf_size);
    }
}

static gbt_status gbti_number_nodes(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_tree_config *config = &grower->args.config;
    gbti_numbered_tree *tree = &grower->numbered;
    size_t known = gbti_nodes_for_splits(grower->host.progress->splits);
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->nodes, known, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->device_ids, known, error));
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->frontier, known, error));

    auto comes_later = [&](uint32_t a, uint32_t b) {
        bool by_gain = config->best_first && tree->nodes[a].gain != tree->nodes[b].gain;
        return by_gain ? tree->nodes[a].gain < tree->nodes[b].gain : a > b;
    };
    uint32_t *frontier_end = tree->frontier; /* a heap of the leaves that can be split */
    auto add_leaf = [&](uint32_t device_id) {
        uint32_t id = tree->node_count++;
        tree->device_ids[id] = device_id;
        tree->nodes[id] = grower->host.nodes[device_id].grown;
        if (tree->nodes[id].left) {
            tree->nodes[id].left = 0;
            *frontier_end++ = id;
            std::push_heap(tree->frontier, frontier_end, comes_later);
        }
    };
    tree->node_count = 0;
    add_leaf(0);
    for (uint32_t leaves = 1; frontier_end > tree->frontier && leaves != config->max_leaves;
         leaves++) {
        std::pop_heap(tree->frontier, frontier_end, comes_later);
        uint32_t id = *--frontier_end;
        uint32_t device_left = grower->host.nodes[tree->device_ids[id]].grown.left;
        tree->nodes[id].left = tree->node_count;
        add_leaf(device_left);
        add_leaf(device_left + 1);
    }
    return GBT_OK;
}

GBTI_KERNEL void gbti_prune_kernel(gbti_grow_args args, const uint32_t *final_nodes, size_t count) {
    const size_t outputs = args.config.leaf_size;
    for (size_t id : gbti_grid_items(count)) {
        size_t final_node = final_nodes[id];
        uint32_t left = args.conditions[id].left;
        if (left && final_nodes[left] != left) {
            args.conditions[id] = {};
        }
        args.nodes[id].pruned = final_node != id;
        for (size_t output = 0; final_node != id && output < outputs; output++) {
            args.leaf_values[id * outputs + output] =
                args.leaf_values[final_node * outputs + output];
        }
    }
}

/* Undoes the splits that the replay left out. Rows stay in the pruned nodes, so each of those takes
 * the value of its final node: its ancestor that is a leaf of the numbered tree. */
static void gbti_prune_to_max_leaves(gbti_hip_grower *grower) {
    const gbti_numbered_tree *tree = &grower->numbered;
    size_t count = gbti_nodes_for_splits(grower->host.progress->splits);
    if (tree->node_count == count) {
        return;
    }
    uint32_t *final_nodes = grower->host.final_nodes;
    memset(final_nodes, 0, count * sizeof *final_nodes);
    for (uint32_t id = 0; id < tree->node_count; id++) {
        final_nodes[tree->device_ids[id]] = tree->device_ids[id];
    }
    for (size_t id = 1; id < count; id++) {
        final_nodes[id] =
            final_nodes[id] ? final_nodes[id] : final_nodes[grower->host.nodes[id].parent];
    }
    gbti_to_device(grower->gpu, grower->final_nodes, final_nodes, count);
    gbti_launch(grower->gpu, gbti_prune_kernel, gbti_grid_for(grower->gpu, count), grower->args,
                grower->final_nodes, count);
}

/* Whether a split of the next level could still come within max_leaves. */
static bool gbti_can_grow_further(const gbti_hip_grower *grower) {
    const gbti_tree_config *config = &grower->args.config;
    const gbti_numbered_tree *tree = &grower->numbered;
    if (!config->best_first && tree->node_count == gbti_nodes_for_splits(config->max_leaves - 1)) {
        return false;
    }
    const uint32_t *ids = tree->device_ids;
    return *std::max_element(ids, ids + tree->node_count) >= grower->host.progress->level.end;
}

static gbt_status gbti_export_grown_tree(gbti_hip_grower *grower, gbti_grown_tree *out,
                                         gbt_error *error) {
    gbti_numbered_tree *tree = &grower->numbered;
    size_t outputs = grower->args.config.leaf_size;
    size_t weights = outputs > 1 ? tree->node_count * outputs : 0;
    GBTI_TRY(GBTI_RESERVE(grower->heap, tree->weights, weights, error));
    for (size_t i = 0; i < weights; i++) {
        size_t device_id = tree->device_ids[i / outputs];
        tree->weights[i] = grower->host.search_nodes[device_id * outputs + i % outputs].weight;
    }
    *out = {tree->nodes, tree->node_count, grower->host.sets, tree->weights};
    return gbti_gpu_status(grower->gpu, error);
}

/* ======== gpu/hist/grow.hip ======== */

/* Growing a tree on the GPU: the host's launches, level by level.
 *
 * For the first levels the host launches enough blocks for a full tree and does not wait; blocks
 * whose nodes do not exist return at once. In deeper levels, or once the pool may be full or
 * max_leaves reached, it reads the real number of nodes after each level. */

#define GBTI_ASYNC_LEVELS GBTI_TUNED(10u, 3u)
#define GBTI_BINS_PER_THREAD 16u

/* Calls `launch` with a value of the table's `Index` type. */
template <typename Launch>
static void gbti_dispatch_layout(const gbti_packed_bins *table, Launch launch) {
    if (!table->dense) {
        launch(gbti_sparse_layout());
    } else if (table->index_bytes == 1) {
        launch(uint8_t{0});
    } else {
        launch(uint16_t{0});
    }
}

/* These kernels end with an atomic count of their blocks, so the grid is limited to twice the
 * blocks that the device runs at once. */
static gbti_grid gbti_row_grid(const gbti_hip_grower *grower, uint32_t outputs = 1) {
    size_t max_blocks =
        gbti_divide_up((size_t)grower->gpu->processors * 2 * GBTI_RESIDENT_ROW_BLOCKS, outputs);
    size_t blocks = gbti_min(gbti_row_chunk_count(grower->args.table.rows), max_blocks);
    return {dim3((uint32_t)blocks, outputs), GBTI_GROW_THREADS};
}

static void gbti_sample_for_tree(gbti_hip_grower *grower, const gbti_tree_config *config) {
    gbti_gpu *gpu = grower->gpu;
    gbti_grow_args *args = &grower->args;
    const gbti_gradient_pair *gradients =
        grower->training.gradients + config->output * args->table.rows;
    if (config->rows.by_gradient) {
        gbti_launch(gpu, gbti_norm_threshold_kernel, gbti_row_grid(grower), *args, gradients,
                    grower->norm_counts);
    }
    if (grower->kept_rows) {
        gbti_launch(gpu, gbti_sample_rows_kernel, gbti_row_grid(grower), *args, gradients,
                    grower->norm_counts, grower->sampled_gradients, grower->kept_rows);
    }
    args->gradients = grower->kept_rows ? grower->sampled_gradients : gradients;
    args->kept_rows = grower->kept_rows;
    if (config->features.features) {
        gbti_to_device(gpu, grower->tree_features, config->features.features,
                       config->features.tree_count);
    }
    args->config.features.features = grower->tree_features;
}

/* Expects `gpu`, `heap`, `config`, `constraints` and `training` to be set. */
static gbt_status gbti_allocate_grower(gbti_hip_grower *grower, gbt_error *error) {
    const gbti_tree_config *config = grower->config;
    GBTI_TRY(gbti_allocate_for_table(grower, error));
    grower->args.config = *config;
    gbti_allocate_for_config(grower);
    size_t depth = config->max_depth > 0 ? config->max_depth : SIZE_MAX;
    gbti_reserve_splits(grower, ((size_t)1 << gbti_min(depth, GBTI_ASYNC_LEVELS)) - 1);
    return gbti_gpu_status(grower->gpu, error);
}

static void gbti_start_tree(gbti_hip_grower *grower) {
    const gbti_tree_config *config = grower->config;
    gbti_grow_args *args = &grower->args;
    args->config = *config;
    grower->bounds = {0, 0, 1, 0};
    gbti_sample_for_tree(grower, config);
    gbti_grid grid = gbti_row_grid(grower, config->leaf_size);
    gbti_launch(grower->gpu, gbti_choose_scales_kernel, grid, *args, grower->root_totals);
    gbti_launch(grower->gpu, gbti_init_root_kernel, grid, *args, grower->root_totals);
}

/* With few tiles, the grid is as large as the device runs at once. With many it is several times
 * that, so that the partly idle end matters little. Each block ends with a flush, so a small table
 * gets few blocks. */
static gbti_grid gbti_histogram_grid(const gbti_hip_grower *grower, size_t nodes) {
    const gbti_gpu *gpu = grower->gpu;
    size_t per_processor = gpu->shared_bytes >= 2 * GBTI_TILE_SHARED_BYTES ? 2 : 1;
    size_t resident = gpu->processors * per_processor;
    size_t tiles = gbti_max(grower->tile_count, 1) * grower->args.config.leaf_size;
    size_t parts = tiles <= resident / 8 ? resident / tiles : gbti_max(4 * resident / tiles, 1);
    size_t max_work = grower->args.table.rows + nodes * GBTI_FLUSH_COST;
    parts = gbti_min(parts, gbti_divide_up(max_work, (size_t)2 * GBTI_MIN_BLOCK_WORK));
    return {dim3(grower->tile_count * grower->args.config.leaf_size, (uint32_t)parts),
            GBTI_HISTOGRAM_THREADS, GBTI_TILE_SHARED_BYTES};
}

/* Small groups do the least total work. Large groups finish sooner when threads would be idle. */
static uint32_t gbti_thread_group_size(const gbti_hip_grower *grower, size_t nodes) {
    const gbti_grow_args *args = &grower->args;
    size_t bins = args->histogram_bins / args->feature_count;
    size_t max_bins_per_thread = args->config.leaf_size > 1 ? 1 : GBTI_BINS_PER_THREAD;
    size_t device_threads = (size_t)grower->gpu->processors * 3 * GBTI_GROW_THREADS;
    uint32_t size = 1;
    while (size < GBTI_GROW_THREADS && size < bins &&
           (size * max_bins_per_thread < bins ||
            nodes * args->feature_count * size * 2 <= device_threads)) {
        size *= 2;
    }
    return size;
}

static void gbti_clear_slots(gbti_hip_grower *grower, size_t first, size_t end) {
    const gbti_grow_args *args = &grower->args;
    if (gbti_gpu_ok(grower->gpu)) {
        gbti_device_zero(grower->gpu, args->histograms + first * gbti_slot_bins(*args),
                         (end - first) * gbti_slot_bins(*args));
    }
}

static void gbti_split_batch(gbti_hip_grower *grower, gbti_node_batch batch, uint32_t depth) {
    gbti_gpu *gpu = grower->gpu;
    const gbti_grow_args *args = &grower->args;
    if (args->feature_keys) {
        gbti_launch(gpu, gbti_select_features_kernel, {dim3(batch.max_count), GBTI_GROW_THREADS},
                    *args, batch, depth);
    }
    gbti_grid grid = gbti_histogram_grid(grower, batch.max_count);
    gbti_dispatch_layout(&args->table, [&](auto layout) {
        gbti_launch(gpu, gbti_build_histograms_kernel<decltype(layout)>, grid, *args, batch,
                    grower->tiles);
    });
    uint32_t group_size = gbti_thread_group_size(grower, batch.max_count);
    gbti_launch(gpu,
                args->config.leaf_size > 1 ? gbti_evaluate_splits_kernel<true>
                                           : gbti_evaluate_splits_kernel<false>,
                {dim3(gbti_search_block_count(args, group_size), batch.max_count),
                 GBTI_GROW_THREADS, grower->shared_keys * sizeof(uint64_t)},
                *args, batch, group_size);
}

static void gbti_grow_level(gbti_hip_grower *grower, gbti_level_bounds *bounds) {
    const gbti_grow_args *args = &grower->args;
    size_t leaves = bounds->splits + 1;
    bool subtracting = leaves <= grower->slots;
    gbti_reserve_splits(grower, bounds->splits + bounds->level_nodes);
    if (bounds->depth > 0) {
        gbti_dispatch_layout(&args->table, [&](auto layout) {
            gbti_launch(grower->gpu, gbti_update_positions_kernel<decltype(layout)>,
                        gbti_row_grid(grower), *args, subtracting);
        });
    }
    if (subtracting && leaves > bounds->cleared_slots) {
        size_t async_slots = gbti_min(grower->slots, 1u << (GBTI_ASYNC_LEVELS - 1));
        size_t end = gbti_max(leaves, async_slots);
        gbti_clear_slots(grower, bounds->cleared_slots, end);
        bounds->cleared_slots = end;
    }
    for (size_t done = 0; done < bounds->level_nodes; done += grower->slots) {
        size_t count = gbti_min(bounds->level_nodes - done, grower->slots);
        if (!subtracting) {
            gbti_clear_slots(grower, 0, count);
        }
        gbti_split_batch(grower, {subtracting, (uint32_t)done, (uint32_t)count}, bounds->depth);
    }
    bounds->depth++;
    bounds->splits += bounds->level_nodes;
    bounds->level_nodes *= 2;
}

/* When the upper bounds are no longer good enough, waits for the device and makes them exact. */
static gbt_status gbti_sync_level(gbti_hip_grower *grower, gbti_level_bounds *bounds,
                                  gbt_error *error) {
    uint32_t max_leaves = grower->args.config.max_leaves;
    bool may_be_full = max_leaves > 0 && bounds->splits + 1 >= max_leaves;
    if (!may_be_full && bounds->depth < GBTI_ASYNC_LEVELS && bounds->splits < grower->slots) {
        return GBT_OK;
    }
    gbti_to_host(grower->gpu, grower->host.progress, grower->args.progress, 1);
    if (may_be_full) {
        gbti_fetch_nodes(grower, bounds->splits);
    }
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    bounds->splits = grower->host.progress->splits;
    bounds->level_nodes = gbti_nodes_for_splits(bounds->splits) - grower->host.progress->level.end;
    if (may_be_full) {
        GBTI_TRY(gbti_number_nodes(grower, error));
        if (gbti_can_grow_further(grower)) {
            gbti_prune_to_max_leaves(grower);
        } else {
            bounds->level_nodes = 0;
        }
    }
    return GBT_OK;
}

static void gbti_add_leaves(gbti_hip_grower *grower) {
    const gbti_grow_args *args = &grower->args;
    gbti_grid grid = {dim3((uint32_t)gbti_row_chunk_count(args->table.rows)), GBTI_GROW_THREADS};
    gbti_dispatch_layout(&args->table, [&](auto layout) {
        gbti_launch(grower->gpu, gbti_add_leaves_kernel<decltype(layout)>, grid, *args,
                    grower->training.margins + args->config.output,
                    grower->training.job->objective.outputs);
    });
}

static gbt_status gbti_grow_next_level(gbti_hip_grower *grower, bool *done, gbt_error *error) {
    gbti_level_bounds *bounds = &grower->bounds;
    gbti_grow_level(grower, bounds);
    *done = bounds->depth == grower->config->max_depth;
    if (!*done) {
        GBTI_TRY(gbti_sync_level(grower, bounds, error));
        *done = bounds->level_nodes == 0;
    }
    return GBT_OK;
}

/* Returns while the kernel that updates the margins is still queued. */
static gbt_status gbti_read_grown_tree(gbti_hip_grower *grower, gbti_grown_tree *tree,
                                       gbt_error *error) {
    gbti_to_host(grower->gpu, grower->host.progress, grower->args.progress, 1);
    gbti_fetch_nodes(grower, grower->bounds.splits);
    gbti_fetch_sets_and_weights(grower, grower->bounds.splits);
    GBTI_TRY(gbti_gpu_wait(grower->gpu, error));
    if (grower->host.progress->not_finite) {
        return GBT_ERROR_DATA;
    }
    GBTI_TRY(gbti_number_nodes(grower, error));
    gbti_prune_to_max_leaves(grower);
    gbti_add_leaves(grower);
    return gbti_export_grown_tree(grower, tree, error);
}

/* ======== gpu/hist/backend.hip ======== */

/* The GPU's implementation of gbti_backend. Its device handle is a gbti_gpu. */

/* The data set handle. It owns the device memory that its operations allocate. */
struct gbti_hip_dataset_handle {
    gbti_gpu *gpu;
    const gbti_job *job;
    gbti_hip_dataset set;
    gbti_hip_matrix raw; /* uploaded only once it is needed */
    gbti_cut_builder builder;
    gbti_packed_bins bins;
    gbti_hip_bin_scoring scoring; /* for data that came binned */
    gbti_gradient_pair *gradients;
    gbti_forest_mirror forest;
    bool is_binned, has_gradients;
};

static gbt_status gbti_hip_open_device(gbti_heap *heap, int index, void **handle,
                                       gbt_error *error) {
    gbti_gpu *gpu = nullptr;
    GBTI_TRY(GBTI_CALLOC(heap, gpu, 1, error));
    GBTI_TRY(gbti_gpu_open(gpu, index, heap, error));
    *handle = gpu;
    return GBT_OK;
}

static void gbti_hip_close_device(void *handle) {
    auto *gpu = static_cast<gbti_gpu *>(handle);
    gbti_device_guard guard(gpu);
    gbti_gpu_close(gpu);
}

static size_t gbti_hip_peak_bytes(const void *handle) {
    return static_cast<const gbti_gpu *>(handle)->peak;
}

/* Trimming also waits for the copies that still read the host's memory. */
static void gbti_hip_close_dataset(void *handle) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu);
    gbti_gpu_release_owned(dataset->gpu, dataset);
    gbti_gpu_trim(dataset->gpu);
}

static gbt_status gbti_hip_open_dataset(void *device, const gbti_job *job, void **handle,
                                        gbt_error *error) {
    auto *gpu = static_cast<gbti_gpu *>(device);
    gbti_hip_dataset_handle *dataset = nullptr;
    GBTI_TRY(GBTI_CALLOC(job->ctx.heap, dataset, 1, error));
    dataset->gpu = gpu;
    dataset->job = job;
    dataset->builder.gpu = gpu;
    dataset->builder.job = job;
    gbti_device_guard guard(gpu, dataset);
    dataset->set = gbti_upload_dataset(gpu, job, job->dataset);
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status != GBT_OK) {
        gbti_gpu_release_owned(gpu, dataset);
        return status;
    }
    *handle = dataset;
    return GBT_OK;
}

static const gbti_hip_matrix *gbti_raw_values(gbti_hip_dataset_handle *dataset) {
    const gbti_job *job = dataset->job;
    if (!dataset->raw.values) {
        dataset->raw = gbti_upload_matrix(dataset->gpu, &job->ctx, &job->dataset->x);
    }
    return &dataset->raw;
}

/* `weights` is in device memory, or null. */
static gbt_status gbti_bin_by_weights(gbti_hip_dataset_handle *dataset, const float *weights,
                                      gbti_cuts *cuts, gbt_error *error) {
    const gbti_job *job = dataset->job;
    gbti_cut_builder *builder = &dataset->builder;
    if (const gbt_bins *bins = job->dataset->bins) {
        *cuts = builder->cuts = bins->indices.cuts;
        return gbti_upload_bins(dataset->gpu, &job->ctx, &bins->indices, &dataset->bins, error);
    }
    GBTI_TRY(gbti_begin_device_cuts(builder, weights, error));
    GBTI_TRY(gbti_stays_sparse(&job->ctx, &job->dataset->x)
                 ? gbti_bin_sparse(builder, gbti_raw_values(dataset), &dataset->bins, error)
                 : gbti_bin_dense(builder, &dataset->raw, &dataset->bins, error));
    *cuts = builder->cuts;
    dataset->is_binned = true;
    return GBT_OK;
}

static gbt_status gbti_hip_bin(void *handle, gbti_cuts *cuts, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_gpu *gpu = dataset->gpu;
    gbti_device_guard guard(gpu, dataset);
    GBTI_TRY(gbti_bin_by_weights(dataset, dataset->set.info.weights, cuts, error));

    /* The raw values are rarely needed again, so free their memory for the grower. */
    gbti_release_matrix(gpu, &dataset->raw);
    gbti_gpu_trim(gpu);
    if (!dataset->gradients) {
        dataset->gradients =
            gbti_device_new<gbti_gradient_pair>(gpu, gbti_margin_count(&dataset->set));
    }
    return gbti_gpu_status(gpu, error);
}

static gbt_status gbti_hip_bin_by_hessians(void *handle, uint32_t output, gbti_cuts *cuts,
                                           gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_gpu *gpu = dataset->gpu;
    gbti_device_guard guard(gpu, dataset);
    const size_t rows = gbti_raw_values(dataset)->rows;
    gbti_scratch scratch(gpu);
    auto *hessians = scratch.allocate<float>(rows);
    gbti_launch(gpu, gbti_copy_hessians_kernel, gbti_grid_for(gpu, rows),
                dataset->gradients + output * rows, rows, hessians);
    return gbti_bin_by_weights(dataset, hessians, cuts, error);
}

static gbt_status gbti_hip_compute_gradients(void *handle, uint32_t round, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    dataset->has_gradients = true;
    return gbti_hip_gradients(dataset->gpu, dataset->job, &dataset->set, round, dataset->gradients,
                              error);
}

static gbt_status gbti_hip_write_gradients(void *handle, const gbti_gradient_pair *gradients,
                                           gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    dataset->has_gradients = true;
    gbti_to_device(dataset->gpu, dataset->gradients, gradients, gbti_margin_count(&dataset->set));
    return gbti_gpu_wait(dataset->gpu, error);
}

static gbt_status gbti_hip_add_trees(void *handle, const gbti_forest *forest, size_t first,
                                     size_t end, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_gpu *gpu = dataset->gpu;
    gbti_device_guard guard(gpu, dataset);
    if (const gbt_bins *bins = dataset->job->dataset->bins) {
        return gbti_hip_add_trees_on_bins(gpu, &dataset->job->ctx, bins, forest, first, end,
                                          &dataset->bins, &dataset->scoring, &dataset->set, error);
    }
    gbti_scratch scratch(gpu);
    const gbti_hip_matrix *x = gbti_raw_values(dataset);
    gbti_forest trees = gbti_mirror_forest(gpu, &dataset->forest, &scratch, forest, first, end);
    gbti_launch(gpu, gbti_add_trees_kernel, gbti_grid_for(gpu, x->rows), trees, *x, dataset->set);
    if (dataset->is_binned && !dataset->has_gradients) {
        /* These were the starting model's trees, so the raw values are not needed again. */
        gbti_release_matrix(gpu, &dataset->raw);
        gbti_gpu_trim(gpu);
    }
    return gbti_gpu_wait(gpu, error);
}

static void gbti_hip_forget_trees(void *handle) {
    gbti_forest_mirror *mirror = &static_cast<gbti_hip_dataset_handle *>(handle)->forest;
    mirror->nodes.count = 0;
    mirror->sets.count = 0;
    mirror->leaf_values.count = 0;
}

static gbt_status gbti_hip_reset_margins(void *handle, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    gbti_init_device_margins(dataset->gpu, dataset->job, dataset->job->dataset, &dataset->set);
    return gbti_gpu_status(dataset->gpu, error);
}

static gbt_status gbti_hip_read_margins(void *handle, float *margins, gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    gbti_to_host(dataset->gpu, margins, dataset->set.margins, gbti_margin_count(&dataset->set));
    return gbti_gpu_wait(dataset->gpu, error);
}

static gbt_status gbti_hip_evaluate(void *handle, const gbti_metric *metric, double *value,
                                    gbt_error *error) {
    auto *dataset = static_cast<gbti_hip_dataset_handle *>(handle);
    gbti_device_guard guard(dataset->gpu, dataset);
    *value = gbti_hip_metric(dataset->gpu, &dataset->set, metric);
    return gbti_gpu_status(dataset->gpu, error);
}

/* Its memory stays in the pool, for the next grower. */
static void gbti_hip_close_grower(void *handle) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu);
    (void)gbti_gpu_wait(grower->gpu, nullptr);
    gbti_gpu_release_owned(grower->gpu, grower);
}

static gbt_status gbti_hip_open_grower(void *binned, const gbti_grower_args *args, void **handle,
                                       gbt_error *error) {
    const auto *dataset = static_cast<const gbti_hip_dataset_handle *>(binned);
    gbti_hip_grower *grower = nullptr;
    GBTI_TRY(GBTI_CALLOC(args->heap, grower, 1, error));
    grower->gpu = dataset->gpu;
    grower->heap = args->heap;
    grower->config = args->config;
    grower->constraints = args->constraints;
    grower->training = {dataset->job, dataset->builder.cuts, dataset->bins, dataset->gradients,
                        dataset->set.margins};
    gbti_device_guard guard(grower->gpu, grower);
    gbt_status status = gbti_allocate_grower(grower, error);
    if (status != GBT_OK) {
        gbti_hip_close_grower(grower);
        return status;
    }
    *handle = grower;
    return GBT_OK;
}

static gbt_status gbti_hip_begin_tree(void *handle, gbt_error *error) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu, grower);
    gbti_start_tree(grower);
    return gbti_gpu_status(grower->gpu, error);
}

static gbt_status gbti_hip_grow_nodes(void *handle, bool *done, gbt_error *error) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu, grower);
    return gbti_grow_next_level(grower, done, error);
}

static gbt_status gbti_hip_finish_tree(void *handle, gbti_grown_tree *tree, gbt_error *error) {
    auto *grower = static_cast<gbti_hip_grower *>(handle);
    gbti_device_guard guard(grower->gpu, grower);
    return gbti_read_grown_tree(grower, tree, error);
}

const gbti_backend *gbti_hip_backend(void) {
    static const gbti_backend backend = {
        "gpu",
        gbti_hip_open_device,
        gbti_hip_close_device,
        gbti_hip_peak_bytes,
        gbti_hip_open_dataset,
        gbti_hip_close_dataset,
        gbti_hip_bin,
        gbti_hip_bin_by_hessians,
        gbti_hip_compute_gradients,
        gbti_hip_write_gradients,
        gbti_hip_add_trees,
        gbti_hip_forget_trees,
        gbti_hip_reset_margins,
        gbti_hip_read_margins,
        gbti_hip_evaluate,
        gbti_hip_open_grower,
        gbti_hip_close_grower,
        gbti_hip_begin_tree,
        gbti_hip_grow_nodes,
        gbti_hip_finish_tree,
        gbti_hip_find_untrainable,
        nullptr, /* its arrays are not in the host's memory */
        nullptr,
    };
    return &backend;
}

/* ======== gpu/keeper/pages.hip ======== */

/* Paging the host's bins to the GPU. A page is a range of rows, with one part for each feature
 * group. As many of the first pages as fit stay on the device. The rest are uploaded on every pass,
 * through one transfer buffer. */

#define GBTI_MAX_PAGE_BYTES GBTI_TUNED((size_t)256 << 20, 16384)
#define GBTI_SORT_BYTES_PER_ROW 24 /* to sort a page's rows by node */
#define GBTI_PART_ALIGNMENT 16

/* A dense group's part is its rows. A sparse group's part is rows + 1 row starts, numbered as on
 * the host, followed by the bin indices. */
struct gbti_page {
    size_t first_row, rows;
    size_t size;
    uint8_t *bytes;
    const size_t *part_offsets; /* by group */
};

struct gbti_pager {
    gbti_gpu *gpu;
    const gbti_context *ctx;
    const gbti_host_bins *binned;
    gbti_page *pages; /* on the host; `bytes` is null in those that are not resident */
    size_t page_count;
    uint8_t *transfer_buffer; /* for pages that are not resident */
};

static size_t gbti_part_bytes(const gbti_group *group, size_t first_row, size_t rows) {
    size_t bytes = rows * group->rows.stride;
    if (group->storage == GBTI_SPARSE) {
        size_t entries = group->row_starts[first_row + rows] - group->row_starts[first_row];
        bytes = (rows + 1 + entries) * sizeof(uint32_t);
    }
    return gbti_divide_up(bytes, GBTI_PART_ALIGNMENT) * GBTI_PART_ALIGNMENT;
}

static size_t gbti_page_bytes(const gbti_host_bins *binned, size_t first_row, size_t rows) {
    size_t bytes = 0;
    for (size_t group = 0; group < binned->group_count; group++) {
        bytes += gbti_part_bytes(&binned->groups[group], first_row, rows);
    }
    return bytes;
}

/* Divides the rows into pages that need at most `max_bytes` to process, but have at least one
 * row. */
static gbt_status gbti_lay_out_pages(gbti_pager *pager, size_t max_bytes, gbt_error *error) {
    const gbti_host_bins *binned = pager->binned;
    for (size_t first = 0; first < binned->rows;) {
        size_t rows = gbti_max_count_that_fits(binned->rows - first, [&](size_t tried) {
            return gbti_page_bytes(binned, first, tried) + tried * GBTI_SORT_BYTES_PER_ROW <=
                   max_bytes;
        });
        GBTI_TRY(GBTI_RESERVE(pager->gpu->heap, pager->pages, pager->page_count + 1, error));
        pager->pages[pager->page_count++] = {first, rows, gbti_page_bytes(binned, first, rows),
                                             nullptr, nullptr};
        first += rows;
    }
    return GBT_OK;
}

static gbt_status gbti_upload_part_offsets(gbti_pager *pager, gbt_error *error) {
    gbti_gpu *gpu = pager->gpu;
    const size_t groups = pager->binned->group_count;
    size_t *offsets = nullptr;
    GBTI_TRY(GBTI_CALLOC(gpu->heap, offsets, pager->page_count * groups, error));
    auto *uploaded = gbti_device_new<size_t>(gpu, pager->page_count * groups);
    GBTI_TRY(gbti_gpu_status(gpu, error));
    for (size_t i = 0; i < pager->page_count; i++) {
        gbti_page *page = &pager->pages[i];
        size_t offset = 0;
        for (size_t group = 0; group < groups; group++) {
            offsets[i * groups + group] = offset;
            offset += gbti_part_bytes(&pager->binned->groups[group], page->first_row, page->rows);
        }
        page->part_offsets = uploaded + i * groups;
    }
    gbti_to_device(gpu, uploaded, offsets, pager->page_count * groups);
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_free(gpu->heap, offsets);
    return GBT_OK;
}

static void gbti_send_page(const gbti_pager *pager, gbti_staging *staging, const gbti_page *page) {
    uint8_t *part = page->bytes;
    for (size_t i = 0; i < pager->binned->group_count && gbti_gpu_ok(pager->gpu); i++) {
        const gbti_group *group = &pager->binned->groups[i];
        if (group->storage == GBTI_SPARSE) {
            const uint32_t *starts = group->row_starts + page->first_row;
            const size_t start_bytes = (page->rows + 1) * sizeof(uint32_t);
            staging->send(pager->ctx, part, starts, start_bytes);
            staging->send(pager->ctx, part + start_bytes, group->row_bins + starts[0],
                          (starts[page->rows] - starts[0]) * sizeof(uint32_t));
        } else {
            staging->send(pager->ctx, part,
                          group->rows.bytes + page->first_row * group->rows.stride,
                          page->rows * group->rows.stride);
        }
        part += gbti_part_bytes(group, page->first_row, page->rows);
    }
    if (pager->binned->cache) {
        pager->binned->release_rows(pager->binned, page->first_row, page->first_row + page->rows);
    }
}

/* Uploads the first pages to stay. With the transfer buffer they take at most `budget` bytes. */
static void gbti_upload_resident_pages(gbti_pager *pager, size_t budget) {
    gbti_gpu *gpu = pager->gpu;
    size_t total = 0;
    size_t largest = 0;
    for (size_t i = 0; i < pager->page_count; i++) {
        total += pager->pages[i].size;
        largest = gbti_max(largest, pager->pages[i].size);
    }
    if (total > budget) {
        pager->transfer_buffer = gbti_device_new<uint8_t>(gpu, largest);
        budget -= gbti_min(budget, largest);
    }
    gbti_staging staging(gpu, gbti_staging_bytes(pager->binned->bytes));
    for (size_t i = 0; i < pager->page_count && pager->pages[i].size <= budget; i++) {
        gbti_page *page = &pager->pages[i];
        page->bytes = gbti_device_new<uint8_t>(gpu, page->size);
        gbti_send_page(pager, &staging, page);
        budget -= page->size;
    }
}

/* Expects `gpu`, `ctx` and `binned` to be set. A `limit` of 0 means no limit. */
static gbt_status gbti_open_pager(gbti_pager *pager, size_t limit, gbt_error *error) {
    /* A quarter is left for the histograms, whose number is not known yet. */
    const size_t available = gbti_free_device_bytes(pager->gpu) / 4 * 3;
    GBTI_TRY(gbti_gpu_status(pager->gpu, error));
    const size_t budget = limit > 0 ? gbti_min(limit, available) : available;
    GBTI_TRY(gbti_lay_out_pages(pager, gbti_min(budget / 4, GBTI_MAX_PAGE_BYTES), error));
    GBTI_TRY(gbti_upload_part_offsets(pager, error));
    gbti_upload_resident_pages(
        pager, gbti_min(budget, available - gbti_min(available / 4, GBTI_MAX_PAGE_BYTES)));
    return gbti_gpu_status(pager->gpu, error);
}

/* Calls work(page) for each page once its upload is queued, and then waits for the device. */
template <typename Work>
static void gbti_for_each_page(const gbti_pager *pager, Work work) {
    gbti_staging staging(pager->gpu, gbti_staging_bytes(pager->binned->bytes));
    for (size_t i = 0; i < pager->page_count; i++) {
        gbti_page page = pager->pages[i];
        if (!page.bytes) {
            page.bytes = pager->transfer_buffer;
            gbti_send_page(pager, &staging, &page);
        }
        work(page);
    }
}

/* ======== gpu/keeper/rows.hip ======== */

/* The row keeper's kernels: moving a page's rows down the tree, and building their histograms. */

#define GBTI_NO_HISTOGRAM UINT32_MAX
#define GBTI_MAX_RANGE_BINS 2112u /* eight features of 256 bins; in 33 KiB of shared memory */
#define GBTI_MIN_SHARED_HISTOGRAM_ROWS GBTI_TUNED(128u, 8u) /* fewer do not repay a flush */
#define GBTI_MIN_BLOCK_ROWS GBTI_TUNED((size_t)2048, 100)

struct gbti_keeper_feature {
    gbti_storage storage;
    uint32_t bins;
    uint32_t group;
    uint32_t offset, stride; /* of its bin in a dense row, and of the rows; in bytes */
    size_t histogram_offset; /* in its group */
};

struct gbti_keeper_node {
    uint32_t left; /* 0 in a leaf */
    uint32_t feature;
    size_t goes_right_offset;
    uint32_t histogram; /* its index in the current batch, or GBTI_NO_HISTOGRAM */
};

/* The features whose histograms one block builds: consecutive features of a dense group, or a whole
 * sparse group. */
struct gbti_feature_range {
    uint32_t group;
    bool sparse;
    uint32_t first_member, end_member;
    size_t histogram_offset, histogram_size; /* in the group */
    size_t group_first_bin, group_bin_count;
};

/* The argument of the keeper's kernels. All pointers are to device memory. */
struct gbti_keeper_args {
    size_t rows;
    uint32_t outputs;
    size_t histogram_bins;
    const gbti_keeper_feature *features;
    const uint32_t *members; /* the features of each group in turn */
    const gbti_feature_range *ranges;
    gbti_gradient_pair *quantised;
    uint32_t *node_of_row;

    const gbti_keeper_node *nodes;
    const uint8_t *goes_right;
};

struct gbti_bin_list {
    const uint32_t *first, *last;

    __device__ const uint32_t *begin() const {
        return first;
    }
    __device__ const uint32_t *end() const {
        return last;
    }
};

/* Here and below, `row` is relative to the page. */
GBTI_DEVICE gbti_bin_list gbti_sparse_row_bins(const gbti_page *page, uint32_t group, size_t row) {
    const auto *starts =
        reinterpret_cast<const uint32_t *>(page->bytes + page->part_offsets[group]);
    const uint32_t *bins = starts + page->rows + 1;
    return {bins + (starts[row] - starts[0]), bins + (starts[row + 1] - starts[0])};
}

GBTI_DEVICE uint32_t gbti_page_bin(const gbti_page *page, const gbti_keeper_feature *feature,
                                   size_t row) {
    if (feature->storage == GBTI_SPARSE) {
        for (uint32_t bin_index : gbti_sparse_row_bins(page, feature->group, row)) {
            if (bin_index - feature->histogram_offset < feature->bins) {
                return bin_index - (uint32_t)feature->histogram_offset;
            }
        }
        return feature->bins;
    }
    const uint8_t *bin =
        page->bytes + page->part_offsets[feature->group] + row * feature->stride + feature->offset;
    return feature->storage == GBTI_TWO_BYTES ? *reinterpret_cast<const uint16_t *>(bin) : *bin;
}

/* Moves each row down to its current leaf, and writes that leaf's histogram index as its sort
 * key. */
GBTI_KERNEL void gbti_update_page_positions_kernel(gbti_keeper_args args, gbti_page page,
                                                   gbti_sort_items by_histogram) {
    for (size_t row : gbti_grid_items(page.rows)) {
        uint32_t id = args.node_of_row[page.first_row + row];
        while (args.nodes[id].left) {
            const gbti_keeper_node node = args.nodes[id];
            uint32_t bin = gbti_page_bin(&page, &args.features[node.feature], row);
            id = node.left + args.goes_right[node.goes_right_offset + bin];
        }
        args.node_of_row[page.first_row + row] = id;
        by_histogram.keys[row] = args.nodes[id].histogram;
        by_histogram.items[row] = (uint32_t)row;
    }
}

/* The rows of one node that one block processes. */
struct gbti_node_run {
    gbti_feature_range range;
    const gbti_gradient_pair *quantised; /* of the page's rows, for one output */
    const uint32_t *rows;
    size_t count;
};

/* In shared memory a 64-bit atomic add is a compare-and-swap loop, while a 32-bit one is native.
 * For a small amount the upper half plus the carry is usually 0, so one atomic is enough. */
GBTI_DEVICE void gbti_atomic_add_by_halves(int64_t *sum, int64_t amount) {
    auto *halves = reinterpret_cast<uint32_t *>(sum);
    const auto lower = (uint32_t)amount;
    const bool carries = atomicAdd(&halves[0], lower) + lower < lower;
    const uint32_t upper = (uint32_t)((uint64_t)amount >> 32) + carries;
    if (upper != 0) {
        atomicAdd(&halves[1], upper);
    }
}

/* Calls add(bin_index, amount) for each value of the run. The index is relative to the range. */
template <typename Add>
GBTI_DEVICE void gbti_visit_run(const gbti_keeper_args *args, const gbti_page *page,
                                const gbti_node_run *run, Add add) {
    const gbti_feature_range *range = &run->range;
    for (size_t i : gbti_block_items(0, run->count)) {
        const uint32_t row = run->rows[i];
        const gbti_gradient_sum amount = {(int64_t)run->quantised[row].g,
                                          (int64_t)run->quantised[row].h};
        if (range->sparse) {
            for (uint32_t bin_index : gbti_sparse_row_bins(page, range->group, row)) {
                add(bin_index, amount);
            }
            continue;
        }
        for (uint32_t member = range->first_member; member < range->end_member; member++) {
            const gbti_keeper_feature *feature = &args->features[args->members[member]];
            size_t bin_index = feature->histogram_offset + gbti_page_bin(page, feature, row);
            add(bin_index - range->histogram_offset, amount);
        }
    }
}

GBTI_DEVICE void gbti_add_run_to_histogram(const gbti_keeper_args *args, const gbti_page *page,
                                           const gbti_node_run *run, gbti_gradient_sum *histogram) {
    const size_t histogram_size = run->range.histogram_size;
    if (histogram_size > GBTI_MAX_RANGE_BINS || run->count < GBTI_MIN_SHARED_HISTOGRAM_ROWS) {
        gbti_visit_run(args, page, run, [&](size_t bin_index, gbti_gradient_sum amount) {
            gbti_atomic_add_gradient_sum(&histogram[bin_index], amount);
        });
        return;
    }
    gbti_gradient_sum *sums = gbti_shared<gbti_gradient_sum>();
    for (size_t bin_index : gbti_block_items(0, histogram_size)) {
        sums[bin_index] = {0, 0};
    }
    __syncthreads();
    gbti_visit_run(args, page, run, [&](size_t bin_index, gbti_gradient_sum amount) {
        gbti_atomic_add_by_halves(&sums[bin_index].g, amount.g);
        gbti_atomic_add_by_halves(&sums[bin_index].h, amount.h);
    });
    __syncthreads();
    for (size_t bin_index : gbti_block_items(0, histogram_size)) {
        gbti_atomic_add_gradient_sum(&histogram[bin_index], sums[bin_index]);
    }
}

/* blockIdx.x selects the feature range and the output, and blockIdx.y an equal part of the rows. */
GBTI_KERNEL void gbti_page_histograms_kernel(gbti_keeper_args args, gbti_page page,
                                             gbti_sort_items sorted,
                                             gbti_gradient_sum *histograms) {
    const uint32_t output = blockIdx.x % args.outputs;
    const gbti_feature_range range = args.ranges[blockIdx.x / args.outputs];
    const size_t histogram_offset = range.group_first_bin * args.outputs +
                                    output * range.group_bin_count + range.histogram_offset;
    const uint32_t listed =
        gbti_lower_bound(sorted.keys, 0, (uint32_t)page.rows, GBTI_NO_HISTOGRAM);
    const size_t block_rows = gbti_max(gbti_divide_up(listed, gridDim.y), GBTI_MIN_BLOCK_ROWS);
    const auto end = (uint32_t)gbti_min((blockIdx.y + 1) * block_rows, listed);
    for (size_t begin = blockIdx.y * block_rows; begin < end;) {
        const uint32_t histogram = sorted.keys[begin];
        const size_t count =
            gbti_lower_bound(sorted.keys, (uint32_t)begin, end, histogram + 1) - begin;
        const gbti_node_run run = {range, args.quantised + output * args.rows + page.first_row,
                                   sorted.items + begin, count};
        gbti_add_run_to_histogram(&args, &page, &run,
                                  histograms + histogram * args.histogram_bins + histogram_offset);
        begin += count;
    }
}

/* With null histograms it only moves the rows. */
static void gbti_process_page(gbti_gpu *gpu, const gbti_keeper_args *args, size_t range_count,
                              const gbti_page *page, gbti_gradient_sum *histograms) {
    gbti_scratch scratch(gpu);
    gbti_sort_items by_histogram = gbti_allocate_sort_items(&scratch, page->rows);
    gbti_launch(gpu, gbti_update_page_positions_kernel, gbti_grid_for(gpu, page->rows), *args,
                *page, by_histogram);
    if (histograms) {
        gbti_sort_items sorted = gbti_allocate_sort_items(&scratch, page->rows);
        gbti_sort(gpu, by_histogram, sorted, page->rows);
        const size_t columns = range_count * args->outputs;
        gbti_grid grid = {dim3((uint32_t)columns, gbti_grid_for(gpu, page->rows, columns).blocks.x),
                          GBTI_BLOCK_THREADS, GBTI_MAX_RANGE_BINS * sizeof(gbti_gradient_sum)};
        gbti_launch(gpu, gbti_page_histograms_kernel, grid, *args, *page, sorted, histograms);
    }
}

/* ======== gpu/keeper/all_reduce.hip ======== */

/* The all-reduce of histograms between devices: RCCL on AMD, and NCCL, which has the same API, on
 * NVIDIA. The job's own collective carries the set-up messages. */

#ifdef GBT_USE_RCCL

static inline void gbti_nccl_check(gbti_gpu *gpu, ncclResult_t result, const char *action) {
    if (result != ncclSuccess && gbti_gpu_ok(gpu)) {
        gbti_fail(&gpu->failure, GBT_ERROR_DEVICE, "GPU %d failed to %s: %s", gpu->index, action,
                  ncclGetErrorString(result));
    }
}

/* What each rank tells the others. */
struct gbti_rank_identity {
    hipUUID uuid;
    ncclUniqueId unique_id; /* only rank 0's is used */
};

static hipUUID gbti_device_uuid(gbti_gpu *gpu) {
#ifdef __CUDACC__
    cudaDeviceProp properties = {};
    gbti_gpu_check(gpu, cudaGetDeviceProperties(&properties, gpu->index), "describe itself");
    return properties.uuid;
#else
    hipUUID uuid = {};
    gbti_gpu_check(gpu, hipDeviceGetUuid(&uuid, gpu->index), "describe itself");
    return uuid;
#endif
}

static bool gbti_any_device_is_shared(const gbti_rank_identity *ranks, size_t count) {
    for (size_t i = 1; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (memcmp(&ranks[i].uuid, &ranks[j].uuid, sizeof(hipUUID)) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* Leaves `nccl` null on all ranks if two of them share a device, which NCCL does not allow. */
static gbt_status gbti_open_nccl(gbti_gpu *gpu, gbti_comm *comm, ncclComm_t *nccl,
                                 gbt_error *error) {
    gbti_rank_identity local = {gbti_device_uuid(gpu), {}};
    if (gbti_comm_rank(comm) == 0) {
        gbti_nccl_check(gpu, ncclGetUniqueId(&local.unique_id), "call the other ranks");
    }
    GBTI_TRY(gbti_gpu_status(gpu, error));
    gbti_gathered all = {};
    GBTI_TRY(gbti_allgatherv(comm, gpu->heap, &local, sizeof local, &all, error));
    const auto *ranks = reinterpret_cast<const gbti_rank_identity *>(all.bytes);
    if (!gbti_any_device_is_shared(ranks, gbti_comm_size(comm))) {
        gbti_nccl_check(gpu,
                        ncclCommInitRank(nccl, (int)gbti_comm_size(comm), ranks[0].unique_id,
                                         (int)gbti_comm_rank(comm)),
                        "join the other ranks");
    }
    gbti_free_gathered(gpu->heap, &all);
    return gbti_gpu_status(gpu, error);
}

/* NCCL would wait forever for a rank that has failed, so the ranks check each other's status
 * first. */
static gbt_status gbti_nccl_allreduce(gbti_gpu *gpu, gbti_comm *comm, ncclComm_t nccl,
                                      gbti_gradient_sum *sums, size_t count, gbt_error *error) {
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    GBTI_TRY(gbti_comm_check(comm, nullptr, count, error));
    gbti_nccl_check(gpu,
                    ncclAllReduce(sums, sums, 2 * count, ncclInt64, ncclSum, nccl, gpu->stream),
                    "sum over the ranks");
    return gbti_gpu_status(gpu, error);
}

#endif

/* ======== gpu/keeper/keeper.hip ======== */

/* The GPU's gbti_row_keeper (backend/keeper.h), for tables that are divided among ranks or too
 * large for the device.
 *
 * Splits are only recorded when they arrive. The rows move during the next pass over the pages, so
 * a page is uploaded once for each batch of histograms. */

struct gbti_hip_keeper {
    gbti_heap heap; /* destroyed when the keeper is closed */
    const gbti_job *job;
    gbti_gpu gpu;
    gbti_pager pager;
    gbti_keeper_args args;
    size_t range_count;

    /* The tree so far, on the host. */
    gbti_keeper_node *nodes;
    size_t node_count;
    uint8_t *goes_right;
    size_t goes_right_size;
    gbti_mirror<uint8_t> device_goes_right;

#ifdef GBT_USE_RCCL
    ncclComm_t nccl; /* null unless the ranks sum on their devices */
#endif
};

/* The description of the bins for the kernels, while the host builds it. */
struct gbti_bin_layout {
    gbti_keeper_feature *features;
    uint32_t *members;
    gbti_feature_range *ranges; /* at most one for each feature */
    uint32_t member_count;
    size_t range_count;
};

static void gbti_describe_group(const gbti_host_bins *binned, uint32_t group_index,
                                gbti_bin_layout *layout) {
    const gbti_group *group = &binned->groups[group_index];
    const bool sparse = group->storage == GBTI_SPARSE;
    gbti_feature_range *range = nullptr;
    for (size_t i = 0; i < group->feature_count; i++) {
        const gbti_binned_feature *feature = &binned->features[group->features[i]];
        const size_t end_bin = feature->histogram_offset + feature->bins + !sparse;
        const auto offset = (uint32_t)(group->storage == GBTI_TWO_BYTES ? 2 * i : i);
        layout->features[group->features[i]] = {group->storage,
                                                feature->bins,
                                                group_index,
                                                offset,
                                                (uint32_t)group->rows.stride,
                                                feature->histogram_offset};
        if (!range || (!sparse && end_bin - range->histogram_offset > GBTI_MAX_RANGE_BINS)) {
            range = &layout->ranges[layout->range_count++];
            *range = {group_index,
                      sparse,
                      layout->member_count,
                      0,
                      feature->histogram_offset,
                      0,
                      group->histogram_offset,
                      group->histogram_size};
        }
        layout->members[layout->member_count++] = group->features[i];
        range->end_member = layout->member_count;
        range->histogram_size = end_bin - range->histogram_offset;
    }
}

static gbt_status gbti_upload_bin_layout(gbti_hip_keeper *keeper, const gbti_host_bins *binned,
                                         gbt_error *error) {
    gbti_gpu *gpu = &keeper->gpu;
    const size_t features = binned->cuts.features;
    gbti_bin_layout layout = {};
    GBTI_TRY(GBTI_CALLOC(gpu->heap, layout.features, features, error));
    GBTI_TRY(GBTI_CALLOC(gpu->heap, layout.members, features, error));
    GBTI_TRY(GBTI_CALLOC(gpu->heap, layout.ranges, features, error));
    for (uint32_t group = 0; group < binned->group_count; group++) {
        gbti_describe_group(binned, group, &layout);
    }
    keeper->args.features = gbti_device_clone(gpu, layout.features, features);
    keeper->args.members = gbti_device_clone(gpu, layout.members, layout.member_count);
    keeper->args.ranges = gbti_device_clone(gpu, layout.ranges, layout.range_count);
    keeper->range_count = layout.range_count;
    GBTI_TRY(gbti_gpu_wait(gpu, error));
    gbti_free(gpu->heap, layout.features);
    gbti_free(gpu->heap, layout.members);
    gbti_free(gpu->heap, layout.ranges);
    return GBT_OK;
}

static void gbti_keeper_close(void *state) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    {
        gbti_device_guard guard(&keeper->gpu);
#ifdef GBT_USE_RCCL
        if (keeper->nccl) {
            (void)ncclCommDestroy(keeper->nccl);
        }
#endif
        gbti_gpu_close(&keeper->gpu);
    }
    gbti_heap_destroy(&keeper->heap);
}

static gbt_status gbti_allocate_keeper(gbti_hip_keeper *keeper, const gbti_host_bins *binned,
                                       uint32_t outputs, gbt_error *error) {
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard guard(gpu);
    keeper->args.rows = binned->rows;
    keeper->args.outputs = outputs;
    keeper->args.histogram_bins = binned->histogram_size * outputs;
    keeper->args.quantised = gbti_device_new<gbti_gradient_pair>(gpu, binned->rows * outputs);
    keeper->args.node_of_row = gbti_device_new<uint32_t>(gpu, binned->rows);
    GBTI_TRY(gbti_upload_bin_layout(keeper, binned, error));
    keeper->pager.gpu = gpu;
    keeper->pager.ctx = &keeper->job->ctx;
    keeper->pager.binned = binned;
    return gbti_open_pager(&keeper->pager, keeper->job->device_bin_bytes, error);
}

static gbt_status gbti_keeper_open(const gbti_job *job, const gbti_host_bins *binned,
                                   uint32_t outputs, void **state, gbt_error *error) {
    gbti_heap heap = gbti_heap_within(job->ctx.heap);
    gbti_hip_keeper *keeper = nullptr;
    GBTI_TRY(GBTI_CALLOC(&heap, keeper, 1, error));
    keeper->heap = heap;
    keeper->job = job;
    gbt_status status = gbti_gpu_open(&keeper->gpu, job->device_index, &keeper->heap, error);
    if (status != GBT_OK) {
        gbti_heap_destroy(&keeper->heap);
        return status;
    }
    status = gbti_allocate_keeper(keeper, binned, outputs, error);
    if (status == GBT_OK) {
        *state = keeper;
    } else {
        gbti_keeper_close(keeper);
    }
    return status;
}

static size_t gbti_keeper_peak_bytes(const void *state) {
    return static_cast<const gbti_hip_keeper *>(state)->gpu.peak;
}

/* Extends the tree to `count` nodes. The new ones are leaves. */
static gbt_status gbti_add_keeper_nodes(gbti_hip_keeper *keeper, size_t count, gbt_error *error) {
    GBTI_TRY(GBTI_RESERVE(&keeper->heap, keeper->nodes, count, error));
    while (keeper->node_count < count) {
        keeper->nodes[keeper->node_count++] = {0, 0, 0, GBTI_NO_HISTOGRAM};
    }
    return GBT_OK;
}

static gbt_status gbti_keeper_init_root(void *state, const gbti_gradient_pair *quantised,
                                        gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard guard(gpu);
    keeper->node_count = 0;
    keeper->goes_right_size = 0;
    keeper->device_goes_right.count = 0;
    GBTI_TRY(gbti_add_keeper_nodes(keeper, 1, error));
    const size_t bytes = keeper->args.rows * keeper->args.outputs * sizeof *quantised;
    gbti_device_zero(gpu, keeper->args.node_of_row, keeper->args.rows);
    gbti_staging(gpu, gbti_staging_bytes(bytes))
        .send(&keeper->job->ctx, keeper->args.quantised, quantised, bytes);
    return gbti_gpu_status(gpu, error);
}

static gbt_status gbti_keeper_apply_splits(void *state, const gbti_keeper_split *splits,
                                           size_t count, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    for (const gbti_keeper_split *split = splits; split < splits + count; split++) {
        const size_t first = keeper->goes_right_size;
        const size_t size = (size_t)keeper->pager.binned->features[split->feature].bins + 1;
        GBTI_TRY(gbti_add_keeper_nodes(keeper, (size_t)split->left + 2, error));
        GBTI_TRY(GBTI_RESERVE(&keeper->heap, keeper->goes_right, first + size, error));
        memcpy(keeper->goes_right + first, split->goes_right, size);
        keeper->goes_right_size += size;
        keeper->nodes[split->parent] = {split->left, split->feature, first, GBTI_NO_HISTOGRAM};
    }
    return GBT_OK;
}

/* Moves every row to its leaf and, unless `histograms` is null, adds it to that leaf's
 * histogram. */
static void gbti_pass_over_pages(gbti_hip_keeper *keeper, gbti_gradient_sum *histograms) {
    gbti_gpu *gpu = &keeper->gpu;
    gbti_scratch scratch(gpu);
    gbti_keeper_args args = keeper->args;
    args.nodes = scratch.clone(keeper->nodes, keeper->node_count);
    args.goes_right = gbti_update_mirror(gpu, &keeper->device_goes_right, keeper->goes_right,
                                         keeper->goes_right_size);
    gbti_for_each_page(&keeper->pager, [&](const gbti_page &page) {
        gbti_process_page(gpu, &args, keeper->range_count, &page, histograms);
    });
}

static gbt_status gbti_keeper_build_histograms(void *state, const uint32_t *nodes, size_t count,
                                               gbti_gradient_sum *out, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_gpu *gpu = &keeper->gpu;
    gbti_device_guard guard(gpu);
    gbti_scratch scratch(gpu);
    const size_t histogram_size = count * keeper->args.histogram_bins;
    auto *histograms = scratch.zeroed<gbti_gradient_sum>(histogram_size);
    for (size_t i = 0; i < count; i++) {
        keeper->nodes[nodes[i]].histogram = (uint32_t)i;
    }
    gbti_pass_over_pages(keeper, histograms);
    for (size_t i = 0; i < count; i++) {
        keeper->nodes[nodes[i]].histogram = GBTI_NO_HISTOGRAM;
    }
#ifdef GBT_USE_RCCL
    if (keeper->nccl) {
        GBTI_TRY(gbti_nccl_allreduce(gpu, keeper->job->ctx.comm, keeper->nccl, histograms,
                                     histogram_size, error));
    }
#endif
    gbti_to_host(gpu, out, histograms, histogram_size);
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_keeper_read_positions(void *state, uint32_t *node_of_row, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_device_guard guard(&keeper->gpu);
    gbti_pass_over_pages(keeper, nullptr);
    gbti_to_host(&keeper->gpu, node_of_row, keeper->args.node_of_row, keeper->args.rows);
    return gbti_gpu_wait(&keeper->gpu, error);
}

#ifdef GBT_USE_RCCL
static gbt_status gbti_keeper_connect(void *state, bool *connected, gbt_error *error) {
    auto *keeper = static_cast<gbti_hip_keeper *>(state);
    gbti_device_guard guard(&keeper->gpu);
    GBTI_TRY(gbti_open_nccl(&keeper->gpu, keeper->job->ctx.comm, &keeper->nccl, error));
    *connected = keeper->nccl != nullptr;
    return GBT_OK;
}
#else
static constexpr decltype(gbti_row_keeper::connect) gbti_keeper_connect = nullptr;
#endif

/* Estimates the device memory that the full back end needs for the training set's bins. */
static size_t gbti_whole_table_bytes(const gbti_job *job) {
    if (const gbt_bins *bins = job->dataset->bins) {
        return gbti_uploaded_bin_bytes(&bins->indices);
    }
    const gbt_matrix *x = &job->dataset->x;
    if (gbti_stays_sparse(&job->ctx, x)) {
        return job->ctx.stored_values(x) * sizeof(uint32_t) + x->rows * sizeof(size_t);
    }
    return x->rows * gbti_hip_row_bytes(x->columns, job->max_bin > 256 ? 2 : 1);
}

static gbt_status gbti_keeper_is_needed(const gbti_job *job, bool *needed, gbt_error *error) {
    gbti_gpu gpu;
    GBTI_TRY(gbti_gpu_open(&gpu, job->device_index, job->ctx.heap, error));
    gbti_device_guard guard(&gpu);
    const size_t available = gbti_free_device_bytes(&gpu);
    gbti_gpu_close(&gpu);

    /* Besides the bins it needs either the raw sparse entries or a histogram pool as large as the
     * bins. Each row also has its labels, margins and gradients, and its values in the smallest
     * panel of raw columns. */
    const size_t bins = gbti_whole_table_bytes(job);
    const size_t tables =
        !job->dataset->bins && gbti_stays_sparse(&job->ctx, &job->dataset->x) ? 4 : 2;
    const size_t row_bytes = 48 + 12 * (size_t)job->objective.outputs;
    *needed = (job->device_bin_bytes > 0 && bins > job->device_bin_bytes) ||
              tables * bins + job->dataset->x.rows * row_bytes > available;
    return gbti_gpu_status(&gpu, error);
}

const gbti_row_keeper *gbti_hip_row_keeper(void) {
    static const gbti_row_keeper keeper = {
        gbti_keeper_is_needed,      gbti_keeper_open,
        gbti_keeper_close,          gbti_keeper_peak_bytes,
        gbti_keeper_connect,        gbti_keeper_init_root,
        gbti_keeper_apply_splits,   gbti_keeper_build_histograms,
        gbti_keeper_read_positions,
    };
    return &keeper;
}

/* ======== gpu/predict/predict.hip ======== */

/* Predicting values, margins and leaf indices on the device. A thread adds one row's trees in model
 * order, so the result has the same bits as on the CPU. */

#define GBTI_TREES_PER_THREAD 4 /* traversed together, to overlap their loads */
#define GBTI_MAX_PREDICT_THREADS 512u

/* The limit on a batch's input values, and also on its results. */
#define GBTI_MAX_BATCH_FLOATS GBTI_TUNED((size_t)1 << 26, 2048)

/* The model's arrays, in device memory. */
struct gbti_hip_model {
    gbti_forest forest;
    const gbti_packed_node *packed_nodes;
    const uint32_t *columns; /* the column of each used feature; null for the identity */
    uint32_t keyed_features; /* 0 to use the full nodes instead of the packed ones */
    size_t features;
    const float *intercepts, *coefficients;
};

/* A batch of rows to predict. All pointers are to device memory. */
struct gbti_gpu_batch {
    size_t rows;
    const float *values; /* column-major */
    const float *base_margin;
    float *out;
    size_t row_size;
    size_t first_tree, end_tree;
    gbti_scaling scaling;
};

GBTI_DEVICE const float *gbti_starting_margins(const gbti_hip_model &model,
                                               const gbti_gpu_batch &batch, size_t row,
                                               uint32_t outputs) {
    return batch.base_margin ? batch.base_margin + row * outputs : model.intercepts;
}

struct gbti_row_walker {
    const gbti_hip_model &model;
    const float *values; /* the row's first; a column is `stride` long */
    size_t stride;
    /* The row's values as integer keys in shared memory: a constant 0, and then one for each used
     * feature. They are blockDim.x apart, so each lane has its own bank. Missing is the largest
     * key; adding 1 to both sides of a comparison wraps it to the smallest. */
    uint32_t *keys;

    __device__ void make_keys() const {
        keys[0] = 0;
        for (uint32_t rank = 0; rank < model.keyed_features; rank++) {
            uint32_t column = model.columns ? model.columns[rank] : rank;
            keys[(rank + 1) * blockDim.x] = gbti_key_missing_last(values[column * stride]);
        }
    }

    __device__ uint32_t jump_by_node(uint32_t node_index, uint32_t id) const {
        const gbti_node node = model.forest.nodes[node_index];
        if (!node.left) {
            return 0;
        }
        float value = values[gbti_node_feature(&node) * stride];
        return node.left - id + gbti_goes_right(&node, model.forest.sets, value);
    }

    /* Reads a packed node with one load. */
    __device__ gbti_packed_node packed_node_at(uint32_t node_index) const {
        uint64_t bits = reinterpret_cast<const uint64_t *>(model.packed_nodes)[node_index];
        return {(uint32_t)bits, (uint16_t)(bits >> 32), (uint16_t)(bits >> 48)};
    }

    /* Advances each tree by one level. It is branch-free unless a split needs its full node. */
    __device__ void step(const uint32_t *roots, uint32_t *node_indices) const {
        gbti_packed_node packed_nodes[GBTI_TREES_PER_THREAD];
        bool needs_full_node = false;
        for (int i = 0; i < GBTI_TREES_PER_THREAD; i++) {
            packed_nodes[i] = packed_node_at(node_indices[i]);
            needs_full_node |= packed_nodes[i].key >= 2 * model.keyed_features + 1;
        }
        for (int i = 0; needs_full_node && i < GBTI_TREES_PER_THREAD; i++) {
            node_indices[i] += jump_by_node(node_indices[i], node_indices[i] - roots[i]);
        }
        for (int i = 0; !needs_full_node && i < GBTI_TREES_PER_THREAD; i++) {
            uint32_t missing_first = packed_nodes[i].key % 2u;
            uint32_t key = keys[(packed_nodes[i].key + 1u) / 2 * blockDim.x];
            node_indices[i] +=
                packed_nodes[i].jump +
                (uint32_t)(key + missing_first > packed_nodes[i].threshold + missing_first);
        }
    }

    /* Calls visit(tree index, leaf's index in the forest's nodes) for each tree, in order. */
    template <typename Visit>
    __device__ void walk(size_t first, size_t end, Visit visit) const {
        for (size_t t = first; t < end; t += GBTI_TREES_PER_THREAD) {
            uint32_t roots[GBTI_TREES_PER_THREAD];
            uint32_t node_indices[GBTI_TREES_PER_THREAD];
            uint32_t depth = 0;
            for (uint32_t i = 0; i < GBTI_TREES_PER_THREAD; i++) {
                const gbti_tree *tree = &model.forest.trees[gbti_min(t + i, end - 1)];
                node_indices[i] = roots[i] = (uint32_t)tree->first_node;
                depth = tree->depth > depth ? tree->depth : depth;
            }
            for (; depth > 0; depth--) {
                step(roots, node_indices);
            }
            for (uint32_t i = 0; i < GBTI_TREES_PER_THREAD; i++) {
                if (t + i < end) {
                    visit(t + i, node_indices[i]);
                }
            }
        }
    }
};

GBTI_DEVICE gbti_row_walker gbti_start_row(const gbti_hip_model &model, const gbti_gpu_batch &batch,
                                           size_t row) {
    gbti_row_walker walker = {model, batch.values + row, batch.rows,
                              gbti_shared<uint32_t>() + threadIdx.x};
    walker.make_keys();
    return walker;
}

GBTI_KERNEL
__launch_bounds__(GBTI_MAX_PREDICT_THREADS) void gbti_leaves_kernel(gbti_hip_model model,
                                                                    gbti_gpu_batch batch) {
    for (size_t row : gbti_grid_items(batch.rows)) {
        float *out = batch.out + row * batch.row_size;
        gbti_start_row(model, batch, row)
            .walk(batch.first_tree, batch.end_tree, [&](size_t t, uint32_t node_index) {
                out[t - batch.first_tree] = (float)(node_index - model.forest.trees[t].first_node);
            });
    }
}

GBTI_KERNEL __launch_bounds__(GBTI_MAX_PREDICT_THREADS) void gbti_margins_kernel(
    gbti_hip_model model, gbti_gpu_batch batch, uint32_t outputs, float *all_margins) {
    for (size_t row : gbti_grid_items(batch.rows)) {
        const float *start = gbti_starting_margins(model, batch, row, outputs);
        float *margins = all_margins + row * outputs;
        gbti_row_walker walker = gbti_start_row(model, batch, row);
        for (uint32_t k = 0; k < outputs; k++) {
            margins[k] = gbti_mulf(start[k], batch.scaling.start);
            if (model.coefficients) {
                gbti_linear_weights linear = {model.coefficients + k, model.features, outputs};
                margins[k] =
                    gbti_add_linear_terms(linear, walker.values, walker.stride, margins[k]);
            }
        }
        if (outputs == 1) {
            float margin = margins[0];
            walker.walk(
                batch.first_tree, batch.end_tree, [&](size_t /*tree*/, uint32_t node_index) {
                    margin += gbti_float_from_bits(model.packed_nodes[node_index].threshold);
                });
            margins[0] = margin;
        } else {
            walker.walk(batch.first_tree, batch.end_tree, [&](size_t t, uint32_t node_index) {
                const gbti_tree *tree = &model.forest.trees[t];
                gbti_add_leaf(&model.forest, tree, node_index - (uint32_t)tree->first_node,
                              tree->weight, margins);
            });
        }
        for (uint32_t k = 0; batch.scaling.total != 1 && k < outputs; k++) {
            margins[k] *= batch.scaling.total;
        }
    }
}

GBTI_KERNEL void gbti_values_kernel(gbti_objective_config config, gbti_gpu_batch batch,
                                    float *all_margins) {
    for (size_t row : gbti_grid_items(batch.rows)) {
        float *margins = all_margins + row * config.outputs;
        gbti_transform(&config, margins);
        batch.out[row * batch.row_size] = margins[0];
    }
}

/* Chooses the largest block whose keys take at most half of the shared memory, and that still gives
 * every multiprocessor work. If the keys of the smallest block do not fit, switches `model` to full
 * nodes. */
static gbti_grid gbti_walker_grid(const gbti_gpu *gpu, gbti_hip_model *model, size_t rows) {
    const uint32_t min_threads = 64;
    size_t thread_bytes = (model->keyed_features + (size_t)1) * sizeof(uint32_t);
    if (min_threads * thread_bytes > gpu->shared_bytes / 2) {
        model->keyed_features = 0;
        thread_bytes = sizeof(uint32_t);
    }
    uint32_t threads = GBTI_MAX_PREDICT_THREADS;
    while (threads > min_threads &&
           (threads * thread_bytes > gpu->shared_bytes / 2 || rows / threads < gpu->processors)) {
        threads /= 2;
    }
    return {dim3((uint32_t)gbti_divide_up(rows, threads)), threads, threads * thread_bytes};
}

static void gbti_predict_gpu_batch(gbti_gpu *gpu, gbti_hip_model model,
                                   const gbti_objective_config &config, gbt_output output,
                                   const gbti_gpu_batch &batch) {
    gbti_grid grid = gbti_walker_grid(gpu, &model, batch.rows);
    if (output == GBT_OUTPUT_LEAF) {
        gbti_launch(gpu, gbti_leaves_kernel, grid, model, batch);
        return;
    }
    gbti_scratch scratch(gpu);
    float *margins = batch.row_size < config.outputs
                         ? scratch.allocate<float>(batch.rows * config.outputs)
                         : batch.out;
    gbti_launch(gpu, gbti_margins_kernel, grid, model, batch, config.outputs, margins);
    if (output == GBT_OUTPUT_VALUE) {
        gbti_launch(gpu, gbti_values_kernel, gbti_grid_for(gpu, batch.rows), config, batch,
                    margins);
    }
}

/* ======== gpu/predict/shap.hip ======== */

/* SHAP values on the device. A thread handles one row. All threads visit the same split at the same
 * time, so they never diverge and a wave reads the tables once. The result has the CPU's bits. */

#define GBTI_SHAP_THREADS 64u

/* Results accumulate in the column-major `transposed`, so that a wave's writes coalesce.
 * `global_slots` is the threads' scratch memory if shared memory is too small, and otherwise
 * null. */
GBTI_KERNEL void gbti_shap_kernel(gbti_hip_model model, gbti_shap_plan plan, gbti_gpu_batch batch,
                                  gbt_shap_kind kind, uint32_t outputs, float *transposed,
                                  float *global_slots) {
    float *slots = global_slots ? global_slots + blockIdx.x * plan.scratch_slots * GBTI_SHAP_THREADS
                                : gbti_shared<float>();
    for (size_t row : gbti_grid_items(batch.rows)) {
        gbti_shap_rows rows = {
            1,          model.features,      batch.values + row, 0, batch.rows, transposed + row, 0,
            batch.rows, slots + threadIdx.x, GBTI_SHAP_THREADS};
        gbti_begin_explanation(&rows, 0, kind, gbti_starting_margins(model, batch, row, outputs),
                               batch.scaling.start, outputs, model.coefficients);
        for (size_t t = batch.first_tree; t < batch.end_tree; t++) {
            const gbti_shap_tree tree = plan.trees[t];
            gbti_explain_tree(&plan, &tree, &model.forest, kind, &rows);
        }
        gbti_finish_explanation(&rows, 0, kind, batch.scaling.total, outputs);
        for (size_t i = 0; i < batch.row_size; i++) {
            batch.out[row * batch.row_size + i] = transposed[i * batch.rows + row];
        }
    }
}

static void gbti_explain_gpu_batch(gbti_gpu *gpu, const gbti_hip_model &model,
                                   const gbti_shap_plan &plan, gbt_shap_kind kind, uint32_t outputs,
                                   const gbti_gpu_batch &batch) {
    gbti_scratch scratch(gpu);
    size_t block_floats = plan.scratch_slots * GBTI_SHAP_THREADS;
    gbti_grid grid = {dim3((uint32_t)gbti_divide_up(batch.rows, GBTI_SHAP_THREADS)),
                      GBTI_SHAP_THREADS, block_floats * sizeof(float)};
    float *global_slots = nullptr;
    if (grid.shared_bytes > gpu->shared_bytes / 2) {
        grid.blocks.x =
            (uint32_t)gbti_min(grid.blocks.x, gbti_divide_up(GBTI_MAX_BATCH_FLOATS, block_floats));
        grid.shared_bytes = 0;
        global_slots = scratch.allocate<float>(grid.blocks.x * block_floats);
    }
    float *transposed = scratch.allocate<float>(batch.rows * batch.row_size);
    gbti_launch(gpu, gbti_shap_kernel, grid, model, plan, batch, kind, outputs, transposed,
                global_slots);
}

/* The host's plan is in use until the next wait. */
static gbti_shap_plan gbti_upload_shap_plan(gbti_gpu *gpu, gbti_shap_plan plan) {
    plan.trees = gbti_device_clone(gpu, plan.trees, plan.tree_count);
    plan.means = gbti_device_clone(gpu, plan.means, plan.mean_count);
    plan.splits = gbti_device_clone(gpu, plan.splits, plan.split_count);
    plan.points = gbti_device_clone(gpu, plan.points, plan.point_count);
    plan.weights = gbti_device_clone(gpu, plan.weights, plan.weight_count);
    return plan;
}

static void gbti_release_shap_plan(gbti_gpu *gpu, gbti_shap_plan *plan) {
    gbti_gpu_release(gpu, plan->trees);
    gbti_gpu_release(gpu, plan->means);
    gbti_gpu_release(gpu, plan->splits);
    gbti_gpu_release(gpu, plan->points);
    gbti_gpu_release(gpu, plan->weights);
    *plan = {};
}

/* ======== gpu/predict/predictor.hip ======== */

/* The GPU's implementation of gbti_predictor_ops. */

struct gbti_hip_predictor {
    gbti_gpu gpu;
    const gbti_served_model *served;
    gbti_hip_model model;
    gbti_node *narrow_nodes;

    /* The SHAP tables of all trees, exact and then approximate. Each is built on first use. */
    gbti_shap_plan plans[2];
};

static void gbti_hip_close_model(void *handle) {
    auto *predictor = static_cast<gbti_hip_predictor *>(handle);
    gbti_device_guard guard(&predictor->gpu);
    gbti_gpu_close(&predictor->gpu);
}

static gbti_hip_model gbti_upload_model(gbti_gpu *gpu, const gbti_served_model *served) {
    const gbti_forest &forest = served->forest;
    size_t outputs = served->objective.outputs;
    gbti_hip_model model = {};
    model.forest.trees = gbti_device_clone(gpu, forest.trees, forest.tree_count);
    model.forest.nodes = gbti_device_clone(gpu, forest.nodes, forest.node_count);
    model.forest.sets = gbti_device_clone(gpu, forest.sets, forest.set_words);
    model.forest.leaf_values = gbti_device_clone(gpu, forest.leaf_values, forest.leaf_value_count);
    model.packed_nodes = gbti_device_clone(gpu, served->packed_nodes, forest.node_count);
    model.columns = gbti_device_clone(gpu, served->used_features, served->keyed_features);
    model.keyed_features = (uint32_t)served->keyed_features;
    model.features = served->features;
    model.intercepts = gbti_device_clone(gpu, served->intercepts, outputs);
    model.coefficients =
        gbti_device_clone(gpu, served->coefficients, (served->features + 1) * outputs);
    return model;
}

static gbt_status gbti_hip_open_model(const gbti_served_model *served, int device_index,
                                      gbti_heap *heap, void **opened, gbt_error *error) {
    gbti_hip_predictor *predictor = nullptr;
    GBTI_TRY(GBTI_CALLOC(heap, predictor, 1, error));
    gbti_gpu *gpu = &predictor->gpu;
    GBTI_TRY(gbti_gpu_open(gpu, device_index, heap, error));
    gbti_device_guard guard(gpu);
    predictor->served = served;
    predictor->model = gbti_upload_model(gpu, served);
    predictor->narrow_nodes =
        gbti_device_clone(gpu, served->narrow_nodes, served->forest.node_count);
    gbt_status status = gbti_gpu_wait(gpu, error);
    if (status == GBT_OK) {
        *opened = predictor;
    } else {
        gbti_gpu_close(gpu);
    }
    return status;
}

GBTI_KERNEL void gbti_input_kernel(gbti_device_window x, gbti_input_rules input,
                                   const gbti_feature_input *features, float *out) {
    for (size_t i : gbti_grid_items(x.window.rows * x.window.columns)) {
        size_t column = i / x.window.rows;
        gbt_column from = x.columns[column];
        ptrdiff_t offset = (ptrdiff_t)(x.window.first_row + i % x.window.rows) * from.stride;
        const char *address = static_cast<const char *>(from.values) + offset;
        out[i] = gbti_load_input(&input, &features[column], address, from.type, x.missing);
    }
}

/* Fills `out` with some rows of the call's matrix, column-major. */
static void gbti_load_gpu_batch(gbti_gpu *gpu, const gbti_predict_call *call, gbti_window window,
                                float *out) {
    if (!call->input) {
        gbti_upload_columns(gpu, &call->ctx, &call->x, window, out);
        return;
    }
    gbti_scratch scratch(gpu);
    gbti_input_rules input = *call->input;
    input.missing = scratch.clone(input.missing, input.missing_count);
    input.thresholds = scratch.clone(input.thresholds, call->input_threshold_count);
    const gbti_feature_input *features = scratch.clone(call->input_features, window.columns);
    gbti_launch(gpu, gbti_input_kernel, gbti_grid_for(gpu, window.rows * window.columns),
                gbti_open_device_window(gpu, &scratch, &call->x, window), input, features, out);
}

/* Loads the call's rows into column-major device memory a batch at a time, and calls process(batch)
 * to queue the work on each. */
template <typename Process>
static gbt_status gbti_run_in_gpu_batches(gbti_gpu *gpu, const gbti_predict_call *call,
                                          size_t outputs, gbt_error *error, Process process) {
    const gbt_matrix *x = &call->x;
    const bool in_place = call->on_device;
    if (in_place) {
        gbti_check_device_pointer(gpu, call->out, "the results");
    }
    if (in_place && call->base_margin) {
        gbti_check_device_pointer(gpu, call->base_margin, "the base margins");
    }
    const size_t row_size = call->row_size;
    const size_t widest = gbti_max(gbti_max(x->columns, outputs), row_size);
    const size_t max_rows = gbti_min(gbti_divide_up(GBTI_MAX_BATCH_FLOATS, widest), x->rows);
    gbti_scratch scratch(gpu);
    float *values = scratch.allocate<float>(max_rows * x->columns);
    float *margins = in_place ? nullptr : scratch.allocate<float>(max_rows * outputs);
    float *results = in_place ? nullptr : scratch.allocate<float>(max_rows * row_size);
    for (size_t first = 0; gbti_gpu_ok(gpu) && first < x->rows; first += max_rows) {
        const size_t rows = gbti_min(max_rows, x->rows - first);
        gbti_load_gpu_batch(gpu, call, {first, rows, 0, x->columns}, values);
        const float *base_margin =
            call->base_margin ? call->base_margin + first * outputs : nullptr;
        if (base_margin && !in_place) {
            gbti_to_device(gpu, margins, base_margin, rows * outputs);
            base_margin = margins;
        }
        float *out = call->out + first * row_size;
        process(gbti_gpu_batch{rows, values, base_margin, in_place ? out : results, row_size,
                               call->first_tree, call->end_tree, call->scaling});
        if (!in_place) {
            gbti_to_host(gpu, out, results, rows * row_size);
        }
    }
    return gbti_gpu_wait(gpu, error);
}

static gbt_status gbti_hip_predict(void *handle, const gbti_predict_call *call, gbt_error *error) {
    auto *predictor = static_cast<gbti_hip_predictor *>(handle);
    gbti_gpu *gpu = &predictor->gpu;
    gpu->failure = {};
    gbti_device_guard guard(gpu);
    gbti_hip_model model = predictor->model;
    if (call->narrowed) {
        model.forest.nodes = predictor->narrow_nodes;
        model.columns = nullptr;
    }
    const gbti_objective_config &config = predictor->served->objective;
    return gbti_run_in_gpu_batches(
        gpu, call, config.outputs, error, [&](const gbti_gpu_batch &batch) {
            gbti_predict_gpu_batch(gpu, model, config, call->output, batch);
        });
}

static gbt_status gbti_make_device_shap_plan(gbti_hip_predictor *predictor,
                                             const gbti_predict_call *call, gbti_shap_plan *plan,
                                             gbt_error *error) {
    const gbti_served_model *served = predictor->served;
    gbti_shap_plan on_host;
    GBTI_TRY(call->plan_shap(call->ctx.heap, served->whole, 0, served->forest.tree_count,
                             call->shap, &on_host, error));
    *plan = gbti_upload_shap_plan(&predictor->gpu, on_host);
    gbt_status status = gbti_gpu_wait(&predictor->gpu, error);
    if (status != GBT_OK) {
        gbti_release_shap_plan(&predictor->gpu, plan);
    }
    return status;
}

static gbt_status gbti_hip_explain(void *handle, const gbti_predict_call *call, gbt_error *error) {
    auto *predictor = static_cast<gbti_hip_predictor *>(handle);
    gbti_gpu *gpu = &predictor->gpu;
    gpu->failure = {};
    gbti_device_guard guard(gpu);
    gbti_shap_plan *plan = &predictor->plans[call->shap == GBT_SHAP_APPROXIMATE];
    if (!plan->trees) {
        GBTI_TRY(gbti_make_device_shap_plan(predictor, call, plan, error));
    }
    uint32_t outputs = predictor->served->objective.outputs;
    return gbti_run_in_gpu_batches(gpu, call, outputs, error, [&](const gbti_gpu_batch &batch) {
        gbti_explain_gpu_batch(gpu, predictor->model, *plan, call->shap, outputs, batch);
    });
}

const gbti_predictor_ops *gbti_hip_predictor_ops(void) {
    static const gbti_predictor_ops ops = {gbti_hip_open_model, gbti_hip_close_model,
                                           gbti_hip_predict, gbti_hip_explain};
    return &ops;
}

/* ======== base/strict_end.h ======== */

/* Restores the user's floating-point settings. */

#if defined(__clang__)
#if (defined(__x86_64__) || defined(__i386__)) && !defined(__HIP_DEVICE_COMPILE__)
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
