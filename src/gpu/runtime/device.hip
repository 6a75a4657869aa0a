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
