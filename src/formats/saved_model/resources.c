/* Variables and lookup tables, as constants. */
#include <stdlib.h>
#include <string.h>

#include "formats/saved_model/meta_graph.h"
#include "ops/table.h"

/* Where no saver says otherwise, a variable has the tensor of its own name. */
static const char *variable_key(const meta_graph *g, size_t index) {
    const traced *content = &g->facts[index].content;
    if (content->kind == TRACED_SAVED)
        return content->text;
    return content->text ? NULL : g->list.nodes.items[index].def.name;
}

const weight *variable_source(const meta_graph *g, size_t index) {
    const char *key = variable_key(g, index);
    return key && g->variables ? checkpoint_find(g->variables, key) : NULL;
}

/* Reads "4 6 0,2:-": the whole shape, and then each axis's start and length, or a dash for all. */
static bool parse_slice(shape *start, shape *size, const char *text, const shape *whole) {
    *start = (shape){whole->rank};
    *size = *whole;
    char *end;
    for (int axis = 0; axis < whole->rank; axis++, text = end)
        if (strtoll(text, &end, 10) != whole->dims[axis])
            return false;
    for (int axis = 0; axis < whole->rank; axis++) {
        if (*text++ != (axis == 0 ? ' ' : ':'))
            return false;
        if (*text == '-') {
            text++;
            continue;
        }
        start->dims[axis] = strtoll(text, &end, 10);
        if (*end != ',')
            return false;
        size->dims[axis] = strtoll(end + 1, &end, 10);
        text = end;
    }
    return *text == '\0';
}

static value *build_slice(builder *b, const weight *whole, const char *slice) {
    shape start, size;
    if (!parse_slice(&start, &size, slice, &whole->shape))
        return builder_fail(b, THAW_ERROR_MODEL, "the tensor \"%s\" of shape %s has no slice %s",
                            whole->name, shape_text(&whole->shape).text, slice);
    /* Unless the checkpoint was cut in another way, the slice is one of its parts. */
    for (const weight_part *p = whole->parts; p && p < whole->parts + whole->part_count; p++)
        if (shape_equal(&p->elements.shape, &size) &&
            memcmp(p->corner, start.dims, (size_t)start.rank * sizeof *start.dims) == 0)
            return build_constant(b, &p->elements, whole->dtype);
    return BUILD(b, &op_slice, build_constant(b, whole, whole->dtype),
                 build_ints(b, start.dims, (size_t)start.rank),
                 build_ints(b, size.dims, (size_t)size.rank));
}

static value *build_content(const meta_graph *g, size_t index, builder *b) {
    const traced *content = &g->facts[index].content;
    const weight *saved = variable_source(g, index);
    const char *key = variable_key(g, index);
    if (saved)
        return content->slice && *content->slice ? build_slice(b, saved, content->slice)
                                                 : build_constant(b, saved, saved->dtype);
    if (key)
        return builder_fail(b, THAW_ERROR_MODEL, "%s \"%s\"",
                            g->variables ? "the checkpoint has no tensor"
                                         : "there is no checkpoint beside the graph to give",
                            key);
    if (content->kind == TRACED_TENSOR && content->tensor.dtype != THAW_STRING)
        return build_literal(b, &content->tensor);
    return builder_fail(b, THAW_ERROR_UNSUPPORTED,
                        "its value is not in the checkpoint, but is set on loading from %s",
                        content->text);
}

value *variable_build(const meta_graph *g, size_t index, tf_lowering *l) {
    value *v = build_content(g, index, l->b);
    tensor_type declared = {.dtype = tf_attr_dtype(l->node, "dtype", v->type.dtype)};
    /* A scalar's shape is also what old graphs wrote for any shape. */
    if (!tf_read_shape(&declared, tf_attr_field(l->node, "shape", TF_SHAPE).bytes) ||
        declared.rank == 0)
        declared.rank = RANK_UNKNOWN;
    if (declared.dtype == v->type.dtype && !type_shapes_differ(&declared, &v->type))
        return v;
    return builder_fail(l->b, THAW_ERROR_MODEL,
                        "it is %s %s, but the checkpoint has %s %s; they are not of one model",
                        dtype_name(declared.dtype), type_text(&declared).text,
                        dtype_name(v->type.dtype), type_text(&v->type).text);
}

static bool is_mutable(const tf_node *table) {
    return table->op[0] == 'M';
}

value *table_build(const meta_graph *g, size_t index, tf_lowering *l) {
    const node_facts *f = &g->facts[index];
    tensor elements = f->content.tensor, none = {THAW_INT64, {1}};
    if (f->problem)
        return builder_fail(l->b, THAW_ERROR_MODEL, "%s", f->problem);
    if (f->content.kind != TRACED_TENSOR && !is_mutable(l->node))
        return builder_fail(l->b, THAW_ERROR_MODEL,
                            "nothing in the model fills the table; export it with "
                            "main_op=tf.tables_initializer()");
    if (f->content.kind != TRACED_TENSOR && l->b->status == THAW_OK)
        l->b->status = table_create(&elements, &none, &none, true, l->b->lasting, l->b->err);
    return l->b->status == THAW_OK ? build_literal(l->b, &elements) : &l->b->stand_in;
}

static thaw_status load_column(tensor *out, meta_graph *g, const traced *from, thaw_error *err) {
    thaw_dtype wanted = out->dtype;
    *out = from->tensor;
    if (from->kind == TRACED_SAVED) {
        const weight *w = g->variables ? checkpoint_find(g->variables, from->text) : NULL;
        if (!w)
            return FAIL(err, THAW_ERROR_MODEL, "the checkpoint has no tensor \"%s\"", from->text);
        *out = (tensor){w->dtype, w->shape, arena_alloc(&g->memory, weight_bytes(w), 1)};
        TRY(out->data ? weight_load(w, w->dtype, out->data, err) : arena_fail(&g->memory, err));
    } else if (from->kind != TRACED_TENSOR) {
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "it is filled from %s, which thaw cannot follow",
                    from->text ? from->text : "a tensor");
    }
    if (out->dtype == wanted)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_MODEL, "it holds %s, but is given %s", dtype_name(wanted),
                dtype_name(out->dtype));
}

/* A path that is no asset is of the machine that wrote the graph; only its last part counts. */
static thaw_status locate_file(path_buffer out, const meta_graph *g, const traced *name,
                               thaw_error *err) {
    if (name->kind == TRACED_ASSET)
        return path_inside(out, g->assets, name->text, err);
    const byte_string *written = name->tensor.data;
    if (name->kind != TRACED_TENSOR || name->tensor.dtype != THAW_STRING ||
        tensor_count(&name->tensor) != 1 || written->size == 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "the name of its file is computed");
    return path_inside(out, g->assets, path_leaf(written->data), err);
}

static thaw_status make_table(tensor *out, meta_graph *g, const tf_node *table,
                              const tf_node *filler, const traced inputs[2], thaw_error *err) {
    tensor keys = {tf_attr_dtype(table, "key_dtype", THAW_DTYPE_UNKNOWN)};
    tensor values = {tf_attr_dtype(table, "value_dtype", THAW_DTYPE_UNKNOWN)};
    if (keys.dtype == THAW_DTYPE_UNKNOWN || values.dtype == THAW_DTYPE_UNKNOWN)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "thaw has no tensors of its types");
    if (strstr(filler->op, "FromTextFile")) {
        path_buffer path;
        const file *f;
        TRY(locate_file(path, g, &inputs[0], err));
        TRY(model_open_file(&f, g->model, path, err));
        TRY(table_file_read(&keys, &values, f, filler, &g->memory, err));
    } else {
        TRY(load_column(&keys, g, &inputs[0], err));
        TRY(load_column(&values, g, &inputs[1], err));
    }
    return table_create(out, &keys, &values, is_mutable(table), &g->memory, err);
}

/* A table that cannot be filled matters only to the outputs that need it. */
thaw_status table_fill(meta_graph *g, size_t index, const tf_node *filler, const traced inputs[2]) {
    node_facts *f = &g->facts[index];
    thaw_error own;
    f->content = (traced){TRACED_TENSOR};
    f->problem = NULL;
    thaw_status status =
        make_table(&f->content.tensor, g, &g->list.nodes.items[index].def, filler, inputs, &own);
    if (status == THAW_OK)
        return THAW_OK;
    if (status == THAW_ERROR_MEMORY)
        return FAIL(g->err, status, "%s", own.message);
    f->problem = arena_strdup(&g->memory, own.message);
    return f->problem ? THAW_OK : arena_fail(&g->memory, g->err);
}
