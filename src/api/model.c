#include "model/model.h"

#include "api/options.h"
#include "base/shortage.h"
#include "formats/export/export.h"
#include "formats/thaw/native.h"
#include "model/diff.h"
#include "model/inspect.h"

void thaw_model_free(thaw_model *model) {
    model_release(model);
}

thaw_status thaw_model_inspect(char **out, const thaw_model *model,
                               const thaw_inspect_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(model, err);
    thaw_inspect_options given;
    TRY(options_read(&given, sizeof given, options, err));
    RETURN_WATCHED_RESULT(model_inspect(out, model, &given, err), out, thaw_string_free, err);
}

thaw_status thaw_model_diff(char **out, const thaw_model *a, const thaw_model *b, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(a && b, err);
    RETURN_WATCHED_RESULT(model_diff(out, a, b, err), out, thaw_string_free, err);
}

static thaw_status save(const thaw_model *m, const char *path, const thaw_save_options *how,
                        thaw_error *err) {
    reporter to = {.notice = how->notice, .user = how->user, .cancelled = how->cancelled};
    if (how->format != THAW_FORMAT_THAW)
        return export_model(m, how->format, path, how->replace, &to, err);
    output_set files = {how->replace, &to};
    return output_set_finish(&files, native_write(&files, m, path, false, err), err);
}

thaw_status thaw_model_save(const thaw_model *model, const char *path,
                            const thaw_save_options *options, thaw_error *err) {
    REQUIRE(model && path, err);
    thaw_save_options given;
    TRY(options_read(&given, sizeof given, options, err));
    if ((unsigned)given.format > THAW_FORMAT_SAVED_MODEL)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the format is out of range");
    RETURN_WATCHED(save(model, path, &given, err), err);
}

uint64_t thaw_model_memory(const thaw_model *model, thaw_memory_use use) {
    return model ? meter_used(model->meter, use) : 0;
}
