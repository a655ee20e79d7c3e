#include "handle.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "errors.h"

typedef struct handle {
    PyObject base;
    const handle_kind *kind;
    void *object;
    const char *refusal; /* Why it cannot be used any more, or NULL. */
    unsigned forks;      /* When it was made. */
} handle;

/* On the heap, since Python ends a daemon thread in the middle of its call. */
typedef struct use {
    handle *handle;
    const void *user;
    pthread_t thread;
    bool paused;
    struct use *next;
} use;

static PyTypeObject *handle_type;
static use *uses;
static unsigned forks;

static bool is_parents_stream(const handle *h) {
    return h->kind->has_stream && h->forks != forks;
}

static bool is_of_this_thread(const use *u) {
    return pthread_equal(u->thread, pthread_self());
}

/* The latest use by this thread, or by any other. */
static const use *find_use(const handle *h, bool of_this_thread) {
    const use *u = uses;
    while (u && (u->handle != h || is_of_this_thread(u) != of_this_thread))
        u = u->next;
    return u;
}

/* It naps rather than blocks, so that Ctrl-C ends the wait. */
static bool wait_for_other_threads(const handle *h) {
    while (find_use(h, false)) {
        PyThreadState *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() != 0)
            return false;
    }
    return true;
}

static void free_object(handle *h) {
    if (h->object && !is_parents_stream(h))
        h->kind->free(h->object);
    h->object = NULL;
}

static PyObject *close_handle(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    handle *h = (handle *)self;
    if (find_use(h, true))
        return raise_state("the %s cannot be closed from inside one of its own calls",
                           h->kind->name);
    h->refusal = "is closed";
    if (!wait_for_other_threads(h))
        return NULL;
    free_object(h);
    Py_RETURN_NONE;
}

static PyObject *is_closed(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(((handle *)self)->refusal != NULL);
}

static void destroy(PyObject *self) {
    free_object((handle *)self);
    PyObject_Free(self);
    Py_DECREF(handle_type);
}

bool handle_add_type(PyObject *module) {
    static PyMethodDef methods[] = {
        {"close", close_handle, METH_NOARGS}, {"is_closed", is_closed, METH_NOARGS}, {0}};
    PyType_Slot slots[] = {{Py_tp_dealloc, (void *)destroy}, {Py_tp_methods, methods}, {0}};
    PyType_Spec spec = {"thaw._lib._native.Handle", sizeof(handle), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type && PyModule_AddType(module, handle_type) == 0;
}

PyObject *handle_create(const handle_kind *kind, void *object) {
    handle *h = (handle *)PyType_GenericAlloc(handle_type, 0);
    if (!h) {
        kind->free(object);
        return NULL;
    }
    h->kind = kind;
    h->object = object;
    h->forks = forks;
    return &h->base;
}

PyObject *handle_take(bool succeeded, const handle_kind *kind, void *object) {
    if (succeeded)
        return handle_create(kind, object);
    kind->free(object);
    return NULL;
}

void *handle_peek(PyObject *self, const handle_kind *kind) {
    const handle *h = (handle *)self;
    if (Py_TYPE(self) != handle_type || h->kind != kind)
        return PyErr_Format(PyExc_TypeError, "%R is no %s", self, kind->name);
    if (is_parents_stream(h))
        return raise_state("the %s belongs to the process that opened it", kind->name);
    return h->refusal ? raise_state("the %s %s", kind->name, h->refusal) : h->object;
}

static void *enter(PyObject *self, const handle_kind *kind, const void *user, bool if_paused) {
    handle *h = (handle *)self;
    if (!handle_peek(self, kind))
        return NULL;
    const use *own = find_use(h, true);
    if (own && own->user != user && kind->sharing != SHARED_FREELY && !(if_paused && own->paused))
        return raise_state("the %s cannot do that from inside one of its own calls", kind->name);
    if (kind->sharing == SHARED_IN_TURN && !(wait_for_other_threads(h) && handle_peek(self, kind)))
        return NULL;
    use *u = malloc(sizeof *u);
    if (!u)
        return PyErr_NoMemory();
    *u = (use){(handle *)Py_NewRef(self), user, pthread_self(), .next = uses};
    uses = u;
    return h->object;
}

void *handle_enter(PyObject *self, const handle_kind *kind, const void *user) {
    return enter(self, kind, user, false);
}

void *handle_enter_paused(PyObject *self, const handle_kind *kind, const void *user) {
    return enter(self, kind, user, true);
}

void handle_set_paused(const void *user, bool paused) {
    for (use *u = uses; u; u = u->next)
        if (u->user == user)
            u->paused = paused;
}

static void remove_use(use **link) {
    use *u = *link;
    *link = u->next;
    Py_DECREF(u->handle);
    free(u);
}

void handle_leave_all(const void *user) {
    for (use **link = &uses; *link;) {
        if ((*link)->user == user)
            remove_use(link);
        else
            link = &(*link)->next;
    }
}

void handle_after_fork(void) {
    forks++;
    for (use **link = &uses; *link;) {
        handle *h = (*link)->handle;
        if (is_of_this_thread(*link)) {
            link = &(*link)->next;
            continue;
        }
        if (h->kind->sharing != SHARED_FREELY) {
            h->object = NULL; /* Not even freeing it is safe. */
            h->refusal = "was in use by another thread when this process was forked; fork between "
                         "calls, or open it again";
        }
        remove_use(link);
    }
}
