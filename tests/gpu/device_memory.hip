#include "device_memory.h"

#include "emulator.h"
#include "gpu/runtime/platform.h"

static bool copied(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    hipStream_t stream = nullptr;
    if (hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) != hipSuccess) {
        return false;
    }
    bool done = hipMemcpyAsync(to, from, bytes, kind, stream) == hipSuccess &&
                hipStreamSynchronize(stream) == hipSuccess;
    (void)hipStreamDestroy(stream);
    return done;
}

static void *device_allocate(size_t bytes) {
#ifdef EMULATED_GPU
    return emulator_allocate_hidden(bytes);
#else
    void *memory = nullptr;
    return hipMalloc(&memory, bytes) == hipSuccess ? memory : nullptr;
#endif
}

void *device_copy_of(const void *host, size_t bytes) {
    void *memory = device_allocate(bytes);
    return memory && copied(memory, host, bytes, hipMemcpyHostToDevice) ? memory : nullptr;
}

gbt_matrix device_copy_of_sparse(gbt_matrix x) {
    size_t lines = x.layout == GBT_LAYOUT_CSR ? x.rows : x.columns;
    size_t entries = static_cast<const uint32_t *>(x.starts)[lines];
    x.starts = device_copy_of(x.starts, (lines + 1) * sizeof(uint32_t));
    x.indices = device_copy_of(x.indices, entries * sizeof(uint32_t));
    x.values = device_copy_of(x.values, entries * sizeof(float));
    x.device.kind = GBT_GPU;
    return x;
}

void device_free_matrix(gbt_matrix x) {
    const void *arrays[] = {x.starts, x.indices, x.values};
    for (const void *array : arrays) {
        if (array) {
            device_free(const_cast<void *>(array));
        }
    }
}

int device_read(void *host, const void *memory, size_t bytes) {
    return !copied(host, memory, bytes, hipMemcpyDeviceToHost);
}

void device_free(void *memory) {
    (void)hipFree(memory);
}
