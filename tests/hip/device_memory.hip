#include "device_memory.h"

#include "hip/platform.h"

void *device_copy_of(const void *host, size_t bytes) {
    void *memory = nullptr;
    hipStream_t stream = nullptr;
    if (hipMalloc(&memory, bytes) != hipSuccess ||
        hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) != hipSuccess) {
        return nullptr;
    }
    bool copied =
        hipMemcpyAsync(memory, host, bytes, hipMemcpyHostToDevice, stream) == hipSuccess &&
        hipStreamSynchronize(stream) == hipSuccess;
    (void)hipStreamDestroy(stream);
    return copied ? memory : nullptr;
}

void device_free(void *memory) {
    (void)hipFree(memory);
}
