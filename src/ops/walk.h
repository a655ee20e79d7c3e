/* Visiting the elements of a shape in row-major order, a run along the last axis at a time, while
 * keeping their places in a few operands that each have strides of their own. */
#ifndef THAW_OPS_WALK_H
#define THAW_OPS_WALK_H

#include "graph/tensor.h"

enum { WALK_OPERANDS = 3, WALK_MAX_RANK = 2 * THAW_MAX_RANK };

typedef struct walk_axis {
    size_t size;
    ptrdiff_t strides[WALK_OPERANDS]; /* In elements. */
} walk_axis;

/* A zeroed walk has no axes, and so one element. */
typedef struct walk {
    int rank;
    walk_axis axes[WALK_MAX_RANK];
    size_t index[WALK_MAX_RANK];

    /* The current run, after walk_next(): */
    size_t position; /* Of its first element, in row-major order. */
    size_t length;
    ptrdiff_t offsets[WALK_OPERANDS], steps[WALK_OPERANDS];
} walk;

/* Adds an axis after the others, merging it with the last where that makes longer runs. */
void walk_add_axis(walk *w, walk_axis axis);

/* A walk over `whole`, with each operand broadcast to it. */
walk walk_broadcast(const shape *whole, const shape *const *operands, size_t count);

/* Moves to the first run, or the next. False when there is none. */
bool walk_next(walk *w);

typedef void (*walk_task)(const void *context, walk *part);

/* Gives `task` parts that together make up `w`, which has not started: on the thread pool if it
 * is long. */
void walk_in_parts(const walk *w, int threads, walk_task task, const void *context);

/* Fills `to` with the elements that the walk finds in operand 0, which starts at `from`. */
void walk_copy(walk *w, void *to, const void *from, size_t element_size);

#endif
