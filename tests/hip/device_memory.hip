#include "device_memory.h"

#include "hip/platform.h"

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

void *device_copy_of(const void *host, size_t bytes) {
    void *memory = nullptr;
    bool done = hipMalloc(&memory, bytes) == hipSuccess &&
                copied(memory, host, bytes, hipMemcpyHostToDevice);
    return done ? memory : nullptr;
}

int device_read(void *host, const void *memory, size_t bytes) {
    return !copied(host, memory, bytes, hipMemcpyDeviceToHost);
}

void device_free(void *memory) {
    (void)hipFree(memory);
}
