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
