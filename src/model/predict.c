/* Joins the text layer to a program: a batch of tokens in, scores out. */
#include <inttypes.h>
#include <string.h>

#include "base/system.h"
#include "model/session.h"
#include "model/text_program.h"

typedef struct {
    thaw_session *session;
    const text_program *text;
} predictor;

static tensor vector_of(const int32_t *numbers, size_t count) {
    return (tensor){THAW_INT32, {1, {(int64_t)count}}, (void *)numbers};
}

static thaw_status run_packed(const predictor *p, const token_batch *batch, batch_scores *out,
                              thaw_error *err) {
    const tensor inputs[PACKED_INPUTS] = {
        [PACKED_IDS] = vector_of(batch->ids, batch->tokens),
        [PACKED_SEGMENTS] = vector_of(batch->segments, batch->tokens),
        [PACKED_POSITIONS] = vector_of(batch->positions, batch->tokens),
        [PACKED_OFFSETS] = vector_of(batch->offsets, batch->rows + 1),
        [PACKED_PICKS] = vector_of(batch->picks, batch->pick_count),
        [PACKED_PICK_OFFSETS] = vector_of(batch->pick_offsets, batch->rows + 1)};
    TRY(session_execute(p->session, p->text->program, inputs, err));
    out->values = executor_output(&p->session->executor, p->text->program, 0)->data;
    return THAW_OK;
}

/* Rows `first` on of a batch, as one run of a graph that could not be packed. */
typedef struct {
    size_t first, count;
    shape shape;
} padded_run;

static size_t row_length(const token_batch *batch, size_t row) {
    return (size_t)(batch->offsets[row + 1] - batch->offsets[row]);
}

/* Where the length is open, a row runs alone at its own: padding might change its answer. */
static padded_run next_run(const text_inputs *inputs, const token_batch *batch, size_t first) {
    bool fixed_length = dim_is_number(inputs->tokens);
    int64_t rows = dim_is_number(inputs->batch) ? inputs->batch.factor : 1;
    int64_t length = fixed_length ? inputs->tokens.factor : (int64_t)row_length(batch, first);
    size_t count = fixed_length ? size_min((size_t)rows, batch->rows - first) : 1;
    return (padded_run){first, count, {2, {rows, length}}};
}

/* Rows that the graph's fixed batch has to spare repeat the last real one. */
static void pad(tensor *to, input_role role, const predictor *p, const token_batch *batch,
                const padded_run *run) {
    size_t length = (size_t)run->shape.dims[1];
    for (size_t i = 0; i < tensor_count(to); i++) {
        size_t row = run->first + size_min(i / length, run->count - 1);
        size_t token = (size_t)batch->offsets[row] + i % length;
        bool real = i % length < row_length(batch, row);
        int32_t number = real;
        if (role == INPUT_IDS)
            number = real ? batch->ids[token] : tokenizer_pad_id(p->text->task.tokenizer);
        if (role == INPUT_SEGMENTS)
            number = real ? batch->segments[token] : 0;
        dtype_convert((char *)to->data + i * dtype_size(to->dtype), to->dtype, &number, THAW_INT32,
                      1);
    }
}

static void keep_scores(const predictor *p, const token_batch *batch, const padded_run *run) {
    const text_program *text = p->text;
    const float *padded = executor_output(&p->session->executor, text->program, 0)->data;
    bool picked = !text->by_token || text->task.task == THAW_TASK_FILL;
    const int32_t *bounds = picked ? batch->pick_offsets : batch->offsets;
    for (size_t i = 0, row = run->first; i < run->count; i++, row++) {
        for (int32_t k = bounds[row]; k < bounds[row + 1]; k++) {
            size_t position = (size_t)batch->positions[picked ? batch->picks[k] : k];
            size_t from = text->by_token ? i * (size_t)run->shape.dims[1] + position : i;
            memcpy(p->session->scores.items + (size_t)k * text->width, padded + from * text->width,
                   text->width * sizeof(float));
        }
    }
}

static thaw_status run_once(const predictor *p, const token_batch *batch, const padded_run *run,
                            arena *memory, thaw_error *err) {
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
        pad(t, role, p, batch, run);
    }
    TRY(session_execute(p->session, p->text->program, tensors, err));
    keep_scores(p, batch, run);
    return THAW_OK;
}

static thaw_status run_padded(const predictor *p, const token_batch *batch, batch_scores *out,
                              thaw_error *err) {
    thaw_session *s = p->session;
    bool picked = !p->text->by_token || p->text->task.task == THAW_TASK_FILL;
    if (!VEC_RESERVE(&s->scores, (picked ? batch->pick_count : batch->tokens) * p->text->width))
        return FAIL_MEMORY(err);
    out->values = s->scores.items;
    for (size_t first = 0; first < batch->rows;) {
        padded_run run = next_run(&p->text->inputs, batch, first);
        arena memory = {.meter = s->model->meter, .use = THAW_MEMORY_BUFFERS};
        thaw_status status = run_once(p, batch, &run, &memory, err);
        arena_free(&memory);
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

thaw_status session_predict(thaw_predictions **out, thaw_session *s, const thaw_text *texts,
                            size_t count, thaw_error *err) {
    const port *strings = session_string_input(s->model);
    if (strings)
        return session_predict_strings(out, s, strings, texts, count, err);
    predictor p = {s};
    double start = system_seconds();
    TRY(text_program_get(&p.text, s->model, &s->reporter, err));
    s->stats.compile_seconds += system_seconds() - start;
    text_model model = {run_batch, &p, s->model->meter, &s->reporter, &s->stats};
    return text_predict(out, &p.text->task, &model, texts, count, err);
}
