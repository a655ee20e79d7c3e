#include "model.h"

#include <stdlib.h>

#include "functions.h"
#include "handle.h"
#include "options.h"
#include "values.h"

typedef struct seat {
    thaw_session *session;
    bool taken;
    thaw_session_stats stats; /* As of its last call, since the session's own may be changing. */
    struct seat *next;
} seat;

typedef struct shared_model {
    thaw_model *model;
    thaw_session_options options;
    seat *seats;
    thaw_session_stats of_freed_seats;
} shared_model;

static void free_model(void *object) {
    shared_model *m = object;
    for (seat *s = m->seats, *next; s; s = next) {
        next = s->next;
        thaw_session_free(s->session);
        free(s);
    }
    thaw_model_free(m->model);
    free(m);
}

static const handle_kind model_kind = {"model", free_model, SHARED_BY_THREADS};

PyObject *take_model(bool succeeded, thaw_model *model) {
    shared_model *m = succeeded ? malloc(sizeof *m) : NULL;
    if (!m) {
        thaw_model_free(model);
        return succeeded ? PyErr_NoMemory() : NULL;
    }
    *m = (shared_model){model, THAW_SESSION_OPTIONS_INIT};
    m->options.notice = call_on_notice;
    m->options.cancelled = call_on_poll;
    return handle_create(&model_kind, m);
}

thaw_model *model_enter(call *c, PyObject *handle) {
    shared_model *m = handle_enter(handle, &model_kind, c);
    return m ? m->model : NULL;
}

/* ---- Sessions ---- */

static void leave_seat(void *object) {
    seat *s = object;
    s->stats = *thaw_session_get_stats(s->session);
    s->taken = false;
}

static seat *add_seat(call *c, shared_model *m) {
    seat *s = calloc(1, sizeof *s);
    if (!s) {
        PyErr_NoMemory();
        return NULL;
    }
    if (!call_check(c, thaw_session_create(&s->session, m->model, &m->options, &c->error))) {
        free(s);
        return NULL;
    }
    leave_seat(s);
    s->next = m->seats;
    m->seats = s;
    return s;
}

static seat *free_seat(call *c, shared_model *m) {
    for (seat *s = m->seats; s; s = s->next)
        if (!s->taken)
            return s;
    return add_seat(c, m);
}

thaw_session *model_enter_session(call *c, PyObject *handle) {
    static const handle_kind ticket = {"seat", leave_seat};
    shared_model *m = handle_enter(handle, &model_kind, c);
    seat *s = m ? free_seat(c, m) : NULL;
    if (!s)
        return NULL;
    s->taken = true;
    return call_keep(c, handle_create(&ticket, s)) ? s->session : NULL;
}

#define OPTIONS thaw_session_options
static const field session_fields[] = {{POSITIVE(threads)}, {0}};
#undef OPTIONS

/* Before the model's first call. */
static PyObject *model_configure(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *keywords;
    int traces;
    if (!PyArg_ParseTuple(args, "OOp", &handle, &keywords, &traces))
        return NULL;
    shared_model *m = handle_enter(handle, &model_kind, &c);
    if (!m || !options_from_python(&m->options, session_fields, &c, keywords))
        return NULL;
    m->options.trace = traces ? call_on_trace : NULL;
    Py_RETURN_NONE;
}

static void add_stats(thaw_session_stats *sum, const thaw_session_stats *more) {
    sum->kernels = more->kernels;
    sum->precision = more->precision;
    sum->threads = more->threads;
    sum->compile_seconds += more->compile_seconds;
    sum->load_seconds += more->load_seconds;
    sum->tokenize_seconds += more->tokenize_seconds;
    sum->compute_seconds += more->compute_seconds;
    sum->decode_seconds += more->decode_seconds;
    sum->texts += more->texts;
    sum->tokens += more->tokens;
}

/* Returns how many there were. */
static PyObject *model_free_idle_sessions(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handle;
    shared_model *m =
        PyArg_ParseTuple(args, "O", &handle) ? handle_peek(handle, &model_kind) : NULL;
    if (!m)
        return NULL;
    long count = 0;
    for (seat **link = &m->seats; *link;) {
        seat *s = *link;
        if (s->taken) {
            link = &s->next;
            continue;
        }
        *link = s->next;
        add_stats(&m->of_freed_seats, &s->stats);
        thaw_session_free(s->session);
        free(s);
        count++;
    }
    return PyLong_FromLong(count);
}

static PyObject *model_stats(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle;
    shared_model *m =
        PyArg_ParseTuple(args, "O", &handle) ? handle_peek(handle, &model_kind) : NULL;
    if (!m || !(m->seats || add_seat(&c, m)))
        return NULL;
    thaw_session_stats sum = m->of_freed_seats;
    for (const seat *s = m->seats; s; s = s->next)
        add_stats(&sum, &s->stats);
    return Py_BuildValue("(ssidddddkk)", sum.kernels, sum.precision, sum.threads,
                         sum.compile_seconds, sum.load_seconds, sum.tokenize_seconds,
                         sum.compute_seconds, sum.decode_seconds, sum.texts, sum.tokens);
}

static PyObject *model_memory(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handle;
    shared_model *m =
        PyArg_ParseTuple(args, "O", &handle) ? handle_peek(handle, &model_kind) : NULL;
    if (!m)
        return NULL;
    return Py_BuildValue("(kkkk)", thaw_model_memory(m->model, THAW_MEMORY_GRAPH),
                         thaw_model_memory(m->model, THAW_MEMORY_WEIGHTS),
                         thaw_model_memory(m->model, THAW_MEMORY_BUFFERS),
                         thaw_model_memory(m->model, THAW_MEMORY_RESULTS));
}

/* ---- Opening ---- */

static const char *const pooling_names[] = {[THAW_POOLING_MEAN] = "mean",
                                            [THAW_POOLING_CLS] = "cls",
                                            [THAW_POOLING_MAX] = "max",
                                            [THAW_POOLING_NONE] = "none"};
static const char *const casing_names[] = {
    [THAW_CASING_LOWER] = "lower", [THAW_CASING_KEEP] = "keep"};

#define OPTIONS thaw_open_options
static const field open_fields[] = {
    {PATH(vocab)},
    {PATH(labels)},
    {PLAIN(ids_input)},
    {PLAIN(mask_input)},
    {PLAIN(segments_input)},
    {NAMES(outputs, output_count)},
    {CHOICE(task, task_names)},
    {CHOICE(pooling, pooling_names)},
    {CHOICE(casing, casing_names)},
    {POSITIVE(max_tokens)},
    {POSITIVE(max_memory)},
    {PLAIN(signature)},
    {PLAIN(tags)},
    {PATH(base)},
    {CHOICE(precision, precision_names)},
    {PATH(weights)},
    {PATH(repository)},
    {PLAIN(vocab_encoding)},
    {PLAIN(labels_encoding)},
    {0},
};
#undef OPTIONS

bool open_options_from_python(thaw_open_options *out, call *c, PyObject *keywords) {
    *out = (thaw_open_options)THAW_OPEN_OPTIONS_INIT;
    out->notice = call_on_notice;
    out->progress = call_on_progress;
    out->cancelled = call_on_poll;
    return options_from_python(out, open_fields, c, keywords);
}

static PyObject *model_open(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *source, *keywords;
    thaw_open_options options;
    if (!PyArg_ParseTuple(args, "OOO", &source, &keywords, &c.hooks) ||
        !open_options_from_python(&options, &c, keywords))
        return NULL;
    const char *name = path_from_python(&c, source);
    thaw_model *model = NULL;
    bool ok = name && RUN(&c, thaw_model_open(&model, name, &options, &c.error));
    return take_model(ok, model);
}

static PyObject *archive_unpack(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *archive, *under;
    if (!PyArg_ParseTuple(args, "OOO", &archive, &under, &c.hooks))
        return NULL;
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.cancelled = call_on_poll;
    const char *path = path_from_python(&c, archive);
    const char *folder = path ? path_from_python(&c, under) : NULL;
    char *name = NULL;
    bool ok = folder && RUN(&c, thaw_archive_unpack(&name, path, folder, &options, &c.error));
    PyObject *result = ok ? PyUnicode_DecodeFSDefault(name) : NULL;
    thaw_string_free(name);
    return result;
}

/* ---- Describing ---- */

#define OPTIONS thaw_inspect_options
static const field inspect_fields[] = {
    {PLAIN(checksums)}, {POSITIVE(batch)}, {POSITIVE(tokens)}, {PLAIN(dot)}, {0}};
#undef OPTIONS

static PyObject *model_inspect(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *keywords;
    thaw_inspect_options options = THAW_INSPECT_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "OO", &handle, &keywords) ||
        !options_from_python(&options, inspect_fields, &c, keywords))
        return NULL;
    const thaw_model *model = model_enter(&c, handle);
    char *text = NULL;
    bool ok = model && RUN(&c, thaw_model_inspect(&text, model, &options, &c.error));
    return take_string(ok, text);
}

static PyObject *model_diff(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *first, *second;
    if (!PyArg_ParseTuple(args, "OO", &first, &second))
        return NULL;
    const thaw_model *a = model_enter(&c, first), *b = a ? model_enter(&c, second) : NULL;
    char *json = NULL;
    bool ok = b && RUN(&c, thaw_model_diff(&json, a, b, &c.error));
    return take_string(ok, json);
}

/* ---- Writing ---- */

static const char *const format_names[] = {[THAW_FORMAT_THAW] = "thaw",
                                           [THAW_FORMAT_SAFETENSORS] = "safetensors",
                                           [THAW_FORMAT_CHECKPOINT] = "checkpoint",
                                           [THAW_FORMAT_SAVED_MODEL] = "saved-model"};

#define OPTIONS thaw_save_options
static const field save_fields[] = {{PLAIN(replace)}, {CHOICE(format, format_names)}, {0}};
#undef OPTIONS

bool save_options_from_python(thaw_save_options *out, call *c, PyObject *keywords) {
    *out = (thaw_save_options)THAW_SAVE_OPTIONS_INIT;
    out->notice = call_on_notice;
    out->cancelled = call_on_poll;
    return options_from_python(out, save_fields, c, keywords);
}

static PyObject *model_save(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *out, *keywords;
    thaw_save_options options;
    if (!PyArg_ParseTuple(args, "OOOO", &handle, &out, &keywords, &c.hooks) ||
        !save_options_from_python(&options, &c, keywords))
        return NULL;
    const char *path = path_from_python(&c, out);
    const thaw_model *model = path ? model_enter(&c, handle) : NULL;
    return none_if(model && RUN(&c, thaw_model_save(model, path, &options, &c.error)));
}

#define OPTIONS thaw_strip_options
static const field strip_fields[] = {{NAMES(keep, keep_count)}, {NAMES(drop, drop_count)},
                                     {PLAIN(dry_run)},          {PLAIN(replace)},
                                     {PATH(repository)},        {0}};
#undef OPTIONS

static PyObject *strip(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *from, *to, *keywords;
    thaw_strip_options options = THAW_STRIP_OPTIONS_INIT;
    options.cancelled = call_on_poll;
    if (!PyArg_ParseTuple(args, "OOOO", &from, &to, &keywords, &c.hooks) ||
        !options_from_python(&options, strip_fields, &c, keywords))
        return NULL;
    const char *source = path_from_python(&c, from);
    const char *out = source && to != Py_None ? path_from_python(&c, to) : NULL;
    char *json = NULL;
    bool ok = !PyErr_Occurred() && RUN(&c, thaw_strip(&json, source, out, &options, &c.error));
    return take_string(ok, json);
}

PyMethodDef model_functions[] = {FUNCTION(model_open),
                                 FUNCTION(model_configure),
                                 FUNCTION(model_stats),
                                 FUNCTION(model_memory),
                                 FUNCTION(model_inspect),
                                 FUNCTION(model_diff),
                                 FUNCTION(model_save),
                                 FUNCTION(strip),
                                 FUNCTION(archive_unpack),
                                 FUNCTION(model_free_idle_sessions),
                                 {0}};
