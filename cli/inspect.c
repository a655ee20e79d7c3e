#include <json.h>

#include "command.h"
#include "summary.h"
#include "terminal.h"

static thaw_status print_plainly(job *j, const char *json) {
    json_object *description = json_tokener_parse(json);
    if (!description)
        return job_fail(j, THAW_ERROR_MEMORY, "out of memory");
    print_summary(description, GIVEN(j->args, CHECKSUMS));
    json_object_put(description);
    return THAW_OK;
}

static const char *check(const arguments *args) {
    bool clash = GIVEN(args, DOT) && (GIVEN(args, JSON) || GIVEN(args, CHECKSUMS));
    return clash ? "--dot goes with neither --json nor --checksums" : NULL;
}

static thaw_status inspect(job *j) {
    TRY(job_open_model(j, NULL));
    thaw_inspect_options options = THAW_INSPECT_OPTIONS_INIT;
    options.checksums = GIVEN(j->args, CHECKSUMS);
    options.dot = GIVEN(j->args, DOT);
    options.batch = j->args->batch;
    options.tokens = j->args->tokens;
    char *json;
    TRY(thaw_model_inspect(&json, j->model, &options, &j->error));
    thaw_status status = THAW_OK;
    if (options.dot)
        fputs(json, stdout);
    else if (GIVEN(j->args, JSON))
        put_json(json);
    else
        status = print_plainly(j, json);
    thaw_string_free(json);
    return status;
}

const command inspect_command = {
    .name = "inspect",
    .usage = "MODEL [--json] [--checksums] [--dot]",
    .summary = "describes a model, even one that cannot run",
    .details = "Shows the model's format, inputs, outputs, weights and ops, any op that thaw\n"
               "lacks, and the memory that a run of --batch by --tokens will need.",
    .options = {WITH(JSON), WITH(CHECKSUMS), WITH(DOT), WITH(BATCH), WITH(TOKENS), MODEL_OPTIONS},
    .check = check,
    .run = inspect,
};
