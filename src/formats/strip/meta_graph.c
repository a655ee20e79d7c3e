/* A graph of TensorFlow 1 loses its training. One of TensorFlow 2 keeps its objects, to which
 * functions refer by number; only its functions that save and restore change. */
#include "formats/strip/meta_graph.h"

#include "base/checked.h"
#include "base/proto_writer.h"
#include "formats/strip/graph_edit.h"

enum { META_INFO = 1, META_GRAPH, META_SAVER, META_COLLECTION, META_SIGNATURE, META_OBJECTS = 7 };
enum { MAP_KEY = 1, MAP_VALUE, LIBRARY_FUNCTION = 1, MOST_DEPTH = 100 };

/* The fields of a message that name nodes. A list of these ends with zeros. */
typedef struct reference {
    uint32_t field;
    enum { OPTIONAL, VITAL } need; /* Whether the message can do without it. */
    const struct reference *inner; /* If the field is a message, and not itself a name. */
} reference;

#define FIELDS(...) ((const reference[]){__VA_ARGS__, {0}})

static const reference saver_def[] = {{1, VITAL}, {2, VITAL}, {3, VITAL}, {0}};
static const reference variable_def[] = {{1, VITAL}, {2, VITAL}, {3, VITAL}, {6, VITAL}, {0}};
static const reference queue_runner_def[] = {{1, VITAL}, {2, VITAL}, {3, VITAL}, {4, VITAL}, {0}};
static const reference both_names[] = {{MAP_KEY, VITAL}, {MAP_VALUE, VITAL}, {0}};
static const reference values_def[] = {{1, OPTIONAL}, {2, OPTIONAL, both_names}, {0}};
static const reference any_context[3];
static const reference cond_context[] = {
    {2, VITAL}, {3, VITAL}, {5, OPTIONAL, values_def}, {6, OPTIONAL, any_context}, {0}};
static const reference while_context[] = {{5, VITAL},
                                          {6, VITAL},
                                          {7, VITAL},
                                          {8, OPTIONAL},
                                          {9, OPTIONAL, values_def},
                                          {10, OPTIONAL},
                                          {11, VITAL},
                                          {12, OPTIONAL, any_context},
                                          {0}};
static const reference any_context[3] = {{1, VITAL, cond_context}, {2, VITAL, while_context}};
static const reference tensor_entry[] = {{MAP_VALUE, VITAL, FIELDS({1, VITAL})}, {0}};
static const reference signature_entry[] = {
    {MAP_VALUE, VITAL, FIELDS({1, VITAL, tensor_entry}, {2, VITAL, tensor_entry})}, {0}};

/* The collections that hold messages, and those that are no reason to keep a node. */
static const struct {
    const char *key;
    const reference *message;
    bool is_weak;
} collections[] = {
    {"variables", variable_def},
    {"trainable_variables", variable_def},
    {"local_variables", variable_def},
    {"model_variables", variable_def},
    {"metric_variables", variable_def},
    {"moving_average_variables", variable_def},
    {"global_step", variable_def},
    {"savers", saver_def},
    {"queue_runners", queue_runner_def},
    {"cond_context", cond_context, true},
    {"while_context", while_context, true},
    {"train_op", NULL, true},
    {"summaries", NULL, true},
    {"summary_op", NULL, true},
};

typedef struct {
    graph_edit *graph;
    bool pins; /* Every node that is named. */
    int depth;
} filter;

static bool filter_field(buffer *out, filter *f, const proto_field *field, const reference *inner);

/* Copies the message without the names of removed nodes. False if it cannot do without them. */
static bool filter_message(buffer *out, filter *f, proto_cursor message, const reference *known) {
    size_t start = out->size;
    bool is_whole = true;
    for (proto_field field; proto_next(&message, &field);) {
        const reference *r = known;
        while (r->field && r->field != field.number)
            r++;
        if (!r->field || field.wire != WIRE_BYTES || f->depth > MOST_DEPTH) {
            proto_put_field(out, &field);
        } else if (!filter_field(out, f, &field, r->inner)) {
            is_whole = false;
            if (r->need == VITAL)
                return false;
        }
    }
    return is_whole || out->size > start;
}

static bool filter_field(buffer *out, filter *f, const proto_field *field, const reference *inner) {
    if (!inner) {
        edit_node *n = graph_edit_find(f->graph, proto_text(field->bytes, &f->graph->memory));
        if (n && n->fate != FATE_KEPT)
            return false;
        if (n && f->pins)
            prune_pin(n);
        proto_put_field(out, field);
        return true;
    }
    size_t start = out->size, content = proto_begin(out, field->number);
    f->depth++;
    bool survives = filter_message(out, f, field->bytes, inner);
    f->depth--;
    proto_end(out, content);
    out->size = survives ? out->size : start;
    return survives;
}

static void filter_collection(buffer *out, filter *f, const proto_field *entry) {
    enum { NODE_LIST = 1, BYTES_LIST, ITEM = 1 };
    const reference *message = NULL;
    for (size_t i = 0; i < COUNT_OF(collections); i++) {
        if (!proto_equals(proto_get(entry->bytes, MAP_KEY).bytes, collections[i].key))
            continue;
        if (f->pins && collections[i].is_weak)
            return;
        message = collections[i].message;
    }
    const reference *lists =
        FIELDS({NODE_LIST, VITAL, FIELDS({ITEM, OPTIONAL})},
               {message ? BYTES_LIST : 0, VITAL, FIELDS({ITEM, OPTIONAL, message})});
    filter_field(out, f, entry, FIELDS({MAP_VALUE, VITAL, lists}));
}

static thaw_status filter_signature(buffer *out, filter *f, const proto_field *entry,
                                    thaw_error *err) {
    const char *name = proto_text(proto_get(entry->bytes, MAP_KEY).bytes, &f->graph->memory);
    if (filter_field(out, f, entry, signature_entry) || strcmp(name, "__saved_model_train_op") == 0)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MODEL,
                "the signature \"%s\" computes with tensors that would be dropped; keep them with "
                "--keep, or export the model without that signature",
                name);
}

/* Takes the optimizers out of the list of the ops that the graph uses. */
static void filter_info(buffer *out, const filter *f, proto_cursor info) {
    enum { OP_LIST = 2 };
    size_t content = proto_begin(out, META_INFO);
    for (proto_field field; proto_next(&info, &field);) {
        if (field.number != OP_LIST) {
            proto_put_field(out, &field);
            continue;
        }
        size_t list = proto_begin(out, OP_LIST);
        for (proto_field op; proto_next(&field.bytes, &op);)
            if (!f->graph->lacks_updates ||
                !is_update_op(proto_text(proto_get(op.bytes, OP_NAME).bytes, &f->graph->memory)))
                proto_put_field(out, &op);
        proto_end(out, list);
    }
    proto_end(out, content);
}

/* Copies all but the graph. */
static thaw_status filter_references(buffer *out, filter f, proto_cursor message, thaw_error *err) {
    for (proto_field field; proto_next(&message, &field);) {
        if (field.number == META_INFO)
            filter_info(out, &f, field.bytes);
        else if (field.number == META_COLLECTION)
            filter_collection(out, &f, &field);
        else if (field.number == META_SIGNATURE)
            TRY(filter_signature(out, &f, &field, err));
        else if (field.number == META_SAVER)
            filter_field(out, &f, &field, saver_def);
        else if (field.number != META_GRAPH)
            proto_put_field(out, &field);
    }
    return out->failed ? FAIL_MEMORY(err) : THAW_OK;
}

/* Pins what the references that survive name. Those that do not, name nodes that should go. */
static thaw_status pin_references(graph_edit *g, proto_cursor message, thaw_error *err) {
    buffer surviving = {0}, unused = {0};
    proto_source source;
    thaw_status status = filter_references(&surviving, (filter){g}, message, err);
    if (status == THAW_OK)
        status = filter_references(
            &unused, (filter){g, true},
            proto_open_memory(&source, surviving.data, surviving.size, "", NULL), err);
    buffer_free(&surviving);
    buffer_free(&unused);
    return status;
}

typedef struct {
    const selection *selection;
    graph_edit main;
    bool has_objects;
    size_t removed;
} stripping;

/* The variables of the main graph that are the dropped arguments of function `name`. */
static void cut_arguments(graph_edit *main_graph, const graph_edit *body, const char *name) {
    enum { ATTR_FUNCTION = 10 };
    for (edit_node *call = main_graph->nodes; call < main_graph->nodes + main_graph->count;
         call++) {
        proto_cursor callee = tf_attr_field(&call->def, "f", ATTR_FUNCTION).bytes;
        if (!proto_equals(proto_get(callee, OP_NAME).bytes, name))
            continue;
        for (size_t i = 0; i < call->def.input_count && i < body->count; i++)
            if (edit_is(&body->nodes[i], "_Arg") && body->nodes[i].fate != FATE_KEPT)
                prune_node(main_graph, call->edges[i].from, FATE_CUT);
    }
}

static void put_function(buffer *out, stripping *s, graph_edit *body, proto_cursor function) {
    filter f = {body};
    size_t content = proto_begin(out, LIBRARY_FUNCTION);
    for (proto_field field; proto_next(&function, &field);) {
        if (field.number == FUNCTION_SIGNATURE)
            filter_field(out, &f, &field, FIELDS({OP_CONTROL_OUTPUT, OPTIONAL}));
        else if (field.number == FUNCTION_CONTROL_RESULT)
            filter_field(out, &f, &field, both_names);
        else if (field.number != FUNCTION_NODE)
            proto_put_field(out, &field);
    }
    s->removed += graph_edit_write(out, body, FUNCTION_NODE);
    proto_end(out, content);
}

static thaw_status strip_function(buffer *out, stripping *s, const proto_field *function,
                                  thaw_error *err) {
    graph_edit body = {.memory = {.meter = s->main.memory.meter}};
    proto_cursor head = proto_get(function->bytes, FUNCTION_SIGNATURE).bytes;
    thaw_status status = graph_edit_read(&body, function->bytes, FUNCTION_NODE, head, err);
    if (status == THAW_OK)
        status = prune_savers(&body, s->selection, err);
    if (status == THAW_OK && body.queued > 0) {
        prune_readers(&body, s->selection);
        cut_arguments(&s->main, &body, proto_text(proto_get(head, OP_NAME).bytes, &body.memory));
        put_function(out, s, &body, function->bytes);
    } else {
        proto_put_field(out, function);
    }
    graph_edit_free(&body);
    return status;
}

static thaw_status strip_library(buffer *out, stripping *s, proto_cursor library, thaw_error *err) {
    size_t content = proto_begin(out, GRAPH_LIBRARY);
    for (proto_field field; proto_next(&library, &field);) {
        if (field.number == LIBRARY_FUNCTION)
            TRY(strip_function(out, s, &field, err));
        else
            proto_put_field(out, &field);
    }
    proto_end(out, content);
    return THAW_OK;
}

/* Copies the GraphDef but for the nodes that may yet be removed. */
static thaw_status put_rest_of_graph(buffer *out, stripping *s, proto_cursor graph_def,
                                     thaw_error *err) {
    for (proto_field field; proto_next(&graph_def, &field);) {
        if (field.number == GRAPH_LIBRARY && s->has_objects)
            TRY(strip_library(out, s, field.bytes, err));
        else if (field.number != GRAPH_NODE || s->has_objects)
            proto_put_field(out, &field);
    }
    return THAW_OK;
}

static thaw_status put_pruned_nodes(buffer *out, stripping *s, proto_cursor message,
                                    thaw_error *err) {
    TRY(prune_savers(&s->main, s->selection, err));
    prune_training(&s->main, s->selection);
    prune_readers(&s->main, s->selection);
    TRY(pin_references(&s->main, message, err));
    prune_unused(&s->main);
    s->removed += graph_edit_write(out, &s->main, GRAPH_NODE);
    return THAW_OK;
}

/* The main graph stays whole, so this is only to learn whether the signatures can still run. */
static thaw_status check_signatures(stripping *s, proto_cursor message, thaw_error *err) {
    prune_readers(&s->main, s->selection);
    thaw_status status = pin_references(&s->main, message, err);
    for (size_t i = 0; i < s->main.count; i++)
        s->main.nodes[i].fate = FATE_KEPT;
    return status;
}

static thaw_status rewrite(buffer *out, stripping *s, proto_cursor message, thaw_error *err) {
    proto_cursor graph_def = proto_get(message, META_GRAPH).bytes;
    TRY(graph_edit_read(&s->main, graph_def, GRAPH_NODE, (proto_cursor){0}, err));
    size_t content = proto_begin(out, META_GRAPH);
    TRY(put_rest_of_graph(out, s, graph_def, err));
    TRY(s->has_objects ? check_signatures(s, message, err)
                       : put_pruned_nodes(out, s, message, err));
    proto_end(out, content);
    return filter_references(out, (filter){&s->main}, message, err);
}

thaw_status strip_meta_graph(buffer *out, size_t *removed, proto_cursor message, const selection *s,
                             meter *m, thaw_error *err) {
    stripping job = {s, {.memory = {.meter = m}}, proto_get(message, META_OBJECTS).number != 0};
    thaw_status status = rewrite(out, &job, message, err);
    graph_edit_free(&job.main);
    *removed += job.removed;
    return status == THAW_OK && message.source ? message.source->status : status;
}
