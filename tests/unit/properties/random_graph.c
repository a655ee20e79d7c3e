#include "random_graph.h"

enum { MOST_STEPS = 7, MOST_ELEMENTS = 4000, MOST_RANK = 5 };

random_graph drawn;

static bool is_small(const value *v) {
    static const int64_t largest[MAX_SYMBOLS] = {0, MOST_ROWS, MOST_TOKENS};
    return type_is_sized(&v->type) && v->type.rank <= MOST_RANK &&
           dim_bind(type_count(&v->type), largest).factor <= MOST_ELEMENTS;
}

static value *keep(value *v) {
    if (is_small(v) && drawn.kept_count < MOST_KEPT)
        drawn.kept[drawn.kept_count++] = v;
    return v;
}

value *share(value *v) {
    return one_in(6) ? keep(v) : v;
}

static value *size_of(dim d) {
    value *size = INTS(d.factor);
    for (int i = 0; i < DIM_SYMBOLS && d.symbols[i]; i++)
        size = OP(mul, size, build_size(&bench.b, drawn.ids, d.symbols[i] - 1));
    return size;
}

/* The size of the axis `open` is -1. */
static value *sizes_but(const tensor_type *t, int open) {
    value *parts[THAW_MAX_RANK + 2] = {build_ints(&bench.b, &(int64_t){0}, 0)};
    for (int axis = 0; axis < t->rank; axis++)
        parts[axis + 1] = axis == open ? INTS(-1) : size_of(t->dims[axis]);
    parts[t->rank + 1] = build_int(&bench.b, 0);
    return t->rank ? build_op(&bench.b, &op_concat, NULL, parts, (size_t)t->rank + 2) : parts[0];
}

value *sizes_of(const tensor_type *t) {
    return sizes_but(t, -1);
}

value *reshaped(value *x, tensor_type t) {
    return OP(reshape, x, sizes_but(&t, below(2 * t.rank + 1)));
}

value *any_weight(tensor_type t) {
    arena *memory = &drawn.model->memory;
    weight w = {arena_printf(memory, "w%zu", drawn.model->weights.count), .dtype = THAW_FLOAT32};
    assert_true(type_to_shape(&w.shape, &t));
    float *numbers = arena_alloc(memory, shape_count(&w.shape), sizeof *numbers);
    for (size_t i = 0; i < shape_count(&w.shape); i++)
        numbers[i] = any_float();
    w.data = numbers;
    if (one_in(4))
        return build_literal(&bench.b, &(tensor){w.dtype, w.shape, numbers});
    const weight *listed;
    assert_ok(model_add_weight(&listed, drawn.model, &w, &test_error));
    return build_constant(&bench.b, listed, THAW_FLOAT32);
}

static value *places_in(tensor_type t) {
    value *count = OP(reduce_prod, sizes_of(&t), build_int(&bench.b, 0));
    return reshaped(build_positions(&bench.b, count), t);
}

value *any_value(tensor_type t) {
    for (int tries = 0; tries < drawn.kept_count; tries++) {
        value *v = drawn.kept[below(drawn.kept_count)];
        if (type_same_shape(&v->type, &t))
            return v;
        if (dim_equal(type_count(&v->type), type_count(&t)) && one_in(2))
            return reshaped(v, t);
    }
    if (dim_is_number(type_count(&t)))
        return any_weight(t);
    return OP(sin, OP(mul, build_cast(&bench.b, places_in(t), THAW_FLOAT32), number(any_float())));
}

/* A shape that broadcasts to `t`; most often its last axis alone. */
static tensor_type part_of(tensor_type t) {
    tensor_type part = {THAW_FLOAT32, below(t.rank + 1)};
    bool as_row = one_in(2);
    for (int back = 1; back <= part.rank; back++) {
        bool has_axis = as_row ? back == 1 : !one_in(3);
        part.dims[part.rank - back] = has_axis ? t.dims[t.rank - back] : dim_of(1);
    }
    return part;
}

/* A shape that makes `t` larger, if only in rank. */
static tensor_type beyond(tensor_type t) {
    tensor_type more = {THAW_FLOAT32, t.rank + 1, {dim_of(between(1, 2))}};
    for (int axis = 0; axis < t.rank; axis++)
        more.dims[axis + 1] = axis == t.rank - 1 ? t.dims[axis] : dim_of(1);
    return more;
}

value *any_operand(tensor_type t) {
    tensor_type own = one_in(12) ? beyond(t) : one_in(4) ? t : part_of(t);
    if (one_in(5))
        return OP(broadcast, number(ONE_OF(double, 0, 1, 1, -1, 0.5)), sizes_of(&own));
    if (one_in(6))
        return OP(broadcast, any_value(part_of(own)), sizes_of(&own));
    return dim_is_number(type_count(&own)) && !one_in(4) ? any_weight(own) : any_value(own);
}

value *any_condition(tensor_type t) {
    tensor_type own = part_of(t);
    if (one_in(3))
        return OP(broadcast, build_scalar(&bench.b, THAW_BOOL, below(2)), sizes_of(&own));
    value *remainders = OP(floor_mod, places_in(own), build_int(&bench.b, 3));
    return OP(equal, remainders, build_int(&bench.b, below(3)));
}

value *either_way(const op_def *op, value *a, value *b) {
    return one_in(2) ? BUILD(&bench.b, op, a, b) : BUILD(&bench.b, op, b, a);
}

int64_t spell_axis(int axis, const value *x) {
    return one_in(2) ? axis : axis - x->type.rank;
}

/* A row of a table for each id: gathered, or by a product with something like a one-hot matrix. */
static value *look_up(value *ids, dim width) {
    value *table = any_weight(TYPE(dim_of(VOCABULARY), width));
    if (!one_in(3))
        return OP(gather, table, ids, build_int(&bench.b, spell_axis(0, table)));
    if (one_in(4)) /* An id that is out of range has a row of zeros. */
        ids = OP(sub, ids, build_scalar(&bench.b, ids->type.dtype, ONE_OF(int, -1, 1)));
    value *hot = BUILD_WITH(&bench.b, &op_one_hot, ATTRS({.i = one_in(2) ? -1 : ids->type.rank}),
                            ids, build_int(&bench.b, VOCABULARY), number(one_in(5) ? 2 : 1),
                            number(one_in(5) ? 0.25 : 0));
    return OP(matmul, hot, table);
}

static value *embed(void) {
    dim width = dim_of(ONE_OF(int, 1, 2, 3, 4, 4, 6, 6, 18));
    value *x = look_up(one_in(2) ? drawn.ids : build_flatten(&bench.b, drawn.ids), width);
    x = reshaped(x, TYPE(drawn.batch, drawn.tokens, width));
    if (one_in(4))
        x = OP(add, x, look_up(build_full_like(&bench.b, drawn.ids, THAW_INT32, 1), width));
    if (one_in(3))
        return OP(add, x, look_up(places_in(TYPE(drawn.tokens)), width));
    value *table = any_weight(TYPE(dim_of(MOST_TOKENS + 1), width));
    return OP(add, x, OP(slice, table, INTS(one_in(6), 0), sizes_of(&TYPE(drawn.tokens, width))));
}

static graph_step any_of(const graph_step *steps) {
    int count = 1;
    while (steps[count])
        count++;
    return steps[below(count)];
}

static void take_steps(void) {
    bool is_encoder = one_in(2);
    drawn.last = keep(embed());
    for (int left = between(1, MOST_STEPS); left > 0 && is_small(drawn.last);) {
        const graph_step *steps = is_encoder && !one_in(5) ? encoder_steps
                                  : one_in(2)              ? move_steps
                                                           : formula_steps;
        value *next = any_of(steps)(one_in(8) ? drawn.kept[below(drawn.kept_count)] : drawn.last);
        assert_ok(bench.b.status);
        if (next) {
            drawn.last = keep(next);
            left--;
        }
    }
}

void random_graph_draw(void) {
    bench_start();
    drawn = (random_graph){0};
    assert_ok(model_create(&drawn.model, "drawn", 0, &test_error));
    shape fixed = SHAPE(between(1, MOST_ROWS), between(1, MOST_TOKENS));
    int open = below(3);
    drawn.ids = input(THAW_INT32, fixed, NULL, open);
    drawn.mask = input(THAW_INT32, fixed, NULL, open);
    /* The steps choose by the symbols, so the draft has them from the start. */
    drawn.ids->type = drawn.mask->type = bench.feeds->type;
    drawn.batch = drawn.ids->type.dims[0];
    drawn.tokens = drawn.ids->type.dims[1];
    take_steps();
    drawn.many = build_flatten(&bench.b, drawn.last);
    for (int i = 0; i < 3; i++) {
        value *other = build_flatten(&bench.b, drawn.kept[below(drawn.kept_count)]);
        drawn.many = OP(concat, drawn.many, other, build_int(&bench.b, 0));
    }
}

void random_graph_free(void) {
    bench_end();
    model_release(drawn.model);
}
