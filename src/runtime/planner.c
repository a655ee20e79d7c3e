#include "runtime/planner.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

/* Sizes are compared with every symbol at TYPICAL_SIZE. Only the buffers freed last are looked at:
 * they are the warmest, and the work stays in step with the graph. */
enum { TYPICAL_SIZE = 64, CANDIDATES = 32 };

typedef struct {
    size_t id, bytes;
} buffer_note;

typedef struct {
    size_t owner;     /* The id of the value whose memory this is: itself, unless it is a view. */
    size_t last_step; /* For an owner, the last that reads it or a view of it. */
    buffer_note buffer;
} value_note;

typedef struct {
    routine *routine;
    value_note *values;
    VEC(buffer_note) spare;
    int64_t symbols[MAX_SYMBOLS];
} planner;

size_t planner_bytes(const value *v, const int64_t symbols[MAX_SYMBOLS]) {
    dim count = dim_bind(type_count(&v->type), symbols);
    return count.unknown ? 0 : size_mul((size_t)count.factor, dtype_size(v->type.dtype));
}

static value_note *owner_of(const planner *p, const value *v) {
    return &p->values[p->values[v->id].owner];
}

static void find_lifetimes(planner *p) {
    const routine *planned = p->routine;
    for (size_t id = 0; id < planned->graph->value_count; id++)
        p->values[id] = (value_note){.owner = id, .buffer = {NO_BUFFER}};
    for (size_t i = 0; i < planned->step_count; i++) {
        const node *n = planned->steps[i].node;
        if (n->op->flags & OP_VIEW)
            p->values[n->outputs->id].owner = p->values[n->inputs[0]->id].owner;
        for (size_t k = 0; k < n->input_count; k++)
            if (n->inputs[k])
                owner_of(p, n->inputs[k])->last_step = i;
        for (size_t k = 0; k < n->output_count; k++)
            owner_of(p, &n->outputs[k])->last_step = i;
    }
    for (size_t i = 0; i < planned->graph->outputs.count; i++)
        owner_of(p, planned->graph->outputs.items[i])->last_step = SIZE_MAX;
}

/* How badly a spare buffer suits: the bytes it would waste or gain. */
static size_t misfit(size_t has, size_t wanted) {
    return has > wanted ? has - wanted : wanted - has;
}

/* A new buffer is better than a spare one that is mostly wasted, and wanted again soon. */
static buffer_note take_buffer(planner *p, size_t bytes) {
    size_t count = p->spare.count, best = count, least = size_add(bytes, 1024);
    for (size_t i = count; i-- > count - size_min(count, CANDIDATES);) {
        if (misfit(p->spare.items[i].bytes, bytes) < least) {
            least = misfit(p->spare.items[i].bytes, bytes);
            best = i;
        }
    }
    if (best == count)
        return (buffer_note){p->routine->buffer_count++, bytes};
    buffer_note taken = p->spare.items[best];
    memmove(&p->spare.items[best], &p->spare.items[best + 1], (count - best - 1) * sizeof taken);
    p->spare.count--;
    return (buffer_note){taken.id, size_max(taken.bytes, bytes)};
}

static bool release_if_done(planner *p, const value *v, size_t at) {
    value_note *owner = v ? owner_of(p, v) : NULL;
    if (!owner || owner->last_step != at || owner->buffer.id == NO_BUFFER)
        return true;
    buffer_note freed = owner->buffer;
    owner->buffer.id = NO_BUFFER;
    return VEC_PUSH(&p->spare, freed);
}

static bool plan_step(planner *p, const node *n, size_t at) {
    for (size_t k = 0; !(n->op->flags & OP_VIEW) && k < n->output_count; k++) {
        const value *v = &n->outputs[k];
        p->values[v->id].buffer = take_buffer(p, planner_bytes(v, p->symbols));
        p->routine->buffer_of[v->id] = p->values[v->id].buffer.id;
    }
    bool room = true;
    for (size_t k = 0; k < n->input_count; k++)
        room &= release_if_done(p, n->inputs[k], at);
    for (size_t k = 0; k < n->output_count; k++)
        room &= release_if_done(p, &n->outputs[k], at);
    return room;
}

thaw_status planner_assign_buffers(routine *planned, thaw_error *err) {
    planner p = {planned, calloc(planned->graph->value_count + 1, sizeof *p.values)};
    if (!p.values)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < MAX_SYMBOLS; i++)
        p.symbols[i] = TYPICAL_SIZE;
    for (size_t id = 0; id < planned->graph->value_count; id++)
        planned->buffer_of[id] = NO_BUFFER;
    find_lifetimes(&p);
    bool room = true;
    for (size_t i = 0; room && i < planned->step_count; i++)
        room = plan_step(&p, planned->steps[i].node, i);
    free(p.values);
    free(p.spare.items);
    return room ? THAW_OK : FAIL_MEMORY(err);
}
