#include "ops/window.h"

#include <string.h>

#include "base/pool.h"
#include "ops/gradients.h"

/* Elements that a task visits: some tens of microseconds of work. */
enum { TASK_ELEMENTS = 1 << 16 };

/* The bound keeps every product of two such numbers within 64 bits. */
static thaw_status check_range(const op_typing *t, dim number, int64_t least, const char *what) {
    if (!dim_is_number(number) || (number.factor >= least && number.factor <= INT32_MAX))
        return THAW_OK;
    return MISFIT(t, "%s cannot have %" PRId64 " among its %s", t->node->op->name, number.factor,
                  what);
}

/* A list that is left out has the least number throughout. */
static thaw_status read_list(dim *out, int count, const op_typing *t, size_t input, int64_t least,
                             const char *what) {
    int_list list = {.count = -1};
    if (t->in[input])
        TRY(read_int_list(&list, t, input));
    if (list.count >= 0 && list.count != count)
        return MISFIT(t, "%s is given %d %s for a tensor of shape %s", t->node->op->name,
                      list.count, what, type_text(t->in[WINDOW_X]).text);
    for (int i = 0; i < count; i++) {
        out[i] = !t->in[input] ? dim_of(least) : list.count < 0 ? dim_unknown() : list.items[i];
        TRY(check_range(t, out[i], least, what));
    }
    return THAW_OK;
}

thaw_status window_read(window_typing *out, const op_typing *t, bool has_filter) {
    int rank = t->in[WINDOW_X]->rank, axes = rank - 2;
    *out = (window_typing){.axes = axes, .same = t->attrs[WINDOW_SAME].i};
    TRY(expect_rank(t, WINDOW_X, 3, WINDOW_AXES + 2));
    if (!dtype_is_numeric(t->in[WINDOW_X]->dtype))
        return refuse_dtype(t, t->in[WINDOW_X]->dtype);
    if (out->same && t->in[WINDOW_PADS])
        return MISFIT(t, "%s is given two kinds of padding", t->node->op->name);
    if (has_filter) {
        TRY(expect_rank(t, WINDOW_KERNEL, rank, rank));
        TRY(expect_dtype(t, WINDOW_KERNEL, t->in[WINDOW_X]->dtype));
        memcpy(out->sizes, t->in[WINDOW_KERNEL]->dims, sizeof out->sizes);
        for (int axis = 0; axis < rank; axis++)
            TRY(check_range(t, t->in[WINDOW_KERNEL]->dims[axis], 1, "filter's sizes"));
    } else {
        TRY(read_list(out->sizes, axes, t, WINDOW_KERNEL, 1, "window sizes"));
    }
    TRY(read_list(out->strides, axes, t, WINDOW_STRIDES, 1, "strides"));
    TRY(read_list(out->dilations, axes, t, WINDOW_DILATIONS, 1, "dilations"));
    return read_list(out->pads, 2 * axes, t, WINDOW_PADS, 0, "pads");
}

/* How much shorter an axis would get at a stride of 1. */
static dim shrinkage(const window_typing *w, size_t axis) {
    if (w->same)
        return dim_of(0);
    dim reach = dim_mul(dim_add(w->sizes[axis], dim_of(-1)), w->dilations[axis]);
    return dim_add(reach, dim_mul(dim_add(w->pads[2 * axis], w->pads[2 * axis + 1]), dim_of(-1)));
}

thaw_status window_slide(tensor_type *out, const op_typing *t, const window_typing *w,
                         const tensor_type *over) {
    set_unknown_sizes(out, over->rank);
    out->dims[0] = over->dims[0];
    for (int axis = 0; axis < w->axes; axis++) {
        dim stride = w->strides[axis];
        dim starts = dim_add(over->dims[axis + 1], dim_mul(shrinkage(w, (size_t)axis), dim_of(-1)));
        if (!dim_is_number(starts) || !dim_is_number(stride)) {
            out->dims[axis + 1] = dim_divide_exactly(starts, stride);
            continue;
        }
        /* As in TensorFlow, a window that is only a little too large gives an empty result. */
        if (starts.factor <= 1 - 2 * stride.factor)
            return MISFIT(t, "the window of %s does not fit into a tensor of shape %s",
                          t->node->op->name, type_text(over).text);
        out->dims[axis + 1] =
            dim_of(starts.factor > 0 ? (starts.factor - 1) / stride.factor + 1 : 0);
    }
    return THAW_OK;
}

window window_of(const op_call *c, bool has_filter, const shape *over, const shape *result) {
    const tensor *kernel = c->in[WINDOW_KERNEL], *dilations = c->in[WINDOW_DILATIONS];
    size_t absent = (size_t)(WINDOW_AXES + 2 - over->rank);
    window w = {.taps = 1, .stops = shape_span(result, 0, result->rank - 1)};
    for (size_t i = 0; i < absent; i++)
        w.axes[i] = (window_axis){1, 1, 1, 1, 1, 0};
    for (size_t i = 0; absent + i < WINDOW_AXES; i++) {
        window_axis a = {.length = over->dims[i + 1],
                         .positions = result->dims[i + 1],
                         .size = has_filter ? kernel->shape.dims[i] : int_at(kernel, i),
                         .stride = int_at(c->in[WINDOW_STRIDES], i),
                         .dilation = dilations ? int_at(dilations, i) : 1};
        int64_t excess = (a.positions - 1) * a.stride + (a.size - 1) * a.dilation + 1 - a.length;
        if (c->in[WINDOW_PADS])
            a.pad_before = int_at(c->in[WINDOW_PADS], 2 * i);
        else if (c->attrs[WINDOW_SAME].i && excess > 0)
            a.pad_before = excess / 2;
        w.axes[absent + i] = a;
        w.taps = size_mul(w.taps, (size_t)a.size);
    }
    return w;
}

bool window_is_pointwise(const window *w) {
    for (const window_axis *a = w->axes; a < w->axes + WINDOW_AXES; a++)
        if (a->size != 1 || a->stride != 1 || a->positions != a->length)
            return false;
    return true;
}

/* How many taps lie less than `distance` from the window's start. */
static int64_t taps_within(const window_axis *a, int64_t distance) {
    if (distance <= 0)
        return 0;
    return distance > (a->size - 1) * a->dilation ? a->size : (distance - 1) / a->dilation + 1;
}

window_run window_at(const window *w, size_t stop) {
    window_run run = {.window = w, .image = (int64_t)stop, .inside = 1};
    for (int i = WINDOW_AXES - 1; i >= 0; i--) {
        const window_axis *a = &w->axes[i];
        run.origin[i] = run.image % a->positions * a->stride - a->pad_before;
        run.image /= a->positions;
        run.first[i] = run.next[i] = taps_within(a, -run.origin[i]);
        run.end[i] = taps_within(a, a->length - run.origin[i]);
        run.inside *= (size_t)(run.end[i] - run.first[i]);
    }
    return run;
}

bool window_next(window_run *run) {
    enum { LAST = WINDOW_AXES - 1 };
    const window_axis *axes = run->window->axes;
    if (run->inside == 0 || run->next[0] == run->end[0])
        return false;
    run->tap = 0;
    run->pixel = (size_t)run->image;
    for (int i = 0; i < WINDOW_AXES; i++) {
        run->tap = run->tap * (size_t)axes[i].size + (size_t)run->next[i];
        run->pixel = run->pixel * (size_t)axes[i].length +
                     (size_t)(run->origin[i] + run->next[i] * axes[i].dilation);
    }
    run->length = axes[LAST].dilation == 1 ? (size_t)(run->end[LAST] - run->next[LAST]) : 1;
    run->next[LAST] += (int64_t)run->length;
    for (int i = LAST; i > 0 && run->next[i] == run->end[i]; i--) {
        run->next[i] = run->first[i];
        run->next[i - 1]++;
    }
    return true;
}

void window_gather(void *to, const window *w, size_t stop, const void *pixels, size_t pixel_stride,
                   size_t size) {
    window_run run = window_at(w, stop);
    if (run.inside < w->taps)
        memset(to, 0, w->taps * size);
    while (window_next(&run)) {
        size_t together = size == pixel_stride ? run.length : 1;
        for (size_t i = 0; i < run.length; i += together)
            memcpy((char *)to + (run.tap + i) * size,
                   (const char *)pixels + (run.pixel + i) * pixel_stride, together * size);
    }
}

void window_scatter(float *pixels, const window *w, size_t stop, const float *taps,
                    size_t pixel_stride, size_t count) {
    for (window_run run = window_at(w, stop); window_next(&run);) {
        size_t together = count == pixel_stride ? run.length : 1;
        for (size_t i = 0; i < run.length; i += together)
            accumulate(pixels + (run.pixel + i) * pixel_stride, taps + (run.tap + i) * count,
                       together * count);
    }
}

typedef struct {
    const op_call *call;
    const window *window;
    stop_fn do_stop;
    size_t stops_in_task;
} stops_job;

static void stops_task(void *context, size_t index, int seat) {
    (void)seat;
    const stops_job *job = context;
    size_t first = index * job->stops_in_task;
    size_t end = size_min(first + job->stops_in_task, job->window->stops);
    for (size_t stop = first; stop < end; stop++)
        job->do_stop(job->call, job->window, stop);
}

/* A task has a multiple of `together` stops. */
static void share_out_stops(stops_job job, size_t width, size_t together) {
    if (width == 0 || job.window->stops == 0)
        return;
    size_t enough = size_divide_up(TASK_ELEMENTS, size_mul(job.window->taps, width));
    job.stops_in_task = size_round_up(enough, together);
    pool_run(job.call->on.threads, size_divide_up(job.window->stops, job.stops_in_task), stops_task,
             &job);
}

void window_for_each(const op_call *c, const window *w, size_t width, stop_fn do_stop) {
    share_out_stops((stops_job){c, w, do_stop}, width, 1);
}

void window_for_each_in_order(const op_call *c, const window *w, size_t width, stop_fn do_stop) {
    size_t stops_in_image = 1;
    for (int i = 0; i < WINDOW_AXES; i++)
        stops_in_image *= (size_t)w->axes[i].positions;
    share_out_stops((stops_job){c, w, do_stop}, width, stops_in_image);
}
