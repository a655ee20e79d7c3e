/* Labelled data, to train and to evaluate on. docs/data.md describes the files.
 * Any number of threads may read a set of examples; one that adds to it must have it to itself. */
#ifndef THAW_EXAMPLES_H
#define THAW_EXAMPLES_H

#include <thaw/tensor.h>

/* All the examples of a set are of one kind: texts, words, token ids or tensors. */
typedef struct thaw_examples thaw_examples;

typedef struct thaw_examples_options {
    size_t struct_size;
    /* A header, a JSON key, a feature, an array, or a CoNLL column's number from 1. NULL looks for
     * the usual names. */
    const char *text_column;
    const char *pair_column;
    const char *label_column;
    size_t limit;        /* Read only that many examples; 0 for all. */
    bool for_evaluation; /* Of a `.npz` with several parts, take `x_test` and not `x_train`. */
    thaw_notice_fn notice;
    void *user;
    const char *encoding; /* Of a text file, as iconv names it, such as "cp1252"; NULL for UTF-8. */
    thaw_cancelled_fn cancelled; /* Asked between rows, and once a `.npz` has been read. */
} thaw_examples_options;

#define THAW_EXAMPLES_OPTIONS_INIT                                                                 \
    { .struct_size = sizeof(thaw_examples_options) }

/* Reads CSV, TSV, JSON lines, CoNLL, TFRecords or `.npz`, gzipped or not. A bad row is an error
 * that names its line. */
THAW_API thaw_status thaw_examples_read(thaw_examples **out, const char *path,
                                        const thaw_examples_options *options, thaw_error *err);

/* Makes an empty set, for the functions below to add to. They copy what they are given. */
THAW_API thaw_status thaw_examples_create(thaw_examples **out, thaw_error *err);
THAW_API void thaw_examples_free(thaw_examples *examples);

/* A text or a pair, with the name of its class, or with a number written out. */
THAW_API thaw_status thaw_examples_add_text(thaw_examples *examples, const thaw_text *text,
                                            const char *label, thaw_error *err);

/* A sentence of `count` words, each with a tag. */
THAW_API thaw_status thaw_examples_add_words(thaw_examples *examples, const thaw_text *words,
                                             const char *const *tags, size_t count,
                                             thaw_error *err);

/* As many examples as the first axis of `targets` is long, and of each input. A lone input goes to
 * a model's lone input, whatever its name. */
THAW_API thaw_status thaw_examples_add_tensors(thaw_examples *examples, const thaw_tensors *inputs,
                                               const thaw_tensor *targets, thaw_error *err);

THAW_API size_t thaw_examples_count(const thaw_examples *examples);

#endif
