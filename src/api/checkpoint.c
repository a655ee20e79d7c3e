#include "api/locate.h"
#include "api/options.h"
#include "base/shortage.h"
#include "formats/strip/strip.h"

static thaw_status strip(char **report, const char *source, const char *out,
                         const thaw_strip_options *how, thaw_error *err) {
    location files = {0};
    reporter to = {.user = how->user, .cancelled = how->cancelled};
    thaw_status status = locate(&files, source, how->repository, STORE_WHOLE_MODEL, &to, err);
    if (status == THAW_OK)
        status = formats_strip(report, files.path, out, how, &to, err);
    location_release(&files);
    return status;
}

thaw_status thaw_strip(char **report, const char *source, const char *out,
                       const thaw_strip_options *options, thaw_error *err) {
    REQUIRE_OUT(report, err);
    thaw_strip_options given;
    TRY(options_read(&given, sizeof given, options, err));
    REQUIRE(source && (out || given.dry_run), err);
    if (out && !*out)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the name of the output is empty");
    for (size_t i = 0; i < given.keep_count; i++)
        REQUIRE(given.keep && given.keep[i], err);
    for (size_t i = 0; i < given.drop_count; i++)
        REQUIRE(given.drop && given.drop[i], err);
    RETURN_WATCHED(strip(report, source, out, &given, err), err);
}
