/* Spells an einsum out as transposes, reshapes and one matmul, in the form that the other rules
 * know: a weight on the right and unmoved where possible, and batch axes kept apart. This waits for
 * the passes because only they know every rank, and which operand is a constant. */
#include "ops/einsum.h"

#include "passes/match.h"
#include "passes/rewrite.h"

/* A value with a label on each axis. */
typedef struct {
    value *v;
    einsum_term term;
} labelled;

static bool has(const einsum_term *term, uint8_t label) {
    return einsum_axis(term, label) >= 0;
}

static bool repeats_a_label(const einsum_term *term) {
    for (int axis = 0; axis < term->rank; axis++)
        if (einsum_axis(term, term->labels[axis]) != axis)
            return true;
    return false;
}

/* The labels of `from` that `other` has too, or that it lacks. */
static einsum_term filter(einsum_term from, const einsum_term *other, bool shared) {
    einsum_term kept = {0};
    for (int axis = 0; axis < from.rank; axis++)
        if (has(other, from.labels[axis]) == shared)
            kept.labels[kept.rank++] = from.labels[axis];
    return kept;
}

/* Together they must be labels of one tensor. */
static einsum_term join(einsum_term first, einsum_term second) {
    for (int axis = 0; axis < second.rank; axis++)
        first.labels[first.rank++] = second.labels[axis];
    return first;
}

static value *axes_of(builder *b, const labelled *x, einsum_term labels) {
    int64_t axes[THAW_MAX_RANK] = {0};
    for (int i = 0; i < labels.rank; i++)
        axes[i] = einsum_axis(&x->term, labels.labels[i]);
    return build_ints(b, axes, (size_t)labels.rank);
}

static value *sizes_of(builder *b, const labelled *x, einsum_term labels) {
    return BUILD(b, &op_gather, BUILD(b, &op_shape, x->v), axes_of(b, x, labels), build_int(b, 0));
}

static value *merged_size_of(builder *b, const labelled *x, einsum_term labels) {
    return BUILD_WITH(b, &op_reduce_prod, ATTRS({.i = true}), sizes_of(b, x, labels),
                      build_int(b, 0));
}

static value *reshape_to(builder *b, value *x, value *first, value *second, value *third) {
    return BUILD(b, &op_reshape, x, BUILD(b, &op_concat, first, second, third, build_int(b, 0)));
}

static value *arrange(builder *b, const labelled *x, einsum_term order) {
    for (int axis = 0; axis < order.rank; axis++)
        if (order.labels[axis] != x->term.labels[axis])
            return BUILD(b, &op_transpose, x->v, axes_of(b, x, order));
    return x->v;
}

/* Sums over the labels that neither the output nor the other operand has. */
static void sum_unshared(builder *b, labelled *x, const einsum_term *other,
                         const einsum_term *output) {
    einsum_term unshared = filter(filter(x->term, other, false), output, false);
    if (unshared.rank > 0)
        *x = (labelled){BUILD(b, &op_reduce_sum, x->v, axes_of(b, x, unshared)),
                        filter(x->term, &unshared, false)};
}

/* `x` as [batch..., rows, columns]. */
static value *as_matrices(builder *b, const labelled *x, einsum_term batch, einsum_term rows,
                          einsum_term columns) {
    value *arranged = arrange(b, x, join(join(batch, rows), columns));
    if (rows.rank == 1 && columns.rank == 1)
        return arranged;
    return reshape_to(b, arranged, sizes_of(b, x, batch), merged_size_of(b, x, rows),
                      merged_size_of(b, x, columns));
}

static value *multiply(builder *b, const labelled *left, const labelled *right,
                       const einsum_term *output) {
    einsum_term batch = filter(filter(*output, &left->term, true), &right->term, true);
    einsum_term rows = filter(left->term, &right->term, false);
    einsum_term columns = filter(right->term, &left->term, false);
    einsum_term summed = filter(right->term, output, false);
    bool flipped = summed.rank > 0 && has(&summed, right->term.labels[right->term.rank - 1]);
    value *matrices =
        as_matrices(b, right, batch, flipped ? columns : summed, flipped ? summed : columns);
    labelled product = {.term = join(join(batch, rows), columns)};

    /* A weight meets rows of any shape alike, so these need not be merged. */
    if (batch.rank == 0 && rows.rank > 1 && summed.rank > 0 && value_is(right->v, &op_constant))
        for (; rows.rank > 1; rows = filter(rows, &batch, false))
            batch.labels[batch.rank++] = rows.labels[0];
    product.v = BUILD_WITH(b, &op_matmul, ATTRS({.i = false}, {.i = flipped}),
                           as_matrices(b, left, batch, rows, summed), matrices);
    if (rows.rank != 1 || columns.rank != 1)
        product.v = reshape_to(b, product.v, sizes_of(b, &product, batch), sizes_of(b, left, rows),
                               sizes_of(b, right, columns));
    return arrange(b, &product, *output);
}

/* A constant goes on the right; otherwise the operand whose own axes come first in the output goes
 * on the left. */
static bool goes_left(const labelled *x, const labelled *other, const einsum_term *output) {
    if (value_is(x->v, &op_constant) != value_is(other->v, &op_constant))
        return value_is(other->v, &op_constant);
    for (int axis = 0; axis < output->rank; axis++)
        if (has(&x->term, output->labels[axis]) != has(&other->term, output->labels[axis]))
            return has(&x->term, output->labels[axis]);
    return true;
}

static value *expand_einsum(builder *b, value *v) {
    if (!value_is(v, &op_einsum) || v->type.rank == RANK_UNKNOWN)
        return NULL;
    value *first = value_input(v, 0), *second = value_input(v, 1);
    einsum_equation e;
    if (einsum_parse(&e, v->producer->attrs[0].text, &first->type, second ? &second->type : NULL,
                     NULL) != THAW_OK ||
        repeats_a_label(&e.inputs[0]) || repeats_a_label(&e.inputs[1]) ||
        repeats_a_label(&e.output) ||
        filter(filter(e.output, &e.inputs[0], true), &e.inputs[1], true).rank + 2 > THAW_MAX_RANK)
        return NULL;
    labelled x = {first, e.inputs[0]}, y = {second, e.inputs[1]};
    sum_unshared(b, &x, &y.term, &e.output);
    if (!second)
        return arrange(b, &x, e.output);
    sum_unshared(b, &y, &x.term, &e.output);
    return goes_left(&x, &y, &e.output) ? multiply(b, &x, &y, &e.output)
                                        : multiply(b, &y, &x, &e.output);
}

const rule einsum_rules[] = {expand_einsum, NULL};
