/* A graph made ready to run: its steps, where its constants are, and which buffer each value uses.
 * It serves inputs of any size that fit its symbols, and never changes. */
#ifndef THAW_RUNTIME_PROGRAM_H
#define THAW_RUNTIME_PROGRAM_H

#include "runtime/weight_store.h"

/* Where a step or an output finds a tensor: in the store if `held` is set, else by the value's id.
 */
typedef struct operand {
    const value *value;
    const held_weight *held;
} operand;

typedef struct step {
    const node *node;
    operand *operands;
    struct routine *parts; /* One for each of the node's subgraphs. */
} step;

#define NO_BUFFER SIZE_MAX

/* One graph or subgraph. It counts its values and its buffers from 0, and in a run they follow
 * those of the routine around it, as on a stack. A step with subgraphs first takes a spare buffer
 * for each of its outputs. */
typedef struct routine {
    const graph *graph;
    step *steps;
    size_t step_count;
    operand *outputs;
    size_t *buffer_of; /* By value id. Values that are never alive together share a buffer. */
    size_t buffer_count;
} routine;

typedef struct program {
    graph graph;
    routine main;
    held_list weights;
    size_t value_count, buffer_count; /* The most that are on the stack at once. */
    size_t most_inputs, most_outputs; /* Of any step. */
} program;

/* Takes over `g`, a graph made by the passes, even on failure. */
thaw_status program_create(program **out, graph *g, weight_store *store, thaw_error *err);
void program_free(program *p);

/* Sets `sizes[buffer]` to the bytes that each buffer needs for these values of the symbols. A value
 * whose size depends on more than that is left out. */
void program_buffer_sizes(size_t *sizes, const program *p, const int64_t symbols[MAX_SYMBOLS]);

/* The working memory that its layers and attention will ask for, as far as the symbols tell. */
size_t program_scratch_bytes(const program *p, compute on, const int64_t symbols[MAX_SYMBOLS]);

#endif
