/* Python's subscripts, as x[:, 0] and x[..., None]. */
#include <string.h>

#include "formats/keras/call.h"

enum { OPEN_BEGIN, OPEN_END, ELLIPSIS, NEW_AXIS, SHRINK }; /* op_strided_slice's attributes. */
enum { MAX_ITEMS = 2 * THAW_MAX_RANK };

typedef struct {
    keras_tensors begin, end, steps;
    attr masks[OP_MAX_ATTRS];
} subscript;

static void add_bound(keras_call *c, keras_tensors *bounds, json_object *json, int64_t fallback) {
    value *bound = json ? keras_tensor_of(c, json).value : build_int(c->b, fallback);
    if (keras_expect_rank(c, bound, 0, 0) && !dtype_is_integer(bound->type.dtype))
        REFUSE(c, "its subscript is not an integer");
    keras_append(c->im, bounds, (keras_tensor){build_cast(c->b, bound, THAW_INT64)});
}

static void add_item(keras_call *c, subscript *s, json_object *item, size_t index) {
    const char *class_name = json_text(item, "class_name");
    json_object *slice = class_name ? json_member(item, "config", json_type_object) : item;
    json_object *start = NULL, *stop = NULL, *step = NULL;
    int64_t bit = (int64_t)1 << index;
    if (!item) {
        s->masks[NEW_AXIS].i |= bit;
    } else if (class_name && strcmp(class_name, "__ellipsis__") == 0) {
        s->masks[ELLIPSIS].i |= bit;
    } else if (json_object_object_get_ex(slice, "start", &start)) {
        json_object_object_get_ex(slice, "stop", &stop);
        json_object_object_get_ex(slice, "step", &step);
        s->masks[OPEN_BEGIN].i |= start ? 0 : bit;
        s->masks[OPEN_END].i |= stop ? 0 : bit;
    } else {
        start = item;
        s->masks[SHRINK].i |= bit;
    }
    add_bound(c, &s->begin, start, 0);
    add_bound(c, &s->end, stop, 0);
    add_bound(c, &s->steps, step, 1);
}

void keras_lower_subscript(keras_call *c) {
    json_object *key = keras_option(c, "key");
    bool is_tuple = json_object_is_type(key, json_type_array) && !keras_is_reference(key);
    size_t count = is_tuple ? json_length(key) : 1;
    subscript s = {0};
    if (count > MAX_ITEMS) {
        REFUSE(c, "its subscript has more than %d items", MAX_ITEMS);
        return;
    }
    for (size_t i = 0; i < count; i++)
        add_item(c, &s, is_tuple ? json_object_array_get_idx(key, i) : key, i);
    keras_give(c, BUILD_WITH(c->b, &op_strided_slice, s.masks, keras_input(c, 0).value,
                             keras_stack(c, s.begin, 0), keras_stack(c, s.end, 0),
                             keras_stack(c, s.steps, 0)));
}
