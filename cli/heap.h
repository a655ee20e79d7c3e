/* The command's own memory. Unlike the library, it may end the process when there is none. */
#ifndef THAW_CLI_HEAP_H
#define THAW_CLI_HEAP_H

#include <stddef.h>
#include <stdint.h>

/* As realloc(), for `count` items, and never NULL. */
void *resize(void *items, size_t count, size_t item_size);

/* Adds a NUL after the copy. */
char *duplicate(const char *bytes, size_t size);

/* The most that the process has had resident, in bytes; 0 if the system does not say. */
uint64_t peak_resident_bytes(void);

#endif
