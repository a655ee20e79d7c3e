/* From thaw's plain ops to TensorFlow's. */
#include <string.h>

#include "base/checked.h"
#include "formats/export/graph_def.h"
#include "formats/tensorflow/messages.h"
#include "passes/match.h"

enum { MOST_INPUTS = 4 };

typedef struct counterpart counterpart;
struct counterpart {
    const op_def *op;
    const char *name;
    /* A letter for each input, which says what it is converted to: `x` nothing, `t` the type of the
     * result, `i` int32, `l` int64, `k` either of those. */
    const char *inputs;
    const char *types[MOST_INPUTS]; /* For each input, the attribute that states its type. */
    bool shares_attrs;              /* thaw's attributes are TensorFlow's too, by name. */
    /* In place of the usual way. NULL if this node has no counterpart after all. */
    const char *(*write)(tf_writer *w, const node *n, const counterpart *c);
};

static thaw_dtype wanted_type(char kind, const node *n, const value *input) {
    if (kind == 'x' || kind == 't')
        return kind == 'x' ? input->type.dtype : n->outputs->type.dtype;
    return kind == 'i' || (kind == 'k' && input->type.dtype != THAW_INT64) ? THAW_INT32
                                                                           : THAW_INT64;
}

/* Leaves the node open for more attributes. */
static const char *begin_op(tf_writer *w, const node *n, const counterpart *c) {
    const char *inputs[MOST_INPUTS];
    size_t count = strlen(c->inputs);
    for (size_t i = 0; i < count; i++)
        inputs[i] = tf_operand_as(w, n->inputs[i], wanted_type(c->inputs[i], n, n->inputs[i]));
    const char *name = tf_begin(w, c->name, NULL);
    for (size_t i = 0; i < count; i++) {
        tf_add_input(w, inputs[i]);
        if (c->types[i])
            tf_set_type(w, c->types[i], wanted_type(c->inputs[i], n, n->inputs[i]));
    }
    for (size_t i = 0; c->shares_attrs && i < op_attr_count(n->op); i++)
        tf_set_int(w, n->op->attrs[i].name, n->attrs[i].i);
    return name;
}

static const char *end_op(tf_writer *w, const char *name) {
    tf_end(w);
    return name;
}

static const char *write_plain(tf_writer *w, const node *n, const counterpart *c) {
    return end_op(w, begin_op(w, n, c));
}

static const char *write_cast(tf_writer *w, const node *n, const counterpart *c) {
    (void)c;
    return tf_operand_as(w, n->inputs[0], n->outputs->type.dtype);
}

static const char *write_shape(tf_writer *w, const node *n, const counterpart *c) {
    const char *name = begin_op(w, n, c);
    tf_set_type(w, "out_type", THAW_INT64);
    return end_op(w, name);
}

static const char *write_reduction(tf_writer *w, const node *n, const counterpart *c) {
    const char *name = begin_op(w, n, c);
    tf_set_bool(w, "keep_dims", n->attrs[REDUCE_KEEP_DIMS].i);
    return end_op(w, name);
}

static const char *write_matmul(tf_writer *w, const node *n, const counterpart *c) {
    bool batched = n->inputs[0]->type.rank != 2 || n->inputs[1]->type.rank != 2;
    counterpart chosen = *c;
    chosen.name = batched ? "BatchMatMulV2" : "MatMul";
    const char *name = begin_op(w, n, &chosen);
    tf_set_bool(w, batched ? "adj_x" : "transpose_a", n->attrs[MATMUL_TRANSPOSE_A].i);
    tf_set_bool(w, batched ? "adj_y" : "transpose_b", n->attrs[MATMUL_TRANSPOSE_B].i);
    return end_op(w, name);
}

static const counterpart largest = {NULL, "TopKV2", "xi", {"T"}};

static const char *write_top_k(tf_writer *w, const node *n, const counterpart *c) {
    (void)c;
    const char *positions = TF_TEXT_OF(w, "%s:1", write_plain(w, n, &largest));
    return tf_cast(w, (tf_operand){positions, THAW_INT32}, THAW_INT64);
}

/* TensorFlow 1.14 cannot gather within rows, but can give the largest elements of each. */
static const char *write_gather(tf_writer *w, const node *n, const counterpart *c) {
    const value *x = n->inputs[0], *indices = n->inputs[1];
    int64_t batch_dims = n->attrs[GATHER_BATCH_DIMS].i;
    if (value_is(indices, &op_top_k) && value_input(indices, 0) == x && batch_dims == -1 &&
        match_last_axis(n->inputs[2], x))
        return write_plain(w, indices->producer, &largest);
    return batch_dims == 0 ? write_plain(w, n, c) : NULL;
}

static const char *write_scan(tf_writer *w, const node *n, const counterpart *c) {
    if (n->attrs[SCAN_FOLD].i != FOLD_ADD)
        return NULL;
    const char *name = begin_op(w, n, c);
    tf_set_bool(w, "exclusive", n->attrs[SCAN_EXCLUSIVE].i);
    tf_set_bool(w, "reverse", n->attrs[SCAN_REVERSE].i);
    return end_op(w, name);
}

static const char *write_pad(tf_writer *w, const node *n, const counterpart *c) {
    static const counterpart with_filler = {NULL, "PadV2", "xit", {"T"}};
    if (n->attrs[PAD_MODE].i != PAD_CONSTANT)
        return NULL;
    return write_plain(w, n, value_input(n->outputs, 2) ? &with_filler : c);
}

static const char *write_squeeze(tf_writer *w, const node *n, const counterpart *c) {
    const value *axes = value_input(n->outputs, 1);
    if (axes && !axes->type.data)
        return NULL;
    const char *name = begin_op(w, n, c);
    tf_open_attr open = tf_begin_attr(w, "squeeze_dims");
    size_t list = proto_begin(&w->nodes, TF_LIST);
    for (int64_t i = 0; axes && i < type_count(&axes->type).factor; i++)
        proto_put_number(&w->nodes, TF_INT, (uint64_t)type_element(&axes->type, (size_t)i).factor);
    proto_end(&w->nodes, list);
    tf_end_attr(w, open);
    return end_op(w, name);
}

static const char *write_concat(tf_writer *w, const node *n, const counterpart *c) {
    size_t parts = n->input_count - 1;
    thaw_dtype dtype = n->outputs->type.dtype;
    if (parts == 1)
        return tf_operand_as(w, n->inputs[0], dtype);
    const char **inputs = arena_alloc(w->memory, n->input_count, sizeof *inputs);
    if (!inputs)
        return tf_keep(w, NULL);
    for (size_t i = 0; i <= parts; i++)
        inputs[i] = tf_operand_as(w, n->inputs[i], i < parts ? dtype : THAW_INT32);
    const char *name = tf_begin(w, c->name, NULL);
    for (size_t i = 0; i <= parts; i++)
        tf_add_input(w, inputs[i]);
    tf_set_type(w, "T", dtype);
    tf_set_int(w, "N", (int64_t)parts);
    return end_op(w, name);
}

static const char *write_split(tf_writer *w, const node *n, const counterpart *c) {
    static const counterpart uneven = {NULL, "SplitV", "xli", {"T", "Tlen"}};
    value *x = n->inputs[0], *axis = n->inputs[1], *sizes = value_input(n->outputs, 2);
    node reordered = *n;
    reordered.inputs = sizes ? (value *[]){x, sizes, axis} : (value *[]){axis, x, NULL};
    const char *name = begin_op(w, &reordered, sizes ? &uneven : c);
    tf_set_int(w, "num_split", (int64_t)n->output_count);
    return end_op(w, name);
}

/* clang-format off */
#define UNARY(op, name) {&op_##op, name, "x", {"T"}}
#define BINARY(op, name) {&op_##op, name, "xx", {"T"}}
#define INDEXED(op, name) {&op_##op, name, "xi", {"T"}}
#define REDUCTION(op, name, type) {&op_reduce_##op, name, "xi", {type}, .write = write_reduction}

static const counterpart counterparts[] = {
    UNARY(abs, "Abs"), UNARY(neg, "Neg"), UNARY(sign, "Sign"), UNARY(square, "Square"),
    UNARY(sqrt, "Sqrt"), UNARY(rsqrt, "Rsqrt"), UNARY(reciprocal, "Reciprocal"), UNARY(exp, "Exp"),
    UNARY(expm1, "Expm1"), UNARY(log, "Log"), UNARY(log1p, "Log1p"), UNARY(sin, "Sin"),
    UNARY(cos, "Cos"), UNARY(erf, "Erf"), UNARY(erfc, "Erfc"), UNARY(tanh, "Tanh"),
    UNARY(sigmoid, "Sigmoid"), UNARY(softplus, "Softplus"), UNARY(relu, "Relu"),
    UNARY(floor, "Floor"), UNARY(ceil, "Ceil"), UNARY(round, "Round"), UNARY(is_nan, "IsNan"),
    UNARY(is_inf, "IsInf"), UNARY(is_finite, "IsFinite"), UNARY(softmax, "Softmax"),
    UNARY(log_softmax, "LogSoftmax"),

    BINARY(add, "Add"), BINARY(sub, "Sub"), BINARY(mul, "Mul"), BINARY(div, "Div"),
    BINARY(div_no_nan, "DivNoNan"), BINARY(floor_div, "FloorDiv"), BINARY(floor_mod, "FloorMod"),
    BINARY(mod, "Mod"), BINARY(pow, "Pow"), BINARY(maximum, "Maximum"), BINARY(minimum, "Minimum"),
    BINARY(squared_difference, "SquaredDifference"), BINARY(equal, "Equal"),
    BINARY(not_equal, "NotEqual"), BINARY(less, "Less"), BINARY(less_equal, "LessEqual"),
    BINARY(greater, "Greater"), BINARY(greater_equal, "GreaterEqual"),
    {&op_not, "LogicalNot", "x"}, {&op_and, "LogicalAnd", "xx"}, {&op_or, "LogicalOr", "xx"},
    {&op_select, "SelectV2", "xxx", {NULL, "T"}},
    {&op_cast, .write = write_cast},

    REDUCTION(sum, "Sum", "T"), REDUCTION(mean, "Mean", "T"), REDUCTION(prod, "Prod", "T"),
    REDUCTION(max, "Max", "T"), REDUCTION(min, "Min", "T"), REDUCTION(all, "All", NULL),
    REDUCTION(any, "Any", NULL), INDEXED(argmax, "ArgMax"), INDEXED(argmin, "ArgMin"),
    {&op_scan, "Cumsum", "xi", {"T"}, .write = write_scan},
    {&op_top_k, .write = write_top_k},
    {&op_matmul, NULL, "xx", {"T"}, .write = write_matmul},

    INDEXED(reshape, "Reshape"), INDEXED(expand_dims, "ExpandDims"), INDEXED(tile, "Tile"),
    INDEXED(transpose, "Transpose"), INDEXED(broadcast, "BroadcastTo"),
    INDEXED(reverse, "ReverseV2"),
    {&op_shape, "Shape", "x", {"T"}, .write = write_shape},
    {&op_squeeze, "Squeeze", "x", {"T"}, .write = write_squeeze},
    {&op_concat, "ConcatV2", .write = write_concat},
    {&op_split, "Split", "ix", {NULL, "T"}, .write = write_split},
    {&op_pad, "Pad", "xi", {"T"}, .write = write_pad},
    {&op_slice, "Slice", "xll", {"T", "Index"}},
    {&op_strided_slice, "StridedSlice", "xlll", {"T", "Index"}, .shares_attrs = true},
    {&op_gather, "GatherV2", "xki", {"Tparams", "Tindices", "Taxis"}, .write = write_gather},
    {&op_one_hot, "OneHot", "kitt", {"TI", NULL, "T"}, .shares_attrs = true},
    {&op_range, "Range", "ttt", {"Tidx"}},
};
/* clang-format on */

const char *tf_write_op(tf_writer *w, const node *n) {
    for (const counterpart *c = counterparts; c < counterparts + COUNT_OF(counterparts); c++)
        if (c->op == n->op)
            return c->write ? c->write(w, n, c) : write_plain(w, n, c);
    return NULL;
}
