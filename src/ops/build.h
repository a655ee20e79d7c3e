/* Short ways to build the nodes that importers and passes need most. */
#ifndef THAW_OPS_BUILD_H
#define THAW_OPS_BUILD_H

#include "graph/builder.h"
#include "ops/ops.h"

value *build_input(builder *b, const tensor_type *type);

/* A weight in its own shape, converted to `dtype`. The weight must outlive the graph. */
value *build_constant(builder *b, const weight *w, thaw_dtype dtype);

/* Literals. The elements are copied; the bytes of strings are not. */
value *build_literal(builder *b, const tensor *t);
value *build_scalar(builder *b, thaw_dtype dtype, double number);
value *build_int(builder *b, int64_t number);
value *build_ints(builder *b, const int64_t *numbers, size_t count);
#define BUILD_INTS(b, ...)                                                                         \
    build_ints((b), (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

/* The sizes of a type for which type_is_sized() holds, as a vector. */
value *build_sizes(builder *b, const tensor_type *of);

/* `x` in the shape of such a type; no node is added if it has that shape. */
value *build_reshape(builder *b, value *x, const tensor_type *like);
value *build_broadcast(builder *b, value *x, const tensor_type *like);

value *build_cast(builder *b, value *x, thaw_dtype dtype);

/* A tensor full of `number`, in the shape of `like`. */
value *build_full_like(builder *b, value *like, thaw_dtype dtype, double number);

/* Position `index` of an axis of `x`, without that axis. */
value *build_take(builder *b, value *x, int64_t axis, int64_t index);

/* As int64 scalars: the size of an axis of `x`, and the number of its elements. */
value *build_size(builder *b, value *x, int64_t axis);
value *build_count(builder *b, value *x);

/* The int64 numbers from 0 to below the int64 `count`. */
value *build_positions(builder *b, value *count);

/* `x`, which fails whoever needs it, with the message and `shown`, unless `condition` holds. */
value *build_checked(builder *b, value *x, value *condition, const char *message, value *shown);

/* All the elements of `x`, as a vector. */
value *build_flatten(builder *b, value *x);

/* Of one or two inputs; see op_einsum. */
value *build_einsum(builder *b, const char *equation, value *const *inputs, size_t count);

/* `bias` may be NULL. */
value *build_linear(builder *b, value *x, value *matrix, value *bias, bool transposed);

/* The same node as makes `v`, on other inputs. */
value *build_again(builder *b, const value *v, value *const *inputs);

/* The same node as makes `v`, with one input changed or added. */
value *build_with_input(builder *b, const value *v, size_t index, value *input);

#endif
