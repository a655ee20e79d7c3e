#include "train/building/head.h"

#include <string.h>

#include "model/derive.h"
#include "model/text_head.h"
#include "train/building/bare_encoder.h"
#include "train/building/head_layers.h"
#include "train/building/initializer.h"

/* ---- The head that the model has ---- */

typedef struct {
    thaw_task task; /* THAW_TASK_AUTO if there is no head. */
    size_t width;
    score_kind kind;
} own_head;

/* The scores are NULL if the model has no head for the task. */
static text_head head_for(thaw_task task, fused_model *f, const thaw_model *m) {
    thaw_model asked = {.text = m->text};
    asked.text.task = task;
    asked.text.pooling = THAW_POOLING_AUTO;
    port_list ports = {arena_alloc(&f->memory, f->outputs.count, sizeof(port)), f->outputs.count};
    if (!ports.items)
        return (text_head){0};
    for (size_t i = 0; i < ports.count; i++)
        ports.items[i].name = f->outputs.items[i];
    builder b;
    builder_start(&b, &f->graph, &f->memory, NULL);
    head_search search = {&asked,
                          &f->text,
                          &b,
                          &ports,
                          fused_model_input(f, INPUT_IDS),
                          fused_model_input(f, INPUT_MASK)};
    text_head found;
    bool has_head = text_head_find(&found, &search, NULL) == THAW_OK;
    builder_finish(&b);
    return has_head && found.task != THAW_TASK_EMBED ? found : (text_head){0};
}

static thaw_status find_own_head(own_head *out, const thaw_model *m, thaw_task wanted,
                                 thaw_error *err) {
    fused_model f;
    thaw_status status = fused_model_for_text(&f, m, NULL, err);
    text_head h = {0};
    /* A classifier beside a head for masked words is from pre-training, and of no use. */
    const thaw_task tasks[] = {THAW_TASK_FILL, THAW_TASK_AUTO, wanted};
    for (size_t i = 0; status == THAW_OK && !h.scores && i < COUNT_OF(tasks); i++)
        h = head_for(tasks[i], &f, m);
    *out = (own_head){h.task, h.width, h.kind};
    fused_model_free(&f);
    return status;
}

static size_t count_scores(const goal *g) {
    return g->task == THAW_TASK_REGRESS ? 1 : g->labels.count;
}

static bool has_labels(const label_list *own, const label_list *wanted) {
    bool same = own->count == wanted->count;
    for (size_t i = 0; same && i < own->count; i++)
        same = strcmp(own->names[i], wanted->names[i]) == 0;
    return same || !labels_are_named(own);
}

static bool fits(const own_head *h, const thaw_model *m, const goal *g) {
    bool scores_texts = h->task == THAW_TASK_CLASSIFY || h->task == THAW_TASK_REGRESS;
    if (h->width != count_scores(g) || h->kind == SCORES_LABEL_IDS)
        return false;
    if (g->task == THAW_TASK_REGRESS)
        return scores_texts;
    return h->task == g->task && has_labels(&m->text.labels, &g->labels);
}

static void report_replacement(const own_head *h, const thaw_model *m, const goal *g, bool is_asked,
                               const reporter *to) {
    if (h->task == THAW_TASK_AUTO || h->task == THAW_TASK_FILL)
        return;
    if (is_asked)
        report_notice(to, "the model's head is replaced by a new one, with the layers of --head");
    else if (h->task != g->task)
        report_notice(to, "the model's head is for the task %s, so it is replaced by one for %s",
                      task_name(h->task), task_name(g->task));
    else if (h->kind == SCORES_LABEL_IDS)
        report_notice(to, "the model's head gives no scores to train, so it is replaced");
    else if (h->width != count_scores(g))
        report_notice(to,
                      "the model's head has %zu scores and the data has %zu labels, so it is "
                      "replaced by a new one",
                      h->width, count_scores(g));
    else
        report_notice(to,
                      "the model's head is for other labels than the data's (its first is \"%s\"), "
                      "so it is replaced by a new one",
                      m->text.labels.names[0]);
}

/* ---- A new one ---- */

/* As in the family's class in transformers. Like an imported head, it leaves the dropout before its
 * output to the training hints, so that the user's rate can take its place. */
static void choose_layers(head_layers *out, bare_encoder *e, const goal *g) {
    const bert_names *names = e->family->names;
    training_hints *hints = &e->model->training;
    out->count = 0;
    if (g->task == THAW_TASK_TAG && !e->family->tagger_dropout_key)
        hints->head_dropout = hints->hidden_dropout;
    if (g->task == THAW_TASK_TAG || e->pooled)
        return;
    const char *module = names->pre_classifier;
    if (!module && !(module = arena_printf(e->b.lasting, "%s%s", names->scope, names->pooler)))
        builder_fail_memory(&e->b);
    out->items[out->count++] = (head_layer){e->width, .module = module};
    out->items[out->count++] =
        (head_layer){.activation = bert_find_activation(names->pre_classifier ? "relu" : "tanh")};
}

static value *add_dense(bare_encoder *e, const char *module, value *x, shape s, uint64_t seed) {
    builder *b = &e->b;
    if (!module)
        return builder_fail_memory(b);
    double stated = e->model->training.initial_deviation;
    b->name = module;
    value *matrix =
        build_new_weight(b, e->model, arena_printf(b->lasting, "%s.weight", module), s,
                         (initializer){NORMAL, stated > 0 ? stated : BERT_DEVIATION, seed});
    value *bias = build_new_weight(b, e->model, arena_printf(b->lasting, "%s.bias", module),
                                   (shape){1, {s.dims[0]}}, (initializer){ALL_EQUAL, 0});
    return build_linear(b, x, matrix, bias, true);
}

static value *add_layers(bare_encoder *e, const head_layers *layers, const goal *g, uint64_t seed) {
    builder *b = &e->b;
    b->name = "head";
    value *x = g->task == THAW_TASK_TAG ? e->states : bare_encoder_text_vector(e);
    int64_t width = e->width;
    for (size_t i = 0; i < layers->count; i++) {
        const head_layer *l = &layers->items[i];
        if (l->units > 0) {
            const char *module = l->module ? l->module : arena_printf(b->lasting, "head.%zu", i);
            x = add_dense(e, module, x, (shape){2, {l->units, width}}, seed);
            width = l->units;
        } else if (l->activation) {
            x = bert_activate(b, l->activation, x);
        } else {
            x = BUILD_WITH(b, &op_dropout, ATTRS({.f = l->rate}), x);
        }
    }
    shape last = {2, {(int64_t)count_scores(g), width}};
    return add_dense(e, e->family->names->classifier, x, last, seed);
}

/* `asked` may be NULL. */
static thaw_status add_head(thaw_model **out, thaw_model *m, const goal *g,
                            const head_layers *asked, uint64_t seed, thaw_error *err) {
    bare_encoder e;
    head_layers usual;
    TRY(bare_encoder_cut(&e, m, g->task != THAW_TASK_TAG, err));
    choose_layers(&usual, &e, g);
    return bare_encoder_finish(out, &e, "logits", add_layers(&e, asked ? asked : &usual, g, seed));
}

/* ---- Either ---- */

static thaw_status state_goal(thaw_model *m, const goal *g, thaw_error *err) {
    label_list *labels = &m->text.labels;
    m->text.task = g->task;
    m->text.scores = g->task == THAW_TASK_REGRESS ? SCORES_FINAL : SCORES_LOGITS;
    m->text.pooling = THAW_POOLING_AUTO;
    *labels = (label_list){arena_alloc(&m->memory, g->labels.count, sizeof *labels->names),
                           g->labels.count};
    for (size_t i = 0; i < labels->count; i++)
        if (!labels->names || !(labels->names[i] = arena_strdup(&m->memory, g->labels.names[i])))
            return arena_fail(&m->memory, err);
    return THAW_OK;
}

static thaw_status fit_to_text(thaw_model **out, thaw_model *m, const goal *g, const char *layers,
                               uint64_t seed, const reporter *to, thaw_error *err) {
    head_layers asked;
    own_head own;
    if (layers)
        TRY(head_layers_parse(&asked, layers, err));
    TRY(find_own_head(&own, m, g->task, err));
    if (!layers && fits(&own, m, g)) {
        TRY(model_derive(out, m, &(derivation){.outputs = &model_signature(m)->outputs}, err));
    } else {
        TRY(add_head(out, m, g, layers ? &asked : NULL, seed, err));
        report_replacement(&own, m, g, layers, to);
    }
    return state_goal(*out, g, err);
}

thaw_status head_fit(thaw_model **out, thaw_model *m, const goal *g, const char *layers,
                     uint64_t seed, const reporter *to, thaw_error *err) {
    *out = NULL;
    if (g->task == THAW_TASK_AUTO && layers)
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "--head is for an encoder of text, and %s is trained on tensors", m->name);
    if (g->task == THAW_TASK_AUTO) {
        model_hold(*out = m);
        return THAW_OK;
    }
    thaw_status status = fit_to_text(out, m, g, layers, seed, to, err);
    if (status != THAW_OK) {
        model_release(*out);
        *out = NULL;
    }
    return status;
}
