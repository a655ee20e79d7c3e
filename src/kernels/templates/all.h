/* Every template, applied to the simd.h that was included before this file. */
#ifndef THAW_KERNELS_TEMPLATES_ALL_H
#define THAW_KERNELS_TEMPLATES_ALL_H

#include "kernels/cpu.h"
#include "kernels/scheme.h"
#include "kernels/templates/backward.h"
#include "kernels/templates/map.h"
#include "kernels/templates/move.h"
#include "kernels/templates/normalize.h"
#include "kernels/templates/tile.h"
#include "kernels/templates/update.h"

/* The members of a kernel_set that the templates supply. */
#define TEMPLATE_KERNELS                                                                           \
    .lanes = LANES, .panel_columns = PANEL_COLUMNS, .multiply = multiply, .copy = copy,            \
    .transpose = transpose, .map = map, .layer_norm = layer_norm, .softmax = softmax,              \
    .weigh_scores = weigh_scores, .scale = scale, .backward = BACKWARD_KERNELS,                    \
    .update = UPDATE_KERNELS

#endif
