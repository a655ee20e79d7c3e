/* Opening, describing and saving models.
 * A model never changes once open, and any number of threads may use it at once. */
#ifndef THAW_MODEL_H
#define THAW_MODEL_H

#include <thaw/common.h>

typedef struct thaw_model thaw_model;

/* What a model does with text. */
typedef enum thaw_task {
    THAW_TASK_AUTO = 0, /* Whatever the model's head is for. */
    THAW_TASK_CLASSIFY = 1,
    THAW_TASK_TAG = 2,
    THAW_TASK_ANSWER = 3,
    THAW_TASK_FILL = 4,
    THAW_TASK_EMBED = 5,
    THAW_TASK_REGRESS = 6 /* One number for each text. */
} thaw_task;

/* How THAW_TASK_EMBED turns a text's token vectors into one. */
typedef enum thaw_pooling {
    THAW_POOLING_AUTO = 0, /* The model's own sentence vector, or else the mean. */
    THAW_POOLING_MEAN = 1,
    THAW_POOLING_CLS = 2, /* The first token's vector. */
    THAW_POOLING_MAX = 3,
    THAW_POOLING_NONE = 4 /* A vector for each token. */
} thaw_pooling;

typedef enum thaw_casing {
    THAW_CASING_AUTO = 0,  /* As the model says, or else as its vocabulary shows. */
    THAW_CASING_LOWER = 1, /* Lower the case and strip accents. */
    THAW_CASING_KEEP = 2
} thaw_casing;

/* Zero or NULL in any field leaves the choice to the model. */
typedef struct thaw_open_options {
    size_t struct_size;

    /* What a bare graph does not say about itself. thaw_model_save() stores all of these. */
    const char *vocab;  /* A WordPiece vocabulary: one token a line, or a tokenizer.json. */
    const char *labels; /* A file with one label a line. */
    const char *ids_input;
    const char *mask_input;
    const char *segments_input;
    const char *const *outputs; /* The tensors to take as the model's outputs. */
    size_t output_count;
    thaw_task task;
    thaw_pooling pooling;
    thaw_casing casing;
    int max_tokens; /* The length that text is cut or windowed to, special tokens included. */

    uint64_t max_memory; /* In bytes, for the model and its sessions together. */
    thaw_notice_fn notice;
    thaw_progress_fn progress; /* Of downloads. */
    thaw_cancelled_fn cancelled;
    void *user; /* Passed to the callbacks, during this call only. */

    const char *signature; /* Of a SavedModel; by default the only one, or "serving_default". */
    const char *tags;      /* Of one of its graphs, with commas between; by default "serve". */

    /* The model that this one was trained from, named as any model is. It supplies the config and
     * the vocabulary that a checkpoint lacks. */
    const char *base;

    thaw_precision precision; /* thaw_model_save() stores the weights in it. */

    /* A model or a checkpoint whose weights take the place of this one's, by name. If they do not
     * fit, the error lists the differences. */
    const char *weights;

    /* The folder to find `NAME` and `NAME@VERSION` in; <thaw/repository.h> gives the default. */
    const char *repository;

    /* Of the vocabulary's file and of `labels`, as iconv names them; NULL for UTF-8. */
    const char *vocab_encoding;
    const char *labels_encoding;
} thaw_open_options;

#define THAW_OPEN_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(thaw_open_options) }

/* Opens a file, a folder, its archive, `hf:OWNER/NAME[@REVISION]`, or failing a path of that name,
 * `NAME[@VERSION]` in the repository. The format is told from the content. Weights are read when
 * first needed, so the files stay open and must not be written to. */
THAW_API thaw_status thaw_model_open(thaw_model **out, const char *name,
                                     const thaw_open_options *options, thaw_error *err);

/* Gives up the caller's hold on the model. Its sessions keep it alive until they are freed. */
THAW_API void thaw_model_free(thaw_model *model);

typedef struct thaw_inspect_options {
    size_t struct_size;
    bool checksums; /* Read every tensor, and give its SHA-256. */
    int batch;      /* The size of input to state the memory for; 1 and 128 by default. */
    int tokens;
    bool dot; /* Instead of JSON, the graph in Graphviz's language: after the passes, if it can run.
               */
} thaw_inspect_options;

#define THAW_INSPECT_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(thaw_inspect_options) }

/* Describes the model as one JSON object, even if it cannot run, without loading its weights.
 * docs/command.md lists the fields. */
THAW_API thaw_status thaw_model_inspect(char **out, const thaw_model *model,
                                        const thaw_inspect_options *options, thaw_error *err);

/* Compares two models' tensors by name, and gives one JSON object; docs/command.md has its fields.
 */
THAW_API thaw_status thaw_model_diff(char **out, const thaw_model *a, const thaw_model *b,
                                     thaw_error *err);

/* docs/export.md says which models each can hold. */
typedef enum thaw_format {
    THAW_FORMAT_THAW = 0,        /* One file that needs nothing beside it. */
    THAW_FORMAT_SAFETENSORS = 1, /* A folder for `transformers`. */
    THAW_FORMAT_CHECKPOINT = 2,  /* A TensorFlow checkpoint; the path is its prefix. */
    THAW_FORMAT_SAVED_MODEL = 3  /* A folder for TensorFlow 1.14 and later. */
} thaw_format;

typedef struct thaw_save_options {
    size_t struct_size;
    bool replace; /* Without it, an existing file is an error. */
    thaw_format format;
    thaw_notice_fn notice; /* Hears of what a format could not keep. */
    thaw_cancelled_fn cancelled;
    void *user;
} thaw_save_options;

#define THAW_SAVE_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(thaw_save_options) }

/* Writes the model, by default as one `.thaw` file. The output appears whole or not at all.
 * A model that the format cannot hold is THAW_ERROR_UNSUPPORTED. */
THAW_API thaw_status thaw_model_save(const thaw_model *model, const char *path,
                                     const thaw_save_options *options, thaw_error *err);

typedef enum thaw_memory_use {
    THAW_MEMORY_GRAPH = 0,   /* Graphs, programs and the vocabulary. */
    THAW_MEMORY_WEIGHTS = 1, /* Weights in memory, packed or plain. */
    THAW_MEMORY_BUFFERS = 2, /* Sessions' working memory. */
    THAW_MEMORY_RESULTS = 3  /* Results that callers have not yet freed. */
} thaw_memory_use;

/* The bytes held now for one use, by the model and all its sessions. */
THAW_API uint64_t thaw_model_memory(const thaw_model *model, thaw_memory_use use);

#endif
