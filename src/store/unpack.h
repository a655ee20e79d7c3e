/* Writing an archive's entries into an empty folder. Only plain files and folders are ever made, so
 * a name without ".." cannot lead out of it. */
#ifndef THAW_STORE_UNPACK_H
#define THAW_STORE_UNPACK_H

#include "base/checked.h"
#include "base/path.h"
#include "base/reporter.h"
#include "base/shortage.h"

/* An archive may unpack to this much. Weights hardly shrink, and a graph's text some 30 times. */
static inline uint64_t unpack_limit(uint64_t packed_size) {
    return size_add(64000000, size_mul(packed_size, 100));
}

typedef struct unpacking {
    const char *folder;
    const reporter *reporter;
    uint64_t limit, used; /* Bytes. */
} unpacking;

typedef enum entry_kind { ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER } entry_kind;

typedef struct packed_entry {
    const char *name;
    entry_kind kind;
    /* `*got` is 0 at the end. */
    thaw_status (*read)(size_t *got, void *source, void *into, size_t size, thaw_error *err);
    void *source;
    uint64_t stated_size; /* 0 if unknown. It is believed only to refuse the entry early. */
} packed_entry;

thaw_status unpack_entry(unpacking *u, const packed_entry *entry, thaw_error *err);

static inline thaw_status unpack_fail_damaged(thaw_error *err) {
    shortage_note_errno();
    return FAIL(err, THAW_ERROR_MODEL,
                "the archive is damaged or cut short; copy or download it again");
}

/* False also for the zips that are themselves a model's file, as those of Keras and PyTorch are. */
bool zip_holds_folder(const char *path);
thaw_status zip_unpack(unpacking *u, const char *path, thaw_error *err);

/* Gzipped or not. */
bool tar_holds_folder(const char *path);
thaw_status tar_unpack(unpacking *u, const char *path, thaw_error *err);

#endif
