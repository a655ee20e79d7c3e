/* A model compiled for its own inputs and outputs only to be looked at: no weight is loaded. */
#ifndef THAW_MODEL_TRIAL_H
#define THAW_MODEL_TRIAL_H

#include "model/program_cache.h"

typedef struct trial {
    arena lasting;
    weight_store weights;
    value_list outputs; /* In the model's graph. */
    VEC(feed) feeds;
    int64_t symbols[MAX_SYMBOLS]; /* 1 is the batch, and 2 the tokens. */
    program *program;             /* NULL if the model cannot run. */
} trial;

/* Finds only the feeds and the outputs. Free `t` whatever the outcome. */
thaw_status trial_choose_cut(trial *t, const thaw_model *m, const thaw_inspect_options *options,
                             thaw_error *err);
graph_cut trial_cut(const trial *t);

/* Does that, and compiles. */
thaw_status trial_compile(trial *t, const thaw_model *m, const thaw_inspect_options *options,
                          thaw_error *err);

/* After that, whatever its outcome: adds to `weights` what a prediction would ask for. */
thaw_status trial_compile_for_text(trial *t, const thaw_model *m, thaw_error *err);
void trial_free(trial *t);

#endif
