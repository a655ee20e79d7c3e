/* Ops that go by coordinates, sort and search. */
#include "formats/tensorflow/lower.h"

/* The positions where a vector is true. */
static value *positions_of(builder *b, value *flags) {
    return build_flatten(b, BUILD(b, &op_where, flags));
}

static value *as_index(tf_lowering *l, value *v, const char *type_attr) {
    return build_cast(l->b, v, tf_attr_dtype(l->node, type_attr, THAW_INT32));
}

static void lower_list_diff(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *zero = build_int(b, 0);
    value *found = BUILD(b, &op_index_of, x, tf_input(l, 1), zero);
    value *kept = positions_of(b, BUILD(b, &op_less, found, zero));
    tf_give(l, BUILD(b, &op_gather, x, kept, zero));
    tf_give(l, as_index(l, kept, "out_idx"));
}

const tf_op tf_index_ops[] = {
    {"Where", tf_lower_directly, &op_where},
    {"GatherNd", tf_lower_directly, &op_gather_nd},
    {"ListDiff", lower_list_diff},
    {0},
};
