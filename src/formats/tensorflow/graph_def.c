/* Every tensor of the source becomes a value of its own, under the source's name, so that any can
 * be fed or fetched. A node that cannot be lowered stays, opaque: it matters only if it is needed.
 */
#include "formats/tensorflow/graph_def.h"

#include <stdlib.h>
#include <string.h>

#include "formats/tensorflow/lower.h"
#include "formats/tensorflow/node_list.h"

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_VERSIONS = 4, VERSIONS_PRODUCER = 1 };

typedef struct {
    bool done;
    value **outputs;
    size_t output_count;
    value *effect; /* What a control edge from this node stands for; NULL if nothing. */
    bool is_result;
} lowered_node;

typedef struct {
    builder b;
    const tf_bindings *bindings;
    tf_node_list list;
    lowered_node *lowered;
    tf_lowering lowering;
    value_list
        effects; /* Of the node in hand: first a place for a value, then its control inputs. */
} importer;

/* Returns why the node cannot run, if its inputs already show that. */
static const char *gather_inputs(importer *im, const tf_linked_node *n) {
    const char *problem = NULL;
    im->lowering.inputs.count = im->lowering.outputs.count = im->effects.count = 0;
    builder_list(&im->b, &im->effects, NULL);
    for (size_t i = 0; i < n->def.input_count; i++) {
        const tf_edge *edge = &n->edges[i];
        const lowered_node *from = &im->lowered[edge->node];
        if (!from->done)
            problem = "it is part of a loop";
        else if (!edge->is_control && edge->output >= from->output_count)
            problem = "it reads an output that its source does not have";
        else if (!edge->is_control)
            builder_list(&im->b, &im->lowering.inputs, from->outputs[edge->output]);
        else if (from->effect)
            builder_list(&im->b, &im->effects, from->effect);
    }
    return problem;
}

static void keep_opaque(importer *im, const tf_linked_node *n, const char *reason) {
    tf_lowering *l = &im->lowering;
    int64_t outputs = (int64_t)size_max(n->outputs_read, 1);
    gather_inputs(im, n); /* Again: a lowering may have changed them. */
    tf_give_all(l, build_op(l->b, &op_opaque,
                            ATTRS({.text = n->def.op}, {.text = reason}, {.i = outputs}),
                            l->inputs.items, l->inputs.count));
}

/* Returns the traits of what the node became. */
static unsigned lower_or_keep(importer *im, const tf_linked_node *n) {
    builder *b = &im->b;
    const tf_op *row = tf_find_op(n->def.op);
    const char *problem = gather_inputs(im, n);
    thaw_error *err = b->err, own;
    if (!problem && b->status == THAW_OK) {
        im->lowering.op = row ? row->op : NULL;
        b->err = &own;
        bool bound = im->bindings && im->bindings->bind(im->bindings->context, &im->lowering);
        if (!bound && row)
            row->lower(&im->lowering);
        b->err = err;
        if (b->status == THAW_OK && (bound || row))
            return row ? row->traits : TF_NO_RESULT;
        if (b->status == THAW_ERROR_MEMORY)
            error_set(err, own.status, "%s", own.message);
        else
            b->status = THAW_OK;
        problem = bound || row ? own.message : NULL;
    }
    keep_opaque(im, n, problem);
    return (row ? row->traits : 0) | TF_HAS_EFFECT;
}

/* `v` again, as a value that needs the node's control inputs. */
static value *after_effects(importer *im, value *v) {
    if (im->b.status != THAW_OK)
        return v;
    im->effects.items[0] = v;
    return build_op(&im->b, &op_identity, NULL, im->effects.items, im->effects.count);
}

static void name_outputs(importer *im, lowered_node *to, const char *name) {
    builder *b = &im->b;
    const value_list *outputs = &im->lowering.outputs;
    to->outputs = arena_alloc(&im->list.memory, outputs->count, sizeof *to->outputs);
    if (!to->outputs) {
        builder_fail_memory(b);
        return;
    }
    for (size_t i = 0; i < outputs->count; i++) {
        value *v = outputs->items[i];
        bool is_input = value_is(v, &op_input) && !v->name;
        if (!is_input && (v->name || im->effects.count > 1))
            v = after_effects(im, v);
        to->outputs[to->output_count++] =
            build_name(b, v, i == 0 ? name : arena_printf(b->lasting, "%s:%zu", name, i));
    }
}

/* Control edges order things that thaw does not do, such as reading variables. Only those from
 * checks and from unknown ops are kept; others would make weights needed that nothing reads. */
static void import_node(importer *im, size_t index) {
    const tf_linked_node *n = &im->list.nodes.items[index];
    lowered_node *to = &im->lowered[index];
    im->lowering.node = &n->def;
    im->b.name = n->def.name;
    unsigned traits = lower_or_keep(im, n);
    name_outputs(im, to, n->def.name);
    if (im->b.status != THAW_OK)
        return;
    if ((traits & TF_HAS_EFFECT) && to->output_count > 0)
        to->effect = to->outputs[0];
    else if (im->effects.count > 1)
        to->effect = after_effects(im, im->effects.items[1]);
    to->is_result = !n->has_readers && !(traits & TF_NO_RESULT);
    to->done = true;
}

/* The inputs are the placeholders, and the outputs are what no other node reads. */
static void add_ports(importer *im, signature *s) {
    for (size_t i = 0; i < im->list.nodes.count; i++) {
        const lowered_node *n = &im->lowered[i];
        for (size_t k = 0; k < n->output_count; k++) {
            value *v = n->outputs[k];
            if (value_is(v, &op_input) || value_is(v, &op_default))
                model_add_port(&im->b, &s->inputs, v->name, v);
            else if (n->is_result)
                model_add_port(&im->b, &s->outputs, v->name, v);
        }
    }
}

static thaw_status import_nodes(importer *im, proto_cursor graph_def, thaw_error *err) {
    const proto_source *source = graph_def.source;
    thaw_model *m = im->lowering.model;
    TRY(tf_node_list_read(&im->list, graph_def, &m->memory, err));
    if (im->list.nodes.count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s: the graph has no nodes", source->name);
    im->lowering.producer_version =
        (int64_t)proto_get(proto_get(graph_def, GRAPH_VERSIONS).bytes, VERSIONS_PRODUCER).bits;
    im->lowered = arena_alloc(&im->list.memory, im->list.nodes.count, sizeof *im->lowered);
    if (!im->lowered)
        return arena_fail(&im->list.memory, err);
    for (size_t i = 0; i < im->list.nodes.count && im->b.status == THAW_OK; i++) {
        import_node(im, im->list.order[i]);
        TRY(source->status);
    }
    add_ports(im, model_signature(m));
    return error_at(im->b.status, err, source->name);
}

thaw_status tf_import_graph(thaw_model *m, proto_cursor graph_def, const tf_bindings *bindings,
                            thaw_error *err) {
    importer im = {.bindings = bindings,
                   .list = {.memory = {.meter = m->meter}},
                   .lowering = {.b = &im.b, .model = m}};
    builder_start(&im.b, &m->graph, &m->memory, err);
    thaw_status status = import_nodes(&im, graph_def, err);
    builder_finish(&im.b);
    tf_node_list_free(&im.list);
    free(im.lowering.inputs.items);
    free(im.lowering.outputs.items);
    free(im.effects.items);
    return status;
}

thaw_status tf_import_graph_def(thaw_model *m, const char *path, thaw_error *err) {
    const file *f;
    TRY(model_open_file(&f, m, path, err));
    m->format = "frozen TensorFlow graph";
    proto_source source;
    return tf_import_graph(m, proto_open_file(&source, f, err), NULL, err);
}

static size_t varint_size(const uint8_t *bytes, size_t size) {
    size_t length = 1;
    while (length < size && bytes[length - 1] >= 0x80)
        length++;
    return length;
}

/* A graph starts with a node, whose name and op come first, or with its library or versions. A
 * MetaGraphDef starts with field 1 too, but no name and op follow. */
bool tf_looks_like_graph_def(const void *head, size_t size) {
    const uint8_t *bytes = head;
    if (size < 4 || bytes[0] != (GRAPH_NODE << 3 | WIRE_BYTES))
        return size >= 4 && (bytes[0] == (GRAPH_LIBRARY << 3 | WIRE_BYTES) ||
                             (bytes[0] == (GRAPH_VERSIONS << 3 | WIRE_BYTES) && bytes[1] < 0x20));
    size_t start = 1 + varint_size(bytes + 1, size - 1);
    proto_source source;
    proto_cursor first_node = proto_open_memory(&source, bytes + start, size - start, "", NULL);
    proto_field name, op;
    char letter = 0;
    if (!proto_next(&first_node, &name) || !proto_next(&first_node, &op) || name.number != 1 ||
        op.number != 2 || proto_size(op.bytes) == 0)
        return false;
    proto_read((proto_cursor){&source, op.bytes.at, op.bytes.at + 1}, &letter);
    return letter == '_' || (letter >= 'A' && letter <= 'Z');
}
