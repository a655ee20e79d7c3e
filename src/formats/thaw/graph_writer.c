/* A model as records. Each kind has its reader in graph_reader.c. */
#include <string.h>

#include "base/utf8.h"
#include "formats/thaw/fields.h"
#include "ops/ops.h"

/* A nameless constant of up to this many bytes is not worth an entry in the header. */
enum { MAX_INLINE_BYTES = 1024 };

typedef struct graph_writer {
    buffer *out;
    stored_tensors *stored;
    name_table numbers; /* From a weight's address to the number of its record. */
    name_table keys;    /* The names taken in the container. */
    thaw_error *err;
} graph_writer;

static void put_elements(buffer *out, const weight *w) {
    if (w->dtype != THAW_STRING) {
        buffer_append(out, w->data, weight_bytes(w));
        return;
    }
    const byte_string *strings = w->data;
    for (size_t i = 0, count = shape_count(&w->shape); i < count; i++) {
        put_number(out, strings[i].size);
        buffer_append(out, strings[i].data, strings[i].size);
    }
}

static void put_literal(buffer *out, const weight *w) {
    tensor_type type = type_of_shape(w->dtype, &w->shape);
    put_text(out, "literal");
    put_optional_text(out, w->name);
    put_text(out, native_roles.words[w->role]);
    put_type(out, &type);
    put_elements(out, w);
}

static bool can_be_key(const graph_writer *g, const char *name) {
    size_t size = name ? strlen(name) : 0;
    return name && utf8_valid_size(name, size) == size && strcmp(name, SAFETENSORS_METADATA) != 0 &&
           strncmp(name, NATIVE_PREFIX, strlen(NATIVE_PREFIX)) != 0 &&
           name_table_get(&g->keys, name, size) == NAME_ABSENT;
}

/* Shape rules may depend on seeing the elements, but never those of a large, learnt weight. */
static bool is_eager(const weight *w) {
    return w->data && !(w->name && dtype_is_float(w->dtype) && weight_bytes(w) > MAX_INLINE_BYTES);
}

/* Lists the narrow elements in the place of `entry`, and then any scales; and ends the record. */
static thaw_status put_narrowing(graph_writer *g, weight *entry, const narrow_weight *narrow) {
    stored_tensors *stored = g->stored;
    const char *key = entry->name;
    *entry = (weight){key, .dtype = narrow->coding.dtype, .shape = narrow->source->shape};
    if (!name_table_put(&stored->narrowed, key, strlen(key), narrow->index))
        return FAIL_MEMORY(g->err);
    weight scales = {
        .dtype = THAW_FLOAT32, .shape = narrow->scales_shape, .data = narrow->coding.scales};
    if (scales.data) {
        scales.name = arena_printf(&stored->names, NATIVE_SCALES "%s", key);
        if (!scales.name || !VEC_PUSH(&stored->list, scales))
            return FAIL_MEMORY(g->err);
    }
    put_optional_text(g->out, scales.name);
    return THAW_OK;
}

static thaw_status put_tensor(graph_writer *g, const weight *w, size_t number) {
    weight entry = *w;
    if (!can_be_key(g, w->name))
        entry.name = arena_printf(&g->stored->names, NATIVE_PREFIX "tensors/%zu", number);
    if (!entry.name || !name_table_put(&g->keys, entry.name, strlen(entry.name), number) ||
        !VEC_PUSH(&g->stored->list, entry))
        return FAIL_MEMORY(g->err);
    const narrow_weight *narrow = narrow_plan_find(&g->stored->narrowing, w);
    put_text(g->out, narrow ? "narrow" : "tensor");
    put_optional_text(g->out, w->name);
    put_text(g->out, native_roles.words[w->role]);
    put_text(g->out, entry.name);
    put_number(g->out, is_eager(w));
    return narrow ? put_narrowing(g, &g->stored->list.items[g->stored->list.count - 1], narrow)
                  : THAW_OK;
}

/* `place` is where the model keeps its pointer: the table borrows that as the key. */
static size_t weight_number(const graph_writer *g, const weight *const *place) {
    return name_table_get(&g->numbers, (const char *)place, sizeof *place);
}

static thaw_status put_weight_once(graph_writer *g, const weight *const *place) {
    if (weight_number(g, place) != NAME_ABSENT)
        return THAW_OK;
    const weight *w = *place;
    size_t number = g->numbers.count;
    if (!name_table_put(&g->numbers, (const char *)place, sizeof *place, number))
        return FAIL_MEMORY(g->err);
    if (w->dtype != THAW_STRING && (w->name || !w->data || weight_bytes(w) > MAX_INLINE_BYTES))
        return put_tensor(g, w, number);
    put_literal(g->out, w);
    return THAW_OK;
}

/* Zeros are left out, so that an op can gain an attribute without changing older files' bytes. */
static bool is_zero(attr_kind kind, attr a) {
    if (kind == ATTR_INT || kind == ATTR_FLOAT)
        return a.i == 0; /* A float by its bits: -0 is kept. */
    return kind == ATTR_TEXT && !a.text;
}

static void put_attr(const graph_writer *g, attr_spec spec, const attr *a) {
    put_text(g->out, spec.name);
    put_text(g->out, native_attr_kinds.words[spec.kind]);
    switch (spec.kind) {
    case ATTR_INT:
    case ATTR_FLOAT:
        buffer_append(g->out, &a->i, sizeof a->i);
        break;
    case ATTR_TEXT:
        put_text(g->out, a->text);
        break;
    case ATTR_TYPE:
        put_type(g->out, a->type);
        break;
    case ATTR_WEIGHT:
        put_number(g->out, weight_number(g, &a->weight));
        break;
    case ATTR_GRAPH:
    case ATTR_NONE:
        break;
    }
}

static void put_value(buffer *out, const value *v) {
    put_number(out, v ? v->id + 1 : 0);
}

static thaw_status put_node(graph_writer *g, const node *n);

/* Its inputs are its `input` nodes, in their order. */
static thaw_status put_subgraph(graph_writer *g, const graph *inner) {
    put_text(g->out, "subgraph");
    for (size_t i = 0; i < inner->nodes.count; i++)
        TRY(put_node(g, inner->nodes.items[i]));
    put_text(g->out, "end");
    put_number(g->out, inner->outputs.count);
    for (size_t i = 0; i < inner->outputs.count; i++)
        put_value(g->out, inner->outputs.items[i]);
    return THAW_OK;
}

static thaw_status put_node(graph_writer *g, const node *n) {
    const op_def *op = n->op;
    if (op_find(op->name) != op)
        return FAIL(g->err, THAW_ERROR_UNSUPPORTED, "the op %s cannot be stored", op->name);
    size_t attr_count = op_attr_count(op), stated = 0;
    for (size_t i = 0; i < attr_count; i++) {
        stated += !is_zero(op->attrs[i].kind, n->attrs[i]);
        if (op->attrs[i].kind == ATTR_WEIGHT)
            TRY(put_weight_once(g, &n->attrs[i].weight));
        if (op->attrs[i].kind == ATTR_GRAPH)
            TRY(put_subgraph(g, n->attrs[i].graph));
    }
    put_text(g->out, "node");
    put_optional_text(g->out, n->name);
    put_text(g->out, op->name);
    put_number(g->out, n->input_count);
    for (size_t i = 0; i < n->input_count; i++)
        put_value(g->out, n->inputs[i]);
    put_number(g->out, stated);
    for (size_t i = 0; i < attr_count; i++)
        if (!is_zero(op->attrs[i].kind, n->attrs[i]))
            put_attr(g, op->attrs[i], &n->attrs[i]);
    put_number(g->out, n->output_count);
    for (size_t i = 0; i < n->output_count; i++)
        put_optional_text(g->out, n->outputs[i].name);
    return THAW_OK;
}

static void put_ports(buffer *out, const port_list *ports) {
    put_number(out, ports->count);
    for (size_t i = 0; i < ports->count; i++) {
        put_text(out, ports->items[i].name);
        put_value(out, ports->items[i].value);
    }
}

static void put_declarations(buffer *out, const port_list *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        const declaration *said = ports->items[i].declared;
        put_optional_text(out, said ? said->tensor_name : NULL);
        if (said)
            put_type(out, &said->type);
    }
}

static void put_signature(buffer *out, const signature *s) {
    put_text(out, "signature");
    put_optional_text(out, s->name);
    put_ports(out, &s->inputs);
    put_ports(out, &s->outputs);
    if (!s->method)
        return;
    put_text(out, "declared");
    put_text(out, s->method);
    put_declarations(out, &s->inputs);
    put_declarations(out, &s->outputs);
}

static void put_choice(buffer *out, const char *record, const word_list *list, unsigned choice) {
    if (choice == 0)
        return;
    put_text(out, record);
    put_text(out, list->words[choice]);
}

static void put_text_settings(buffer *out, const text_settings *text) {
    put_choice(out, "task", &native_tasks, text->task);
    put_choice(out, "pooling", &native_poolings, text->pooling);
    put_choice(out, "scores", &native_scores, text->scores);
    if (text->outputs_are_vectors)
        put_text(out, "outputs_are_vectors");
    if (text->max_tokens > 0) {
        put_text(out, "max_tokens");
        put_number(out, (uint64_t)text->max_tokens);
    }
    for (size_t role = 0; role < INPUT_ROLES; role++) {
        if (!text->roles[role])
            continue;
        put_text(out, "role");
        put_text(out, native_inputs.words[role]);
        put_text(out, text->roles[role]);
    }
    if (text->labels.count == 0)
        return;
    put_text(out, "labels");
    put_number(out, text->labels.count);
    for (size_t i = 0; i < text->labels.count; i++)
        put_text(out, text->labels.names[i]);
}

static void put_real(buffer *out, double number) {
    buffer_append(out, &number, sizeof number);
}

static void put_setting(buffer *out, const char *record, double number) {
    if (number == 0)
        return;
    put_text(out, record);
    put_real(out, number);
}

static void put_training_hints(buffer *out, const training_hints *hints) {
    if (hints->states_dropout) {
        put_text(out, "dropout");
        put_real(out, hints->hidden_dropout);
        put_real(out, hints->attention_dropout);
        put_real(out, hints->head_dropout);
    }
    if (hints->spares_attention_output)
        put_text(out, "spares_attention_output");
    put_setting(out, "initial_deviation", hints->initial_deviation);
    put_choice(out, "loss", &native_losses, hints->loss);
    put_choice(out, "optimizer", &native_optimizers, hints->optimizer);
    put_setting(out, "learning_rate", hints->learning_rate);
    if (hints->unfollowed) {
        put_text(out, "unfollowed");
        put_text(out, hints->unfollowed);
    }
    if (hints->run) {
        put_text(out, "run");
        put_text(out, hints->run);
    }
    for (size_t i = 0; i < hints->frozen.count; i++) {
        put_text(out, "frozen");
        put_text(out, hints->frozen.items[i]);
    }
}

static void put_source(buffer *out, const char *format) {
    size_t size = strlen(NATIVE_FORMAT_FROM);
    if (!format)
        format = "unknown";
    put_text(out, "source");
    put_text(out, strncmp(format, NATIVE_FORMAT_FROM, size) == 0 ? format + size : format);
}

/* Whether a weight is stored even if no node reads it. Not where it could be there twice, as a
 * partitioned one is whose parts a graph reads. */
static bool is_kept_unread(const thaw_model *m, const weight *w) {
    return w->role != ROLE_OPTIMIZER && !m->may_repeat_weights &&
           !(w->parts && m->graph.nodes.count > 0);
}

static thaw_status put_model(graph_writer *g, const thaw_model *m) {
    put_source(g->out, m->format);
    for (size_t i = 0; i < m->weights.count; i++)
        if (g->stored->takes_state || is_kept_unread(m, m->weights.items[i]))
            TRY(put_weight_once(g, &m->weights.items[i]));
    for (size_t i = 0; i < m->graph.nodes.count; i++)
        TRY(put_node(g, m->graph.nodes.items[i]));
    for (size_t i = 0; i < m->signatures.count; i++)
        put_signature(g->out, &m->signatures.items[i]);
    if (m->precision != THAW_PRECISION_FP32)
        put_choice(g->out, "precision", &native_precisions, m->precision);
    put_text_settings(g->out, &m->text);
    put_training_hints(g->out, &m->training);
    return g->out->failed ? FAIL_MEMORY(g->err) : THAW_OK;
}

thaw_status native_write_graph(buffer *out, stored_tensors *stored, const thaw_model *m,
                               thaw_error *err) {
    graph_writer g = {.out = out, .stored = stored, .err = err};
    thaw_status status = put_model(&g, m);
    name_table_free(&g.numbers);
    name_table_free(&g.keys);
    return status;
}
