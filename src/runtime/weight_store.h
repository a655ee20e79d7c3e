/* The constants of a model's programs, each in the form that its op wants, and each once however
 * many programs use it. Asking for one reads nothing, so the need is known before it is met.
 * Not thread-safe, but what has been loaded never changes. */
#ifndef THAW_RUNTIME_WEIGHT_STORE_H
#define THAW_RUNTIME_WEIGHT_STORE_H

#include "graph/op.h"

typedef struct held_weight {
    const weight *source;
    weight_form form;
    tensor tensor; /* Once `loaded`, its data is as the form says. */
    size_t bytes;  /* The memory that it takes. */
    bool loaded;
    packed_matrix matrix; /* For the forms that are packed. */
    weight_table table;
} held_weight;

typedef VEC(held_weight *) held_list;

/* Set `memory.meter`, `kernels` and `precision`; the rest starts as zeros. */
typedef struct weight_store {
    arena memory;
    const kernel_set *kernels;
    thaw_precision precision;
    name_table index; /* Into `all`. */
    held_list all;
    VEC(void *) blocks;
} weight_store;

/* The entry for the output of a constant node. Its weight must outlive the store. */
thaw_status weight_store_request(held_weight **out, weight_store *store, const value *constant,
                                 weight_form form, thaw_error *err);

/* Whether bf16 and int8 narrow this weight; if so, gives the channels that have a scale each. */
bool held_weight_narrows(channel_layout *out, const held_weight *h);

/* The bytes that loading these, which must be distinct, would add. */
size_t weight_store_need(const held_list *wanted);

/* Loads those that are not loaded yet: all of them, or none. */
thaw_status weight_store_load(weight_store *store, const held_list *wanted, int threads,
                              thaw_error *err);

void weight_store_free(weight_store *store);

#endif
