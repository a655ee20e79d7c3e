/* Which weights a precision narrows, and to what. Running and saving both follow this, which is why
 * a narrowed file answers as its source does at that precision. */
#ifndef THAW_GRAPH_NARROWING_H
#define THAW_GRAPH_NARROWING_H

#include "graph/weight.h"

/* "fp32", "bf16" or "int8". */
const char *precision_name(thaw_precision precision);

/* THAW_FLOAT32, THAW_BFLOAT16 or THAW_INT8. */
thaw_dtype precision_dtype(thaw_precision precision);

/* A thinner matrix, such as a classifier's last, costs next to nothing and is left exact. */
bool matrix_is_worth_narrowing(size_t depth, size_t columns);

/* Fills in the int8 scale of each channel of `w`, which it reads unless its file holds just these.
 * An element that is not finite is an error. */
thaw_status weight_find_scales(float *scales, const weight *w, channel_layout of, thaw_error *err);

/* Rounds one row of table `w` to what `dtype` would keep of it. */
thaw_status weight_round_row(float *row, size_t width, thaw_dtype dtype, const weight *w,
                             thaw_error *err);

#endif
