/* What the array ops refuse, and what no fixture can show. fixtures/frozen/array_ops.pb holds their
 * answers. */
#include <math.h>

#include "ops/build.h"
#include "support/support.h"

static arena memory;
static graph scrap;
static builder b;
static op_workspace workspace;

static void start(void) {
    builder_start(&b, &scrap, &memory, &test_error);
}

static void end(void) {
    builder_finish(&b);
    graph_free(&scrap);
    scrap = (graph){0};
    arena_free(&memory);
    op_workspace_free(&workspace);
}

#define SHAPE(...) ((shape){(int)COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define MATRIX(rows, columns, ...)                                                                 \
    build_literal(&b, &(tensor){THAW_INT64, SHAPE(rows, columns), (int64_t[]){__VA_ARGS__}})
#define INTS(...) BUILD_INTS(&b, __VA_ARGS__)

/* Evaluates a node whose inputs are literals. */
static thaw_status evaluate(tensor *out, const value *v) {
    TRY(b.status);
    const node *n = v->producer;
    tensor operands[OP_PADDED_INPUTS];
    const tensor *in[OP_PADDED_INPUTS] = {0};
    for (size_t i = 0; i < n->input_count; i++) {
        const tensor_type *t = &n->inputs[i]->type;
        operands[i] = (tensor){.dtype = t->dtype, .data = (void *)t->data};
        assert_true(type_to_shape(&operands[i].shape, t));
        in[i] = &operands[i];
    }
    *out = (tensor){.dtype = v->type.dtype};
    assert_true(type_to_shape(&out->shape, &v->type));
    out->data = arena_alloc(&memory, tensor_bytes(out), 1);
    return n->op->eval(
        &(op_call){n, n->attrs, in, out, .workspace = &workspace, .err = &test_error});
}

#define assert_refused(build, words)                                                               \
    do {                                                                                           \
        start();                                                                                   \
        assert_fails(evaluate(&(tensor){0}, (build)), THAW_ERROR_DATA, words);                     \
        end();                                                                                     \
    } while (0)

TEST(padding_must_fit) {
    assert_refused(BUILD(&b, &op_pad, INTS(1, 2), MATRIX(1, 2, 0, -1)), "cannot be padded by -1");
    assert_refused(BUILD(&b, &op_pad, INTS(1, 2), INTS(0, 1)), "needs [1, 2]");
    assert_refused(
        BUILD_WITH(&b, &op_pad, ATTRS({.i = PAD_REFLECT}), INTS(1, 2), MATRIX(1, 2, 2, 0)),
        "cannot be padded by 2");
}

TEST(positions_must_be_inside) {
    assert_refused(BUILD(&b, &op_gather_nd, INTS(1, 2), INTS(2)), "index 2 is outside axis 0");
    assert_refused(BUILD(&b, &op_scatter, INTS(1, 2), MATRIX(1, 1, -1), INTS(7)), "index -1");
    assert_refused(BUILD(&b, &op_top_k, INTS(1, 2), build_int(&b, 3)), "do not have a top 3");
    assert_refused(
        BUILD_WITH(&b, &op_reverse_sequence, ATTRS({.i = 1}), MATRIX(1, 2, 5, 6), INTS(3)),
        "the length 3 is out of range");
}

static value *einsum(const char *equation) {
    return build_einsum(&b, equation, (value *[]){MATRIX(1, 2, 5, 6), INTS(1, 2, 3)}, 2);
}

TEST(an_equation_must_fit) {
    assert_refused(einsum("ab,b->a"), "b is both 2 and 3");
    const char *const wrong[] = {"ab,c",      "ab->a",   "a,c->a", "ab,c->d",
                                 "...b,c->c", "a1,c->a", NULL};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_refused(einsum(wrong[i]), "is no equation for an einsum of [1, 2] and [3]");
}

TEST(nan_equals_nothing_and_zeros_are_equal) {
    start();
    value *x = build_literal(&b, &(tensor){THAW_FLOAT32, SHAPE(4), (float[]){NAN, 0, -0.0f, NAN}});
    tensor found;
    assert_ok(evaluate(&found, BUILD(&b, &op_index_of, x, x, build_int(&b, 0))));
    assert_memory_equal(found.data, ((int64_t[]){-1, 1, 1, -1}), 4 * sizeof(int64_t));
    end();
}

static void assert_spread(const op_def *op, double deviation, double bound) {
    enum { DRAWS = 40000 };
    start();
    tensor drawn;
    assert_ok(evaluate(&drawn, BUILD(&b, op, INTS(DRAWS))));
    double sum = 0, squares = 0;
    for (size_t i = 0; i < DRAWS; i++) {
        double x = ((const float *)drawn.data)[i];
        assert_true(fabs(x) < bound);
        sum += x;
        squares += x * x;
    }
    assert_true(fabs(sum / DRAWS) < 0.02 && fabs(sqrt(squares / DRAWS) - deviation) < 0.02);
    end();
}

TEST(normal_numbers_have_their_spread) {
    assert_spread(&op_random_normal, 1, INFINITY);
    assert_spread(&op_random_truncated_normal, 0.8796, 2);
}

static int64_t awkward_number(uint64_t *seed) {
    static const int64_t numbers[] = {0, 0, 0, 0, 1, 1, 1, 2, -1, -2, 3, INT64_MAX, INT64_MIN};
    return numbers[random_below(seed, COUNT_OF(numbers))];
}

static value *awkward_tensor(uint64_t *seed) {
    int64_t elements[27];
    tensor t = {THAW_INT64, {(int)random_below(seed, 4)}, elements};
    for (int axis = 0; axis < t.shape.rank; axis++)
        t.shape.dims[axis] = (int64_t[]){0, 1, 1, 2, 2, 2, 3}[random_below(seed, 7)];
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        elements[i] = awkward_number(seed);
    return build_literal(&b, &t);
}

static bool runs_on_awkward_operands(const op_def *op, uint64_t *seed) {
    start();
    value *inputs[OP_PADDED_INPUTS];
    attr attrs[OP_MAX_ATTRS];
    for (size_t i = 0; i < op->min_inputs; i++)
        inputs[i] = awkward_tensor(seed);
    for (size_t i = 0; i < op_attr_count(op); i++)
        attrs[i].i = awkward_number(seed);
    value *v = build_op(&b, op, attrs, inputs, op->min_inputs);
    /* A size that overflows is left unknown, and refused by the executor. */
    bool ran = type_is_sized(&v->type) && evaluate(&(tensor){0}, v) == THAW_OK;
    end();
    return ran;
}

/* A file can hold any operands. Under the sanitizers, this shows that the shape rules suffice. */
TEST(awkward_operands_run_or_are_refused) {
    enum { TRIES = 3000 };
    const op_def *const ops[] = {&op_pad,     &op_reverse, &op_roll,          &op_reverse_sequence,
                                 &op_scan,    &op_top_k,   &op_search_sorted, &op_gather_nd,
                                 &op_scatter, &op_index_of};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        int ran = 0;
        for (int k = 0; k < TRIES; k++)
            ran += runs_on_awkward_operands(ops[i], &seed);
        assert_in_range(ran, 1, TRIES - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_must_fit),
        cmocka_unit_test(positions_must_be_inside),
        cmocka_unit_test(an_equation_must_fit),
        cmocka_unit_test(nan_equals_nothing_and_zeros_are_equal),
        cmocka_unit_test(normal_numbers_have_their_spread),
        cmocka_unit_test(awkward_operands_run_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
