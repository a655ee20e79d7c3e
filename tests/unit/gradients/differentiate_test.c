/* Which nodes the gradient goes through, and what it refuses. */
#include "harness.h"
#include "passes/gradient.h"

static value *named(const char *name, const op_def *op, value *x) {
    bench.b.name = name;
    value *y = BUILD(&bench.b, op, x);
    bench.b.name = NULL;
    return y;
}

/* Forgets a failure, so that the test can end. */
static thaw_status differentiate(value **gradient, value *loss, value *x) {
    assert_ok(bench.b.status);
    passes_differentiate(gradient, &bench.b, loss, &x, 1);
    thaw_status status = bench.b.status;
    bench.b.status = THAW_OK;
    return status;
}

TEST(a_value_that_is_read_often_sums_its_gradients) {
    bench_start();
    value *x = floats(SHAPE(2, 3), 1), *y = OP(tanh, x);
    ASSERT_GRADIENTS(OP(add, OP(mul, y, y), OP(mul, x, y)), x);
    bench_end();
}

TEST(ops_off_the_way_need_no_gradient) {
    bench_start();
    value *x = floats(SHAPE(2, 3), 1), *w = floats(SHAPE(3), 0);
    value *frozen = OP(lgamma, OP(exp, x)), *unused = OP(lgamma, OP(exp, w));
    value *by_integers = build_cast(&bench.b, OP(argmax, unused, INTS(0)), THAW_FLOAT32);
    ASSERT_GRADIENTS(OP(add, OP(mul, frozen, w), by_integers), w);
    bench_end();
}

TEST(a_value_that_the_loss_ignores_has_no_gradient) {
    bench_start();
    value *x = floats(SHAPE(3), 0), *w = floats(SHAPE(3), 0), *gradient = x;
    assert_ok(differentiate(&gradient, OP(add, x, OP(floor, w)), w));
    assert_null(gradient);
    bench_end();
}

TEST(all_the_ops_with_no_gradient_are_named) {
    bench_start();
    value *x = floats(SHAPE(3), 0), *gradient;
    value *loss = named("upper", &op_lgamma, OP(exp, named("lower", &op_lgamma, x)));
    assert_fails(differentiate(&gradient, loss, x), THAW_ERROR_UNSUPPORTED,
                 "frozen:\n  lgamma, at node \"lower\"\n  lgamma, at node \"upper\"");
    assert_null(gradient);
    bench_end();
}

TEST(other_floats_are_refused_and_not_taken_for_constants) {
    bench_start();
    value *x = floats(SHAPE(3), 0), *gradient;
    value *wide = named("wide", &op_exp, build_cast(&bench.b, x, THAW_FLOAT64));
    assert_fails(differentiate(&gradient, build_cast(&bench.b, wide, THAW_FLOAT32), x),
                 THAW_ERROR_UNSUPPORTED, "exp of float64, at node \"wide\"");
    bench_end();
}

TEST(a_list_does_not_hide_its_items) {
    bench_start();
    value *x = floats(SHAPE(3), 0), *zero = build_int(&bench.b, 0), *gradient;
    value *list = OP(list_write, OP(list, build_int(&bench.b, 1)), zero, x);
    value *item = BUILD_WITH(&bench.b, &op_list_read, ATTRS({.type = &x->type}), list, zero);
    assert_fails(differentiate(&gradient, item, x), THAW_ERROR_UNSUPPORTED, "list_read");
    bench_end();
}

static size_t place_of(const value *v) {
    size_t place = 0;
    while (bench.source.nodes.items[place] != v->producer)
        place++;
    return place;
}

TEST(a_layers_gradients_are_done_before_the_next_begin) {
    bench_start();
    value *x = floats(SHAPE(2, 3), 0), *lower = floats(SHAPE(3, 3), 0);
    value *upper = floats(SHAPE(3, 3), 0), *sum = OP(matmul, x, lower), *gradients[3];
    passes_differentiate(gradients, &bench.b, OP(matmul, OP(tanh, sum), upper),
                         (value *[]){upper, sum, lower}, 3);
    assert_ok(bench.b.status);
    assert_true(place_of(gradients[0]) < place_of(gradients[1]));
    assert_true(place_of(gradients[1]) < place_of(gradients[2]));
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_is_read_often_sums_its_gradients),
        cmocka_unit_test(ops_off_the_way_need_no_gradient),
        cmocka_unit_test(a_value_that_the_loss_ignores_has_no_gradient),
        cmocka_unit_test(all_the_ops_with_no_gradient_are_named),
        cmocka_unit_test(other_floats_are_refused_and_not_taken_for_constants),
        cmocka_unit_test(a_list_does_not_hide_its_items),
        cmocka_unit_test(a_layers_gradients_are_done_before_the_next_begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
