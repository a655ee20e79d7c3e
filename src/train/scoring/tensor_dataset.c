#include "train/scoring/tensor_dataset.h"

#include <inttypes.h>
#include <string.h>

#include "model/session.h"
#include "train/scoring/label_match.h"

static size_t per_example(const tensor *t) {
    return shape_span(&t->shape, 1, t->shape.rank);
}

/* The place of the example that holds an element. */
static uint64_t place_of(const thaw_examples *e, const tensor *t, size_t element) {
    size_t index = element / per_example(t);
    return e->kind == EXAMPLES_TENSORS ? index + 1 : e->list.items[index].place;
}

/* ---- Texts, as tensors ---- */

bool tensor_dataset_serves(const thaw_examples *e, const thaw_model *m) {
    return e->kind == EXAMPLES_TENSORS ||
           (e->kind == EXAMPLES_TEXTS && m->features.count == 0 &&
            model_signature(m)->inputs.count == 1 && session_string_input(m));
}

static thaw_status view_texts(tensor *out, arena *memory, const thaw_examples *e, thaw_error *err) {
    byte_string *texts = arena_alloc(memory, e->count, sizeof *texts);
    if (!texts)
        return arena_fail(memory, err);
    for (size_t i = 0; i < e->count; i++) {
        const labelled_example *x = &e->list.items[i];
        if (x->text.pair)
            return FAIL_EXAMPLE(err, e, x->place, "the model takes single texts, not pairs");
        texts[i] = (byte_string){x->text.text, x->text.text_size};
    }
    *out = (tensor){THAW_STRING, {1, {(int64_t)e->count}}, texts};
    return THAW_OK;
}

static thaw_status view_targets(tensor *out, arena *memory, const thaw_examples *e,
                                const thaw_model *m, const reporter *to, thaw_error *err) {
    if (e->kind == EXAMPLES_TENSORS) {
        *out = *examples_targets(e);
        return THAW_OK;
    }
    label_match match = {0};
    if (m->text.labels.count > 1)
        TRY(labels_match_all(&match, memory, e, &m->text.labels, to, err));
    double *numbers = arena_alloc(memory, e->count, sizeof *numbers);
    if (!numbers)
        return arena_fail(memory, err);
    for (size_t i = 0; i < e->count; i++) {
        int32_t index = e->list.items[i].label;
        const seen_label *label = &e->labels.list.items[index];
        numbers[i] = match.classes ? match.classes[index] : label->number;
        if (isnan(numbers[i]))
            return FAIL_EXAMPLE(err, e, label->place,
                                "the model has no label \"%.80s\"; name its classes with --labels "
                                "FILE, or give their numbers",
                                label->name);
    }
    *out = (tensor){THAW_FLOAT64, {1, {(int64_t)e->count}}, numbers};
    return THAW_OK;
}

/* ---- Inputs ---- */

static thaw_status find_input(tensor *out, const thaw_examples *e, const port_list *wanted,
                              size_t index, thaw_error *err) {
    const thaw_tensors *given = examples_inputs(e);
    size_t fed = 0;
    for (size_t i = 0; i < wanted->count; i++)
        fed += !input_is_switch(&wanted->items[i]);
    const thaw_tensor *found = given->entries.count == 1 && fed == 1
                                   ? given->entries.items[0].tensor
                                   : tensors_find(given, wanted->items[index].name);
    if (found) {
        *out = found->view;
        return THAW_OK;
    }
    error_set(err, THAW_ERROR_DATA, "the examples have");
    for (size_t i = 0; i < size_min(given->entries.count, 20); i++)
        error_append(err, "%s \"%s\"", i ? "," : "", given->entries.items[i].name);
    error_append(err, ", but nothing named \"%s\"; %sname them as the model's inputs, which are",
                 wanted->items[index].name, fed == 1 ? "choose one with --text-column, or " : "");
    port_list_append_names(err, wanted);
    return examples_blame(THAW_ERROR_DATA, e, 0, err);
}

/* As Keras does, adds or drops a last axis of 1. The first axis is the trainer's to choose. */
static bool fit_shape(shape *s, const tensor_type *wanted) {
    if (s->rank == wanted->rank - 1)
        s->dims[s->rank++] = 1;
    else if (s->rank > 1 && s->rank == wanted->rank + 1 && s->dims[s->rank - 1] == 1)
        s->rank--;
    for (int axis = 1; s->rank == wanted->rank && axis < s->rank; axis++)
        if (dim_is_number(wanted->dims[axis]) && !dim_is(wanted->dims[axis], s->dims[axis]))
            return false;
    return s->rank == wanted->rank || wanted->rank == RANK_UNKNOWN;
}

static bool survives(double number, thaw_dtype dtype) {
    int64_t converted;
    dtype_convert(&converted, dtype, &number, THAW_FLOAT64, 1);
    double after = dtype_read_double(&converted, dtype, 0);
    return dtype_is_float(dtype) ? isfinite(after) : after == number;
}

static thaw_status check_elements(const tensor_dataset *d, size_t index, const char *name,
                                  thaw_error *err) {
    const tensor *t = &d->inputs[index];
    thaw_dtype dtype = d->dtypes[index];
    int64_t limit = d->head.id_limits[index];
    bool widens = t->dtype == dtype || (dtype == THAW_FLOAT32 && t->dtype != THAW_FLOAT64);
    if (t->dtype == THAW_STRING || (widens && limit == 0 && !dtype_is_float(t->dtype)))
        return THAW_OK;
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        double number = dtype_read_double(t->data, t->dtype, i);
        if (!isfinite(number) || (!widens && !survives(number, dtype)))
            return FAIL_EXAMPLE(err, d->source, place_of(d->source, t, i),
                                "the input \"%s\" holds %.15g, but takes finite numbers of %s",
                                name, number, dtype_name(dtype));
        if (limit > 0 && !(number >= 0 && number < (double)limit && is_whole(number)))
            return FAIL_EXAMPLE(err, d->source, place_of(d->source, t, i),
                                "the input \"%s\" holds %.15g, but its embedding takes ids from 0 "
                                "to %" PRId64,
                                name, number, limit - 1);
    }
    return THAW_OK;
}

static thaw_status take_input(tensor_dataset *d, arena *memory, const port_list *wanted,
                              size_t index, thaw_error *err) {
    const thaw_examples *e = d->source;
    const tensor_type *type = &wanted->items[index].value->type;
    tensor *t = &d->inputs[index];
    TRY(e->kind == EXAMPLES_TENSORS ? find_input(t, e, wanted, index, err)
                                    : view_texts(t, memory, e, err));
    shape given = t->shape;
    thaw_dtype dtype = d->dtypes[index] = type->dtype ? type->dtype : t->dtype;
    if (dtype_is_numeric(dtype) != dtype_is_numeric(t->dtype) || !fit_shape(&t->shape, type))
        return FAIL_EXAMPLE(err, e, 0, "the input \"%s\" takes %s %s, but the examples are %s %s",
                            wanted->items[index].name, dtype_name(dtype), type_text(type).text,
                            dtype_name(t->dtype), shape_text(&given).text);
    return check_elements(d, index, wanted->items[index].name, err);
}

/* ---- Targets ---- */

static bool is_one_hot(const tensor *t) {
    size_t width = (size_t)t->shape.dims[t->shape.rank - 1], ones = 0;
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        double number = dtype_read_double(t->data, t->dtype, i);
        ones += number == 1;
        if ((number != 0 && number != 1) || ((i + 1) % width == 0 && ones != (i + 1) / width))
            return false;
    }
    return true;
}

static thaw_loss fitting_loss(const tensor_head *h, const tensor *targets) {
    if (!tensor_head_takes_dense(h, targets))
        return THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY;
    if (h->ending == ENDS_IN_SIGMOID)
        return THAW_LOSS_BINARY_CROSSENTROPY;
    if (h->width != 1 && (h->ending == ENDS_IN_SOFTMAX || is_one_hot(targets)))
        return THAW_LOSS_CATEGORICAL_CROSSENTROPY;
    return THAW_LOSS_MEAN_SQUARED_ERROR;
}

thaw_status tensor_dataset_guess_loss(thaw_loss *out, const thaw_examples *e, const thaw_model *m,
                                      thaw_error *err) {
    arena memory = {0};
    tensor_head head;
    tensor targets;
    thaw_status status = tensor_head_find(&head, &memory, m, err);
    if (status == THAW_OK)
        status = view_targets(&targets, &memory, e, m, NULL, err);
    if (status == THAW_OK)
        *out = fitting_loss(&head, &targets);
    arena_free(&memory);
    return status;
}

static thaw_status check_target_shape(tensor_dataset *d, thaw_loss loss, thaw_error *err) {
    const tensor_head *h = &d->head;
    const shape *s = &d->targets.shape;
    bool dense = tensor_head_takes_dense(h, &d->targets);
    bool of_classes = d->sparse || loss == THAW_LOSS_CATEGORICAL_CROSSENTROPY;
    if (of_classes && h->width == 1)
        return FAIL(err, THAW_ERROR_DATA,
                    "the model gives one score, and categorical cross-entropy needs one for each "
                    "class; try --loss binary_crossentropy");
    size_t width = h->width == 0 && dense ? (size_t)s->dims[s->rank - 1] : h->width;
    d->rows = per_example(&d->targets) / (d->sparse || width == 0 ? 1 : width);
    if ((h->width == 0 || dense != d->sparse) && (h->rows == 0 || h->rows == d->rows))
        return THAW_OK;
    const char *advice = !of_classes || dense != d->sparse ? ""
                         : dense ? "; for one-hot targets, try --loss categorical_crossentropy"
                                 : "; for classes' numbers, try --loss "
                                   "sparse_categorical_crossentropy";
    return FAIL_EXAMPLE(err, d->source, 0,
                        "the targets are %s and the model gives %s, but this loss takes a target "
                        "for each %s%s",
                        shape_text(s).text, type_text(&h->type).text,
                        d->sparse ? "row of scores" : "score", advice);
}

static thaw_status check_target(double number, thaw_loss loss, size_t width, thaw_error *err) {
    double classes = width > 0 ? (double)width : INT32_MAX;
    if (!isfinite((float)number))
        return FAIL(err, THAW_ERROR_DATA, "its target is %g, which is not a finite float", number);
    if (loss == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY &&
        !(number >= 0 && number < classes && is_whole(number)))
        return FAIL(err, THAW_ERROR_DATA,
                    "its target is %.15g, but the model's classes are numbered from 0 to %.0f",
                    number, classes - 1);
    if ((loss == THAW_LOSS_CATEGORICAL_CROSSENTROPY || loss == THAW_LOSS_BINARY_CROSSENTROPY) &&
        !(number >= 0 && number <= 1))
        return FAIL(err, THAW_ERROR_DATA,
                    "its target is %.15g, but cross-entropy takes probabilities, from 0 to 1",
                    number);
    return THAW_OK;
}

static thaw_status check_targets(tensor_dataset *d, thaw_loss loss, thaw_error *err) {
    const tensor *t = &d->targets;
    TRY(check_target_shape(d, loss, err));
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        double number = dtype_read_double(t->data, t->dtype, i);
        if (check_target(number, loss, d->head.width, err) != THAW_OK)
            return examples_blame(THAW_ERROR_DATA, d->source, place_of(d->source, t, i), err);
    }
    return THAW_OK;
}

/* ---- The dataset ---- */

thaw_status tensor_dataset_make(tensor_dataset *out, arena *memory, const thaw_examples *e,
                                const thaw_model *m, thaw_loss loss, const reporter *to,
                                thaw_error *err) {
    const port_list *wanted = &model_signature(m)->inputs;
    if (!tensor_dataset_serves(e, m))
        return FAIL_EXAMPLE(err, e, 0, "the model is trained on tensors, and these are text");
    *out = (tensor_dataset){.source = e,
                            .input_count = wanted->count,
                            .inputs = arena_alloc(memory, wanted->count, sizeof *out->inputs),
                            .dtypes = arena_alloc(memory, wanted->count, sizeof *out->dtypes),
                            .sparse = loss == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY};
    if (!out->inputs || !out->dtypes)
        return arena_fail(memory, err);
    TRY(tensor_head_find(&out->head, memory, m, err));
    for (size_t i = 0; i < wanted->count; i++)
        if (!input_is_switch(&wanted->items[i]))
            TRY(take_input(out, memory, wanted, i, err));
    TRY(view_targets(&out->targets, memory, e, m, to, err));
    return check_targets(out, loss, err);
}

/* `out` has its type already. */
static thaw_status gather(tensor *out, arena *memory, const tensor *from, const size_t *indices,
                          size_t count, thaw_error *err) {
    size_t size = per_example(from), bytes = size * dtype_size(out->dtype);
    out->data = arena_alloc(memory, count, bytes);
    if (!out->data)
        return arena_fail(memory, err);
    for (size_t i = 0; i < count; i++) {
        const char *example =
            (const char *)from->data + indices[i] * size * dtype_size(from->dtype);
        if (out->dtype == from->dtype)
            memcpy((char *)out->data + i * bytes, example, bytes);
        else
            dtype_convert((char *)out->data + i * bytes, out->dtype, example, from->dtype, size);
    }
    return THAW_OK;
}

thaw_status tensor_dataset_batch(batch *out, arena *memory, const tensor_dataset *d,
                                 const size_t *indices, size_t count, thaw_error *err) {
    tensor *inputs = arena_alloc(memory, d->input_count, sizeof *inputs);
    if (!inputs)
        return arena_fail(memory, err);
    for (size_t i = 0; i < d->input_count; i++) {
        if (d->dtypes[i] == THAW_DTYPE_UNKNOWN)
            continue;
        inputs[i] = (tensor){d->dtypes[i], d->inputs[i].shape};
        inputs[i].shape.dims[0] = (int64_t)count;
        TRY(gather(&inputs[i], memory, &d->inputs[i], indices, count, err));
    }
    out->inputs = inputs;
    int64_t rows = (int64_t)(count * d->rows),
            width = (int64_t)(per_example(&d->targets) / d->rows);
    out->targets =
        d->sparse ? (tensor){THAW_INT32, {1, {rows}}} : (tensor){THAW_FLOAT32, {2, {rows, width}}};
    return gather(&out->targets, memory, &d->targets, indices, count, err);
}
