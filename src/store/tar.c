/* libarchive reads the tar, and zlib the gzip round it, whose checksum libarchive would ignore. */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <zlib.h>

#include "base/c_locale.h"
#include "store/unpack.h"

#define ARCHIVE_FUNCTIONS(X)                                                                       \
    X(read_new)                                                                                    \
    X(read_support_format_tar)                                                                     \
    X(read_open)                                                                                   \
    X(read_next_header)                                                                            \
    X(read_data) X(read_free) X(entry_pathname) X(entry_filetype) X(entry_hardlink) X(entry_size)

/* Written under a lock, and no more once it is ready. */
static struct {
#define DECLARE(name) __typeof__(archive_##name) *(name);
    ARCHIVE_FUNCTIONS(DECLARE)
    bool ready;
} tar;

static void load_libarchive(void) {
    void *library = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    bool complete = true;
#define LOAD(name)                                                                                 \
    tar.name = (__typeof__(tar.name))dlsym(library, "archive_" #name);                             \
    complete = complete && tar.name;
    ARCHIVE_FUNCTIONS(LOAD)
    tar.ready = complete;
}

/* A failure is not for ever: memory or descriptors may have been short. */
static bool have_libarchive(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!tar.ready)
        load_libarchive();
    bool ready = tar.ready;
    pthread_mutex_unlock(&lock);
    if (!ready)
        shortage_note_errno();
    return ready;
}

bool tar_holds_folder(const char *path) {
    enum { MAGIC_AT = 257 };
    char head[512];
    gzFile stream = gzopen(path, "rbe");
    int got = stream ? gzread(stream, head, sizeof head) : -1;
    if (got < 0)
        shortage_note_errno();
    bool found = got == sizeof head && (memcmp(head + MAGIC_AT, "ustar", 6) == 0 ||
                                        memcmp(head + MAGIC_AT, "ustar  ", 8) == 0);
    gzclose(stream);
    return found;
}

typedef struct tar_source {
    gzFile stream;
    uint64_t left; /* Bounds what is skipped, too. */
    char chunk[32 * 1024];
} tar_source;

static la_ssize_t read_chunk(struct archive *reader, void *context, const void **out) {
    (void)reader;
    tar_source *source = context;
    int got = gzread(source->stream, source->chunk, sizeof source->chunk), fault;
    gzerror(source->stream, &fault);
    *out = source->chunk;
    if (fault != Z_OK || got < 0 || (uint64_t)got > source->left)
        return -1;
    source->left -= (uint64_t)got;
    return got;
}

static thaw_status read_entry(size_t *got, void *reader, void *into, size_t size, thaw_error *err) {
    la_ssize_t count = tar.read_data(reader, into, size);
    *got = count > 0 ? (size_t)count : 0;
    return count < 0 ? unpack_fail_damaged(err) : THAW_OK;
}

static entry_kind kind_of(struct archive_entry *entry) {
    if (tar.entry_filetype(entry) == AE_IFDIR)
        return ENTRY_FOLDER;
    return tar.entry_filetype(entry) == AE_IFREG && !tar.entry_hardlink(entry) ? ENTRY_FILE
                                                                               : ENTRY_OTHER;
}

/* libarchive turns names into the locale's encoding. In C's, they come as they are, with a warning.
 */
static int next_header(struct archive_entry **entry, struct archive *reader) {
    locale_t before = c_locale_enter();
    int outcome = tar.read_next_header(reader, entry);
    c_locale_leave(before);
    return outcome;
}

static thaw_status unpack_all(unpacking *u, struct archive *reader, tar_source *source,
                              thaw_error *err) {
    if (tar.read_support_format_tar(reader) != ARCHIVE_OK ||
        tar.read_open(reader, source, NULL, read_chunk, NULL) != ARCHIVE_OK)
        return unpack_fail_damaged(err);
    struct archive_entry *entry;
    for (int outcome; (outcome = next_header(&entry, reader)) != ARCHIVE_EOF;) {
        bool is_read = outcome == ARCHIVE_OK || outcome == ARCHIVE_WARN;
        const char *name = is_read ? tar.entry_pathname(entry) : NULL;
        if (!name)
            return unpack_fail_damaged(err);
        uint64_t size = (uint64_t)tar.entry_size(entry);
        TRY(unpack_entry(u, &(packed_entry){name, kind_of(entry), read_entry, reader, size}, err));
    }
    const void *rest;
    la_ssize_t got;
    while ((got = read_chunk(reader, source, &rest)) > 0) /* The checksum comes last. */
        continue;
    return got == 0 ? THAW_OK : unpack_fail_damaged(err);
}

thaw_status tar_unpack(unpacking *u, const char *path, thaw_error *err) {
    if (!have_libarchive())
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "reading tar archives needs libarchive.so.13; install it (Debian and Ubuntu: "
                    "libarchive13), or unpack the archive yourself");
    tar_source source = {gzopen(path, "rbe"), 2 * u->limit};
    if (!source.stream)
        return FAIL_ERRNO(err, "cannot open it");
    struct archive *reader = tar.read_new();
    thaw_status status = reader ? unpack_all(u, reader, &source, err) : FAIL_MEMORY(err);
    tar.read_free(reader);
    gzclose(source.stream);
    return status;
}
