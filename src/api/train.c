#include "api/options.h"
#include "base/output_file.h"
#include "base/shortage.h"
#include "train/loop/fit.h"

thaw_status thaw_model_compile(thaw_trainer **out, thaw_model *model,
                               const thaw_compile_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(model, err);
    thaw_compile_options given = THAW_COMPILE_OPTIONS_INIT;
    if (options)
        TRY(options_read(&given, sizeof given, options, err));
    for (size_t i = 0; i < given.freeze_count; i++)
        REQUIRE(given.freeze && given.freeze[i], err);
    RETURN_WATCHED_RESULT(trainer_create(out, model, &given, err), out, trainer_free, err);
}

void thaw_trainer_free(thaw_trainer *trainer) {
    trainer_free(trainer);
}

static thaw_status read_fit_options(thaw_fit_options *out, const thaw_fit_options *options,
                                    thaw_error *err) {
    *out = (thaw_fit_options)THAW_FIT_OPTIONS_INIT;
    return options ? options_read(out, sizeof *out, options, err) : THAW_OK;
}

thaw_status thaw_trainer_fit(thaw_trainer *trainer, const thaw_examples *examples,
                             const thaw_fit_options *options, thaw_error *err) {
    REQUIRE(trainer && examples, err);
    thaw_fit_options given;
    TRY(read_fit_options(&given, options, err));
    RETURN_WATCHED(fit_run(trainer, examples, &given, err), err);
}

thaw_status thaw_trainer_check_result(thaw_trainer *trainer, const thaw_examples *examples,
                                      const thaw_fit_options *options, const char *path,
                                      thaw_error *err) {
    REQUIRE(trainer && examples && path, err);
    thaw_fit_options given;
    TRY(read_fit_options(&given, options, err));
    RETURN_WATCHED(fit_check_result(trainer, examples, &given, path, err), err);
}

thaw_status thaw_trainer_model(thaw_model **out, const thaw_trainer *trainer, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(trainer, err);
    return trainer_model(out, trainer, false, err);
}

thaw_status thaw_trainer_save(const thaw_trainer *trainer, const char *path,
                              const thaw_save_options *options, thaw_error *err) {
    REQUIRE(trainer && path, err);
    thaw_model *m;
    TRY(trainer_model(&m, trainer, true, err));
    output_file_sweep(path);
    thaw_status status = thaw_model_save(m, path, options, err);
    model_release(m);
    return status;
}
