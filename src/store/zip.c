#include <string.h>
#include <sys/stat.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/zip_file.h"
#include "store/unpack.h"

/* Some Windows programs part folders with backslashes. */
static thaw_status open_zip(zip_file *out, const char *path, thaw_error *err) {
    TRY(zip_open(out, path, err));
    for (size_t i = 0; i < out->entries.count; i++)
        for (char *c = out->entries.items[i].name; (c = strchr(c, '\\'));)
            *c = '/';
    return THAW_OK;
}

static bool starts_as_zip(const char *path) {
    file *f;
    char magic[4];
    bool found = file_open(&f, path, NULL) == THAW_OK &&
                 file_read(f, 0, magic, sizeof magic, NULL) == THAW_OK &&
                 memcmp(magic, "PK\3\4", sizeof magic) == 0;
    file_close(f);
    return found;
}

/* What an entry's name says of the zip. The strongest sign counts. */
typedef enum sign { NO_SIGN, OF_OTHER_PROGRAM, OF_FOLDER, OF_KERAS } sign;

static sign sign_of(const char *name) {
    static const struct {
        const char *pattern;
        sign sign;
    } signs[] = {{"model.weights.*", OF_KERAS}, {"*.index", OF_FOLDER},
                 {"*.pb", OF_FOLDER},           {"*.safetensors", OF_FOLDER},
                 {"*.h5", OF_FOLDER},           {"*/data.pkl", OF_OTHER_PROGRAM},
                 {"*.pt", OF_OTHER_PROGRAM},    {"*.params", OF_OTHER_PROGRAM},
                 {"*.npy", OF_OTHER_PROGRAM}};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (glob_matches(signs[i].pattern, name))
            return signs[i].sign;
    return NO_SIGN;
}

/* A damaged zip passes, so that unpacking it says so. */
bool zip_holds_folder(const char *path) {
    if (!starts_as_zip(path))
        return false;
    zip_file zip;
    sign strongest = NO_SIGN;
    if (open_zip(&zip, path, NULL) == THAW_OK)
        for (size_t i = 0; i < zip.entries.count; i++)
            strongest = (sign)size_max(strongest, sign_of(zip.entries.items[i].name));
    zip_close(&zip);
    return strongest == NO_SIGN || strongest == OF_FOLDER;
}

static thaw_status read_entry(size_t *got, void *reader, void *into, size_t size, thaw_error *err) {
    return zip_read(got, reader, into, size, err);
}

static entry_kind kind_of(const zip_entry *e) {
    unsigned type = e->mode & S_IFMT;
    if (type == S_IFDIR || glob_matches("*/", e->name))
        return ENTRY_FOLDER;
    return type == 0 || type == S_IFREG ? ENTRY_FILE : ENTRY_OTHER;
}

static thaw_status unpack_one(unpacking *u, const zip_file *zip, const zip_entry *e,
                              thaw_error *err) {
    if (e->is_encrypted || (e->method != ZIP_STORED && e->method != ZIP_DEFLATED))
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "\"%.200s\" is %s; unpack the archive yourself",
                    e->name, e->is_encrypted ? "encrypted" : "neither stored nor deflated");
    zip_reader *reader;
    TRY(zip_reader_create(&reader, zip, e, err));
    packed_entry entry = {e->name, kind_of(e), read_entry, reader, e->size};
    thaw_status status = unpack_entry(u, &entry, err);
    zip_reader_free(reader);
    return status;
}

thaw_status zip_unpack(unpacking *u, const char *path, thaw_error *err) {
    zip_file zip;
    thaw_status status = open_zip(&zip, path, err);
    for (size_t i = 0; status == THAW_OK && i < zip.entries.count; i++)
        status = unpack_one(u, &zip, &zip.entries.items[i], err);
    zip_close(&zip);
    return status;
}
