/* Double-buffered uploads. The host's threads fill one pinned buffer while the other is being
 * copied, which is several times faster than a copy from pageable memory. */

#define GBTI_MIN_STAGING_BYTES GBTI_TUNED((size_t)1 << 20, 2048)
#define GBTI_MAX_STAGING_BYTES GBTI_TUNED((size_t)8 << 20, 4096)
/* What one host thread fills at a time. */
#define GBTI_BYTES_PER_FILL GBTI_TUNED((size_t)64 << 10, 512)

/* Pinning memory is about twenty times slower than copying it, so small uploads use small
 * buffers. */
static inline size_t gbti_staging_bytes(size_t total_bytes) {
    return gbti_min(gbti_max(total_bytes / 32, GBTI_MIN_STAGING_BYTES), GBTI_MAX_STAGING_BYTES);
}

/* Runs job(begin, end) over `count` items on the host's threads. */
template <typename Job>
static void gbti_on_host_threads(const gbti_context *ctx, size_t count, size_t grain, Job job) {
    auto call = [](void *context, size_t begin, size_t end, size_t /*worker*/) {
        (*static_cast<Job *>(context))(begin, end);
    };
    gbti_parallel_for(&ctx->pool, count, grain, call, &job);
}

/* The largest count from 1 to `high` for which fits(count) holds, or else 1. */
template <typename Fits>
static size_t gbti_max_count_that_fits(size_t high, Fits fits) {
    size_t low = 1;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (fits(middle)) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

class gbti_staging {
  public:
    gbti_staging(gbti_gpu *target, size_t buffer_bytes) : gpu(target), bytes(buffer_bytes) {
    }
    ~gbti_staging() {
        (void)gbti_gpu_wait(gpu, nullptr);
        for (const slot &used : slots) {
            gbti_gpu_release(gpu, used.buffer);
            if (used.copied) {
                (void)hipEventDestroy(used.copied);
            }
        }
    }
    gbti_staging(const gbti_staging &) = delete;
    gbti_staging &operator=(const gbti_staging &) = delete;

    /* Returns a buffer to fill, or null if the GPU has failed. Queue the copies from it before the
     * next call. */
    void *next() {
        if (slots[current].copied) {
            gbti_gpu_check(gpu, hipEventRecord(slots[current].copied, gpu->stream),
                           "record an event");
        }
        current = 1 - current;
        slot *next_slot = &slots[current];
        if (next_slot->copied) {
            gbti_gpu_check(gpu, hipEventSynchronize(next_slot->copied), "copy memory");
        } else {
            next_slot->buffer = gbti_pinned_new<char>(gpu, bytes);
            gbti_gpu_check(gpu, hipEventCreateWithFlags(&next_slot->copied, hipEventDisableTiming),
                           "create an event");
        }
        return gbti_gpu_ok(gpu) ? next_slot->buffer : nullptr;
    }

    /* Queues an upload. The caller may change the source as soon as this returns. */
    void send(const gbti_context *ctx, void *device, const void *from, size_t count) {
        for (size_t done = 0; done < count; done += bytes) {
            auto *buffer = static_cast<char *>(next());
            if (!buffer) {
                return;
            }
            const char *chunk = static_cast<const char *>(from) + done;
            const size_t size = gbti_min(bytes, count - done);
            gbti_on_host_threads(ctx, size, GBTI_BYTES_PER_FILL, [&](size_t begin, size_t end) {
                memcpy(buffer + begin, chunk + begin, end - begin);
            });
            gbti_to_device(gpu, static_cast<char *>(device) + done, buffer, size);
        }
    }

  private:
    struct slot {
        void *buffer;
        hipEvent_t copied;
    };

    gbti_gpu *gpu;
    size_t bytes;
    slot slots[2] = {};
    size_t current = 0;
};
