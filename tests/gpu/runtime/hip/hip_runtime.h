/* An emulator of the part of HIP that gbt_hip.hip uses, which runs its kernels on the CPU.
 *
 * It is as strict as possible. Work on a stream waits until the host synchronises. Fresh
 * memory, shared memory included, is poisoned. Blocks and waves run in a changing order, each wave
 * as far ahead as barriers let it. Misuse that would fail on a real GPU ends the program. */
#ifndef TESTS_HIP_RUNTIME_H
#define TESTS_HIP_RUNTIME_H

#include <cstddef>
#include <cstdint>
#include <functional>

#include "kernel_language.h"

enum hipError_t {
    hipSuccess,
    hipErrorOutOfMemory,
    hipErrorInvalidValue,
    hipErrorNoDevice,
    hipErrorInvalidDevice,
    hipErrorLaunchFailure
};

enum hipDeviceAttribute_t {
    hipDeviceAttributeMultiprocessorCount,
    hipDeviceAttributeWarpSize,
    hipDeviceAttributeMaxSharedMemoryPerBlock
};

enum hipMemcpyKind {
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice
};

enum : unsigned {
    hipHostMallocDefault = 0,
    hipStreamNonBlocking = 1,
    hipEventDisableTiming = 2
};

struct hipPointerAttribute_t {
    int device;
    const void *devicePointer;
};

struct hipUUID {
    char bytes[16];
};

using hipStream_t = struct emulated_stream *;
using hipEvent_t = struct emulated_event *;

const char *hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();

hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDevice(int *device);
hipError_t hipSetDevice(int device);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceGetUuid(hipUUID *card, int device);
hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device);

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);

hipError_t hipMalloc(void **memory, size_t bytes);
hipError_t hipFree(void *memory);
hipError_t hipHostMalloc(void **memory, size_t bytes, unsigned flags);
hipError_t hipHostFree(void *memory);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *memory);
hipError_t hipMemGetInfo(size_t *available, size_t *total);
hipError_t hipMemsetAsync(void *memory, int byte, size_t bytes, hipStream_t stream);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream);

/* Queues any work, for the emulated rocPRIM. */
hipError_t emulated_enqueue(hipStream_t stream, std::function<void()> work);

void emulated_launch(dim3 blocks, dim3 threads, size_t shared_bytes, hipStream_t stream,
                     std::function<void()> thread);

template <typename... Parameters>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                        size_t shared_bytes, hipStream_t stream, Parameters... arguments) {
    static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel takes 4 KiB of arguments");
    emulated_launch(blocks, threads, shared_bytes, stream, [=] { kernel(arguments...); });
}

#endif
