#include "formats/hdf5/hdf5.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "formats/hdf5/parser.h"

static const char magic[8] = "\x89HDF\r\n\x1a\n";

bool hdf5_looks_like(const void *head, size_t size) {
    return size >= sizeof magic && memcmp(head, magic, sizeof magic) == 0;
}

static thaw_status read_superblock(uint64_t *root, hdf5_file *h, thaw_error *err) {
    enum { FIXED_SIZE = 24, ADDRESSES_SIZE = 6 * ADDRESS_SIZE };
    span s;
    TRY(hdf5_read(&s, h, 0, FIXED_SIZE, "superblock", err));
    if (!hdf5_looks_like(s.data, s.size))
        return FAIL_DAMAGED(err, "superblock", 0);
    span_take(&s, sizeof magic);
    unsigned version = (unsigned)span_number(&s, 1);
    if (version > 1)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "thaw does not read an HDF5 superblock of version %u; save the model again "
                    "with Keras, or with h5py's default libver",
                    version);
    span_take(&s, 4);
    if (span_number(&s, 2) != (ADDRESS_SIZE << 8 | ADDRESS_SIZE))
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "thaw reads only HDF5 with 8-byte addresses");

    TRY(hdf5_read(&s, h, FIXED_SIZE + 4 * version, ADDRESSES_SIZE, "superblock", err));
    if (span_number(&s, ADDRESS_SIZE) != 0) /* The base of all addresses. */
        return FAIL_DAMAGED(err, "superblock", 0);
    span_take(&s, ADDRESS_SIZE);
    uint64_t end = span_number(&s, ADDRESS_SIZE);
    if (end > h->size)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the HDF5 file is cut short: it has %llu of %llu bytes; copy or download it "
                    "again",
                    (unsigned long long)h->size, (unsigned long long)end);
    span_take(&s, 2 * (size_t)ADDRESS_SIZE);
    *root = span_number(&s, ADDRESS_SIZE);
    return THAW_OK;
}

static thaw_status read_structure(hdf5_file *h, thaw_error *err) {
    if (size_add(h->start, h->size) > h->file->size)
        return FAIL(err, THAW_ERROR_MODEL, "the file is cut short; copy or download it again");
    uint64_t root;
    TRY(read_superblock(&root, h, err));
    return hdf5_read_objects(h, root, err);
}

thaw_status hdf5_open(hdf5_file **out, const file *f, uint64_t start, uint64_t size,
                      thaw_error *err) {
    *out = NULL;
    hdf5_file *h = malloc(sizeof *h);
    if (!h)
        return FAIL_MEMORY(err);
    *h = (hdf5_file){.file = f, .start = start, .size = size, .unread = size};
    thaw_status status = error_at(read_structure(h, err), err, f->path);
    if (status == THAW_OK)
        *out = h;
    else
        hdf5_close(h);
    return status;
}

void hdf5_close(hdf5_file *h) {
    if (!h)
        return;
    name_table_free(&h->visited);
    name_table_free(&h->groups);
    name_table_free(&h->dataset_paths);
    name_table_free(&h->attribute_keys);
    name_table_free(&h->heap_keys);
    free(h->datasets.items);
    free(h->attributes.items);
    free(h->heap_texts.items);
    arena_free(&h->memory);
    free(h);
}

const hdf5_dataset *hdf5_datasets(const hdf5_file *h, size_t *count) {
    *count = h->datasets.count;
    return h->datasets.items;
}

const hdf5_dataset *hdf5_find(const hdf5_file *h, const char *path) {
    size_t index = name_table_get(&h->dataset_paths, path, strlen(path));
    return index == NAME_ABSENT ? NULL : &h->datasets.items[index];
}

thaw_status hdf5_check(const hdf5_file *h, const hdf5_dataset *dataset, thaw_error *err) {
    if (!dataset->refusal)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "%s: dataset \"%s\" %s, which thaw does not read; load the model in Keras and save "
                "it again",
                h->file->path, dataset->weight.name, dataset->refusal);
}

bool hdf5_has_group(const hdf5_file *h, const char *path) {
    return name_table_get(&h->groups, path, strlen(path)) != NAME_ABSENT;
}
