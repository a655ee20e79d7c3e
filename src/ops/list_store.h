/* The lists of one run. A list never changes: writing to it gives a new one, with a new handle.
 * Yet a write to the newest of a line costs the same however long it is, since the whole line
 * shares one array, in which each slot remembers what it held before. */
#ifndef THAW_OPS_LIST_STORE_H
#define THAW_OPS_LIST_STORE_H

#include "graph/op.h"

/* Bounds lengths, and the handles of a run, so that a float32 holds any of them exactly. */
enum { LIST_LIMIT = 1 << 24 };

typedef struct list {
    struct list_line *line;
    size_t writes; /* It sees that many of the line's. */
    size_t length;
    bool grows;
    tensor_type declared; /* What the shape of every item must fit. */
    const tensor *sample; /* The item written last, or NULL. */
} list;

/* The list whose handle is input 0. */
thaw_status list_find(list *out, const op_call *c);

/* Makes output 0 the handle of `l`. */
thaw_status list_publish(const op_call *c, const list *l);

thaw_status list_start(list *out, const op_call *c, const tensor_type *declared, bool grows);

/* New slots are empty. */
thaw_status list_resize(list *l, const op_call *c, int64_t length);

/* A copy of the elements that lasts for the run; NULL, with the error set, if there is no room. */
void *list_keep(const op_call *c, const tensor *t);

/* `index` is below the length. The item's elements must last for the run. */
thaw_status list_put(list *l, const op_call *c, size_t index, const tensor *item);

/* NULL for a slot that was never written. */
const tensor *list_item(const list *l, size_t index);

#endif
