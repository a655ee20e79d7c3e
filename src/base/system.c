#define _GNU_SOURCE
#include "base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ASAN
#elif defined(__has_feature) /* clang defines no such macro. */
#if __has_feature(address_sanitizer)
#define HAS_ASAN
#endif
#endif

#if defined(HAS_ASAN)
#include <sanitizer/asan_interface.h>
#endif

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "thaw needs a little-endian 64-bit processor"
#endif

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* The first two numbers in a control file; 0 for any that is missing or "max". */
static void read_numbers(long numbers[2], const char *folder, const char *name) {
    char path[PATH_MAX + 32], line[64];
    numbers[0] = numbers[1] = 0;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return;
    if (fgets(line, sizeof line, stream)) {
        char *rest;
        numbers[0] = strtol(line, &rest, 10);
        numbers[1] = strtol(rest, NULL, 10);
    }
    fclose(stream);
}

/* What one group allows, or 0 for any amount. */
typedef long (*allowance)(const char *folder);

static long allowed_cores(const char *folder) {
    long quota[2], period[2];
    read_numbers(quota, folder, "cpu.max");
    if (quota[0] <= 0) { /* Version 1 keeps the two numbers in two files. */
        read_numbers(quota, folder, "cpu.cfs_quota_us");
        read_numbers(period, folder, "cpu.cfs_period_us");
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (quota[0] - 1) / quota[1] + 1 : 0;
}

static long allowed_memory(const char *folder) {
    long bytes[2];
    read_numbers(bytes, folder, "memory.max");
    if (bytes[0] <= 0)
        read_numbers(bytes, folder, "memory.limit_in_bytes");
    return bytes[0];
}

static long tighter(long amount, long quota) {
    return quota > 0 && (amount == 0 || quota < amount) ? quota : amount;
}

static long group_quota(allowance allowed, const char *root, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", root, group);
    long quota = tighter(0, allowed(folder));
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        quota = tighter(quota, allowed(folder));
    }
    return quota;
}

int system_cgroup_cores(const char *root, const char *group) {
    return (int)group_quota(allowed_cores, root, group);
}

uint64_t system_cgroup_memory(const char *root, const char *group) {
    return (uint64_t)group_quota(allowed_memory, root, group);
}

/* Whether a line of /proc/self/cgroup, which is NUMBER:NAME,...:GROUP, names the controller. */
static bool names_controller(const char *line, const char *controller) {
    const char *at = strchr(line, ':');
    for (size_t size; at && *at && at[1] != '/'; at += size + 1) {
        size = strcspn(at + 1, ",:");
        if (size == strlen(controller) && strncmp(at + 1, controller, size) == 0)
            return true;
    }
    return false;
}

static long own_quota(allowance allowed, const char *controller) {
    FILE *stream = fopen("/proc/self/cgroup", "re");
    if (!stream)
        return 0;
    char old_root[64];
    snprintf(old_root, sizeof old_root, "/sys/fs/cgroup/%s", controller);
    long quota = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, stream);) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            quota = tighter(quota, group_quota(allowed, "/sys/fs/cgroup", group));
        else if (group && names_controller(line, controller))
            quota = tighter(quota, group_quota(allowed, old_root, group));
    }
    fclose(stream);
    return quota;
}

int system_usable_cores(void) {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    return (int)tighter(cores > 0 ? cores : 1, own_quota(allowed_cores, "cpu"));
}

uint64_t system_usable_memory(void) {
    struct sysinfo facts;
    long bytes = sysinfo(&facts) == 0 ? (long)((facts.totalram + facts.totalswap) * facts.mem_unit)
                                      : LONG_MAX;
    return (uint64_t)tighter(bytes, own_quota(allowed_memory, "memory"));
}

bool system_has_crc32c(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("sse4.2");
#elif defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
#else
    return false;
#endif
}

bool system_has_arm_dot_product(void) {
#if defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

typedef struct {
    char text[32];
} proc_path;

/* Without privileges, this is the only way to link to an open file. */
static proc_path path_of_descriptor(int descriptor) {
    proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

int system_open_nameless(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0 || access(path_of_descriptor(descriptor).text, F_OK) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

bool system_name_file(int descriptor, const char *path) {
    return linkat(AT_FDCWD, path_of_descriptor(descriptor).text, AT_FDCWD, path,
                  AT_SYMLINK_FOLLOW) == 0;
}

void system_prefer_huge_pages(void *block, size_t size) {
    const size_t huge = HUGE_PAGE_BYTES;
    size_t before = -(uintptr_t)block % huge;
    if (size >= before + huge)
        madvise((char *)block + before, (size - before) / huge * huge, MADV_HUGEPAGE);
}

void system_forbid(void *bytes, size_t size, bool forbidden) {
#if defined(HAS_ASAN)
    (forbidden ? __asan_poison_memory_region : __asan_unpoison_memory_region)(bytes, size);
#else
    (void)bytes, (void)size, (void)forbidden;
#endif
}

size_t system_guard_bytes(void) {
#if defined(HAS_ASAN)
    return 8;
#else
    return 0;
#endif
}

uint64_t system_flush_denormals(void) {
    uint64_t mode = 0;
#if defined(__x86_64__)
    mode = _mm_getcsr();
    system_restore_float_mode(mode | 0x8040); /* Flush to zero; denormals are zero. */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    system_restore_float_mode(mode | 1u << 24);
#endif
    return mode;
}

void system_restore_float_mode(uint64_t mode) {
#if defined(__x86_64__)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#else
    (void)mode;
#endif
}

void system_pause(void) {
#if defined(__x86_64__)
    _mm_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
