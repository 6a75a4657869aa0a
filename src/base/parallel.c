/* Runs the parallel loop on OpenMP, on the caller's job system, or on the calling thread. */

#define GBTI_MAX_THREADS 1024
#define GBTI_STEPS_PER_THREAD 32000
#define GBTI_COUNTERS_PER_LINE (GBTI_ALIGNMENT / sizeof(size_t))

/* Each worker has its own segment of the ranges, which keeps its data in the same cache from one
 * loop to the next. When that is done it steals ranges from the others, so a slow thread does not
 * delay the loop. */
typedef struct gbti_parallel_loop {
    gbti_range_job job;
    void *context;
    size_t count, grain, ranges, workers;
    /* Each segment's next unclaimed range, `spacing` entries apart. A segment's first range is
     * reserved for its own worker. */
    size_t *next_ranges;
    size_t spacing;
} gbti_parallel_loop;

static size_t gbti_segment_start(const gbti_parallel_loop *loop, size_t worker) {
    return loop->ranges / loop->workers * worker + gbti_min(loop->ranges % loop->workers, worker);
}

/* Claims a range of the segment. Returns `end` or more if none is left for this worker. */
static size_t gbti_take_range(const gbti_parallel_loop *loop, size_t segment, size_t worker,
                              size_t end) {
    size_t *next = loop->next_ranges + segment * loop->spacing;
#ifdef __GNUC__
    (void)worker;
    bool exhausted = __atomic_load_n(next, __ATOMIC_RELAXED) >= end;
    return exhausted ? end : __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
#else
    return segment == worker ? (*next)++ : end;
#endif
}

static void gbti_run_range(const gbti_parallel_loop *loop, size_t range, size_t worker) {
    size_t begin = range * loop->grain;
    loop->job(loop->context, begin, begin + gbti_min(loop->grain, loop->count - begin), worker);
}

static void gbti_run_loop_worker(void *context, int number) {
    const gbti_parallel_loop *loop = (const gbti_parallel_loop *)context;
    size_t worker = (size_t)number;
    size_t segments = loop->ranges > loop->workers ? loop->workers : 0;
    uint64_t mode = gbti_enter_standard_floats();
    gbti_run_range(loop, gbti_segment_start(loop, worker), worker);
    for (size_t i = 0; i < segments; i++) {
        size_t segment = (worker + i) % loop->workers;
        size_t end = gbti_segment_start(loop, segment + 1);
        for (size_t range; (range = gbti_take_range(loop, segment, worker, end)) < end;) {
            gbti_run_range(loop, range, worker);
        }
    }
    gbti_restore_floats(mode);
}

static void gbti_run_workers_serially(gbti_parallel_loop *loop) {
    for (int worker = 0; worker < (int)loop->workers; worker++) {
        gbti_run_loop_worker(loop, worker);
    }
}

#ifdef _OPENMP
static void gbti_run_on_openmp(const gbti_pool *pool, gbti_parallel_loop *loop) {
    double start = omp_get_wtime();
    double worked = 0;
    if (gbti_is_backing_off(pool->backoff)) {
        gbti_run_workers_serially(loop);
        return;
    }
    /* Always use all the threads: some runtimes end and restart threads when their number
     * changes. */
#pragma omp parallel for num_threads((int)pool->threads) schedule(static, 1) reduction(+ : worked)
    for (int worker = 0; worker < (int)loop->workers; worker++) {
        double began = omp_get_wtime();
        gbti_run_loop_worker(loop, worker);
        worked += omp_get_wtime() - began;
    }
    if (pool->backoff) {
        double end = omp_get_wtime();
        gbti_record_loop_saving(pool->backoff, worked - (end - start), end);
    }
}
#endif

static void gbti_run_in_parallel(const gbti_pool *pool, gbti_parallel_loop loop) {
    size_t next_ranges[GBTI_MAX_THREADS];
    loop.next_ranges = next_ranges;
    loop.spacing = gbti_min(GBTI_MAX_THREADS / loop.workers, GBTI_COUNTERS_PER_LINE);
    for (size_t worker = 0; worker < loop.workers; worker++) {
        next_ranges[worker * loop.spacing] = gbti_segment_start(&loop, worker) + 1;
    }
    if (pool->jobs.run) {
        pool->jobs.run(pool->jobs.user, gbti_run_loop_worker, &loop, (int)loop.workers);
        return;
    }
#ifdef _OPENMP
    gbti_run_on_openmp(pool, &loop);
#else
    gbti_run_workers_serially(&loop);
#endif
}

static void gbti_run_loop(const gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                          void *context) {
    GBT_ASSERT(grain > 0);
#ifdef _OPENMP
    if (gbti_is_backing_off(pool->backoff)) {
        gbti_end_backoff_when_due(pool->backoff, omp_get_wtime());
    }
#endif
    size_t ranges = gbti_divide_up(count, grain);
    size_t next_range = 1;
    gbti_parallel_loop loop = {
        job, context, count, grain, ranges, gbti_worker_count(pool, count, grain), &next_range, 1};
    if (loop.workers > 1) {
        gbti_run_in_parallel(pool, loop);
    } else {
        gbti_run_workers_serially(&loop);
    }
}

/* `threads` of 0 or less means the default. `jobs` may be null. */
static inline gbti_pool gbti_pool_make(int threads, const gbt_jobs *jobs) {
    gbti_pool pool = {1, {NULL, NULL}, gbti_run_loop, NULL};
    if (jobs) {
        pool.jobs = *jobs;
    }
#ifndef _OPENMP
    if (!pool.jobs.run) {
        return pool;
    }
#endif
    size_t wanted = (size_t)(threads > 0 ? threads : gbt_default_threads());
    pool.threads = gbti_min(wanted, GBTI_MAX_THREADS);
    return pool;
}

/* Limits a pool to the threads that loops of so many steps can use, and to OpenMP's processors. A
 * loop wakes all of a pool's threads or none, and each one makes its start and end slower. */
static inline void gbti_limit_threads(gbti_pool *pool, size_t steps) {
    pool->threads = gbti_min(pool->threads, steps / GBTI_TUNED(GBTI_STEPS_PER_THREAD, 1) + 2);
#ifdef _OPENMP
    if (!pool->jobs.run) {
        size_t processors = GBTI_TUNED((size_t)omp_get_num_procs(), GBTI_MAX_THREADS);
        pool->threads = gbti_min(pool->threads, processors);
    }
#endif
}
