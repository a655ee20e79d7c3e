/* Running a model, and tokenizing. */
#include "functions.h"
#include "handle.h"
#include "model.h"
#include "options.h"
#include "values.h"

static PyObject *model_prepare(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle;
    if (!PyArg_ParseTuple(args, "OO", &handle, &c.hooks))
        return NULL;
    thaw_session *session = model_enter_session(&c, handle);
    return none_if(session && RUN(&c, thaw_session_prepare(session, &c.error)));
}

static PyObject *model_run(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given, *wanted;
    const char *signature;
    if (!PyArg_ParseTuple(args, "OzOOO", &handle, &signature, &given, &wanted, &c.hooks))
        return NULL;
    size_t count;
    const char **names = names_from_python(&count, &c, wanted);
    const thaw_tensors *inputs = names ? tensors_from_python(&c, given) : NULL;
    thaw_session *session = inputs ? model_enter_session(&c, handle) : NULL;
    thaw_tensors *outputs = NULL;
    bool ok =
        session &&
        RUN(&c, signature ? thaw_session_run_signature(&outputs, session, signature, inputs, names,
                                                       count, &c.error)
                          : thaw_session_run(&outputs, session, inputs, names, count, &c.error));
    PyObject *result = ok ? tensors_to_python(outputs) : NULL;
    thaw_tensors_free(outputs);
    return result;
}

static PyObject *finding_to_python(const thaw_finding *f) {
    Py_ssize_t bytes = (Py_ssize_t)(f->vector_size * sizeof *f->vector);
    return Py_BuildValue("(NfkkN)", text_to_python(f->label), (double)f->score, f->start, f->end,
                         f->vector ? PyByteArray_FromStringAndSize((const char *)f->vector, bytes)
                                   : Py_NewRef(Py_None));
}

static PyObject *row_to_python(const thaw_predictions *predictions, size_t row) {
    size_t count = thaw_predictions_count(predictions, row);
    PyObject *findings = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; findings && i < count; i++)
        list_put(&findings, i, finding_to_python(thaw_predictions_at(predictions, row, i)));
    const thaw_coverage *coverage = thaw_predictions_coverage(predictions, row);
    return Py_BuildValue("(Nkk)", findings, coverage->tokens_read, coverage->tokens_cut);
}

static PyObject *predictions_to_python(const thaw_predictions *predictions, size_t count) {
    PyObject *rows = PyList_New((Py_ssize_t)count);
    for (size_t row = 0; rows && row < count; row++)
        list_put(&rows, row, row_to_python(predictions, row));
    return Py_BuildValue("(sN)", task_names[thaw_predictions_task(predictions)], rows);
}

static PyObject *model_predict(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given;
    if (!PyArg_ParseTuple(args, "OOO", &handle, &given, &c.hooks))
        return NULL;
    size_t count;
    const thaw_text *texts = texts_from_python(&count, &c, given);
    thaw_session *session = texts ? model_enter_session(&c, handle) : NULL;
    thaw_predictions *found = NULL;
    bool ok = session && RUN(&c, thaw_session_predict(&found, session, texts, count, &c.error));
    PyObject *result = ok ? predictions_to_python(found, count) : NULL;
    thaw_predictions_free(found);
    return result;
}

/* ---- Tokenizing ---- */

static void free_tokenizer(void *tokenizer) {
    thaw_tokenizer_free(tokenizer);
}

static const handle_kind tokenizer_kind = {"tokenizer", free_tokenizer, SHARED_FREELY};

static PyObject *tokenizer_open(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *source, *keywords;
    thaw_open_options options;
    if (!PyArg_ParseTuple(args, "OOO", &source, &keywords, &c.hooks) ||
        !open_options_from_python(&options, &c, keywords))
        return NULL;
    const char *name = path_from_python(&c, source);
    thaw_tokenizer *tokenizer = NULL;
    bool ok = name && RUN(&c, thaw_tokenizer_open(&tokenizer, name, &options, &c.error));
    return handle_take(ok, &tokenizer_kind, tokenizer);
}

static PyObject *tokens_to_python(const thaw_tokens *tokens) {
    PyObject *list = PyList_New((Py_ssize_t)thaw_tokens_count(tokens));
    for (size_t i = 0; list && i < thaw_tokens_count(tokens); i++) {
        const thaw_token *t = thaw_tokens_at(tokens, i);
        list_put(
            &list, i,
            Py_BuildValue("(Niikk)", text_to_python(t->text), t->id, t->segment, t->start, t->end));
    }
    return list;
}

static PyObject *tokenize(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *given;
    thaw_text text;
    if (!PyArg_ParseTuple(args, "OO", &handle, &given) || !text_from_python(&text, given))
        return NULL;
    const thaw_tokenizer *tokenizer = handle_enter(handle, &tokenizer_kind, &c);
    thaw_tokens *tokens = NULL;
    bool ok = tokenizer && RUN(&c, thaw_tokenize(&tokens, tokenizer, &text, &c.error));
    PyObject *result = ok ? tokens_to_python(tokens) : NULL;
    thaw_tokens_free(tokens);
    return result;
}

PyMethodDef inference_functions[] = {FUNCTION(model_prepare), FUNCTION(model_run),
                                     FUNCTION(model_predict), FUNCTION(tokenizer_open),
                                     FUNCTION(tokenize),      {0}};
