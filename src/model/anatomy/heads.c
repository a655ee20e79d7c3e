/* Each output is read back to the encoder as a chain of layers, and the chain is then given its
 * place among the heads. */
#include <string.h>

#include "model/anatomy/parts.h"

typedef struct {
    anatomy_heads *heads;
    const anatomy_encoder *e;
    const fused_model *f;
    const text_settings *text;
    thaw_error *err;
} search;

/* What an output does after its chain. */
typedef struct {
    const value *chooser; /* The input of a softmax or an argmax, or NULL. */
    bool is_column;       /* It is one of two scores. */
    int64_t column;
} ending;

static const anatomy_activation no_activation = {0};

static value *peel_ending(ending *out, value *v) {
    for (anatomy_pick pick;; v = value_input(v, 0)) {
        v = skip_reshapes(v);
        if (value_is(v, &op_softmax) || value_is(v, &op_log_softmax) ||
            (value_is(v, &op_argmax) && match_last_axis(value_input(v, 1), value_input(v, 0)))) {
            out->chooser = value_input(v, 0);
        } else if (anatomy_match_pick(&pick, v) && pick.axis == pick.x->type.rank - 1 &&
                   dim_is(type_width(&pick.x->type), 2)) {
            *out = (ending){.is_column = true, .column = pick.index};
        } else if (!value_is(v, &op_cast) &&
                   !(value_is(v, &op_exp) && value_is(value_input(v, 0), &op_log_softmax))) {
            return v;
        }
    }
}

static bool is_token_vectors(const search *s, value *v) {
    tensor_type padded = {.rank = 3,
                          .dims = {s->f->text.batch, s->f->text.tokens, dim_of(s->e->width)}};
    return skip_reshapes(v) == s->e->states && type_same_shape(&v->type, &padded);
}

/* ANATOMY_POOLINGS if `v` is no pooling of the encoder's output. */
static anatomy_pooling pooling_of(const search *s, const value *v) {
    static const anatomy_pooling of_mode[] = {[POOL_MEAN] = ANATOMY_POOL_MEAN,
                                              [POOL_MAX] = ANATOMY_POOL_MAX,
                                              [POOL_SUM_OVER_ROOT] = ANATOMY_POOL_SUM_OVER_ROOT};
    anatomy_pick pick;
    if (anatomy_match_pick(&pick, v) && pick.axis == 1 && pick.index == 0 &&
        is_token_vectors(s, pick.x))
        return ANATOMY_POOL_FIRST;
    if (v->producer->op == &op_pool && is_token_vectors(s, value_input(v, POOL_X)) &&
        value_input(v, POOL_MASK) && anatomy_is_mask(value_input(v, POOL_MASK), s->f))
        return of_mode[v->producer->attrs[POOL_MODE].i];
    return ANATOMY_POOLINGS;
}

/* The bits of the poolings that `v` joins in their usual order, or 0. */
static unsigned poolings_of(const search *s, const value *v) {
    unsigned found = 0;
    for (anatomy_pooling later = ANATOMY_POOLINGS;; v = v->producer->inputs[0]) {
        bool joins = v->producer->op == &op_concat && v->producer->input_count == 3 &&
                     match_last_axis(value_input(v, 2), v);
        anatomy_pooling one = pooling_of(s, joins ? v->producer->inputs[1] : v);
        if (one >= later)
            return 0;
        found |= 1u << one;
        if (!joins)
            return found;
        later = one;
    }
}

/* What a guard against dividing by zero is put on, or else `v`. */
static const value *skip_floor(const value *v) {
    double floor;
    bool guards = value_is(v, &op_maximum) && match_uniform(&floor, value_input(v, 1));
    return guards && floor <= 1e-11 ? value_input(v, 0) : v;
}

/* The `x` of x / |x| or of x * rsqrt(|x|^2), or NULL. */
static value *normalized_input(const value *v) {
    if (!value_is(v, &op_div) && !value_is(v, &op_mul))
        return NULL;
    value *x = value_input(v, 0);
    const value *root = skip_floor(value_input(v, 1));
    if (!value_is(root, value_is(v, &op_div) ? &op_sqrt : &op_rsqrt))
        return NULL;
    const value *sum = skip_floor(value_input(root, 0)), *squares = value_input(sum, 0);
    bool fits = value_is(sum, &op_reduce_sum) && sum->producer->attrs[REDUCE_KEEP_DIMS].i &&
                value_is(squares, &op_square) && value_input(squares, 0) == x &&
                match_last_axis(value_input(sum, 1), x);
    return fits ? x : NULL;
}

static int64_t pooled_width(const search *s, unsigned poolings) {
    return s->e->width * (poolings ? __builtin_popcount(poolings) : 1);
}

/* Turns the steps, which were found last first, and checks that each takes what it is given. */
static thaw_status order_steps(const search *s, anatomy_chain *c) {
    anatomy_chain found = *c;
    int64_t width = pooled_width(s, c->poolings);
    for (size_t i = 0; i < c->count; i++) {
        c->steps[i] = found.steps[c->count - 1 - i];
        if (c->steps[i].in != width)
            return ANATOMY_REFUSE(c->steps[i].value, "a layer on one vector at a time", s->err);
        width = c->steps[i].out;
    }
    return THAW_OK;
}

/* Follows `*v` back to a pooling or to a layer norm, and leaves it there. */
static thaw_status take_chain(const search *s, anatomy_chain *c, value **v) {
    *c = (anatomy_chain){0};
    while ((*v)->producer->op != &op_layer_norm && !(c->poolings = poolings_of(s, *v))) {
        if (c->count == ANATOMY_MAX_STEPS)
            return ANATOMY_REFUSE(*v, "the encoder's output", s->err);
        anatomy_dense *step = &c->steps[c->count++];
        value *x = normalized_input(*v);
        if (x) {
            int64_t width = type_width(&x->type).factor;
            *step = (anatomy_dense){.in = width, .out = width, .value = *v};
            *v = skip_reshapes(x);
        } else {
            TRY(anatomy_take_dense(step, NULL, v, s->err));
        }
    }
    return order_steps(s, c);
}

static thaw_status place(const search *s, anatomy_dense *slot, const anatomy_dense *d) {
    if (slot->matrix && (slot->matrix != d->matrix || slot->bias != d->bias))
        return ANATOMY_REFUSE(d->value, "the only head of its kind", s->err);
    *slot = *d;
    return THAW_OK;
}

static bool is_dense(const anatomy_dense *d, anatomy_activation f) {
    return d->matrix && anatomy_same_activation(d->activation, f);
}

static bool keeps_width(const anatomy_dense *d, anatomy_activation f) {
    return is_dense(d, f) && d->in == d->out;
}

/* The last layer of a head, without the sigmoid that may have been fused into it. */
static thaw_status place_scores(const search *s, anatomy_dense *slot, anatomy_dense d, ending end) {
    if (is_dense(&d, (anatomy_activation){&op_sigmoid}))
        d.activation = no_activation;
    if (!is_dense(&d, no_activation))
        return ANATOMY_REFUSE(d.value, "a dense layer that gives scores", s->err);
    if (end.is_column ? d.out != 2 : end.chooser && !dim_is(type_width(&end.chooser->type), d.out))
        return ANATOMY_REFUSE(d.value, "followed by a choice among its own scores", s->err);
    return place(s, slot, &d);
}

static thaw_status place_filler(const search *s, const anatomy_chain *c, value *norm, ending end) {
    anatomy_encoder settings = *s->e;
    anatomy_dense transform;
    value *v = norm;
    TRY(anatomy_take_norm(&s->heads->fill_norm, &settings, &v, s->err));
    TRY(anatomy_take_dense(&transform, NULL, &v, s->err));
    if (v != s->e->states || !keeps_width(&transform, s->e->activation) ||
        transform.in != s->e->width || c->count != 1 || c->steps[0].out != s->e->words.rows)
        return ANATOMY_REFUSE(norm, "part of a head for masked words", s->err);
    TRY(place(s, &s->heads->fill_transform, &transform));
    return place_scores(s, &s->heads->fill_decoder, c->steps[0], end);
}

static thaw_status place_on_tokens(const search *s, const anatomy_chain *c, ending end) {
    if (c->count > 1)
        return ANATOMY_REFUSE(c->steps[0].value, "the one dense layer of a head on tokens", s->err);
    bool answers = (end.is_column && !end.chooser) ||
                   (s->text->task == THAW_TASK_ANSWER && c->steps[0].out == 2);
    return place_scores(s, answers ? &s->heads->spans : &s->heads->tagger, c->steps[0], end);
}

static thaw_status place_on_first_token(const search *s, const anatomy_chain *c, ending end) {
    anatomy_heads *h = s->heads;
    const anatomy_dense *first = &c->steps[0];
    bool pools = keeps_width(first, (anatomy_activation){&op_tanh});
    if (!pools && !(c->count > 1 && keeps_width(first, (anatomy_activation){&op_relu})))
        return ANATOMY_REFUSE(first->value,
                              "a pooler: a dense layer as wide as the encoder, with tanh or ReLU",
                              s->err);
    if (c->count > 2)
        return ANATOMY_REFUSE(c->steps[1].value, "the one dense layer after the pooler", s->err);
    TRY(place(s, pools ? &h->pooler : &h->pre_classifier, first));
    if (c->count == 1)
        return THAW_OK;
    if (c->steps[1].activation.op)
        h->scores = SCORES_BINARY_LOGITS;
    else if (end.chooser)
        h->scores = SCORES_LOGITS;
    return place_scores(s, &h->classifier, c->steps[1], end);
}

static bool gives_sentence_vector(const anatomy_chain *c, const char *name) {
    return c->poolings != 1u << ANATOMY_POOL_FIRST || c->count == 0 ||
           !c->steps[c->count - 1].matrix || (name && strcmp(name, "sentence_embedding") == 0);
}

static bool is_inside_encoder(const anatomy_encoder *e, const value *v) {
    for (size_t i = 0; i < e->layer_count; i++)
        if (v == e->layers[i].output)
            return true;
    return v == e->embedded;
}

static thaw_status read_output(const search *s, value *output, const char *name) {
    ending end = {0};
    anatomy_chain chain;
    value *v = peel_ending(&end, output);
    bool is_scored = end.chooser || end.is_column;
    if (!is_scored && (is_inside_encoder(s->e, v) || value_is(v, &op_input)))
        return THAW_OK;
    TRY(take_chain(s, &chain, &v));
    if (!chain.poolings && v != s->e->states)
        return place_filler(s, &chain, v, end);
    if (!chain.poolings && end.is_column && name && strstr(name, "start") && end.column != 0)
        return ANATOMY_REFUSE(output, "the first of the two scores, as a span's start is", s->err);
    if (!chain.poolings && chain.count > 0)
        return place_on_tokens(s, &chain, end);
    if (chain.poolings && !gives_sentence_vector(&chain, name))
        return place_on_first_token(s, &chain, end);
    if (is_scored || s->heads->sentence.poolings)
        return ANATOMY_REFUSE(v, "the first token's vector on its way to a pooler", s->err);
    s->heads->sentence = chain;
    return THAW_OK;
}

/* The one pair that is trained together: masked words, and whether a sentence follows another. */
static bool is_pretraining(const anatomy_heads *h) {
    return h->fill_decoder.matrix && h->pooler.matrix && h->classifier.out == 2;
}

/* Drops the heads that a stated task has no use for, and makes sure that one at most is left. */
static thaw_status choose_head(const search *s) {
    anatomy_heads *h = s->heads;
    thaw_task task = s->text->task == THAW_TASK_REGRESS ? THAW_TASK_CLASSIFY : s->text->task;
    anatomy_dense *of_task[] = {[THAW_TASK_CLASSIFY] = &h->classifier,
                                [THAW_TASK_TAG] = &h->tagger,
                                [THAW_TASK_ANSWER] = &h->spans,
                                [THAW_TASK_FILL] = &h->fill_decoder};
    if (is_pretraining(h) && (task == THAW_TASK_AUTO || task == THAW_TASK_FILL))
        return THAW_OK;
    const anatomy_dense *kept = NULL;
    bool had_head = false;
    for (thaw_task i = THAW_TASK_CLASSIFY; i <= THAW_TASK_FILL; i++) {
        had_head |= of_task[i]->matrix != NULL;
        if (task != THAW_TASK_AUTO && task != i)
            *of_task[i] = (anatomy_dense){0};
        if (kept && of_task[i]->matrix)
            return ANATOMY_REFUSE(of_task[i]->value, "the model's only head", s->err);
        kept = of_task[i]->matrix ? of_task[i] : kept;
    }
    if (!kept && had_head && task != THAW_TASK_EMBED)
        return FAIL(s->err, THAW_ERROR_MODEL, "the model's head is for another task");
    if (had_head && s->text->outputs_are_vectors)
        return FAIL(s->err, THAW_ERROR_UNSUPPORTED,
                    "the vectors come from a layer that the format could hold only as a head");
    if (!h->classifier.matrix)
        h->pre_classifier = (anatomy_dense){0};
    if (kept)
        h->sentence = (anatomy_chain){0};
    return THAW_OK;
}

/* The spare output is only of use if it is a pooler. */
static void read_spare(const search *s, value *v) {
    anatomy_heads found = {0};
    read_output(&(search){&found, s->e, s->f, s->text, NULL}, v, NULL);
    if (!s->heads->pooler.matrix && !s->heads->pre_classifier.matrix)
        s->heads->pooler = found.pooler;
}

bool anatomy_is_pooler(value *v, const anatomy_encoder *e, const fused_model *f) {
    anatomy_heads found = {0};
    read_spare(&(search){&found, e, f, &(text_settings){0}, NULL}, v);
    return found.pooler.matrix && found.pooler.value == skip_reshapes(v);
}

thaw_status anatomy_find_heads(anatomy_heads *out, const anatomy_encoder *e, const fused_model *f,
                               const thaw_model *m, thaw_error *err) {
    *out = (anatomy_heads){.scores =
                               m->text.task == THAW_TASK_REGRESS ? SCORES_FINAL : m->text.scores};
    search s = {out, e, f, &m->text, err};
    for (size_t i = 0; i < f->outputs.count; i++) {
        const char *name = f->outputs.items[i];
        if (!name) {
            read_spare(&s, f->graph.outputs.items[i]);
        } else if (read_output(&s, f->graph.outputs.items[i], name) != THAW_OK) {
            error_prefix(err, "output \"%s\"", name);
            return THAW_ERROR_UNSUPPORTED;
        }
    }
    thaw_pooling asked = m->text.pooling;
    if (asked == THAW_POOLING_CLS || asked == THAW_POOLING_MAX)
        out->sentence = (anatomy_chain){
            1u << (asked == THAW_POOLING_CLS ? ANATOMY_POOL_FIRST : ANATOMY_POOL_MAX)};
    else if (asked != THAW_POOLING_AUTO)
        out->sentence = (anatomy_chain){0};
    return choose_head(&s);
}
