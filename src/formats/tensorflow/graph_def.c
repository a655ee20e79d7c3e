#include "formats/tensorflow/graph_def.h"

#include <stdlib.h>

#include "formats/tensorflow/scope.h"

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_VERSIONS = 4, VERSIONS_PRODUCER = 1 };

/* The inputs are the placeholders, and the outputs are what no other node reads. */
static void add_ports(const tf_scope *top, signature *s) {
    builder *b = &top->im->b;
    for (size_t i = 0; i < top->body->list->nodes.count && b->status == THAW_OK; i++) {
        const tf_lowered *n = &top->body->lowered[i];
        const tf_linked_node *source = &top->body->list->nodes.items[i];
        tf_role role = top->body->regions->places[i].role;
        if (n->done_in != top->id || role == TF_SWITCH || role == TF_ENTER)
            continue;
        for (size_t k = 0; k < n->output_count; k++) {
            value *v = n->outputs[k];
            if (value_is(v, &op_input) || value_is(v, &op_default))
                model_add_port(b, &s->inputs, v->name, v);
            else if (!source->has_readers && !(n->traits & TF_NO_RESULT))
                model_add_port(b, &s->outputs, v->name, v);
        }
    }
}

/* The roots and all that they need, by node. NULL when out of memory. */
static const bool *find_wanted(tf_node_list *list, const tf_bindings *bindings) {
    bool *wanted = arena_alloc(&list->memory, list->nodes.count, sizeof *wanted);
    for (size_t i = 0; wanted && i < list->nodes.count; i++)
        wanted[i] = !bindings || !bindings->is_root ||
                    bindings->is_root(bindings->context, &list->nodes.items[i].def);
    return wanted && tf_node_list_mark_needs(list, wanted) ? wanted : NULL;
}

static void lower_graph(tf_importer *im, const tf_node_list *list, const tf_regions *regions,
                        const bool *wanted) {
    tf_body body = {list, regions};
    tf_scope top = tf_scope_start(im, &body);
    for (size_t i = 0; i < list->nodes.count; i++)
        if (wanted[i])
            tf_scope_lower(&top, i);
    add_ports(&top, model_signature(im->model));
    arena_free(&body.memory);
}

static thaw_status import(tf_importer *im, tf_node_list *list, tf_regions *regions,
                          proto_cursor graph_def, thaw_error *err) {
    const proto_source *source = graph_def.source;
    TRY(tf_node_list_read(list, graph_def, &im->model->memory, err));
    if (list->nodes.count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s: the graph has no nodes", source->name);
    const bool *wanted = find_wanted(list, im->bindings);
    if (!wanted)
        return arena_fail(&list->memory, err);
    TRY(tf_regions_find(regions, list, wanted, err));
    im->producer_version =
        (int64_t)proto_get(proto_get(graph_def, GRAPH_VERSIONS).bytes, VERSIONS_PRODUCER).bits;
    TRY(tf_library_index(&im->library, graph_def, err));
    lower_graph(im, list, regions, wanted);
    TRY(source->status);
    return error_at(im->b.status, err, source->name);
}

thaw_status tf_import_graph(thaw_model *m, proto_cursor graph_def, const tf_bindings *bindings,
                            thaw_error *err) {
    tf_importer im = {.model = m, .bindings = bindings, .library = {.memory = {.meter = m->meter}}};
    tf_node_list list = {.memory = {.meter = m->meter}};
    tf_regions regions = {0};
    builder_start(&im.b, &m->graph, &m->memory, err);
    thaw_status status = import(&im, &list, &regions, graph_def, err);
    builder_finish(&im.b);
    tf_regions_free(&regions);
    tf_node_list_free(&list);
    tf_library_free(&im.library);
    name_table_free(&im.constant_index);
    free(im.constants.items);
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
