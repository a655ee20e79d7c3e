/* Calls, which are inlined, and the control flow that is made of them. */
#include <stdlib.h>

#include "formats/tensorflow/scope.h"

/* A few functions that each call the next twice would otherwise fill any memory. */
enum { MAX_CALL_DEPTH = 48, MAX_INLINED_NODES = 400000, EDGES_PER_NODE = 8 };

enum { ATTR_FUNCTION = 10, LIST_FUNCTION = 9, FUNCTION_NAME = 1 };

static tf_function *find_function(tf_lowering *l, proto_cursor reference) {
    tf_library *library = &l->scope->im->library;
    const char *name = proto_text(proto_get(reference, FUNCTION_NAME).bytes, &library->memory);
    tf_function *f = tf_library_find(library, name);
    if (!f)
        builder_fail(l->b, THAW_ERROR_MODEL, "the function \"%s\" is not in the file", name);
    return f;
}

static tf_function *function_attr(tf_lowering *l, const char *name) {
    return find_function(l, tf_attr_field(l->node, name, ATTR_FUNCTION).bytes);
}

static thaw_status prepare_call(tf_importer *im, tf_function *f, size_t arguments) {
    thaw_error *err = im->b.err;
    TRY(tf_function_read(f, err));
    if (f->is_running)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "the function \"%s\" calls itself", f->name);
    if (arguments != f->list.parameter_count)
        return FAIL(err, THAW_ERROR_MODEL, "the function \"%s\" takes %zu inputs, not %zu", f->name,
                    f->list.parameter_count, arguments);
    if (im->call_depth == MAX_CALL_DEPTH)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "calls may nest at most %d deep", MAX_CALL_DEPTH);
    size_t edges = f->list.edge_count + f->list.results.count;
    im->inlined_nodes += size_max(f->list.nodes.count + 1, edges / EDGES_PER_NODE);
    if (im->inlined_nodes > MAX_INLINED_NODES)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "the functions that are called come to more than %d nodes", MAX_INLINED_NODES);
    return THAW_OK;
}

static value *take_results(tf_scope *s, value_list *results) {
    builder *b = &s->im->b;
    value_list effects = {0};
    for (size_t i = 0; i < s->body->list->results.count && b->status == THAW_OK; i++) {
        tf_edge edge = s->body->list->results.items[i];
        tf_scope_lower(s, edge.node);
        if (!edge.is_control)
            builder_list(b, results, tf_scope_value(s, edge));
        value *effect = edge.is_control ? tf_scope_find(s, edge) : NULL;
        if (effect)
            builder_list(b, &effects, effect);
    }
    value *all =
        effects.count ? build_op(b, &op_identity, NULL, effects.items, effects.count) : NULL;
    free(effects.items);
    return all;
}

/* Appends the function's results, and returns what else it must do, or NULL. */
static value *inline_call(tf_lowering *l, tf_function *f, const value_list *arguments,
                          value_list *results) {
    tf_importer *im = l->scope->im;
    if (l->b->status == THAW_OK)
        l->b->status = prepare_call(im, f, arguments->count);
    if (l->b->status != THAW_OK)
        return NULL;
    tf_body body = {&f->list, &f->regions, l->b->name};
    tf_scope s = tf_scope_start(im, &body);
    f->is_running = true;
    im->call_depth++;
    for (size_t i = 0; i < arguments->count; i++)
        tf_scope_set(&s, i, arguments->items[i]);
    value *effect = take_results(&s, results);
    im->call_depth--;
    f->is_running = false;
    l->b->name = body.caller;
    arena_free(&body.memory);
    return effect;
}

/* No output is to be had without the effect. */
static void give_after(tf_lowering *l, value *v, value *effect) {
    tf_give(l, BUILD(l->b, &op_identity, v, effect));
}

static void lower_call_of(tf_lowering *l, tf_function *f) {
    value_list results = {0};
    l->effect = inline_call(l, f, &l->inputs, &results);
    for (size_t i = 0; i < results.count; i++)
        give_after(l, results.items[i], l->effect);
    free(results.items);
}

static void lower_call(tf_lowering *l) {
    lower_call_of(l, function_attr(l, "f"));
}

void tf_lower_call_by_name(tf_lowering *l) {
    lower_call_of(l, tf_library_find(&l->scope->im->library, l->node->op));
}

/* Every subgraph has one more output than its function, which stands for its effects. */
static void give_effect(nest *n, value *effect) {
    value *done = build_scalar(n->b, THAW_BOOL, 1);
    nest_give(n, effect ? BUILD(n->b, &op_identity, done, effect) : done);
}

static void give_all_but_effect(tf_lowering *l, value *first, bool has_effects) {
    size_t count = first->producer->output_count - 1;
    l->effect = has_effects ? first + count : NULL;
    for (size_t i = 0; i < count; i++)
        give_after(l, first + i, l->effect);
}

/* A number counts as true unless it is 0. */
static value *as_condition(builder *b, value *v) {
    return build_cast(b, v, THAW_BOOL);
}

/* Picks one of `count` functions by the index in input 0 of `operands`; they take the others. */
typedef struct {
    tf_lowering *l;
    tf_function **functions;
    size_t first, count;
    value_list operands;
    bool *has_effects;
} choice;

static void fill_choice(void *context, nest *n, size_t part);

static value *build_choice(choice *c) {
    builder *b = c->l->b;
    value *index = c->operands.items[0];
    size_t middle = c->first + c->count / 2;
    value *is_low = BUILD(b, &op_less, index, build_int(b, (int64_t)middle));
    return build_if(b, is_low, fill_choice, c);
}

static void fill_choice(void *context, nest *n, size_t part) {
    const choice *whole = context;
    size_t low = whole->count / 2;
    choice half = {whole->l, whole->functions, whole->first + (part == IF_THEN ? 0 : low),
                   part == IF_THEN ? size_max(low, 1) : whole->count - low,
                   .has_effects = whole->has_effects};
    for (size_t i = 0; i < whole->operands.count; i++)
        builder_list(n->b, &half.operands, nest_capture(n, whole->operands.items[i]));
    bool has_operands = n->b->status == THAW_OK && half.operands.count > 0;
    if (has_operands && half.count > 1) {
        value *first = build_choice(&half);
        for (size_t i = 0; i < first->producer->output_count; i++)
            nest_give(n, first + i);
    } else if (has_operands) {
        value_list arguments = {half.operands.items + 1, half.operands.count - 1};
        value *effect =
            inline_call(half.l, half.functions[half.first], &arguments, &n->b->graph->outputs);
        give_effect(n, effect);
        *half.has_effects |= effect != NULL;
    }
    free(half.operands.items);
}

static void lower_if(tf_lowering *l) {
    tf_function *functions[] = {function_attr(l, "then_branch"), function_attr(l, "else_branch")};
    bool has_effects = false;
    choice c = {l, functions, 0, COUNT_OF(functions), l->inputs, &has_effects};
    value *first = build_if(l->b, as_condition(l->b, tf_input(l, 0)), fill_choice, &c);
    give_all_but_effect(l, first, has_effects);
}

/* An index out of range takes the last branch. */
static void lower_case(tf_lowering *l) {
    builder *b = l->b;
    VEC(tf_function *) functions = {0};
    proto_cursor list = tf_attr_field(l->node, "branches", TF_LIST).bytes;
    for (proto_field branch; proto_next_of(&list, LIST_FUNCTION, &branch);)
        if (!VEC_PUSH(&functions, find_function(l, branch.bytes)))
            builder_fail_memory(b);
    if (functions.count == 0)
        builder_fail(b, THAW_ERROR_MODEL, "it has no branches");
    value *index = build_cast(b, tf_input(l, 0), THAW_INT64);
    index = BUILD(b, &op_select, BUILD(b, &op_less, index, build_int(b, 0)),
                  build_int(b, (int64_t)functions.count), index);
    if (b->status == THAW_OK) {
        bool has_effects = false;
        l->inputs.items[0] = index;
        choice c = {l, functions.items, 0, functions.count, l->inputs, &has_effects};
        value *first = build_choice(&c);
        give_all_but_effect(l, first, has_effects);
    }
    free(functions.items);
}

typedef struct {
    tf_lowering *l;
    tf_function *parts[2];
    bool has_effects;
} loop;

static void fill_loop(void *context, nest *n, size_t part) {
    loop *w = context;
    value_list state = {0}, results = {0};
    for (size_t i = 0; i + 1 < w->l->inputs.count; i++)
        builder_list(n->b, &state, nest_state(n, i));
    value *effect = inline_call(w->l, w->parts[part], &state, &results);
    w->has_effects |= effect != NULL;
    for (size_t i = 0; i < results.count; i++) {
        value *v = part == WHILE_BODY ? results.items[i] : as_condition(n->b, results.items[i]);
        nest_give(n, effect && part == WHILE_CONDITION ? BUILD(n->b, &op_identity, v, effect) : v);
    }
    if (part == WHILE_BODY)
        give_effect(n, effect);
    free(state.items);
    free(results.items);
}

static void lower_while(tf_lowering *l) {
    loop w = {l, {function_attr(l, "cond"), function_attr(l, "body")}};
    builder_list(l->b, &l->inputs, build_scalar(l->b, THAW_BOOL, 1));
    value *first = build_while(l->b, &l->inputs, fill_loop, &w);
    give_all_but_effect(l, first, w.has_effects);
}

/* TensorFlow 1's ops only mark the structure, which regions.h finds. */
static void lower_marker(tf_lowering *l) {
    tf_give(l, tf_input(l, 0));
}

static void lower_switch(tf_lowering *l) {
    int64_t outputs = tf_attr_int(l->node, "num_outs", 2);
    for (int64_t i = 0; i < outputs && i < OP_MAX_OUTPUTS; i++)
        tf_give(l, tf_input(l, 0));
}

/* Any other Merge, and every Exit, is part of a construct. */
static void lower_lone_merge(tf_lowering *l) {
    tf_give(l, tf_input(l, 0));
    tf_give(l, build_scalar(l->b, THAW_INT32, 0));
}

const tf_op tf_flow_ops[] = {
    {"PartitionedCall", lower_call},
    {"StatefulPartitionedCall", lower_call},
    {"If", lower_if},
    {"StatelessIf", lower_if},
    {"Case", lower_case},
    {"StatelessCase", lower_case},
    {"While", lower_while},
    {"StatelessWhile", lower_while},
    {"Switch", lower_switch, NULL, TF_NO_RESULT},
    {"_SwitchN", lower_switch, NULL, TF_NO_RESULT},
    {"RefSwitch", lower_switch, NULL, TF_NO_RESULT},
    {"Merge", lower_lone_merge},
    {"RefMerge", lower_lone_merge},
    {"Enter", lower_marker, NULL, TF_NO_RESULT},
    {"RefEnter", lower_marker, NULL, TF_NO_RESULT},
    {"LoopCond", lower_marker},
    {"NextIteration", lower_marker},
    {"RefNextIteration", lower_marker},
    {"Exit", lower_marker},
    {"RefExit", lower_marker},
    {0},
};
