/* The command line. One table in options.c drives both the parsing and every --help. */
#ifndef THAW_CLI_OPTIONS_H
#define THAW_CLI_OPTIONS_H

#include <thaw/thaw.h>

/* In the order that --help lists them. */
typedef enum option_id {
    OPTION_DATA,
    OPTION_DATA_FORMAT,
    OPTION_ENCODING,
    OPTION_TEXT_COLUMN,
    OPTION_PAIR_COLUMN,
    OPTION_LABEL_COLUMN,
    OPTION_LIMIT,
    OPTION_PAIR,
    OPTION_CONTEXT,
    OPTION_INPUTS,
    OPTION_INPUT,
    OPTION_OUT_DIR,
    OPTION_OUT,
    OPTION_TO,
    OPTION_COMPRESSION,
    OPTION_FORCE,
    OPTION_ALL,
    OPTION_DRY_RUN,
    OPTION_KEEP,
    OPTION_DROP,
    OPTION_JSON,
    OPTION_CHECKSUMS,
    OPTION_DOT,
    OPTION_BATCH,
    OPTION_TOKENS,
    OPTION_RUNS,
    OPTION_EVAL,
    OPTION_EVAL_SPLIT,
    OPTION_HEAD,
    OPTION_FREEZE,
    OPTION_LOSS,
    OPTION_EPOCHS,
    OPTION_STEPS,
    OPTION_BATCH_SIZE,
    OPTION_ACCUMULATE,
    OPTION_OPTIMIZER,
    OPTION_LR,
    OPTION_SCHEDULE,
    OPTION_WARMUP_STEPS,
    OPTION_WEIGHT_DECAY,
    OPTION_CLIP_NORM,
    OPTION_EPSILON,
    OPTION_DROPOUT,
    OPTION_SEED,
    OPTION_NO_SHUFFLE,
    OPTION_LOG,
    OPTION_LOGDIR,
    OPTION_CHECKPOINT_EVERY,
    OPTION_RESUME,
    OPTION_PORT,
    OPTION_HOST,
    OPTION_NAME,
    OPTION_API_KEY_FILE,
    OPTION_ALLOW_HOST,
    OPTION_POLL,
    OPTION_MAX_BODY,
    OPTION_MAX_NESTING,
    OPTION_MAX_ROWS,
    OPTION_MAX_QUEUE,
    OPTION_MAX_OLD_VERSIONS,
    OPTION_MAX_CONNECTIONS,
    OPTION_MAX_BUFFERED,
    OPTION_TIMEOUT,
    OPTION_CLIENT_TIMEOUT,
    OPTION_REST_API_PORT,
    OPTION_MODEL_NAME,
    OPTION_MODEL_BASE_PATH,
    OPTION_SIGNATURE,
    OPTION_TAGS,
    OPTION_OUTPUT,
    OPTION_REPOSITORY,
    OPTION_BASE,
    OPTION_WEIGHTS,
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

/* Written as `{WITH(OUT), WITH(FORCE), MODEL_OPTIONS}`. */
typedef struct option_set {
    bool has[OPTION_COUNT];
} option_set;

#define WITH(name) .has[OPTION_##name] = true

/* Where texts come from; where labelled examples do. */
#define TEXT_OPTIONS                                                                               \
    WITH(DATA), WITH(DATA_FORMAT), WITH(TEXT_COLUMN), WITH(PAIR_COLUMN), WITH(PAIR), WITH(CONTEXT)
#define EXAMPLE_OPTIONS                                                                            \
    WITH(DATA), WITH(TEXT_COLUMN), WITH(PAIR_COLUMN), WITH(LABEL_COLUMN), WITH(LIMIT)

/* What a bare graph does not say about itself; that, for a command on one model; how it is run. */
#define OPEN_OPTIONS                                                                               \
    WITH(SIGNATURE), WITH(TAGS), WITH(OUTPUT), WITH(BASE), WITH(VOCAB), WITH(CASING),              \
        WITH(LABELS), WITH(TASK), WITH(ROLE), WITH(POOLING), WITH(MAX_TOKENS), WITH(PRECISION),    \
        WITH(MAX_MEMORY), WITH(REPOSITORY), WITH(ENCODING)
#define MODEL_OPTIONS OPEN_OPTIONS, WITH(WEIGHTS), WITH(STATS)
#define SESSION_OPTIONS WITH(THREADS), WITH(TRACE)

typedef struct word_list {
    const char **items;
    size_t count;
} word_list;

enum { ROLE_IDS, ROLE_MASK, ROLE_SEGMENTS, ROLE_COUNT };
enum { FILE_DATA, FILE_VOCAB, FILE_LABELS, FILE_KINDS };

/* A choice is its place among the option's values, from 1, which is also its public constant. */
typedef struct arguments {
    option_set given;
    word_list words; /* All that is not an option: the command, the model, the texts. */
    word_list input_files, outputs;
    word_list keep, drop;
    const char *data, *text_column, *pair_column, *pair, *inputs, *out_dir, *out, *vocab, *labels;
    const char *signature, *tags, *base, *weights, *repository;
    const char *roles[ROLE_COUNT], *encodings[FILE_KINDS];
    int data_format, to, casing, task, pooling, precision;
    int compression;
    int batch, tokens, runs, max_tokens, threads;
    uint64_t max_memory;

    word_list freeze;
    const char *label_column, *eval, *head, *log, *logdir;
    int loss, optimizer, schedule;
    int limit, epochs, steps, batch_size, accumulate;
    uint64_t warmup_steps, seed;
    double eval_split, lr, weight_decay, clip_norm, epsilon, dropout, checkpoint_every;

    word_list allowed_hosts;
    const char *host, *served_name, *api_key_file, *model_base_path;
    int max_nesting, max_rows, max_queue, max_old_versions, max_connections;
    uint64_t port, max_body, max_buffered;
    double poll, timeout, client_timeout;
} arguments;

enum { WORD_COMMAND, WORD_MODEL, WORD_TEXTS };

#define GIVEN(args, name) ((args)->given.has[OPTION_##name])
#define ANY_GIVEN(args, ...) arguments_have_any((args), &(option_set){__VA_ARGS__})

bool arguments_have_any(const arguments *args, const option_set *set);

/* Both print what is wrong and return false. Free `args` whatever the outcome. */
bool arguments_parse(arguments *args, int argc, char **argv);
bool arguments_are_within(const arguments *args, const option_set *allowed);
void arguments_free(arguments *args);

/* Lists --help too. */
void options_print_help(const option_set *set);

#endif
