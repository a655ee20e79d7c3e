/* The walk from the root group. An object is a header of messages; a group's members are in a
 * B-tree with their names in a local heap or, once a name is not ASCII, in link messages. */
#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/parser.h"

enum {
    MESSAGE_DATASPACE = 0x01,
    MESSAGE_LINK_INFO = 0x02,
    MESSAGE_DATATYPE = 0x03,
    MESSAGE_LINK = 0x06,
    MESSAGE_EXTERNAL_FILES = 0x07,
    MESSAGE_LAYOUT = 0x08,
    MESSAGE_ATTRIBUTE = 0x0c,
    MESSAGE_CONTINUATION = 0x10,
    MESSAGE_SYMBOL_TABLE = 0x11
};
enum { MESSAGE_IS_SHARED = 2 };

#define NO_ADDRESS UINT64_MAX

typedef struct {
    const char *path;
    uint64_t address;
} object;

typedef struct {
    uint64_t address, size;
} header_block;

typedef struct {
    hdf5_file *h;
    thaw_error *err;
    VEC(object) objects; /* All that were found so far. */

    /* Of the object in hand: */
    const char *path;
    VEC(header_block) blocks;
    dataset_messages dataset;
} walk;

static thaw_status refuse(const walk *w, const char *what) {
    return FAIL(w->err, THAW_ERROR_UNSUPPORTED,
                "\"/%s\" has %s, which thaw does not read; load the model in Keras and save it "
                "again",
                w->path, what);
}

static thaw_status add_member(walk *w, span name, uint64_t address) {
    if (name.size == 0)
        return FAIL_DAMAGED(w->err, "name of the object", address);
    if (strlen(w->path) + 1 + name.size >= HDF5_MAX_PATH)
        return refuse(w, "a member with a very long path");
    const char *path = arena_printf(&w->h->memory, "%s%s%.*s", w->path, *w->path ? "/" : "",
                                    (int)name.size, (const char *)name.data);
    return path && VEC_PUSH(&w->objects, (object){path, address}) ? THAW_OK : FAIL_MEMORY(w->err);
}

/* ---- Groups with a symbol table ---- */

static thaw_status read_local_heap(span *names, walk *w, uint64_t address) {
    span s;
    TRY(hdf5_read(&s, w->h, address, 32, "local heap", w->err));
    if (!span_tag(&s, "HEAP"))
        return FAIL_DAMAGED(w->err, "local heap", address);
    span_take(&s, 4);
    uint64_t size = span_number(&s, 8);
    span_take(&s, 8);
    return hdf5_read(names, w->h, span_number(&s, ADDRESS_SIZE), size, "local heap", w->err);
}

/* Empty if no name starts there. */
static span name_at(span names, uint64_t offset) {
    span_take(&names, offset);
    const uint8_t *end = names.size > 0 ? memchr(names.data, 0, names.size) : NULL;
    return span_take(&names, end ? (size_t)(end - names.data) : 0);
}

static thaw_status read_symbols(walk *w, uint64_t address, span names) {
    enum { HEAD_SIZE = 8, ENTRY_SIZE = 40 };
    span s;
    TRY(hdf5_read(&s, w->h, address, HEAD_SIZE, "symbol table", w->err));
    if (!span_tag(&s, "SNOD"))
        return FAIL_DAMAGED(w->err, "symbol table", address);
    span_take(&s, 2);
    uint64_t count = span_number(&s, 2);
    TRY(hdf5_read(&s, w->h, address + HEAD_SIZE, count * ENTRY_SIZE, "symbol table", w->err));
    while (s.size > 0) {
        span entry = span_take(&s, ENTRY_SIZE);
        span name = name_at(names, span_number(&entry, 8));
        uint64_t header = span_number(&entry, ADDRESS_SIZE);
        if (header == NO_ADDRESS)
            return refuse(w, "a soft link");
        TRY(add_member(w, name, header));
    }
    return THAW_OK;
}

/* Levels fall on the way down, and fit in a byte, which bounds the recursion. */
static thaw_status read_tree(walk *w, uint64_t address, uint64_t above, span names) {
    enum { HEAD_SIZE = 24, KEY_SIZE = 8 };
    span s;
    TRY(hdf5_read(&s, w->h, address, HEAD_SIZE, "B-tree", w->err));
    bool is_of_group = span_tag(&s, "TREE") && span_number(&s, 1) == 0;
    uint64_t level = span_number(&s, 1), count = span_number(&s, 2);
    if (!is_of_group || level >= above)
        return FAIL_DAMAGED(w->err, "B-tree", address);
    TRY(hdf5_read(&s, w->h, address + HEAD_SIZE, count * (KEY_SIZE + ADDRESS_SIZE), "B-tree",
                  w->err));
    while (s.size > 0) {
        span_take(&s, KEY_SIZE);
        uint64_t child = span_number(&s, ADDRESS_SIZE);
        TRY(level > 0 ? read_tree(w, child, level, names) : read_symbols(w, child, names));
    }
    return THAW_OK;
}

static thaw_status note_group(walk *w) {
    return name_table_put(&w->h->groups, w->path, strlen(w->path), 0) ? THAW_OK
                                                                      : FAIL_MEMORY(w->err);
}

static thaw_status read_symbol_table(walk *w, span message) {
    uint64_t tree = span_number(&message, ADDRESS_SIZE);
    span names;
    TRY(read_local_heap(&names, w, span_number(&message, ADDRESS_SIZE)));
    TRY(read_tree(w, tree, UINT8_MAX + 1, names));
    return note_group(w);
}

/* ---- Groups with links ---- */

static thaw_status read_link_info(walk *w, span message) {
    span_take(&message, 1);
    bool tracks_order = span_number(&message, 1) & 1;
    span_take(&message, tracks_order ? 8 : 0);
    if (span_number(&message, ADDRESS_SIZE) != NO_ADDRESS)
        return refuse(w, "its members in a fractal heap (names that are not ASCII cause that)");
    return note_group(w);
}

static thaw_status read_link(walk *w, span message) {
    enum { LENGTH_SIZE = 3, HAS_ORDER = 4, HAS_KIND = 8, HAS_CHARSET = 16 };
    span_take(&message, 1);
    uint64_t flags = span_number(&message, 1);
    if ((flags & HAS_KIND) && span_number(&message, 1) != 0)
        return refuse(w, "a soft or external link");
    span_take(&message, (flags & HAS_ORDER ? 8 : 0) + (flags & HAS_CHARSET ? 1 : 0));
    span name = span_take(&message, span_number(&message, (size_t)1 << (flags & LENGTH_SIZE)));
    return add_member(w, name, span_number(&message, ADDRESS_SIZE));
}

/* ---- Headers ---- */

static thaw_status add_block(walk *w, uint64_t address, uint64_t size) {
    return VEC_PUSH(&w->blocks, (header_block){address, size}) ? THAW_OK : FAIL_MEMORY(w->err);
}

static thaw_status read_message(walk *w, uint64_t kind, span message, uint64_t address) {
    switch (kind) {
    case MESSAGE_DATASPACE:
        w->dataset.space = message;
        return THAW_OK;
    case MESSAGE_DATATYPE:
        w->dataset.type = message;
        return THAW_OK;
    case MESSAGE_LAYOUT:
        w->dataset.layout = message;
        w->dataset.layout_address = address;
        return THAW_OK;
    case MESSAGE_EXTERNAL_FILES:
        w->dataset.is_external = true;
        return THAW_OK;
    case MESSAGE_ATTRIBUTE:
        return hdf5_add_attribute(w->h, w->path, message, w->err);
    case MESSAGE_SYMBOL_TABLE:
        return read_symbol_table(w, message);
    case MESSAGE_LINK_INFO:
        return read_link_info(w, message);
    case MESSAGE_LINK:
        return read_link(w, message);
    case MESSAGE_CONTINUATION:
        address = span_number(&message, ADDRESS_SIZE);
        return add_block(w, address, span_number(&message, 8));
    default: /* Times, fill values and the like. */
        return THAW_OK;
    }
}

static thaw_status read_block(walk *w, header_block block) {
    enum { HEAD_SIZE = 8 };
    span s;
    TRY(hdf5_read(&s, w->h, block.address, block.size, "object header", w->err));
    while (s.size >= HEAD_SIZE) {
        uint64_t kind = span_number(&s, 2), size = span_number(&s, 2), flags = span_number(&s, 4);
        uint64_t address = block.address + block.size - s.size;
        span message = span_take(&s, size);
        if (s.overrun)
            return FAIL_DAMAGED(w->err, "object header", block.address);
        if (flags & MESSAGE_IS_SHARED)
            return refuse(w, "a shared message, such as a named type");
        TRY(read_message(w, kind, message, address));
    }
    return THAW_OK;
}

static thaw_status read_object(walk *w, object o) {
    enum { PREFIX_SIZE = 16 };
    w->path = o.path;
    w->blocks.count = 0;
    w->dataset = (dataset_messages){0};
    span s;
    TRY(hdf5_read(&s, w->h, o.address, PREFIX_SIZE, "object header", w->err));
    span tagged = s;
    if (span_tag(&tagged, "OHDR"))
        return refuse(w, "an object header of version 2 (from h5py's libver or track_order)");
    if (span_number(&s, 1) != 1)
        return FAIL_DAMAGED(w->err, "object header", o.address);
    span_take(&s, 7);
    TRY(add_block(w, o.address + PREFIX_SIZE, span_number(&s, 4)));
    for (size_t i = 0; i < w->blocks.count; i++)
        TRY(read_block(w, w->blocks.items[i]));
    return w->dataset.layout.data ? hdf5_add_dataset(w->h, o.path, &w->dataset, w->err) : THAW_OK;
}

thaw_status hdf5_read_objects(hdf5_file *h, uint64_t address, thaw_error *err) {
    walk w = {.h = h, .err = err};
    thaw_status status = read_object(&w, (object){"", address});
    for (size_t i = 0; status == THAW_OK && i < w.objects.count; i++)
        status = read_object(&w, w.objects.items[i]);
    free(w.objects.items);
    free(w.blocks.items);
    return status;
}
