#include "train/building/sequential.h"

#include <stdlib.h>
#include <string.h>

#include "data/examples.h"
#include "train/building/bare_encoder.h"
#include "train/building/layer_kinds.h"

#define INPUT_NAME "input_layer"

void sequential_clear(thaw_sequential *s) {
    for (size_t i = 0; i < s->layers.count; i++)
        model_release(s->layers.items[i].encoder);
    free(s->layers.items);
    arena_free(&s->memory);
}

/* Whether a layer of that name would share it with a tensor, or its weights theirs. */
static bool uses_name(const thaw_model *encoder, const char *name) {
    size_t size = strlen(name);
    for (size_t i = 0; i < encoder->weights.count; i++) {
        const char *other = encoder->weights.items[i]->name;
        if (strncmp(other, name, size) == 0 && other[size] == '/')
            return true;
    }
    return graph_find(&encoder->graph, name) != NULL;
}

static bool is_taken(const thaw_sequential *s, const char *name) {
    if (s->layers.count > 0 && s->layers.items->encoder &&
        uses_name(s->layers.items->encoder, name))
        return true;
    for (size_t i = 0; i < s->layers.count; i++)
        if (strcmp(s->layers.items[i].name, name) == 0)
            return true;
    return strcmp(name, INPUT_NAME) == 0;
}

/* NULL when out of memory. */
static const char *choose_name(thaw_sequential *s, const thaw_layer *l) {
    if (l->name)
        return arena_strdup(&s->memory, l->name);
    const char *usual = layer_kind_name(l->kind), *name = usual;
    for (size_t number = 1; name && is_taken(s, name); number++)
        name = arena_printf(&s->memory, "%s_%zu", usual, number);
    return name;
}

static thaw_status check_place(const thaw_sequential *s, const thaw_layer *l, thaw_error *err) {
    if (!*l->name || strchr(l->name, '/') || is_taken(s, l->name))
        return FAIL(err, THAW_ERROR_ARGUMENT, "its name is empty, has a slash, or is taken");
    if (s->layers.count > 0 && (l->kind == THAW_LAYER_ENCODER || l->kind == THAW_LAYER_EMBEDDING))
        return FAIL(err, THAW_ERROR_ARGUMENT, "it takes ids, so it can only be the first");
    return THAW_OK;
}

thaw_status sequential_add(thaw_sequential *s, thaw_layer layer, thaw_error *err) {
    if (!layer_kind_name(layer.kind))
        return FAIL(err, THAW_ERROR_ARGUMENT, "there is no kind of layer number %d",
                    (int)layer.kind);
    if (!(layer.name = choose_name(s, &layer)) ||
        (layer.activation && !(layer.activation = arena_strdup(&s->memory, layer.activation))))
        return arena_fail(&s->memory, err);
    thaw_status status = check_place(s, &layer, err);
    if (status == THAW_OK)
        status = layer_settle(&layer, err);
    if (status != THAW_OK) {
        error_prefix(err, "layer \"%.200s\"", layer.name);
        return status;
    }
    if (!VEC_PUSH(&s->layers, layer))
        return FAIL_MEMORY(err);
    if (layer.encoder)
        model_hold(layer.encoder);
    return THAW_OK;
}

/* Puts the layers from `first` on the stack, and returns the name of the last. */
static const char *stack_layers(layer_stack *stack, const thaw_sequential *s, size_t first) {
    builder *b = stack->b;
    for (size_t i = first; i < s->layers.count && b->status == THAW_OK; i++) {
        const thaw_layer *l = &s->layers.items[i];
        tensor_type input = stack->top->type;
        if (!(b->name = arena_strdup(b->lasting, l->name)))
            builder_fail_memory(b);
        layer_build(stack, l);
        build_name(b, stack->top, b->name);
        b->status = error_blame(b->status, THAW_ERROR_DATA, THAW_ERROR_ARGUMENT, b->err);
        if (b->status != THAW_OK)
            error_prefix(b->err, "layer \"%.200s\", on an input of shape %s", l->name,
                         type_text(&input).text);
    }
    return b->name;
}

/* ---- On an encoder ---- */

/* Without a mask, a graph tells padding by its id. */
static value *mask_of_tokens(bare_encoder *e) {
    const thaw_tokenizer *tokenizer = e->model->text.tokenizer;
    value *mask = e->mask;
    if (!mask)
        mask = BUILD(
            &e->b, &op_not_equal, e->ids,
            build_scalar(&e->b, e->ids->type.dtype, tokenizer ? tokenizer_pad_id(tokenizer) : 0));
    return build_cast(&e->b, mask, THAW_FLOAT32);
}

static thaw_status build_on_encoder(thaw_model **out, const thaw_sequential *s, uint64_t seed,
                                    thaw_error *err) {
    const thaw_layer *first = s->layers.items;
    bare_encoder e;
    TRY(bare_encoder_cut(&e, first->encoder, !first->per_token, err));
    layer_stack stack = {e.model, &e.b, seed};
    stack.top = first->per_token ? e.states : bare_encoder_text_vector(&e);
    stack.real_tokens = first->per_token ? mask_of_tokens(&e) : NULL;
    const char *name = stack_layers(&stack, s, 1);
    return bare_encoder_finish(out, &e, name, stack.top);
}

/* ---- On tensors ---- */

static thaw_status read_shape_of_examples(tensor_type *out, const thaw_examples *e,
                                          thaw_error *err) {
    if (examples_kind_of(e) != EXAMPLES_TENSORS || examples_inputs(e)->entries.count != 1)
        return FAIL(err, THAW_ERROR_DATA,
                    "a Sequential model takes examples with one input tensor; for text, its first "
                    "layer must be an encoder");
    *out = type_of_shape(out->dtype, &examples_inputs(e)->entries.items->tensor->view.shape);
    return THAW_OK;
}

static thaw_status read_shape(tensor_type *out, const thaw_build_options *o, thaw_error *err) {
    if (o->input_rank < 1 || o->input_rank >= THAW_MAX_RANK)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the input's rank must be from 1 to %d",
                    THAW_MAX_RANK - 1);
    out->rank = o->input_rank + 1;
    for (int i = 0; i < o->input_rank; i++) {
        int64_t size = o->input_shape[i];
        if (size != -1 && (size < 1 || size > INT32_MAX))
            return FAIL(err, THAW_ERROR_ARGUMENT,
                        "a size of the input must be from 1 to %d, or -1 to leave it open",
                        INT32_MAX);
        out->dims[i + 1] = size == -1 ? dim_unknown() : dim_of(size);
    }
    return THAW_OK;
}

static thaw_status find_input_type(tensor_type *out, const thaw_sequential *s,
                                   const thaw_build_options *o, thaw_error *err) {
    *out = (tensor_type){s->layers.items->kind == THAW_LAYER_EMBEDDING ? THAW_INT32 : THAW_FLOAT32};
    if (!o->input_shape && !o->examples)
        return FAIL(err, THAW_ERROR_ARGUMENT, "building needs the input's shape, or examples");
    TRY(o->input_shape ? read_shape(out, o, err) : read_shape_of_examples(out, o->examples, err));
    out->dims[0] = dim_unknown();
    return THAW_OK;
}

static thaw_status fill_model(thaw_model *m, const thaw_sequential *s, const tensor_type *input,
                              uint64_t seed, thaw_error *err) {
    builder b;
    builder_start(&b, &m->graph, &m->memory, err);
    m->format = "Sequential";
    b.name = INPUT_NAME;
    layer_stack stack = {m, &b, seed, build_name(&b, build_input(&b, input), INPUT_NAME)};
    model_add_port(&b, &model_signature(m)->inputs, INPUT_NAME, stack.top);
    const char *name = stack_layers(&stack, s, 0);
    model_add_port(&b, &model_signature(m)->outputs, name, stack.top);
    return builder_finish(&b);
}

thaw_status sequential_build(thaw_model **out, const thaw_sequential *s,
                             const thaw_build_options *options, thaw_error *err) {
    if (s->layers.count == 0)
        return FAIL(err, THAW_ERROR_ARGUMENT, "there are no layers to build");
    if (s->layers.items->encoder && options->max_memory > 0)
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "layers on an encoder share its memory limit; give that when opening it");
    if (s->layers.items->encoder)
        return build_on_encoder(out, s, options->seed, err);
    tensor_type input;
    thaw_model *m;
    TRY(find_input_type(&input, s, options, err));
    TRY(model_create(&m, "the Sequential model", options->max_memory, err));
    thaw_status status = fill_model(m, s, &input, options->seed, err);
    if (status == THAW_OK)
        *out = m;
    else
        model_release(m);
    return status;
}
