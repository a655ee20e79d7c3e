/* A model from its records. Checksums show only that nothing changed by accident, so every number
 * is checked here, and every node by the builder. Names stay where they are, in the records. */
#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "formats/thaw/fields.h"
#include "ops/ops.h"

/* The graph or subgraph that is being read. */
typedef struct {
    builder_level outer;
    size_t first_value;     /* Its values follow those of the graphs around it. */
    size_t subgraphs_taken; /* By its nodes. */
} level;

typedef struct graph_reader {
    thaw_model *model;
    const safetensors *container;
    bool *claimed;
    builder b;
    field_reader in;
    VEC(const weight *) weights;
    value_list values;
    value_list inputs; /* Of the node that is being read. */
    size_t signatures;
    level levels[MAX_NESTING + 1]; /* By the builder's depth. */
} graph_reader;

static void *allocate(graph_reader *g, size_t count, size_t size) {
    void *block = fields_ok(&g->in) ? arena_alloc(&g->model->memory, count, size) : NULL;
    if (!block)
        builder_fail_memory(&g->b);
    return block;
}

static void read_source(graph_reader *g) {
    const char *source = take_text(&g->in);
    g->model->format = arena_printf(&g->model->memory, NATIVE_FORMAT_FROM "%.200s", source);
    if (!g->model->format)
        builder_fail_memory(&g->b);
}

static void keep_weight(graph_reader *g, const weight *w) {
    const weight *kept = NULL;
    if (fields_ok(&g->in))
        g->b.status = model_add_weight(&kept, g->model, w, g->b.err);
    if (fields_ok(&g->in) && !VEC_PUSH(&g->weights, kept))
        builder_fail_memory(&g->b);
}

static const void *take_strings(graph_reader *g, size_t count) {
    if (count > (size_t)(g->in.end - g->in.at))
        fields_damaged(&g->in, "the record is cut short");
    byte_string *strings = allocate(g, count, sizeof *strings);
    for (size_t i = 0; strings && i < count; i++) {
        strings[i].size = take_count(&g->in);
        strings[i].data = take_bytes(&g->in, strings[i].size);
    }
    return strings;
}

static const void *take_numbers(graph_reader *g, size_t size) {
    const char *bytes = take_bytes(&g->in, size);
    void *aligned = allocate(g, size, 1);
    return bytes && aligned ? memcpy(aligned, bytes, size) : NULL;
}

static void read_literal(graph_reader *g) {
    weight w = {.name = take_optional_text(&g->in)};
    w.role = (weight_role)take_word(&g->in, &native_roles);
    tensor_type type = take_type(&g->in);
    w.dtype = type.dtype;
    if (!type_to_shape(&w.shape, &type) || dtype_size(w.dtype) == 0) {
        fields_damaged(&g->in, "a literal's type is impossible");
        return;
    }
    w.data = w.dtype == THAW_STRING ? take_strings(g, shape_count(&w.shape))
                                    : take_numbers(g, weight_bytes(&w));
    keep_weight(g, &w);
}

static void load_now(graph_reader *g, weight *w) {
    void *elements = allocate(g, weight_bytes(w), 1);
    if (elements)
        g->b.status = weight_load(w, w->dtype, elements, g->b.err);
    w->data = elements;
}

/* NULL on failure. */
static const weight *claim(graph_reader *g, const char *key) {
    const weight *stored = safetensors_find(g->container, key);
    if (!stored || g->claimed[stored - g->container->tensors.items]) {
        builder_fail(&g->b, THAW_ERROR_MODEL, "tensor \"%.200s\" is %s", key,
                     stored ? "claimed twice" : "not in the file");
        return NULL;
    }
    g->claimed[stored - g->container->tensors.items] = true;
    return stored;
}

static void read_scales(graph_reader *g, weight *w, const char *key) {
    const weight *stored = claim(g, key);
    if (!stored)
        return;
    weight scales = *stored;
    if (scales.dtype != THAW_FLOAT32 ||
        !narrow_channels(&w->coding.channels, &w->shape, &scales.shape))
        fields_damaged(&g->in, "a tensor's scales do not fit it");
    load_now(g, &scales);
    w->coding.scales = scales.data;
    for (size_t i = 0; fields_ok(&g->in) && i < w->coding.channels.count; i++)
        if (!quantize_scale_is_valid(w->coding.scales[i]))
            fields_damaged(&g->in, "a scale is out of range");
}

/* Turns the tensor as the container has it into the float32 one that it stands for. */
static void take_coding(graph_reader *g, weight *w) {
    const char *scales = take_optional_text(&g->in);
    if (w->dtype != (scales ? THAW_INT8 : THAW_BFLOAT16))
        fields_damaged(&g->in, "a narrow tensor is neither int8 with scales nor bfloat16 without");
    w->coding.dtype = w->dtype;
    w->dtype = THAW_FLOAT32;
    if (scales && fields_ok(&g->in))
        read_scales(g, w, scales);
}

static void read_stored(graph_reader *g, bool narrow) {
    const char *name = take_optional_text(&g->in);
    weight_role role = (weight_role)take_word(&g->in, &native_roles);
    const char *key = take_text(&g->in);
    bool eager = take_number(&g->in, 1);
    const weight *stored = claim(g, key);
    if (!stored)
        return;
    weight w = *stored;
    if (narrow)
        take_coding(g, &w);
    if (eager)
        load_now(g, &w);
    w.name = name;
    w.role = role;
    keep_weight(g, &w);
}

static void read_tensor(graph_reader *g) {
    read_stored(g, false);
}

static void read_narrow(graph_reader *g) {
    read_stored(g, true);
}

/* NULL for one that is left out. */
static value *take_value(graph_reader *g) {
    size_t first = g->levels[g->b.depth].first_value;
    size_t number = take_number(&g->in, g->values.count - first);
    return number == 0 ? NULL : g->values.items[first + number - 1];
}

static const graph *take_subgraph(graph_reader *g) {
    size_t *taken = &g->levels[g->b.depth].subgraphs_taken;
    if (*taken < g->b.graph->subgraphs.count)
        return g->b.graph->subgraphs.items[(*taken)++];
    fields_damaged(&g->in, "it refers to a subgraph that no earlier record gives");
    return NULL;
}

static const weight *take_weight(graph_reader *g) {
    size_t number = take_number(&g->in, SIZE_MAX);
    if (number < g->weights.count)
        return g->weights.items[number];
    fields_damaged(&g->in, "it refers to a tensor that no earlier record gives");
    return NULL;
}

typedef struct node_draft {
    const op_def *op;
    attr attrs[OP_MAX_ATTRS];
    tensor_type types[OP_MAX_ATTRS];
    bool stated[OP_MAX_ATTRS];
} node_draft;

static void take_attr_value(graph_reader *g, node_draft *d, size_t index) {
    attr *a = &d->attrs[index];
    switch (d->op->attrs[index].kind) {
    case ATTR_INT:
    case ATTR_FLOAT: {
        const char *bytes = take_bytes(&g->in, sizeof a->i);
        if (bytes)
            memcpy(&a->i, bytes, sizeof a->i);
        break;
    }
    case ATTR_TEXT:
        a->text = take_text(&g->in);
        break;
    case ATTR_TYPE:
        d->types[index] = take_type(&g->in);
        a->type = &d->types[index];
        break;
    case ATTR_WEIGHT:
        a->weight = take_weight(g);
        break;
    case ATTR_GRAPH:
        a->graph = take_subgraph(g);
        break;
    case ATTR_NONE:
        break;
    }
}

static void take_attr(graph_reader *g, node_draft *d) {
    const char *name = take_text(&g->in);
    size_t index = 0, count = op_attr_count(d->op);
    while (index < count && strcmp(d->op->attrs[index].name, name) != 0)
        index++;
    if (index == count) {
        fields_unknown(&g->in, "attribute", name);
        return;
    }
    if (take_word(&g->in, &native_attr_kinds) != (int)d->op->attrs[index].kind || d->stated[index])
        builder_fail(&g->b, THAW_ERROR_MODEL, "the attribute %s is repeated, or of the wrong kind",
                     name);
    d->stated[index] = true;
    take_attr_value(g, d, index);
}

static void add_node(graph_reader *g, const node_draft *d) {
    /* Checked first, so that a few bytes cannot ask for thousands of outputs. */
    size_t count = take_count(&g->in);
    if (fields_ok(&g->in) &&
        (int64_t)count != (d->op->output_count ? d->op->output_count(d->attrs) : 1))
        fields_damaged(&g->in, "it has the wrong number of outputs");
    value *outputs = build_op(&g->b, d->op, d->attrs, g->inputs.items, g->inputs.count);
    if (d->op == &op_input && g->b.depth > 0)
        builder_list(&g->b, &g->b.graph->inputs, outputs);
    for (size_t i = 0; i < count && fields_ok(&g->in); i++) {
        const char *name = take_optional_text(&g->in);
        builder_list(&g->b, &g->values, name ? build_name(&g->b, &outputs[i], name) : &outputs[i]);
    }
}

static void read_node(graph_reader *g) {
    g->b.name = take_optional_text(&g->in);
    const char *op_name = take_text(&g->in);
    node_draft d = {.op = op_find(op_name)};
    if (!d.op) {
        fields_unknown(&g->in, "op", op_name);
        return;
    }
    g->inputs.count = 0;
    for (size_t left = take_count(&g->in); left > 0 && fields_ok(&g->in); left--)
        builder_list(&g->b, &g->inputs, take_value(g));
    for (size_t left = take_count(&g->in); left > 0 && fields_ok(&g->in); left--)
        take_attr(g, &d);
    add_node(g, &d);
}

static void read_subgraph(graph_reader *g) {
    builder_level outer;
    if (builder_enter(&g->b, &outer))
        g->levels[g->b.depth] = (level){outer, g->values.count};
}

static void read_end(graph_reader *g) {
    if (g->b.depth == 0) {
        fields_damaged(&g->in, "it ends a subgraph that did not start");
        return;
    }
    for (size_t left = take_count(&g->in); left > 0 && fields_ok(&g->in); left--) {
        value *v = take_value(g);
        if (!v)
            fields_damaged(&g->in, "a subgraph gives no tensor");
        builder_list(&g->b, &g->b.graph->outputs, v);
    }
    g->values.count = g->levels[g->b.depth].first_value;
    builder_leave(&g->b, &g->levels[g->b.depth].outer);
}

static void take_ports(graph_reader *g, port_list *ports) {
    for (size_t left = take_count(&g->in); left > 0 && fields_ok(&g->in); left--) {
        const char *name = take_text(&g->in);
        value *v = take_value(g);
        if (v && g->b.depth == 0)
            model_add_port(&g->b, ports, name, v);
        else
            fields_damaged(&g->in, "a signature names no tensor");
    }
}

/* A new model has one empty signature, which the first record fills. */
static void read_signature(graph_reader *g) {
    thaw_model *m = g->model;
    if (g->signatures == m->signatures.count && !VEC_PUSH(&m->signatures, (signature){0})) {
        builder_fail_memory(&g->b);
        return;
    }
    signature *s = &m->signatures.items[g->signatures++];
    s->name = take_optional_text(&g->in);
    take_ports(g, &s->inputs);
    take_ports(g, &s->outputs);
}

static void take_declarations(graph_reader *g, port_list *ports) {
    for (size_t i = 0; i < ports->count && fields_ok(&g->in); i++) {
        const char *tensor_name = take_optional_text(&g->in);
        if (tensor_name)
            model_declare_port(&g->b, &ports->items[i],
                               &(declaration){tensor_name, take_type(&g->in)});
    }
}

static void read_declared(graph_reader *g) {
    if (g->signatures == 0) {
        fields_damaged(&g->in, "a declaration follows no signature");
        return;
    }
    signature *s = &g->model->signatures.items[g->signatures - 1];
    s->method = take_text(&g->in);
    take_declarations(g, &s->inputs);
    take_declarations(g, &s->outputs);
}

static void read_precision(graph_reader *g) {
    g->model->precision = (thaw_precision)take_word(&g->in, &native_precisions);
}

static void read_task(graph_reader *g) {
    g->model->text.task = (thaw_task)take_word(&g->in, &native_tasks);
}

static void read_pooling(graph_reader *g) {
    g->model->text.pooling = (thaw_pooling)take_word(&g->in, &native_poolings);
}

static void read_scores(graph_reader *g) {
    g->model->text.scores = (score_kind)take_word(&g->in, &native_scores);
}

static void read_outputs_are_vectors(graph_reader *g) {
    g->model->text.outputs_are_vectors = true;
}

static void read_max_tokens(graph_reader *g) {
    g->model->text.max_tokens = (int)take_number(&g->in, INT_MAX);
}

static void read_role(graph_reader *g) {
    int role = take_word(&g->in, &native_inputs);
    g->model->text.roles[role] = take_text(&g->in);
}

static void read_labels(graph_reader *g) {
    label_list labels = {.count = take_count(&g->in)};
    labels.names = allocate(g, labels.count, sizeof *labels.names);
    if (!labels.names)
        return;
    for (size_t i = 0; i < labels.count; i++)
        labels.names[i] = take_text(&g->in);
    g->model->text.labels = labels;
}

static double take_real(graph_reader *g, double most) {
    double number = 0;
    const char *bytes = take_bytes(&g->in, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    if (number >= 0 && number <= most)
        return number;
    fields_damaged(&g->in, "a number is out of range");
    return 0;
}

static void read_dropout(graph_reader *g) {
    training_hints *hints = &g->model->training;
    hints->states_dropout = true;
    hints->hidden_dropout = (float)take_real(g, 1);
    hints->attention_dropout = (float)take_real(g, 1);
    hints->head_dropout = (float)take_real(g, 1);
}

static void read_spared_attention(graph_reader *g) {
    g->model->training.spares_attention_output = true;
}

static void read_initial_deviation(graph_reader *g) {
    g->model->training.initial_deviation = (float)take_real(g, FLT_MAX);
}

static void read_loss(graph_reader *g) {
    g->model->training.loss = (thaw_loss)take_word(&g->in, &native_losses);
}

static void read_optimizer(graph_reader *g) {
    g->model->training.optimizer = (thaw_optimizer)take_word(&g->in, &native_optimizers);
}

static void read_learning_rate(graph_reader *g) {
    g->model->training.learning_rate = take_real(g, DBL_MAX);
}

static void read_unfollowed(graph_reader *g) {
    g->model->training.unfollowed = take_text(&g->in);
}

static void read_run(graph_reader *g) {
    g->model->training.run = take_text(&g->in);
}

static void read_frozen(graph_reader *g) {
    const char *name = take_text(&g->in);
    if (!VEC_PUSH(&g->model->training.frozen, name))
        builder_fail_memory(&g->b);
}

static const struct {
    const char *kind;
    void (*read)(graph_reader *g);
} record_kinds[] = {
    {"node", read_node},
    {"subgraph", read_subgraph},
    {"end", read_end},
    {"literal", read_literal},
    {"tensor", read_tensor},
    {"narrow", read_narrow},
    {"precision", read_precision},
    {"source", read_source},
    {"signature", read_signature},
    {"declared", read_declared},
    {"role", read_role},
    {"task", read_task},
    {"pooling", read_pooling},
    {"scores", read_scores},
    {"outputs_are_vectors", read_outputs_are_vectors},
    {"labels", read_labels},
    {"max_tokens", read_max_tokens},
    {"dropout", read_dropout},
    {"spares_attention_output", read_spared_attention},
    {"initial_deviation", read_initial_deviation},
    {"loss", read_loss},
    {"optimizer", read_optimizer},
    {"learning_rate", read_learning_rate},
    {"unfollowed", read_unfollowed},
    {"run", read_run},
    {"frozen", read_frozen},
};

static void read_record(graph_reader *g) {
    const char *kind = take_text(&g->in);
    for (size_t i = 0; i < COUNT_OF(record_kinds); i++) {
        if (strcmp(record_kinds[i].kind, kind) == 0) {
            record_kinds[i].read(g);
            return;
        }
    }
    fields_unknown(&g->in, "record", kind);
}

/* To the builder a misfit is the fault of the data; here it is the file's. */
static thaw_status blame_record(const graph_reader *g, size_t offset, thaw_error *err) {
    thaw_status status = error_blame(g->b.status, THAW_ERROR_DATA, THAW_ERROR_MODEL, err);
    if (g->b.name)
        error_prefix(err, "node \"%.200s\"", g->b.name);
    error_prefix(err, "%s: at byte %zu of " NATIVE_GRAPH, g->container->file->path, offset);
    return status;
}

thaw_status native_read_graph(thaw_model *m, const char *records, size_t size,
                              const safetensors *container, bool *claimed, thaw_error *err) {
    graph_reader g = {.model = m, .container = container, .claimed = claimed};
    builder_start(&g.b, &m->graph, &m->memory, err);
    g.in = (field_reader){records, records + size, &g.b};
    m->format = NATIVE_FORMAT_FROM "unknown";
    size_t offset = 0;
    while (g.in.at < g.in.end && fields_ok(&g.in)) {
        offset = (size_t)(g.in.at - records);
        g.b.name = NULL;
        read_record(&g);
    }
    if (g.b.depth > 0)
        fields_damaged(&g.in, "a subgraph does not end");
    free(g.weights.items);
    free(g.values.items);
    free(g.inputs.items);
    return builder_finish(&g.b) == THAW_OK ? THAW_OK : blame_record(&g, offset, err);
}
