#include "formats/strip/graph_edit.h"

#include <stdlib.h>

#include "base/proto_writer.h"

enum { NODE_INPUT = 3, NODE_ATTR = 5, MAP_KEY = 1, MAP_VALUE };

edit_node *graph_edit_find(const graph_edit *g, const char *name) {
    name += *name == '^';
    size_t at = name_table_get(&g->by_name, name, strcspn(name, ":"));
    return at == NAME_ABSENT ? NULL : &g->nodes[at];
}

static size_t count_fields(proto_cursor message, uint32_t number) {
    size_t count = 0;
    for (proto_field field; proto_next_of(&message, number, &field);)
        count++;
    return count;
}

static thaw_status link_inputs(graph_edit *g, edit_node *n, thaw_error *err) {
    n->edges = arena_alloc(&g->memory, n->def.input_count, sizeof *n->edges);
    edit_link *links = arena_alloc(&g->memory, n->def.input_count, sizeof *links);
    if (!n->edges || !links)
        return arena_fail(&g->memory, err);
    for (size_t i = 0; i < n->def.input_count; i++) {
        const char *input = n->def.inputs[i], *colon = strrchr(input, ':');
        edit_node *from = graph_edit_find(g, input);
        n->edges[i] = (edit_edge){from, colon ? strtoull(colon + 1, NULL, 10) : 0, *input == '^'};
        if (from) {
            links[i] = (edit_link){n, i, from->readers};
            from->readers = &links[i];
        }
    }
    return THAW_OK;
}

thaw_status graph_edit_read(graph_edit *g, proto_cursor message, uint32_t node_field,
                            proto_cursor signature_message, thaw_error *err) {
    size_t room = count_fields(signature_message, OP_INPUT) + count_fields(message, node_field);
    g->nodes = arena_alloc(&g->memory, room, sizeof *g->nodes);
    g->queue = arena_alloc(&g->memory, 2 * room, sizeof *g->queue);
    if (!g->nodes || !g->queue)
        return arena_fail(&g->memory, err);
    proto_field field;
    while (g->count < room && proto_next_of(&signature_message, OP_INPUT, &field))
        g->nodes[g->count++].def =
            (tf_node){proto_text(proto_get(field.bytes, OP_NAME).bytes, &g->memory), "_Arg"};
    while (g->count < room && proto_next_of(&message, node_field, &field)) {
        edit_node *n = &g->nodes[g->count++];
        n->message = field.bytes;
        TRY(tf_read_node(&n->def, field.bytes, &g->memory, &g->memory, err));
    }
    for (size_t i = 0; i < g->count; i++)
        if (!name_table_put(&g->by_name, g->nodes[i].def.name, strlen(g->nodes[i].def.name), i))
            return FAIL_MEMORY(err);
    for (size_t i = 0; i < g->count; i++)
        TRY(link_inputs(g, &g->nodes[i], err));
    return message.source ? message.source->status : THAW_OK;
}

void graph_edit_free(graph_edit *g) {
    arena_free(&g->memory);
    name_table_free(&g->by_name);
}

static bool is_kept(const edit_edge *e) {
    return !e->is_cut && (!e->from || e->from->fate == FATE_KEPT);
}

static size_t count_data_inputs(const edit_node *n) {
    size_t count = 0;
    for (size_t i = 0; i < n->def.input_count; i++)
        count += is_kept(&n->edges[i]) && !n->edges[i].is_control;
    return count;
}

static void put_input(buffer *out, const char *input, const edit_edge *e) {
    const char *colon = strrchr(input, ':');
    size_t field = proto_begin(out, NODE_INPUT);
    if (colon && edit_is(e->from, "RestoreV2") && e->output < e->from->place_count)
        buffer_printf(out, "%.*s:%zu", (int)(colon - input), input, e->from->places[e->output]);
    else
        buffer_puts(out, input);
    proto_end(out, field);
}

static void put_types(buffer *out, const edit_node *n, const char *attribute) {
    proto_numbers types = {tf_attr_field(&n->def, attribute, TF_LIST).bytes, TF_TYPE, WIRE_VARINT};
    size_t list = proto_begin(out, TF_LIST);
    uint64_t type;
    for (size_t i = 0; i < n->place_count && proto_next_number(&types, &type); i++)
        if (n->places[i] != NAME_ABSENT)
            proto_put_number(out, TF_TYPE, type);
    proto_end(out, list);
}

/* A TensorProto that lists fewer strings than it has repeats the last. */
static void put_strings(buffer *out, const edit_node *n) {
    enum { DTYPE = 1, SHAPE, STRINGS = 8, DIM = 2, SIZE = 1 };
    proto_cursor listed = tf_attr_field(&n->def, "value", TF_TENSOR).bytes;
    proto_field next, string = {STRINGS, WIRE_BYTES};
    size_t tensor_field = proto_begin(out, TF_TENSOR), count = 0;
    proto_put_number(out, DTYPE, tf_data_type(THAW_STRING));
    for (size_t i = 0; i < n->place_count; i++) {
        if (proto_next_of(&listed, STRINGS, &next))
            string = next;
        if (n->places[i] != NAME_ABSENT) {
            proto_put_field(out, &string);
            count++;
        }
    }
    size_t shape_field = proto_begin(out, SHAPE), dim_field = proto_begin(out, DIM);
    proto_put_number(out, SIZE, count);
    proto_end(out, dim_field);
    proto_end(out, shape_field);
    proto_end(out, tensor_field);
}

/* The attribute of a node whose list has lost entries. */
static void put_attribute(buffer *out, const edit_node *n, const proto_field *entry,
                          arena *memory) {
    const char *name = proto_text(proto_get(entry->bytes, MAP_KEY).bytes, memory);
    const char *listing = edit_is(n, "Const")       ? "value"
                          : edit_is(n, "Pack")      ? "N"
                          : strstr(n->def.op, "V2") ? "dtypes"
                                                    : "T";
    if (strcmp(name, listing) != 0) {
        if (strcmp(name, "_output_shapes") != 0)
            proto_put_field(out, entry);
        return;
    }
    size_t field = proto_begin(out, NODE_ATTR);
    proto_put_text(out, MAP_KEY, name);
    size_t content = proto_begin(out, MAP_VALUE);
    if (edit_is(n, "Const"))
        put_strings(out, n);
    else if (edit_is(n, "Pack"))
        proto_put_number(out, TF_INT, count_data_inputs(n));
    else
        put_types(out, n, name);
    proto_end(out, content);
    proto_end(out, field);
}

/* TensorFlow refuses a graph in which a node is to be placed with one that is not there. */
static void put_colocation(buffer *out, graph_edit *g, const edit_node *n) {
    proto_cursor places = tf_attr_field(&n->def, "_class", TF_LIST).bytes;
    size_t field = proto_begin(out, NODE_ATTR);
    proto_put_text(out, MAP_KEY, "_class");
    size_t content = proto_begin(out, MAP_VALUE), list = proto_begin(out, TF_LIST);
    for (proto_field place; proto_next_of(&places, TF_TEXT, &place);) {
        const char *name = strchr(proto_text(place.bytes, &g->memory), '@');
        const edit_node *with = name ? graph_edit_find(g, name + 1) : NULL;
        if (!with || with->fate == FATE_KEPT)
            proto_put_field(out, &place);
    }
    proto_end(out, list);
    proto_end(out, content);
    proto_end(out, field);
}

static bool has_shorter_list(const edit_node *n) {
    for (size_t i = 0; edit_is(n, "Pack") && i < n->def.input_count; i++)
        if (n->edges[i].is_cut)
            return true;
    return n->places != NULL;
}

static void put_node(buffer *out, graph_edit *g, const edit_node *n) {
    bool is_shorter = has_shorter_list(n);
    proto_cursor rest = n->message;
    size_t input = 0;
    for (proto_field field; proto_next(&rest, &field);) {
        bool is_attribute = field.number == NODE_ATTR;
        if (field.number == NODE_INPUT && input < n->def.input_count) {
            if (is_kept(&n->edges[input]))
                put_input(out, n->def.inputs[input], &n->edges[input]);
            input++;
        } else if (is_attribute && proto_equals(proto_get(field.bytes, MAP_KEY).bytes, "_class")) {
            put_colocation(out, g, n);
        } else if (is_attribute && is_shorter) {
            put_attribute(out, n, &field, &g->memory);
        } else {
            proto_put_field(out, &field);
        }
    }
}

size_t graph_edit_write(buffer *out, graph_edit *g, uint32_t node_field) {
    size_t removed = 0;
    for (const edit_node *n = g->nodes; n < g->nodes + g->count; n++) {
        if (!n->message.source)
            continue;
        removed += n->fate != FATE_KEPT;
        if (n->fate == FATE_KEPT) {
            size_t field = proto_begin(out, node_field);
            put_node(out, g, n);
            proto_end(out, field);
        }
    }
    return removed;
}
