/* Which dataset is which weight of which layer. Neither layout of file goes by the weights' names.
 * Here a weight is called LAYER/NAME, as "dense/kernel". */
#ifndef THAW_FORMATS_KERAS_BINDER_H
#define THAW_FORMATS_KERAS_BINDER_H

#include "formats/keras/layer.h"

typedef struct slot_place {
    keras_layer *layer;
    keras_slot *slot;
} slot_place;

typedef struct binder {
    keras_importer *im;
    thaw_error *err;
    const hdf5_dataset *datasets;
    size_t dataset_count;
    bool *taken;
    name_table names; /* Of the model's weights. */
} binder;

/* ---- weights.c ---- */

/* Adds the dataset to the model, as the weight of that slot. */
thaw_status binder_fill(binder *w, slot_place place, const hdf5_dataset *dataset);

weight_role keras_role_of(const char *path);

/* Marks a layer whose weights in the file are not those that it declares. */
void keras_note_misfit(keras_layer *layer);

/* ---- weights_listed.c and weights_numbered.c ---- */

thaw_status binder_take_listed(binder *w, keras_layer *root);
thaw_status binder_take_numbered(binder *w, keras_layer *root);

#endif
