#include "formats/keras/keras.h"

#include "formats/keras/call.h"

static thaw_status import(keras_importer *im, const char *path, thaw_error *err) {
    thaw_model *m = im->model;
    if (!im->source->config) {
        m->format = "Keras weights";
        TRY(keras_bind_weights(im, NULL, err));
        if (m->weights.count == 0)
            return FAIL(err, THAW_ERROR_MODEL, "%s is an HDF5 file with no model and no weights",
                        path);
        return THAW_OK;
    }
    keras_layer root;
    m->format = im->source->is_archive ? "Keras model" : "Keras model in HDF5";
    TRY(error_at(keras_read_layers(&root, im, err), err, path));
    TRY(keras_bind_weights(im, &root, err));
    keras_build_model(im, &root);
    TRY(error_at(im->b.status, err, path));
    return keras_read_training(im, &root, err);
}

thaw_status keras_import(thaw_model *m, const char *path, const reporter *to, thaw_error *err) {
    enum { LEAST_BUDGET = 1 << 16 };
    keras_source source;
    thaw_status status = keras_source_open(&source, m, path, err);
    keras_importer im = {.model = m,
                         .source = &source,
                         .reporter = to,
                         .memory = {.meter = m->meter},
                         .budget = LEAST_BUDGET + 2 * source.config_size};
    builder_start(&im.b, &m->graph, &m->memory, err);
    if (status == THAW_OK)
        status = import(&im, path, err);
    builder_finish(&im.b);
    arena_free(&im.memory);
    keras_source_close(&source);
    return status;
}
