/* Joins the text layer to a program: a batch of tokens in, scores out. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "model/padding.h"
#include "model/session.h"

typedef struct {
    thaw_session *session;
    const text_program *text;
} predictor;

static thaw_status run_packed(const predictor *p, const token_batch *batch, batch_scores *out,
                              thaw_error *err) {
    tensor inputs[PACKED_INPUTS];
    text_program_packed_inputs(inputs, batch);
    TRY(session_execute(p->session, p->text->program, inputs, err));
    out->values = executor_output(&p->session->executor, p->text->program, 0)->data;
    return THAW_OK;
}

static void keep_scores(const predictor *p, const padded_run *run) {
    size_t width = p->text->width;
    const float *padded = executor_output(&p->session->executor, p->text->program, 0)->data;
    const int32_t *bounds = padded_score_bounds(p->text, run->batch);
    for (size_t row = run->first; row < run->first + run->count; row++)
        for (size_t k = (size_t)bounds[row]; k < (size_t)bounds[row + 1]; k++)
            memcpy(p->session->scores.items + k * width,
                   padded + padded_run_place(run, row, k) * width, width * sizeof(float));
}

static thaw_status run_once(const predictor *p, const padded_run *run, arena *memory,
                            thaw_error *err) {
    const text_inputs *inputs = &p->text->inputs;
    tensor tensors[INPUT_ROLES];
    for (input_role role = 0; role < INPUT_ROLES; role++) {
        int index = inputs->feed_of[role];
        if (index < 0)
            continue;
        tensor *t = &tensors[index];
        *t = (tensor){inputs->feeds[index].type.dtype, run->shape};
        t->data = arena_alloc(memory, tensor_bytes(t), 1);
        if (!t->data)
            return arena_fail(memory, err);
        padded_run_fill(t, role, run);
    }
    TRY(session_execute(p->session, p->text->program, tensors, err));
    keep_scores(p, run);
    return THAW_OK;
}

static thaw_status run_padded(const predictor *p, const token_batch *batch, batch_scores *out,
                              thaw_error *err) {
    thaw_session *s = p->session;
    size_t score_rows = (size_t)padded_score_bounds(p->text, batch)[batch->rows];
    if (!VEC_RESERVE(&s->scores, score_rows * p->text->width))
        return FAIL_MEMORY(err);
    out->values = s->scores.items;
    for (size_t first = 0; first < batch->rows;) {
        padded_run run = padded_run_from(p->text, batch, first);
        thaw_status status = run_once(p, &run, &s->memory, err);
        arena_recycle(&s->memory);
        TRY(status);
        first += run.count;
    }
    return THAW_OK;
}

static thaw_status run_batch(void *context, const token_batch *batch, batch_scores *out,
                             thaw_error *err) {
    const predictor *p = context;
    /* A one-hot lookup would turn such an id into zeros, without a word. */
    int64_t known = p->text->inputs.vocabulary;
    for (size_t i = 0; known > 0 && i < batch->tokens; i++)
        if (batch->ids[i] >= known)
            return FAIL(err, THAW_ERROR_DATA,
                        "%s: the text has token %" PRId32 ", but the model knows only %" PRId64,
                        p->session->model->name, batch->ids[i], known);
    out->width = p->text->width;
    return (p->text->packed ? run_packed : run_padded)(p, batch, out, err);
}

thaw_status session_score_tokens(batch_scores *out, thaw_session *s, const text_program *text,
                                 const token_batch *batch, thaw_error *err) {
    return run_batch(&(predictor){s, text}, batch, out, err);
}

thaw_status session_predict(thaw_predictions **out, thaw_session *s, const thaw_text *texts,
                            size_t count, thaw_error *err) {
    const port *strings = session_string_input(s->model);
    if (strings)
        return session_predict_strings(out, s, strings, texts, count, err);
    predictor p = {s};
    double start = system_seconds();
    TRY(text_program_get(&p.text, s->model, &s->reporter, err));
    s->stats.compile_seconds += system_seconds() - start;
    text_model model = {run_batch, &p, s->model->meter, &s->reporter, &s->stats, &s->text};
    return text_predict(out, &p.text->task, &model, texts, count, err);
}
