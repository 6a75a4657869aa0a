/* The sort and the parallel loop that the grower is built on. A part of test_grower.c. */

static void sorting_is_stable(void) {
    enum {
        MAX_COUNT = 300
    };
    uint32_t arrays[4][MAX_COUNT];
    uint64_t want[MAX_COUNT];
    for (uint32_t count = 0; count <= MAX_COUNT; count += 21) {
        for (uint32_t i = 0; i < count; i++) {
            arrays[0][i] = gbti_draw_below(count, i, 50) * (count % 2 ? 0x04813579u : 0x1000u);
            arrays[1][i] = i;
            want[i] = (uint64_t)arrays[0][i] << 32 | i;
        }
        gbti_sort_items items = {arrays[0], arrays[1]};
        gbti_sort_items spare = {arrays[2], arrays[3]};
        gbti_sort_keys(items, spare, count);
        qsort(want, count, sizeof *want, compare_keys);
        for (uint32_t i = 0; i < count; i++) {
            CHECK(((uint64_t)items.keys[i] << 32 | items.payload[i]) == want[i]);
        }
    }
}

enum {
    MAX_ITEMS = 100
};

typedef struct loop_record {
    int visits[MAX_ITEMS];
    size_t workers[MAX_ITEMS];
} loop_record;

static void record_items(void *context, size_t begin, size_t end, size_t worker) {
    loop_record *record = (loop_record *)context;
    for (size_t i = begin; i < end; i++) {
        record->visits[i]++;
        record->workers[i] = worker;
    }
}

static void a_loop_visits_each_item_once(void) {
    gbt_jobs backwards = {run_backwards, NULL};
    for (int threads = 1; threads < 8; threads++) {
        gbti_pool pool = gbti_pool_make(threads, threads % 3 == 0 ? NULL : &backwards);
        for (size_t count = 0; count < MAX_ITEMS; count += count / 3 + 1) {
            loop_record record = {{0}, {0}};
            gbti_parallel_for(&pool, count, 3, record_items, &record);
            for (size_t i = 0; i < MAX_ITEMS; i++) {
                CHECK(record.visits[i] == (i < count) && record.workers[i] < pool.threads);
            }
        }
    }
}

/* The last worker runs first, and leaves each of the others only its first item. */
static void an_idle_worker_takes_ranges_from_the_others(void) {
    static const size_t want[] = {0, 2, 2, 2, 1, 2, 2, 2, 2, 2};
    gbt_jobs backwards = {run_backwards, NULL};
    gbti_pool pool = gbti_pool_make(3, &backwards);
    loop_record record = {{0}, {0}};
    gbti_parallel_for(&pool, GBTI_COUNT_OF(want), 1, record_items, &record);
    CHECK(memcmp(record.workers, want, sizeof want) == 0);
}
