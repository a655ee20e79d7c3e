/* The sum of a word's, a position's and a segment's vector, in any order. Where a graph's sizes are
 * fixed, the last two may have been worked out ahead, and are then told by their contents. */
#include <string.h>

#include "model/anatomy/parts.h"

enum { MAX_DEPTH = 8, COMPARED = 1024 };

typedef struct {
    anatomy_encoder *e;
    const fused_model *f;
    const thaw_model *model;
    thaw_error *err;
} search;

static thaw_status fill(const search *s, anatomy_table *slot, const value *term, const weight *w) {
    if (slot->weight)
        return ANATOMY_REFUSE(term, "the only embedding of its kind", s->err);
    *slot = (anatomy_table){w, (int64_t)shape_count(&w->shape) / s->e->width};
    return THAW_OK;
}

/* Whether `count` elements of `a`, from `first`, are the first elements of `b`. */
static thaw_status compare(bool *same, const weight *a, size_t first, const weight *b, size_t count,
                           thaw_error *err) {
    uint32_t left[COMPARED], right[COMPARED];
    *same = true;
    for (size_t done = 0, part; *same && done < count; done += part) {
        part = size_min(count - done, COMPARED);
        TRY(weight_read(a, first + done, part, THAW_FLOAT32, left, err));
        TRY(weight_read(b, done, part, THAW_FLOAT32, right, err));
        *same = memcmp(left, right, part * sizeof *left) == 0;
    }
    return THAW_OK;
}

static thaw_status has_period(bool *out, const weight *w, size_t period, thaw_error *err) {
    size_t count = shape_count(&w->shape);
    *out = false;
    return count % period == 0 ? compare(out, w, period, w, count - period, err) : THAW_OK;
}

/* The rows were cut from a table that the model usually still has, and that serves longer texts. */
static thaw_status find_whole_table(const search *s, anatomy_table *rows) {
    for (size_t i = 0; i < s->model->weights.count; i++) {
        const weight *w = s->model->weights.items[i];
        if (w->role != ROLE_WEIGHT || !dtype_is_float(w->dtype) || w->shape.rank != 2 ||
            w->shape.dims[0] < rows->rows || w->shape.dims[1] != s->e->width)
            continue;
        bool same;
        TRY(compare(&same, w, 0, rows->weight, (size_t)(rows->rows * s->e->width), s->err));
        if (same) {
            *rows = (anatomy_table){w, w->shape.dims[0]};
            break;
        }
    }
    return THAW_OK;
}

static thaw_status read_constant(const search *s, value *term) {
    const weight *w = anatomy_weight(term);
    dim tokens = s->f->text.tokens;
    size_t width = (size_t)s->e->width;
    bool repeats;
    TRY(has_period(&repeats, w, width, s->err));
    if (repeats && (w->shape.rank == 1 || !dim_is(tokens, 1))) {
        s->e->only_segment = 0;
        return fill(s, &s->e->segments, term, w);
    }
    if (dim_is_number(tokens))
        TRY(has_period(&repeats, w, size_mul(width, (size_t)tokens.factor), s->err));
    if (!repeats)
        return ANATOMY_REFUSE(term, "a vector for each position", s->err);
    TRY(fill(s, &s->e->positions, term, w));
    s->e->positions.rows = tokens.factor;
    return find_whole_table(s, &s->e->positions);
}

/* Whether `v` takes as many of its input's first rows as there are tokens. */
static bool takes_first_rows(const search *s, const value *v, int64_t width) {
    slice_plan plan;
    if (!slice_plan_of(&plan, v) || !anatomy_weight(value_input(v, 0)) ||
        !dim_equal(type_count(&v->type), dim_mul(s->f->text.tokens, dim_of(width))))
        return false;
    const tensor_type *table = &value_input(v, 0)->type;
    int axis = 0;
    while (axis + 1 < table->rank && dim_is(table->dims[axis], 1))
        axis++;
    return axis < table->rank && dim_is(type_span(table, axis + 1, table->rank), width) &&
           dim_is(plan.start[axis], 0) && plan.step[axis] == 1 &&
           dim_equal(plan.length[axis], s->f->text.tokens) && plan.step[table->rank - 1] == 1;
}

/* Whether the elements are known to be 0, 1, ... up to `period`, and again. */
static bool counts_up(const tensor_type *t, dim period) {
    dim count = type_count(t);
    if (!t->data || !dim_is_number(period) || period.factor == 0 ||
        count.factor % period.factor != 0)
        return false;
    for (int64_t i = 0; i < count.factor; i++)
        if (dtype_read_int(t->data, t->dtype, (size_t)i) != i % period.factor)
            return false;
    return true;
}

static bool are_positions(const search *s, value *ids) {
    while (value_is(ids, &op_broadcast) && anatomy_repeats_in(value_input(ids, 0), ids))
        ids = anatomy_skip_casts(value_input(ids, 0));
    if (takes_first_rows(s, ids, 1))
        return counts_up(&value_input(ids, 0)->type, type_count(&value_input(ids, 0)->type));
    if (!value_is(ids, &op_range))
        return counts_up(&ids->type, s->f->text.tokens);
    return match_number(value_input(ids, 0), 0) && match_number(value_input(ids, 2), 1) &&
           dim_equal(type_count(&ids->type), s->f->text.tokens);
}

static thaw_status read_lookup(const search *s, value *term) {
    anatomy_encoder *e = s->e;
    const value *table = value_input(term, 0);
    const weight *w = anatomy_weight(value_input(term, 0));
    value *ids = anatomy_skip_casts(value_input(term, 1));
    double row;
    if (!w || !dim_is(type_width(&table->type), e->width))
        return ANATOMY_REFUSE(term, "a table as wide as the encoder", s->err);
    if (ids == fused_model_input(s->f, INPUT_IDS))
        return fill(s, &e->words, term, w);
    if (ids == fused_model_input(s->f, INPUT_SEGMENTS))
        return fill(s, &e->segments, term, w);
    if (are_positions(s, ids))
        return fill(s, &e->positions, term, w);
    if (!match_uniform(&row, ids) || !(row >= 0 && row < (double)table->type.dims[0].factor))
        return ANATOMY_REFUSE(ids, "token ids, segment ids, or positions counted from 0", s->err);
    e->only_segment = (int64_t)row;
    return fill(s, &e->segments, term, w);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static thaw_status read_term(const search *s, value *term, int depth) {
    term = skip_reshapes(term);
    size_t parts = value_is(term, &op_add) ? 2 : value_is(term, &op_broadcast);
    for (size_t i = 0; i < parts; i++) {
        if (depth == MAX_DEPTH || !anatomy_repeats_in(value_input(term, i), term))
            return ANATOMY_REFUSE(term, "a plain sum of embeddings", s->err);
        TRY(read_term(s, value_input(term, i), depth + 1));
    }
    if (parts > 0)
        return THAW_OK;
    if (value_is(term, &op_embedding))
        return read_lookup(s, term);
    if (value_is(term, &op_constant))
        return read_constant(s, term);
    if (takes_first_rows(s, term, s->e->width))
        return fill(s, &s->e->positions, term, anatomy_weight(value_input(term, 0)));
    return ANATOMY_REFUSE(term, "an embedding of words, positions or segments", s->err);
}

thaw_status anatomy_find_embeddings(anatomy_encoder *e, value *sum, const fused_model *f,
                                    const thaw_model *m, thaw_error *err) {
    e->only_segment = EVERY_SEGMENT;
    TRY(read_term(&(search){e, f, m, err}, sum, 0));
    if (!e->words.weight || !e->positions.weight)
        return ANATOMY_REFUSE(sum, "a sum of the embeddings of words and of positions", err);
    return THAW_OK;
}
