/* Finding weights by name, and keeping count of which the model asks for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "formats/bert/importer.h"

/* How many bytes of names go into a message. */
enum { MISSING_ROOM = 1400, UNUSED_ROOM = 100 };

/* Longer than any name in a bert_names. */
enum { LONGEST_NAME = 100 };

/* The place of a key that the names of several variables end in. */
#define AMBIGUOUS (NAME_ABSENT - 1)

void bert_start(bert_importer *im, thaw_model *m, const reporter *to, thaw_error *err) {
    *im = (bert_importer){.model = m, .reporter = to};
    builder_start(&im->b, &m->graph, &m->memory, err);
}

void bert_finish(bert_importer *im) {
    builder_finish(&im->b);
    free(im->weights.items);
    name_table_free(&im->places);
    buffer_free(&im->missing.text);
}

/* Makes `key` lead to the weight that was added last. */
static thaw_status add_key(bert_importer *im, const char *key, thaw_error *err) {
    size_t size = strlen(key);
    bool is_new = name_table_get(&im->places, key, size) == NAME_ABSENT;
    return name_table_put(&im->places, key, size, is_new ? im->weights.count - 1 : AMBIGUOUS)
               ? THAW_OK
               : FAIL_MEMORY(err);
}

thaw_status bert_add(bert_importer *im, const weight *w, const char *key, thaw_error *err) {
    if (!VEC_PUSH(&im->weights, (bert_weight){w, key}))
        return FAIL_MEMORY(err);
    return add_key(im, key, err);
}

/* transformers writes PyTorch's "layer.0" as "layer_._0", and its "cls" as "mlm___cls". */
static void respell(char *name, char separator) {
    char *out = name;
    for (const char *in = name; *in && *in != ':'; out++) {
        bool is_wide = strncmp(in, "_._", 3) == 0 || strncmp(in, "___", 3) == 0;
        *out = (char)(is_wide || *in == '/' ? separator : *in);
        in += is_wide ? 3 : 1;
    }
    *out = '\0';
}

thaw_status bert_add_variable(bert_importer *im, const weight *w, const char *name,
                              thaw_error *err) {
    char separator = im->names.dialect->separator[0];
    char *key = arena_strdup(&im->model->memory, name);
    if (!key)
        return arena_fail(&im->model->memory, err);
    respell(key, separator);
    TRY(bert_add(im, w, key, err));
    size_t size = strlen(key);
    for (const char *c = key + size - size_min(size, LONGEST_NAME); *c; c++)
        if (*c == separator)
            TRY(add_key(im, c + 1, err));
    return THAW_OK;
}

const char *bert_keep_name(bert_importer *im, const char *name) {
    if (!name)
        builder_fail_memory(&im->b);
    return name ? name : "";
}

const char *bert_module(bert_importer *im, const char *name) {
    return name ? BERT_NAME(im, "%s%s", im->names.scope, name) : NULL;
}

const char *bert_layer_module(bert_importer *im, int64_t layer, const char *name) {
    const bert_names *n = &im->names;
    return BERT_NAME(im, "%s%s%" PRId64 "%s%s", n->scope, n->layer, layer, n->dialect->separator,
                     name);
}

static const char *spell(path_buffer out, const bert_dialect *d, const char *module,
                         const char *part) {
    const char *separator = *module && *part ? d->separator : "";
    return path_format(out, NULL, "%s%s%s", module, separator, part) == THAW_OK ? out : "";
}

bert_weight *bert_find(bert_importer *im, const char *module, bert_part part) {
    const bert_dialect *d = im->names.dialect;
    for (size_t i = 0; module && i < BERT_SPELLINGS && d->parts[part][i]; i++) {
        path_buffer room;
        const char *key = spell(room, d, module, d->parts[part][i]);
        size_t place = name_table_get(&im->places, key, strlen(key));
        if (place == AMBIGUOUS)
            builder_fail(&im->b, THAW_ERROR_UNSUPPORTED,
                         "%s: more than one tensor is a \"%s\"; save the one model by itself",
                         im->model->name, key);
        else if (place != NAME_ABSENT)
            return &im->weights.items[place];
    }
    return NULL;
}

bool bert_is_kernel(const bert_weight *w) {
    size_t size = w ? strlen(w->key) : 0, ending = strlen("kernel");
    return size >= ending && strcmp(w->key + size - ending, "kernel") == 0;
}

static void list_name(name_list *list, size_t room, const char *name) {
    list->count++;
    if (list->text.size < room)
        buffer_printf(&list->text, "%s%.200s", list->shown++ ? ", " : "", name);
}

static const char *finish_list(name_list *list) {
    if (list->shown < list->count)
        buffer_printf(&list->text, " and %zu more", list->count - list->shown);
    return list->text.failed ? "(out of memory)" : list->text.data;
}

static bool fits(const shape *stored, const shape *wanted, int64_t heads) {
    for (int axis = 0; stored->rank == wanted->rank + 1 && axis < wanted->rank; axis++) {
        shape split = {stored->rank};
        for (int i = 0; i < wanted->rank; i++)
            split.dims[i + (i >= axis)] = wanted->dims[i] / (i == axis ? heads : 1);
        split.dims[axis] = heads;
        if (wanted->dims[axis] % heads == 0 && shape_equal(stored, &split))
            return true;
    }
    return shape_equal(stored, wanted);
}

static value *note_missing(bert_importer *im, const char *module, bert_part part) {
    const bert_dialect *d = im->names.dialect;
    path_buffer room;
    /* Past a failure of another kind the walk is no guide to what the model needs. */
    if (im->b.status == THAW_OK || im->missing.count > 0)
        list_name(&im->missing, MISSING_ROOM, spell(room, d, module, d->parts[part][0]));
    return builder_fail(&im->b, THAW_ERROR_MODEL, "weights are missing");
}

value *bert_constant(bert_importer *im, const char *module, bert_part part, shape wanted) {
    builder *b = &im->b;
    bert_weight *found = bert_find(im, module, part);
    if (!found)
        return note_missing(im, module, part);
    const weight *w = found->stored;
    const char *place = w->file ? w->file->path : im->model->name;
    found->expected = true;
    if (!dtype_is_float(w->dtype))
        return builder_fail(b, THAW_ERROR_UNSUPPORTED,
                            "%s: tensor \"%s\" is %s, and thaw reads no quantized weights; use the "
                            "original model",
                            place, w->name, dtype_name(w->dtype));
    if (!fits(&w->shape, &wanted, im->config.sizes[BERT_HEADS]))
        return builder_fail(b, THAW_ERROR_MODEL,
                            "%s: tensor \"%s\" has the shape %s, but the config calls for %s; the "
                            "two are not of one model",
                            place, w->name, shape_text(&w->shape).text, shape_text(&wanted).text);
    if (!found->constant) {
        tensor_type type = type_of_shape(THAW_FLOAT32, &wanted);
        value *v = build_op(b, &op_constant, ATTRS({.weight = w}, {.type = &type}), NULL, 0);
        found->constant = build_name(b, v, w->name);
    }
    return found->constant;
}

void bert_pass_over(bert_importer *im, const char *module, bert_part part) {
    bert_weight *found = bert_find(im, module, part);
    if (found)
        found->expected = true;
}

void bert_pass_over_all(bert_importer *im, const char *text) {
    for (size_t i = 0; i < im->weights.count; i++)
        im->weights.items[i].expected |= strstr(im->weights.items[i].key, text) != NULL;
}

thaw_status bert_check_built(bert_importer *im, const char *what, const char *advice,
                             thaw_error *err) {
    if (im->missing.count == 0)
        return im->b.status;
    return FAIL(err, THAW_ERROR_MODEL, "%s: %s lacks %zu of its weights: %s. %s", im->model->name,
                what, im->missing.count, finish_list(&im->missing), advice);
}

void bert_report_unused(const bert_importer *im) {
    name_list unused = {0};
    for (size_t i = 0; i < im->weights.count; i++)
        if (!im->weights.items[i].expected)
            list_name(&unused, UNUSED_ROOM, im->weights.items[i].stored->name);
    if (unused.count > 0)
        report_notice(im->reporter, "%s: the model does not use %s", im->model->name,
                      finish_list(&unused));
    buffer_free(&unused.text);
}
