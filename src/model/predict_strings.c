/* Predicting with a graph that does its own tokenizing, as Keras's TextVectorization does. Each
 * text runs alone: such a graph pads a batch to its longest row, which may change an answer. */
#include "model/session.h"
#include "model/text_inputs.h"
#include "ops/ops.h"
#include "text/decode.h"

const port *session_string_input(const thaw_model *m) {
    const port_list *inputs = m->features.count > 0 ? &m->features : &model_signature(m)->inputs;
    const port *found = NULL;
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->items[i].value->type.dtype != THAW_STRING)
            continue;
        if (found)
            return NULL;
        found = &inputs->items[i];
    }
    text_inputs tokens;
    return found && text_inputs_find(&tokens, m, NULL) != THAW_OK && !m->text.roles[INPUT_IDS]
               ? found
               : NULL;
}

static bool is_probabilities(const value *v) {
    while (v->producer->op->flags & OP_VIEW)
        v = value_input(v, 0);
    return value_is(v, &op_softmax) || value_is(v, &op_sigmoid);
}

/* The one output of probabilities, or else the one that may be floats. */
static thaw_status choose_output(const port **out, const thaw_model *m, thaw_error *err) {
    const port_list *outputs = &model_signature(m)->outputs;
    *out = NULL;
    for (int lenient = 0; lenient < 2; lenient++) {
        size_t found = 0;
        for (size_t i = 0; i < outputs->count; i++) {
            const value *v = outputs->items[i].value;
            bool may_be_floats = v->type.dtype == THAW_FLOAT32 || !v->type.dtype;
            if (!may_be_floats || !(lenient || is_probabilities(v)))
                continue;
            *out = &outputs->items[i];
            found++;
        }
        if (*out && found == 1)
            return THAW_OK;
    }
    error_set(err, THAW_ERROR_MODEL,
              "%s: it is not clear which output has the scores; name one of float32 with --output, "
              "or get any with `thaw run`. The outputs are",
              m->name);
    port_list_append_names(err, outputs);
    return THAW_ERROR_MODEL;
}

static thaw_status choose_task(text_task *out, const thaw_model *m, const port *output,
                               thaw_error *err) {
    bool is_final = is_probabilities(output->value);
    *out = (text_task){.task = m->text.task, .labels = m->text.labels};
    if (out->task == THAW_TASK_AUTO && (is_final || out->labels.count > 0))
        out->task = THAW_TASK_CLASSIFY;
    out->scores = is_final || out->task == THAW_TASK_EMBED ? SCORES_FINAL : SCORES_LOGITS;
    if ((out->task == THAW_TASK_CLASSIFY || out->task == THAW_TASK_EMBED) && !m->text.pooling)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MODEL,
                "%s splits its text itself, so it takes only --task classify or --task embed, "
                "without pooling; say which \"%s\" is for",
                m->name, output->name);
}

thaw_task session_string_task(const thaw_model *m) {
    const port *output;
    text_task task;
    return session_string_input(m) && choose_output(&output, m, NULL) == THAW_OK &&
                   choose_task(&task, m, output, NULL) == THAW_OK
               ? task.task
               : m->text.task;
}

static thaw_status make_input(thaw_tensors *set, const port *input, const thaw_text *text,
                              thaw_error *err) {
    if (text->pair)
        return FAIL(err, THAW_ERROR_DATA, "the model takes single texts, not pairs");
    shape one = {input->value->type.rank == RANK_UNKNOWN ? 1 : input->value->type.rank};
    for (int axis = 0; axis < one.rank; axis++)
        one.dims[axis] = 1;
    thaw_tensor *t;
    TRY(tensor_create(&t, NULL, THAW_STRING, &one, err));
    TRY(tensors_add(set, input->name, t, err));
    return tensor_set_string(t, 0, text->text, text->text_size, err);
}

static thaw_status decode_output(decoder *d, text_task *task, const named_tensor *output,
                                 const thaw_text *text, thaw_error *err) {
    const tensor *scores = &output->tensor->view;
    size_t width = tensor_count(scores);
    if (scores->dtype != THAW_FLOAT32 || scores->shape.rank > 2)
        return FAIL(err, THAW_ERROR_MODEL, "\"%s\" is %s %s, not a row of floats for each text",
                    output->name, dtype_name(scores->dtype), shape_text(&scores->shape).text);
    if (width == 1) /* A softmax of one number is always 1. */
        task->scores = SCORES_FINAL;
    TRY(decoder_expect(d, width, err));
    return decode_row(d, &(scored_row){text->text, .values = scores->data, .last = true}, err);
}

static thaw_status predict_one(decoder *d, text_task *task, thaw_session *s, const port ends[2],
                               const thaw_text *text, thaw_error *err) {
    thaw_tensors *inputs, *outputs = NULL;
    TRY(tensors_create(&inputs, err));
    thaw_status status = make_input(inputs, &ends[0], text, err);
    if (status == THAW_OK)
        status = session_run(&outputs, s, inputs, &ends[1].name, 1, err);
    if (status == THAW_OK)
        status = decode_output(d, task, outputs->entries.items, text, err);
    tensors_free(inputs);
    tensors_free(outputs);
    return status;
}

thaw_status session_predict_strings(thaw_predictions **out, thaw_session *s, const port *input,
                                    const thaw_text *texts, size_t count, thaw_error *err) {
    const port *output;
    text_task task;
    TRY(choose_output(&output, s->model, err));
    TRY(choose_task(&task, s->model, output, err));
    thaw_predictions *results;
    TRY(predictions_create(&results, s->model->meter, task.task, count, err));
    decoder d = {0};
    decoder_start(&d, &task, results);
    thaw_status status = THAW_OK;
    for (size_t i = 0; i < count && status == THAW_OK; i++, s->stats.texts++)
        status = predict_one(&d, &task, s, (port[]){*input, *output}, &texts[i], err);
    decoder_free(&d);
    if (status == THAW_OK)
        *out = results;
    else
        predictions_free(results);
    return status;
}
