/* The arithmetic of the ops in convolution.c. */
#ifndef THAW_OPS_CONVOLVE_H
#define THAW_OPS_CONVOLVE_H

#include "ops/window.h"

/* The input that each gradient's op has after those of the window. */
enum { INPUT_GRADIENT_SIZES = WINDOW_PADS + 1, FILTER_GRADIENT_DY = WINDOW_PADS + 1 };

thaw_status eval_conv(const op_call *c);

/* Also the gradient of a conv's input, and only then are there groups. */
thaw_status eval_conv_transpose(const op_call *c);

thaw_status eval_conv_filter_gradient(const op_call *c);

#endif
