#include "core/base/system.h"

#include "core/base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { KERNEL_FILE_BYTES = 4096 };

/* An unreadable file reads as empty, which stands for no limit. */
static void read_kernel_file(const char *root, const char *path, char text[KERNEL_FILE_BYTES]) {
    char full[2 * PATH_MAX];
    snprintf(full, sizeof full, "%s%s", root, path);
    int file = open(full, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, KERNEL_FILE_BYTES - 1);
    text[CT_MAX(size, 0)] = '\0';
    if (file >= 0)
        close(file);
}

/* This process's group: the line for `controller` in version 1, or "" in version 2. */
static bool find_cgroup(const char *root, const char *controller, char group[KERNEL_FILE_BYTES]) {
    char lines[KERNEL_FILE_BYTES], *rest;
    read_kernel_file(root, "/proc/self/cgroup", lines);
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *names = strchr(line, ':');
        char *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        for (const char *name; (name = strsep(&names, ","));) {
            if (strcmp(name, controller) == 0) {
                snprintf(group, KERNEL_FILE_BYTES, "%s", path);
                return true;
            }
        }
    }
    return false;
}

typedef double limit_reader(const char *folder);

/* The tightest limit on the way from this process's group up to the root; 0 if there is none. */
static double cgroup_limit(const char *root, const char *controller, limit_reader *read_limit) {
    char group[KERNEL_FILE_BYTES], folder[PATH_MAX + KERNEL_FILE_BYTES];
    double tightest = 0;
    if (!find_cgroup(root, controller, group))
        return 0;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controller, group);
        double limit = read_limit(folder);
        if (limit > 0 && (tightest == 0 || limit < tightest))
            tightest = limit;
    }
    return tightest;
}

/* The number at `position` on the file's line; 0 for "max" or a missing file. */
static double read_number(const char *folder, const char *name, int position) {
    char text[KERNEL_FILE_BYTES], *next = text;
    read_kernel_file(folder, name, text);
    long long number = 0;
    for (int i = 0; i <= position; i++)
        number = strtoll(next, &next, 10);
    return (double)number;
}

static double cores_v1(const char *folder) {
    double period = read_number(folder, "/cpu.cfs_period_us", 0);
    return period > 0 ? read_number(folder, "/cpu.cfs_quota_us", 0) / period : 0;
}

static double cores_v2(const char *folder) {
    double period = read_number(folder, "/cpu.max", 1);
    return period > 0 ? read_number(folder, "/cpu.max", 0) / period : 0;
}

static double within(double amount, double limit) {
    return limit > 0 && limit < amount ? limit : amount;
}

/* The sum of the named lines of the group's memory.stat. `names` ends with NULL. */
static double read_statistics(const char *folder, const char *const *names) {
    char text[KERNEL_FILE_BYTES], *rest;
    double sum = 0;
    read_kernel_file(folder, "/memory.stat", text);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = strsep(&line, " ");
        for (const char *const *wanted = names; *wanted && line; wanted++)
            if (strcmp(name, *wanted) == 0)
                sum += (double)strtoll(line, NULL, 10);
    }
    return sum;
}

/* What is left below `limit`. Caches that the kernel drops when it must are not use; files in
 * tmpfs are, and it does not count them among these. A full group has 1 byte, as 0 is no limit. */
static double memory_left(const char *folder, double limit, const char *usage_file,
                          const char *const *caches) {
    if (limit <= 0)
        return 0;
    double used = read_number(folder, usage_file, 0) - read_statistics(folder, caches);
    return CT_MAX(limit - CT_MAX(used, 0), 1);
}

static double memory_v1(const char *folder) {
    return memory_left(folder, read_number(folder, "/memory.limit_in_bytes", 0),
                       "/memory.usage_in_bytes",
                       (const char *[]){"total_active_file", "total_inactive_file", NULL});
}

/* Past memory.high a group is not killed, but slowed to a crawl. */
static double memory_v2(const char *folder) {
    double max = read_number(folder, "/memory.max", 0);
    double high = read_number(folder, "/memory.high", 0);
    return memory_left(folder, max > 0 ? within(max, high) : high, "/memory.current",
                       (const char *[]){"active_file", "inactive_file", "slab_reclaimable", NULL});
}

double ct_cgroup_cores(const char *root) {
    double limit = cgroup_limit(root, "cpu", cores_v1);
    return limit > 0 ? limit : cgroup_limit(root, "", cores_v2);
}

double ct_cgroup_memory(const char *root) {
    double limit = cgroup_limit(root, "memory", memory_v1);
    return limit > 0 ? limit : cgroup_limit(root, "", memory_v2);
}

int ct_usable_cores(void) {
    cpu_set_t set;
    long cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                             : sysconf(_SC_NPROCESSORS_ONLN);
    return CT_MAX((int)(within((double)cores, ct_cgroup_cores("")) + 0.99), 1);
}

size_t ct_usable_memory(void) {
    static const char label[] = "MemAvailable:";
    char text[KERNEL_FILE_BYTES];
    read_kernel_file("", "/proc/meminfo", text);
    const char *line = strstr(text, label);
    double bytes = line ? 1024.0 * (double)strtoll(line + strlen(label), NULL, 10)
                        : (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        bytes = within(bytes, (double)address_space.rlim_cur);
    return (size_t)within(bytes, ct_cgroup_memory(""));
}

double ct_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
