/* Running totals along an axis. */
#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/totals.h"

static thaw_status infer_scan(const op_typing *t) {
    if ((uint64_t)t->attrs[SCAN_FOLD].i >= FOLD_KINDS)
        return FAIL(t->err, THAW_ERROR_MODEL, "scan has an unknown kind of total");
    if (!totals_take(t->out->dtype))
        return refuse_dtype(t, t->out->dtype);
    type_copy_shape(t->out, t->in[0]);
    int axis;
    return read_axis(&axis, t, 1, t->in[0]->rank);
}

/* Scans `width` neighbouring lines that start at element `first` and go in steps of `stride`. */
static void scan_lines(const op_call *c, size_t first, size_t width, size_t length, size_t stride) {
    fold_kind kind = (fold_kind)c->attrs[SCAN_FOLD].i;
    bool exclusive = c->attrs[SCAN_EXCLUSIVE].i;
    total totals[TOTALS_AT_ONCE];
    for (size_t i = 0; i < width; i++)
        totals[i] = totals_start(kind, c->out->dtype);
    for (size_t i = 0; i < length; i++) {
        size_t at = first + (c->attrs[SCAN_REVERSE].i ? length - 1 - i : i) * stride;
        if (exclusive)
            totals_store(c->out, at, totals, width);
        totals_fold(totals, 1, kind, c->in[0], at, width);
        if (!exclusive)
            totals_store(c->out, at, totals, width);
    }
}

static thaw_status eval_scan(const op_call *c) {
    const shape *s = &c->out->shape;
    int axis = axis_at(c->in[1], 0, s->rank);
    size_t length = (size_t)s->dims[axis], stride = shape_span(s, axis + 1, s->rank);
    for (size_t block = 0, end = shape_count(s); block < end; block += length * stride)
        for (size_t done = 0; done < stride; done += TOTALS_AT_ONCE)
            scan_lines(c, block + done, size_min(stride - done, TOTALS_AT_ONCE), length, stride);
    return THAW_OK;
}

static void scan_gradient(const op_backward *g) {
    const attr *attrs = g->node->attrs;
    if (attrs[SCAN_FOLD].i != FOLD_ADD)
        builder_fail(g->b, THAW_ERROR_UNSUPPORTED, "of running totals, only a sum has one");
    g->in[0] =
        BUILD_WITH(g->b, &op_scan,
                   ATTRS(attrs[SCAN_FOLD], attrs[SCAN_EXCLUSIVE], {.i = !attrs[SCAN_REVERSE].i}),
                   g->out[0], g->node->inputs[1]);
}

const op_def op_scan = {
    .name = "scan",
    .min_inputs = 2,
    .max_inputs = 2,
    .attrs = {{"fold", ATTR_INT}, {"exclusive", ATTR_INT}, {"reverse", ATTR_INT}},
    .infer = infer_scan,
    .eval = eval_scan,
    .gradient = scan_gradient};
