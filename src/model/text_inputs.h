/* Which inputs of a graph take the tokens: as the user says, else by their usual names, else by
 * what the graph does with them. */
#ifndef THAW_MODEL_TEXT_INPUTS_H
#define THAW_MODEL_TEXT_INPUTS_H

#include "model/model.h"
#include "passes/passes.h"

enum { MAX_TEXT_FEEDS = INPUT_ROLES + 8 };

typedef struct text_inputs {
    /* Those of the roles come first, each [batch, tokens]. Then come the training switches, such as
     * a keep rate, fixed at what they are for prediction. */
    feed feeds[MAX_TEXT_FEEDS];
    const char *names[MAX_TEXT_FEEDS];
    size_t feed_count;
    int feed_of[INPUT_ROLES];     /* -1 if the graph has no such input. */
    bool is_guessed[INPUT_ROLES]; /* From its use alone: neither the user nor its name said. */
    dim batch, tokens;            /* Numbers, or symbols 1 and 2. */
    int64_t vocabulary;           /* The rows of the table that the ids index; 0 if unknown. */
} text_inputs;

thaw_status text_inputs_find(text_inputs *out, const thaw_model *m, thaw_error *err);

const char *input_role_name(input_role role);

/* Inputs with every token real, for timing. A size of 0 is replaced by the default. */
thaw_status text_inputs_sample(thaw_tensors **out, const thaw_model *m, int *batch, int *tokens,
                               thaw_error *err);

#endif
