#include "train/engine/gradient_sum.h"

#include "kernels/update.h"
#include "ops/operands.h"

enum { SUM_PART, SUM_SO_FAR, SUM_ADDS };

static thaw_status infer_gradient_sum(const op_typing *t) {
    *t->out = (tensor_type){.dtype = THAW_FLOAT64};
    TRY(expect_dtype(t, SUM_SO_FAR, THAW_FLOAT32));
    TRY(expect_floats_like(t, SUM_PART, t->in[SUM_SO_FAR]));
    TRY(expect_dtype(t, SUM_ADDS, THAW_BOOL));
    return expect_single(t, SUM_ADDS);
}

static thaw_status eval_gradient_sum(const op_call *c) {
    size_t count = tensor_count(c->in[SUM_SO_FAR]);
    void *scratch = op_scratch(c, gradient_sum_scratch_bytes(count));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    bool adds = *(const uint8_t *)c->in[SUM_ADDS]->data;
    *(double *)c->out->data = gradient_sum_run(c->on, c->in[SUM_SO_FAR]->data,
                                               c->in[SUM_PART]->data, count, adds, scratch);
    return THAW_OK;
}

const op_def op_gradient_sum = {.name = "gradient_sum",
                                .min_inputs = 3,
                                .max_inputs = 3,
                                .flags = OP_UNPREDICTABLE,
                                .infer = infer_gradient_sum,
                                .eval = eval_gradient_sum};
