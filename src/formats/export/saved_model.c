/* A SavedModel as TensorFlow 1 lays it out, which both generations load: one graph with resource
 * variables, a saver for them, and a serving signature. */
#include "formats/saved_model/saved_model.h"
#include "formats/export/graph_def.h"
#include "formats/export/job.h"
#include "formats/saved_model/extras.h"
#include "formats/tensorflow/messages.h"

enum { MAP_KEY = 1, MAP_VALUE };
enum { META_INFO = 1, META_GRAPH, META_SAVER, META_COLLECTION, META_SIGNATURE };
enum { GRAPH_VERSION_OF_1_14 = 38 };

typedef struct {
    export_job *job;
    fused_model fused;
    tf_writer writer;
    const char **inputs, **outputs; /* The names of their nodes. */
    const char *file_name, *saved, *restored;
    const char **assignments; /* One for each variable. */
    buffer out;
} exporter;

/* An encoder's inputs share their sizes, which lets it fuse. In any other graph they may not. */
static thaw_status fuse(exporter *x, thaw_error *err) {
    const thaw_model *m = x->job->model;
    if (fused_model_for_text(&x->fused, m, NULL, NULL) != THAW_OK ||
        fused_model_count(&x->fused, &op_attention) == 0) {
        fused_model_free(&x->fused);
        return fused_model_for_tensors(&x->fused, m, err);
    }
    export_report_left_out(x->job, &x->fused);
    return THAW_OK;
}

static void set_variable_types(tf_writer *w) {
    tf_open_attr open = tf_begin_attr(w, "dtypes");
    size_t list = proto_begin(&w->nodes, TF_LIST);
    for (size_t i = 0; i < w->variables.count; i++)
        proto_put_number(&w->nodes, TF_TYPE, tf_data_type(w->variables.items[i].weight->dtype));
    proto_end(&w->nodes, list);
    tf_end_attr(w, open);
}

static const char *begin_transfer(exporter *x, const char *op, const char *keys,
                                  const char *slices) {
    tf_writer *w = &x->writer;
    const char *name = tf_begin(w, op, TF_TEXT_OF(w, "save/%s", op));
    tf_add_input(w, x->file_name);
    tf_add_input(w, keys);
    tf_add_input(w, slices);
    set_variable_types(w);
    return name;
}

static void write_saving(exporter *x, const char *keys, const char *slices) {
    tf_writer *w = &x->writer;
    const char *saving = begin_transfer(x, "SaveV2", keys, slices);
    for (size_t i = 0; i < w->variables.count; i++)
        tf_add_input(w, w->variables.items[i].read);
    tf_end(w);
    x->saved = tf_begin(w, "Identity", "save/control_dependency");
    tf_add_input(w, x->file_name);
    tf_add_input(w, TF_TEXT_OF(w, "^%s", saving));
    tf_set_type(w, "T", THAW_STRING);
    tf_end(w);
}

static void write_restoring(exporter *x, const char *keys, const char *slices) {
    tf_writer *w = &x->writer;
    const char *tensors = begin_transfer(x, "RestoreV2", keys, slices);
    tf_end(w);
    for (size_t i = 0; i < w->variables.count; i++) {
        const tf_variable *v = &w->variables.items[i];
        x->assignments[i] = tf_begin(w, "AssignVariableOp", "save/AssignVariableOp");
        tf_add_input(w, v->name);
        tf_add_input(w, TF_TEXT_OF(w, "%s:%zu", tensors, i));
        tf_set_type(w, "dtype", v->weight->dtype);
        tf_end(w);
    }
    x->restored = tf_begin(w, "NoOp", "save/restore_all");
    for (size_t i = 0; i < w->variables.count; i++)
        tf_add_input(w, TF_TEXT_OF(w, "^%s", x->assignments[i]));
    tf_end(w);
}

static thaw_status write_saver_nodes(exporter *x, thaw_error *err) {
    tf_writer *w = &x->writer;
    shape list = {1, {(int64_t)w->variables.count}};
    const char **names = arena_alloc(w->memory, w->variables.count, sizeof *names);
    x->assignments = arena_alloc(w->memory, w->variables.count, sizeof *x->assignments);
    if (!names || !x->assignments)
        return arena_fail(w->memory, err);
    for (size_t i = 0; i < w->variables.count; i++)
        names[i] = w->variables.items[i].name;
    const char *usual = tf_strings(w, (const char *[]){"model"}, &(shape){0});
    x->file_name = tf_begin(w, "PlaceholderWithDefault", "save/Const");
    tf_add_input(w, usual);
    tf_set_type(w, "dtype", THAW_STRING);
    tf_set_shape(w, "shape", &(tensor_type){0});
    tf_end(w);
    const char *keys = tf_strings(w, names, &list), *slices = tf_strings(w, NULL, &list);
    write_saving(x, keys, slices);
    write_restoring(x, keys, slices);
    return w->status;
}

static void put_tensor_name(exporter *x, uint32_t field, const char *node_name) {
    proto_put_text(&x->out, field, TF_TEXT_OF(&x->writer, "%s:0", node_name));
}

static void put_saver(exporter *x) {
    enum { FILE_NAME = 1, SAVE_TENSOR, RESTORE_OP, VERSION = 7, BUNDLES = 2 };
    size_t saver = proto_begin(&x->out, META_SAVER);
    put_tensor_name(x, FILE_NAME, x->file_name);
    put_tensor_name(x, SAVE_TENSOR, x->saved);
    proto_put_text(&x->out, RESTORE_OP, x->restored);
    proto_put_number(&x->out, VERSION, BUNDLES);
    proto_end(&x->out, saver);
}

static void put_variables(exporter *x, const char *collection, bool only_trainable) {
    enum { BYTES_LIST = 2, ITEM = 1 };
    enum { HANDLE = 1, INITIALIZER, SNAPSHOT, IS_RESOURCE = 5, TRAINABLE = 7 };
    buffer *out = &x->out;
    size_t entry = proto_begin(out, META_COLLECTION);
    proto_put_text(out, MAP_KEY, collection);
    size_t contents = proto_begin(out, MAP_VALUE), list = proto_begin(out, BYTES_LIST);
    for (size_t i = 0; i < x->writer.variables.count; i++) {
        const tf_variable *v = &x->writer.variables.items[i];
        bool trainable = dtype_is_float(v->weight->dtype);
        if (only_trainable && !trainable)
            continue;
        size_t item = proto_begin(out, ITEM);
        put_tensor_name(x, HANDLE, v->name);
        proto_put_text(out, INITIALIZER, x->assignments[i]);
        put_tensor_name(x, SNAPSHOT, v->read);
        proto_put_number(out, IS_RESOURCE, true);
        proto_put_number(out, TRAINABLE, trainable);
        proto_end(out, item);
    }
    proto_end(out, list);
    proto_end(out, contents);
    proto_end(out, entry);
}

static void put_ports(exporter *x, uint32_t field, const port_names *keys, const char **nodes,
                      const value_list *values) {
    enum { NAME = 1, DTYPE, SHAPE };
    buffer *out = &x->out;
    for (size_t i = 0; i < keys->count; i++) {
        size_t entry = proto_begin(out, field);
        proto_put_text(out, MAP_KEY, keys->items[i]);
        size_t info = proto_begin(out, MAP_VALUE);
        put_tensor_name(x, NAME, nodes[i]);
        proto_put_number(out, DTYPE, tf_data_type(values->items[i]->type.dtype));
        tf_put_shape(out, SHAPE, &values->items[i]->type);
        proto_end(out, info);
        proto_end(out, entry);
    }
}

static void put_signature(exporter *x) {
    enum { INPUTS = 1, OUTPUTS, METHOD };
    size_t entry = proto_begin(&x->out, META_SIGNATURE);
    proto_put_text(&x->out, MAP_KEY, "serving_default");
    size_t definition = proto_begin(&x->out, MAP_VALUE);
    put_ports(x, INPUTS, &x->fused.inputs, x->inputs, &x->fused.graph.inputs);
    put_ports(x, OUTPUTS, &x->fused.outputs, x->outputs, &x->fused.graph.outputs);
    proto_put_text(&x->out, METHOD, "tensorflow/serving/predict");
    proto_end(&x->out, definition);
    proto_end(&x->out, entry);
}

static void put_saved_model(exporter *x) {
    enum { SCHEMA_VERSION = 1, META_GRAPHS, TAGS = 4, GRAPH_VERSIONS = 4, PRODUCER = 1 };
    buffer *out = &x->out;
    proto_put_number(out, SCHEMA_VERSION, 1);
    size_t meta = proto_begin(out, META_GRAPHS), info = proto_begin(out, META_INFO);
    proto_put_text(out, TAGS, "serve");
    proto_end(out, info);
    size_t nodes = proto_begin(out, META_GRAPH);
    buffer_append(out, x->writer.nodes.data, x->writer.nodes.size);
    size_t versions = proto_begin(out, GRAPH_VERSIONS);
    proto_put_number(out, PRODUCER, GRAPH_VERSION_OF_1_14);
    proto_end(out, versions);
    proto_end(out, nodes);
    if (x->writer.variables.count > 0) {
        put_saver(x);
        put_variables(x, "trainable_variables", true);
        put_variables(x, "variables", false);
    }
    put_signature(x);
    proto_end(out, meta);
    out->failed |= x->writer.nodes.failed;
}

static thaw_status write_variables(exporter *x, thaw_error *err) {
    const tf_writer *w = &x->writer;
    checkpoint_item *items = arena_alloc(w->memory, w->variables.count + 1, sizeof *items);
    if (!items)
        return arena_fail(w->memory, err);
    for (size_t i = 0; i < w->variables.count; i++)
        items[i] = (checkpoint_item){w->variables.items[i].name, w->variables.items[i].weight};
    return export_put_bundle(x->job, "variables/variables", items, w->variables.count, err);
}

static thaw_status write_extra(export_job *j, const char *name,
                               void (*put)(buffer *out, const text_settings *text),
                               thaw_error *err) {
    buffer content = {0};
    put(&content, &j->model->text);
    return content.size > 0 || content.failed ? export_put(j, name, &content, err)
                                              : export_displace(j, name, err);
}

static const char **copy_names(arena *memory, const port_names *names) {
    const char **copy = arena_alloc(memory, names->count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < names->count; i++)
        copy[i] = names->items[i];
    return copy;
}

static thaw_status write_nodes(exporter *x, thaw_error *err) {
    fused_model *f = &x->fused;
    if (f->outputs.count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "it has no outputs; name one with --output NAME");
    TRY(passes_expand(&f->graph, &f->memory, err));
    x->inputs = copy_names(&x->job->memory, &f->inputs);
    x->outputs = copy_names(&x->job->memory, &f->outputs);
    if (!x->inputs || !x->outputs)
        return arena_fail(&x->job->memory, err);
    TRY(tf_write_graph(&x->writer, &f->graph, x->inputs, x->outputs));
    return x->writer.variables.count > 0 ? write_saver_nodes(x, err) : THAW_OK;
}

static thaw_status write_folder(exporter *x, thaw_error *err) {
    export_job *j = x->job;
    TRY(fuse(x, err));
    TRY(error_at(write_nodes(x, err), err, j->model->name));
    put_saved_model(x);
    TRY(x->writer.status);
    TRY(export_displace(j, "saved_model.pbtxt", err));
    TRY(export_displace(j, "fingerprint.pb", err));
    TRY(export_put(j, "saved_model.pb", &x->out, err));
    TRY(export_put_vocabulary(j, "assets/", "Bert", j->model->text.max_tokens, err));
    TRY(write_extra(j, EXTRAS_LABELS, extras_put_labels, err));
    TRY(write_extra(j, EXTRAS_SETTINGS, extras_put_settings, err));
    return write_variables(x, err);
}

thaw_status export_saved_model(export_job *j, thaw_error *err) {
    exporter x = {.job = j, .writer = {&j->memory, err}};
    thaw_status status = write_folder(&x, err);
    fused_model_free(&x.fused);
    tf_writer_free(&x.writer);
    buffer_free(&x.out);
    return status;
}
