/* The library's one parallel loop. A back end in another translation unit calls it through the
 * pointer in the pool. */

/* Handles the items from `begin` to before `end`. `worker` is below the pool's thread count and
 * is held by one thread at a time, so it may index scratch memory. */
typedef void (*gbti_range_job)(void *context, size_t begin, size_t end, size_t worker);

/* How much time threads have saved lately; see base/backoff.c. Start from zeroes. */
typedef struct gbti_thread_backoff {
    double time_saved, end_time;
    int doublings;
    bool active; /* loops run on the calling thread, so dividing work gains nothing */
} gbti_thread_backoff;

typedef struct gbti_pool {
    size_t threads;
    gbt_jobs jobs;
    void (*run)(const struct gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                void *context);
    gbti_thread_backoff *backoff; /* for a pool that runs many short loops; or null */
} gbti_pool;

/* Runs `job` over `count` items, in ranges of `grain` that start at multiples of it, in the
 * standard floating-point mode. A single range runs on the calling thread and wakes no other.
 * Choose a grain that takes about ten microseconds. */
static inline void gbti_parallel_for(const gbti_pool *pool, size_t count, size_t grain,
                                     gbti_range_job job, void *context) {
    pool->run(pool, count, grain, job, context);
}

/* How many workers such a loop has. */
static inline size_t gbti_worker_count(const gbti_pool *pool, size_t count, size_t grain) {
    size_t ranges = (count + grain - 1) / grain;
    return ranges < pool->threads ? ranges : pool->threads;
}

/* Returns the pool, limited to the calling thread if the work is too small to divide. A step is
 * about a nanosecond. */
static inline gbti_pool gbti_pool_for_work(const gbti_pool *pool, size_t steps) {
    gbti_pool fitting = *pool;
    if (steps < GBTI_TUNED(16000, 16)) {
        fitting.threads = 1;
    }
    return fitting;
}
