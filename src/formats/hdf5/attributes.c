/* Attributes that hold text: strings of a fixed length in place, or of any length in one of the
 * global heap's collections. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "formats/hdf5/parser.h"

enum { CLASS_STRING = 3, CLASS_VARIABLE = 9 };
enum { VARIABLE_STRING = 1, VARIABLE_SIZE = 16 };

typedef struct {
    span name, type, space, elements;
} attribute;

static span take_padded(span *s, size_t size, size_t multiple) {
    span padded = span_take(s, size_round_up(size, multiple));
    return span_take(&padded, size);
}

static bool parse_attribute(attribute *out, span s) {
    uint64_t version = span_number(&s, 1);
    span_take(&s, 1);
    size_t name = span_number(&s, 2), type = span_number(&s, 2), space = span_number(&s, 2);
    size_t multiple = version == 1 ? 8 : 1;
    span_take(&s, version == 3 ? 1 : 0); /* The name's character set. */
    out->name = take_padded(&s, name, multiple);
    out->type = take_padded(&s, type, multiple);
    out->space = take_padded(&s, space, multiple);
    out->elements = s;
    return version >= 1 && version <= 3 && name > 0 && !s.overrun;
}

thaw_status hdf5_add_attribute(hdf5_file *h, const char *path, span message, thaw_error *err) {
    attribute a;
    if (!parse_attribute(&a, message))
        return FAIL(err, THAW_ERROR_MODEL,
                    "an attribute of \"/%s\" is damaged; copy or download the file again", path);
    const char *key =
        arena_printf(&h->memory, "%s\n%.*s", path, (int)a.name.size, (const char *)a.name.data);
    if (!key || !name_table_put(&h->attribute_keys, key, strlen(key), h->attributes.count) ||
        !VEC_PUSH(&h->attributes, message))
        return FAIL_MEMORY(err);
    return THAW_OK;
}

static thaw_status add_text(text_list *texts, hdf5_file *h, span bytes, thaw_error *err) {
    const char *text = arena_copy(&h->memory, bytes.data, bytes.size);
    return text && VEC_PUSH(texts, text) ? THAW_OK : FAIL_MEMORY(err);
}

/* ---- The global heap ---- */

static thaw_status read_collection(hdf5_file *h, uint64_t address, thaw_error *err) {
    enum { HEAD_SIZE = 16 };
    span s;
    TRY(hdf5_read(&s, h, address, HEAD_SIZE, "global heap", err));
    if (!span_tag(&s, "GCOL"))
        return FAIL_DAMAGED(err, "global heap", address);
    span_take(&s, 4);
    TRY(hdf5_read(&s, h, address + HEAD_SIZE, span_number(&s, 8) - HEAD_SIZE, "global heap", err));
    while (s.size >= HEAD_SIZE) {
        uint64_t key[2] = {address, span_number(&s, 2)};
        if (key[1] == 0) /* Free space, which comes last. */
            break;
        span_take(&s, 6);
        size_t size = span_number(&s, 8);
        span bytes = take_padded(&s, size, 8);
        if (s.overrun)
            return FAIL_DAMAGED(err, "global heap", address);
        TRY(hdf5_remember(h, &h->heap_keys, key, sizeof key, h->heap_texts.count, err));
        TRY(add_text(&h->heap_texts, h, bytes, err));
    }
    return hdf5_remember(h, &h->heap_keys, &address, sizeof address, 0, err);
}

static thaw_status add_heap_text(text_list *texts, hdf5_file *h, span reference, thaw_error *err) {
    if (span_number(&reference, 4) == 0)
        return VEC_PUSH(texts, "") ? THAW_OK : FAIL_MEMORY(err);
    uint64_t address = span_number(&reference, ADDRESS_SIZE);
    uint64_t key[2] = {address, span_number(&reference, 4)};
    if (name_table_get(&h->heap_keys, (const char *)&address, sizeof address) == NAME_ABSENT)
        TRY(read_collection(h, address, err));
    size_t index = name_table_get(&h->heap_keys, (const char *)key, sizeof key);
    if (index == NAME_ABSENT)
        return FAIL_DAMAGED(err, "global heap", address);
    return VEC_PUSH(texts, h->heap_texts.items[index]) ? THAW_OK : FAIL_MEMORY(err);
}

/* ---- Reading an attribute ---- */

static thaw_status add_texts(text_list *texts, hdf5_file *h, span message, thaw_error *err) {
    attribute a;
    shape s;
    if (!parse_attribute(&a, message) || !hdf5_parse_shape(&s, a.space))
        return FAIL(err, THAW_ERROR_MODEL, "its shape is damaged");
    size_t count = shape_count(&s);
    if (count == 0) /* NumPy takes an empty list for floats. */
        return THAW_OK;
    uint64_t class = span_number(&a.type, 1) & 0xf, bits = span_number(&a.type, 3);
    size_t size = span_number(&a.type, 4);
    bool is_variable =
        class == CLASS_VARIABLE && (bits & 0xf) == VARIABLE_STRING && size == VARIABLE_SIZE;
    if (class != CLASS_STRING && !is_variable)
        return FAIL(err, THAW_ERROR_MODEL, "it holds no text");
    if (size == 0 || size_mul(count, size) > a.elements.size)
        return FAIL(err, THAW_ERROR_MODEL, "it is cut short");
    for (size_t i = 0; i < count; i++) {
        span element = span_take(&a.elements, size);
        TRY(is_variable ? add_heap_text(texts, h, element, err) : add_text(texts, h, element, err));
    }
    return THAW_OK;
}

/* With a negative `part`, the attribute that has just that name. */
static const span *find(const hdf5_file *h, const char *path, const char *name, int part) {
    char key[2 * HDF5_MAX_PATH];
    int size = part < 0 ? snprintf(key, sizeof key, "%s\n%s", path, name)
                        : snprintf(key, sizeof key, "%s\n%s%d", path, name, part);
    if (size < 0 || (size_t)size >= sizeof key)
        return NULL;
    size_t index = name_table_get(&h->attribute_keys, key, (size_t)size);
    return index == NAME_ABSENT ? NULL : &h->attributes.items[index];
}

static thaw_status read_attribute(hdf5_texts *out, text_list *texts, hdf5_file *h, const char *path,
                                  const char *name, thaw_error *err) {
    const span *whole = find(h, path, name, -1), *part;
    if (whole)
        TRY(add_texts(texts, h, *whole, err));
    else if (!find(h, path, name, 0))
        return THAW_OK;
    for (int i = 0; !whole && (part = find(h, path, name, i)) != NULL; i++)
        TRY(add_texts(texts, h, *part, err));
    out->items = arena_copy(&h->memory, texts->items, texts->count * sizeof *texts->items);
    if (!out->items)
        return FAIL_MEMORY(err);
    out->count = texts->count;
    return THAW_OK;
}

thaw_status hdf5_attribute(hdf5_texts *out, hdf5_file *h, const char *path, const char *name,
                           thaw_error *err) {
    *out = (hdf5_texts){0};
    text_list texts = {0};
    thaw_status status = read_attribute(out, &texts, h, path, name, err);
    free(texts.items);
    if (status != THAW_OK)
        error_prefix(err, "%s: attribute %s of \"/%s\"", h->file->path, name, path);
    return status;
}
