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
