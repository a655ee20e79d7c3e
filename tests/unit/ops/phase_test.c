/* Dropout and batch norm outside training. */
#include <math.h>

#include "unit/passes/workbench.h"

TEST(they_act_as_in_inference_and_the_passes_take_them_out) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(2, 2), (float[]){1, 2, 3, 4}, 1);
    value *mean = input(THAW_FLOAT32, SHAPE(2), (float[]){1, -2}, 0);
    value *variance = input(THAW_FLOAT32, SHAPE(2), (float[]){3, 15}, 0);
    value *kept = BUILD_WITH(&bench.b, &op_dropout, ATTRS({.f = 0.5}), x);
    value *y =
        BUILD_WITH(&bench.b, &op_batch_norm, ATTRS({.f = 1}), kept, mean, variance, variance, mean);
    bench_compile(y, false);
    assert_close(bench_run(bench.inputs).data, (float[]){1, 13, 4, 20.5f}, 4);
    assert_same_after_passes(y);
    assert_int_equal(count_of(&op_dropout) + count_of(&op_batch_norm), 0);
    assert_same_after_passes(
        BUILD_WITH(&bench.b, &op_batch_norm, ATTRS({.f = 1}), x, mean, variance));
    bench_end();
}

TEST(a_rate_must_leave_something) {
    const double rates[] = {-0.5, 1, NAN};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        bench_start();
        BUILD_WITH(&bench.b, &op_dropout, ATTRS({.f = rates[i]}), number(1));
        assert_fails(bench.b.status, THAW_ERROR_MODEL, "rate");
        bench.b.status = THAW_OK;
        bench_end();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_act_as_in_inference_and_the_passes_take_them_out),
        cmocka_unit_test(a_rate_must_leave_something),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
