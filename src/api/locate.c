#include "api/locate.h"

#include <string.h>

#include "formats/folder.h"
#include "store/archive.h"
#include "store/repository.h"
#include "text/tokenizer.h"

/* Each further attempt takes another removal at just the wrong moment. */
enum { MOST_ATTEMPTS = 100 };

/* By its name, since it may just have been removed. A checkpoint's prefix may be a number too. */
static bool is_version_folder(const char *path) {
    path_buffer bare;
    size_t size = strlen(path);
    while (size > 0 && path[size - 1] == '/')
        size--;
    return path_format(bare, NULL, "%.*s", (int)size, path) == THAW_OK &&
           repository_version_of(path_leaf(bare)) != NO_VERSION &&
           !store_is_checkpoint_prefix(bare);
}

/* Versions that hold nothing yet are passed over, as among a SavedModel's. */
static thaw_status enter_highest_version(path_buffer folder, thaw_error *err) {
    if (!path_is_folder(folder) || folder_holds_unversioned_model(folder))
        return THAW_OK;
    thaw_listing versions = {0};
    thaw_status status = repository_list_versions(&versions, folder, err);
    for (size_t i = versions.entries.count; status == THAW_OK && i-- > 0;) {
        const char *version = versions.entries.items[i].path;
        path_buffer archive;
        if (folder_holds_model(version) || archive_find_in(archive, version, NULL) != THAW_OK ||
            *archive) {
            status = path_format(folder, err, "%s", version);
            break;
        }
    }
    listing_clear(&versions);
    return status;
}

static thaw_status enter_archive(location *l, store_need need, const reporter *to,
                                 thaw_error *err) {
    char *folder = l->path;
    if (!path_is_folder(folder) || folder_holds_model(folder) ||
        (need != STORE_WHOLE_MODEL && tokenizer_in_folder(folder)))
        return THAW_OK;
    path_buffer archive;
    TRY(archive_find_in(archive, folder, err));
    if (!*archive)
        return THAW_OK;
    TRY(archive_enter(archive, &l->inner_copy, NULL, to, err));
    return path_format(folder, err, "%s", archive);
}

thaw_status locate(location *out, const char *name, const char *repository, store_need need,
                   const reporter *to, thaw_error *err) {
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        TRY(store_resolve(out->path, name, repository, need, to, err));
        TRY(archive_enter(out->path, &out->copy, NULL, to, err));
        if (!is_version_folder(out->path))
            TRY(enter_highest_version(out->path, err));
        if (!is_version_folder(out->path) || version_lock_take(&out->lock, out->path, LOCK_TO_READ))
            return enter_archive(out, need, to, err);
        location_release(out);
    }
    return FAIL(err, THAW_ERROR_NOT_FOUND, "%s: its versions keep being removed", name);
}

void location_release(location *l) {
    version_lock_release(&l->lock);
    version_lock_release(&l->copy);
    version_lock_release(&l->inner_copy);
}
