/* The geometry that convolutions and pools share: which pixels lie under each window.
 * A pixel is a position in the batch and the spatial axes, numbered in row-major order. A tap is a
 * position in the window, numbered likewise. */
#ifndef THAW_OPS_WINDOW_H
#define THAW_OPS_WINDOW_H

#include "ops/operands.h"

enum { WINDOW_AXES = 3 };

static inline size_t channels_of(const shape *s) {
    return (size_t)s->dims[s->rank - 1];
}

/* The inputs after the first of the node that makes `v`, for another node with the same window. */
#define WINDOW_OF(v)                                                                               \
    value_input(v, WINDOW_KERNEL), value_input(v, WINDOW_STRIDES),                                 \
        value_input(v, WINDOW_DILATIONS), value_input(v, WINDOW_PADS)

/* In a shape rule, on the inputs that ops.h lists for these ops. */
typedef struct window_typing {
    int axes;
    bool same;
    dim sizes[WINDOW_AXES], strides[WINDOW_AXES], dilations[WINDOW_AXES], pads[2 * WINDOW_AXES];
} window_typing;

/* With `has_filter` the kernel is a filter; otherwise it lists the window's sizes. */
thaw_status window_read(window_typing *out, const op_typing *t, bool has_filter);

/* Sets the rank and all sizes but the channels of what sliding over `over` gives. */
thaw_status window_slide(tensor_type *out, const op_typing *t, const window_typing *w,
                         const tensor_type *over);

typedef struct window_axis {
    int64_t length, positions; /* Of what the window slides over, and how often it stops. */
    int64_t size, stride, dilation, pad_before;
} window_axis;

/* In an evaluation. Axes that the tensors lack come first, with a size of 1. */
typedef struct window {
    window_axis axes[WINDOW_AXES];
    size_t taps;
    size_t stops; /* The pixels of the result. */
} window;

window window_of(const op_call *c, bool has_filter, const shape *over, const shape *result);

/* Whether each window is just the pixel of the same number. */
bool window_is_pointwise(const window *w);

/* Visits those taps of one window that are not padding, a run of adjacent pixels at a time. */
typedef struct window_run {
    size_t tap, pixel, length; /* After window_next(). */
    size_t inside;             /* All the runs' lengths together. */

    const window *window;
    int64_t image, origin[WINDOW_AXES], first[WINDOW_AXES], end[WINDOW_AXES], next[WINDOW_AXES];
} window_run;

window_run window_at(const window *w, size_t stop);
bool window_next(window_run *run);

/* Copies `size` bytes of each pixel under a window, or zeros for padding, to `to`. */
void window_gather(void *to, const window *w, size_t stop, const void *pixels, size_t pixel_stride,
                   size_t size);

/* The other way, for floats: adds `count` of them from each tap to the pixel under it. */
void window_scatter(float *pixels, const window *w, size_t stop, const float *taps,
                    size_t pixel_stride, size_t count);

typedef void (*stop_fn)(const op_call *c, const window *w, size_t stop);

/* Calls `do_stop` for every stop, on the thread pool. `width` is a tap's work, in elements. */
void window_for_each(const op_call *c, const window *w, size_t width, stop_fn do_stop);

/* The same, but one thread makes all the stops of an image, in order, so they may add to its
 * pixels. */
void window_for_each_in_order(const op_call *c, const window *w, size_t width, stop_fn do_stop);

#endif
