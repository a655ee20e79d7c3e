/* Labelled data in memory, as it was read: nothing here knows of a model. */
#ifndef THAW_DATA_EXAMPLES_H
#define THAW_DATA_EXAMPLES_H

#include <thaw/examples.h>

#include "data/label_set.h"
#include "graph/tensor.h"

typedef enum examples_kind {
    EXAMPLES_NONE,   /* The set is empty. */
    EXAMPLES_TEXTS,  /* Texts or pairs, each with a label. */
    EXAMPLES_WORDS,  /* Sentences, with a tag for each word. */
    EXAMPLES_TOKENS, /* Token ids, with a label for each row or each token. */
    EXAMPLES_TENSORS /* Inputs by name, and targets. */
} examples_kind;

enum { NO_LABEL = -1 };

/* One example of any kind but tensors. Labels are indices into the set's `labels`. */
typedef struct labelled_example {
    uint64_t place;
    thaw_text text;
    const byte_string *words;
    const int32_t *ids;
    size_t length;       /* In words or ids. */
    size_t second_from;  /* The first id of a pair's second text, or `length`. */
    const int32_t *tags; /* One for each word or id, where an id may have NO_LABEL; or NULL, */
    int32_t label;       /* and then this is the one label. */
} labelled_example;

struct thaw_examples {
    examples_kind kind;
    size_t count;
    const char *source; /* The file that it was read from, or NULL. */
    const char *unit;   /* What places count: "line", "record" or "example". */
    arena memory;
    label_set labels;
    VEC(labelled_example) list;
    thaw_tensors *inputs;
    thaw_tensor *targets;
    size_t capacity; /* The examples that those tensors have room for. */
};

typedef struct tagged_word {
    byte_string word, tag;
    uint64_t place;
} tagged_word;

thaw_status examples_create(thaw_examples **out, thaw_error *err);
void examples_free(thaw_examples *e);

/* In examples_read.c. */
thaw_status examples_read(thaw_examples **out, const char *path,
                          const thaw_examples_options *options, thaw_error *err);

/* These copy what they are given, and after a fault in it leave the set as it was. A place is a
 * line or a record of the set's file, or else what examples_next_place() gives. */
thaw_status examples_add_text(thaw_examples *e, const thaw_text *text, byte_string label,
                              uint64_t place, thaw_error *err);
thaw_status examples_add_words(thaw_examples *e, const tagged_word *words, size_t count,
                               thaw_error *err);
uint64_t examples_next_place(const thaw_examples *e);

/* For those that add examples. Fails unless the set is empty or of that kind. */
thaw_status examples_expect(const thaw_examples *e, examples_kind kind, thaw_error *err);
thaw_status examples_append(thaw_examples *e, examples_kind kind, const labelled_example *example,
                            thaw_error *err);

/* In examples_tensors.c. The second takes over the tensors, for an empty set, even on failure. */
thaw_status examples_add_tensors(thaw_examples *e, const thaw_tensors *inputs,
                                 const tensor *targets, thaw_error *err);
thaw_status examples_adopt_tensors(thaw_examples *e, thaw_tensors *inputs, thaw_tensor *targets,
                                   size_t limit, thaw_error *err);

examples_kind examples_kind_of(const thaw_examples *e);
size_t examples_count(const thaw_examples *e);

/* Its file's, or "the examples", to start a notice with. */
const char *examples_name(const thaw_examples *e);

/* Whether words or tokens have the labels, and not whole examples. */
bool examples_are_tagged(const thaw_examples *e);

/* Of EXAMPLES_TENSORS; the first axis counts the examples. */
const thaw_tensors *examples_inputs(const thaw_examples *e);
const tensor *examples_targets(const thaw_examples *e);

/* Changes with any example's content, so that a resumed run can tell that its data is the same. */
uint64_t examples_fingerprint(const thaw_examples *e);

/* Puts the file and the place, unless that is 0, before the message. */
void examples_prefix(thaw_error *err, const thaw_examples *e, uint64_t place);

/* Passes `status` on, naming those if the example is at fault. */
static inline thaw_status examples_blame(thaw_status status, const thaw_examples *e, uint64_t place,
                                         thaw_error *err) {
    if (status != THAW_OK && status != THAW_ERROR_MEMORY)
        examples_prefix(err, e, place);
    return status;
}

#define FAIL_EXAMPLE(err, e, place, ...)                                                           \
    examples_blame(FAIL((err), THAW_ERROR_DATA, __VA_ARGS__), (e), (place), (err))

#endif
