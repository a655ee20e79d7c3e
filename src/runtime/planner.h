/* Deciding which values share a buffer. The choice is made once, on symbolic sizes; a buffer then
 * grows to the largest value it has held, so a new input size costs no new plan, and a warm run
 * allocates nothing. */
#ifndef THAW_RUNTIME_PLANNER_H
#define THAW_RUNTIME_PLANNER_H

#include "runtime/program.h"

/* Fills in `buffer_of` and `buffer_count`, from the steps. */
thaw_status planner_assign_buffers(routine *planned, thaw_error *err);

/* The size of a value for these symbols, or 0 if they do not settle it. */
size_t planner_bytes(const value *v, const int64_t symbols[MAX_SYMBOLS]);

#endif
