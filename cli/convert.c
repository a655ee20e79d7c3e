#include "command.h"

static const char *check(const arguments *args) {
    if (args->out)
        return NULL;
    return args->outputs.count > 0 ? "convert needs -o OUT; --output names a tensor, not a file"
                                   : "convert needs -o OUT, the file to write";
}

static thaw_status convert(job *j) {
    TRY(job_open_model(j, NULL));
    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.replace = GIVEN(j->args, FORCE);
    return thaw_model_save(j->model, j->args->out, &options, &j->error);
}

const command convert_command = {
    .name = "convert",
    .usage = "MODEL -o OUT [--to thaw]",
    .summary = "writes the model as one file that needs nothing beside it",
    .details = "Writes the model as one .thaw file. The file keeps the vocabulary, the labels\n"
               "and all else that these options say about the model.",
    .options = WITH(OUT) | WITH(TO) | WITH(FORCE) | MODEL_OPTIONS,
    .check = check,
    .run = convert,
};
