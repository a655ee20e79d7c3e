#include "heap.h"

#include <malloc.h>

void heap_configure(void) {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}

void heap_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
