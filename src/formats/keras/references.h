/* How a config names a tensor: as [layer, call, output]. Keras 2 writes a call's first argument in
 * that form, with the other arguments as a fourth item; Keras 3 writes {args, kwargs}, with the
 * three inside an object for each tensor. */
#ifndef THAW_FORMATS_KERAS_REFERENCES_H
#define THAW_FORMATS_KERAS_REFERENCES_H

#include "formats/keras/call.h"

typedef struct reference {
    json_object *json;
    const char *key; /* If it stands in a dictionary. */
} reference;

typedef VEC(reference) reference_list;

/* All that `json` holds, a dictionary's in the order of its keys. The caller frees the items. */
reference_list references_in(keras_importer *im, json_object *json);

enum { REFERENCE_CALL = 1, REFERENCE_OUTPUT = 2 };

const char *reference_layer(json_object *json);
size_t reference_number(json_object *json, size_t index);

#endif
