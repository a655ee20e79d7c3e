#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "heap.h"
#include "terminal.h"

static const char *path_of(const char *file) {
    return strcmp(file, "-") == 0 ? "/dev/stdin" : file;
}

static thaw_status add_input(job *j, thaw_tensors *inputs, const char *assignment) {
    size_t name_size = strcspn(assignment, "=");
    thaw_tensor *tensor;
    TRY(thaw_tensor_read(&tensor, path_of(assignment + name_size + 1), &j->error));
    char *name = duplicate(assignment, name_size);
    thaw_status status = thaw_tensors_add(inputs, name, tensor, &j->error);
    free(name);
    return status;
}

static thaw_status print_outputs(job *j, const thaw_tensors *outputs) {
    char *json;
    thaw_write_options options = THAW_WRITE_OPTIONS_INIT;
    options.replace = GIVEN(j->args, FORCE);
    TRY(j->args->out_dir ? thaw_tensors_write(&json, outputs, j->args->out_dir, &options, &j->error)
                         : thaw_tensors_json(&json, outputs, &j->error));
    put_json(json);
    thaw_string_free(json);
    return THAW_OK;
}

static thaw_status run_on(job *j, thaw_tensors *inputs) {
    const arguments *args = j->args;
    for (size_t i = 0; i < args->input_files.count; i++)
        TRY(add_input(j, inputs, args->input_files.items[i]));

    /* Here --output names what to fetch this once, and says nothing about the model. */
    thaw_open_options options = job_open_options(j);
    options.outputs = NULL;
    options.output_count = 0;
    TRY(job_open_session(j, &options));

    thaw_tensors *outputs;
    TRY(thaw_session_run(&outputs, j->session, inputs, args->outputs.items, args->outputs.count,
                         &j->error));
    thaw_status status = print_outputs(j, outputs);
    thaw_tensors_free(outputs);
    return status;
}

static thaw_status run(job *j) {
    thaw_tensors *inputs;
    thaw_read_options options = THAW_READ_OPTIONS_INIT;
    options.encoding = j->args->encodings[FILE_DATA];
    TRY(j->args->inputs ? thaw_tensors_read(&inputs, path_of(j->args->inputs), &options, &j->error)
                        : thaw_tensors_create(&inputs, &j->error));
    thaw_status status = run_on(j, inputs);
    thaw_tensors_free(inputs);
    return status;
}

const command run_command = {
    .name = "run",
    .usage = "MODEL [--inputs FILE] [--input NAME=FILE]... [--output NAME]...",
    .summary = "tensors in; tensors out",
    .details = "Feeds tensors by name, and prints the outputs as one JSON object. Any named\n"
               "tensor may be fed or fetched; `thaw inspect MODEL` lists the usual ones.",
    .options = {WITH(INPUTS), WITH(INPUT), WITH(OUT_DIR), WITH(FORCE), WITH(JSON), MODEL_OPTIONS,
                SESSION_OPTIONS},
    .run = run,
};
