#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "model/program_cache.h"

static thaw_status set_up(thaw_model *m, const char *name, thaw_error *err) {
    if (!m->meter || !VEC_PUSH(&m->signatures, (signature){0}))
        return FAIL_MEMORY(err);
    m->name = arena_strdup(&m->memory, name);
    if (!m->name)
        return arena_fail(&m->memory, err);
    return program_cache_create(&m->programs, m, err);
}

/* Takes over the caller's hold on `counter`. */
static thaw_status create(thaw_model **out, const char *name, meter *counter, thaw_error *err) {
    *out = NULL;
    thaw_model *m = calloc(1, sizeof *m);
    if (!m) {
        meter_release(counter);
        return FAIL_MEMORY(err);
    }
    m->holders = 1;
    m->precision = THAW_PRECISION_FP32;
    m->memory.meter = m->meter = counter;
    thaw_status status = set_up(m, name, err);
    if (status == THAW_OK)
        *out = m;
    else
        model_release(m);
    return status;
}

thaw_status model_create(thaw_model **out, const char *name, uint64_t max_memory, thaw_error *err) {
    return create(out, name, meter_create(max_memory), err);
}

thaw_status model_create_from(thaw_model **out, thaw_model *source, thaw_error *err) {
    meter_hold(source->meter);
    TRY(create(out, source->name, source->meter, err));
    model_hold(source);
    (*out)->source = source;
    return THAW_OK;
}

void model_hold(thaw_model *m) {
    m->holders++;
}

void model_release(thaw_model *m) {
    if (!m || atomic_fetch_sub(&m->holders, 1) != 1)
        return;
    program_cache_free(m->programs);
    if (!m->source || m->text.tokenizer != m->source->text.tokenizer)
        tokenizer_free(m->text.tokenizer);
    for (size_t i = 0; i < m->signatures.count; i++) {
        free(m->signatures.items[i].inputs.items);
        free(m->signatures.items[i].outputs.items);
    }
    for (size_t i = 0; i < m->files.count; i++)
        file_close(m->files.items[i]);
    free(m->signatures.items);
    free(m->features.items);
    free(m->files.items);
    free(m->weights.items);
    free(m->training.frozen.items);
    graph_free(&m->graph);
    arena_free(&m->memory);
    meter_release(m->meter);
    model_release(m->source);
    model_release(m->donor);
    free(m);
}

thaw_status model_open_file(const file **out, thaw_model *m, const char *path, thaw_error *err) {
    *out = NULL;
    if (!VEC_RESERVE(&m->files, m->files.count + 1))
        return FAIL_MEMORY(err);
    TRY(file_open(&m->files.items[m->files.count], path, err));
    *out = m->files.items[m->files.count++];
    return THAW_OK;
}

bool model_reads_file(const thaw_model *m, const char *path) {
    for (size_t i = 0; m && i < m->files.count; i++)
        if (path_is_same(path, m->files.items[i]->path))
            return true;
    return m && (model_reads_file(m->source, path) || model_reads_file(m->donor, path));
}

thaw_status model_add_weight(const weight **out, thaw_model *m, const weight *w, thaw_error *err) {
    const char *name = w->name ? w->name : "";
    if (dtype_size(w->dtype) == 0 || !shape_is_valid(&w->shape) ||
        (!w->data && (!w->file || w->dtype == THAW_STRING)))
        return FAIL(err, THAW_ERROR_MODEL, "tensor \"%s\" cannot be %s of shape %s", name,
                    dtype_name(w->dtype), shape_text(&w->shape).text);
    if (!w->data && !w->parts && size_add(w->offset, weight_stored_bytes(w)) > w->file->size)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: the file is cut short: it ends inside tensor \"%s\"", w->file->path, name);
    *out = arena_copy(&m->memory, w, sizeof *w);
    if (!*out || (w->name && !VEC_PUSH(&m->weights, *out)))
        return arena_fail(&m->memory, err);
    return THAW_OK;
}

thaw_status model_check_graph(const thaw_model *m, thaw_error *err) {
    if (m->graph.nodes.count > 0 || m->weights.count == 0)
        return THAW_OK;
    if (m->obstacle)
        return FAIL(err, THAW_ERROR_MODEL, "%s", m->obstacle);
    return FAIL(err, THAW_ERROR_MODEL,
                "%s holds weights only, and no graph to run them with; for a BERT, name the model "
                "that it was trained from with --base, and otherwise export a SavedModel",
                m->name);
}

void model_add_port(builder *b, port_list *ports, const char *name, value *v) {
    if (b->status == THAW_OK && (!name || !VEC_PUSH(ports, (port){name, v})))
        builder_fail_memory(b);
}

void model_declare_port(builder *b, port *p, const declaration *said) {
    if (!said->tensor_name || !(p->declared = arena_copy(b->lasting, said, sizeof *said)))
        builder_fail_memory(b);
}

value *model_find_tensor(const thaw_model *m, const char *name) {
    const graph *g = &m->graph;
    size_t size = strlen(name);
    size_t index = name_table_get(&g->names, name, size);
    if (index == NAME_ABSENT && size > 2 && strcmp(name + size - 2, ":0") == 0)
        index = name_table_get(&g->names, name, size - 2);
    return index == NAME_ABSENT ? NULL : g->named.items[index];
}

void port_list_append_names(thaw_error *err, const port_list *ports) {
    for (size_t i = 0; i < size_min(ports->count, 12); i++)
        error_append(err, "%s\"%s\"", i ? ", " : " ", ports->items[i].name);
    if (ports->count == 0 || ports->count > 12)
        error_append(err, "%s", ports->count ? " and more" : " none");
}

static value *find_port(const port_list *ports, const char *name) {
    for (size_t i = 0; i < ports->count; i++)
        if (strcmp(ports->items[i].name, name) == 0)
            return ports->items[i].value;
    return NULL;
}

thaw_status model_find(value **out, const thaw_model *m, const port_list *ports, const char *side,
                       const char *name, thaw_error *err) {
    const signature *own = model_signature(m);
    bool is_in_use = ports == &own->inputs || ports == &own->outputs;
    if (is_in_use)
        TRY(model_require_signature(m, err));
    if ((*out = find_port(ports, name)) || (is_in_use && (*out = find_port(&m->features, name))) ||
        (*out = model_find_tensor(m, name)))
        return THAW_OK;
    error_set(err, THAW_ERROR_DATA, "%s has no %s or other tensor named \"%s\"; its %ss are",
              m->name, side, name, side);
    port_list_append_names(err, ports);
    return THAW_ERROR_DATA;
}
