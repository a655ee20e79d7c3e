/* Computing ahead of the run what does not depend on it. */
#include <stdlib.h>

#include "passes/match.h"
#include "passes/rewrite.h"

/* Folding holds its result beside its sources, so leave large tensors to the run. */
enum { FOLD_BUDGET = 1 << 20 };

static value *fold_known(builder *b, value *v) {
    tensor known = {.dtype = v->type.dtype, .data = (void *)v->type.data};
    if (!known.data || value_is(v, &op_constant) || !type_to_shape(&known.shape, &v->type))
        return NULL;
    return build_literal(b, &known);
}

/* Sizes come from the run's symbols, so that no tensor is computed only to be measured. */
static value *fold_sizes(builder *b, value *v) {
    int64_t count = type_count(&v->type).factor;
    if (!v->type.sizes || value_is(v, &op_sizes) || v->type.rank > 1 || count > THAW_MAX_RANK)
        return NULL;
    tensor_type sizes = {.dtype = v->type.dtype, .rank = (int)count};
    for (int i = 0; i < sizes.rank; i++)
        sizes.dims[i] = v->type.sizes[i];
    if (!type_is_sized(&sizes))
        return NULL;
    return build_op(b, &op_sizes, ATTRS({.type = &sizes}, {.i = v->type.rank == 0}), NULL, 0);
}

/* A weight in another shape, or widened, is still that weight, and still unread. A literal is
 * better converted, since rules cannot see the numbers of a widened view. */
static value *view_constant(builder *b, value *v) {
    const value *x = value_input(v, 0);
    if (!value_is(x, &op_constant))
        return NULL;
    const weight *w = x->producer->attrs[CONSTANT_WEIGHT].weight;
    bool widens = value_is(v, &op_cast) && is_float32(v) && x->type.dtype == w->dtype &&
                  (w->name || !w->data);
    if (!widens && !(match_reshape(v) && type_is_sized(&v->type)))
        return NULL;
    return build_op(b, &op_constant, ATTRS({.weight = w}, {.type = &v->type}), NULL, 0);
}

/* Whether all inputs are small constants, and the output is no larger than they are. */
static bool is_worth_folding(const node *n, const tensor *out) {
    if (!n->op->eval || n->op->form_of || (n->op->flags & OP_UNPREDICTABLE) ||
        n->output_count != 1 || n->input_count == 0 || n->input_count > OP_PADDED_INPUTS ||
        !dtype_is_numeric(out->dtype))
        return false;
    size_t elements = 0;
    for (size_t i = 0; i < n->input_count; i++) {
        if (!value_is(n->inputs[i], &op_constant) || match_stand_in(n->inputs[i]))
            return false;
        elements += (size_t)type_count(&n->inputs[i]->type).factor;
    }
    return elements <= FOLD_BUDGET && tensor_count(out) <= elements;
}

static thaw_status load_operand(tensor *out, const value *v, arena *memory, thaw_error *err) {
    *out = (tensor){.dtype = v->type.dtype};
    type_to_shape(&out->shape, &v->type);
    out->data = arena_alloc(memory, tensor_bytes(out), 1);
    if (!out->data)
        return arena_fail(memory, err);
    return weight_load(v->producer->attrs[CONSTANT_WEIGHT].weight, out->dtype, out->data, err);
}

/* A node that fails here is left to fail in the run, where the message says more. */
static value *fold_constants(builder *b, value *v) {
    const node *n = v->producer;
    tensor out = {.dtype = v->type.dtype}, operands[OP_PADDED_INPUTS];
    if (!type_to_shape(&out.shape, &v->type) || !is_worth_folding(n, &out))
        return NULL;
    arena memory = {.meter = b->lasting->meter};
    const tensor *in[2 * OP_PADDED_INPUTS] = {0};
    tensor_type types[OP_PADDED_INPUTS], checked;
    const tensor_type *in_types[2 * OP_PADDED_INPUTS] = {0};
    for (size_t i = 0; i < n->input_count && b->status == THAW_OK; i++) {
        b->status = load_operand(&operands[i], n->inputs[i], &memory, b->err);
        types[i] = type_of_tensor(&operands[i]);
        in[i] = &operands[i];
        in_types[i] = &types[i];
    }
    out.data = arena_alloc(&memory, tensor_bytes(&out), 1);
    bool done = b->status == THAW_OK && out.data &&
                op_infer(n, in_types, &checked, NULL) == THAW_OK &&
                op_evaluate_now(n, in, &out, NULL) == THAW_OK;
    value *folded = done ? build_literal(b, &out) : NULL;
    arena_free(&memory);
    return folded;
}

const rule fold_rules[] = {view_constant, fold_known, fold_sizes, fold_constants, NULL};
