#include "ops/walk.h"

#include <string.h>

#include "base/checked.h"
#include "base/pool.h"

/* Some tens of microseconds of work. */
enum { PART_ELEMENTS = 1 << 16 };

static bool continues(const walk_axis *outer, const walk_axis *inner) {
    for (size_t i = 0; i < WALK_OPERANDS; i++)
        if (outer->strides[i] != inner->strides[i] * (ptrdiff_t)inner->size)
            return false;
    return true;
}

void walk_add_axis(walk *w, walk_axis axis) {
    if (axis.size == 1)
        return;
    if (w->rank > 0 && continues(&w->axes[w->rank - 1], &axis))
        axis.size *= w->axes[--w->rank].size;
    w->axes[w->rank++] = axis;
}

walk walk_broadcast(const shape *whole, const shape *const *operands, size_t count) {
    walk w = {0};
    for (int axis = 0; axis < whole->rank; axis++) {
        walk_axis next = {.size = (size_t)whole->dims[axis]};
        for (size_t i = 0; i < count; i++) {
            const shape *s = operands[i];
            int own = axis - (whole->rank - s->rank);
            if (own >= 0 && s->dims[own] != 1)
                next.strides[i] = (ptrdiff_t)shape_span(s, own + 1, s->rank);
        }
        walk_add_axis(&w, next);
    }
    return w;
}

static bool first_run(walk *w) {
    for (int axis = 0; axis < w->rank; axis++)
        if (w->axes[axis].size == 0)
            return false;
    walk_axis last = w->rank > 0 ? w->axes[w->rank - 1] : (walk_axis){.size = 1};
    w->length = last.size;
    memcpy(w->steps, last.strides, sizeof w->steps);
    return true;
}

bool walk_next(walk *w) {
    if (w->length == 0)
        return first_run(w);
    w->position += w->length;
    for (int axis = w->rank - 2; axis >= 0; axis--) {
        const walk_axis *a = &w->axes[axis];
        bool wraps = ++w->index[axis] == a->size;
        for (size_t i = 0; i < WALK_OPERANDS; i++)
            w->offsets[i] += a->strides[i] * (wraps ? 1 - (ptrdiff_t)a->size : 1);
        if (!wraps)
            return true;
        w->index[axis] = 0;
    }
    return false;
}

typedef struct {
    const walk *whole;
    walk_task task;
    const void *context;
    size_t row_length, rows_in_part; /* A row is one position of the first axis. */
} parts_job;

static void walk_part(void *context, size_t index, int seat) {
    (void)seat;
    const parts_job *job = context;
    walk part = *job->whole;
    size_t first = index * job->rows_in_part;
    part.axes[0].size = size_min(part.axes[0].size - first, job->rows_in_part);
    part.position = first * job->row_length;
    for (size_t i = 0; i < WALK_OPERANDS; i++)
        part.offsets[i] = (ptrdiff_t)first * part.axes[0].strides[i];
    job->task(job->context, &part);
}

void walk_in_parts(const walk *w, int threads, walk_task task, const void *context) {
    parts_job job = {w, task, context, .row_length = 1};
    for (int axis = 1; axis < w->rank; axis++)
        job.row_length *= w->axes[axis].size;
    if (w->rank == 0 || job.row_length * w->axes[0].size <= PART_ELEMENTS) {
        walk all = *w;
        task(context, &all);
        return;
    }
    job.rows_in_part = size_divide_up(PART_ELEMENTS, job.row_length);
    pool_run(threads, size_divide_up(w->axes[0].size, job.rows_in_part), walk_part, &job);
}

/* Inlined with a constant size, the memcpy is one move. */
static inline void copy_spaced(char *to, const char *from, ptrdiff_t step, size_t count,
                               size_t size) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + (ptrdiff_t)i * step * (ptrdiff_t)size, size);
}

void walk_copy(walk *w, void *to, const void *from, size_t element_size) {
    while (walk_next(w)) {
        char *run = (char *)to + w->position * element_size;
        const char *source = (const char *)from + w->offsets[0] * (ptrdiff_t)element_size;
        if (w->steps[0] == 1)
            memcpy(run, source, w->length * element_size);
        else if (element_size == sizeof(float))
            copy_spaced(run, source, w->steps[0], w->length, sizeof(float));
        else
            copy_spaced(run, source, w->steps[0], w->length, element_size);
    }
}
