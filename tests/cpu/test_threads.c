/* The number of threads: OpenMP's limits, quotas read from mock cgroup files, and backing off to
 * one thread on a simulated clock. */
#define _GNU_SOURCE
#define GBT_IMPLEMENTATION
#define GBT_STATIC
#include "check.h"

#ifdef GBTI_READS_CGROUPS
#include <sched.h>
#include <sys/stat.h>

static char root[512];

static void use_root_folder(const char *name) {
    CHECK(snprintf(root, sizeof root, "%s", scratch_path(name)) < (int)sizeof root);
}

static void put_file(const char *name, const char *text) {
    char path[1024];
    CHECK(snprintf(path, sizeof path, "%s/%s", root, name) > 0);
    for (char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void version_2_takes_the_tightest_ancestor(void) {
    use_root_folder("version_2");
    put_file("proc/self/cgroup", "0::/pods/pod/box\n");
    put_file("sys/fs/cgroup/pods/pod/box/cpu.max", "max 100000\n");
    CHECK(gbti_cgroup_processors(root) == SIZE_MAX);
    put_file("sys/fs/cgroup/pods/cpu.max", "1200000 100000\n");
    CHECK(gbti_cgroup_processors(root) == 12);
    put_file("sys/fs/cgroup/pods/pod/cpu.max", "175000 50000\n");
    CHECK(gbti_cgroup_processors(root) == 3);
    put_file("sys/fs/cgroup/pods/pod/box/cpu.max", "20000 100000\n");
    CHECK(gbti_cgroup_processors(root) == 1);
}

static void version_1_reads_the_cpu_controller_alone(void) {
    use_root_folder("version_1");
    put_file("proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/job\n3:cpuacct:/other\n0::/\n");
    put_file("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    put_file("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    put_file("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
    put_file("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    CHECK(gbti_cgroup_processors(root) == SIZE_MAX);
    put_file("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "400000\n");
    CHECK(gbti_cgroup_processors(root) == 4);
}

static void a_container_finds_its_group_at_the_top(void) {
    use_root_folder("container");
    put_file("proc/self/cgroup", "2:cpu,cpuacct:/docker/3f2a\n");
    put_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    put_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    CHECK(gbti_cgroup_processors(root) == 2);
}

static void missing_or_malformed_files_set_no_limit(void) {
    use_root_folder("odd");
    CHECK(gbti_cgroup_processors(root) == SIZE_MAX);
    put_file("proc/self/cgroup", "no colon\n1:one\n0::/\n");
    const char *const contents[] = {"", "300000\n", "300000 0\n", "lots 100000\n"};
    for (size_t i = 0; i < GBTI_COUNT_OF(contents); i++) {
        put_file("sys/fs/cgroup/cpu.max", contents[i]);
        CHECK(gbti_cgroup_processors(root) == SIZE_MAX);
    }
}

static void the_affinity_mask_counts(void) {
    cpu_set_t all;
    cpu_set_t one;
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(gbt_default_threads() == 1);
    CHECK(sched_setaffinity(0, sizeof all, &all) == 0);
}
#endif

static void one_thread_inside_a_parallel_region(void) {
    int total = 0;
#ifdef _OPENMP
#pragma omp parallel for num_threads(2) reduction(+ : total)
#endif
    for (int i = 0; i < 2; i++) {
        total += gbt_default_threads();
    }
    CHECK(total == 2);
}

/* Returns the seconds that 10,000 loops take. One takes 100 us on one thread. In parallel it takes
 * `shared`, or `stalled` once in `stall_every` loops. */
static double seconds_with_backoff(double shared, double stalled, int stall_every) {
    gbti_thread_backoff backoff = {0, 0, 0, false};
    double now = 0;
    for (int loop = 1; loop <= 10000; loop++) {
        gbti_end_backoff_when_due(&backoff, now);
        if (gbti_is_backing_off(&backoff)) {
            now += 100e-6;
            continue;
        }
        double taken = loop % stall_every == 0 ? stalled : shared;
        now += taken;
        gbti_record_loop_saving(&backoff, 100e-6 - taken, now);
    }
    return now;
}

static void threads_back_off_only_while_they_lose_time(void) {
    CHECK_NEAR(seconds_with_backoff(25e-6, 10e-3, 1000), 9990 * 25e-6 + 10 * 10e-3, 1e-9);
    CHECK(seconds_with_backoff(50e-6, 4e-3, 3) <
          1.1); /* 13.7 s without backoff, 1 s on one thread */
}

#if defined(_OPENMP) && !defined(GBTI_TINY_SIZES)
static void training_starts_no_more_threads_than_processors(void) {
    gbti_pool pool = gbti_pool_make(GBTI_MAX_THREADS, NULL);
    gbti_limit_threads(&pool, SIZE_MAX / 2);
    CHECK(pool.threads == (size_t)omp_get_num_procs());
}
#endif

int main(void) {
#ifdef GBTI_READS_CGROUPS
    RUN(the_affinity_mask_counts); /* first, since Clang's OpenMP reads the mask only once */
    RUN(version_2_takes_the_tightest_ancestor);
    RUN(version_1_reads_the_cpu_controller_alone);
    RUN(a_container_finds_its_group_at_the_top);
    RUN(missing_or_malformed_files_set_no_limit);
#endif
    RUN(one_thread_inside_a_parallel_region);
    RUN(threads_back_off_only_while_they_lose_time);
#if defined(_OPENMP) && !defined(GBTI_TINY_SIZES)
    RUN(training_starts_no_more_threads_than_processors);
#endif
    return test_status();
}
