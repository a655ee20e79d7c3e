#include "train/building/bare_encoder.h"

#include "model/derive.h"
#include "passes/match.h"

/* Each guess costs a run of the passes. The first is nearly always right. */
enum { MAX_GUESSES = 8 };

/* What is known of the source. The values are of its own graph. */
typedef struct {
    const thaw_model *model;
    text_inputs inputs;
    const char *last_node; /* The name of the one that the encoder's last norm was made from. */
    size_t states_at;      /* The number of the node that gives `states`. */
    value *states, *pooled;
    anatomy_encoder shape; /* Only its settings last. */
    bool is_bert;
} survey;

typedef bool (*part_test)(const survey *s, const fused_model *f, value *states, value *guess);

/* Whether a tensor of the source passes the test, in the form that the passes give it. */
static thaw_status try_guess(bool *holds, const survey *s, value *guess, part_test test,
                             thaw_error *err) {
    fused_model f;
    value *states;
    thaw_status status = fused_model_for_text(&f, s->model, guess, err);
    *holds = status == THAW_OK && !f.outputs.items[f.outputs.count - 1] &&
             anatomy_find_states(&states, &f.graph, NULL) == THAW_OK &&
             test(s, &f, states, f.graph.outputs.items[f.outputs.count - 1]);
    fused_model_free(&f);
    return status == THAW_ERROR_MEMORY ? status : THAW_OK;
}

static bool is_states(const survey *s, const fused_model *f, value *states, value *guess) {
    dim batch = f->text.batch, tokens = f->text.tokens, width = dim_of(s->shape.width);
    tensor_type padded = {.rank = 3, .dims = {batch, tokens, width}};
    tensor_type flat = {.rank = 2, .dims = {dim_mul(batch, tokens), width}};
    return skip_reshapes(guess) == states &&
           (type_same_shape(&guess->type, &padded) || type_same_shape(&guess->type, &flat));
}

static bool is_pooler(const survey *s, const fused_model *f, value *states, value *guess) {
    tensor_type vectors = {.rank = 2, .dims = {f->text.batch, dim_of(s->shape.width)}};
    return type_same_shape(&guess->type, &vectors) &&
           anatomy_is_pooler(guess, &(anatomy_encoder){.width = s->shape.width, .states = states},
                             f);
}

static thaw_status fail_no_encoder(const thaw_model *m, thaw_error *err) {
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "%s: thaw can put a new head only on a transformer's encoder, and finds none that "
                "ends in a layer norm with a vector for each token",
                m->name);
}

static thaw_status describe_encoder(survey *s, fused_model *f, thaw_error *err) {
    value *states;
    TRY(fused_model_for_text(f, s->model, NULL, err));
    if (anatomy_find_states(&states, &f->graph, NULL) != THAW_OK ||
        !dim_is_number(type_width(&states->type)))
        return fail_no_encoder(s->model, err);
    s->is_bert = anatomy_find_encoder(&s->shape, f, s->model, NULL) == THAW_OK;
    s->shape.width = type_width(&states->type).factor;
    s->last_node = states->producer->name;
    s->inputs = f->text;
    return THAW_OK;
}

/* A fused node keeps the name of the last node that it stands for, which others may share. */
static thaw_status find_states(survey *s, thaw_error *err) {
    const graph *g = &s->model->graph;
    int guesses = 0;
    for (size_t i = g->nodes.count; i-- > 0 && guesses < MAX_GUESSES;) {
        const node *n = g->nodes.items[i];
        if (n->name != s->last_node || n->op == &op_constant)
            continue;
        bool found;
        guesses++;
        TRY(try_guess(&found, s, n->outputs, is_states, err));
        if (found) {
            s->states = n->outputs;
            s->states_at = i;
            return THAW_OK;
        }
    }
    return fail_no_encoder(s->model, err);
}

/* No output need use it: a model for masked words often has one. */
static thaw_status find_pooler(survey *s, thaw_error *err) {
    const graph *g = &s->model->graph;
    int guesses = 0;
    for (size_t i = s->states_at; !s->pooled && i < g->nodes.count && guesses < MAX_GUESSES; i++) {
        const node *n = g->nodes.items[i];
        if (n->op != &op_tanh)
            continue;
        bool found;
        guesses++;
        TRY(try_guess(&found, s, n->outputs, is_pooler, err));
        s->pooled = found ? n->outputs : NULL;
    }
    return THAW_OK;
}

static thaw_status take_survey(survey *s, thaw_error *err) {
    fused_model f;
    thaw_status status = describe_encoder(s, &f, err);
    fused_model_free(&f);
    TRY(status);
    TRY(find_states(s, err));
    return find_pooler(s, err);
}

static value *source_input(const survey *s, input_role role) {
    int index = s->inputs.feed_of[role];
    return index < 0 ? NULL : s->inputs.feeds[index].source;
}

/* Copies what the encoder's ends need, and points `out` to their copies. */
static thaw_status copy_encoder(bare_encoder *out, const survey *s, thaw_model *m,
                                bool wants_pooler, thaw_error *err) {
    const struct {
        value *source, **copy;
    } ends[] = {{s->states, &out->states},
                {wants_pooler ? s->pooled : NULL, &out->pooled},
                {source_input(s, INPUT_IDS), &out->ids},
                {source_input(s, INPUT_MASK), &out->mask}};
    port ports[COUNT_OF(ends)];
    port_list kept = {ports};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i].source)
            ports[kept.count++] = (port){"", ends[i].source};
    TRY(model_derive(&out->model, m, &(derivation){.outputs = &kept}, err));
    port_list *copies = &model_signature(out->model)->outputs;
    for (size_t i = 0, next = 0; i < COUNT_OF(ends); i++)
        if (ends[i].source)
            *ends[i].copy = copies->items[next++].value;
    copies->count = 0;
    return THAW_OK;
}

/* Before the passes, a graph may not show what is true of it. */
static bool shows_shape(const value *v, int rank, int64_t width) {
    return v->type.rank == rank && dim_is(type_width(&v->type), width);
}

static value *split_rows(bare_encoder *e) {
    builder *b = &e->b;
    value *batch = build_flatten(b, build_size(b, e->ids, 0));
    value *tokens = build_flatten(b, build_size(b, e->ids, 1));
    value *sizes = BUILD(b, &op_concat, batch, tokens, BUILD_INTS(b, e->width), build_int(b, 0));
    return BUILD(b, &op_reshape, e->states, sizes);
}

thaw_status bare_encoder_cut(bare_encoder *out, thaw_model *m, bool wants_pooler, thaw_error *err) {
    survey s = {m};
    TRY(take_survey(&s, err));
    *out = (bare_encoder){.width = s.shape.width};
    out->family = s.is_bert ? hf_family_of(&s.shape, s.pooled) : &hf_families[HF_BERT];
    TRY(copy_encoder(out, &s, m, wants_pooler, err));
    text_settings *text = &out->model->text;
    text->task = THAW_TASK_AUTO;
    text->pooling = THAW_POOLING_AUTO;
    text->scores = SCORES_LOGITS;
    text->outputs_are_vectors = false;
    text->labels = (label_list){0};
    builder_start(&out->b, &out->model->graph, &out->model->memory, err);
    out->b.name = "encoder";
    if (!shows_shape(out->states, 3, out->width))
        out->states = split_rows(out);
    if (out->pooled && !shows_shape(out->pooled, 2, out->width))
        out->pooled = BUILD(&out->b, &op_reshape, out->pooled, BUILD_INTS(&out->b, -1, out->width));
    return THAW_OK;
}

value *bare_encoder_text_vector(bare_encoder *e) {
    return e->pooled ? e->pooled : build_take(&e->b, e->states, 1, 0);
}

thaw_status bare_encoder_finish(thaw_model **out, bare_encoder *e, const char *name,
                                value *output) {
    if (name && !output->name && !graph_find(&e->model->graph, name))
        build_name(&e->b, output, name);
    model_add_port(&e->b, &model_signature(e->model)->outputs, name, output);
    thaw_status status = builder_finish(&e->b);
    *out = status == THAW_OK ? e->model : NULL;
    if (status != THAW_OK)
        model_release(e->model);
    return status;
}
