/* Running programs. An executor holds one caller's buffers, and keeps them from run to run. */
#ifndef THAW_RUNTIME_EXECUTOR_H
#define THAW_RUNTIME_EXECUTOR_H

#include <thaw/session.h>

#include "base/reporter.h"
#include "runtime/program.h"

typedef struct run_buffer {
    void *data;
    size_t size;
    bool apart; /* It has outgrown its part of the block, and has memory of its own. */
} run_buffer;

/* Set `on`, `workspace.meter` and any of the next three; the rest starts as zeros. */
typedef struct executor {
    compute on;
    op_workspace workspace;
    const reporter *reporter; /* Polled before each op. */
    thaw_trace_fn trace;      /* It is passed the reporter's `user`. */
    bool limits_growth;       /* Refuses a tensor out of all proportion to inputs and weights. */

    int64_t symbols[MAX_SYMBOLS];
    size_t loop_turns, most_elements;
    VEC(tensor) tensors; /* By value id, for each routine that is running. */
    VEC(run_buffer) buffers;
    VEC(size_t) buffer_sizes;
    char *block; /* The buffers lie side by side in it, so that they can share huge pages. */
    size_t block_size, block_need;

    /* For the step in hand: */
    VEC(const tensor *) in;
    VEC(const tensor_type *) in_types;
    VEC(tensor_type) types;
} executor;

/* The bytes that buffers of these sizes take in all. */
size_t executor_block_bytes(const size_t *sizes, size_t count);

/* Takes the inputs of the next run, one for each of the program's and of its type, and gives the
 * bytes of buffers that the run will add. The elements must stay until the outputs have been read.
 */
thaw_status executor_bind(size_t *need, executor *e, const program *p, const tensor *inputs,
                          thaw_error *err);

/* Runs the program that was just bound. Its weights must be loaded. */
thaw_status executor_run(executor *e, const program *p, thaw_error *err);

/* Valid until the next executor_bind(). */
const tensor *executor_output(const executor *e, const program *p, size_t index);

void executor_free(executor *e);

#endif
