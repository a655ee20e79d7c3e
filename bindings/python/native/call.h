/* One call from Python into the library: what it borrows, the GIL, and the way back for callbacks.
 *
 * The first exception that a callback or a signal handler raises stays set in the thread. It
 * cancels the work, silences all later callbacks, and is what the call raises. */
#ifndef THAW_PYTHON_CALL_H
#define THAW_PYTHON_CALL_H

#include <Python.h>
#include <thaw/thaw.h>

typedef struct call {
    PyObject *hooks; /* A thaw._hooks.Hooks, if the library is given any callback. */
    PyObject *kept;  /* A list of what must last as long as the call. */
    PyThreadState *thread;
    bool raised, polls, cancelled;
    double next_poll;
    thaw_error error;
} call;

/* Declares a call, which gives back its handles and all that it keeps when it leaves its scope. */
#define CALL(name) call name __attribute__((cleanup(call_end))) = {0}
void call_end(call *c);

/* Takes over a new reference, and returns it borrowed. NULL passes through. */
PyObject *call_keep(call *c, PyObject *object);

/* Zeroed memory that lasts as long as the call. */
void *call_alloc(call *c, size_t count, size_t size);

/* Evaluates `work`, a thaw_status, without the GIL. False means that an exception is set, which a
 * callback may have raised though the work succeeded: its output must be freed either way. */
#define RUN(c, work) (call_release(c) && call_resume(c, work))
bool call_release(call *c);
bool call_resume(call *c, thaw_status status);

/* For quick work, done with the GIL. */
bool call_check(const call *c, thaw_status status);

/* The library's callbacks. They find the call by their thread, and ignore `user`. */
void call_on_notice(void *user, const char *message);
bool call_on_progress(void *user, const char *what, uint64_t done, uint64_t total);
bool call_on_poll(void *user);
void call_on_trace(void *user, const thaw_trace_event *event);
bool call_on_step(void *user, const thaw_fit_event *event);

#endif
