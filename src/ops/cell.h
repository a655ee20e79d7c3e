/* One step of a recurrent cell for one sequence: the arithmetic between the matrix products. */
#ifndef THAW_OPS_CELL_H
#define THAW_OPS_CELL_H

#include "ops/ops.h"

typedef struct cell {
    const kernel_set *kernels;
    cell_kind kind;
    cell_function function, gate_function;
    size_t units;
    float forget_bias, clip;
    const float *peepholes; /* Or NULL. */
} cell;

/* The two shares have `units` floats for each gate. The state's is overwritten. */
typedef struct cell_step {
    const float *input_share;
    float *state_share, *h, *c;
} cell_step;

size_t cell_gate_count(cell_kind kind);

/* The first half of a step of CELL_GRU. It needs no share of the candidate, and leaves in
 * `reset_h` what that is to be made from. */
void cell_reset(const cell *k, const cell_step *step, float *reset_h);

/* Moves the state on by a step, or by the second half of one. */
void cell_advance(const cell *k, const cell_step *step);

#endif
