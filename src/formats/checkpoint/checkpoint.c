#include "formats/checkpoint/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "formats/checkpoint/object_graph.h"
#include "formats/checkpoint/reader.h"
#include "formats/tensorflow/messages.h"

checkpoint_tensor *checkpoint_lookup(const checkpoint *c, const char *key, size_t size) {
    size_t at = name_table_get(&c->by_key, key, size);
    return at == NAME_ABSENT ? NULL : &c->tensors.items[at];
}

const weight *checkpoint_find(const checkpoint *c, const char *key) {
    const checkpoint_tensor *t = checkpoint_lookup(c, key, strlen(key));
    return t ? t->listed : NULL;
}

thaw_status checkpoint_add(checkpoint *c, const checkpoint_tensor *t, thaw_error *err) {
    const char *key = t->elements.name;
    if (!*key || checkpoint_lookup(c, key, strlen(key)))
        return FAIL(err, THAW_ERROR_MODEL, "the name \"%s\" is empty or used twice", key);
    if (!VEC_PUSH(&c->tensors, *t) ||
        !name_table_put(&c->by_key, key, strlen(key), c->tensors.count - 1))
        return FAIL_MEMORY(err);
    return THAW_OK;
}

bool checkpoint_read_type(weight *w, uint64_t data_type, proto_cursor shape_message) {
    tensor_type type = {.dtype = tf_dtype(data_type)};
    w->dtype = type.dtype;
    return type.dtype != THAW_DTYPE_UNKNOWN && tf_read_shape(&type, shape_message) &&
           type_to_shape(&w->shape, &type);
}

static thaw_status read_into(checkpoint *c, thaw_model *m, const char *prefix, thaw_error *err) {
    path_buffer index;
    TRY(path_format(index, err, "%s.index", prefix));
    bool is_single = !path_is_file(index) && path_is_file(prefix);
    TRY((is_single ? single_file_read : bundle_read)(c, m, prefix, err));
    for (size_t i = 0; i < c->tensors.count; i++) {
        weight *w = &c->tensors.items[i].elements;
        w->role = checkpoint_role_by_name(c, w->name, &w->shape);
    }
    TRY(error_at(roles_from_objects(c, m->meter, err), err, prefix));
    for (size_t i = 0; i < c->tensors.count; i++) {
        checkpoint_tensor *t = &c->tensors.items[i];
        if (t->is_partial && t->elements.role != ROLE_OPTIMIZER)
            return FAIL(err, THAW_ERROR_MODEL,
                        "%s: the slices of tensor \"%s\" overlap or leave gaps, so the checkpoint "
                        "is incomplete",
                        prefix, t->elements.name);
        if (!t->opaque && !t->is_partial)
            TRY(model_add_weight(&t->listed, m, &t->elements, err));
    }
    return THAW_OK;
}

thaw_status checkpoint_open(checkpoint **out, thaw_model *m, const char *prefix, thaw_error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out)
        return FAIL_MEMORY(err);
    thaw_status status = read_into(*out, m, prefix, err);
    if (status != THAW_OK) {
        checkpoint_free(*out);
        *out = NULL;
    }
    return status;
}

void checkpoint_free(checkpoint *c) {
    if (!c)
        return;
    free(c->tensors.items);
    name_table_free(&c->by_key);
    free(c);
}
