#include "model/donor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/anatomy/anatomy.h"
#include "model/derive.h"
#include "model/text_head.h"
#include "ops/ops.h"

/* Of each kind of difference, so that all kinds fit in one message. */
enum { MOST_SHOWN = 5 };

/* A model's learnt weights, by name. */
typedef struct {
    const thaw_model *model;
    name_table places; /* To indices into its weights. */
    bool *counts;      /* For each: whether it has a say in the answers, as far as is known. */
} weight_index;

static bool is_learnt(const weight *w) {
    return w->role == ROLE_WEIGHT && dtype_is_float(w->dtype);
}

static size_t place_of(const weight_index *x, const weight *w) {
    return w->name ? name_table_get(&x->places, w->name, strlen(w->name)) : NAME_ABSENT;
}

static void mark_read(void *context, const node *n, bool needed) {
    (void)needed;
    weight_index *x = context;
    size_t place =
        n->op == &op_constant ? place_of(x, n->attrs[CONSTANT_WEIGHT].weight) : NAME_ABSENT;
    if (place != NAME_ABSENT)
        x->counts[place] = true;
}

static bool index_weights(weight_index *x) {
    const thaw_model *m = x->model;
    bool room = (x->counts = calloc(m->weights.count + 1, sizeof *x->counts)) != NULL;
    for (size_t i = 0; room && i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        if (!is_learnt(w))
            continue;
        room = name_table_put(&x->places, w->name, strlen(w->name), i);
        x->counts[i] = m->graph.nodes.count == 0;
    }
    return room && graph_visit(&m->graph, NULL, NULL, mark_read, x);
}

static void index_free(weight_index *x) {
    name_table_free(&x->places);
    free(x->counts);
}

/* The weight of the same name, or NULL. */
static const weight *find_twin(const weight_index *x, const weight *w) {
    size_t place = place_of(x, w);
    return place == NAME_ABSENT ? NULL : x->model->weights.items[place];
}

/* Counts one more of a kind, and starts its entry if it is to be shown. */
static bool start_entry(buffer *out, size_t *count, const char *kind, const weight *w) {
    if (++*count > MOST_SHOWN)
        return false;
    if (*count == 1)
        buffer_printf(out, "\n  %s:", kind);
    buffer_printf(out, "%s %.80s", *count > 1 ? "," : "", w->name);
    return true;
}

static void end_entries(buffer *out, size_t count) {
    if (count > MOST_SHOWN)
        buffer_printf(out, " and %zu more", count - MOST_SHOWN);
}

static void list_lacking(buffer *out, const char *kind, const weight_index *has,
                         const weight_index *lacks) {
    size_t count = 0;
    for (size_t i = 0; i < has->model->weights.count; i++)
        if (has->counts[i] && !find_twin(lacks, has->model->weights.items[i]))
            start_entry(out, &count, kind, has->model->weights.items[i]);
    end_entries(out, count);
}

static void list_other_shapes(buffer *out, const weight_index *own, const weight_index *given) {
    size_t count = 0;
    for (size_t i = 0; i < own->model->weights.count; i++) {
        const weight *w = own->model->weights.items[i], *twin = find_twin(given, w);
        if (own->counts[i] && twin && !shape_equal(&w->shape, &twin->shape) &&
            start_entry(out, &count, "of another shape", w))
            buffer_printf(out, " is %s and should be %s", shape_text(&twin->shape).text,
                          shape_text(&w->shape).text);
    }
    end_entries(out, count);
}

static void compare_labels(buffer *out, const label_list *own, const label_list *given) {
    if (!labels_are_named(own) || !labels_are_named(given) || own->count != given->count)
        return;
    for (size_t i = 0; i < own->count; i++) {
        if (strcmp(own->names[i], given->names[i]) == 0)
            continue;
        buffer_printf(out, "\n  label %zu is \"%.60s\" for them, and \"%.60s\" for the model", i,
                      given->names[i], own->names[i]);
        return;
    }
}

static void compare_vocabularies(buffer *out, const thaw_tokenizer *own,
                                 const thaw_tokenizer *given) {
    if (!own || !given)
        return;
    buffer a = {0}, b = {0};
    tokenizer_write_vocabulary(&a, own);
    tokenizer_write_vocabulary(&b, given);
    out->failed |= a.failed || b.failed;
    if (!out->failed && (a.size != b.size || memcmp(a.data, b.data, a.size) != 0))
        buffer_puts(out, "\n  they are for another vocabulary");
    buffer_free(&a);
    buffer_free(&b);
}

/* Only the settings last. False if the model has no BERT. */
static bool describe_encoder(anatomy_encoder *out, const thaw_model *m) {
    fused_model f;
    bool found = fused_model_for_text(&f, m, NULL, NULL) == THAW_OK &&
                 anatomy_find_encoder(out, &f, m, NULL) == THAW_OK;
    fused_model_free(&f);
    return found;
}

/* What changes an encoder's answers, and shows in no weight's shape. */
static void compare_encoders(buffer *out, const thaw_model *m, const thaw_model *donor) {
    anatomy_encoder own, given;
    if (!describe_encoder(&given, donor) || !describe_encoder(&own, m))
        return;
    if (own.heads != given.heads)
        buffer_printf(out,
                      "\n  they are for %" PRId64 " attention heads, and the model has %" PRId64,
                      given.heads, own.heads);
    if (own.activation.op != given.activation.op || own.activation.gates != given.activation.gates)
        buffer_puts(out, "\n  they are for another activation function");
    if ((float)own.epsilon != (float)given.epsilon)
        buffer_printf(out, "\n  they are for an epsilon of %g, and the model has %g", given.epsilon,
                      own.epsilon);
}

static void compare_settings(buffer *out, const thaw_model *m, const thaw_model *donor,
                             bool compares_labels) {
    const text_settings *own = &m->text, *given = &donor->text;
    if (own->task && given->task && own->task != given->task)
        buffer_printf(out, "\n  they are for the task %s, and the model is for %s",
                      task_name(given->task), task_name(own->task));
    if (compares_labels)
        compare_labels(out, &own->labels, &given->labels);
    compare_vocabularies(out, own->tokenizer, given->tokenizer);
    compare_encoders(out, m, donor);
}

static thaw_status check_fit(const weight_index *own, const weight_index *given,
                             bool compares_labels, thaw_error *err) {
    buffer found = {0};
    list_lacking(&found, "missing", own, given);
    list_lacking(&found, "unexpected", given, own);
    list_other_shapes(&found, own, given);
    compare_settings(&found, own->model, given->model, compares_labels);
    thaw_status status = found.failed ? FAIL_MEMORY(err) : THAW_OK;
    if (status == THAW_OK && found.size > 0)
        status = FAIL(err, THAW_ERROR_MODEL,
                      "the weights of %s do not fit %s; a model that thaw trained needs no other, "
                      "so open it by itself. The differences are:%s",
                      given->model->name, own->model->name, found.data);
    buffer_free(&found);
    return status;
}

static thaw_status substitute(thaw_model **out, thaw_model *m, thaw_model *donor,
                              const weight_index *given, thaw_error *err) {
    new_values *changes = calloc(m->weights.count + 1, sizeof *changes);
    if (!changes)
        return FAIL_MEMORY(err);
    derivation how = {changes, .donor = donor};
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i], *twin = is_learnt(w) ? find_twin(given, w) : NULL;
        if (twin && shape_equal(&w->shape, &twin->shape))
            changes[how.change_count++] = (new_values){w, .stored = twin};
    }
    thaw_status status = model_derive(out, m, &how, err);
    free(changes);
    if (status == THAW_OK && !labels_are_named(&m->text.labels) && donor->text.labels.count > 0)
        (*out)->text.labels = donor->text.labels;
    return status;
}

thaw_status model_take_weights(thaw_model **out, thaw_model *m, thaw_model *donor,
                               bool compares_labels, thaw_error *err) {
    *out = NULL;
    weight_index own = {m}, given = {donor};
    thaw_status status = index_weights(&own) && index_weights(&given)
                             ? check_fit(&own, &given, compares_labels, err)
                             : FAIL_MEMORY(err);
    if (status == THAW_OK)
        status = substitute(out, m, donor, &given, err);
    index_free(&own);
    index_free(&given);
    return status;
}
