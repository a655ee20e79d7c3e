#include "store/archive.h"

#include <string.h>

#include <thaw/archive.h>

#include "api/options.h"

thaw_status thaw_archive_unpack(char **out, const char *path, const char *folder,
                                const thaw_open_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path && folder && *folder, err);
    thaw_open_options given;
    TRY(options_read(&given, sizeof given, options, err));
    reporter to = {.user = given.user, .cancelled = given.cancelled};
    path_buffer unpacked;
    TRY(path_format(unpacked, err, "%s", path));
    version_lock lock = {0};
    thaw_status status = archive_enter(unpacked, &lock, folder, &to, err);
    version_lock_release(&lock);
    TRY(status);
    *out = strdup(unpacked);
    return *out ? THAW_OK : FAIL_MEMORY(err);
}
