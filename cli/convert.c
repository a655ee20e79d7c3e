#include <stdlib.h>

#include "command.h"
#include "out_path.h"

static thaw_format format_of(const arguments *args) {
    return (thaw_format)(args->to > 0 ? args->to - 1 : 0);
}

static const char *check(const arguments *args) {
    if (args->precision > THAW_PRECISION_FP32 && format_of(args) != THAW_FORMAT_THAW)
        return "only a .thaw file can be stored in bf16 or int8; leave out --precision or --to";
    if (args->out)
        return NULL;
    return args->outputs.count > 0 ? "convert needs -o OUT; --output names a tensor, not a file"
                                   : "convert needs -o OUT, the file, folder or prefix to write";
}

static thaw_status convert(job *j) {
    TRY(job_open_model(j, NULL));
    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.replace = GIVEN(j->args, FORCE);
    options.format = format_of(j->args);
    options.notice = monitor_notice;
    options.user = &j->monitor;
    char *file = options.format == THAW_FORMAT_THAW ? out_path_of_model(j->args->out) : NULL;
    thaw_status status = thaw_model_save(j->model, file ? file : j->args->out, &options, &j->error);
    free(file);
    return status;
}

const command convert_command = {
    .name = "convert",
    .usage = "MODEL -o OUT [--precision P] [--to FORMAT]",
    .summary = "writes the model as one file, or for transformers or TensorFlow",
    .details = "Writes the model as one .thaw file. The file keeps the vocabulary, the labels\n"
               "and all else that these options say about the model. With --precision\n"
               "bf16 or int8 it is a half or a quarter of the size, and runs in that precision.\n"
               "With --to, OUT is a folder for transformers (safetensors), the prefix of a\n"
               "TensorFlow checkpoint, or a SavedModel's folder. None has optimizer state.",
    .options = {WITH(OUT), WITH(TO), WITH(FORCE), MODEL_OPTIONS},
    .check = check,
    .run = convert,
};
