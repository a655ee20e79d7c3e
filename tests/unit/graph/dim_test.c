#include "graph/dim.h"
#include "support/support.h"

static dim random_dim(uint64_t *seed) {
    dim d = dim_of((int64_t)random_below(seed, 7));
    for (size_t i = random_below(seed, 3); i > 0; i--)
        d = dim_mul(d, dim_symbol(1 + (int)random_below(seed, 3)));
    return d;
}

TEST(symbolic_arithmetic_agrees_with_numbers) {
    const int64_t symbols[MAX_SYMBOLS] = {0, 7, 11, 13};
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        dim a = random_dim(&seed), b = random_dim(&seed);
        int64_t x = dim_bind(a, symbols).factor, y = dim_bind(b, symbols).factor;
        dim sum = dim_add(a, b), quotient = dim_divide_exactly(a, b);
        assert_true(dim_is(dim_bind(dim_mul(a, b), symbols), x * y));
        assert_true(sum.unknown || dim_is(dim_bind(sum, symbols), x + y));
        assert_true(quotient.unknown || dim_bind(quotient, symbols).factor * y == x);
        assert_int_equal(dim_equal(a, b), x == y);
        assert_true(y == 0 || dim_equal(dim_divide_exactly(dim_mul(a, b), b), a));
    }
}

TEST(what_cannot_be_said_is_unknown) {
    dim batch = dim_symbol(1), tokens = dim_symbol(2), power = dim_of(1);
    assert_true(dim_add(batch, tokens).unknown);
    assert_true(dim_divide_exactly(batch, tokens).unknown);
    assert_true(dim_mul(dim_of(INT64_MAX), dim_of(2)).unknown);
    assert_false(dim_equal(dim_unknown(), dim_unknown()));
    assert_false(dim_differs(batch, tokens));
    for (int i = 0; i <= DIM_SYMBOLS; i++) {
        assert_false(power.unknown);
        power = dim_mul(power, batch);
    }
    assert_true(power.unknown);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbolic_arithmetic_agrees_with_numbers),
        cmocka_unit_test(what_cannot_be_said_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
