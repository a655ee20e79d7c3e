/* What depends on the operating system or the processor. */
#ifndef THAW_BASE_SYSTEM_H
#define THAW_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Seconds on a clock that only goes forward. */
double system_seconds(void);

/* The cores that the CPU set and the cgroup quota allow; at least 1. */
int system_usable_cores(void);

/* The quota in whole cores, rounded up, or 0 for none: the least of group `group` and its
 * ancestors in the cgroup file system at `root`. */
int system_cgroup_cores(const char *root, const char *group);

/* The bytes of memory and swap that the machine has, or the cgroup's limit if that is less. */
uint64_t system_usable_memory(void);

/* The limit in bytes, or 0 for none; as system_cgroup_cores(). */
uint64_t system_cgroup_memory(const char *root, const char *group);

bool system_has_crc32c(void);
bool system_has_arm_dot_product(void);

/* Opens a file for writing in `folder` that has no name, and so goes when it is closed, however the
 * process ends. Gives -1 where the system or the file system cannot do that. */
int system_open_nameless(const char *folder);

/* Gives such a file a name. As link(), it fails with EEXIST rather than replace a file. */
bool system_name_file(int descriptor, const char *path);

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* A hint for large blocks: 340 MB of weights are 83,000 small pages, or 162 huge ones. */
void system_prefer_huge_pages(void *block, size_t size);

/* Under AddressSanitizer, makes any use of these bytes of a block an error, or no longer one. */
void system_forbid(void *bytes, size_t size, bool forbidden);

/* The gap to leave between pieces of a block, so that it can be forbidden. Otherwise 0. */
size_t system_guard_bytes(void);

/* Makes this thread treat denormal floats as zero: they are slow, and softmax tails are full of
 * them. Returns the mode to restore, since the thread may belong to a JVM. */
uint64_t system_flush_denormals(void);
void system_restore_float_mode(uint64_t mode);

/* One turn of a spin-wait. */
void system_pause(void);

#endif
