/* A command is one file that defines one of these, and one line in main.c. */
#ifndef THAW_CLI_COMMAND_H
#define THAW_CLI_COMMAND_H

#include "job.h"

typedef struct command {
    const char *name;
    const char *usage;   /* What follows the name. */
    const char *summary; /* One line, for the list of commands. */
    const char *details;
    option_set options;
    bool takes_texts; /* After the model. */
    bool needs_no_model;

    /* Says what is wrong with a command line whose options are each sound, or returns NULL. */
    const char *(*check)(const arguments *args);

    /* Reports a failure in j->error. */
    thaw_status (*run)(job *j);
} command;

extern const command predict_command, run_command, tokenize_command, inspect_command,
    convert_command, strip_command, diff_command, records_command, bench_command, train_command,
    eval_command, models_command, serve_command;

#endif
