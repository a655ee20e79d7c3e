/* Labelled data in memory, as it was read: nothing here knows of a model. */
#ifndef THAW_DATA_EXAMPLES_H
#define THAW_DATA_EXAMPLES_H

#include <thaw/examples.h>

#include "graph/tensor.h"

typedef enum examples_kind {
    EXAMPLES_NONE,   /* The set is empty. */
    EXAMPLES_TEXTS,  /* Texts or pairs, each with a label. */
    EXAMPLES_WORDS,  /* Sentences, with a tag for each word. */
    EXAMPLES_TOKENS, /* Token ids, with a label for each row or each token. */
    EXAMPLES_TENSORS /* Inputs by name, and targets. */
} examples_kind;

examples_kind examples_kind_of(const thaw_examples *e);
size_t examples_count(const thaw_examples *e);

/* Of EXAMPLES_TENSORS; the first axis counts the examples. */
const thaw_tensors *examples_inputs(const thaw_examples *e);
const tensor *examples_targets(const thaw_examples *e);

/* Changes with any example's content, so that a resumed run can tell that its data is the same. */
uint64_t examples_fingerprint(const thaw_examples *e);

#endif
