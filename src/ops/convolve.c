/* Convolutions, as matrix products. A filter [spatial..., in, out] is a matrix with a row for each
 * tap and input channel. The windows are copied into rows to match it a block at a time, so the
 * scratch memory does not grow with the image. */
#include "ops/convolve.h"

#include <string.h>

#include "base/pool.h"
#include "ops/gradients.h"

/* A block has enough rows to pay for reading the filter, unless they are very long. */
enum { BLOCK_ROWS = 192, BLOCK_FLOATS = 1 << 19 };

/* Seen from the plain convolution: in a transposed one, the data flows from `out` to `in`. */
typedef struct {
    const op_call *call;
    window window;
    size_t groups, in, out; /* The channels are those of one group. */
} convolution;

static convolution convolution_of(const op_call *c, const shape *over, const shape *result) {
    const shape *filter = &c->in[WINDOW_KERNEL]->shape;
    bool depthwise = c->node->op != &op_conv_transpose && c->attrs[CONV_DEPTHWISE].i;
    size_t in = depthwise ? 1 : (size_t)filter->dims[filter->rank - 2];
    size_t groups = channels_of(over) / in;
    return (convolution){c, window_of(c, true, over, result), groups, in,
                         channels_of(result) / groups};
}

static void add_tap_slowly(double *sums, const convolution *v, size_t stop, size_t tap,
                           size_t pixel) {
    const tensor *x = v->call->in[WINDOW_X], *filter = v->call->in[WINDOW_KERNEL];
    bool transposed = v->call->node->op == &op_conv_transpose;
    size_t columns = v->groups * v->out;
    for (size_t i = 0; i < v->in * columns; i++) {
        size_t column = i % columns;
        size_t ends[] = {(pixel * v->groups + column / v->out) * v->in + i / columns,
                         stop * columns + column};
        sums[ends[!transposed]] +=
            dtype_read_double(x->data, x->dtype, ends[transposed]) *
            dtype_read_double(filter->data, x->dtype, tap * v->in * columns + i);
    }
}

/* Either direction, in any type but float32. Models hardly use them, so this is plain. */
static thaw_status convolve_slowly(const convolution *v) {
    const tensor *out = v->call->out;
    double *sums = op_scratch(v->call, tensor_count(out) * sizeof *sums);
    if (!sums)
        return THAW_ERROR_MEMORY;
    memset(sums, 0, tensor_count(out) * sizeof *sums);
    for (size_t stop = 0; stop < v->window.stops; stop++)
        for (window_run run = window_at(&v->window, stop); window_next(&run);)
            for (size_t i = 0; i < run.length; i++)
                add_tap_slowly(sums, v, stop, run.tap + i, run.pixel + i);
    dtype_convert(out->data, out->dtype, sums, THAW_FLOAT64, tensor_count(out));
    return THAW_OK;
}

static void add_products(float *restrict y, const float *restrict x, const float *restrict weights,
                         size_t channels, size_t multiplier) {
    if (multiplier == 1) {
        for (size_t i = 0; i < channels; i++)
            y[i] += x[i] * weights[i];
        return;
    }
    for (size_t i = 0; i < channels; i++)
        for (size_t k = i * multiplier; k < (i + 1) * multiplier; k++)
            y[k] += x[i] * weights[k];
}

/* Where each channel is a group of its own, the matrices would be too thin to pay. */
static bool is_depthwise(const convolution *v) {
    return v->in == 1 && v->groups > 1;
}

static void convolve_depthwise(const op_call *c, const window *w, size_t stop) {
    const float *x = c->in[WINDOW_X]->data, *filter = c->in[WINDOW_KERNEL]->data;
    size_t in = channels_of(&c->in[WINDOW_X]->shape), out = channels_of(&c->out->shape);
    float *y = (float *)c->out->data + stop * out;
    if (c->in[CONV_BIAS])
        memcpy(y, c->in[CONV_BIAS]->data, out * sizeof *y);
    else
        memset(y, 0, out * sizeof *y);
    for (window_run run = window_at(w, stop); window_next(&run);)
        for (size_t i = 0; i < run.length; i++)
            add_products(y, x + (run.pixel + i) * in, filter + (run.tap + i) * out, in, out / in);
}

static size_t rows_in_block(size_t rows, size_t row_floats) {
    return size_min(size_min(rows, BLOCK_ROWS), size_divide_up(BLOCK_FLOATS, row_floats));
}

/* One group's product. Either each thread takes whole blocks, or all share each block. */
typedef struct {
    const convolution *conv;
    const float *x;
    gemm_job first_block;
    compute within_block;
    char *scratch;
    size_t rows_bytes, seat_bytes;
} blocks_job;

static void convolve_block(void *context, size_t index, int seat) {
    const blocks_job *job = context;
    const convolution *v = job->conv;
    size_t first = index * job->first_block.rows, channels = v->groups * v->in;
    char *scratch = job->scratch + (size_t)seat * job->seat_bytes;
    gemm_job block = job->first_block;
    block.rows = size_min(block.rows, v->window.stops - first);
    block.c += first * block.c_stride;
    if (window_is_pointwise(&v->window)) {
        block.a = job->x + first * channels;
        block.a_stride = channels;
    } else {
        for (size_t row = 0; row < block.rows; row++)
            window_gather((float *)scratch + row * block.a_stride, &v->window, first + row, job->x,
                          channels * sizeof(float), v->in * sizeof(float));
        block.a = (const float *)scratch;
    }
    gemm_run(job->within_block, &block, scratch + job->rows_bytes);
}

static thaw_status convolve_group(const convolution *v, size_t group) {
    const op_call *c = v->call;
    size_t depth = v->window.taps * v->in, column = group * v->out;
    gemm_job block = {.rows = rows_in_block(v->window.stops, depth),
                      .a_stride = depth,
                      .b = {c->in[WINDOW_KERNEL]->data, depth, v->out},
                      .bias = c->in[CONV_BIAS] ? (float *)c->in[CONV_BIAS]->data + column : NULL,
                      .activation = (activation)c->attrs[CONV_ACTIVATION].i,
                      .c = (float *)c->out->data + column,
                      .c_stride = v->groups * v->out};
    size_t blocks = size_divide_up(v->window.stops, block.rows);
    int seats = blocks >= 2 * (size_t)c->on.threads ? c->on.threads : 1;
    block.rows = size_divide_up(v->window.stops, size_round_up(blocks, (size_t)seats));

    blocks_job job = {.conv = v,
                      .x = (const float *)c->in[WINDOW_X]->data + group * v->in,
                      .first_block = block,
                      .within_block = {c->on.kernels, seats > 1 ? 1 : c->on.threads},
                      .rows_bytes = scratch_part(block.rows * depth * sizeof(float))};
    job.seat_bytes = job.rows_bytes + scratch_part(gemm_scratch_bytes(job.within_block, &block));
    size_t seats_bytes = job.seat_bytes * (size_t)seats,
           filter_bytes = bytes_to_pack(c, WINDOW_KERNEL, &block.b);
    job.scratch = op_scratch(c, seats_bytes + filter_bytes);
    if (!job.scratch)
        return THAW_ERROR_MEMORY;
    if (filter_bytes > 0) {
        job.first_block.b.data = (float *)(job.scratch + seats_bytes);
        gemm_pack_rows(c->on.kernels, &job.first_block.b, 0, depth, (float *)block.b.data + column,
                       block.c_stride);
    }
    pool_run(seats, size_divide_up(v->window.stops, block.rows), convolve_block, &job);
    return THAW_OK;
}

thaw_status eval_conv(const op_call *c) {
    if (tensor_count(c->out) == 0)
        return THAW_OK;
    convolution v = convolution_of(c, &c->in[WINDOW_X]->shape, &c->out->shape);
    if (c->out->dtype != THAW_FLOAT32)
        return convolve_slowly(&v);
    if (!is_depthwise(&v)) {
        for (size_t group = 0; group < v.groups; group++)
            TRY(convolve_group(&v, group));
        return THAW_OK;
    }
    window_for_each(c, &v.window, v.groups * v.out, convolve_depthwise);
    activation f = (activation)c->attrs[CONV_ACTIVATION].i;
    if (f != ACTIVATION_NONE)
        kernel_activate(c->on, f, c->out->data, c->out->data, tensor_count(c->out));
    return THAW_OK;
}

/* The product gives what each pixel of `x` adds to the pixels under its window. */
static thaw_status spread_group(const convolution *v, size_t group) {
    const op_call *c = v->call;
    size_t columns = v->window.taps * v->in;
    gemm_job block = {.rows = rows_in_block(v->window.stops, columns),
                      .a_stride = v->groups * v->out,
                      .b = {c->in[WINDOW_KERNEL]->data, v->out, columns},
                      .c_stride = columns};
    size_t rows_bytes = scratch_part(block.rows * columns * sizeof(float));
    size_t filter_bytes = bytes_to_pack(c, WINDOW_KERNEL, &block.b);
    char *scratch = op_scratch(c, rows_bytes + filter_bytes + gemm_scratch_bytes(c->on, &block));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    block.c = (float *)scratch;
    if (filter_bytes > 0) {
        block.b.data = scratch + rows_bytes;
        gemm_pack(c->on, &block.b, (const float *)c->in[WINDOW_KERNEL]->data + group * v->out,
                  block.a_stride, true);
    }
    for (size_t first = 0; first < v->window.stops; first += block.rows) {
        block.rows = size_min(block.rows, v->window.stops - first);
        block.a = (const float *)c->in[WINDOW_X]->data + first * block.a_stride + group * v->out;
        gemm_run(c->on, &block, scratch + rows_bytes + filter_bytes);
        for (size_t row = 0; row < block.rows; row++)
            window_scatter((float *)c->out->data + group * v->in, &v->window, first + row,
                           block.c + row * columns, v->groups * v->in, v->in);
    }
    return THAW_OK;
}

static void add_weighted_sums(float *restrict dx, const float *restrict dy,
                              const float *restrict weights, size_t channels, size_t multiplier) {
    if (multiplier == 1) {
        add_products(dx, dy, weights, channels, 1);
        return;
    }
    for (size_t i = 0; i < channels; i++)
        for (size_t k = i * multiplier; k < (i + 1) * multiplier; k++)
            dx[i] += dy[k] * weights[k];
}

static void spread_depthwise(const op_call *c, const window *w, size_t stop) {
    size_t in = channels_of(&c->out->shape), out = channels_of(&c->in[WINDOW_X]->shape);
    const float *dy = (const float *)c->in[WINDOW_X]->data + stop * out;
    const float *filter = c->in[WINDOW_KERNEL]->data;
    for (window_run run = window_at(w, stop); window_next(&run);)
        for (size_t i = 0; i < run.length; i++)
            add_weighted_sums((float *)c->out->data + (run.pixel + i) * in, dy,
                              filter + (run.tap + i) * out, in, out / in);
}

thaw_status eval_conv_transpose(const op_call *c) {
    convolution v = convolution_of(c, &c->out->shape, &c->in[WINDOW_X]->shape);
    if (c->out->dtype != THAW_FLOAT32)
        return convolve_slowly(&v);
    clear_output(c);
    if (is_depthwise(&v)) {
        window_for_each_in_order(c, &v.window, v.groups * v.out, spread_depthwise);
        return THAW_OK;
    }
    for (size_t group = 0; group < v.groups; group++)
        TRY(spread_group(&v, group));
    return THAW_OK;
}

/* Adds, for one block of stops after another, the windows' transpose times the stops' gradients. */
static thaw_status learn_group(const convolution *v, size_t group) {
    const op_call *c = v->call;
    size_t depth = v->window.taps * v->in, all_out = v->groups * v->out;
    size_t rows = rows_in_block(v->window.stops, depth);
    gemm_job block = {.rows = depth,
                      .a_stride = depth,
                      .a_transposed = true,
                      .b = {.depth = rows, .columns = v->out},
                      .c_stride = v->out};
    size_t windows_bytes = scratch_part(rows * depth * sizeof(float));
    size_t packed_bytes = scratch_part(gemm_packed_bytes(c->on.kernels, &block.b));
    size_t sum_bytes = scratch_part(depth * v->out * sizeof(float));
    char *scratch =
        op_scratch(c, windows_bytes + packed_bytes + sum_bytes + gemm_scratch_bytes(c->on, &block));
    if (!scratch)
        return THAW_ERROR_MEMORY;
    block.a = (const float *)scratch;
    block.b.data = scratch + windows_bytes;
    block.c = (float *)(scratch + windows_bytes + packed_bytes);
    const float *x = (const float *)c->in[WINDOW_X]->data + group * v->in;
    const float *dy = (const float *)c->in[FILTER_GRADIENT_DY]->data + group * v->out;
    for (size_t first = 0; first < v->window.stops; first += rows) {
        block.b.depth = size_min(rows, v->window.stops - first);
        for (size_t row = 0; row < block.b.depth; row++)
            window_gather((float *)scratch + row * depth, &v->window, first + row, x,
                          v->groups * v->in * sizeof(float), v->in * sizeof(float));
        gemm_pack(c->on, &block.b, dy + first * all_out, all_out, false);
        gemm_run(c->on, &block, (char *)block.c + sum_bytes);
        for (size_t row = 0; row < depth; row++)
            accumulate((float *)c->out->data + row * all_out + group * v->out,
                       block.c + row * v->out, v->out);
    }
    return THAW_OK;
}

/* The stops are cut into this many shares, each with a sum of its own, whatever the threads. */
enum { DEPTHWISE_SHARES = 32 };

typedef struct {
    const convolution *conv;
    float *sums;
} shares_job;

static void learn_share(void *context, size_t index, int seat) {
    (void)seat;
    const shares_job *job = context;
    const convolution *v = job->conv;
    const float *x = v->call->in[WINDOW_X]->data, *dy = v->call->in[FILTER_GRADIENT_DY]->data;
    size_t out = v->groups * v->out, share = size_divide_up(v->window.stops, DEPTHWISE_SHARES);
    float *sum = job->sums + index * v->window.taps * out;
    memset(sum, 0, tensor_bytes(v->call->out));
    for (size_t stop = index * share; stop < size_min((index + 1) * share, v->window.stops); stop++)
        for (window_run run = window_at(&v->window, stop); window_next(&run);)
            for (size_t i = 0; i < run.length; i++)
                add_products(sum + (run.tap + i) * out, x + (run.pixel + i) * v->groups,
                             dy + stop * out, v->groups, v->out);
}

static thaw_status learn_depthwise(const convolution *v) {
    const op_call *c = v->call;
    size_t count = tensor_count(c->out);
    shares_job job = {v, op_scratch(c, DEPTHWISE_SHARES * tensor_bytes(c->out))};
    if (!job.sums)
        return THAW_ERROR_MEMORY;
    pool_run(c->on.threads, DEPTHWISE_SHARES, learn_share, &job);
    for (size_t i = 0; i < DEPTHWISE_SHARES; i++)
        accumulate(c->out->data, job.sums + i * count, count);
    return THAW_OK;
}

thaw_status eval_conv_filter_gradient(const op_call *c) {
    convolution v = convolution_of(c, &c->in[WINDOW_X]->shape, &c->in[FILTER_GRADIENT_DY]->shape);
    clear_output(c);
    if (is_depthwise(&v))
        return learn_depthwise(&v);
    for (size_t group = 0; group < v.groups; group++)
        TRY(learn_group(&v, group));
    return THAW_OK;
}
