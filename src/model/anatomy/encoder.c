/* The encoder is read backwards, from the last layer's norm to the embeddings. */
#include <math.h>

#include "model/anatomy/parts.h"
#include "passes/scores.h"

thaw_status anatomy_find_states(value **out, const graph *g, thaw_error *err) {
    const value *attention = NULL;
    int norms = 0;
    *out = NULL;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op == &op_attention) {
            attention = n->outputs;
            norms = 0;
            *out = NULL;
        } else if (attention && n->op == &op_layer_norm && ++norms == 2) {
            *out = n->outputs;
        }
    }
    if (attention)
        return *out ? THAW_OK : ANATOMY_REFUSE(attention, "followed by two layer norms", err);
    if (g->outputs.count == 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "it has no outputs");
    return ANATOMY_REFUSE(skip_reshapes(g->outputs.items[0]),
                          "the end of a BERT: no attention comes before it", err);
}

static thaw_status check_dense(const anatomy_dense *d, int64_t in, int64_t out,
                               anatomy_activation f, thaw_error *err) {
    if (d->in != in || d->out != out)
        return ANATOMY_REFUSE(d->value, "of the size that the other layers imply", err);
    if (!anatomy_same_activation(d->activation, f))
        return ANATOMY_REFUSE(d->value, "followed by the activation that the other layers imply",
                              err);
    return THAW_OK;
}

static thaw_status take_feed_forward(anatomy_layer *l, anatomy_encoder *e, value **v,
                                     thaw_error *err) {
    value *residual;
    TRY(anatomy_take_norm(&l->out_norm, e, v, err));
    TRY(anatomy_take_dense(&l->contract, &residual, v, err));
    TRY(anatomy_take_dense(&l->expand, NULL, v, err));
    if (*v != residual)
        return ANATOMY_REFUSE(*v, "what is added to the result of its feed-forward block", err);
    if (e->inner_width == 0) {
        e->inner_width = l->expand.out;
        e->activation = l->expand.activation;
    }
    TRY(check_dense(&l->expand, e->width, e->inner_width, e->activation, err));
    return check_dense(&l->contract, e->inner_width, e->width, (anatomy_activation){0}, err);
}

/* One of the attention's three inputs. `scale`, unless NULL, takes up a factor on it. */
static thaw_status read_projection(anatomy_dense *out, double *scale, const anatomy_encoder *e,
                                   value *v, const value *layer_input, thaw_error *err) {
    if (scale)
        v = peel_scale(skip_reshapes(v), scale);
    TRY(anatomy_take_dense(out, NULL, &v, err));
    if (v != layer_input)
        return ANATOMY_REFUSE(v, "what is added to the result of its attention", err);
    return check_dense(out, e->width, e->width, (anatomy_activation){0}, err);
}

static thaw_status check_attention(anatomy_encoder *e, const fused_model *f, const value *v,
                                   thaw_error *err) {
    tensor_type padded = {.rank = 3, .dims = {f->text.batch, f->text.tokens, dim_of(e->width)}};
    if (!value_is(v, &op_attention) || !type_same_shape(&v->type, &padded) ||
        !type_same_shape(&value_input(v, ATTENTION_K)->type, &padded))
        return ANATOMY_REFUSE(v, "attention among the tokens of a row", err);
    const attr *attrs = v->producer->attrs;
    e->heads = e->heads ? e->heads : attrs[ATTENTION_HEADS].i;
    if (attrs[ATTENTION_HEADS].i != e->heads)
        return ANATOMY_REFUSE(v, "of as many heads as the other layers have", err);
    value *mask = value_input(v, ATTENTION_MASK);
    if (mask && !anatomy_is_mask(mask, f))
        return ANATOMY_REFUSE(anatomy_skip_casts(mask), "a mask of the padding", err);
    if (mask && attrs[ATTENTION_MASK_VALUE].f > ATTENTION_HIDING_VALUE)
        return ANATOMY_REFUSE(v, "blind to the padding", err);
    return THAW_OK;
}

static thaw_status take_attention(anatomy_layer *l, anatomy_encoder *e, const fused_model *f,
                                  value **v, thaw_error *err) {
    value *input;
    TRY(anatomy_take_norm(&l->attention_norm, e, v, err));
    TRY(anatomy_take_dense(&l->attention_out, &input, v, err));
    TRY(check_dense(&l->attention_out, e->width, e->width, (anatomy_activation){0}, err));
    TRY(check_attention(e, f, *v, err));
    double scale = (*v)->producer->attrs[ATTENTION_SCALE].f;
    TRY(read_projection(&l->query, &scale, e, value_input(*v, ATTENTION_Q), input, err));
    TRY(read_projection(&l->key, &scale, e, value_input(*v, ATTENTION_K), input, err));
    TRY(read_projection(&l->value, NULL, e, value_input(*v, ATTENTION_V), input, err));
    double gain = scale * sqrt((double)e->width / (double)e->heads);
    l->query_gain = fabs(gain - 1) < 1e-6 ? 1 : gain; /* The graph has it in float32. */
    *v = input;
    return THAW_OK;
}

thaw_status anatomy_find_encoder(anatomy_encoder *out, fused_model *f, const thaw_model *m,
                                 thaw_error *err) {
    *out = (anatomy_encoder){.layer_count = fused_model_count(f, &op_attention)};
    TRY(anatomy_find_states(&out->states, &f->graph, err));
    out->layers = arena_alloc(&f->memory, out->layer_count, sizeof *out->layers);
    if (!out->layers)
        return arena_fail(&f->memory, err);
    value *v = out->states;
    for (size_t i = out->layer_count; i-- > 0;) {
        out->layers[i].output = v;
        TRY(take_feed_forward(&out->layers[i], out, &v, err));
        TRY(take_attention(&out->layers[i], out, f, &v, err));
    }
    out->embedded = v;
    TRY(anatomy_take_norm(&out->embedding_norm, out, &v, err));
    return anatomy_find_embeddings(out, v, f, m, err);
}

/* A model may have a pooler that none of its outputs uses. It would be the first tanh of vectors
 * after the last layer norm, fused or not. */
static value *guess_pooler(const graph *g) {
    value *found = NULL;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op == &op_layer_norm || n->op == &op_rsqrt)
            found = NULL;
        else if (!found && n->op == &op_tanh && n->outputs->type.rank == 2)
            found = n->outputs;
    }
    return found;
}

/* With no table to look tokens up in, asking which input takes them would mislead. */
static bool takes_no_tokens(fused_model *f, const thaw_model *m) {
    fused_model_free(f);
    return fused_model_for_tensors(f, m, NULL) == THAW_OK && f->graph.outputs.count > 0 &&
           fused_model_count(f, &op_embedding) == 0;
}

thaw_status anatomy_find(anatomy *out, const thaw_model *m, thaw_error *err) {
    fused_model *f = &out->fused;
    thaw_status status = fused_model_for_text(f, m, guess_pooler(&m->graph), err);
    if (status == THAW_ERROR_MODEL && takes_no_tokens(f, m))
        status = error_at(ANATOMY_REFUSE(skip_reshapes(f->graph.outputs.items[0]),
                                         "the end of a BERT: the model looks up no tokens", err),
                          err, m->name);
    TRY(status);
    TRY(error_at(anatomy_find_encoder(&out->encoder, &out->fused, m, err), err, m->name));
    return error_at(anatomy_find_heads(&out->heads, &out->encoder, &out->fused, m, err), err,
                    m->name);
}
