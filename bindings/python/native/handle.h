/* Python objects that own one of the library's, and the record of which calls are using them.
 *
 * 1. Only a thread that holds the GIL reads or changes any of this.
 * 2. An object is freed only when no call uses it: by close(), which waits, or with its handle.
 * 3. A thread never waits for itself. What would need that is an exception. */
#ifndef THAW_PYTHON_HANDLE_H
#define THAW_PYTHON_HANDLE_H

#include <Python.h>
#include <stdbool.h>

typedef enum sharing {
    SHARED_FREELY,
    SHARED_BY_THREADS, /* But not with its own callbacks, nor a child forked in mid-call. */
    SHARED_IN_TURN
} sharing;

typedef struct handle_kind {
    const char *name;
    void (*free)(void *object);
    sharing sharing;
    bool has_stream; /* Whose position a forked child would share with its parent. */
} handle_kind;

bool handle_add_type(PyObject *module);

/* Takes over `object`, even on failure. */
PyObject *handle_create(const handle_kind *kind, void *object);

/* The same for what a call gave, which is freed unless the call `succeeded`. */
PyObject *handle_take(bool succeeded, const handle_kind *kind, void *object);

/* The object, for as long as the GIL is held and no Python runs; or NULL, with an exception. */
void *handle_peek(PyObject *self, const handle_kind *kind);

/* The same, until handle_leave_all(user). It waits for its turn if the kind needs that. */
void *handle_enter(PyObject *self, const handle_kind *kind, const void *user);

/* As handle_enter(), but also from a callback of a user that has paused. */
void *handle_enter_paused(PyObject *self, const handle_kind *kind, const void *user);

void handle_set_paused(const void *user, bool paused);
void handle_leave_all(const void *user);

/* For the child of a fork. It gives up the parent's streams, and whatever another thread was using,
 * which may be locked or half changed. */
void handle_after_fork(void);

#endif
