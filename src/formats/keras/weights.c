/* The weights that layers declare, and the datasets that become the model's weights. */
#include <string.h>

#include "formats/keras/binder.h"

void keras_declare(keras_layer *layer, const char *name, const char *group, bool is_learnt) {
    layer->slots[layer->slot_count++] = (keras_slot){name, group, is_learnt};
}

void keras_declare_bias(keras_layer *layer, const char *name, const char *group) {
    if (keras_setting(layer, "use_bias", true))
        keras_declare(layer, name, group, true);
}

void keras_declare_kernel_and_bias(keras_layer *layer) {
    keras_declare(layer, "kernel", "", true);
    keras_declare_bias(layer, "bias", "");
}

static thaw_status add_weight(const weight **out, binder *w, const hdf5_dataset *dataset,
                              const char *name, weight_role role) {
    thaw_model *m = w->im->model;
    if (!name)
        return arena_fail(&m->memory, w->err);
    if (name_table_get(&w->names, name, strlen(name)) != NAME_ABSENT)
        return FAIL(w->err, THAW_ERROR_MODEL, "%s: two weights are called \"%s\"",
                    dataset->weight.file->path, name);
    if (!name_table_put(&w->names, name, strlen(name), 0))
        return FAIL_MEMORY(w->err);
    weight named = dataset->weight;
    named.name = name;
    named.role = role;
    w->taken[dataset - w->datasets] = true;
    return model_add_weight(out, m, &named, w->err);
}

thaw_status binder_fill(binder *w, slot_place place, const hdf5_dataset *dataset) {
    TRY(hdf5_check(w->im->source->weights, dataset, w->err));
    const char *name =
        arena_printf(&w->im->model->memory, "%s/%s", place.layer->path, place.slot->name);
    return add_weight(&place.slot->weight, w, dataset, name, ROLE_WEIGHT);
}

weight_role keras_role_of(const char *path) {
    if (strncmp(path, "optimizer/", 10) == 0 || strncmp(path, "optimizer_weights/", 18) == 0 ||
        strstr(path, "/optimizer/vars/"))
        return ROLE_OPTIMIZER;
    return strncmp(path, "metrics", 7) == 0 && strstr(path, "/vars/") ? ROLE_METADATA : ROLE_WEIGHT;
}

void keras_note_misfit(keras_layer *layer) {
    if (!layer->problem)
        layer->problem = "the file's weights for it are not those of Keras's layer of that name";
}

/* What no known layer took keeps its path as its name. */
static thaw_status add_the_rest(binder *w, bool must_be_readable) {
    for (size_t i = 0; i < w->dataset_count; i++) {
        const hdf5_dataset *dataset = &w->datasets[i];
        const char *path = dataset->weight.name;
        const weight *added;
        if (must_be_readable)
            TRY(hdf5_check(w->im->source->weights, dataset, w->err));
        if (!w->taken[i] && !dataset->refusal)
            TRY(add_weight(&added, w, dataset, arena_strdup(&w->im->model->memory, path),
                           keras_role_of(path)));
    }
    return THAW_OK;
}

static thaw_status bind(binder *w, keras_layer *root) {
    w->datasets = hdf5_datasets(w->im->source->weights, &w->dataset_count);
    w->taken = arena_alloc(&w->im->memory, w->dataset_count + 1, sizeof *w->taken);
    if (!w->taken)
        return arena_fail(&w->im->memory, w->err);
    if (root && w->im->source->is_archive)
        TRY(binder_take_numbered(w, root));
    else if (root)
        TRY(binder_take_listed(w, root));
    return add_the_rest(w, !root);
}

thaw_status keras_bind_weights(keras_importer *im, keras_layer *root, thaw_error *err) {
    binder w = {.im = im, .err = err};
    thaw_status status = bind(&w, root);
    name_table_free(&w.names);
    return status;
}
