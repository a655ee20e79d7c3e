/* A `.keras` file numbers its weights, in groups that are named after the layers' classes. */
#include <stdlib.h>
#include <string.h>

#include "formats/keras/binder.h"

typedef struct {
    binder *binder;
    keras_importer *im;
    thaw_error *err;
    name_table paths;  /* To datasets, as tidy_path() spells them. */
    name_table owners; /* From a layer's name to `bound`. */
    VEC(keras_layer *) bound;
    size_t unbound;  /* Datasets of layers that no slot has yet. */
    bool has_shared; /* There are more slots than such datasets. */
} numbering;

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

static thaw_status index_paths(numbering *n) {
    for (size_t i = 0; i < n->binder->dataset_count; i++) {
        char *path = arena_strdup(&n->im->memory, n->binder->datasets[i].weight.name);
        if (path)
            tidy_path(path);
        if (!path || !name_table_put(&n->paths, path, strlen(path), i))
            return arena_fail(&n->im->memory, n->err);
        n->unbound += strncmp(path, "layers/", 7) == 0 && keras_role_of(path) == ROLE_WEIGHT;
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

static thaw_status find_variable(const hdf5_dataset **out, numbering *n, const char *group,
                                 const char *inner, size_t number) {
    const char *path =
        arena_printf(&n->im->memory, "%s%s%s/vars/%zu", group, *inner ? "/" : "", inner, number);
    if (!path)
        return arena_fail(&n->im->memory, n->err);
    size_t index = name_table_get(&n->paths, path, strlen(path));
    *out = index == NAME_ABSENT ? NULL : &n->binder->datasets[index];
    return THAW_OK;
}

/* Sets `*found` if the file has any weight of the layer in that group. */
static thaw_status bind_variables(bool *found, numbering *n, keras_layer *layer,
                                  const char *group) {
    size_t number = 0;
    for (size_t i = 0; i < layer->slot_count; i++) {
        keras_slot *slot = &layer->slots[i];
        const hdf5_dataset *dataset = NULL, *next = NULL;
        TRY(find_variable(&dataset, n, group, slot->group, number++));
        TRY(find_variable(&next, n, group, slot->group, number));
        bool is_last = i + 1 == layer->slot_count || strcmp(slot[1].group, slot->group) != 0;
        number = is_last ? 0 : number;
        if (dataset)
            TRY(binder_fill(n->binder, (slot_place){layer, slot}, dataset));
        *found = *found || dataset;
        n->unbound -= dataset != NULL;
        if (is_last && next)
            keras_note_misfit(layer);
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
static const keras_layer *find_owner(const numbering *n, const keras_layer *layer) {
    size_t index = name_table_get(&n->owners, layer->name, strlen(layer->name));
    return n->has_shared && index < n->bound.count ? n->bound.items[index] : NULL;
}

/* With two owners of one name, there is no telling which a third layer means. */
static thaw_status note_owner(numbering *n, keras_layer *layer) {
    size_t size = strlen(layer->name);
    bool is_first = name_table_get(&n->owners, layer->name, size) == NAME_ABSENT;
    bool kept = name_table_put(&n->owners, layer->name, size, n->bound.count) &&
                VEC_PUSH(&n->bound, is_first ? layer : NULL);
    return kept ? THAW_OK : FAIL_MEMORY(n->err);
}

static thaw_status bind_group(bool *found, numbering *n, keras_layer *layer, const char *group);

/* `counts` has how many layers of each class came before this one in its model. */
static thaw_status bind_member(bool *found, numbering *n, keras_layer *layer,
                               const char *model_group, name_table *counts) {
    arena *memory = &n->im->memory;
    const keras_layer *owner = find_owner(n, layer);
    bool has_own = false;
    if (!owner || n->im->source->version >= 3) { /* Keras 2 does not count a layer again. */
        const char *class = snake_case(memory, layer->class_name);
        size_t earlier = class ? name_table_get(counts, class, strlen(class)) : 0;
        size_t number = earlier == NAME_ABSENT ? 0 : earlier + 1;
        if (!class || !name_table_put(counts, class, strlen(class), number))
            return arena_fail(memory, n->err);
        const char *group =
            number ? arena_printf(memory, "%slayers/%s_%zu", model_group, class, number)
                   : arena_printf(memory, "%slayers/%s", model_group, class);
        TRY(bind_group(&has_own, n, layer, group));
    }
    if (owner && !has_own)
        share_weights(layer, owner);
    *found = *found || has_own;
    return has_own ? note_owner(n, layer) : THAW_OK;
}

static thaw_status bind_group(bool *found, numbering *n, keras_layer *layer, const char *group) {
    arena *memory = &n->im->memory;
    const char *prefix = group ? arena_printf(memory, "%s%s", group, *group ? "/" : "") : NULL;
    if (!prefix)
        return arena_fail(memory, n->err);
    name_table counts = {0};
    thaw_status status = bind_variables(found, n, layer, group);
    for (size_t i = 0; status == THAW_OK && i < layer->part_count; i++) {
        keras_layer *part = &layer->parts[i];
        status = part->group
                     ? bind_group(found, n, part, arena_printf(memory, "%s%s", prefix, part->group))
                     : bind_member(found, n, part, prefix, &counts);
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

static thaw_status bind_numbered(numbering *n, keras_layer *root) {
    bool found = false, is_keras_3 = n->im->source->version >= 3;
    TRY(index_paths(n));
    n->has_shared = is_keras_3 || count_slots(root) > n->unbound;
    TRY(bind_group(&found, n, root, ""));
    if (is_keras_3 || !n->has_shared || n->unbound == 0)
        return THAW_OK;
    return FAIL(n->err, THAW_ERROR_UNSUPPORTED,
                "%s: it is not clear which layers its weights belong to; save it as .h5",
                n->im->model->name);
}

thaw_status binder_take_numbered(binder *w, keras_layer *root) {
    numbering n = {w, w->im, w->err};
    thaw_status status = bind_numbered(&n, root);
    name_table_free(&n.paths);
    name_table_free(&n.owners);
    free(n.bound.items);
    return status;
}
