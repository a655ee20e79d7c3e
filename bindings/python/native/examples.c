#include "examples.h"

#include "functions.h"
#include "values.h"

static void free_examples(void *examples) {
    thaw_examples_free(examples);
}

const handle_kind examples_kind = {"set of examples", free_examples, SHARED_FREELY};

bool read_examples(void *options, const field *f, call *c, PyObject *value) {
    const thaw_examples **examples = field_place(options, f->offset);
    *examples = handle_enter(value, &examples_kind, c);
    return *examples != NULL;
}

#define OPTIONS thaw_examples_options
static const field file_fields[] = {{PLAIN(text_column)},
                                    {PLAIN(pair_column)},
                                    {PLAIN(label_column)},
                                    {POSITIVE(limit)},
                                    {PLAIN(for_evaluation)},
                                    {PLAIN(encoding)},
                                    {0}};
#undef OPTIONS

static PyObject *examples_read(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *source, *keywords;
    thaw_examples_options options = THAW_EXAMPLES_OPTIONS_INIT;
    options.notice = call_on_notice;
    options.cancelled = call_on_poll;
    if (!PyArg_ParseTuple(args, "OOO", &source, &keywords, &c.hooks) ||
        !options_from_python(&options, file_fields, &c, keywords))
        return NULL;
    const char *path = path_from_python(&c, source);
    thaw_examples *examples = NULL;
    bool ok = path && RUN(&c, thaw_examples_read(&examples, path, &options, &c.error));
    return handle_take(ok, &examples_kind, examples);
}

static PyObject *examples_create(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    CALL(c);
    thaw_examples *examples;
    bool ok = call_check(&c, thaw_examples_create(&examples, &c.error));
    return handle_take(ok, &examples_kind, examples);
}

static PyObject *examples_add_text(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given;
    const char *label;
    thaw_text text;
    if (!PyArg_ParseTuple(args, "OOs", &handle, &given, &label) || !text_from_python(&text, given))
        return NULL;
    thaw_examples *examples = handle_enter(handle, &examples_kind, &c);
    return none_if(examples &&
                   call_check(&c, thaw_examples_add_text(examples, &text, label, &c.error)));
}

static PyObject *examples_add_words(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given_words, *given_tags;
    if (!PyArg_ParseTuple(args, "OOO", &handle, &given_words, &given_tags))
        return NULL;
    size_t count, tag_count;
    const thaw_text *words = texts_from_python(&count, &c, given_words);
    const char **tags = words ? names_from_python(&tag_count, &c, given_tags) : NULL;
    if (tags && tag_count != count)
        return PyErr_Format(PyExc_ValueError, "%zu words have %zu tags", count, tag_count);
    thaw_examples *examples = tags ? handle_enter(handle, &examples_kind, &c) : NULL;
    return none_if(examples &&
                   call_check(&c, thaw_examples_add_words(examples, words, tags, count, &c.error)));
}

static PyObject *examples_add_tensors(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given_inputs, *given_targets;
    if (!PyArg_ParseTuple(args, "OOO", &handle, &given_inputs, &given_targets))
        return NULL;
    const thaw_tensors *inputs = tensors_from_python(&c, given_inputs);
    const thaw_tensors *targets = inputs ? tensors_from_python(&c, given_targets) : NULL;
    thaw_examples *examples = targets ? handle_enter(handle, &examples_kind, &c) : NULL;
    return none_if(examples &&
                   call_check(&c, thaw_examples_add_tensors(
                                      examples, inputs, thaw_tensors_at(targets, 0), &c.error)));
}

static PyObject *examples_count(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handle;
    if (!PyArg_ParseTuple(args, "O", &handle))
        return NULL;
    const thaw_examples *examples = handle_peek(handle, &examples_kind);
    return examples ? PyLong_FromSize_t(thaw_examples_count(examples)) : NULL;
}

PyMethodDef examples_functions[] = {FUNCTION(examples_read),
                                    FUNCTION(examples_create),
                                    FUNCTION(examples_add_text),
                                    FUNCTION(examples_add_words),
                                    FUNCTION(examples_add_tensors),
                                    FUNCTION(examples_count),
                                    {0}};
