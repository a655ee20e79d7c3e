#include "graph/contents.h"

#include <assert.h>

/* An op that only moves elements can move sizes, if they are passed off as strings. */
#define DTYPE_OF_SIZES THAW_STRING
static_assert(sizeof(dim) == sizeof(byte_string), "sizes must move as strings do");

enum { MAX_INPUTS = THAW_MAX_RANK + 1 };

typedef struct {
    tensor tensors[MAX_INPUTS];
    const tensor *in[MAX_INPUTS + OP_PADDED_INPUTS];
    dim sizes[MAX_INPUTS][TINY_COUNT];
} operands;

static bool is_moved(const node *n, size_t input) {
    return ((n->op->flags & (OP_MOVES_FIRST | OP_VIEW)) && input == 0) ||
           ((n->op->flags & OP_MOVES_PARTS) && input + 1 < n->input_count);
}

/* False unless every input is tiny and known; with `as_sizes`, moved ones need not be known. */
static bool gather_operands(operands *o, const op_typing *t, bool as_sizes) {
    const node *n = t->node;
    if (n->input_count == 0 || n->input_count > MAX_INPUTS || n->op->form_of)
        return false;
    for (size_t i = 0; i < MAX_INPUTS + OP_PADDED_INPUTS; i++)
        o->in[i] = i < n->input_count && t->in[i] ? &o->tensors[i] : NULL;
    for (size_t i = 0; i < n->input_count; i++) {
        if (!t->in[i])
            continue;
        tensor *operand = &o->tensors[i];
        *operand = (tensor){.dtype = t->in[i]->dtype, .data = (void *)t->in[i]->data};
        if (!type_to_shape(&operand->shape, t->in[i]) || tensor_count(operand) > TINY_COUNT)
            return false;
        if (as_sizes && is_moved(n, i)) {
            for (size_t k = 0; k < tensor_count(operand); k++)
                o->sizes[i][k] = type_element(t->in[i], k);
            *operand = (tensor){DTYPE_OF_SIZES, operand->shape, o->sizes[i]};
        }
        if (!operand->data)
            return false;
    }
    return true;
}

/* A node that fails here is left to fail in a run, if one ever needs it. */
static bool evaluate(const op_typing *t, tensor *out, bool as_sizes) {
    operands o;
    return gather_operands(&o, t, as_sizes) && op_evaluate_now(t->node, o.in, out, NULL) == THAW_OK;
}

static thaw_status keep_numbers(const op_typing *t, const tensor *numbers, arena *memory) {
    t->out->data = arena_copy(memory, numbers->data, tensor_bytes(numbers));
    return t->out->data ? THAW_OK : arena_fail(memory, t->err);
}

static thaw_status infer_sizes(const op_typing *t, tensor *numbers, arena *memory) {
    size_t count = tensor_count(numbers), plain = 0, unknown = 0;
    dim sizes[TINY_COUNT];
    for (size_t i = 0; i < count; i++)
        sizes[i] = dim_unknown();
    if (t->node->op->carry_sizes)
        t->node->op->carry_sizes(t, sizes, count);
    else if (!is_moved(t->node, 0) ||
             !evaluate(t, &(tensor){DTYPE_OF_SIZES, numbers->shape, sizes}, true))
        return THAW_OK;

    int64_t factors[TINY_COUNT];
    for (size_t i = 0; i < count; i++) {
        factors[i] = sizes[i].factor;
        plain += dim_is_number(sizes[i]);
        unknown += sizes[i].unknown;
    }
    if (plain == count) {
        dtype_convert(numbers->data, numbers->dtype, factors, THAW_INT64, count);
        return keep_numbers(t, numbers, memory);
    }
    if (unknown == count)
        return THAW_OK;
    t->out->sizes = arena_copy(memory, sizes, count * sizeof *sizes);
    return t->out->sizes ? THAW_OK : arena_fail(memory, t->err);
}

thaw_status contents_infer(const op_typing *t, arena *memory) {
    uint64_t elements[TINY_COUNT];
    tensor out = {.dtype = t->out->dtype, .data = elements};
    if (t->node->output_count != 1 || (t->node->op->flags & OP_UNPREDICTABLE) || t->out->data ||
        !dtype_is_numeric(out.dtype) || !type_to_shape(&out.shape, t->out) ||
        tensor_count(&out) > TINY_COUNT)
        return THAW_OK;
    if (evaluate(t, &out, false))
        return keep_numbers(t, &out, memory);
    if (out.dtype == THAW_INT32 || out.dtype == THAW_INT64)
        return infer_sizes(t, &out, memory);
    return THAW_OK;
}
