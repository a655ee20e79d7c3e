/* How well a model does on labelled data. An evaluation never changes. */
#ifndef THAW_EVALUATION_H
#define THAW_EVALUATION_H

#include <thaw/examples.h>
#include <thaw/session.h>

/* Keras's losses. Whether a model ends in probabilities or in logits is read from its graph. */
typedef enum thaw_loss {
    THAW_LOSS_AUTO = 0, /* The model's own, or else the one that fits the task and the targets. */
    THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY = 1, /* A target is a class's number. */
    THAW_LOSS_CATEGORICAL_CROSSENTROPY = 2,        /* A target is a probability for each class. */
    THAW_LOSS_BINARY_CROSSENTROPY = 3,
    THAW_LOSS_MEAN_SQUARED_ERROR = 4,
    THAW_LOSS_MEAN_ABSOLUTE_ERROR = 5
} thaw_loss;

/* Only the library makes these two, and later versions may add fields at their ends.
 * A figure that the task does not have is NaN. */
typedef struct thaw_scores {
    uint64_t examples;
    double loss;
    double accuracy; /* Of examples, or for tagging of words. */
    double f1;       /* The mean of the labels', or for tagging that of all entities together. */
    double mean_absolute_error, correlation; /* Of a regression; the correlation is Pearson's. */
} thaw_scores;

/* Of one class, or for tagging one type of entity. */
typedef struct thaw_label_scores {
    const char *label;
    double precision, recall, f1;
    uint64_t support; /* How many the data has. */
} thaw_label_scores;

typedef struct thaw_evaluation thaw_evaluation;

typedef struct thaw_evaluate_options {
    size_t struct_size;
    thaw_loss loss;
    thaw_progress_fn progress; /* Counts examples. */
    void *user;
} thaw_evaluate_options;

#define THAW_EVALUATE_OPTIONS_INIT                                                                 \
    { .struct_size = sizeof(thaw_evaluate_options) }

/* A label that the model does not have is an error that names the example. */
THAW_API thaw_status thaw_session_evaluate(thaw_evaluation **out, thaw_session *session,
                                           const thaw_examples *examples,
                                           const thaw_evaluate_options *options, thaw_error *err);
THAW_API void thaw_evaluation_free(thaw_evaluation *evaluation);

THAW_API const thaw_scores *thaw_evaluation_scores(const thaw_evaluation *evaluation);

/* NULL past the last. */
THAW_API const thaw_label_scores *thaw_evaluation_label(const thaw_evaluation *evaluation,
                                                        size_t index);

/* All of it, and the confusion table, as one JSON object; docs/data.md lists the fields. */
THAW_API thaw_status thaw_evaluation_json(char **out, const thaw_evaluation *evaluation,
                                          thaw_error *err);

#endif
