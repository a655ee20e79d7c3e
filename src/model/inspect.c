#include "model/inspect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/json.h"
#include "base/pool.h"
#include "base/system.h"
#include "graph/narrowing.h"
#include "model/dot.h"
#include "model/session.h"
#include "model/text_program.h"
#include "model/trial.h"
#include "ops/ops.h"
#include "runtime/executor.h"
#include "runtime/planner.h"

static void put_separator(buffer *out) {
    if (out->size > 0 && !strchr("{[", out->data[out->size - 1]))
        buffer_puts(out, ", ");
}

static void put_key(buffer *out, const char *key) {
    put_separator(out);
    json_put_text(out, key);
    buffer_puts(out, ": ");
}

static void put_field(buffer *out, const char *key, const char *text) {
    put_key(out, key);
    if (text)
        json_put_text(out, text);
    else
        buffer_puts(out, "null");
}

static void put_count(buffer *out, const char *key, size_t count, bool known) {
    put_key(out, key);
    buffer_printf(out, known ? "%zu" : "null", count);
}

static void open_field(buffer *out, const char *key, const char *bracket) {
    put_key(out, key);
    buffer_puts(out, bracket);
}

/* Leaves the object open. */
static void put_type(buffer *out, const char *name, const tensor_type *t) {
    open_field(out, name, "{");
    put_field(out, "dtype", dtype_name(t->dtype));
    open_field(out, "shape", t->rank == RANK_UNKNOWN ? "null" : "[");
    for (int axis = 0; axis < t->rank; axis++) {
        put_separator(out);
        buffer_printf(out, dim_is_number(t->dims[axis]) ? "%" PRId64 : "null",
                      t->dims[axis].factor);
    }
    buffer_puts(out, t->rank == RANK_UNKNOWN ? "" : "]");
}

static void put_ports(buffer *out, const char *key, const port_list *ports) {
    open_field(out, key, "{");
    for (size_t i = 0; i < ports->count; i++) {
        put_type(out, ports->items[i].name, &ports->items[i].value->type);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "}");
}

static void put_declared_ports(buffer *out, const char *key, const port_list *ports) {
    open_field(out, key, "{");
    for (size_t i = 0; i < ports->count; i++) {
        const port *p = &ports->items[i];
        put_type(out, p->name, p->declared ? &p->declared->type : &p->value->type);
        put_field(out, "tensor", p->declared ? p->declared->tensor_name : p->value->name);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "}");
}

static void put_signature_defs(buffer *out, const thaw_model *m) {
    open_field(out, "signature_defs", "[");
    for (size_t i = 0; i < m->signatures.count; i++) {
        const signature *s = &m->signatures.items[i];
        if (!s->name && m->signatures.count > 1)
            continue;
        put_separator(out);
        buffer_puts(out, "{");
        put_field(out, "name", s->name);
        open_field(out, "in_use", i == 0 ? "true" : "false");
        put_field(out, "method", s->method);
        put_declared_ports(out, "inputs", &s->inputs);
        put_declared_ports(out, "outputs", &s->outputs);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "]");
}

static void put_signatures(buffer *out, const thaw_model *m) {
    open_field(out, "signatures", "[");
    for (size_t i = 0; i < m->signatures.count; i++) {
        if (!m->signatures.items[i].name)
            continue;
        put_separator(out);
        json_put_text(out, m->signatures.items[i].name);
    }
    buffer_puts(out, "]");
    put_ports(out, "inputs", &model_signature(m)->inputs);
    put_ports(out, "outputs", &model_signature(m)->outputs);
}

static const char *pooling_name(thaw_pooling pooling) {
    static const char *const names[] = {[THAW_POOLING_AUTO] = "own",
                                        [THAW_POOLING_MEAN] = "mean",
                                        [THAW_POOLING_CLS] = "cls",
                                        [THAW_POOLING_MAX] = "max",
                                        [THAW_POOLING_NONE] = "none"};
    return names[pooling];
}

static void put_text_use(buffer *out, const thaw_model *m) {
    graph g = {0};
    arena lasting = {0};
    text_program text;
    bool planned = text_program_plan(&text, &g, m, &lasting, NULL, NULL) == THAW_OK;
    size_t most = planned ? text.task.max_tokens : (size_t)m->text.max_tokens;
    thaw_task task = planned ? text.task.task : session_string_task(m);
    thaw_pooling pooling = planned ? text.pooling : THAW_POOLING_AUTO;
    put_field(out, "task", task_name(task));
    put_field(out, "pooling", task == THAW_TASK_EMBED ? pooling_name(pooling) : NULL);
    open_field(out, "labels", "[");
    for (size_t i = 0; i < m->text.labels.count; i++) {
        put_separator(out);
        json_put_text(out, m->text.labels.names[i]);
    }
    buffer_puts(out, "]");
    put_count(out, "max_tokens", most, most > 0);
    put_count(out, "vocabulary", m->text.tokenizer ? tokenizer_size(m->text.tokenizer) : 0,
              m->text.tokenizer != NULL);
    open_field(out, "packed_rows", !planned ? "null" : text.packed ? "true" : "false");
    open_field(out, "roles", "{");
    for (input_role role = 0; text.inputs.feed_count > 0 && role < INPUT_ROLES; role++)
        if (text.inputs.feed_of[role] >= 0)
            put_field(out, input_role_name(role), text.inputs.names[text.inputs.feed_of[role]]);
    buffer_puts(out, "}");
    graph_free(&g);
    arena_free(&lasting);
}

typedef struct {
    sha256 *hash;
    size_t element_size;
} hashing;

static thaw_status hash_piece(void *context, const void *elements, size_t first, size_t count,
                              thaw_error *err) {
    (void)first, (void)err;
    const hashing *h = context;
    sha256_add(h->hash, elements, count * h->element_size);
    return THAW_OK;
}

static thaw_status put_checksum(buffer *out, const weight *w, thaw_error *err) {
    sha256 hash;
    sha256_start(&hash);
    TRY(weight_stream(w, w->dtype, 1, hash_piece, &(hashing){&hash, dtype_size(w->dtype)}, err));
    char hex[SHA256_HEX_SIZE];
    sha256_finish(&hash, hex);
    put_field(out, "sha256", hex);
    return THAW_OK;
}

static thaw_status put_tensors(buffer *out, const thaw_model *m, bool checksums, thaw_error *err) {
    size_t bytes[ROLE_METADATA + 1] = {0};
    open_field(out, "tensors", "{");
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        tensor_type type = type_of_shape(w->dtype, &w->shape);
        put_type(out, w->name, &type);
        if (weight_stored_dtype(w) != w->dtype)
            put_field(out, "stored", dtype_name(weight_stored_dtype(w)));
        put_field(out, "role", weight_role_name(w->role));
        put_count(out, "bytes", weight_content_bytes(w), true);
        if (checksums && w->dtype != THAW_STRING)
            TRY(put_checksum(out, w, err));
        buffer_puts(out, "}");
        bytes[w->role] += weight_content_bytes(w);
    }
    buffer_puts(out, "}");
    open_field(out, "bytes", "{");
    for (weight_role role = 0; role <= ROLE_METADATA; role++)
        put_count(out, weight_role_name(role), bytes[role], true);
    buffer_puts(out, "}");
    return THAW_OK;
}

/* The nodes of one op. */
typedef struct {
    const char *op;
    const node *example; /* A needed one, if any is. */
    size_t count;
    bool needed;
} tally;

typedef struct {
    VEC(tally) rows;
    name_table index;
    bool of_unsupported, out_of_memory;
} tallies;

static bool count_node(tallies *t, const node *n, bool needed) {
    const char *op = n->op == &op_opaque ? n->attrs[OPAQUE_OP].text : n->op->name;
    size_t at = name_table_get(&t->index, op, strlen(op));
    if (at == NAME_ABSENT) {
        at = t->rows.count;
        if (!VEC_PUSH(&t->rows, (tally){op, n}) || !name_table_put(&t->index, op, strlen(op), at))
            return false;
    }
    tally *row = &t->rows.items[at];
    row->count++;
    row->example = needed && !row->needed ? n : row->example;
    row->needed |= needed;
    return true;
}

static void tally_node(void *context, const node *n, bool needed) {
    tallies *t = context;
    if (t->of_unsupported ? n->op == &op_opaque : needed)
        t->out_of_memory |= !count_node(t, n, needed);
}

static void put_unsupported_row(buffer *out, const tally *row) {
    put_separator(out);
    buffer_puts(out, "{");
    put_field(out, "op", row->op);
    put_field(out, "node", value_label(row->example->outputs));
    put_count(out, "count", row->count, true);
    open_field(out, "needed", row->needed ? "true" : "false");
    put_field(out, "reason", row->example->attrs[OPAQUE_REASON].text);
    buffer_puts(out, "}");
}

/* Lists either the ops that the `roots` need, or all the unsupported ones. */
static void put_ops(buffer *out, const char *key, const graph *g, const value_list *roots,
                    bool unsupported) {
    size_t *uses = roots ? graph_count_uses(g, roots, NULL) : graph_count_own_uses(g);
    tallies t = {.of_unsupported = unsupported};
    out->failed |= !uses || !graph_visit(g, uses, NULL, tally_node, &t) || t.out_of_memory;
    open_field(out, key, unsupported ? "[" : "{");
    for (size_t i = 0; i < t.rows.count; i++) {
        if (unsupported)
            put_unsupported_row(out, &t.rows.items[i]);
        else
            put_count(out, t.rows.items[i].op, t.rows.items[i].count, true);
    }
    buffer_puts(out, unsupported ? "]" : "}");
    free(uses);
    free(t.rows.items);
    name_table_free(&t.index);
}

/* With the copies of the outputs that a run hands over. */
static size_t buffer_bytes(size_t *sizes, const trial *t) {
    const program *p = t->program;
    compute on = {t->weights.kernels,
                  (int)size_min((size_t)system_usable_cores(), POOL_MAX_THREADS)};
    program_buffer_sizes(sizes, p, t->symbols);
    size_t bytes = size_add(executor_block_bytes(sizes, p->buffer_count),
                            program_scratch_bytes(p, on, t->symbols));
    for (size_t i = 0; i < p->graph.outputs.count; i++)
        bytes = size_add(bytes, planner_bytes(p->graph.outputs.items[i], t->symbols));
    return bytes;
}

static void put_memory(buffer *out, const trial *t, const thaw_model *m) {
    size_t *sizes = calloc(t->program->buffer_count + 1, sizeof *sizes);
    out->failed |= !sizes;
    size_t buffers = sizes ? buffer_bytes(sizes, t) : 0;
    free(sizes);
    size_t weights = weight_store_need(&t->program->weights);
    size_t total = size_add(size_add(weights, buffers), meter_used(m->meter, THAW_MEMORY_GRAPH));
    buffer_puts(out, "{");
    put_count(out, "batch", (size_t)t->symbols[1], true);
    put_count(out, "tokens", (size_t)t->symbols[2], true);
    put_count(out, "weights", weights, true);
    put_count(out, "buffers", buffers, true);
    put_count(out, "total", total, true);
    buffer_puts(out, "}");
}

static void put_trial(buffer *out, const thaw_model *m, const thaw_inspect_options *options) {
    trial t;
    thaw_error problem;
    thaw_status status = trial_compile(&t, m, options, &problem);
    out->failed |= status == THAW_ERROR_MEMORY;
    open_field(out, "ops", "{");
    put_ops(out, "before", &m->graph, &t.outputs, false);
    if (t.program)
        put_ops(out, "after", &t.program->graph, NULL, false);
    else
        put_field(out, "after", NULL);
    buffer_puts(out, "}");
    /* If it compiles, no such op is needed, not even one in a branch. */
    put_ops(out, "unsupported", &m->graph, t.program ? &(value_list){0} : &t.outputs, true);
    open_field(out, "memory", t.program ? "" : "null");
    if (t.program)
        put_memory(out, &t, m);
    put_field(out, "problem", status == THAW_OK ? NULL : problem.message);
    trial_free(&t);
}

static thaw_status draw(char **out, const thaw_model *m, const thaw_inspect_options *options,
                        thaw_error *err) {
    TRY(model_check_graph(m, err));
    buffer text = {0};
    trial t;
    text.failed = trial_compile(&t, m, options, NULL) == THAW_ERROR_MEMORY;
    if (t.program)
        dot_put_graph(&text, &t.program->graph, &t.program->graph.outputs);
    else
        dot_put_graph(&text, &m->graph, &t.outputs);
    trial_free(&t);
    return buffer_finish(out, &text, err);
}

thaw_status model_inspect(char **out, const thaw_model *m, const thaw_inspect_options *options,
                          thaw_error *err) {
    if (options->dot)
        return draw(out, m, options, err);
    buffer json = {0};
    buffer_puts(&json, "{");
    put_field(&json, "format", m->format);
    put_field(&json, "precision", precision_name(m->precision));
    put_text_use(&json, m);
    put_signatures(&json, m);
    put_signature_defs(&json, m);
    put_trial(&json, m, options);
    thaw_status status = put_tensors(&json, m, options->checksums, err);
    buffer_puts(&json, "}");
    if (status == THAW_OK)
        return buffer_finish(out, &json, err);
    buffer_free(&json);
    return status;
}
