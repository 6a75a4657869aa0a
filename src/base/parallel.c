/* Runs the parallel loop on OpenMP, on the host's job system, or on the calling thread. */

#define GBTI_MOST_THREADS 1024

typedef struct gbti_loop {
    gbti_range_job job;
    void *context;
    size_t count, grain, ranges, workers;
    size_t taken; /* ranges handed out so far */
} gbti_loop;

/* A worker starts on the range of its own number, which keeps its data in the same cache from one
 * loop to the next. Then it takes what is left, so that a slow thread holds nobody up. */
static size_t gbti_next_range(gbti_loop *loop, size_t previous) {
#ifdef __GNUC__
    (void)previous;
    return __atomic_fetch_add(&loop->taken, 1, __ATOMIC_RELAXED);
#else
    return previous + loop->workers;
#endif
}

static void gbti_work_on_loop(void *context, int worker) {
    gbti_loop *loop = (gbti_loop *)context;
    uint64_t mode = gbti_enter_standard_floats();
    for (size_t range = (size_t)worker; range < loop->ranges;
         range = gbti_next_range(loop, range)) {
        size_t begin = range * loop->grain;
        size_t end = begin + gbti_min(loop->grain, loop->count - begin);
        loop->job(loop->context, begin, end, (size_t)worker);
    }
    gbti_restore_floats(mode);
}

static void gbti_work_as_all(gbti_loop *loop) {
    for (int worker = 0; worker < (int)loop->workers; worker++) {
        gbti_work_on_loop(loop, worker);
    }
}

#ifdef _OPENMP
static void gbti_share_loop(const gbti_pool *pool, gbti_loop *loop) {
    double start = omp_get_wtime();
    double worked = 0;
    if (gbti_threads_rest(pool->pace, start)) {
        gbti_work_as_all(loop);
        return;
    }
    /* Always the whole team: some runtimes end and restart threads when its size changes. */
#pragma omp parallel for num_threads((int)pool->threads) schedule(static, 1) reduction(+ : worked)
    for (int worker = 0; worker < (int)loop->workers; worker++) {
        double begun = omp_get_wtime();
        gbti_work_on_loop(loop, worker);
        worked += omp_get_wtime() - begun;
    }
    if (pool->pace) {
        double end = omp_get_wtime();
        gbti_record_loop(pool->pace, worked - (end - start), end);
    }
}
#endif

static void gbti_run_loop(const gbti_pool *pool, size_t count, size_t grain, gbti_range_job job,
                          void *context) {
    GBT_ASSERT(grain > 0);
    size_t ranges = gbti_divide_up(count, grain);
    size_t workers = gbti_worker_count(pool, count, grain);
    gbti_loop loop = {job, context, count, grain, ranges, workers, workers};
    if (workers > 1 && pool->jobs.run) {
        pool->jobs.run(pool->jobs.user, gbti_work_on_loop, &loop, (int)workers);
        return;
    }
#ifdef _OPENMP
    if (workers > 1) {
        gbti_share_loop(pool, &loop);
        return;
    }
#endif
    gbti_work_as_all(&loop);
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
    pool.threads = gbti_min(wanted, GBTI_MOST_THREADS);
    return pool;
}
