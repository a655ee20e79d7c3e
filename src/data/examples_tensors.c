/* Examples that are tensors. Each tensor's first axis says how many there are, while its memory may
 * hold more, so that adding them one by one takes linear time. */
#include <string.h>

#include "base/checked.h"
#include "data/examples.h"

static size_t rows_of(const tensor *t) {
    return t->shape.rank > 0 ? (size_t)t->shape.dims[0] : 0;
}

static size_t row_size(const tensor *t) {
    return shape_span(&t->shape, 1, t->shape.rank);
}

static thaw_status check_shapes(const thaw_tensors *inputs, const tensor *targets,
                                thaw_error *err) {
    if (inputs->entries.count == 0)
        return FAIL(err, THAW_ERROR_DATA, "there are targets, but no inputs");
    if (!dtype_is_numeric(targets->dtype) || targets->shape.rank == 0 || tensor_count(targets) == 0)
        return FAIL(err, THAW_ERROR_DATA,
                    "the targets are %s %s, but must be numbers, with a first axis that counts the "
                    "examples",
                    dtype_name(targets->dtype), shape_text(&targets->shape).text);
    for (size_t i = 0; i < inputs->entries.count; i++) {
        const named_tensor *input = &inputs->entries.items[i];
        if (rows_of(&input->tensor->view) != rows_of(targets))
            return FAIL(err, THAW_ERROR_DATA,
                        "\"%s\" has the shape %s and the targets %s; the first axis of both must "
                        "count the examples",
                        input->name, shape_text(&input->tensor->view.shape).text,
                        shape_text(&targets->shape).text);
    }
    return THAW_OK;
}

static void set_count(thaw_examples *e, size_t count) {
    for (size_t i = 0; i < e->inputs->entries.count; i++)
        e->inputs->entries.items[i].tensor->view.shape.dims[0] = (int64_t)count;
    e->targets->view.shape.dims[0] = (int64_t)count;
    e->count = count;
}

thaw_status examples_adopt_tensors(thaw_examples *e, thaw_tensors *inputs, thaw_tensor *targets,
                                   size_t limit, thaw_error *err) {
    thaw_status status = check_shapes(inputs, &targets->view, err);
    if (status != THAW_OK) {
        tensors_free(inputs);
        tensor_free(targets);
        return status;
    }
    e->kind = EXAMPLES_TENSORS;
    e->inputs = inputs;
    e->targets = targets;
    e->capacity = rows_of(&targets->view);
    set_count(e, limit > 0 ? size_min(limit, e->capacity) : e->capacity);
    return THAW_OK;
}

static thaw_status add_first(thaw_examples *e, const thaw_tensors *inputs, const tensor *targets,
                             thaw_error *err) {
    thaw_tensors *copies;
    thaw_tensor *copy;
    TRY(tensors_create(&copies, err));
    thaw_status status = THAW_OK;
    for (size_t i = 0; i < inputs->entries.count && status == THAW_OK; i++) {
        status = tensor_clone(&copy, NULL, &inputs->entries.items[i].tensor->view, err);
        if (status == THAW_OK)
            status = tensors_add(copies, inputs->entries.items[i].name, copy, err);
    }
    if (status == THAW_OK)
        status = tensor_clone(&copy, NULL, targets, err);
    if (status == THAW_OK)
        return examples_adopt_tensors(e, copies, copy, 0, err);
    tensors_free(copies);
    return status;
}

static thaw_status check_alike(const char *name, const tensor *held, const tensor *given,
                               thaw_error *err) {
    shape as_many = given->shape;
    as_many.dims[0] = held->shape.dims[0];
    if (held->dtype == given->dtype && shape_equal(&held->shape, &as_many))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "%s: %s %s cannot follow %s %s", name,
                dtype_name(given->dtype), shape_text(&given->shape).text, dtype_name(held->dtype),
                shape_text(&held->shape).text);
}

static thaw_status check_all_alike(const thaw_examples *e, const thaw_tensors *inputs,
                                   const tensor *targets, thaw_error *err) {
    for (size_t i = 0; i < e->inputs->entries.count; i++) {
        const named_tensor *held = &e->inputs->entries.items[i];
        const thaw_tensor *given = tensors_find(inputs, held->name);
        if (!given || inputs->entries.count != e->inputs->entries.count)
            return FAIL(err, THAW_ERROR_DATA, "the inputs are not named as the earlier examples'");
        TRY(check_alike(held->name, &held->tensor->view, &given->view, err));
    }
    return check_alike("the targets", &e->targets->view, targets, err);
}

static thaw_status copy_rows(thaw_tensor *to, size_t first_row, const tensor *from,
                             thaw_error *err) {
    size_t first = first_row * row_size(from);
    if (from->dtype != THAW_STRING) {
        memcpy((char *)to->view.data + first * dtype_size(from->dtype), from->data,
               tensor_bytes(from));
        return THAW_OK;
    }
    const byte_string *strings = from->data;
    for (size_t i = 0, count = tensor_count(from); i < count; i++)
        TRY(tensor_set_string(to, first + i, strings[i].data, strings[i].size, err));
    return THAW_OK;
}

static thaw_status enlarge(thaw_tensor **t, size_t capacity, thaw_error *err) {
    const tensor *held = &(*t)->view;
    shape room = held->shape;
    room.dims[0] = (int64_t)capacity;
    thaw_tensor *larger;
    TRY(tensor_create(&larger, NULL, held->dtype, &room, err));
    thaw_status status = copy_rows(larger, 0, held, err);
    larger->view.shape = held->shape;
    tensor_free(status == THAW_OK ? *t : larger);
    if (status == THAW_OK)
        *t = larger;
    return status;
}

static thaw_status make_room(thaw_examples *e, size_t count, thaw_error *err) {
    if (count <= e->capacity)
        return THAW_OK;
    size_t capacity = size_max(count, 2 * e->capacity);
    for (size_t i = 0; i < e->inputs->entries.count; i++)
        TRY(enlarge(&e->inputs->entries.items[i].tensor, capacity, err));
    TRY(enlarge(&e->targets, capacity, err));
    e->capacity = capacity;
    return THAW_OK;
}

thaw_status examples_add_tensors(thaw_examples *e, const thaw_tensors *inputs,
                                 const tensor *targets, thaw_error *err) {
    TRY(examples_expect(e, EXAMPLES_TENSORS, err));
    TRY(check_shapes(inputs, targets, err));
    if (e->kind == EXAMPLES_NONE)
        return add_first(e, inputs, targets, err);
    TRY(check_all_alike(e, inputs, targets, err));
    size_t before = e->count;
    TRY(make_room(e, before + rows_of(targets), err));
    set_count(e, before + rows_of(targets));
    thaw_status status = copy_rows(e->targets, before, targets, err);
    for (size_t i = 0; i < e->inputs->entries.count && status == THAW_OK; i++) {
        const named_tensor *held = &e->inputs->entries.items[i];
        status = copy_rows(held->tensor, before, &tensors_find(inputs, held->name)->view, err);
    }
    if (status != THAW_OK)
        set_count(e, before);
    return status;
}
