/* What the ops with dropout share. The attribute for the stream follows that for the rate. */
#ifndef THAW_OPS_DROP_H
#define THAW_OPS_DROP_H

#include "graph/op.h"
#include "kernels/backward.h"

thaw_status expect_drop_pattern(const op_typing *t, size_t seed_input, size_t rate_attr);

/* With no seed, nothing is dropped. */
drop_pattern drop_pattern_of(const op_call *c, size_t seed_input, size_t rate_attr);

#endif
