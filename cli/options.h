/* The command line. One table in options.c drives both the parsing and every --help. */
#ifndef THAW_CLI_OPTIONS_H
#define THAW_CLI_OPTIONS_H

#include <thaw/thaw.h>

/* In the order that --help lists them. */
typedef enum option_id {
    OPTION_DATA,
    OPTION_DATA_FORMAT,
    OPTION_TEXT_COLUMN,
    OPTION_PAIR_COLUMN,
    OPTION_PAIR,
    OPTION_CONTEXT,
    OPTION_INPUTS,
    OPTION_INPUT,
    OPTION_OUT_DIR,
    OPTION_OUT,
    OPTION_TO,
    OPTION_COMPRESSION,
    OPTION_FORCE,
    OPTION_DRY_RUN,
    OPTION_KEEP,
    OPTION_DROP,
    OPTION_JSON,
    OPTION_CHECKSUMS,
    OPTION_DOT,
    OPTION_BATCH,
    OPTION_TOKENS,
    OPTION_RUNS,
    OPTION_SIGNATURE,
    OPTION_TAGS,
    OPTION_OUTPUT,
    OPTION_BASE,
    OPTION_VOCAB,
    OPTION_CASING,
    OPTION_LABELS,
    OPTION_TASK,
    OPTION_ROLE,
    OPTION_POOLING,
    OPTION_MAX_TOKENS,
    OPTION_PRECISION,
    OPTION_THREADS,
    OPTION_MAX_MEMORY,
    OPTION_STATS,
    OPTION_TRACE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
} option_id;

typedef uint64_t option_set;

#define WITH(name) ((option_set)1 << OPTION_##name)

/* Where texts come from; what a bare graph does not say about itself; how a model is run. */
#define TEXT_OPTIONS                                                                               \
    (WITH(DATA) | WITH(DATA_FORMAT) | WITH(TEXT_COLUMN) | WITH(PAIR_COLUMN) | WITH(PAIR) |         \
     WITH(CONTEXT))
#define MODEL_OPTIONS                                                                              \
    (WITH(SIGNATURE) | WITH(TAGS) | WITH(OUTPUT) | WITH(BASE) | WITH(VOCAB) | WITH(CASING) |       \
     WITH(LABELS) | WITH(TASK) | WITH(ROLE) | WITH(POOLING) | WITH(MAX_TOKENS) | WITH(PRECISION) | \
     WITH(MAX_MEMORY) | WITH(STATS))
#define SESSION_OPTIONS (WITH(THREADS) | WITH(TRACE))

typedef struct word_list {
    const char **items;
    size_t count;
} word_list;

enum { ROLE_IDS, ROLE_MASK, ROLE_SEGMENTS, ROLE_COUNT };

/* A choice is its place among the option's values, from 1, which is also its public constant. */
typedef struct arguments {
    option_set given;
    word_list words; /* All that is not an option: the command, the model, the texts. */
    word_list input_files, outputs;
    word_list keep, drop;
    const char *data, *text_column, *pair_column, *pair, *inputs, *out_dir, *out, *vocab, *labels;
    const char *signature, *tags, *base;
    const char *roles[ROLE_COUNT];
    int data_format, to, casing, task, pooling, precision;
    int compression;
    int batch, tokens, runs, max_tokens, threads;
    uint64_t max_memory;
} arguments;

enum { WORD_COMMAND, WORD_MODEL, WORD_TEXTS };

#define GIVEN(args, name) (((args)->given & WITH(name)) != 0)

/* Both print what is wrong and return false. Free `args` whatever the outcome. */
bool arguments_parse(arguments *args, int argc, char **argv);
bool arguments_are_within(const arguments *args, option_set allowed);
void arguments_free(arguments *args);

void options_print_help(option_set set);

#endif
