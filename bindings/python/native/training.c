/* Evaluating and training. */
#include "examples.h"
#include "functions.h"
#include "model.h"
#include "values.h"

#define OPTIONS thaw_evaluate_options
static const field evaluate_fields[] = {{CHOICE(loss, loss_names)}, {0}};
#undef OPTIONS

static PyObject *model_evaluate(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *data, *keywords;
    int reports;
    thaw_evaluate_options options = THAW_EVALUATE_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "OOOpO", &handle, &data, &keywords, &reports, &c.hooks) ||
        !options_from_python(&options, evaluate_fields, &c, keywords))
        return NULL;
    options.progress = reports ? call_on_progress : NULL;
    const thaw_examples *examples = handle_enter(data, &examples_kind, &c);
    thaw_session *session = examples ? model_enter_session(&c, handle) : NULL;
    thaw_evaluation *scores = NULL;
    bool ok =
        session && RUN(&c, thaw_session_evaluate(&scores, session, examples, &options, &c.error));
    PyObject *result = ok ? evaluation_to_python(scores) : NULL;
    thaw_evaluation_free(scores);
    return result;
}

static void free_trainer(void *trainer) {
    thaw_trainer_free(trainer);
}

static const handle_kind trainer_kind = {"trainer", free_trainer, SHARED_IN_TURN};

static const char *const optimizer_names[] = {
    [THAW_OPTIMIZER_SGD] = "sgd", [THAW_OPTIMIZER_ADAM] = "adam", [THAW_OPTIMIZER_ADAMW] = "adamw"};

#define OPTIONS thaw_compile_options
static const field compile_fields[] = {
    {NOT_NEGATIVE(weight_decay)},
    {NOT_NEGATIVE(clip_norm)},
    {NOT_NEGATIVE(dropout)},
    {CHOICE(task, task_names)},
    {CHOICE(loss, loss_names)},
    {CHOICE(optimizer, optimizer_names)},
    {POSITIVE(learning_rate)},
    {POSITIVE(epsilon)},
    {PLAIN(head)},
    {NAMES(freeze, freeze_count)},
    {CHOICE(precision, precision_names)},
    {PLAIN(seed)},
    {POSITIVE(max_tokens)},
    {POSITIVE(threads)},
    {0},
};
#undef OPTIONS

static PyObject *model_compile(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *keywords;
    thaw_compile_options options = THAW_COMPILE_OPTIONS_INIT;
    options.notice = call_on_notice;
    if (!PyArg_ParseTuple(args, "OOO", &handle, &keywords, &c.hooks) ||
        !options_from_python(&options, compile_fields, &c, keywords))
        return NULL;
    thaw_model *model = model_enter(&c, handle);
    thaw_trainer *trainer = NULL;
    bool ok = model && RUN(&c, thaw_model_compile(&trainer, model, &options, &c.error));
    return handle_take(ok, &trainer_kind, trainer);
}

static const char *const schedule_names[] = {
    [THAW_SCHEDULE_CONSTANT] = "constant", [THAW_SCHEDULE_LINEAR] = "linear"};

static bool read_opposite(void *options, const field *f, call *c, PyObject *value) {
    bool ok = read_bool(options, f, c, value), *flag = field_place(options, f->offset);
    *flag = !*flag;
    return ok;
}

#define OPTIONS thaw_fit_options
static const field fit_fields[] = {
    {NOT_NEGATIVE(warmup_steps)},
    {POSITIVE(epochs)},
    {POSITIVE(steps)},
    {POSITIVE(batch_size)},
    {POSITIVE(accumulate)},
    {CHOICE(schedule, schedule_names)},
    {"shuffle", offsetof(OPTIONS, keep_order), read_opposite},
    {CUSTOM(eval, read_examples)},
    {PLAIN(eval_split)},
    {PATH(checkpoint)},
    {POSITIVE(checkpoint_seconds)},
    {PLAIN(resume)},
    {PATH(logdir)},
    {0},
};
#undef OPTIONS

static PyObject *trainer_fit(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *data, *keywords;
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.callback = call_on_step;
    options.cancelled = call_on_poll;
    if (!PyArg_ParseTuple(args, "OOOO", &handle, &data, &keywords, &c.hooks) ||
        !options_from_python(&options, fit_fields, &c, keywords))
        return NULL;
    const thaw_examples *examples = handle_enter(data, &examples_kind, &c);
    thaw_trainer *trainer = examples ? handle_enter(handle, &trainer_kind, &c) : NULL;
    return none_if(trainer && RUN(&c, thaw_trainer_fit(trainer, examples, &options, &c.error)));
}

static PyObject *trainer_check_result(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *data, *keywords, *result;
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.cancelled = call_on_poll;
    if (!PyArg_ParseTuple(args, "OOOOO", &handle, &data, &keywords, &result, &c.hooks) ||
        !options_from_python(&options, fit_fields, &c, keywords))
        return NULL;
    const char *path = path_from_python(&c, result);
    const thaw_examples *examples = path ? handle_enter(data, &examples_kind, &c) : NULL;
    thaw_trainer *trainer = examples ? handle_enter(handle, &trainer_kind, &c) : NULL;
    return none_if(trainer &&
                   RUN(&c, thaw_trainer_check_result(trainer, examples, &options, path, &c.error)));
}

static PyObject *trainer_model(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle;
    if (!PyArg_ParseTuple(args, "OO", &handle, &c.hooks))
        return NULL;
    const thaw_trainer *trainer = handle_enter_paused(handle, &trainer_kind, &c);
    thaw_model *model = NULL;
    bool ok = trainer && RUN(&c, thaw_trainer_model(&model, trainer, &c.error));
    return take_model(ok, model);
}

static PyObject *trainer_save(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *out, *keywords;
    thaw_save_options options;
    if (!PyArg_ParseTuple(args, "OOOO", &handle, &out, &keywords, &c.hooks) ||
        !save_options_from_python(&options, &c, keywords))
        return NULL;
    const char *path = path_from_python(&c, out);
    const thaw_trainer *trainer = path ? handle_enter_paused(handle, &trainer_kind, &c) : NULL;
    return none_if(trainer && RUN(&c, thaw_trainer_save(trainer, path, &options, &c.error)));
}

PyMethodDef training_functions[] = {FUNCTION(model_evaluate),
                                    FUNCTION(model_compile),
                                    FUNCTION(trainer_fit),
                                    FUNCTION(trainer_check_result),
                                    FUNCTION(trainer_model),
                                    FUNCTION(trainer_save),
                                    {0}};
