/* The outermost model's inputs and outputs, under the names that Keras gives them. */
#include <stdlib.h>
#include <string.h>

#include "formats/keras/references.h"

static json_object *find_input_shape(const keras_layer *layer, const keras_layer *model) {
    const struct {
        json_object *object;
        const char *key;
    } places[] = {{layer->config, "batch_input_shape"},
                  {layer->config, "batch_shape"},
                  {model->config, "build_input_shape"},
                  {json_member(model->record, "build_config", json_type_object), "input_shape"}};
    json_object *sizes = NULL;
    for (size_t i = 0; !sizes && i < COUNT_OF(places); i++)
        sizes = keras_member(places[i].object, model->kind, places[i].key);
    return sizes;
}

/* Keras takes a batch of any size, whatever size the model was built with. */
static tensor_type input_type(const keras_layer *layer, const keras_layer *model) {
    json_object *sizes = find_input_shape(layer, model);
    const char *dtype = json_text(layer->config, "input_dtype");
    if (!dtype)
        dtype = json_text(layer->config, "dtype");
    size_t rank = json_length(sizes);
    tensor_type type = {dtype ? dtype_from_name(dtype) : THAW_FLOAT32,
                        rank > 0 && rank <= THAW_MAX_RANK ? (int)rank : RANK_UNKNOWN};
    for (int axis = 0; axis < type.rank; axis++) {
        json_object *size = json_object_array_get_idx(sizes, (size_t)axis);
        bool is_fixed = axis > 0 && json_object_is_type(size, json_type_int);
        type.dims[axis] = is_fixed ? dim_of(json_object_get_int(size)) : dim_unknown();
    }
    return type;
}

/* `layer` says what the input is like, and `key` is the name that callers use, if not `name`. */
static void add_input(keras_call *c, const keras_layer *layer, const char *name, const char *key) {
    builder *b = c->b;
    tensor_type type = input_type(layer, c->layer);
    if (json_flag(layer->config, "ragged", false))
        REFUSE(c, "the input \"%s\" is ragged", layer->name);
    b->name = name;
    value *input = build_name(b, build_input(b, &type), name);
    model_add_port(b, &model_signature(c->im->model)->inputs,
                   key ? arena_strdup(b->lasting, key) : name, input);
    keras_append(c->im, &c->inputs, (keras_tensor){input});
}

static void add_sequential_input(keras_call *c) {
    const keras_layer *first = c->layer->parts;
    const char *name = keras_is_a(first, "InputLayer")
                           ? first->path
                           : arena_printf(c->b->lasting, "%s_input", first->name);
    while (first->kind && (first->kind->traits & IS_NETWORK))
        first = first->parts;
    add_input(c, first, name, NULL);
}

static void add_functional_inputs(keras_call *c) {
    const keras_layer *model = c->layer;
    reference_list inputs =
        references_in(c->im, keras_member(model->config, model->kind, "input_layers"));
    name_table layers = {0};
    for (size_t i = 0; i < model->part_count; i++)
        if (!name_table_put(&layers, model->parts[i].name, strlen(model->parts[i].name), i))
            builder_fail_memory(c->b);
    for (size_t i = 0; i < inputs.count; i++) {
        const char *name = reference_layer(inputs.items[i].json);
        size_t index = name_table_get(&layers, name, strlen(name));
        if (index == NAME_ABSENT)
            builder_fail(c->b, THAW_ERROR_MODEL, "its config lacks the input \"%s\"", name);
        else
            add_input(c, &model->parts[index], model->parts[index].path, inputs.items[i].key);
    }
    name_table_free(&layers);
    free(inputs.items);
}

/* A layer's second output is LAYER_1, as in Keras 2. `counts` has the names in use. */
static const char *unique_name(builder *b, name_table *counts, const char *wanted) {
    const char *base = arena_strdup(b->lasting, wanted), *name = base;
    size_t size = strlen(wanted), number = name_table_get(counts, wanted, size);
    while (name && name_table_get(counts, name, strlen(name)) != NAME_ABSENT)
        name = arena_printf(b->lasting, "%s_%zu", base, ++number);
    bool kept = name && name_table_put(counts, base, size, number) &&
                name_table_put(counts, name, strlen(name), 0);
    return kept ? name : NULL;
}

static void add_outputs(keras_call *c) {
    const keras_layer *model = c->layer;
    reference_list ends =
        references_in(c->im, keras_member(model->config, model->kind, "output_layers"));
    name_table counts = {0};
    for (size_t i = 0; i < c->outputs.count && c->b->status == THAW_OK; i++) {
        const char *name = i >= ends.count     ? model->parts[model->part_count - 1].name
                           : ends.items[i].key ? ends.items[i].key
                                               : reference_layer(ends.items[i].json);
        model_add_port(c->b, &model_signature(c->im->model)->outputs,
                       unique_name(c->b, &counts, name), c->outputs.items[i].value);
    }
    name_table_free(&counts);
    free(ends.items);
}

void keras_build_model(keras_importer *im, keras_layer *root) {
    keras_call c = {.im = im, .b = &im->b, .layer = root};
    if (keras_is_a(root, "Sequential"))
        add_sequential_input(&c);
    else
        add_functional_inputs(&c);
    c.reads = c.inputs;
    if (c.b->status == THAW_OK)
        root->kind->lower(&c);
    if (c.outputs.count == 0)
        builder_fail(c.b, THAW_ERROR_MODEL, "its config names no outputs");
    add_outputs(&c);
}
