/* Building a model from layers. */
#include "examples.h"
#include "functions.h"
#include "model.h"
#include "values.h"

static void free_layers(void *layers) {
    thaw_sequential_free(layers);
}

static const handle_kind layers_kind = {"Sequential", free_layers, SHARED_IN_TURN};

static PyObject *sequential_create(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    CALL(c);
    thaw_sequential *layers;
    bool ok = call_check(&c, thaw_sequential_create(&layers, &c.error));
    return handle_take(ok, &layers_kind, layers);
}

/* The classes of thaw/layers.py. */
static const char *const kind_names[] = {
    [THAW_LAYER_ENCODER] = "Encoder",
    [THAW_LAYER_DENSE] = "Dense",
    [THAW_LAYER_FLATTEN] = "Flatten",
    [THAW_LAYER_DROPOUT] = "Dropout",
    [THAW_LAYER_ACTIVATION] = "Activation",
    [THAW_LAYER_EMBEDDING] = "Embedding",
    [THAW_LAYER_CONV_1D] = "Conv1D",
    [THAW_LAYER_CONV_2D] = "Conv2D",
    [THAW_LAYER_MAX_POOLING_1D] = "MaxPooling1D",
    [THAW_LAYER_MAX_POOLING_2D] = "MaxPooling2D",
    [THAW_LAYER_AVERAGE_POOLING_1D] = "AveragePooling1D",
    [THAW_LAYER_AVERAGE_POOLING_2D] = "AveragePooling2D",
    [THAW_LAYER_GLOBAL_MAX_POOLING_1D] = "GlobalMaxPooling1D",
    [THAW_LAYER_GLOBAL_MAX_POOLING_2D] = "GlobalMaxPooling2D",
    [THAW_LAYER_GLOBAL_AVERAGE_POOLING_1D] = "GlobalAveragePooling1D",
    [THAW_LAYER_GLOBAL_AVERAGE_POOLING_2D] = "GlobalAveragePooling2D",
    [THAW_LAYER_BATCH_NORMALIZATION] = "BatchNormalization",
    [THAW_LAYER_LAYER_NORMALIZATION] = "LayerNormalization",
    [THAW_LAYER_RESCALING] = "Rescaling",
};

static bool read_sizes(void *layer, const field *f, call *Py_UNUSED(c), PyObject *value) {
    int *sizes = field_place(layer, f->offset);
    return PyArg_ParseTuple(value, "i|i:sizes", &sizes[0], &sizes[1]);
}

static bool read_encoder(void *layer, const field *Py_UNUSED(f), call *c, PyObject *value) {
    thaw_model *encoder = model_enter(c, value);
    ((thaw_layer *)layer)->encoder = encoder;
    return encoder != NULL;
}

#define OPTIONS thaw_layer
static const field layer_fields[] = {
    {CHOICE(kind, kind_names)},
    {PLAIN(name)},
    {POSITIVE(units)},
    {PLAIN(activation)},
    {PLAIN(no_bias)},
    {POSITIVE(vocabulary)},
    {CUSTOM(window, read_sizes)},
    {CUSTOM(strides, read_sizes)},
    {PLAIN(same_padding)},
    {PLAIN(rate)},
    {POSITIVE(epsilon)},
    {POSITIVE(momentum)},
    {PLAIN(scale)},
    {PLAIN(offset)},
    {CUSTOM(encoder, read_encoder)},
    {PLAIN(per_token)},
    {0},
};
#undef OPTIONS

static PyObject *sequential_add(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *keywords;
    thaw_layer layer = THAW_LAYER_INIT;
    if (!PyArg_ParseTuple(args, "OO", &handle, &keywords) ||
        !options_from_python(&layer, layer_fields, &c, keywords))
        return NULL;
    thaw_sequential *layers = handle_enter(handle, &layers_kind, &c);
    return none_if(layers && RUN(&c, thaw_sequential_add(layers, &layer, &c.error)));
}

static bool read_shape(void *options, const field *Py_UNUSED(f), call *c, PyObject *value) {
    thaw_build_options *build = options;
    build->input_shape = shape_from_python(&build->input_rank, c, value);
    return build->input_shape != NULL;
}

#define OPTIONS thaw_build_options
static const field build_fields[] = {{CUSTOM(input_shape, read_shape)},
                                     {CUSTOM(examples, read_examples)},
                                     {PLAIN(seed)},
                                     {POSITIVE(max_memory)},
                                     {0}};
#undef OPTIONS

static PyObject *sequential_build(PyObject *Py_UNUSED(module), PyObject *args) {
    CALL(c);
    PyObject *handle, *keywords;
    thaw_build_options options = THAW_BUILD_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "OO", &handle, &keywords) ||
        !options_from_python(&options, build_fields, &c, keywords))
        return NULL;
    const thaw_sequential *layers = handle_enter(handle, &layers_kind, &c);
    thaw_model *model = NULL;
    bool ok = layers && RUN(&c, thaw_sequential_build(&model, layers, &options, &c.error));
    return take_model(ok, model);
}

PyMethodDef sequential_functions[] = {
    FUNCTION(sequential_create), FUNCTION(sequential_add), FUNCTION(sequential_build), {0}};
