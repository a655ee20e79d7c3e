/* Before the passes an einsum is evaluated by its definition, so that is the reference here. */
#include "workbench.h"

static value *einsum(const char *equation, value *a, value *b) {
    return build_einsum(&bench.b, equation, (value *[]){a, b}, 2);
}

static value *floats(shape s, int open) {
    return input(THAW_FLOAT32, s, NULL, open);
}

static void assert_is_one_linear(const char *equation, shape x, shape kernel) {
    bench_start();
    assert_same_after_passes(einsum(equation, floats(x, 2), random_weight(kernel)));
    assert_int_equal(count_of(&op_linear), 1);
    assert_int_equal(count_of(&op_transpose), 0);
    bench_end();
}

TEST(dense_layers_become_linear) {
    assert_is_one_linear("abc,cde->abde", SHAPE(2, 5, 6), SHAPE(6, 3, 4));
    assert_is_one_linear("BFND,NDH->BFH", SHAPE(2, 5, 3, 4), SHAPE(3, 4, 6));
    assert_is_one_linear("...c, cd -> ...d", SHAPE(2, 5, 6), SHAPE(6, 7));
    assert_is_one_linear("abc,dec->abde", SHAPE(2, 5, 6), SHAPE(3, 4, 6));
}

TEST(a_weight_may_come_first) {
    bench_start();
    value *x = floats(SHAPE(2, 5, 6), 2);
    assert_same_after_passes(einsum("cd,abc->abd", random_weight(SHAPE(6, 7)), x));
    assert_int_equal(count_of(&op_linear), 1);
    assert_int_equal(count_of(&op_transpose), 0);
    bench_end();
}

static value *project(value *x) {
    return einsum("abc,cde->abde", x, random_weight(SHAPE(6, 3, 4)));
}

TEST(attention_in_einsums_is_fused) {
    bench_start();
    value *x = floats(SHAPE(2, 5, 6), 2);
    value *scores = einsum("aecd,abcd->acbe", project(x), OP(mul, project(x), number(0.5)));
    value *mixed = einsum("acbe,aecd->abcd", OP(softmax, scores), project(x));
    assert_same_after_passes(einsum("abcd,cde->abe", mixed, random_weight(SHAPE(3, 4, 6))));
    assert_int_equal(count_of(&op_attention), 1);
    assert_int_equal(count_of(&op_linear), 4);
    assert_int_equal(count_of(&op_transpose), 0);
    bench_end();
}

TEST(other_products_become_one_matmul) {
    const struct {
        const char *equation;
        shape a, b;
    } cases[] = {
        {"ab,cd->dbca", SHAPE(2, 3), SHAPE(4, 5)},
        {"abc,cba->", SHAPE(2, 3, 4), SHAPE(4, 3, 2)},
        {"abc,dbe->da", SHAPE(2, 3, 4), SHAPE(5, 3, 2)},
        {"...ab,a...c->c...b", SHAPE(2, 1, 3, 4), SHAPE(3, 5, 2)},
        {"ab,ab->ba", SHAPE(2, 3), SHAPE(2, 3)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bench_start();
        value *a = floats(cases[i].a, 0);
        assert_same_after_passes(einsum(cases[i].equation, a, floats(cases[i].b, 0)));
        assert_int_equal(count_of(&op_matmul), 1);
        bench_end();
    }
}

TEST(sizes_may_depend_on_the_elements) {
    bench_start();
    value *flags = input(THAW_BOOL, SHAPE(4), (uint8_t[]){1, 0, 1, 1}, 0);
    value *rows = OP(gather_nd, floats(SHAPE(4, 2, 3), 0), OP(where, flags));
    assert_same_after_passes(einsum("abc,dec->abde", rows, rows));
    assert_int_equal(count_of(&op_matmul), 1);
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_layers_become_linear),
        cmocka_unit_test(a_weight_may_come_first),
        cmocka_unit_test(attention_in_einsums_is_fused),
        cmocka_unit_test(other_products_become_one_matmul),
        cmocka_unit_test(sizes_may_depend_on_the_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
