/* How many threads to use when the caller does not say. */

#ifdef _OPENMP
#include <omp.h>
#endif

#if defined(__linux__) && !defined(GBT_NO_STDIO)
#define GBTI_READS_CGROUPS
#include <stdio.h>

#define GBTI_MAX_CGROUP_PATH 1024

/* Reads the integers at the start of a file. `numbers` is unchanged if there is no such file. */
static inline void gbti_read_cgroup_file(const char *folder, const char *name, long long *numbers,
                                         size_t count) {
    char text[GBTI_MAX_CGROUP_PATH + 32];
    FILE *file = snprintf(text, sizeof text, "%s/%s", folder, name) > 0 ? fopen(text, "r") : NULL;
    if (!file) {
        return;
    }
    char *next = fgets(text, sizeof text, file);
    for (size_t i = 0; next && i < count; i++) {
        numbers[i] = strtoll(next, &next, 10);
    }
    (void)fclose(file);
}

/* How many processors one cgroup may keep busy, rounded down. A quota of "max" or -1 means no
 * limit. */
static inline size_t gbti_cgroup_quota(const char *folder, bool version_1) {
    long long times[2] = {0, 0}; /* the quota, and the period that it is for */
    if (version_1) {
        gbti_read_cgroup_file(folder, "cpu.cfs_quota_us", &times[0], 1);
        gbti_read_cgroup_file(folder, "cpu.cfs_period_us", &times[1], 1);
    } else {
        gbti_read_cgroup_file(folder, "cpu.max", times, 2);
    }
    if (times[0] <= 0 || times[1] <= 0) {
        return SIZE_MAX;
    }
    return gbti_max((size_t)(times[0] / times[1]), 1);
}

/* The tightest quota of a group and its ancestors. A container may see only the top of its path. */
static inline size_t gbti_cgroup_branch_quota(const char *root, const char *group, bool version_1) {
    char folder[GBTI_MAX_CGROUP_PATH];
    int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, version_1 ? "/cpu" : "");
    if (top < 0 || (size_t)top + strlen(group) >= sizeof folder) {
        return SIZE_MAX;
    }
    memcpy(folder + top, group, strlen(group) + 1);
    size_t quota = SIZE_MAX;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = '\0';
        quota = gbti_min(quota, gbti_cgroup_quota(folder, version_1));
    }
    return quota;
}

static inline bool gbti_lists_cpu_controller(const char *list) {
    for (const char *name = list; (name = strstr(name, "cpu")) != NULL; name++) {
        if ((name == list || name[-1] == ',') && (name[3] == ',' || name[3] == '\0')) {
            return true;
        }
    }
    return false;
}

/* The processors that this process's quotas allow, or SIZE_MAX. `root` is prefixed to every
 * path. */
static inline size_t gbti_cgroup_processors(const char *root) {
    char line[GBTI_MAX_CGROUP_PATH];
    FILE *file =
        snprintf(line, sizeof line, "%s/proc/self/cgroup", root) > 0 ? fopen(line, "r") : NULL;
    size_t processors = SIZE_MAX;
    if (!file) {
        return processors;
    }
    /* A line is number:controllers:group, and version 2 lists no controllers. */
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *before = strchr(line, ':');
        char *after = before ? strchr(before + 1, ':') : NULL;
        if (!after) {
            continue;
        }
        *after = '\0';
        bool version_1 = before[1] != '\0';
        if (!version_1 || gbti_lists_cpu_controller(before + 1)) {
            processors = gbti_min(processors, gbti_cgroup_branch_quota(root, after + 1, version_1));
        }
    }
    (void)fclose(file);
    return processors;
}
#endif

GBT_API int gbt_default_threads(void) {
    size_t threads = 1;
#ifdef _OPENMP
    /* OpenMP counts the affinity mask's processors, and its own maximum is OMP_NUM_THREADS. */
    if (!omp_in_parallel()) {
        threads = gbti_min((size_t)omp_get_num_procs(), (size_t)omp_get_max_threads());
    }
#endif
#ifdef GBTI_READS_CGROUPS
    if (threads > 1) {
        threads = gbti_min(threads, gbti_cgroup_processors(""));
    }
#endif
    return (int)threads;
}
