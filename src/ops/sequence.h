/* For the ops that mix a row's tokens: attention and pool. They alone need to know where rows
 * start, so they alone differ between padded tokens, [rows, tokens, width], and packed ones,
 * [tokens, width] with offsets. `offsets` is NULL for padded tokens. */
#ifndef THAW_OPS_SEQUENCE_H
#define THAW_OPS_SEQUENCE_H

#include "ops/operands.h"

/* In a shape rule. `input` and `offsets` are places among the node's inputs. */
thaw_status expect_tokens(const op_typing *t, size_t input, size_t offsets);
thaw_status expect_token_mask(const op_typing *t, size_t input, const tensor_type *tokens);

size_t sequence_count(const tensor *tokens, const tensor *offsets);
size_t sequence_start(const tensor *tokens, const tensor *offsets, size_t row);

/* Checks that the rows cover the tokens in order, and finds the longest. */
thaw_status sequence_measure(size_t *longest, const op_call *c, const tensor *tokens,
                             const tensor *offsets);

void refuse_varying_mask(const op_backward *g, size_t input);

#endif
