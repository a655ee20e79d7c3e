/* Checks and readers that shape rules and evaluations share. */
#ifndef THAW_OPS_OPERANDS_H
#define THAW_OPS_OPERANDS_H

#include <inttypes.h>

#include "base/checked.h"
#include "ops/ops.h"

/* `return MISFIT(t, ...)`, from a shape rule or an evaluation. */
#define MISFIT(t, ...) FAIL((t)->err, THAW_ERROR_DATA, __VA_ARGS__)

thaw_status refuse_dtype(const op_typing *t, thaw_dtype dtype);
thaw_status expect_dtype(const op_typing *t, size_t input, thaw_dtype dtype);
thaw_status expect_integers(const op_typing *t, size_t input);
thaw_status expect_rank(const op_typing *t, size_t input, int least, int most);

/* The input must hold one element. */
thaw_status expect_single(const op_typing *t, size_t input);

/* The input must have the shape of `like`, as far as both are known. */
thaw_status expect_shape(const op_typing *t, size_t input, const tensor_type *like);

/* An optional input must be float32 of this shape. */
thaw_status expect_floats_like(const op_typing *t, size_t input, const tensor_type *like);

/* A list of at most one integer for each axis, as far as it is known. */
typedef struct int_list {
    int count; /* -1 if even that is unknown. */
    dim items[THAW_MAX_RANK];
    bool all_numbers;
} int_list;

thaw_status read_int_list(int_list *out, const op_typing *t, size_t input);

enum { AXIS_UNKNOWN = -1 };

/* Brings an axis of a tensor of rank `rank` into range. */
thaw_status resolve_axis(int *out, const op_typing *t, int64_t axis, int rank);

/* The same for an input that holds one; it may be AXIS_UNKNOWN. */
thaw_status read_axis(int *out, const op_typing *t, size_t input, int rank);

/* In an evaluation: element `index` of an input, which the shape rule has checked. */
int64_t int_at(const tensor *t, size_t index);
int axis_at(const tensor *t, size_t index, int rank);

/* The room for one of several parts of an evaluation's scratch memory, each of them aligned. */
size_t scratch_part(size_t bytes);

/* The same for packing `m` from an input of an op that has `form_of`; 0 if it comes packed. */
size_t bytes_to_pack(const op_call *c, size_t input, const packed_matrix *m);

/* Adds an axis to a shape being built. */
thaw_status append_axis(const op_typing *t, tensor_type *to, dim size);
thaw_status append_axes(const op_typing *t, tensor_type *to, const tensor_type *from, int first,
                        int end);

/* Gives `to` a rank but no sizes. */
void set_unknown_sizes(tensor_type *to, int rank);

/* Broadcasts `other` into the shape of `to`. */
thaw_status broadcast_into(const op_typing *t, tensor_type *to, const tensor_type *other);

#endif
