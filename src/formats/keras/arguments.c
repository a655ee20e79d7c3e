/* The options and arguments of a call, as numbers and tensors. */
#include <stdlib.h>
#include <string.h>

#include "formats/keras/call.h"

json_object *keras_option(const keras_call *c, const char *name) {
    const keras_kind *kind = c->layer->kind;
    int position = keras_word_index(keras_arguments(kind), name);
    json_object *option = position == 0 ? c->first : NULL;
    if (!option && position >= 0 && (size_t)position < json_length(c->args))
        option = json_object_array_get_idx(c->args, (size_t)position);
    if (!option)
        option = keras_member(c->kwargs, kind, name);
    return option ? keras_plain(option) : keras_member(c->layer->config, kind, name);
}

bool keras_flag(const keras_call *c, const char *name, bool fallback) {
    json_object *option = keras_option(c, name);
    return option ? json_object_get_boolean(option) : fallback;
}

static bool is_number(const json_object *json) {
    return json_object_is_type(json, json_type_int) || json_object_is_type(json, json_type_double);
}

double keras_real(keras_call *c, const char *name, double fallback) {
    json_object *option = keras_option(c, name);
    if (option && !is_number(option))
        REFUSE(c, "its %s is not a number", name);
    return is_number(option) ? json_object_get_double(option) : fallback;
}

int keras_choice(keras_call *c, const char *name, const char *words) {
    json_object *option = keras_option(c, name);
    int index = option ? keras_word_index(words, json_object_get_string(option)) : 0;
    if (index < 0)
        REFUSE(c, "its %s is %s", name, json_object_get_string(option));
    return index < 0 ? 0 : index;
}

/* ---- Integers ---- */

static bool collect_ints(keras_ints *into, json_object *json) {
    json = keras_plain(json);
    if (json_object_is_type(json, json_type_array)) {
        bool fits = json_length(json) <= COUNT_OF(into->items);
        for (size_t i = 0; fits && i < json_length(json); i++)
            fits = collect_ints(into, json_object_array_get_idx(json, i));
        return fits;
    }
    int64_t number = json ? json_object_get_int64(json) : -1;
    if ((json && !json_object_is_type(json, json_type_int)) || number != (int32_t)number ||
        into->count == COUNT_OF(into->items))
        return false;
    into->items[into->count++] = number;
    return true;
}

keras_ints keras_int_list(keras_call *c, const char *name) {
    keras_ints numbers = {0};
    json_object *option = keras_option(c, name);
    if (!option || collect_ints(&numbers, option))
        return numbers;
    REFUSE(c, "its %s is not made of a few integers", name);
    return (keras_ints){0};
}

keras_ints keras_int_each(keras_call *c, const char *name, size_t count, int64_t fallback) {
    keras_ints numbers = keras_int_list(c, name);
    if (numbers.count > 1 && numbers.count != count)
        REFUSE(c, "its %s has %zu numbers, not %zu", name, numbers.count, count);
    for (size_t i = numbers.count; i < count; i++)
        numbers.items[i] = numbers.count == 1 ? numbers.items[0] : fallback;
    numbers.count = count;
    return numbers;
}

int64_t keras_int(keras_call *c, const char *name, int64_t fallback) {
    return keras_int_each(c, name, 1, fallback).items[0];
}

keras_ints keras_axes(keras_call *c, const value *x, const char *name) {
    keras_ints given = keras_option(c, name) ? keras_int_list(c, name) : (keras_ints){{-1}, 1};
    keras_ints sorted = {0};
    if (!keras_expect_rank(c, x, 1, THAW_MAX_RANK))
        return sorted;
    for (int axis = 0; axis < x->type.rank; axis++) {
        bool is_given = false;
        for (size_t i = 0; i < given.count; i++)
            is_given = is_given || given.items[i] == axis || given.items[i] == axis - x->type.rank;
        if (is_given)
            sorted.items[sorted.count++] = axis;
    }
    if (sorted.count != given.count)
        REFUSE(c, "its %s does not fit a tensor of shape %s", name, type_text(&x->type).text);
    return sorted;
}

/* ---- Tensors ---- */

typedef struct {
    shape shape;
    VEC(double) elements;
    bool has_real, has_int;
} constant;

/* False unless `json` is numbers in the constant's shape from `axis` on, and memory lasts. */
static bool collect_elements(constant *k, json_object *json, int axis) {
    json = keras_plain(json);
    if (axis == k->shape.rank) {
        k->has_real = k->has_real || json_object_is_type(json, json_type_double);
        k->has_int = k->has_int || json_object_is_type(json, json_type_int);
        return (is_number(json) || json_object_is_type(json, json_type_boolean)) &&
               VEC_PUSH(&k->elements, json_object_get_double(json));
    }
    bool fits = json_object_is_type(json, json_type_array) &&
                json_length(json) == (size_t)k->shape.dims[axis];
    for (size_t i = 0; fits && i < json_length(json); i++)
        fits = collect_elements(k, json_object_array_get_idx(json, i), axis + 1);
    return fits;
}

/* NULL if `json` is not all numbers. */
static value *build_numbers(keras_call *c, json_object *json) {
    constant k = {0};
    for (json_object *row = json;
         json_object_is_type(row, json_type_array) && k.shape.rank < THAW_MAX_RANK;
         row = keras_plain(json_object_array_get_idx(row, 0)))
        k.shape.dims[k.shape.rank++] = (int64_t)json_length(row);
    value *v = NULL;
    if (collect_elements(&k, json, 0)) {
        bool is_bool = !k.has_int && k.elements.count > 0;
        tensor t = {k.has_real ? THAW_FLOAT32 : is_bool ? THAW_BOOL : THAW_INT64, k.shape};
        t.data = arena_alloc(&c->im->memory, k.elements.count + 1, dtype_size(t.dtype));
        if (t.data)
            dtype_convert(t.data, t.dtype, k.elements.items, THAW_FLOAT64, k.elements.count);
        v = t.data ? build_literal(c->b, &t) : builder_fail_memory(c->b);
    }
    keras_spend(c->im, k.elements.count);
    free(k.elements.items);
    return v;
}

/* Such a list is a shape, as [tf.shape(x)[0], -1]. */
static value *stack_sizes(keras_call *c, json_object *list) {
    keras_tensors parts = {0};
    if (json_length(list) == 0 || json_length(list) > THAW_MAX_RANK)
        return REFUSE(c, "one of its arguments is neither a tensor nor numbers");
    for (size_t i = 0; i < json_length(list); i++) {
        value *size = keras_tensor_of(c, json_object_array_get_idx(list, i)).value;
        if (dtype_is_float(size->type.dtype))
            return REFUSE(c, "one of its arguments is a list that mixes tensors and numbers");
        keras_append(c->im, &parts, (keras_tensor){build_cast(c->b, size, THAW_INT64)});
    }
    return keras_stack(c, parts, 0);
}

keras_tensor keras_tensor_of(keras_call *c, json_object *json) {
    json = keras_plain(json);
    if (c->b->status != THAW_OK)
        return (keras_tensor){&c->b->stand_in};
    if (keras_is_reference(json)) {
        keras_tensors found = {0};
        keras_gather(c, &found, json);
        return found.count > 0 ? found.items[0] : (keras_tensor){&c->b->stand_in};
    }
    value *numbers = build_numbers(c, json);
    return (keras_tensor){numbers ? numbers : stack_sizes(c, json)};
}

keras_tensor keras_argument(keras_call *c, const char *name) {
    json_object *option = keras_option(c, name);
    return option ? keras_tensor_of(c, option) : (keras_tensor){0};
}
