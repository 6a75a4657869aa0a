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
