/* How much memory the process can take before the system kills it. */
#ifndef THAW_SERVER_MEMORY_LIMIT_H
#define THAW_SERVER_MEMORY_LIMIT_H

#include <stdint.h>

/* In bytes: the machine's memory, or the limit of the process's cgroup if that is lower. */
uint64_t memory_limit(void);

#endif
