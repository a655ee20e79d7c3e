/* What is known of a tensor before it is computed. During a run, that is everything. */
#ifndef THAW_GRAPH_TYPE_H
#define THAW_GRAPH_TYPE_H

#include "graph/dim.h"
#include "graph/tensor.h"

enum { RANK_UNKNOWN = -1 };

/* A list of tensors is held by a handle, which is an int64 scalar. Its type may say more. */
typedef enum list_kind {
    LIST_UNKNOWN,   /* It is no list, or one of which nothing is known. */
    LIST_UNWRITTEN, /* Its items' shape is only what was declared. */
    LIST_WRITTEN
} list_kind;

typedef struct tensor_type {
    thaw_dtype dtype;
    int rank;
    dim dims[THAW_MAX_RANK];
    const void *data; /* The elements, where they are known. */
    const dim *sizes; /* Or else, for a few integers made from sizes, those. */
    list_kind list;   /* For a list, `dims` holds its length and then the sizes of its items. */
    int item_rank;
} tensor_type;

tensor_type type_of_shape(thaw_dtype dtype, const shape *s);
tensor_type type_of_tensor(const tensor *t);

tensor_type type_without_contents(const tensor_type *t);

/* Forgets whatever `t` says of a shape or a list that is not true of `other` too. Returns whether
 * that changed it. */
bool type_widen(tensor_type *t, const tensor_type *other);

/* Of `item`, only the shape counts. */
tensor_type type_of_list(list_kind kind, dim length, const tensor_type *item);
dim type_list_length(const tensor_type *list);
tensor_type type_list_item(const tensor_type *list);

/* Gives `to` the rank and sizes of `from`. */
void type_copy_shape(tensor_type *to, const tensor_type *from);

/* False unless the rank and every size are numbers, within the limits. */
bool type_to_shape(shape *out, const tensor_type *t);

/* The product of the sizes of axes `first` to `end` - 1, and of all. */
dim type_span(const tensor_type *t, int first, int end);
dim type_count(const tensor_type *t);

/* The size of the last axis; unknown if there is none. */
dim type_width(const tensor_type *t);

/* Whether the rank is known, and every size is a number or made of symbols. */
bool type_is_sized(const tensor_type *t);

/* Whether two shapes are equal in every run, and whether they are equal in none. */
bool type_same_shape(const tensor_type *a, const tensor_type *b);
bool type_shapes_differ(const tensor_type *a, const tensor_type *b);

/* Element `index` of an integer tensor, as far as it is known. */
dim type_element(const tensor_type *t, size_t index);

/* For messages: "[?, 128]". Use as `type_text(t).text`. */
shape_string type_text(const tensor_type *t);

#endif
