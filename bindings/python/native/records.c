/* TFRecord files. */
#include "functions.h"
#include "handle.h"
#include "options.h"
#include "values.h"

static void free_reader(void *records) {
    thaw_records_free(records);
}

static void free_writer(void *writer) {
    thaw_record_writer_free(writer);
}

static const handle_kind reader_kind = {"reader", free_reader, SHARED_IN_TURN, true};
static const handle_kind writer_kind = {"writer", free_writer, SHARED_IN_TURN, true};

static PyObject *reader_open(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *source;
    const char *path = PyArg_ParseTuple(args, "O", &source) ? path_from_python(&c, source) : NULL;
    thaw_records *records = NULL;
    bool ok = path && RUN(&c, thaw_records_open(&records, path, &c.error));
    return handle_take(ok, &reader_kind, records);
}

static PyObject *reader_next(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle;
    if (!PyArg_ParseTuple(args, "O", &handle))
        return NULL;
    thaw_records *records = handle_enter(handle, &reader_kind, &c);
    thaw_tensors *features = NULL;
    bool ok = records && RUN(&c, thaw_records_next(&features, records, &c.error));
    PyObject *result = ok && features ? tensors_to_python(features) : none_if(ok);
    thaw_tensors_free(features);
    return result;
}

static const char *const compression_names[] = {[THAW_COMPRESSION_NONE] = "none",
                                                [THAW_COMPRESSION_GZIP] = "gzip",
                                                [THAW_COMPRESSION_ZLIB] = "zlib"};

#define OPTIONS thaw_records_options
static const field writer_fields[] = {
    {CHOICE(compression, compression_names)}, {PLAIN(replace)}, {0}};
#undef OPTIONS

static PyObject *writer_open(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *out, *keywords;
    thaw_records_options options = THAW_RECORDS_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "OO", &out, &keywords) ||
        !options_from_python(&options, writer_fields, &c, keywords))
        return NULL;
    const char *path = path_from_python(&c, out);
    thaw_record_writer *writer = NULL;
    bool ok = path && RUN(&c, thaw_record_writer_open(&writer, path, &options, &c.error));
    return handle_take(ok, &writer_kind, writer);
}

static PyObject *writer_add(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given;
    if (!PyArg_ParseTuple(args, "OO", &handle, &given))
        return NULL;
    const thaw_tensors *features = tensors_from_python(&c, given);
    thaw_record_writer *writer = features ? handle_enter(handle, &writer_kind, &c) : NULL;
    return none_if(writer && RUN(&c, thaw_record_writer_add(writer, features, &c.error)));
}

static PyObject *writer_finish(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle;
    if (!PyArg_ParseTuple(args, "O", &handle))
        return NULL;
    thaw_record_writer *writer = handle_enter(handle, &writer_kind, &c);
    return none_if(writer && RUN(&c, thaw_record_writer_finish(writer, &c.error)));
}

PyMethodDef records_functions[] = {FUNCTION(reader_open),   FUNCTION(reader_next),
                                   FUNCTION(writer_open),   FUNCTION(writer_add),
                                   FUNCTION(writer_finish), {0}};
