/* Emulates RCCL, among ranks that are threads of one process. */
#ifndef TESTS_RCCL_H
#define TESTS_RCCL_H

#include <hip/hip_runtime.h>

enum ncclResult_t {
    ncclSuccess,
    ncclUnhandledCudaError
};

enum ncclDataType_t {
    ncclInt64
};

enum ncclRedOp_t {
    ncclSum
};

struct ncclUniqueId {
    char internal[128];
};

using ncclComm_t = struct emulated_link *;

const char *ncclGetErrorString(ncclResult_t result);
ncclResult_t ncclGetUniqueId(ncclUniqueId *id);
ncclResult_t ncclCommInitRank(ncclComm_t *link, int ranks, ncclUniqueId id, int rank);
ncclResult_t ncclCommDestroy(ncclComm_t link);
ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t link, hipStream_t stream);

#endif
