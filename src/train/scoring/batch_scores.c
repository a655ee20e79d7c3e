#include "train/scoring/batch_scores.h"

thaw_status score_tokens(batch_scores *out, thaw_session *s, const text_program *text,
                         const batch *b, thaw_error *err) {
    s->stats.texts += b->examples;
    s->stats.tokens += b->tokens.tokens;
    return session_score_tokens(out, s, text, &b->tokens, err);
}

static thaw_status keep_scores(batch_scores *out, arena *memory, const tensor *output,
                               const tensor *targets, thaw_error *err) {
    size_t count = tensor_count(output), rows = (size_t)targets->shape.dims[0];
    size_t width = output->shape.rank > 1 ? (size_t)output->shape.dims[output->shape.rank - 1] : 1;
    if (!dtype_is_float(output->dtype) || count == 0 || count != rows * width ||
        (targets->shape.rank > 1 && count != tensor_count(targets)))
        return FAIL(err, THAW_ERROR_DATA,
                    "the model gives %s %s, which are no scores for targets %s",
                    dtype_name(output->dtype), shape_text(&output->shape).text,
                    shape_text(&targets->shape).text);
    float *scores = arena_alloc(memory, count, sizeof *scores);
    if (!scores)
        return arena_fail(memory, err);
    dtype_convert(scores, THAW_FLOAT32, output->data, output->dtype, count);
    *out = (batch_scores){scores, width};
    return THAW_OK;
}

thaw_status score_tensors(batch_scores *out, arena *memory, thaw_session *s, const batch *b,
                          thaw_error *err) {
    const port_list *ports = &model_signature(s->model)->inputs;
    thaw_tensor *views = arena_alloc(memory, ports->count, sizeof *views);
    named_tensor *named = arena_alloc(memory, ports->count, sizeof *named);
    if (!views || !named)
        return arena_fail(memory, err);
    size_t fed = 0;
    for (size_t i = 0; i < ports->count; i++) {
        views[i].view = b->inputs[i];
        if (!input_is_switch(&ports->items[i]))
            named[fed++] = (named_tensor){(char *)ports->items[i].name, &views[i]};
    }
    thaw_tensors *outputs;
    TRY(session_run(&outputs, s, &(thaw_tensors){{named, fed}}, NULL, 0, err));
    thaw_status status =
        keep_scores(out, memory, &outputs->entries.items[0].tensor->view, &b->targets, err);
    tensors_free(outputs);
    return error_at(status, err, s->model->name);
}
