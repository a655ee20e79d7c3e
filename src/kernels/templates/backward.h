/* The vector code of the backward pass. */
#ifndef THAW_KERNELS_TEMPLATES_BACKWARD_H
#define THAW_KERNELS_TEMPLATES_BACKWARD_H

#include "kernels/templates/backward_activation.h"
#include "kernels/templates/backward_drop.h"
#include "kernels/templates/backward_rows.h"

static const struct backward_kernels backward_table = {
    .drop = drop_elements,
    .activation_gradient = activation_gradient,
    .sum_rows = sum_rows,
    .norm_gradient = norm_gradient,
    .softmax_gradient = softmax_gradient,
    .log_softmax_gradient = log_softmax_gradient,
    .score_gradient = score_gradient,
};

#define BACKWARD_KERNELS (&backward_table)

#endif
