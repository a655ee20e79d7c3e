/* An .h5 file lists the weights of each outermost layer in order. */
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "formats/keras/binder.h"

typedef struct {
    binder *binder;
    keras_importer *im;
    thaw_error *err;
    VEC(slot_place) order; /* Of the outermost layer in hand. */
} listing;

enum { LEARNT = 1, FIXED = 2, BOTH = LEARNT | FIXED };

static bool list_slots(listing *l, keras_layer *layer, int wanted);

static bool list_own_and_parts(listing *l, keras_layer *layer, int wanted) {
    bool fits = true;
    for (size_t i = 0; fits && i < layer->slot_count; i++)
        if (wanted & (layer->slots[i].is_learnt ? LEARNT : FIXED))
            fits = VEC_PUSH(&l->order, (slot_place){layer, &layer->slots[i]});
    for (size_t i = 0; fits && i < layer->part_count; i++)
        fits = list_slots(l, &layer->parts[i], wanted);
    return fits;
}

/* Keras's `trainable_weights`, or its `non_trainable_weights`. False when out of memory. */
static bool list_slots(listing *l, keras_layer *layer, int wanted) {
    if (json_flag(layer->config, "trainable", true))
        return list_own_and_parts(l, layer, wanted);
    if (wanted == LEARNT)
        return true;
    if (l->im->source->version >= 3)
        return list_own_and_parts(l, layer, BOTH);
    return list_own_and_parts(l, layer, LEARNT) && list_own_and_parts(l, layer, FIXED);
}

/* The order rests on which layers were frozen, so the names serve as a check of it. */
static bool names_fit(const listing *l, hdf5_texts names) {
    bool fit = names.count == l->order.count;
    for (size_t i = 0; fit && l->im->source->version > 1 && i < names.count; i++) {
        const char *expected = path_leaf(l->order.items[i].slot->name);
        const char *stored = path_leaf(names.items[i]);
        /* Keras 3 calls a depthwise_kernel just kernel. */
        fit = strstr(stored, expected) || strcmp(stored, "kernel") == 0;
    }
    return fit;
}

static bool has_unknown_part(const keras_layer *layer) {
    bool found = !layer->kind;
    for (size_t i = 0; !found && i < layer->part_count; i++)
        found = has_unknown_part(&layer->parts[i]);
    return found;
}

static thaw_status bind_listed(listing *l, keras_layer *layer) {
    hdf5_file *h = l->im->source->weights;
    arena *memory = &l->im->memory;
    const char *group = arena_printf(memory, "model_weights/%s", layer->name);
    l->order.count = 0;
    if (!group || !list_slots(l, layer, LEARNT) || !list_slots(l, layer, FIXED))
        return arena_fail(memory, l->err);
    hdf5_texts names;
    TRY(hdf5_attribute(&names, h, group, "weight_names", l->err));
    if (!names_fit(l, names)) {
        if (!has_unknown_part(layer)) /* Otherwise that part is what to report. */
            keras_note_misfit(layer);
        return THAW_OK;
    }
    for (size_t i = 0; i < names.count; i++) {
        const char *path = arena_printf(memory, "%s/%.1024s", group, names.items[i]);
        if (!path)
            return arena_fail(memory, l->err);
        const hdf5_dataset *dataset = hdf5_find(h, path);
        if (!dataset)
            return FAIL(l->err, THAW_ERROR_MODEL, "%s: the weight \"%s\" is missing",
                        l->im->model->name, path);
        TRY(binder_fill(l->binder, l->order.items[i], dataset));
    }
    return THAW_OK;
}

thaw_status binder_take_listed(binder *w, keras_layer *root) {
    listing l = {w, w->im, w->err};
    thaw_status status = THAW_OK;
    for (size_t i = 0; status == THAW_OK && i < root->part_count; i++)
        status = bind_listed(&l, &root->parts[i]);
    free(l.order.items);
    return status;
}
