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
