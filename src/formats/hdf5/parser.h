/* What the parts of the HDF5 reader share.
 *
 * In a sound file no two structures overlap. So none may be read twice, and together they may not
 * be larger than the file: that ends every cycle, and keeps the work in step with the input. */
#ifndef THAW_FORMATS_HDF5_PARSER_H
#define THAW_FORMATS_HDF5_PARSER_H

#include "base/name_table.h"
#include "formats/hdf5/hdf5.h"

enum { HDF5_MAX_PATH = 1024, ADDRESS_SIZE = 8 };

/* Bytes in memory, taken from the front. Taking too many sets `overrun`, and gives zeros. */
typedef struct span {
    const uint8_t *data;
    size_t size;
    bool overrun;
} span;

span span_take(span *s, size_t size);

/* A little-endian number of at most 8 bytes. */
uint64_t span_number(span *s, size_t size);

/* Takes the four bytes that name a structure, and says whether they are `tag`. */
bool span_tag(span *s, const char *tag);

typedef VEC(const char *) text_list;

struct hdf5_file {
    const file *file;
    uint64_t start, size;
    uint64_t unread; /* How many more bytes of structures there can be. */
    arena memory;
    name_table visited; /* The addresses that have been read. */
    name_table groups;
    VEC(hdf5_dataset) datasets;
    name_table dataset_paths;
    VEC(span) attributes;      /* Their messages, parsed when they are asked for. */
    name_table attribute_keys; /* "PATH\nNAME" */
    text_list heap_texts;
    name_table heap_keys; /* A collection's address, alone or with an object's number. */
};

#define FAIL_DAMAGED(err, what, address)                                                           \
    FAIL((err), THAW_ERROR_MODEL,                                                                  \
         "the HDF5 %s at byte %llu is damaged; copy or download the file again", (what),           \
         (unsigned long long)(address))

/* Reads a structure, or a piece of one, into memory that lasts. */
thaw_status hdf5_read(span *out, hdf5_file *h, uint64_t address, uint64_t size, const char *what,
                      thaw_error *err);

/* Adds a copy of the key to one of the file's tables. */
thaw_status hdf5_remember(hdf5_file *h, name_table *table, const void *key, size_t size,
                          size_t number, thaw_error *err);

/* ---- objects.c ---- */

/* Notes the root group, whose header is at `address`, and all that is below it. */
thaw_status hdf5_read_objects(hdf5_file *h, uint64_t address, thaw_error *err);

/* ---- datasets.c ---- */

typedef struct dataset_messages {
    span space, type, layout;
    uint64_t layout_address;
    bool is_external;
} dataset_messages;

/* False if the dataspace message is damaged or passes thaw's limits. */
bool hdf5_parse_shape(shape *out, span space);

thaw_status hdf5_add_dataset(hdf5_file *h, const char *path, const dataset_messages *messages,
                             thaw_error *err);

/* ---- attributes.c ---- */

thaw_status hdf5_add_attribute(hdf5_file *h, const char *path, span message, thaw_error *err);

#endif
