/* Which dataset is which weight of which layer. Neither layout goes by the weights' names: an .h5
 * file lists those of each outermost layer in order, and a `.keras` file numbers them, in groups
 * that are named after the layers' classes. Here a weight is called LAYER/NAME, as "dense/kernel".
 */
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "formats/keras/layer.h"

typedef struct {
    keras_layer *layer;
    keras_slot *slot;
} slot_place;

typedef struct {
    keras_importer *im;
    thaw_error *err;
    const hdf5_dataset *datasets;
    size_t dataset_count;
    bool *taken;
    name_table names;  /* Of the model's weights. */
    name_table paths;  /* To datasets, as tidy_path() spells them. */
    name_table owners; /* From a layer's name to `bound`. */
    VEC(keras_layer *) bound;
    size_t unbound;        /* Datasets of layers that no slot has yet. */
    bool has_shared;       /* There are more slots than such datasets. */
    VEC(slot_place) order; /* Of the outermost layer in hand. */
} binder;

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

static thaw_status fill(binder *w, slot_place place, const hdf5_dataset *dataset) {
    TRY(hdf5_check(w->im->source->weights, dataset, w->err));
    const char *name =
        arena_printf(&w->im->model->memory, "%s/%s", place.layer->path, place.slot->name);
    return add_weight(&place.slot->weight, w, dataset, name, ROLE_WEIGHT);
}

static weight_role role_of(const char *path) {
    if (strncmp(path, "optimizer/", 10) == 0 || strncmp(path, "optimizer_weights/", 18) == 0 ||
        strstr(path, "/optimizer/vars/"))
        return ROLE_OPTIMIZER;
    return strncmp(path, "metrics", 7) == 0 && strstr(path, "/vars/") ? ROLE_METADATA : ROLE_WEIGHT;
}

static void note_misfit(keras_layer *layer) {
    if (!layer->problem)
        layer->problem = "the file's weights for it are not those of Keras's layer of that name";
}

/* ---- .h5 files ---- */

enum { LEARNT = 1, FIXED = 2, BOTH = LEARNT | FIXED };

static bool list_slots(binder *w, keras_layer *layer, int wanted);

static bool list_own_and_parts(binder *w, keras_layer *layer, int wanted) {
    bool fits = true;
    for (size_t i = 0; fits && i < layer->slot_count; i++)
        if (wanted & (layer->slots[i].is_learnt ? LEARNT : FIXED))
            fits = VEC_PUSH(&w->order, (slot_place){layer, &layer->slots[i]});
    for (size_t i = 0; fits && i < layer->part_count; i++)
        fits = list_slots(w, &layer->parts[i], wanted);
    return fits;
}

/* Keras's `trainable_weights`, or its `non_trainable_weights`. False when out of memory. */
static bool list_slots(binder *w, keras_layer *layer, int wanted) {
    if (json_flag(layer->config, "trainable", true))
        return list_own_and_parts(w, layer, wanted);
    if (wanted == LEARNT)
        return true;
    if (w->im->source->version >= 3)
        return list_own_and_parts(w, layer, BOTH);
    return list_own_and_parts(w, layer, LEARNT) && list_own_and_parts(w, layer, FIXED);
}

/* The order rests on which layers were frozen, so the names serve as a check of it. */
static bool names_fit(const binder *w, hdf5_texts names) {
    bool fit = names.count == w->order.count;
    for (size_t i = 0; fit && w->im->source->version > 1 && i < names.count; i++) {
        const char *expected = path_leaf(w->order.items[i].slot->name);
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

static thaw_status bind_listed(binder *w, keras_layer *layer) {
    hdf5_file *h = w->im->source->weights;
    arena *memory = &w->im->memory;
    const char *group = arena_printf(memory, "model_weights/%s", layer->name);
    w->order.count = 0;
    if (!group || !list_slots(w, layer, LEARNT) || !list_slots(w, layer, FIXED))
        return arena_fail(memory, w->err);
    hdf5_texts names;
    TRY(hdf5_attribute(&names, h, group, "weight_names", w->err));
    if (!names_fit(w, names)) {
        if (!has_unknown_part(layer)) /* Otherwise that part is what to report. */
            note_misfit(layer);
        return THAW_OK;
    }
    for (size_t i = 0; i < names.count; i++) {
        const char *path = arena_printf(memory, "%s/%.1024s", group, names.items[i]);
        if (!path)
            return arena_fail(memory, w->err);
        const hdf5_dataset *dataset = hdf5_find(h, path);
        if (!dataset)
            return FAIL(w->err, THAW_ERROR_MODEL, "%s: the weight \"%s\" is missing",
                        w->im->model->name, path);
        TRY(fill(w, w->order.items[i], dataset));
    }
    return THAW_OK;
}

/* ---- `.keras` files ---- */

/* Groups are named after Python attributes, which versions spell differently; and some versions
 * joined them with backslashes on Windows. */
static void tidy_path(char *path) {
    static const char old_layers[] = "layer_checkpoint_dependencies";
    char *to = path;
    for (const char *from = path; *from;) {
        from += *from == '_';
        size_t length = strcspn(from, "/\\");
        bool is_old = length == strlen(old_layers) && memcmp(from, old_layers, length) == 0;
        size_t kept = is_old ? strlen("layers") : length;
        memmove(to, is_old ? "layers" : from, kept);
        to += kept;
        from += length;
        if (*from) {
            from++;
            *to++ = '/';
        }
    }
    *to = '\0';
}

static thaw_status index_paths(binder *w) {
    for (size_t i = 0; i < w->dataset_count; i++) {
        char *path = arena_strdup(&w->im->memory, w->datasets[i].weight.name);
        if (path)
            tidy_path(path);
        if (!path || !name_table_put(&w->paths, path, strlen(path), i))
            return arena_fail(&w->im->memory, w->err);
        w->unbound += strncmp(path, "layers/", 7) == 0 && role_of(path) == ROLE_WEIGHT;
    }
    return THAW_OK;
}

static bool is_small(unsigned char c) {
    return c >= 'a' && c <= 'z';
}

/* As Keras does it: Conv2DTranspose is conv2d_transpose, and PReLU is p_re_lu. */
static char *snake_case(arena *memory, const char *name) {
    char *snake = arena_alloc(memory, 2 * strlen(name) + 1, 1), *to = snake;
    for (const unsigned char *at = (const unsigned char *)name; snake && *at; at++) {
        bool is_capital = *at >= 'A' && *at <= 'Z';
        if (is_capital && to > snake && (is_small(at[-1]) || is_small(at[1])))
            *to++ = '_';
        *to++ = (char)(is_capital ? *at - 'A' + 'a' : *at);
    }
    return snake;
}

static thaw_status find_variable(const hdf5_dataset **out, binder *w, const char *group,
                                 const char *inner, size_t number) {
    const char *path =
        arena_printf(&w->im->memory, "%s%s%s/vars/%zu", group, *inner ? "/" : "", inner, number);
    if (!path)
        return arena_fail(&w->im->memory, w->err);
    size_t index = name_table_get(&w->paths, path, strlen(path));
    *out = index == NAME_ABSENT ? NULL : &w->datasets[index];
    return THAW_OK;
}

/* Sets `*found` if the file has any weight of the layer in that group. */
static thaw_status bind_variables(bool *found, binder *w, keras_layer *layer, const char *group) {
    size_t number = 0;
    for (size_t i = 0; i < layer->slot_count; i++) {
        keras_slot *slot = &layer->slots[i];
        const hdf5_dataset *dataset = NULL, *next = NULL;
        TRY(find_variable(&dataset, w, group, slot->group, number++));
        TRY(find_variable(&next, w, group, slot->group, number));
        bool is_last = i + 1 == layer->slot_count || strcmp(slot[1].group, slot->group) != 0;
        number = is_last ? 0 : number;
        if (dataset)
            TRY(fill(w, (slot_place){layer, slot}, dataset));
        *found = *found || dataset;
        w->unbound -= dataset != NULL;
        if (is_last && next)
            note_misfit(layer);
    }
    return THAW_OK;
}

static void share_weights(keras_layer *layer, const keras_layer *owner) {
    if (layer->kind != owner->kind || layer->slot_count != owner->slot_count ||
        layer->part_count != owner->part_count)
        return;
    memcpy(layer->slots, owner->slots, sizeof layer->slots);
    layer->problem = layer->problem ? layer->problem : owner->problem;
    for (size_t i = 0; i < layer->part_count; i++)
        share_weights(&layer->parts[i], &owner->parts[i]);
}

/* A layer that several models use is stored once, where it is met first, and only its name says
 * that it is the same. */
static const keras_layer *find_owner(const binder *w, const keras_layer *layer) {
    size_t index = name_table_get(&w->owners, layer->name, strlen(layer->name));
    return index == NAME_ABSENT || !w->has_shared ? NULL : w->bound.items[index];
}

/* With two owners of one name, there is no telling which a third layer means. */
static thaw_status note_owner(binder *w, keras_layer *layer) {
    size_t size = strlen(layer->name);
    bool is_first = name_table_get(&w->owners, layer->name, size) == NAME_ABSENT;
    bool kept = name_table_put(&w->owners, layer->name, size, w->bound.count) &&
                VEC_PUSH(&w->bound, is_first ? layer : NULL);
    return kept ? THAW_OK : FAIL_MEMORY(w->err);
}

static thaw_status bind_group(bool *found, binder *w, keras_layer *layer, const char *group);

/* `counts` has how many layers of each class came before this one in its model. */
static thaw_status bind_member(bool *found, binder *w, keras_layer *layer, const char *model_group,
                               name_table *counts) {
    arena *memory = &w->im->memory;
    const keras_layer *owner = find_owner(w, layer);
    bool has_own = false;
    if (!owner || w->im->source->version >= 3) { /* Keras 2 does not count a layer again. */
        const char *class = snake_case(memory, layer->class_name);
        size_t earlier = class ? name_table_get(counts, class, strlen(class)) : 0;
        size_t number = earlier == NAME_ABSENT ? 0 : earlier + 1;
        if (!class || !name_table_put(counts, class, strlen(class), number))
            return arena_fail(memory, w->err);
        const char *group =
            number ? arena_printf(memory, "%slayers/%s_%zu", model_group, class, number)
                   : arena_printf(memory, "%slayers/%s", model_group, class);
        TRY(bind_group(&has_own, w, layer, group));
    }
    if (owner && !has_own)
        share_weights(layer, owner);
    *found = *found || has_own;
    return has_own ? note_owner(w, layer) : THAW_OK;
}

static thaw_status bind_group(bool *found, binder *w, keras_layer *layer, const char *group) {
    arena *memory = &w->im->memory;
    const char *prefix = group ? arena_printf(memory, "%s%s", group, *group ? "/" : "") : NULL;
    if (!prefix)
        return arena_fail(memory, w->err);
    name_table counts = {0};
    thaw_status status = bind_variables(found, w, layer, group);
    for (size_t i = 0; status == THAW_OK && i < layer->part_count; i++) {
        keras_layer *part = &layer->parts[i];
        status = part->group
                     ? bind_group(found, w, part, arena_printf(memory, "%s%s", prefix, part->group))
                     : bind_member(found, w, part, prefix, &counts);
    }
    name_table_free(&counts);
    return status;
}

static size_t count_slots(const keras_layer *layer) {
    size_t count = layer->slot_count;
    for (size_t i = 0; i < layer->part_count; i++)
        count += count_slots(&layer->parts[i]);
    return count;
}

static thaw_status bind_numbered(binder *w, keras_layer *root) {
    bool found = false, is_keras_3 = w->im->source->version >= 3;
    TRY(index_paths(w));
    w->has_shared = is_keras_3 || count_slots(root) > w->unbound;
    TRY(bind_group(&found, w, root, ""));
    if (is_keras_3 || !w->has_shared || w->unbound == 0)
        return THAW_OK;
    return FAIL(w->err, THAW_ERROR_UNSUPPORTED,
                "%s: it is not clear which layers its weights belong to; save it as .h5",
                w->im->model->name);
}

/* ---- Both ---- */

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
                           role_of(path)));
    }
    return THAW_OK;
}

static thaw_status bind(binder *w, keras_layer *root) {
    w->datasets = hdf5_datasets(w->im->source->weights, &w->dataset_count);
    w->taken = arena_alloc(&w->im->memory, w->dataset_count + 1, sizeof *w->taken);
    if (!w->taken)
        return arena_fail(&w->im->memory, w->err);
    if (root && w->im->source->is_archive)
        TRY(bind_numbered(w, root));
    else
        for (size_t i = 0; root && i < root->part_count; i++)
            TRY(bind_listed(w, &root->parts[i]));
    return add_the_rest(w, !root);
}

thaw_status keras_bind_weights(keras_importer *im, keras_layer *root, thaw_error *err) {
    binder w = {.im = im, .err = err};
    thaw_status status = bind(&w, root);
    name_table_free(&w.names);
    name_table_free(&w.paths);
    name_table_free(&w.owners);
    free(w.bound.items);
    free(w.order.items);
    return status;
}
