/* Running a scenario once for each of its operations, with that operation failing.
 *
 * A scenario is a user's program, with its calls in CALL(). It starts in an empty folder, in which
 * all that it writes goes under out/, or if it may differ between runs under cache/. */
#ifndef THAW_TESTS_FAULTS_SWEEP_H
#define THAW_TESTS_FAULTS_SWEEP_H

#include "support/support.h"

/* Call this once, before any scenario's process is forked. `sample` is the most trials for each
 * kind of fault in a scenario, or 0 for all. */
void sweep_prepare(size_t sample);

/* And this in each such process. */
void sweep_start(const char *scenario);

/* Returns many times, each in a new process: once without a fault, and then once for each. The
 * process that called it reports, and exits with 0 if every trial passed. */
void sweep_from_here(void);

/* Ends a trial. Its results and its files must be those of the run without a fault, and it must
 * hold no more blocks or descriptors. */
_Noreturn void sweep_end_trial(void);

/* Adds to the results. */
void sweep_record(const void *data, size_t size);

/* The same for a string from the library, which it frees. */
void sweep_record_string(char *text);

/* What a call that fails may do to out/. */
typedef enum file_rule { FILES_UNTOUCHED, FILES_ADVANCE } file_rule;

void sweep_begin_call(file_rule rule);

/* Whether the call failed. If so, its error must be the fault's, and no fault is left. */
bool sweep_end_call(thaw_status status, const char *call);

#define FAILS(rule, call) (sweep_begin_call(rule), sweep_end_call((call), #call))

/* For a call that reports into `test_error`. If it fails, the same call must then succeed. */
#define CALL(call)                                                                                 \
    while (FAILS(FILES_UNTOUCHED, call)) {                                                         \
    }

#endif
