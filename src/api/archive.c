#include "store/archive.h"

#include <string.h>

#include <thaw/archive.h>

#include "api/options.h"
#include "base/shortage.h"

static thaw_status unpack(char **out, const char *path, const char *folder, const reporter *to,
                          thaw_error *err) {
    path_buffer unpacked;
    TRY(path_format(unpacked, err, "%s", path));
    version_lock lock = {0};
    thaw_status status = archive_enter(unpacked, &lock, folder, to, err);
    version_lock_release(&lock);
    TRY(status);
    *out = strdup(unpacked);
    return *out ? THAW_OK : FAIL_MEMORY(err);
}

thaw_status thaw_archive_unpack(char **out, const char *path, const char *folder,
                                const thaw_open_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path && folder && *folder, err);
    thaw_open_options given;
    TRY(options_read(&given, sizeof given, options, err));
    reporter to = {.user = given.user, .cancelled = given.cancelled};
    RETURN_WATCHED_RESULT(unpack(out, path, folder, &to, err), out, thaw_string_free, err);
}
