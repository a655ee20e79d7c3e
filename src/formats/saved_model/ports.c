/* A meta graph's inputs and outputs: its signatures, or else the ends of the model in it. */
#include <stdlib.h>
#include <string.h>

#include "formats/saved_model/meta_graph.h"

enum { SIGNATURE_INPUTS = 1, SIGNATURE_OUTPUTS, SIGNATURE_METHOD };
enum { INFO_NAME = 1, INFO_DTYPE, INFO_SHAPE, INFO_SPARSE, INFO_COMPOSITE, COMPOSITE_PARTS = 2 };

typedef struct {
    const char *key;
    const char *part; /* "", or what tells the tensors of a sparse or ragged one apart. */
    proto_cursor name;
    proto_cursor info; /* Its own TensorInfo; empty for the parts of a sparse one. */
} listed_tensor;

typedef void (*tensor_visitor)(meta_graph *g, const listed_tensor *t, void *context);

static void visit_tensors(meta_graph *g, proto_cursor signature_def, uint32_t side,
                          tensor_visitor visit, void *context) {
    static const char *const sparse_parts[] = {[1] = "/values", "/indices", "/dense_shape"};
    for (proto_field entry, field; proto_next_of(&signature_def, side, &entry);) {
        const char *key = proto_text(proto_get(entry.bytes, ENTRY_KEY).bytes, &g->memory);
        proto_cursor info = proto_get(entry.bytes, ENTRY_VALUE).bytes;
        if ((field = proto_get(info, INFO_NAME)).number)
            visit(g, &(listed_tensor){key, "", field.bytes, info}, context);
        for (proto_cursor names = proto_get(info, INFO_SPARSE).bytes; proto_next(&names, &field);)
            if (field.number < COUNT_OF(sparse_parts))
                visit(g, &(listed_tensor){key, sparse_parts[field.number], field.bytes}, context);
        proto_cursor parts = proto_get(info, INFO_COMPOSITE).bytes;
        for (size_t i = 0; proto_next_of(&parts, COMPOSITE_PARTS, &field); i++)
            visit(g,
                  &(listed_tensor){key, arena_printf(&g->memory, "/%zu", i),
                                   proto_get(field.bytes, INFO_NAME).bytes, field.bytes},
                  context);
    }
}

static bool next_signature(proto_cursor *message, proto_cursor *name, proto_cursor *def) {
    for (proto_field entry; proto_next_of(message, META_SIGNATURE, &entry);) {
        *name = proto_get(entry.bytes, ENTRY_KEY).bytes;
        *def = proto_get(entry.bytes, ENTRY_VALUE).bytes;
        if (!proto_equals(*name, INIT_SIGNATURE) && !proto_equals(*name, "__saved_model_train_op"))
            return true;
    }
    return false;
}

static void mark_node(meta_graph *g, const listed_tensor *t, void *context) {
    (void)context;
    size_t index = meta_graph_find(g, proto_text(t->name, &g->memory));
    if (index != NAME_ABSENT)
        g->facts[index].is_root = true;
}

void ports_mark(meta_graph *g) {
    for (proto_cursor rest = g->message, name, def; next_signature(&rest, &name, &def);) {
        visit_tensors(g, def, SIGNATURE_INPUTS, mark_node, NULL);
        visit_tensors(g, def, SIGNATURE_OUTPUTS, mark_node, NULL);
    }
}

typedef struct {
    builder *b;
    port_list *ports;
} port_adder;

/* A tensor that is not there spoils only the signature that names it. An unsupported node has only
 * the outputs that other nodes read, and then the fault is its own. */
static value *stand_in_for(const meta_graph *g, builder *b, const char *tensor_name) {
    size_t index = meta_graph_find(g, tensor_name);
    value *first = index == NAME_ABSENT
                       ? NULL
                       : model_find_tensor(g->model, g->list.nodes.items[index].def.name);
    while (value_is(first, &op_identity))
        first = value_input(first, 0);
    if (value_is(first, &op_opaque))
        return first;
    return build_op(
        b, &op_opaque,
        ATTRS({.text = "signature"}, {.text = "it names no tensor of the graph"}, {.i = 1}), NULL,
        0);
}

/* What the signature leaves unsaid is as the graph has it. */
static tensor_type declared_type(proto_cursor info, const tensor_type *own) {
    tensor_type said = {0};
    proto_field dtype = proto_get(info, INFO_DTYPE), sizes = proto_get(info, INFO_SHAPE);
    if (!sizes.number || !tf_read_shape(&said, sizes.bytes))
        type_copy_shape(&said, own);
    said.dtype = dtype.number ? tf_dtype(dtype.bits) : own->dtype;
    return said;
}

static void add_port(meta_graph *g, const listed_tensor *t, void *context) {
    const port_adder *to = context;
    const char *name = t->part ? arena_printf(&g->model->memory, "%s%s", t->key, t->part) : NULL;
    const char *tensor_name = proto_text(t->name, &g->model->memory);
    value *v = model_find_tensor(g->model, tensor_name);
    to->b->name = name;
    model_add_port(to->b, to->ports, name, v ? v : stand_in_for(g, to->b, tensor_name));
    if (to->b->status != THAW_OK)
        return;
    port *added = &to->ports->items[to->ports->count - 1];
    model_declare_port(to->b, added,
                       &(declaration){tensor_name, declared_type(t->info, &added->value->type)});
}

static int compare_ports(const void *a, const void *b) {
    return strcmp(((const port *)a)->name, ((const port *)b)->name);
}

static int compare_signatures(const void *a, const void *b) {
    return strcmp(((const signature *)a)->name, ((const signature *)b)->name);
}

/* Protobuf writes a map in any order. */
static void add_side(meta_graph *g, builder *b, port_list *ports, proto_cursor def, uint32_t side) {
    visit_tensors(g, def, side, add_port, &(port_adder){b, ports});
    if (ports->count > 1)
        qsort(ports->items, ports->count, sizeof *ports->items, compare_ports);
}

/* They go after the first, nameless one, which model_choose_signature() then replaces. */
static void add_signatures(meta_graph *g, builder *b) {
    thaw_model *m = g->model;
    for (proto_cursor rest = g->message, name, def; next_signature(&rest, &name, &def);) {
        if (!VEC_PUSH(&m->signatures, (signature){proto_text(name, &m->memory)})) {
            builder_fail_memory(b);
            return;
        }
        signature *s = &m->signatures.items[m->signatures.count - 1];
        s->method = proto_text(proto_get(def, SIGNATURE_METHOD).bytes, &m->memory);
        add_side(g, b, &s->inputs, def, SIGNATURE_INPUTS);
        add_side(g, b, &s->outputs, def, SIGNATURE_OUTPUTS);
    }
    qsort(m->signatures.items + 1, m->signatures.count - 1, sizeof(signature), compare_signatures);
}

/* The results are what the inputs lead to and only training reads. */
static void add_results(const meta_graph *g, builder *b, port_list *outputs) {
    for (size_t i = 0; i < g->list.nodes.count; i++) {
        const node_facts *f = &g->facts[i];
        const tf_node *def = &g->list.nodes.items[i].def;
        const tf_op *row = tf_find_op(def->op);
        value *v = model_find_tensor(g->model, def->name);
        if (v && f->needs_input && !f->for_training && !f->has_reader &&
            !(row && (row->traits & TF_NO_RESULT)))
            model_add_port(b, outputs, v->name, v);
    }
}

/* The dense keys of the library's one parser of single examples; empty if it has not just one. */
static proto_cursor pipeline_keys(meta_graph *g) {
    enum { GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1, FUNCTION_NODE = 3, NODE_OP = 2 };
    proto_cursor library = proto_get(proto_get(g->message, META_GRAPH).bytes, GRAPH_LIBRARY).bytes;
    proto_cursor keys = {0};
    size_t parsers = 0;
    for (proto_field function, field; proto_next_of(&library, LIBRARY_FUNCTION, &function);) {
        for (tf_node def; proto_next_of(&function.bytes, FUNCTION_NODE, &field);) {
            if (!proto_equals(proto_get(field.bytes, NODE_OP).bytes, "ParseSingleExample") ||
                tf_read_node(&def, field.bytes, &g->memory, &g->memory, NULL) != THAW_OK)
                continue;
            keys = tf_attr_field(&def, "dense_keys", TF_LIST).bytes;
            parsers += tf_attr_int(&def, "num_sparse", 0) > 0 ? 2 : 1;
        }
    }
    return parsers == 1 ? keys : (proto_cursor){0};
}

static bool is_from_pipeline(const meta_graph *g, const port *input) {
    size_t index = meta_graph_find(g, input->name);
    return index != NAME_ABSENT && strstr(g->list.nodes.items[index].def.op, "IteratorGetNext");
}

/* An iterator gives a dictionary's tensors in the order of its sorted keys, as the parser does. */
static void name_pipeline_inputs(meta_graph *g, port_list *inputs) {
    proto_cursor keys = pipeline_keys(g);
    size_t key_count = 0, tensor_count = 0;
    proto_field key;
    for (proto_cursor counting = keys; proto_next_of(&counting, TF_TEXT, &key);)
        key_count++;
    for (size_t i = 0; i < inputs->count; i++)
        tensor_count += is_from_pipeline(g, &inputs->items[i]);
    for (size_t i = 0; key_count == tensor_count && i < inputs->count; i++)
        if (is_from_pipeline(g, &inputs->items[i]) && proto_next_of(&keys, TF_TEXT, &key))
            inputs->items[i].name = proto_text(key.bytes, &g->model->memory);
}

thaw_status ports_add(meta_graph *g) {
    thaw_model *m = g->model;
    builder b;
    builder_start(&b, &m->graph, &m->memory, g->err);
    add_signatures(g, &b);
    signature *own = model_signature(m);
    own->outputs.count = 0;
    if (m->signatures.count > 1) {
        own->inputs.count = 0;
    } else {
        add_results(g, &b, &own->outputs);
        name_pipeline_inputs(g, &own->inputs);
    }
    return builder_finish(&b);
}
