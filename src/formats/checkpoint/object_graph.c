/* Keys prove nothing: an optimizer may hang under any name, and Keras 3 files the weights under the
 * optimizer. So an optimizer is known by its members, and its state is its slots and what only it
 * leads to, the variables that it trains aside. */
#include "formats/checkpoint/object_graph.h"

#include <string.h>

#include "formats/checkpoint/reader.h"

/* What is known of an object. */
enum {
    IS_OPTIMIZER = 1,
    LISTS_STATE = 2, /* An optimizer that has its state among its children, not as slots. */
    IS_SLOT = 4,
    IS_COUNTER = 8,
    IN_MODEL = 16,    /* Trained, or reached from the root past no optimizer. */
    IN_STATE = 32,    /* Reached from an optimizer that lists its state. */
    IN_SETTINGS = 64, /* Reached from any optimizer. */
};

typedef struct {
    proto_cursor message;
    unsigned marks;
} object;

typedef struct {
    arena memory;
    object *objects;
    size_t *queue;
    size_t count;
} object_graph;

const byte_string *object_graph_of(const checkpoint *c) {
    const checkpoint_tensor *t =
        checkpoint_lookup(c, CHECKPOINT_OBJECT_GRAPH, strlen(CHECKPOINT_OBJECT_GRAPH));
    bool is_one_string = t && t->elements.dtype == THAW_STRING && t->elements.shape.rank == 0;
    return is_one_string ? t->elements.data : NULL;
}

static void mark(object_graph *g, proto_cursor reference, uint32_t field, unsigned marks) {
    uint64_t id = proto_get(reference, field).bits;
    if (id < g->count)
        g->objects[id].marks |= marks;
}

static bool is_named(proto_cursor child, const char *name) {
    return proto_equals(proto_get(child, CHILD_NAME).bytes, name);
}

static bool has_child(const object *o, const char *name) {
    proto_cursor rest = o->message;
    for (proto_field child; proto_next_of(&rest, OBJECT_CHILD, &child);)
        if (is_named(child.bytes, name))
            return true;
    return false;
}

static void classify(object_graph *g, object *o) {
    if ((has_child(o, "_iterations") || has_child(o, "iterations")) && has_child(o, "_variables"))
        o->marks |= IS_OPTIMIZER | LISTS_STATE;
    /* A schedule leaves no `learning_rate`. At the root, these are more likely a training loop's
     * own. */
    if (o != g->objects && has_child(o, "iter") &&
        (has_child(o, "learning_rate") || has_child(o, "decay")))
        o->marks |= IS_OPTIMIZER;
    proto_cursor rest = o->message;
    for (proto_field field; proto_next(&rest, &field);) {
        proto_cursor member = field.bytes;
        if (field.number == OBJECT_SLOT) {
            o->marks |= IS_OPTIMIZER;
            mark(g, member, SLOT_NODE, IS_SLOT);
            mark(g, member, SLOT_ORIGINAL, IN_MODEL);
        } else if (field.number == OBJECT_CHILD && is_named(member, "_trainable_variables")) {
            mark(g, member, CHILD_NODE, IN_MODEL);
        } else if (field.number == OBJECT_CHILD &&
                   (is_named(member, "save_counter") || is_named(member, "step") ||
                    is_named(member, "global_step"))) {
            mark(g, member, CHILD_NODE, IS_COUNTER);
        }
    }
}

/* Gives `marks` to all that the objects marked `from` lead to, going through none marked `wall`. */
static void spread(object_graph *g, unsigned from, unsigned marks, unsigned wall) {
    size_t end = 0;
    for (size_t id = 0; id < g->count; id++)
        if (g->objects[id].marks & from) {
            g->objects[id].marks |= marks;
            g->queue[end++] = id;
        }
    for (size_t next = 0; next < end; next++) {
        proto_cursor rest = g->objects[g->queue[next]].message;
        for (proto_field child; proto_next_of(&rest, OBJECT_CHILD, &child);) {
            uint64_t id = proto_get(child.bytes, CHILD_NODE).bits;
            if (id >= g->count || g->objects[id].marks & (marks | wall))
                continue;
            g->objects[id].marks |= marks;
            g->queue[end++] = id;
        }
    }
}

static weight_role role_of(const object *o, proto_cursor attribute, const weight *w) {
    bool is_scalar = w->shape.rank == 0;
    if (proto_equals(proto_get(attribute, ATTRIBUTE_NAME).bytes, "OBJECT_CONFIG_JSON"))
        return ROLE_METADATA;
    if (o->marks & (IS_SLOT | IN_STATE) || (o->marks & IN_SETTINGS && is_scalar))
        return ROLE_OPTIMIZER;
    return o->marks & IS_COUNTER && is_scalar && dtype_is_integer(w->dtype) ? ROLE_COUNTER
                                                                            : w->role;
}

static void give_roles(checkpoint *c, object_graph *g, const object *o) {
    proto_cursor rest = o->message;
    for (proto_field attribute; proto_next_of(&rest, OBJECT_ATTRIBUTE, &attribute);) {
        const char *key = proto_text(proto_get(attribute.bytes, ATTRIBUTE_KEY).bytes, &g->memory);
        checkpoint_tensor *t = checkpoint_lookup(c, key, strlen(key));
        if (t)
            t->elements.role = role_of(o, attribute.bytes, &t->elements);
    }
}

static thaw_status analyse(checkpoint *c, object_graph *g, proto_cursor message, thaw_error *err) {
    proto_field field;
    for (proto_cursor counting = message; proto_next_of(&counting, OBJECT_NODE, &field);)
        g->count++;
    g->objects = arena_alloc(&g->memory, g->count + 1, sizeof *g->objects);
    g->queue = arena_alloc(&g->memory, g->count, sizeof *g->queue);
    if (!g->objects || !g->queue)
        return arena_fail(&g->memory, err);
    for (size_t id = 0; proto_next_of(&message, OBJECT_NODE, &field); id++)
        g->objects[id].message = field.bytes;
    for (size_t id = 0; id < g->count; id++)
        classify(g, &g->objects[id]);
    if (!(g->objects[0].marks & IS_OPTIMIZER))
        g->objects[0].marks |= IN_MODEL;
    spread(g, IN_MODEL, IN_MODEL, IS_OPTIMIZER);
    spread(g, LISTS_STATE, IN_STATE, IN_MODEL);
    spread(g, IS_OPTIMIZER, IN_SETTINGS, IN_MODEL);
    for (size_t id = 0; id < g->count; id++)
        give_roles(c, g, &g->objects[id]);
    return message.source->status;
}

thaw_status roles_from_objects(checkpoint *c, meter *m, thaw_error *err) {
    const byte_string *bytes = object_graph_of(c);
    if (!bytes)
        return THAW_OK;
    const char *key = CHECKPOINT_OBJECT_GRAPH;
    checkpoint_lookup(c, key, strlen(key))->elements.role = ROLE_METADATA;
    proto_source source;
    object_graph g = {.memory = {.meter = m}};
    thaw_status status =
        analyse(c, &g, proto_open_memory(&source, bytes->data, bytes->size, key, err), err);
    arena_free(&g.memory);
    return status;
}
