#include "memory_limit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file that is missing, or says "max", sets no limit. */
static uint64_t lower_by_file(uint64_t limit, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return limit;
    char line[32];
    uint64_t bytes = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return bytes > 0 && bytes < limit ? bytes : limit;
}

/* The limits of a group's ancestors hold too. Uses `group` up. */
static uint64_t lower_by_group(uint64_t limit, const char *root, char *group, const char *name) {
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX + 64];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        limit = lower_by_file(limit, path);
    }
    return limit;
}

uint64_t memory_limit(void) {
    uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            limit = lower_by_group(limit, "/sys/fs/cgroup", group, "memory.max");
        else if (group && strstr(line, ":memory:"))
            limit = lower_by_group(limit, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    fclose(groups);
    return limit;
}
