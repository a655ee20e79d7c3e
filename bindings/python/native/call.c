#include "call.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "errors.h"
#include "handle.h"
#include "values.h"

/* Only a thread with the GIL can learn of a signal, and beside a busy thread it takes 5 ms to get.
 * So polls are rare, and rarer where they are slow, to take about a fiftieth of the time at most.
 */
#define SHORTEST_POLL_SECONDS 0.05
#define LONGEST_POLL_SECONDS 0.25
#define WORK_PER_POLL 50

/* Set whenever this thread goes into the library, since a callback may have made other calls. */
static _Thread_local call *current;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void call_end(call *c) {
    Py_XDECREF(c->kept); /* First, since some of it refers to the handles' objects. */
    handle_leave_all(c);
}

PyObject *call_keep(call *c, PyObject *object) {
    if (object && !c->kept)
        c->kept = PyList_New(0);
    bool is_kept = object && c->kept && PyList_Append(c->kept, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
}

void *call_alloc(call *c, size_t count, size_t size) {
    if (count >= (size_t)PY_SSIZE_T_MAX / size)
        return PyErr_NoMemory();
    size_t bytes = (count + 1) * size;
    PyObject *block = call_keep(c, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes));
    return block ? memset(PyByteArray_AsString(block), 0, bytes) : NULL;
}

static void leave_python(call *c) {
    current = c;
    c->thread = PyEval_SaveThread();
}

bool call_release(call *c) {
    PyObject *polls = c->hooks ? PyObject_GetAttrString(c->hooks, "polls") : Py_NewRef(Py_False);
    if (!polls)
        return false;
    c->polls = polls == Py_True;
    Py_DECREF(polls);
    c->next_poll = seconds() + SHORTEST_POLL_SECONDS;
    leave_python(c);
    return true;
}

bool call_resume(call *c, thaw_status status) {
    PyEval_RestoreThread(c->thread);
    current = NULL;
    return !c->raised && call_check(c, status);
}

bool call_check(const call *c, thaw_status status) {
    if (status != THAW_OK)
        raise_error(&c->error);
    return status == THAW_OK;
}

/* The call, with the GIL held; or NULL if Python is to hear no more of it. */
static call *begin_callback(void) {
    call *c = current;
    if (c->raised)
        return NULL;
    PyEval_RestoreThread(c->thread);
    return c;
}

/* Takes over what a hook returned, which is True to stop. Returns whether to go on. */
static bool end_callback(call *c, PyObject *stops) {
    c->raised = !stops;
    c->cancelled |= !stops || stops == Py_True;
    Py_XDECREF(stops);
    leave_python(c);
    return !c->cancelled;
}

void call_on_notice(void *Py_UNUSED(user), const char *message) {
    call *c = begin_callback();
    if (c)
        end_callback(c, PyObject_CallMethod(c->hooks, "on_notice", "N", text_to_python(message)));
}

bool call_on_progress(void *Py_UNUSED(user), const char *what, uint64_t done, uint64_t total) {
    call *c = begin_callback();
    return c && end_callback(c, PyObject_CallMethod(c->hooks, "on_progress", "Nkk",
                                                    text_to_python(what), done, total));
}

bool call_on_poll(void *Py_UNUSED(user)) {
    call *c = current;
    if (c->cancelled || !c->polls)
        return c->cancelled;
    double asked = seconds();
    if (asked < c->next_poll)
        return false;
    PyEval_RestoreThread(c->thread);
    end_callback(c, PyErr_CheckSignals() ? NULL : PyObject_CallMethod(c->hooks, "on_poll", NULL));
    double now = seconds(), fair = (now - asked) * WORK_PER_POLL;
    c->next_poll = now + fmin(fmax(fair, SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS);
    return c->cancelled;
}

void call_on_trace(void *Py_UNUSED(user), const thaw_trace_event *e) {
    call *c = begin_callback();
    if (c)
        end_callback(c, PyObject_CallMethod(
                            c->hooks, "on_trace", "((NssNddOd))", text_to_python(e->name), e->op,
                            thaw_dtype_name(e->dtype), shape_to_python(e->shape, e->rank), e->min,
                            e->max, e->finite ? Py_True : Py_False, e->seconds));
}

static PyObject *report_step(call *c, const thaw_fit_event *e) {
    PyObject *evaluation = e->evaluation ? evaluation_to_python(e->evaluation) : Py_NewRef(Py_None);
    if (!evaluation)
        return NULL;
    return PyObject_CallMethod(c->hooks, "on_step", "(kkkkOddddkkd)N", e->step, e->steps, e->epoch,
                               e->epochs, e->ends_epoch ? Py_True : Py_False, e->loss,
                               e->epoch_loss, e->learning_rate, e->gradient_norm, e->examples,
                               e->tokens, e->seconds, evaluation);
}

bool call_on_step(void *Py_UNUSED(user), const thaw_fit_event *event) {
    call *c = begin_callback();
    if (!c)
        return false;
    handle_set_paused(c, true);
    PyObject *stops = report_step(c, event);
    handle_set_paused(c, false);
    return end_callback(c, stops);
}
