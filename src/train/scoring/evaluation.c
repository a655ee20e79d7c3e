#include "train/scoring/evaluation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"

static bool occurs(const label_counts *c) {
    return c->support > 0 || c->predicted > 0;
}

static double share(uint64_t part, uint64_t whole) {
    return whole > 0 ? (double)part / (double)whole : 0;
}

static double f1_of(const label_counts *c) {
    return share(2 * c->right, c->support + c->predicted);
}

static bool list_labels(thaw_evaluation *e, const label_list *names, const label_counts *counts) {
    e->labels = arena_alloc(&e->memory, names->count, sizeof *e->labels);
    for (size_t i = 0; e->labels && i < names->count; i++) {
        const label_counts *c = &counts[i];
        if (!occurs(c))
            continue;
        const char *name = arena_strdup(&e->memory, names->names[i]);
        if (!name)
            return false;
        e->labels[e->label_count++] = (thaw_label_scores){
            name, share(c->right, c->predicted), share(c->right, c->support), f1_of(c), c->support};
    }
    return e->labels != NULL;
}

static double macro_f1(const thaw_evaluation *e) {
    double sum = 0;
    for (size_t i = 0; i < e->label_count; i++)
        sum += e->labels[i].f1;
    return e->label_count > 0 ? sum / (double)e->label_count : 0;
}

static double micro_f1(const entity_tally *entities) {
    label_counts all = {0};
    for (size_t i = 0; i < entities->types.count; i++) {
        all.support += entities->counts[i].support;
        all.predicted += entities->counts[i].predicted;
        all.right += entities->counts[i].right;
    }
    return f1_of(&all);
}

static bool keep_confusion(thaw_evaluation *e, const tally *t, const label_list *classes) {
    size_t count = t->class_count, cells = 0;
    e->confused.names = arena_alloc(&e->memory, count, sizeof *e->confused.names);
    e->confusion = arena_alloc(&e->memory, count * count, sizeof *e->confusion);
    if (!e->confused.names || !e->confusion)
        return false;
    for (size_t truth = 0; truth < count; truth++) {
        if (!occurs(&t->classes[truth]))
            continue;
        const char *name = arena_strdup(&e->memory, classes->names[truth]);
        if (!name)
            return false;
        e->confused.names[e->confused.count++] = name;
        for (size_t choice = 0; choice < count; choice++)
            if (occurs(&t->classes[choice]))
                e->confusion[cells++] = t->confusion[truth * count + choice];
    }
    return true;
}

static bool score_classes(thaw_evaluation *e, const tally *t, const label_list *classes,
                          const entity_tally *entities) {
    if (!(entities ? list_labels(e, &entities->types, entities->counts)
                   : list_labels(e, classes, t->classes)))
        return false;
    e->scores.accuracy = share(t->right_decisions, t->decisions);
    e->scores.f1 = entities ? micro_f1(entities) : macro_f1(e);
    return !t->confusion || keep_confusion(e, t, classes);
}

static void score_amounts(thaw_scores *s, const tally *t) {
    const paired_moments *m = &t->moments;
    s->mean_absolute_error = t->absolute_error_sum / m->count;
    if (m->xx > 0 && m->yy > 0)
        s->correlation = fmax(-1, fmin(1, m->xy / sqrt(m->xx * m->yy)));
}

thaw_status evaluation_create(thaw_evaluation **out, uint64_t examples, const tally *t,
                              const label_list *classes, const entity_tally *entities,
                              thaw_error *err) {
    thaw_evaluation *e = *out = calloc(1, sizeof *e);
    if (!e)
        return FAIL_MEMORY(err);
    e->scores = (thaw_scores){examples, t->loss_sum / (double)t->rows, NAN, NAN, NAN, NAN};
    if (t->class_count == 0)
        score_amounts(&e->scores, t);
    if (t->class_count == 0 || score_classes(e, t, classes, entities))
        return THAW_OK;
    evaluation_free(e);
    *out = NULL;
    return FAIL_MEMORY(err);
}

void evaluation_free(thaw_evaluation *e) {
    if (e)
        arena_free(&e->memory);
    free(e);
}

const thaw_scores *evaluation_scores(const thaw_evaluation *e) {
    return &e->scores;
}

static void put_figure(buffer *out, const char *name, double figure) {
    if (isnan(figure))
        return;
    buffer_printf(out, ", \"%s\": ", name);
    json_put_double(out, figure);
}

static void put_labels(buffer *out, const thaw_evaluation *e) {
    buffer_puts(out, ", \"labels\": [");
    for (size_t i = 0; i < e->label_count; i++) {
        const thaw_label_scores *l = &e->labels[i];
        buffer_printf(out, "%s{\"label\": ", i ? ", " : "");
        json_put_text(out, l->label);
        put_figure(out, "precision", l->precision);
        put_figure(out, "recall", l->recall);
        put_figure(out, "f1", l->f1);
        buffer_printf(out, ", \"support\": %" PRIu64 "}", l->support);
    }
    buffer_puts(out, "]");
}

static void put_confusion(buffer *out, const thaw_evaluation *e) {
    size_t count = e->confused.count;
    buffer_puts(out, ", \"confusion\": {\"labels\": [");
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, i ? ", " : "");
        json_put_text(out, e->confused.names[i]);
    }
    buffer_puts(out, "], \"counts\": [");
    for (size_t truth = 0; truth < count; truth++) {
        buffer_puts(out, truth ? ", [" : "[");
        for (size_t choice = 0; choice < count; choice++)
            buffer_printf(out, "%s%" PRIu64, choice ? ", " : "",
                          e->confusion[truth * count + choice]);
        buffer_puts(out, "]");
    }
    buffer_puts(out, "]}");
}

void evaluation_put_json(buffer *out, const thaw_evaluation *e) {
    const thaw_scores *s = &e->scores;
    buffer_printf(out, "{\"examples\": %" PRIu64, s->examples);
    put_figure(out, "loss", s->loss);
    put_figure(out, "accuracy", s->accuracy);
    put_figure(out, "f1", s->f1);
    put_figure(out, "mean_absolute_error", s->mean_absolute_error);
    put_figure(out, "correlation", s->correlation);
    if (e->labels)
        put_labels(out, e);
    if (e->confused.count > 0)
        put_confusion(out, e);
    buffer_puts(out, "}");
}
