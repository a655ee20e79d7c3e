#include "data/examples_features.h"

#include <inttypes.h>

#include "base/json.h"

/* What `transformers` labels a token with that is not to count. */
enum { IGNORED_LABEL = -100 };

static const tensor *find_any(const thaw_tensors *features, const char *const *names) {
    for (; *names; names++) {
        const thaw_tensor *found = tensors_find(features, *names);
        if (found)
            return &found->view;
    }
    return NULL;
}

#define FIND_ANY(features, ...) find_any((features), (const char *const[]){__VA_ARGS__, NULL})

const tensor *token_ids_of(const thaw_tensors *features) {
    return FIND_ANY(features, "input_ids", "input_word_ids");
}

static thaw_status check_numbers(const tensor *t, const char *what, size_t count, thaw_error *err) {
    if (!t || (dtype_is_numeric(t->dtype) && tensor_count(t) == count))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "%s should be %zu number%s, and not %s %s", what, count,
                count == 1 ? "" : "s", dtype_name(t->dtype), shape_text(&t->shape).text);
}

thaw_status token_features_find(token_features *out, const thaw_tensors *features, size_t rows,
                                const char *label_name, thaw_error *err) {
    *out = (token_features){
        .rows = rows,
        .ids = token_ids_of(features),
        .labels = label_name ? FIND_ANY(features, label_name)
                             : FIND_ANY(features, "label_ids", "label_id", "labels", "label", "y"),
        .mask = FIND_ANY(features, "input_mask", "attention_mask", "mask"),
        .segments = FIND_ANY(features, "segment_ids", "token_type_ids", "input_type_ids"),
        .is_real = FIND_ANY(features, "is_real_example")};
    if (!out->labels) {
        error_set(err, THAW_ERROR_DATA, "nothing is named \"%s\" among",
                  label_name ? label_name : "label_ids");
        for (size_t i = 0; i < features->entries.count; i++)
            error_append(err, "%s \"%s\"", i ? "," : "", features->entries.items[i].name);
        error_append(err, "; choose the labels with --label-column");
        return THAW_ERROR_DATA;
    }
    if (FIND_ANY(features, "valid_ids"))
        return FAIL(err, THAW_ERROR_DATA,
                    "with \"valid_ids\", labels do not stand at their tokens; give the words and "
                    "their tags as CoNLL or JSON lines");
    size_t tokens = tensor_count(out->ids);
    TRY(check_numbers(out->ids, "the token ids", tokens, err));
    TRY(check_numbers(out->mask, "the mask", tokens, err));
    TRY(check_numbers(out->segments, "the segment ids", tokens, err));
    TRY(check_numbers(out->is_real, "\"is_real_example\"", rows, err));
    if (tensor_count(out->labels) == rows)
        return THAW_OK;
    return check_numbers(out->labels, "the labels, unless each example has just one,", tokens, err);
}

thaw_status feature_label(byte_string *out, buffer *scratch, const tensor *t, size_t index,
                          thaw_error *err) {
    if (t->dtype == THAW_STRING) {
        *out = ((const byte_string *)t->data)[index];
        return THAW_OK;
    }
    double number = dtype_read_double(t->data, t->dtype, index);
    if (!isfinite(number))
        return FAIL(err, THAW_ERROR_DATA, "the label is %s", isnan(number) ? "NaN" : "infinite");
    scratch->size = 0;
    if (t->dtype == THAW_FLOAT64)
        json_put_double(scratch, number);
    else if (dtype_is_float(t->dtype))
        json_put_float(scratch, (float)number);
    else
        buffer_printf(scratch, "%" PRId64, dtype_read_int(t->data, t->dtype, index));
    *out = (byte_string){scratch->data, scratch->size};
    return scratch->failed ? FAIL_MEMORY(err) : THAW_OK;
}

static double number_at(const tensor *t, size_t index) {
    return dtype_read_double(t->data, t->dtype, index);
}

/* How many of `count` elements from `first` on are `number`, before one that is not. */
static size_t run_of(double number, const tensor *t, size_t first, size_t count) {
    size_t run = 0;
    while (run < count && number_at(t, first + run) == number)
        run++;
    return run;
}

static thaw_status measure(labelled_example *x, const token_features *f, size_t first,
                           size_t padded, thaw_error *err) {
    x->length = f->mask ? run_of(1, f->mask, first, padded) : padded;
    size_t rest = padded - x->length;
    if (f->mask && run_of(0, f->mask, first + x->length, rest) < rest)
        return FAIL(err, THAW_ERROR_DATA, "the mask must be ones and then zeros");
    while (!f->mask && x->length > 0 && number_at(f->ids, first + x->length - 1) == 0)
        x->length--;
    if (x->length == 0)
        return FAIL(err, THAW_ERROR_DATA, "it has no tokens but padding");
    x->second_from = f->segments ? run_of(0, f->segments, first, x->length) : x->length;
    rest = x->length - x->second_from;
    if (f->segments && run_of(1, f->segments, first + x->second_from, rest) < rest)
        return FAIL(err, THAW_ERROR_DATA, "the segment ids must be zeros and then ones");
    return THAW_OK;
}

static thaw_status keep_ids(labelled_example *x, thaw_examples *e, const tensor *given,
                            size_t first, thaw_error *err) {
    int32_t *ids = arena_alloc(&e->memory, x->length, sizeof *ids);
    if (!ids)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < x->length; i++) {
        double id = number_at(given, first + i);
        if (!(id >= 0 && id <= INT32_MAX && is_whole(id)))
            return FAIL(err, THAW_ERROR_DATA, "%.15g is not a token id", id);
        ids[i] = (int32_t)id;
    }
    x->ids = ids;
    return THAW_OK;
}

static thaw_status keep_label(int32_t *label, thaw_examples *e, const tensor *labels, size_t index,
                              uint64_t place, thaw_error *err) {
    buffer scratch = {0};
    byte_string text;
    thaw_status status = feature_label(&text, &scratch, labels, index, err);
    if (status == THAW_OK)
        status = label_check(text, err);
    if (status == THAW_OK)
        status = label_set_add(label, &e->labels, text, place, err);
    buffer_free(&scratch);
    return status;
}

static thaw_status keep_tags(labelled_example *x, thaw_examples *e, const tensor *labels,
                             size_t first, thaw_error *err) {
    int32_t *tags = arena_alloc(&e->memory, x->length, sizeof *tags);
    if (!tags)
        return FAIL_MEMORY(err);
    if (run_of(IGNORED_LABEL, labels, first, x->length) == x->length)
        return FAIL(err, THAW_ERROR_DATA, "every label is %d, so no token counts", IGNORED_LABEL);
    for (size_t i = 0; i < x->length; i++) {
        tags[i] = NO_LABEL;
        if (number_at(labels, first + i) != IGNORED_LABEL)
            TRY(keep_label(&tags[i], e, labels, first + i, x->place, err));
    }
    x->tags = tags;
    return THAW_OK;
}

thaw_status token_features_add(thaw_examples *e, const token_features *f, size_t row,
                               uint64_t place, thaw_error *err) {
    if (f->is_real && number_at(f->is_real, row) == 0)
        return THAW_OK;
    TRY(examples_expect(e, EXAMPLES_TOKENS, err));
    bool tagged = tensor_count(f->labels) != f->rows;
    if (e->count > 0 && tagged != examples_are_tagged(e))
        return FAIL(err, THAW_ERROR_DATA, "it has %s, unlike the examples before it",
                    tagged ? "a label for each token" : "just one label");
    size_t padded = tensor_count(f->ids) / f->rows, first = row * padded;
    labelled_example x = {place};
    TRY(measure(&x, f, first, padded, err));
    TRY(keep_ids(&x, e, f->ids, first, err));
    TRY(tagged ? keep_tags(&x, e, f->labels, first, err)
               : keep_label(&x.label, e, f->labels, row, place, err));
    return examples_append(e, EXAMPLES_TOKENS, &x, err);
}
