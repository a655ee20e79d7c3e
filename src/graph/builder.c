#include "graph/builder.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "graph/contents.h"

/* Values are counted rather than nodes, since a few bytes can ask for thousands of outputs. Loops
 * are built more than once, so nested ones multiply. */
enum { MAX_VALUES = 1000000, MAX_NESTED_VALUES = 500000, MAX_SUBGRAPHS = 50000 };

static const op_def stand_in_op = {.name = "failed"};

void builder_start(builder *b, graph *g, arena *lasting, thaw_error *err) {
    *b = (builder){.graph = g, .lasting = lasting, .err = err};
    g->memory.meter = lasting->meter;
    b->stand_in_node = (node){.op = &stand_in_op, .outputs = &b->stand_in, .output_count = 1};
    b->stand_in = (value){.producer = &b->stand_in_node, .type = {.rank = RANK_UNKNOWN}};
}

thaw_status builder_finish(builder *b) {
    name_table_free(&b->twins);
    return b->status;
}

value *builder_fail(builder *b, thaw_status status, const char *format, ...) {
    if (b->status != THAW_OK)
        return &b->stand_in;
    char message[sizeof b->err->message];
    va_list arguments;
    va_start(arguments, format);
    c_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    b->status = FAIL(b->err, status, "%s", message);
    return &b->stand_in;
}

value *builder_fail_memory(builder *b) {
    if (b->status == THAW_OK)
        b->status = arena_fail(b->lasting->refused ? b->lasting : &b->graph->memory, b->err);
    return &b->stand_in;
}

graph *builder_enter(builder *b, builder_level *outer) {
    if (b->depth == MAX_NESTING)
        builder_fail(b, THAW_ERROR_UNSUPPORTED, "branches and loops may nest at most %d deep",
                     MAX_NESTING);
    if (++b->subgraphs > MAX_SUBGRAPHS)
        builder_fail(b, THAW_ERROR_UNSUPPORTED,
                     "the branches and loops come to more than %d subgraphs", MAX_SUBGRAPHS);
    graph *inner = b->status == THAW_OK ? calloc(1, sizeof *inner) : NULL;
    if (!inner || !VEC_PUSH(&b->graph->subgraphs, inner)) {
        free(inner);
        builder_fail_memory(b);
        return NULL;
    }
    inner->memory.meter = b->graph->memory.meter;
    *outer = (builder_level){b->graph, b->twins};
    b->graph = inner;
    b->twins = (name_table){0};
    b->depth++;
    return inner;
}

void builder_leave(builder *b, const builder_level *outer) {
    name_table_free(&b->twins);
    b->graph = outer->graph;
    b->twins = outer->twins;
    b->depth--;
}

static thaw_status check_operands(const node *n, thaw_error *err) {
    const op_def *op = n->op;
    bool fits = n->input_count >= op->min_inputs && n->input_count <= op->max_inputs;
    size_t required = op->max_inputs == OP_ANY_COUNT ? n->input_count : op->min_inputs;
    for (size_t i = 0; fits && i < required; i++)
        fits = n->inputs[i] != NULL;
    if (!fits)
        return FAIL(err, THAW_ERROR_MODEL, "%s has the wrong number of inputs", op->name);
    for (size_t i = 0; i < op_attr_count(op); i++)
        if ((op->attrs[i].kind == ATTR_TYPE && !n->attrs[i].type) ||
            (op->attrs[i].kind == ATTR_WEIGHT && !n->attrs[i].weight) ||
            (op->attrs[i].kind == ATTR_GRAPH && !n->attrs[i].graph))
            return FAIL(err, THAW_ERROR_MODEL, "%s lacks its %s", op->name, op->attrs[i].name);
    if (n->output_count < 1 || n->output_count > OP_MAX_OUTPUTS)
        return FAIL(err, THAW_ERROR_MODEL, "%s has the wrong number of outputs", op->name);
    return THAW_OK;
}

/* Literals are equal by content, and weights only to themselves. */
static void describe_weight(buffer *key, const weight *w) {
    bool by_content = !w->name && w->data && w->dtype != THAW_STRING && weight_bytes(w) <= 256;
    buffer_append(key, &by_content, sizeof by_content);
    if (by_content) {
        buffer_append(key, &w->dtype, sizeof w->dtype);
        buffer_append(key, w->data, weight_bytes(w));
    } else {
        buffer_append(key, &w, sizeof w);
    }
}

/* Bytes that are equal for two nodes only if they compute the same. */
static void describe(buffer *key, const node *n) {
    buffer_append(key, &n->op, sizeof n->op);
    buffer_append(key, &n->input_count, sizeof n->input_count);
    buffer_append(key, n->inputs, n->input_count * sizeof *n->inputs);
    for (size_t i = 0; i < op_attr_count(n->op); i++) {
        attr a = n->attrs[i];
        if (n->op->attrs[i].kind == ATTR_TYPE) {
            buffer_append(key, &a.type->dtype, sizeof a.type->dtype);
            buffer_append(key, &a.type->rank, sizeof a.type->rank);
            for (int axis = 0; axis < a.type->rank; axis++)
                buffer_append(key, &a.type->dims[axis], sizeof(dim));
        } else if (n->op->attrs[i].kind == ATTR_WEIGHT) {
            describe_weight(key, a.weight);
        } else {
            buffer_append(key, &a, sizeof a);
        }
    }
}

static const attr *copy_attrs(arena *memory, const node *n) {
    size_t count = op_attr_count(n->op);
    attr *copy = arena_copy(memory, n->attrs, count * sizeof *copy);
    for (size_t i = 0; copy && i < count; i++) {
        attr_kind kind = n->op->attrs[i].kind;
        if (kind == ATTR_TYPE) {
            tensor_type bare = {.dtype = copy[i].type->dtype};
            type_copy_shape(&bare, copy[i].type);
            copy[i].type = arena_copy(memory, &bare, sizeof bare);
            if (!copy[i].type)
                return NULL;
        } else if (kind == ATTR_TEXT && copy[i].text) {
            copy[i].text = arena_strdup(memory, copy[i].text);
            if (!copy[i].text)
                return NULL;
        }
    }
    return copy;
}

static node *copy_node(arena *memory, const node *draft) {
    node *n = arena_copy(memory, draft, sizeof *draft);
    if (!n)
        return NULL;
    n->inputs = arena_copy(memory, draft->inputs, n->input_count * sizeof *n->inputs);
    n->outputs = arena_alloc(memory, n->output_count, sizeof *n->outputs);
    n->attrs = copy_attrs(memory, draft);
    return n->inputs && n->outputs && n->attrs ? n : NULL;
}

static thaw_status infer_outputs(node *n, arena *memory, thaw_error *err) {
    const tensor_type **in = calloc(n->input_count + OP_PADDED_INPUTS, sizeof *in);
    tensor_type *out = calloc(n->output_count, sizeof *out);
    thaw_status status = in && out ? THAW_OK : FAIL_MEMORY(err);
    for (size_t i = 0; status == THAW_OK && i < n->input_count; i++)
        in[i] = n->inputs[i] ? &n->inputs[i]->type : NULL;
    if (status == THAW_OK)
        status = op_infer(n, in, out, err);
    if (status == THAW_OK)
        status = contents_infer(&(op_typing){n, n->attrs, in, out, err}, memory);
    for (size_t i = 0; status == THAW_OK && i < n->output_count; i++)
        n->outputs[i].type = out[i];
    free(in);
    free(out);
    return status;
}

static value *add_node(builder *b, const node *draft) {
    graph *g = b->graph;
    if (b->depth > 0 && (b->nested_values += draft->output_count) > MAX_NESTED_VALUES)
        return builder_fail(b, THAW_ERROR_UNSUPPORTED,
                            "the branches and loops come to more than %d tensors",
                            MAX_NESTED_VALUES);
    if (g->value_count + draft->output_count > MAX_VALUES)
        return builder_fail(b, THAW_ERROR_UNSUPPORTED,
                            "the graph has more than %d tensors, which is the most that thaw takes",
                            MAX_VALUES);
    node *n = copy_node(&g->memory, draft);
    if (!n)
        return builder_fail_memory(b);
    b->status = infer_outputs(n, &g->memory, b->err);
    if (b->status != THAW_OK)
        return &b->stand_in;
    if (!VEC_PUSH(&g->nodes, n))
        return builder_fail_memory(b);
    for (size_t i = 0; i < n->output_count; i++) {
        n->outputs[i].producer = n;
        n->outputs[i].id = g->value_count++;
    }
    return n->outputs;
}

static value *find_or_add_node(builder *b, const node *draft, const buffer *key) {
    if (key->failed)
        return builder_fail_memory(b);
    size_t twin = name_table_get(&b->twins, key->data, key->size);
    if (twin != NAME_ABSENT)
        return b->graph->nodes.items[twin]->outputs;
    value *first = add_node(b, draft);
    if (b->status != THAW_OK)
        return first;
    const char *kept = arena_copy(&b->graph->memory, key->data, key->size);
    if (!kept || !name_table_put(&b->twins, kept, key->size, b->graph->nodes.count - 1))
        return builder_fail_memory(b);
    return first;
}

value *build_op(builder *b, const op_def *op, const attr *attrs, value *const *inputs,
                size_t input_count) {
    static const attr zeros[OP_MAX_ATTRS];
    if (b->status != THAW_OK)
        return &b->stand_in;
    while (input_count > op->min_inputs && !inputs[input_count - 1])
        input_count--;
    node draft = {.op = op,
                  .name = b->name,
                  .inputs = (value **)inputs,
                  .input_count = input_count,
                  .attrs = attrs ? attrs : zeros};
    draft.output_count = op->output_count ? (size_t)op->output_count(draft.attrs) : 1;
    b->status = check_operands(&draft, b->err);
    if (b->status != THAW_OK)
        return &b->stand_in;
    if (!b->merge_twins || (op->flags & OP_UNPREDICTABLE))
        return add_node(b, &draft);
    buffer key = {0};
    describe(&key, &draft);
    value *first = find_or_add_node(b, &draft, &key);
    buffer_free(&key);
    return first;
}

value *build_output(builder *b, value *first, size_t index) {
    if (b->status == THAW_OK && index < first->producer->output_count)
        return first + index;
    return builder_fail(b, THAW_ERROR_MODEL, "%s has no output %zu", first->producer->op->name,
                        index);
}

value *build_name(builder *b, value *v, const char *name) {
    graph *g = b->graph;
    if (b->status != THAW_OK)
        return v;
    if (!name)
        return builder_fail_memory(b); /* So that a name fresh from an arena needs no check. */
    if (v->name || graph_find(g, name))
        return builder_fail(b, THAW_ERROR_MODEL, "the name \"%s\" is used twice", name);
    if (!VEC_PUSH(&g->named, v) ||
        !name_table_put(&g->names, name, strlen(name), g->named.count - 1))
        return builder_fail_memory(b);
    v->name = name;
    return v;
}

void builder_list(builder *b, value_list *list, value *v) {
    if (b->status == THAW_OK && !VEC_PUSH(list, v))
        builder_fail_memory(b);
}
