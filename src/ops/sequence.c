#include "ops/sequence.h"

#include "graph/builder.h"

thaw_status expect_tokens(const op_typing *t, size_t input, size_t offsets) {
    int rank = t->in[offsets] ? 2 : 3;
    TRY(expect_dtype(t, input, THAW_FLOAT32));
    TRY(expect_rank(t, input, rank, rank));
    if (type_span(t->in[input], 0, rank - 1).factor > INT32_MAX)
        return MISFIT(t, "%s is given too many tokens", t->node->op->name);
    if (!t->in[offsets])
        return THAW_OK;
    TRY(expect_dtype(t, offsets, THAW_INT32));
    TRY(expect_rank(t, offsets, 1, 1));
    return dim_is(t->in[offsets]->dims[0], 0) ? MISFIT(t, "the offsets are empty") : THAW_OK;
}

thaw_status expect_token_mask(const op_typing *t, size_t input, const tensor_type *tokens) {
    tensor_type one_each = *tokens;
    one_each.rank--;
    return expect_floats_like(t, input, &one_each);
}

size_t sequence_count(const tensor *tokens, const tensor *offsets) {
    return offsets ? tensor_count(offsets) - 1 : (size_t)tokens->shape.dims[0];
}

size_t sequence_start(const tensor *tokens, const tensor *offsets, size_t row) {
    return offsets ? (size_t)int_at(offsets, row) : row * (size_t)tokens->shape.dims[1];
}

thaw_status sequence_measure(size_t *longest, const op_call *c, const tensor *tokens,
                             const tensor *offsets) {
    size_t rows = sequence_count(tokens, offsets);
    bool sound = sequence_start(tokens, offsets, 0) == 0 &&
                 sequence_start(tokens, offsets, rows) ==
                     shape_span(&tokens->shape, 0, tokens->shape.rank - 1);
    *longest = 0;
    for (size_t row = 0; sound && row < rows; row++) {
        size_t start = sequence_start(tokens, offsets, row),
               end = sequence_start(tokens, offsets, row + 1);
        sound = start <= end;
        *longest = size_max(*longest, end - start);
    }
    return sound ? THAW_OK : MISFIT(c, "the offsets of the rows do not fit the tokens");
}

void refuse_varying_mask(const op_backward *g, size_t input) {
    if (g->wanted[input])
        builder_fail(g->b, THAW_ERROR_UNSUPPORTED,
                     "its mask has no gradient, so every weight before the mask must be frozen");
}
