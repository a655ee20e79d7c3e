/* One caller's use of a model. */
#ifndef THAW_MODEL_SESSION_H
#define THAW_MODEL_SESSION_H

#include "base/buffer.h"
#include "model/model.h"
#include "runtime/executor.h"

struct thaw_session {
    thaw_model *model;
    executor executor;
    reporter reporter;
    thaw_session_stats stats;

    /* Kept from call to call, so that a warm one allocates only its results: */
    arena memory; /* Recycled after each use. */
    buffer program_key;
    name_table lookup;    /* Cleared before each use. */
    text_workspace *text; /* NULL until the first prediction. */
    VEC(float) scores;    /* Gathered from a graph that runs padded. */
};

thaw_status session_create(thaw_session **out, thaw_model *m, const thaw_session_options *options,
                           thaw_error *err);
void session_free(thaw_session *s);
thaw_status session_prepare(thaw_session *s, thaw_error *err);

/* Runs `p`, loading its weights first if need be. executor_output() has the results. */
thaw_status session_execute(thaw_session *s, const program *p, const tensor *inputs,
                            thaw_error *err);

/* In run.c. */
thaw_status session_run(thaw_tensors **out, thaw_session *s, const thaw_tensors *inputs,
                        const char *const *outputs, size_t output_count, thaw_error *err);

thaw_status session_run_signature(thaw_tensors **out, thaw_session *s, const char *name,
                                  const thaw_tensors *inputs, const char *const *outputs,
                                  size_t output_count, thaw_error *err);

/* In predict.c. */
thaw_status session_predict(thaw_predictions **out, thaw_session *s, const thaw_text *texts,
                            size_t count, thaw_error *err);

/* One batch of that, for the model's text program. The scores last until the session next runs. */
struct text_program;
thaw_status session_score_tokens(batch_scores *out, thaw_session *s,
                                 const struct text_program *text, const token_batch *batch,
                                 thaw_error *err);

/* In predict_strings.c. The first gives the input for the text itself, if the model takes that and
 * not tokens; otherwise NULL. */
const port *session_string_input(const thaw_model *m);
/* The task that is done on such text; for any other model, the one that it states. */
thaw_task session_string_task(const thaw_model *m);
thaw_status session_predict_strings(thaw_predictions **out, thaw_session *s, const port *input,
                                    const thaw_text *texts, size_t count, thaw_error *err);

#endif
