/* The way up to the device. The host's threads fill one pinned buffer while the other is being
 * copied, which is several times faster than a copy from ordinary memory. */

#define GBTI_LEAST_CHUNK_BYTES GBTI_TUNED((size_t)1 << 20, 2048)
#define GBTI_MOST_CHUNK_BYTES GBTI_TUNED((size_t)8 << 20, 4096)
/* A thread's turn. */
#define GBTI_BYTES_PER_FILL GBTI_TUNED((size_t)64 << 10, 512)

/* Pinning a byte takes as long as sending some twenty, so a small upload has small chunks. */
static inline size_t gbti_chunk_bytes(size_t total_bytes) {
    return gbti_min(gbti_max(total_bytes / 32, GBTI_LEAST_CHUNK_BYTES), GBTI_MOST_CHUNK_BYTES);
}

/* Runs job(begin, end) over `count` items on the host's threads. */
template <typename Job>
static void gbti_on_host_threads(const gbti_context *ctx, size_t count, size_t grain, Job job) {
    auto call = [](void *context, size_t begin, size_t end, size_t /*worker*/) {
        (*static_cast<Job *>(context))(begin, end);
    };
    gbti_parallel_for(&ctx->pool, count, grain, call, &job);
}

/* The largest count from 1 to `most` for which fits(count) holds, or else 1. */
template <typename Fits>
static size_t gbti_most_that_fit(size_t most, Fits fits) {
    size_t least = 1;
    while (least < most) {
        size_t tried = most - (most - least) / 2;
        if (fits(tried)) {
            least = tried;
        } else {
            most = tried - 1;
        }
    }
    return least;
}

class gbti_staging {
  public:
    gbti_staging(gbti_gpu *of, size_t buffer_bytes) : gpu(of), bytes(buffer_bytes) {
    }
    ~gbti_staging() {
        (void)gbti_gpu_wait(gpu, nullptr);
        for (const slot &used : slots) {
            gbti_gpu_release(gpu, used.buffer);
            if (used.emptied) {
                (void)hipEventDestroy(used.emptied);
            }
        }
    }
    gbti_staging(const gbti_staging &) = delete;
    gbti_staging &operator=(const gbti_staging &) = delete;

    /* A buffer to fill, or null if the GPU has failed. Queue the copies out of it before asking for
     * the next. */
    void *next() {
        if (slots[turn].emptied) {
            gbti_gpu_check(gpu, hipEventRecord(slots[turn].emptied, gpu->stream),
                           "record an event");
        }
        turn = 1 - turn;
        slot *own = &slots[turn];
        if (own->emptied) {
            gbti_gpu_check(gpu, hipEventSynchronize(own->emptied), "copy memory");
        } else {
            own->buffer = gbti_pinned_new<char>(gpu, bytes);
            gbti_gpu_check(gpu, hipEventCreateWithFlags(&own->emptied, hipEventDisableTiming),
                           "create an event");
        }
        return gbti_gpu_ok(gpu) ? own->buffer : nullptr;
    }

    /* Queues a copy of plain bytes, which the caller may then change. */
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
        hipEvent_t emptied;
    };

    gbti_gpu *gpu;
    size_t bytes;
    slot slots[2] = {};
    size_t turn = 0;
};
