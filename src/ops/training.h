/* The ops that only a training graph has. They are never saved. Comments read as in ops.h. */
#ifndef THAW_OPS_TRAINING_H
#define THAW_OPS_TRAINING_H

#include "ops/ops.h"

/* x, weight, [bias], [residual]; transposed, activation. As op_linear, and indexed by its enums,
 * but the weight is any tensor, and is packed as the workspace's precision says for each
 * evaluation. Where `x` comes from a layer norm or an activation, the gradient makes it again
 * rather than keep it, so merging equal nodes afterwards costs memory. */
extern const op_def op_dense;

/* x, seed, [residual]; rate, stream. Zeroes each element with that probability, scales the others
 * to keep the mean, and adds the residual. Which are zeroed depends on the int64 scalar `seed`, the
 * `stream` and the element's place alone, so the gradient needs no mask. */
extern const op_def op_drop;

/* op_attention's six inputs, seed; its three attributes, rate, stream. Drops attention's weights.
 */
extern const op_def op_drop_attention;

/* scores, targets; loss, from_logits. The thaw_loss of each row of [rows, width] scores, as a
 * vector. The targets are as `batch` in train/scoring/dataset.h has them; a row that does not count
 * gives 0. */
extern const op_def op_loss;

/* x. An op_stop_gradient that the passes leave in: a copy that is a constant to the gradient. */
extern const op_def op_detach;

/* x, dy; activation. dy f'(x), element by element. */
extern const op_def op_activation_gradient;

/* a, b. The sum of the outer products of their rows, a' b: the gradient of op_dense's weight. */
extern const op_def op_outer_sum;

/* x. The sum of its rows: the gradient of a bias. */
extern const op_def op_column_sums;

enum { DROP_X, DROP_SEED, DROP_RESIDUAL };
enum { DROP_RATE, DROP_STREAM };
enum { DROP_ATTENTION_SEED = KEY_OFFSETS + 1 };
enum { DROP_ATTENTION_RATE = ATTENTION_MASK_VALUE + 1, DROP_ATTENTION_STREAM };
enum { LOSS_SCORES, LOSS_TARGETS };
enum { LOSS_KIND, LOSS_FROM_LOGITS };
enum { LOSS_NO_TARGET = -1 };

#endif
