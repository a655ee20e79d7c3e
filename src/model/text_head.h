/* What a graph is for, and which of its tensors says it: worked out from the shapes and the last
 * ops of its outputs, within what the model's settings already fix. */
#ifndef THAW_MODEL_TEXT_HEAD_H
#define THAW_MODEL_TEXT_HEAD_H

#include "model/text_inputs.h"

typedef struct head_search {
    const thaw_model *model;
    const text_inputs *inputs;
    builder *b;             /* On the optimised graph, whose outputs are the candidates. */
    const port_list *ports; /* Their names, in the same order. */
    value *ids, *mask;      /* That graph's inputs; it may have no mask. */
    const reporter *reporter;
} head_search;

typedef struct text_head {
    thaw_task task;
    value *scores; /* float32, with `width` numbers for each token or each sequence. */
    size_t width;
    bool by_token;
    score_kind kind;
    thaw_pooling pooling; /* Of an embedding; THAW_POOLING_AUTO for the model's own vector. */
} text_head;

thaw_status text_head_find(text_head *out, const head_search *s, thaw_error *err);

/* As the command line spells it, or NULL for THAW_TASK_AUTO. */
const char *task_name(thaw_task task);

#endif
