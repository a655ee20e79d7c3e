/* A model made ready for text: its task, and a program from tokens to that task's scores. */
#ifndef THAW_MODEL_TEXT_PROGRAM_H
#define THAW_MODEL_TEXT_PROGRAM_H

#include "model/text_head.h"
#include "runtime/program.h"

typedef struct text_program {
    text_task task;
    text_inputs inputs;
    size_t width;         /* The scores for each token or sequence. */
    bool by_token;        /* Which of the two the graph has them for. */
    bool packed;          /* The program takes a token_batch; otherwise, the padded `inputs`. */
    thaw_pooling pooling; /* As in text_head. */
    const program *program;
} text_program;

/* Works out all but the program, and leaves its graph in the empty `g`. It needs no tokenizer. */
thaw_status text_program_plan(text_program *out, graph *g, const thaw_model *m, arena *lasting,
                              const reporter *to, thaw_error *err);

/* A change to the graph once it is cut from the model's, before any pass has simplified it. */
typedef struct graph_preparation {
    thaw_status (*apply)(void *context, graph *g, thaw_error *err);
    void *context;
} graph_preparation;

/* As text_program_plan(). `first` may be NULL. */
thaw_status text_program_plan_prepared(text_program *out, graph *g, const thaw_model *m,
                                       const graph_preparation *first, arena *lasting,
                                       const reporter *to, thaw_error *err);

/* Views of a batch, as a packed program takes it. */
void text_program_packed_inputs(tensor out[PACKED_INPUTS], const token_batch *batch);

/* The model's text program, compiled on first use. */
thaw_status text_program_get(const text_program **out, const thaw_model *m, const reporter *to,
                             thaw_error *err);

#endif
