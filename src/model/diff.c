#include "model/diff.h"

#include <math.h>
#include <string.h>

#include "base/json.h"

typedef struct {
    const weight *a, *b;
    size_t differing;
    double largest, squares, squares_of_a;
} comparison;

/* Integers are compared as such, since a double cannot hold them all. */
static thaw_dtype common_dtype(const comparison *c) {
    return dtype_is_float(c->a->dtype) || dtype_is_float(c->b->dtype) ? THAW_FLOAT64 : THAW_INT64;
}

static void compare_numbers(comparison *c, double x, double y, bool same) {
    double gap = fabs(x - y);
    c->squares_of_a += isfinite(x) ? x * x : 0;
    if (same)
        return;
    c->differing++;
    c->largest = isnan(gap) ? INFINITY : fmax(c->largest, gap);
    c->squares += isnan(gap) ? INFINITY : gap * gap;
}

static thaw_status compare_piece(void *context, const void *elements, size_t first, size_t count,
                                 thaw_error *err) {
    comparison *c = context;
    const union number {
        double real;
        int64_t whole;
    } *x = elements;
    union number y[4096];
    thaw_dtype dtype = common_dtype(c);
    for (size_t i = 0; i < count; i++, x++) {
        size_t at = i % COUNT_OF(y);
        if (at == 0)
            TRY(weight_read(c->b, first + i, size_min(count - i, COUNT_OF(y)), dtype, y, err));
        if (dtype == THAW_INT64)
            compare_numbers(c, (double)x->whole, (double)y[at].whole, x->whole == y[at].whole);
        else
            compare_numbers(c, x->real, y[at].real,
                            x->real == y[at].real || (isnan(x->real) && isnan(y[at].real)));
    }
    return THAW_OK;
}

static void compare_strings(comparison *c) {
    const byte_string *x = c->a->data, *y = c->b->data;
    for (size_t i = 0; i < shape_count(&c->a->shape); i++)
        c->differing += x[i].size != y[i].size ||
                        (x[i].size > 0 && memcmp(x[i].data, y[i].data, x[i].size) != 0);
}

static bool are_comparable(const weight *a, const weight *b) {
    return shape_equal(&a->shape, &b->shape) &&
           dtype_is_numeric(a->dtype) == dtype_is_numeric(b->dtype);
}

static thaw_status compare(comparison *c, thaw_error *err) {
    if (c->a->dtype == THAW_STRING) {
        compare_strings(c);
        return THAW_OK;
    }
    TRY(weight_stream(c->b, c->b->dtype, 1, NULL, NULL, err)); /* For its checksum. */
    return weight_stream(c->a, common_dtype(c), 1, compare_piece, c, err);
}

static void put_side(buffer *out, const char *side, const weight *w) {
    if (w)
        buffer_printf(out, ", \"%s\": {\"dtype\": \"%s\", \"shape\": %s}", side,
                      dtype_name(w->dtype), shape_text(&w->shape).text);
    else
        buffer_printf(out, ", \"%s\": null", side);
}

static void put_amounts(buffer *out, const comparison *c) {
    buffer_printf(out, ", \"elements\": %zu, \"differing\": %zu", shape_count(&c->a->shape),
                  c->differing);
    if (c->a->dtype == THAW_STRING)
        return;
    buffer_puts(out, ", \"largest\": ");
    json_put_double(out, c->largest);
    buffer_puts(out, ", \"relative\": ");
    json_put_double(out, c->squares > 0 ? sqrt(c->squares / c->squares_of_a) : 0);
}

typedef struct {
    buffer json;
    size_t same, different;
} report;

/* Either of the two may be NULL. */
static thaw_status add_pair(report *r, const char *name, const weight *a, const weight *b,
                            thaw_error *err) {
    comparison c = {a, b};
    bool compared = a && b && are_comparable(a, b);
    if (compared)
        TRY(compare(&c, err));
    if (compared && c.differing == 0 && a->dtype == b->dtype) {
        r->same++;
        return THAW_OK;
    }
    buffer_puts(&r->json, r->different++ ? ", {\"name\": " : "{\"name\": ");
    json_put_text(&r->json, name);
    put_side(&r->json, "a", a);
    put_side(&r->json, "b", b);
    if (compared)
        put_amounts(&r->json, &c);
    buffer_puts(&r->json, "}");
    return THAW_OK;
}

/* `unmatched` leads from the names that only `b` is yet known to have to their places in it. */
static thaw_status add_all(report *r, const thaw_model *a, const thaw_model *b,
                           name_table *unmatched, thaw_error *err) {
    for (size_t i = 0; i < b->weights.count; i++) {
        const char *name = b->weights.items[i]->name;
        if (!name_table_put(unmatched, name, strlen(name), i))
            return FAIL_MEMORY(err);
    }
    for (size_t i = 0; i < a->weights.count; i++) {
        const weight *w = a->weights.items[i];
        size_t twin = name_table_get(unmatched, w->name, strlen(w->name));
        TRY(add_pair(r, w->name, w, twin == NAME_ABSENT ? NULL : b->weights.items[twin], err));
        if (!name_table_put(unmatched, w->name, strlen(w->name), NAME_ABSENT))
            return FAIL_MEMORY(err);
    }
    for (size_t i = 0; i < b->weights.count; i++) {
        const weight *w = b->weights.items[i];
        if (name_table_get(unmatched, w->name, strlen(w->name)) != NAME_ABSENT)
            TRY(add_pair(r, w->name, NULL, w, err));
    }
    return THAW_OK;
}

thaw_status model_diff(char **out, const thaw_model *a, const thaw_model *b, thaw_error *err) {
    report r = {0};
    name_table unmatched = {0};
    buffer_puts(&r.json, "{\"different\": [");
    thaw_status status = add_all(&r, a, b, &unmatched, err);
    buffer_printf(&r.json, "], \"same\": %zu}", r.same);
    name_table_free(&unmatched);
    if (status == THAW_OK)
        return buffer_finish(out, &r.json, err);
    buffer_free(&r.json);
    return status;
}
