#include <math.h>

#include "graph/dtype.h"
#include "support/support.h"

/* IEEE 754's definition of a finite 16-bit float with `fraction_bits` after the point. */
static double defined_value(unsigned bits, int fraction_bits) {
    int exponent = (int)(bits & 0x7fff) >> fraction_bits, bias = (1 << (14 - fraction_bits)) - 1;
    double fraction = ldexp(bits & ((1u << fraction_bits) - 1), -fraction_bits);
    double size = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    return bits & 0x8000 ? -size : size;
}

static uint16_t narrowed(double number, thaw_dtype dtype) {
    uint16_t bits;
    dtype_convert(&bits, dtype, &number, THAW_FLOAT64, 1);
    return bits;
}

static void check_every_value(thaw_dtype dtype, int fraction_bits, uint16_t infinity) {
    for (uint16_t bits = 0; bits < infinity; bits++) {
        double number = defined_value(bits, fraction_bits);
        assert_true(dtype_read_double(&bits, dtype, 0) == number);
        assert_int_equal(narrowed(-number, dtype), bits | 0x8000);
        double halfway = (number + defined_value(bits + 1u, fraction_bits)) / 2;
        assert_int_equal(narrowed(halfway, dtype), bits + bits % 2);
    }
    assert_true(isinf(dtype_read_double(&infinity, dtype, 0)));
    uint16_t not_a_number = narrowed(NAN, dtype);
    assert_true(isnan(dtype_read_double(&not_a_number, dtype, 0)));
}

TEST(sixteen_bit_floats_are_exact_and_round_to_even) {
    check_every_value(THAW_FLOAT16, 10, 0x7c00);
    check_every_value(THAW_BFLOAT16, 7, 0x7f80);
}

TEST(integers_wrap_and_floats_truncate) {
    const int64_t wide[] = {-1, 300, (1LL << 53) + 1};
    uint8_t bytes[3];
    uint64_t same[3];
    dtype_convert(bytes, THAW_UINT8, wide, THAW_INT64, 3);
    dtype_convert(same, THAW_UINT64, wide, THAW_INT64, 3);
    assert_memory_equal(bytes, ((uint8_t[]){255, 44, 1}), 3);
    assert_memory_equal(same, wide, sizeof wide);

    const float reals[] = {-2.7f, 0.3f, 0};
    int32_t whole[3];
    dtype_convert(whole, THAW_INT32, reals, THAW_FLOAT32, 3);
    dtype_convert(bytes, THAW_BOOL, reals, THAW_FLOAT32, 3);
    assert_memory_equal(whole, ((int32_t[]){-2, 0, 0}), sizeof whole);
    assert_memory_equal(bytes, ((uint8_t[]){1, 1, 0}), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sixteen_bit_floats_are_exact_and_round_to_even),
        cmocka_unit_test(integers_wrap_and_floats_truncate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
