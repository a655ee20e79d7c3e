#include "model/text_head.h"

#include <string.h>

#include "ops/build.h"
#include "passes/match.h"

const char *task_name(thaw_task task) {
    static const char *const names[] = {NULL,   "classify", "tag",    "answer",
                                        "fill", "embed",    "regress"};
    return names[task];
}

/* A CRF's tags come out of loops and a branch, which lose track of their sizes. */
static bool may_be_decoded_tags(const head_search *s, const tensor_type *t) {
    return dtype_is_integer(t->dtype) && t->rank == 2 &&
           !dim_differs(t->dims[0], s->inputs->batch) &&
           (!dim_is_number(t->dims[1]) || dim_equal(t->dims[1], s->inputs->tokens));
}

/* How many numbers `v` has for each token, or 0 if it does not go by token. Floats [batch, tokens]
 * are left out: where sizes are fixed, they may as well be one vector for each sequence. */
static size_t token_width(const head_search *s, const value *v) {
    const tensor_type *t = &v->type;
    dim batch = s->inputs->batch, tokens = s->inputs->tokens, width = type_width(t);
    bool padded = t->rank >= 2 && dim_equal(t->dims[0], batch) && dim_equal(t->dims[1], tokens);
    bool flat = t->rank >= 1 && dim_equal(t->dims[0], dim_mul(batch, tokens));
    if (dtype_is_integer(t->dtype))
        return (flat && t->rank == 1) || may_be_decoded_tags(s, t);
    bool fits = (padded && t->rank == 3) || (flat && t->rank == 2);
    return fits && dtype_is_float(t->dtype) && dim_is_number(width) ? (size_t)width.factor : 0;
}

/* The same for each sequence. */
static size_t sequence_width(const head_search *s, const value *v) {
    const tensor_type *t = &v->type;
    dim width = dim_divide_exactly(type_count(t), s->inputs->batch);
    bool fits = t->rank >= 1 && dim_equal(t->dims[0], s->inputs->batch) && dim_is_number(width) &&
                (dim_is(width, 1) || (dtype_is_float(t->dtype) && dim_equal(width, type_width(t))));
    return fits && dtype_is_numeric(t->dtype) ? (size_t)width.factor : 0;
}

static text_head describe(const head_search *s, value *v) {
    text_head h = {.scores = v, .width = token_width(s, v), .kind = SCORES_FINAL};
    h.by_token = h.width > 0;
    h.width = h.by_token ? h.width : sequence_width(s, v);
    return h;
}

/* The encoder's output: what its last attention is followed by, two layer norms on. */
static value *find_token_vectors(const head_search *s) {
    const graph *g = s->b->graph;
    value *found = NULL;
    int norms_left = INT32_MAX;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        if (n->op == &op_attention)
            norms_left = 2;
        if (n->op == &op_layer_norm && token_width(s, n->outputs) > 0 && norms_left-- > 0)
            found = n->outputs;
    }
    return found;
}

static size_t hidden_width(const head_search *s) {
    const value *vectors = find_token_vectors(s);
    return vectors ? token_width(s, vectors) : 0;
}

/* The scores behind ops that only pick or rescale them, and whether a softmax was among those. */
static value *skip_to_logits(value *v, bool *normalised) {
    for (;; v = value_input(v, 0)) {
        bool is_softmax = value_is(v, &op_softmax) || value_is(v, &op_log_softmax);
        bool picks =
            value_is(v, &op_argmax) && match_last_axis(value_input(v, 1), value_input(v, 0));
        bool ids = dtype_is_integer(v->type.dtype) && v->producer->input_count > 0 &&
                   dtype_is_integer(value_input(v, 0)->type.dtype);
        bool squeezes_all = value_is(v, &op_squeeze) && v->type.rank == RANK_UNKNOWN;
        if (!is_softmax && !picks && !squeezes_all && !match_row_reshape(v) &&
            !(ids && (value_is(v, &op_cast) || match_reshape(v))))
            return v;
        *normalised |= is_softmax;
    }
}

static bool gives_probabilities(const value *v) {
    return value_is(v, &op_sigmoid) || value_is(v, &op_exp) ||
           (value_is(v, &op_div) && value_is(value_input(v, 0), &op_exp)) ||
           (value_is(v, &op_linear) &&
            v->producer->attrs[LINEAR_ACTIVATION].i == ACTIVATION_SIGMOID);
}

static score_kind kind_of_scores(const head_search *s, const text_head *h, bool normalised) {
    if (dtype_is_integer(h->scores->type.dtype))
        return SCORES_LABEL_IDS;
    if (normalised)
        return SCORES_LOGITS;
    score_kind stated = s->model->text.scores;
    /* A softmax of one number is always 1, so that must be a regression. */
    bool is_final = gives_probabilities(h->scores) || (stated == SCORES_LOGITS && h->width == 1);
    return is_final ? SCORES_FINAL : stated;
}

static bool is_root(const value *v) {
    while (match_reshape(v) || value_is(v, &op_maximum) || value_is(v, &op_add))
        v = value_input(v, 0);
    return value_is(v, &op_sqrt) || value_is(v, &op_rsqrt);
}

/* Whether `h` ends as vectors do, and scores never: normalised, in a tanh as the pooler's, or as
 * several layers or poolings side by side. */
static bool ends_as_vectors(const head_search *s, const text_head *h) {
    const value *v = h->scores;
    if (value_is(v, &op_linear))
        return v->producer->attrs[LINEAR_ACTIVATION].i == ACTIVATION_TANH;
    value *root, *other;
    size_t hidden = hidden_width(s);
    return value_is(v, &op_layer_norm) || match_either(&root, &other, v, &op_mul, is_root) ||
           (value_is(v, &op_div) && is_root(value_input(v, 1))) ||
           (hidden > 0 && h->width % hidden == 0 && (int64_t)h->width != s->inputs->vocabulary);
}

static bool is_vectors(const head_search *s, const text_head *h) {
    thaw_task task = s->model->text.task;
    bool may_be = h->width > 1 && (task == THAW_TASK_AUTO || task == THAW_TASK_EMBED);
    return h->width == hidden_width(s) || (may_be && ends_as_vectors(s, h));
}

/* An output that was chosen for embedding is taken as it is, whatever it looks like. */
static text_head read_chosen_vectors(const head_search *s, value *output) {
    bool normalised = false;
    value *unshaped = skip_to_logits(output, &normalised);
    if (!dtype_is_float(output->type.dtype))
        return (text_head){0};
    text_head h = describe(s, normalised ? output : unshaped);
    h.task = h.width > 0 ? THAW_TASK_EMBED : THAW_TASK_AUTO;
    return h;
}

/* What an output is the head for; THAW_TASK_EMBED if it is vectors, THAW_TASK_AUTO if nothing. */
static text_head read_output(const head_search *s, size_t index) {
    value *output = s->b->graph->outputs.items[index];
    if (s->model->text.outputs_are_vectors)
        return read_chosen_vectors(s, output);
    bool normalised = false;
    text_head h = describe(s, skip_to_logits(output, &normalised));
    if (h.width == 0)
        return h;
    h.kind = kind_of_scores(s, &h, normalised);
    bool is_decided = normalised || h.kind == SCORES_LABEL_IDS || gives_probabilities(h.scores) ||
                      h.width == s->model->text.labels.count;
    if (strcmp(s->ports->items[index].name, "sentence_embedding") == 0 ||
        (!is_decided && is_vectors(s, &h)))
        h.task = THAW_TASK_EMBED;
    else if (h.by_token)
        h.task = (int64_t)h.width == s->inputs->vocabulary ? THAW_TASK_FILL : THAW_TASK_TAG;
    else
        h.task = THAW_TASK_CLASSIFY;
    return h;
}

static bool is_named(const head_search *s, size_t index, const char *word) {
    return strstr(s->ports->items[index].name, word) != NULL;
}

/* Two outputs of floats [batch, tokens], named for a span's ends or taken from one tensor. */
static bool find_span_scores(text_head *out, const head_search *s) {
    tensor_type padded = {.rank = 2, .dims = {s->inputs->batch, s->inputs->tokens}};
    size_t found[3], count = 0;
    for (size_t i = 0; count < 3 && i < s->ports->count; i++) {
        value *v = s->b->graph->outputs.items[i];
        if (dtype_is_float(v->type.dtype) && type_same_shape(&v->type, &padded) &&
            (is_named(s, i, "start") || is_named(s, i, "end") ||
             value_is(skip_reshapes(v), &op_gather)))
            found[count++] = i;
    }
    if (count != 2)
        return false;
    bool swapped = is_named(s, found[1], "start");
    tensor_type column = {.rank = 3, .dims = {padded.dims[0], padded.dims[1], dim_of(1)}};
    value *start = build_reshape(s->b, s->b->graph->outputs.items[found[swapped]], &column);
    value *end = build_reshape(s->b, s->b->graph->outputs.items[found[!swapped]], &column);
    *out = (text_head){THAW_TASK_ANSWER, BUILD(s->b, &op_concat, start, end, build_int(s->b, 2)), 2,
                       true, SCORES_LOGITS};
    return true;
}

static thaw_status refuse(const head_search *s, const char *problem, const char *advice,
                          thaw_error *err) {
    error_set(err, THAW_ERROR_MODEL, "%s. Its outputs are:", problem);
    for (size_t i = 0; i < size_min(s->ports->count, 12); i++)
        error_append(err, "\n  \"%s\" %s", s->ports->items[i].name,
                     type_text(&s->b->graph->outputs.items[i]->type).text);
    error_append(err, "\n%s", advice);
    return THAW_ERROR_MODEL;
}

static bool serves(const text_head *h, thaw_task task) {
    if (task == THAW_TASK_ANSWER)
        return h->task == THAW_TASK_TAG && h->width == 2;
    if (task == THAW_TASK_REGRESS)
        return h->task == THAW_TASK_CLASSIFY && h->width == 1 && h->kind != SCORES_LABEL_IDS;
    return h->task != THAW_TASK_AUTO && h->task != THAW_TASK_EMBED &&
           (task == THAW_TASK_AUTO || task == h->task);
}

/* Decoded tags know more than the scores they came from, and a head that fits the labels is meant
 * rather than one that does not. */
static int merit(const head_search *s, const text_head *h) {
    if (h->kind == SCORES_LABEL_IDS)
        return h->by_token ? 4 : 1;
    return h->width == s->model->text.labels.count ? 3 : 2;
}

/* Leaves `out->scores` NULL if no output is a head for the task. */
static thaw_status find_scores(text_head *out, const head_search *s, thaw_error *err) {
    thaw_task task = s->model->text.task;
    bool tied = false;
    *out = (text_head){0};
    for (size_t i = 0; i < s->ports->count; i++) {
        text_head h = read_output(s, i);
        if (!serves(&h, task) || (out->scores && merit(s, &h) < merit(s, out)))
            continue;
        bool first_of_its_merit = !out->scores || merit(s, &h) > merit(s, out);
        tied = !first_of_its_merit && (tied || h.scores != out->scores);
        if (first_of_its_merit || h.kind == SCORES_LOGITS)
            *out = h;
    }
    if (tied)
        return refuse(s, "the model has more than one head", "Choose one with --output NAME.", err);
    out->task = task == THAW_TASK_AUTO ? out->task : task;
    return THAW_OK;
}

/* 1 for a text's tokens and 0 for its padding; or NULL if rows are never padded. */
static value *real_tokens(const head_search *s) {
    if (s->mask)
        return build_cast(s->b, s->mask, THAW_FLOAT32);
    if (!dim_is_number(s->inputs->tokens))
        return NULL;
    const thaw_tokenizer *tokenizer = s->model->text.tokenizer;
    value *pad =
        build_scalar(s->b, s->ids->type.dtype, tokenizer ? tokenizer_pad_id(tokenizer) : 0);
    return build_cast(s->b, BUILD(s->b, &op_not_equal, s->ids, pad), THAW_FLOAT32);
}

static text_head pool_tokens(const head_search *s, text_head h, thaw_pooling pooling) {
    tensor_type padded = {.rank = 3,
                          .dims = {s->inputs->batch, s->inputs->tokens, dim_of((int64_t)h.width)}};
    value *x = build_reshape(s->b, build_cast(s->b, h.scores, THAW_FLOAT32), &padded);
    h.by_token = pooling == THAW_POOLING_NONE;
    h.pooling = pooling == THAW_POOLING_AUTO ? THAW_POOLING_MEAN : pooling;
    if (pooling == THAW_POOLING_CLS)
        h.scores = build_take(s->b, x, 1, 0);
    else if (pooling != THAW_POOLING_NONE)
        h.scores = BUILD_WITH(s->b, &op_pool,
                              ATTRS({.i = pooling == THAW_POOLING_MAX ? POOL_MAX : POOL_MEAN}), x,
                              real_tokens(s));
    return h;
}

static thaw_status find_vectors(text_head *out, const head_search *s, thaw_error *err) {
    thaw_pooling pooling = s->model->text.pooling;
    bool guessing = s->model->text.task == THAW_TASK_AUTO && pooling == THAW_POOLING_AUTO;
    value *vectors = NULL;
    for (size_t i = 0; i < s->ports->count; i++) {
        *out = read_output(s, i);
        if (out->task == THAW_TASK_EMBED && out->by_token && !vectors)
            vectors = out->scores;
        if (out->task != THAW_TASK_EMBED || out->by_token || pooling != THAW_POOLING_AUTO)
            continue;
        if (guessing)
            report_notice(s->reporter,
                          "the model has no head, so this is its sentence vector \"%s\"; "
                          "--pooling mean, cls, max or none gives its token vectors instead",
                          s->ports->items[i].name);
        return THAW_OK;
    }
    if (!vectors && (!s->model->text.outputs_are_vectors || pooling != THAW_POOLING_AUTO))
        vectors = find_token_vectors(s);
    if (!vectors)
        return refuse(s, "the model gives no vectors or scores for tokens or for texts",
                      "Name a tensor with --output NAME, or use `thaw run`.", err);
    if (pooling == THAW_POOLING_AUTO)
        report_notice(s->reporter, "the model has no sentence vector, so this is the mean of its "
                                   "token vectors; --pooling none gives them one by one");
    *out = pool_tokens(s, describe(s, vectors), pooling);
    out->task = THAW_TASK_EMBED;
    return THAW_OK;
}

static thaw_status choose(text_head *out, const head_search *s, thaw_error *err) {
    const text_settings *stated = &s->model->text;
    bool open = stated->task == THAW_TASK_AUTO;
    if (stated->task == THAW_TASK_EMBED || (open && stated->pooling != THAW_POOLING_AUTO))
        return find_vectors(out, s, err);
    if ((open || stated->task == THAW_TASK_ANSWER) && find_span_scores(out, s))
        return THAW_OK;
    TRY(find_scores(out, s, err));
    if (out->scores)
        return THAW_OK;
    if (open && stated->labels.count == 0)
        return find_vectors(out, s, err);
    static const char *const problems[] = {
        [THAW_TASK_AUTO] = "the model has no head to give these labels",
        [THAW_TASK_CLASSIFY] = "the model has no head for classifying",
        [THAW_TASK_TAG] = "the model has no head for tagging",
        [THAW_TASK_ANSWER] = "the model has no head for answering",
        [THAW_TASK_FILL] = "the model has no head for filling masks",
        [THAW_TASK_REGRESS] = "the model has no head that gives one number for a text"};
    return refuse(s, problems[stated->task],
                  "Use a model that was fine-tuned for that, or get vectors with --task embed.",
                  err);
}

/* One score for a text, with no label and nothing to make a probability of it. */
static bool is_bare_number(const head_search *s, const text_head *h) {
    return h->task == THAW_TASK_CLASSIFY && h->width == 1 && h->kind == SCORES_FINAL &&
           !gives_probabilities(h->scores) && s->model->text.labels.count == 0;
}

thaw_status text_head_find(text_head *out, const head_search *s, thaw_error *err) {
    TRY(choose(out, s, err));
    if (s->model->text.task == THAW_TASK_AUTO && is_bare_number(s, out))
        out->task = THAW_TASK_REGRESS;
    if (out->task == THAW_TASK_EMBED || out->task == THAW_TASK_REGRESS)
        out->kind = SCORES_FINAL;
    /* The run then fails unless there is indeed one tag for each token. */
    tensor_type padded = {.rank = 2, .dims = {s->inputs->batch, s->inputs->tokens}};
    if (may_be_decoded_tags(s, &out->scores->type))
        out->scores = build_reshape(s->b, out->scores, &padded);
    out->scores = build_cast(s->b, out->scores, THAW_FLOAT32);
    return s->b->status;
}
