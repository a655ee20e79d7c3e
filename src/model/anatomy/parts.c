#include "model/anatomy/parts.h"

void anatomy_describe_refusal(const value *v, const char *expected, thaw_error *err) {
    const node *n = v->producer;
    error_set(err, THAW_ERROR_UNSUPPORTED, "the op %s, at node \"%s\", is not %s", n->op->name,
              n->name ? n->name : value_label(v), expected);
}

const weight *anatomy_weight(value *v) {
    v = v ? skip_reshapes(v) : NULL;
    return value_is(v, &op_constant) ? v->producer->attrs[CONSTANT_WEIGHT].weight : NULL;
}

bool anatomy_repeats_in(const value *part, const value *whole) {
    const tensor_type *p = &part->type, *w = &whole->type;
    if (p->rank == RANK_UNKNOWN || p->rank > w->rank)
        return false;
    int axis = 0;
    while (axis < p->rank && dim_is(p->dims[axis], 1))
        axis++;
    for (; axis < p->rank; axis++)
        if (!dim_equal(p->dims[axis], w->dims[axis + w->rank - p->rank]))
            return false;
    return true;
}

static bool same_count(const value *a, const value *b) {
    return dim_equal(type_count(&a->type), type_count(&b->type));
}

static bool is_norm(const value *v) {
    return value_is(skip_reshapes((value *)v), &op_layer_norm);
}

static bool is_weight(const value *v) {
    return anatomy_weight((value *)v) != NULL;
}

static bool is_sigmoid(const value *v) {
    return value_is(v, &op_sigmoid);
}

/* The passes fuse what follows a linear only where they can, so each part may stand alone. */
static value *peel_residual(value **residual, value *v) {
    value *norm, *rest;
    if (!match_either(&norm, &rest, v, &op_add, is_norm) || !same_count(norm, v) ||
        !same_count(rest, v))
        return v;
    *residual = skip_reshapes(norm);
    return skip_reshapes(rest);
}

static value *peel_activation(anatomy_activation *f, value *v) {
    value *gate, *x;
    if (match_either(&gate, &x, v, &op_mul, is_sigmoid) && value_input(gate, 0) == x)
        *f = (anatomy_activation){&op_sigmoid, true};
    else if (op_activation(v->producer->op) != ACTIVATION_NONE)
        *f = (anatomy_activation){v->producer->op, false};
    else
        return v;
    return skip_reshapes(f->gates ? x : value_input(v, 0));
}

static value *peel_bias(const weight **bias, value *v) {
    value *constant, *x;
    if (!match_either(&constant, &x, v, &op_add, is_weight) || !anatomy_repeats_in(constant, v) ||
        !same_count(x, v))
        return v;
    *bias = anatomy_weight(constant);
    return skip_reshapes(x);
}

thaw_status anatomy_take_dense(anatomy_dense *out, value **residual, value **v, thaw_error *err) {
    value *top = skip_reshapes(*v), *added = NULL;
    *out = (anatomy_dense){.value = top};
    value *x = peel_bias(&out->bias, peel_activation(&out->activation, peel_residual(&added, top)));
    if (!value_is(x, &op_linear))
        return ANATOMY_REFUSE(x, "a dense layer", err);
    value *matrix = value_input(x, LINEAR_WEIGHT), *bias = value_input(x, LINEAR_BIAS);
    value *fused_residual = value_input(x, LINEAR_RESIDUAL);
    const op_def *fused = match_fused_activation(x);
    if ((fused_residual && x != top) || (fused && (out->bias || out->activation.op)) ||
        (bias && (out->bias || !anatomy_weight(bias))))
        return ANATOMY_REFUSE(top, "a plain dense layer", err);
    added = fused_residual ? skip_reshapes(fused_residual) : added;
    out->activation.op = fused ? fused : out->activation.op;
    out->bias = bias ? anatomy_weight(bias) : out->bias;
    out->matrix = anatomy_weight(matrix);
    out->transposed = x->producer->attrs[LINEAR_TRANSPOSED].i;
    out->in = matrix->type.dims[out->transposed].factor;
    out->out = matrix->type.dims[!out->transposed].factor;
    if (!out->matrix || (out->bias && shape_count(&out->bias->shape) != (size_t)out->out))
        return ANATOMY_REFUSE(top, "a plain dense layer", err);
    if (!residual != !added)
        return ANATOMY_REFUSE(
            top, residual ? "a dense layer with a residual" : "a dense layer without a residual",
            err);
    if (residual)
        *residual = added;
    *v = skip_reshapes(value_input(x, LINEAR_X));
    return THAW_OK;
}

static bool take_vector(const weight **out, value *v, int64_t width) {
    *out = anatomy_weight(v);
    return !v || (*out && shape_count(&(*out)->shape) == (size_t)width);
}

thaw_status anatomy_take_norm(anatomy_norm *out, anatomy_encoder *e, value **v, thaw_error *err) {
    value *norm = skip_reshapes(*v);
    if (!value_is(norm, &op_layer_norm) || !dim_is_number(type_width(&norm->type)))
        return ANATOMY_REFUSE(norm, "a layer norm", err);
    int64_t width = type_width(&norm->type).factor;
    double epsilon = norm->producer->attrs[NORM_EPSILON].f;
    if (e->width == 0) {
        e->width = width;
        e->epsilon = epsilon;
    }
    if (width != e->width || (float)epsilon != (float)e->epsilon)
        return ANATOMY_REFUSE(norm, "of the same width and epsilon as the other layer norms", err);
    if (!take_vector(&out->gamma, value_input(norm, NORM_GAMMA), width) ||
        !take_vector(&out->beta, value_input(norm, NORM_BETA), width))
        return ANATOMY_REFUSE(norm, "a layer norm with plain weights", err);
    *v = skip_reshapes(value_input(norm, NORM_X));
    return THAW_OK;
}

bool anatomy_same_activation(anatomy_activation a, anatomy_activation b) {
    return a.op == b.op && a.gates == b.gates;
}

static bool match_sliced_pick(anatomy_pick *out, const value *v) {
    slice_plan plan;
    if (!slice_plan_of(&plan, v))
        return false;
    int picked = 0;
    for (int axis = 0; axis < out->x->type.rank; axis++) {
        if (dim_is(plan.start[axis], 0) && plan.step[axis] == 1 &&
            dim_equal(plan.length[axis], out->x->type.dims[axis]))
            continue;
        if (!dim_is(plan.length[axis], 1) || !dim_is_number(plan.start[axis]))
            return false;
        *out = (anatomy_pick){out->x, axis, plan.start[axis].factor};
        picked++;
    }
    return picked == 1;
}

bool anatomy_match_pick(anatomy_pick *out, const value *v) {
    const node *n = v->producer;
    *out = (anatomy_pick){value_input(v, 0), -1};
    if (n->op == &op_gather) {
        const tensor_type *indices = &n->inputs[1]->type;
        if (n->attrs[GATHER_BATCH_DIMS].i != 0 || !dim_is(type_count(indices), 1) ||
            !dim_is_number(type_element(indices, 0)))
            return false;
        out->index = type_element(indices, 0).factor;
        out->axis = match_axis(n->inputs[2], 0, out->x->type.rank);
        return out->axis >= 0;
    }
    if (n->op != &op_split)
        return match_sliced_pick(out, v);
    out->index = v - n->outputs;
    out->axis = match_axis(n->inputs[1], 0, out->x->type.rank);
    return out->axis >= 0 && !value_input(v, 2) && dim_is(v->type.dims[out->axis], 1);
}

value *anatomy_skip_casts(value *v) {
    while (match_reshape(v) || (value_is(v, &op_cast) && dtype_size(v->type.dtype) >= 4))
        v = value_input(v, 0);
    return v;
}

static value *skip_any_casts(value *v) {
    while (match_reshape(v) || value_is(v, &op_cast))
        v = value_input(v, 0);
    return v;
}

static bool is_compared(const value *v, const op_def *op, double number) {
    return value_is(v, op) && match_number(value_input(v, 1), number) &&
           same_count(v, value_input(v, 0));
}

bool anatomy_is_mask(value *v, const fused_model *f) {
    const value *mask = fused_model_input(f, INPUT_MASK), *ids = fused_model_input(f, INPUT_IDS);
    v = skip_any_casts(v);
    if (is_compared(v, &op_equal, 1))
        return skip_any_casts(value_input(v, 0)) == mask;
    bool negated = value_is(v, &op_not);
    v = negated ? skip_any_casts(value_input(v, 0)) : v;
    if (negated ? !is_compared(v, &op_equal, 0)
                : !is_compared(v, &op_not_equal, 0) && !is_compared(v, &op_greater, 0))
        return v == mask && !negated;
    const value *tested = skip_any_casts(value_input(v, 0));
    return tested == mask || tested == ids;
}
