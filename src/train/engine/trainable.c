/* A frozen graph does not say which of its constants were variables. So every named tensor of
 * floats trains, unless its use or its name shows that it is something else. */
#include "train/engine/trainable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "passes/match.h"
#include "passes/passes.h"

/* What a value is used as, by itself or through ops that keep that meaning. */
enum {
    USED_IN_LAYER = 1,   /* The matrix, filter or bias of a product, or a norm's gamma or beta. */
    USED_UNDER_ROOT = 2, /* An epsilon, or a variance. */
    USED_AS_MASK = 4,
    USED_AS_STATISTIC = 8,       /* Of a batch norm, */
    USED_AS_FIXED_STATISTIC = 16 /* and of one whose other statistic is frozen. */
};

typedef struct {
    trainable trainable;
    unsigned uses;
} candidate;

typedef struct {
    const thaw_model *model;
    const engine_settings *settings;
    arena *lasting;
    name_table index; /* From the address of a weight, into `candidates`. */
    VEC(candidate *) candidates;
} marking;

static bool matches_any(const char *name, const char *const *globs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (glob_matches(globs[i], name))
            return true;
    return false;
}

/* The weight of a named constant of floats, or NULL. */
static const weight *named_floats(const value *v) {
    if (!value_is(v, &op_constant) || !dtype_is_float(v->type.dtype))
        return NULL;
    const weight *w = v->producer->attrs[CONSTANT_WEIGHT].weight;
    bool has_elements = w->shape.rank > 0 && shape_count(&w->shape) > 0;
    return w->name && w->role == ROLE_WEIGHT && dtype_is_float(w->dtype) && has_elements ? w : NULL;
}

static bool is_frozen(const marking *k, const weight *w) {
    const training_hints *hints = &k->model->training;
    for (size_t i = 0; i < hints->frozen.count; i++)
        if (strcmp(hints->frozen.items[i], w->name) == 0)
            return true;
    return matches_any(w->name, k->settings->freeze, k->settings->freeze_count);
}

/* As TensorFlow names the constants in a formula, and Keras the statistics. */
static bool is_named_as_constant(const char *name) {
    static const char *const endings[] = {
        "Const",   "Const_*", "x",   "y",       "ones",        "ones_*",         "zeros",
        "zeros_*", "*mask",   "eps", "epsilon", "moving_mean", "moving_variance"};
    const char *slash = strrchr(name, '/'), *last = slash ? slash + 1 : name;
    char ending[64];
    snprintf(ending, sizeof ending, "%.*s", (int)strcspn(last, ":"), last);
    return matches_any(ending, endings, COUNT_OF(endings));
}

static bool trains(const marking *k, const candidate *c) {
    const weight *w = c->trainable.source;
    if (is_frozen(k, w) || (c->uses & USED_AS_FIXED_STATISTIC))
        return false;
    if (c->uses & (USED_IN_LAYER | USED_AS_STATISTIC))
        return true;
    return !(c->uses & (USED_UNDER_ROOT | USED_AS_MASK)) && !is_named_as_constant(w->name);
}

static bool is_product(const op_def *op) {
    return op == &op_matmul || op == &op_einsum || op == &op_linear || op == &op_conv ||
           op == &op_conv_transpose;
}

static bool can_move(const marking *k, const value *statistic) {
    const weight *w = named_floats(statistic);
    return w && !is_frozen(k, w);
}

static unsigned use_in_batch_norm(const marking *k, const node *n, size_t input) {
    if (input != BATCH_NORM_MEAN && input != BATCH_NORM_VARIANCE)
        return USED_IN_LAYER;
    return can_move(k, n->inputs[BATCH_NORM_MEAN]) && can_move(k, n->inputs[BATCH_NORM_VARIANCE])
               ? USED_AS_STATISTIC
               : USED_AS_FIXED_STATISTIC;
}

/* What `n`, whose first output has the uses `own`, uses one of its inputs as. */
static unsigned use_of_input(const marking *k, const node *n, size_t input, unsigned own) {
    const op_def *op = n->op;
    if (op == &op_batch_norm && input > 0)
        return use_in_batch_norm(k, n, input);
    if ((is_product(op) || op == &op_layer_norm) && input > 0)
        return USED_IN_LAYER;
    if (op == &op_sqrt || op == &op_rsqrt)
        return USED_UNDER_ROOT;
    if ((op == &op_softmax && n->outputs->type.rank == 4) ||
        (op == &op_attention && input == ATTENTION_MASK) || (op == &op_pool && input == POOL_MASK))
        return USED_AS_MASK;
    if (op == &op_gather) /* Scores may have a bias that is looked up, and learnt. */
        return own & ~(unsigned)USED_AS_MASK;
    if ((op->flags & (OP_VIEW | OP_MOVES_FIRST | OP_MOVES_PARTS)) || op == &op_cast)
        return own;
    if (op == &op_add && n->inputs[input]->type.rank == 1 &&
        is_product(skip_reshapes(n->inputs[1 - input])->producer->op))
        return USED_IN_LAYER;
    if (op == &op_add)
        return own & (USED_UNDER_ROOT | USED_AS_MASK);
    return op->flags & OP_ELEMENTWISE ? own & USED_AS_MASK : 0;
}

/* NULL when out of memory. */
static candidate *find_candidate(marking *k, const weight *w) {
    size_t index = name_table_get(&k->index, (const char *)&w, sizeof w);
    if (index < k->candidates.count)
        return k->candidates.items[index];
    weight stand_in = {.name = w->name, .dtype = w->dtype, .shape = w->shape};
    candidate *c = arena_copy(k->lasting, &(candidate){{stand_in, w}}, sizeof *c);
    bool kept = c && VEC_PUSH(&k->candidates, c) &&
                name_table_put(&k->index, (const char *)&c->trainable.source, sizeof w,
                               k->candidates.count - 1);
    return kept ? c : NULL;
}

static thaw_status find_uses(marking *k, const graph *g, thaw_error *err) {
    unsigned *uses = calloc(g->value_count + 1, sizeof *uses);
    bool room = uses != NULL;
    for (size_t i = g->nodes.count; room && i-- > 0;) {
        const node *n = g->nodes.items[i];
        unsigned own = uses[n->outputs->id];
        for (size_t input = 0; input < n->input_count; input++)
            if (n->inputs[input])
                uses[n->inputs[input]->id] |= use_of_input(k, n, input, own);
        const weight *w = named_floats(n->outputs);
        candidate *c = w ? find_candidate(k, w) : NULL;
        if (c)
            c->uses |= own;
        room = c || !w;
    }
    free(uses);
    return room ? THAW_OK : FAIL_MEMORY(err);
}

static value *put_stand_in(void *context, builder *b, const value *old, value *copy) {
    (void)old;
    marking *k = context;
    const weight *w = match_stand_in(copy) ? NULL : named_floats(copy);
    if (!w)
        return copy;
    candidate *c = find_candidate(k, w);
    if (!c)
        return builder_fail_memory(b);
    if (!trains(k, c))
        return copy;
    c->trainable.is_statistic = c->uses & USED_AS_STATISTIC;
    const attr *attrs = ATTRS({.weight = &c->trainable.stand_in}, {.type = &copy->type});
    return build_op(b, &op_constant, attrs, NULL, 0);
}

static thaw_status check_glob(const thaw_model *m, const char *glob, thaw_error *err) {
    for (size_t i = 0; i < m->weights.count; i++)
        if (glob_matches(glob, m->weights.items[i]->name))
            return THAW_OK;
    return FAIL(err, THAW_ERROR_ARGUMENT,
                "--freeze \"%s\" matches no weight; `thaw inspect --json` lists their names", glob);
}

thaw_status trainable_mark(graph *g, const thaw_model *m, const engine_settings *settings,
                           arena *lasting, thaw_error *err) {
    for (size_t i = 0; i < settings->freeze_count; i++)
        TRY(check_glob(m, settings->freeze[i], err));
    marking k = {m, settings, lasting};
    thaw_status status = find_uses(&k, g, err);
    if (status == THAW_OK)
        status = passes_edit(g, &(graph_editor){put_stand_in, &k, true}, lasting, err);
    name_table_free(&k.index);
    free(k.candidates.items);
    return status;
}

const trainable *trainable_of(const value *v) {
    if (!match_stand_in(v) || !dtype_is_float(v->type.dtype))
        return NULL;
    return (const trainable *)v->producer->attrs[CONSTANT_WEIGHT].weight;
}
