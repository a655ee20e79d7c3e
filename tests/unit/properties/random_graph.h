/* Random well-typed graphs on token ids and their mask, built on the workbench of the passes.
 *
 * A graph grows by steps, each of which takes a float32 value and gives another. Sizes are small,
 * so that they often coincide. Steps are smooth in all that is computed, so that rounding cannot
 * grow into another answer. */
#ifndef THAW_TESTS_RANDOM_GRAPH_H
#define THAW_TESTS_RANDOM_GRAPH_H

#include "model/model.h"
#include "seeds.h"
#include "unit/passes/workbench.h"

enum { VOCABULARY = 7, MOST_ROWS = 4, MOST_TOKENS = 6, MOST_KEPT = 64 };

typedef struct random_graph {
    thaw_model *model; /* Lists the weights, and is otherwise empty. */
    value *ids, *mask;
    dim batch, tokens; /* Each a number or a symbol. */
    value *kept[MOST_KEPT];
    int kept_count;
    value *last; /* What the last step gave. */
    value *many; /* That and other values end to end, so that they have more than one reader. */
} random_graph;

extern random_graph drawn;
void random_graph_draw(void);
void random_graph_free(void);

/* ---- For the steps ---- */

/* NULL if the step does not suit `x`, whose sizes are numbers or symbols. */
typedef value *(*graph_step)(value *x);

/* Both end with NULL. */
extern const graph_step move_steps[], formula_steps[];

/* The steps of an encoder, after which rows can often be packed. */
extern const graph_step encoder_steps[];

/* Now and then lets later steps read `v` too. Returns `v`. */
value *share(value *v);

/* As a source would have them: computed from the shape of the ids, not by the ops of the passes. */
value *sizes_of(const tensor_type *t);
value *reshaped(value *x, tensor_type t);
#define TYPE(...)                                                                                  \
    ((tensor_type){THAW_FLOAT32, (int)COUNT_OF(((dim[]){__VA_ARGS__})), {__VA_ARGS__}})

/* The sizes must be numbers. */
value *any_weight(tensor_type t);

/* Some value of that shape, and one that broadcasts against it. */
value *any_value(tensor_type t);
value *any_operand(tensor_type t);

/* Bools that broadcast to that shape, and that no rounding can change. */
value *any_condition(tensor_type t);

/* `op` on the two, in either order. */
value *either_way(const op_def *op, value *a, value *b);

/* The axis, counted from either end. */
int64_t spell_axis(int axis, const value *x);

#endif
