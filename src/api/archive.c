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
    TRY(archive_resolve_under(unpacked, path, folder, &to, err));
    *out = strdup(unpacked);
    return *out ? THAW_OK : FAIL_MEMORY(err);
}
