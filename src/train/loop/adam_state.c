/* Each generation ties a slot to its variable in another way:
 *
 *   TensorFlow 1       by the key, [SCOPE/]VARIABLE/SLOT
 *   Keras up to 2.10   by the optimizer's slot references, in the object graph
 *   Keras 2.11 to 2.x  only by the name that the slot had in Python, OPTIMIZER/m/VARIABLE
 *   Keras 3            by the places in three lists of the optimizer's */
#include "train/loop/adam_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/proto.h"
#include "formats/checkpoint/object_graph.h"

#define VALUE_ENDING "/.ATTRIBUTES/VARIABLE_VALUE"

/* After this many updates, the correction is 1 to float32's precision. */
enum { MANY_STEPS = 20000 };

static adam_slots *find(const adam_state *s, const char *name, size_t size) {
    size_t at = name_table_get(&s->by_name, name, size);
    return at == NAME_ABSENT ? NULL : &s->slots[at];
}

static bool assign(adam_slots *to, int moment, const adam_slots *slot) {
    if (!to || !slot || to->moments[moment] || slot->variable->role != ROLE_OPTIMIZER ||
        !dtype_is_float(slot->variable->dtype) ||
        !shape_equal(&slot->variable->shape, &to->variable->shape))
        return false;
    to->moments[moment] = slot->variable;
    return true;
}

/* Which moment a slot of that name holds, or -1. */
static int moment_named(const char *name) {
    static const char *const names[][ADAM_MOMENTS] = {
        {"m", "v"},
        {"adam_m", "adam_v"},
        {"Adam", "Adam_1"},
        {"AdamW", "AdamW_1"},
        {"AdamWeightDecayOptimizer", "AdamWeightDecayOptimizer_1"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (int moment = 0; moment < ADAM_MOMENTS; moment++)
            if (strcmp(name, names[i][moment]) == 0)
                return moment;
    return -1;
}

/* Keras's Adamax also calls its slots m and v, but its v is no mean of squares. */
static bool is_of_adamax(const char *name) {
    return strstr(name, "Adamax/");
}

static void pair_by_key(adam_state *s, const adam_slots *slot) {
    const char *key = slot->variable->name, *leaf = path_leaf(key);
    int moment = is_of_adamax(key) ? -1 : moment_named(leaf);
    for (const char *start = key; moment >= 0 && start < leaf; start += strcspn(start, "/") + 1)
        if (assign(find(s, start, (size_t)(leaf - 1 - start)), moment, slot))
            return;
}

/* ---- TensorFlow 2 ---- */

typedef struct object {
    proto_cursor message;
    adam_slots *tensor;    /* Of a variable; otherwise NULL. */
    const char *full_name; /* Python's name for it, or "". */
} object;

typedef struct pairing {
    adam_state *state;
    arena memory;
    VEC(object) objects;
    name_table by_full_name; /* NAME_ABSENT for a name that several variables have. */
} pairing;

static const object *referred(const pairing *p, proto_cursor reference, uint32_t field) {
    static const object none = {.full_name = ""};
    uint64_t id = proto_get(reference, field).bits;
    return id < p->objects.count ? &p->objects.items[id] : &none;
}

static const object *child_named(const pairing *p, const object *o, const char *name) {
    proto_cursor rest = o->message;
    for (proto_field child; proto_next_of(&rest, OBJECT_CHILD, &child);)
        if (proto_equals(proto_get(child.bytes, CHILD_NAME).bytes, name))
            return referred(p, child.bytes, CHILD_NODE);
    return NULL;
}

static bool add_object(pairing *p, proto_cursor message) {
    proto_cursor attribute = proto_get(message, OBJECT_ATTRIBUTE).bytes;
    const char *key = proto_text(proto_get(attribute, ATTRIBUTE_KEY).bytes, &p->memory);
    const char *name = proto_text(proto_get(attribute, ATTRIBUTE_FULL_NAME).bytes, &p->memory);
    size_t known = p->by_full_name.count;
    if (!name_table_put(&p->by_full_name, name, strlen(name), p->objects.count))
        return false;
    if (p->by_full_name.count == known &&
        !name_table_put(&p->by_full_name, name, strlen(name), NAME_ABSENT))
        return false;
    return VEC_PUSH(&p->objects, (object){message, find(p->state, key, strlen(key)), name});
}

static void pair_by_references(pairing *p, const object *optimizer) {
    proto_cursor rest = optimizer->message;
    for (proto_field field; proto_next_of(&rest, OBJECT_SLOT, &field);) {
        const object *slot = referred(p, field.bytes, SLOT_NODE);
        int moment = moment_named(proto_text(proto_get(field.bytes, SLOT_NAME).bytes, &p->memory));
        if (moment >= 0 && !is_of_adamax(slot->full_name))
            assign(referred(p, field.bytes, SLOT_ORIGINAL)->tensor, moment, slot->tensor);
    }
}

static void pair_by_full_name(const pairing *p, const object *slot, int moment) {
    const char *marker = strstr(slot->full_name, moment == ADAM_FIRST ? "/m/" : "/v/");
    const char *name = marker ? marker + strlen("/m/") : NULL;
    size_t id = name ? name_table_get(&p->by_full_name, name, strlen(name)) : NAME_ABSENT;
    if (id != NAME_ABSENT)
        assign(p->objects.items[id].tensor, moment, slot->tensor);
}

static void pair_list(const pairing *p, const object *optimizer, const char *list, int moment) {
    const object *slots = child_named(p, optimizer, list);
    const object *variables = child_named(p, optimizer, "_trainable_variables");
    proto_cursor rest = slots ? slots->message : (proto_cursor){0};
    proto_cursor others = variables ? variables->message : (proto_cursor){0};
    for (proto_field child, other; proto_next_of(&rest, OBJECT_CHILD, &child);) {
        const object *slot = referred(p, child.bytes, CHILD_NODE);
        if (proto_next_of(&others, OBJECT_CHILD, &other))
            assign(referred(p, other.bytes, CHILD_NODE)->tensor, moment, slot->tensor);
        else
            pair_by_full_name(p, slot, moment);
    }
}

static thaw_status pair_objects(pairing *p, proto_cursor message, thaw_error *err) {
    for (proto_field field; proto_next_of(&message, OBJECT_NODE, &field);)
        if (!add_object(p, field.bytes))
            return FAIL_MEMORY(err);
    for (size_t id = 0; id < p->objects.count; id++) {
        const object *o = &p->objects.items[id];
        pair_by_references(p, o);
        if (child_named(p, o, "_average_gradients")) /* RMSprop, whose lists have the same names. */
            continue;
        pair_list(p, o, "_momentums", ADAM_FIRST);
        pair_list(p, o, "_velocities", ADAM_SECOND);
    }
    return message.source->status;
}

static thaw_status pair_by_objects(adam_state *s, const thaw_model *m, thaw_error *err) {
    const adam_slots *found = find(s, CHECKPOINT_OBJECT_GRAPH, strlen(CHECKPOINT_OBJECT_GRAPH));
    if (!found || found->variable->dtype != THAW_STRING || found->variable->shape.rank != 0)
        return THAW_OK;
    const byte_string *bytes = found->variable->data;
    proto_source source;
    pairing p = {s, {.meter = m->meter}};
    thaw_status status =
        pair_objects(&p, proto_open_memory(&source, bytes->data, bytes->size, m->name, err), err);
    name_table_free(&p.by_full_name);
    free(p.objects.items);
    arena_free(&p.memory);
    return status;
}

/* ---- The count of updates ---- */

static bool is_called(const char *key, const char *name) {
    size_t end = strlen(key) - (path_ends_with(key, VALUE_ENDING) ? strlen(VALUE_ENDING) : 0);
    size_t size = strlen(name);
    return end >= size && strncmp(key + end - size, name, size) == 0 &&
           (end == size || key[end - size - 1] == '/');
}

static bool is_counter(const weight *w) {
    return (w->role == ROLE_OPTIMIZER || w->role == ROLE_COUNTER) && w->shape.rank == 0 &&
           w->dtype != THAW_STRING;
}

static const weight *find_counter(const thaw_model *m, const char *name) {
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        if (is_counter(w) && is_called(w->name, name))
            return w;
    }
    return NULL;
}

/* A count that makes no sense leaves `steps` as it is. */
static thaw_status read_counter(uint64_t *steps, const weight *w, thaw_error *err) {
    double count;
    TRY(weight_load(w, THAW_FLOAT64, &count, err));
    if (is_called(w->name, "beta2_power")) /* It is ready for the next update. */
        count = round(log(count) / log(0.999)) - 1;
    if (count >= 0 && count < 0x1p53)
        *steps = (uint64_t)count;
    return THAW_OK;
}

/* The optimizer's own count comes before the training loop's. */
static thaw_status count_shared_steps(uint64_t *steps, const thaw_model *m, thaw_error *err) {
    static const char *const names[] = {"iter",        "_iterations", "iterations",
                                        "beta2_power", "global_step", "step"};
    *steps = MANY_STEPS;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const weight *w = find_counter(m, names[i]);
        if (w)
            return read_counter(steps, w, err);
    }
    return THAW_OK;
}

static thaw_status count_steps(adam_state *s, const thaw_model *m, thaw_error *err) {
    uint64_t shared;
    TRY(count_shared_steps(&shared, m, err));
    for (size_t i = 0; i < m->weights.count; i++)
        s->slots[i].steps = shared;
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        if (!is_counter(w) || !path_ends_with(w->name, "/" ADAM_STEPS_SLOT))
            continue;
        adam_slots *owner = find(s, w->name, strlen(w->name) - strlen("/" ADAM_STEPS_SLOT));
        if (owner)
            TRY(read_counter(&owner->steps, w, err));
    }
    return THAW_OK;
}

thaw_status adam_state_find(adam_state *out, const thaw_model *m, thaw_error *err) {
    *out = (adam_state){calloc(m->weights.count + 1, sizeof *out->slots)};
    if (!out->slots)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = out->slots[i].variable = m->weights.items[i];
        if (!name_table_put(&out->by_name, w->name, strlen(w->name), i))
            return FAIL_MEMORY(err);
    }
    for (size_t i = 0; i < m->weights.count; i++)
        pair_by_key(out, &out->slots[i]);
    TRY(pair_by_objects(out, m, err));
    return count_steps(out, m, err);
}

void adam_state_free(adam_state *s) {
    free(s->slots);
    name_table_free(&s->by_name);
}

const adam_slots *adam_state_of(const adam_state *s, const char *name) {
    const adam_slots *found = find(s, name, strlen(name));
    return found && found->moments[ADAM_FIRST] && found->moments[ADAM_SECOND] ? found : NULL;
}
