#include "support/support.h"

#include <string.h>

#include "data/npy.h"
#include "data/tensor_json.h"

#define BYTES(literal) ((byte_string){(literal), sizeof(literal) - 1})

static buffer make_npy(int version, const char *code, const char *order, const char *sizes,
                       byte_string data) {
    buffer header = {0}, npy = {0};
    buffer_printf(&header, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", code, order,
                  sizes);
    const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', (char)version, 0, (char)header.size,
                          0,      0,   0};
    buffer_append(&npy, start, version == 1 ? 10 : 12);
    buffer_append(&npy, header.data, header.size);
    buffer_append(&npy, data.data, data.size);
    buffer_free(&header);
    return npy;
}

static void reads_as(buffer npy, thaw_dtype dtype, const char *wanted) {
    thaw_tensor *t;
    thaw_tensors *set;
    assert_ok(npy_parse(&t, npy.data, npy.size, &test_error));
    assert_int_equal(t->view.dtype, dtype);
    assert_ok(tensors_create(&set, &test_error));
    assert_ok(tensors_add(set, "x", t, &test_error));
    buffer json = {0};
    assert_ok(tensors_put_json(&json, set, &test_error));
    json.data[json.size - 1] = '\0';
    assert_string_equal(json.data + strlen("{\"x\": "), wanted);
    buffer_free(&json);
    tensors_free(set);
    for (size_t size = 0; size < npy.size; size++)
        assert_fails(npy_parse(&t, npy.data, size, &test_error), THAW_ERROR_DATA, "");
    buffer_free(&npy);
}

static void refuses(buffer npy, const char *words) {
    thaw_tensor *t;
    assert_fails(npy_parse(&t, npy.data, npy.size, &test_error), THAW_ERROR_DATA, words);
    buffer_free(&npy);
}

TEST(every_version_and_order_is_read) {
    for (int version = 1; version <= 3; version++)
        reads_as(make_npy(version, "'<i2'", "False", "(2,)", BYTES("\1\0\xfe\xff")), THAW_INT16,
                 "[1, -2]");
    reads_as(make_npy(1, "'>f4'", "False", "()", BYTES("\x3f\xc0\0\0")), THAW_FLOAT32, "1.5");
    reads_as(make_npy(1, "'|u1'", "True", "(2L, 3L)", BYTES("\1\4\2\5\3\6")), THAW_UINT8,
             "[[1, 2, 3], [4, 5, 6]]");
    reads_as(make_npy(1, "'|b1'", "False", "(2,)", BYTES("\0\7")), THAW_BOOL, "[false, true]");
    reads_as(make_npy(1, "'<f8'", "True", "(2, 0)", BYTES("")), THAW_FLOAT64, "[[], []]");
}

TEST(strings_lose_their_padding) {
    reads_as(make_npy(1, "'|S2'", "False", "(2,)", BYTES("a\0bc")), THAW_STRING, "[\"a\", \"bc\"]");
    reads_as(make_npy(1, "'>U2'", "False", "()", BYTES("\0\0\0\xe9\0\0\0\0")), THAW_STRING,
             "\"\xc3\xa9\"");
}

TEST(the_rest_is_refused_by_name) {
    refuses(make_npy(4, "'|u1'", "False", "()", BYTES("a")), "version 4");
    refuses(make_npy(1, "'|O'", "False", "()", BYTES("a")), "pickled");
    refuses(make_npy(1, "'<c8'", "False", "()", BYTES("12345678")), "<c8");
    refuses(make_npy(1, "[('a', '|u1')]", "False", "()", BYTES("a")), "structured");
    refuses(make_npy(1, "'|u1'", "False", "()", BYTES("ab")), "more follows");
    refuses(make_npy(1, "'|u1'", "False", "(1000000000000,)", BYTES("a")), "cut short");
    refuses(make_npy(1, "'|u1'", "False", "(4294967296, 4294967296)", BYTES("")), "damaged");
    refuses(make_npy(1, "'|u1'", "Maybe", "()", BYTES("a")), "damaged");
    refuses(make_npy(1, "'<U1'", "False", "()", BYTES("\0\xd8\0\0")), "not a character");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_and_order_is_read),
        cmocka_unit_test(strings_lose_their_padding),
        cmocka_unit_test(the_rest_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
