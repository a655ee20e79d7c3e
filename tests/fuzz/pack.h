/* A fuzzer's input is one string of bytes, and a model is often a folder. So an input is a pack of
 * files: each is a line "@@@ NAME", after a line break, and then its bytes. */
#ifndef THAW_TESTS_FUZZ_PACK_H
#define THAW_TESTS_FUZZ_PACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PACK_MAX_FILES = 24 };

typedef struct packed_file {
    char name[128]; /* A relative path that stays in its folder. */
    const char *bytes;
    size_t size;
} packed_file;

typedef struct pack {
    packed_file files[PACK_MAX_FILES];
    size_t count;
} pack;

/* The files borrow their bytes from `data`. False if there are none, or a name is not plain. */
bool pack_parse(pack *out, const uint8_t *data, size_t size);

/* The file of that name, or NULL. */
const packed_file *pack_find(const pack *p, const char *name);

#endif
