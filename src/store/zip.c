#include <string.h>
#include <sys/stat.h>
#include <unzip.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/file.h"
#include "store/unpack.h"

enum { MADE_ON_UNIX = 3, ENCRYPTED = 1 };

/* Some Windows programs part folders with backslashes. */
static bool describe(unz_file_info64 *out, path_buffer name, unzFile zip) {
    if (unzGetCurrentFileInfo64(zip, out, name, sizeof(path_buffer), NULL, 0, NULL, 0) != UNZ_OK ||
        out->size_filename >= sizeof(path_buffer))
        return false;
    for (char *c = name; (c = strchr(c, '\\'));)
        *c = '/';
    return true;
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
    unzFile zip = unzOpen64(path);
    if (!zip)
        return true;
    sign strongest = NO_SIGN;
    unz_file_info64 facts;
    path_buffer name;
    for (int at = unzGoToFirstFile(zip); at == UNZ_OK && describe(&facts, name, zip);
         at = unzGoToNextFile(zip))
        strongest = (sign)size_max(strongest, sign_of(name));
    unzClose(zip);
    return strongest == NO_SIGN || strongest == OF_FOLDER;
}

typedef struct zip_source {
    unzFile zip;
    uint64_t left;
} zip_source;

/* minizip checks the CRC only of an entry that was read to its stated size. */
static ssize_t read_entry(void *context, void *into, size_t size) {
    zip_source *source = context;
    int got = unzReadCurrentFile(source->zip, into, (unsigned)size);
    source->left -= got > 0 ? (uint64_t)got : 0;
    return got == 0 && source->left > 0 ? -1 : got;
}

static entry_kind kind_of(const unz_file_info64 *facts, const char *name) {
    unsigned long type =
        facts->version >> 8 == MADE_ON_UNIX ? facts->external_fa >> 16 & S_IFMT : 0;
    if (type == S_IFDIR || glob_matches("*/", name))
        return ENTRY_FOLDER;
    return type == 0 || type == S_IFREG ? ENTRY_FILE : ENTRY_OTHER;
}

static thaw_status unpack_current(unpacking *u, unzFile zip, thaw_error *err) {
    unz_file_info64 facts;
    path_buffer name;
    if (!describe(&facts, name, zip))
        return unpack_fail_damaged(err);
    if ((facts.flag & ENCRYPTED) ||
        (facts.compression_method != 0 && facts.compression_method != Z_DEFLATED))
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "\"%.200s\" is %s; unpack the archive yourself",
                    name, facts.flag & ENCRYPTED ? "encrypted" : "neither stored nor deflated");
    if (unzOpenCurrentFile(zip) != UNZ_OK)
        return unpack_fail_damaged(err);
    zip_source source = {zip, facts.uncompressed_size};
    packed_entry entry = {name, kind_of(&facts, name), read_entry, &source,
                          facts.uncompressed_size};
    thaw_status status = unpack_entry(u, &entry, err);
    bool sound = unzCloseCurrentFile(zip) == UNZ_OK;
    return status != THAW_OK || sound ? status : unpack_fail_damaged(err);
}

static thaw_status unpack_all(unpacking *u, unzFile zip, thaw_error *err) {
    int at = unzGoToFirstFile(zip);
    for (; at == UNZ_OK; at = unzGoToNextFile(zip))
        TRY(unpack_current(u, zip, err));
    return at == UNZ_END_OF_LIST_OF_FILE ? THAW_OK : unpack_fail_damaged(err);
}

thaw_status zip_unpack(unpacking *u, const char *path, thaw_error *err) {
    unzFile zip = unzOpen64(path);
    if (!zip)
        return unpack_fail_damaged(err);
    thaw_status status = unpack_all(u, zip, err);
    unzClose(zip);
    return status;
}
