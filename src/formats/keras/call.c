/* A layer that cannot be lowered stays, opaque: it matters only if it is needed, and all such
 * layers can be listed at once. Every output of a layer is a value under the layer's name, so that
 * any can be fed or fetched. */
#include "formats/keras/call.h"

#include <stdlib.h>
#include <string.h>

bool keras_spend(keras_importer *im, size_t steps) {
    im->budget -= size_min(im->budget, steps);
    if (im->budget == 0)
        builder_fail(&im->b, THAW_ERROR_UNSUPPORTED,
                     "its shared layers make too large a graph for a config of that size");
    return im->b.status == THAW_OK;
}

void keras_append(keras_importer *im, keras_tensors *list, keras_tensor t) {
    if (!keras_spend(im, 1))
        return;
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->count + 1;
        keras_tensor *items = arena_alloc(&im->memory, capacity, sizeof *items);
        if (!items) {
            builder_fail_memory(&im->b);
            return;
        }
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        *list = (keras_tensors){items, list->count, capacity};
    }
    list->items[list->count++] = t;
}

keras_tensor keras_input(keras_call *c, size_t index) {
    if (index < c->inputs.count)
        return c->inputs.items[index];
    return (keras_tensor){REFUSE(c, "it has only %zu inputs", c->inputs.count)};
}

value *keras_floats(keras_call *c) {
    return build_cast(c->b, keras_input(c, 0).value, THAW_FLOAT32);
}

void keras_give_masked(keras_call *c, value *v, value *mask) {
    keras_append(c->im, &c->outputs, (keras_tensor){v, mask});
}

void keras_give(keras_call *c, value *v) {
    keras_give_masked(c, v, NULL);
}

value *keras_weight(keras_call *c, const char *name) {
    for (size_t i = 0; i < c->layer->slot_count; i++) {
        const keras_slot *slot = &c->layer->slots[i];
        if (strcmp(slot->name, name) == 0)
            return slot->weight ? build_constant(c->b, slot->weight, THAW_FLOAT32)
                                : REFUSE(c, "its %s was not found in the file", name);
    }
    return NULL;
}

bool keras_expect_rank(keras_call *c, const value *x, int least, int most) {
    if (c->b->status != THAW_OK)
        return false;
    c->is_blocked = x->type.rank == RANK_UNKNOWN;
    if (c->is_blocked)
        REFUSE(c, "the shape of its input is not known");
    else if (x->type.rank < least || x->type.rank > most)
        REFUSE(c, "it cannot take a tensor of shape %s", type_text(&x->type).text);
    return c->b->status == THAW_OK;
}

void keras_expect_width(keras_call *c, const value *w, const char *name) {
    int64_t width = keras_int(c, name, -1);
    if (width >= 0 && !dim_is(type_width(&w->type), width))
        REFUSE(c, "a weight of shape %s does not fit its %s", type_text(&w->type).text, name);
}

/* ---- Applying a layer ---- */

static void check_arguments(keras_call *c) {
    const char *arguments = keras_arguments(c->layer->kind);
    const char *unknown = keras_unknown_option(c->kwargs, c->layer->kind);
    size_t known = 1;
    for (const char *at = arguments; *at; at++)
        known += *at == ' ';
    for (size_t i = known; i < json_length(c->args); i++)
        if (json_object_array_get_idx(c->args, i))
            REFUSE(c, "thaw does not follow argument %zu of its call", i + 1);
    if (unknown)
        REFUSE(c, "thaw does not follow the argument %s of its call", unknown);
}

/* A mask that is passed in the call takes the place of the one that came with an input. Those of
 * a model's dictionary of inputs are the ones that came with them. */
static void take_given_masks(keras_call *c) {
    json_object *given = keras_member(c->kwargs, c->layer->kind, "mask");
    bool is_one = keras_is_reference(given);
    if (given && !is_one && json_length(given) != c->inputs.count &&
        !(c->layer->kind->traits & IS_NETWORK))
        REFUSE(c, "its mask is not one of the model's tensors");
    for (size_t i = 0; i < size_min(c->inputs.count, is_one ? 1 : json_length(given)); i++) {
        json_object *mask = is_one ? given : json_object_array_get_idx(given, i);
        if (mask)
            c->inputs.items[i].mask = build_cast(c->b, keras_tensor_of(c, mask).value, THAW_BOOL);
    }
}

static void lower(keras_call *c) {
    const keras_kind *kind = c->layer->kind;
    if (c->layer->problem)
        REFUSE(c, "%s", c->layer->problem);
    check_arguments(c);
    take_given_masks(c);
    if (c->b->status == THAW_OK)
        kind->lower(c);
    if (c->outputs.count == 0)
        REFUSE(c, "it has no output");
    else if (kind->traits & KEEPS_MASK)
        c->outputs.items[0].mask = keras_input(c, 0).mask;
}

static value *find_blocker(keras_tensors tensors) {
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.items[i].blocker)
            return tensors.items[i].blocker;
    return NULL;
}

/* A layer that only failed because of an opaque one before it just stands for that one. */
static void keep_opaque(keras_call *c, const char *reason) {
    value *blocker = c->is_blocked ? find_blocker(c->reads) : NULL;
    value_list inputs = {0};
    if (blocker)
        builder_list(c->b, &inputs, blocker);
    for (size_t i = 0; i < c->reads.count; i++)
        builder_list(c->b, &inputs, c->reads.items[i].value);
    value *v =
        build_op(c->b, blocker ? &op_identity : &op_opaque,
                 blocker ? NULL : ATTRS({.text = c->layer->type}, {.text = reason}, {.i = 1}),
                 inputs.items, inputs.count);
    free(inputs.items);
    c->outputs = (keras_tensors){0};
    /* The blocker has no name, so that feeding the layer's output cannot stand in for it. */
    keras_append(c->im, &c->outputs,
                 (keras_tensor){OP(c, identity, v), NULL, blocker ? blocker : v});
}

static void lower_or_keep(keras_call *c) {
    builder *b = c->b;
    if (!c->layer->kind) {
        keep_opaque(c, NULL);
        return;
    }
    thaw_error *err = b->err, own;
    b->err = &own;
    lower(c);
    b->err = err;
    if (b->status == THAW_OK)
        return;
    if (b->status == THAW_ERROR_MEMORY || c->im->budget == 0) {
        error_set(err, own.status, "%s", own.message);
        return;
    }
    b->status = THAW_OK;
    keep_opaque(c, own.message);
}

static void name_outputs(keras_call *c) {
    value *blocker = find_blocker(c->reads);
    for (size_t i = 0; i < c->outputs.count && c->b->status == THAW_OK; i++) {
        keras_tensor *t = &c->outputs.items[i];
        size_t number = c->layer->named_outputs++;
        const char *name = number == 0
                               ? c->layer->path
                               : arena_printf(c->b->lasting, "%s:%zu", c->layer->path, number);
        t->blocker = t->blocker ? t->blocker : blocker;
        if (!name || !graph_find(c->b->graph, name))
            t->value =
                build_name(c->b, t->value->name ? OP(c, identity, t->value) : t->value, name);
    }
}

void keras_apply(keras_call *c) {
    const char *outer_name = c->b->name;
    if (!keras_spend(c->im, LAYER_COST + c->layer->part_count))
        return;
    c->b->name = c->layer->path;
    bool outer_never_trains = c->im->never_trains;
    /* Keras 3 writes training=False for every call, and overrides it in fit(). */
    c->im->never_trains |= !keras_is_3(c) && !json_flag(c->kwargs, "training", true);
    lower_or_keep(c);
    c->im->never_trains = outer_never_trains;
    name_outputs(c);
    c->b->name = outer_name;
}

keras_tensors keras_apply_part(keras_call *outer, keras_layer *part, keras_tensors inputs) {
    keras_call c = {.im = outer->im, .b = outer->b, .layer = part};
    for (size_t i = 0; i < inputs.count; i++) {
        keras_tensor t = inputs.items[i];
        t.blocker = t.blocker ? t.blocker : find_blocker(outer->reads);
        keras_append(c.im, &c.inputs, t);
    }
    c.reads = c.inputs;
    keras_apply(&c);
    return c.outputs;
}
