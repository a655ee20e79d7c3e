/* What a server needs of the public API: every signature from one model, and parts of tensors. */
#include <thaw/thaw.h>

#include "support/support.h"

static thaw_tensors *floats(const int64_t *shape, int rank) {
    thaw_tensors *set;
    thaw_tensor *x;
    assert_ok(thaw_tensors_create(&set, &test_error));
    assert_ok(thaw_tensor_create(&x, THAW_FLOAT32, shape, rank, &test_error));
    for (size_t i = 0; i < thaw_tensor_count(x); i++)
        ((float *)thaw_tensor_data(x))[i] = (float)i + 1;
    assert_ok(thaw_tensors_add(set, "x", x, &test_error));
    return set;
}

static void assert_json(const thaw_tensor *t, const thaw_json_options *options, const char *want) {
    char *json;
    assert_ok(thaw_tensor_json(&json, t, options, &test_error));
    assert_string_equal(json, want);
    thaw_string_free(json);
}

static thaw_session *open_undecided(const char *signature) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.tags = "eval";
    options.signature = signature;
    thaw_model *model;
    thaw_session *session;
    assert_ok(thaw_model_open(&model, FIXTURES "/saved/undecided", &options, &test_error));
    assert_ok(thaw_session_create(&session, model, NULL, &test_error));
    thaw_model_free(model);
    return session;
}

static void assert_runs(thaw_session *s, const char *signature, const thaw_tensors *inputs,
                        const char *want) {
    thaw_tensors *outputs;
    assert_ok(thaw_session_run_signature(&outputs, s, signature, inputs, NULL, 0, &test_error));
    assert_json(thaw_tensors_find(outputs, "y"), NULL, want);
    thaw_tensors_free(outputs);
}

TEST(one_session_runs_every_signature) {
    thaw_session *s = open_undecided(NULL);
    thaw_tensors *x = floats((int64_t[]){2}, 1), *outputs;
    assert_runs(s, "double", x, "[2.0, 4.0]");
    assert_runs(s, "negate", x, "[-1.0, -2.0]");
    assert_fails(thaw_session_run_signature(&outputs, s, NULL, x, NULL, 0, &test_error),
                 THAW_ERROR_DATA, "no default signature");
    assert_fails(thaw_session_run_signature(&outputs, s, "square", x, NULL, 0, &test_error),
                 THAW_ERROR_DATA, "\"double\", \"negate\"");
    thaw_tensors_free(x);
    thaw_session_free(s);
}

TEST(only_a_run_by_signature_takes_an_undeclared_shape) {
    thaw_session *s = open_undecided("negate");
    thaw_tensors *x = floats((int64_t[]){2, 1}, 2), *outputs;
    assert_runs(s, NULL, x, "[[-1.0], [-2.0]]");
    assert_fails(thaw_session_run(&outputs, s, x, NULL, 0, &test_error), THAW_ERROR_DATA, "shape");
    thaw_tensors_free(x);
    thaw_session_free(s);
}

TEST(json_gives_any_part_of_a_tensor) {
    thaw_tensors *set = floats((int64_t[]){2, 3}, 2);
    const thaw_tensor *x = thaw_tensors_at(set, 0);
    thaw_json_options part = THAW_JSON_OPTIONS_INIT;
    part.index = (int64_t[]){1, 2, 0};
    part.index_count = 1;
    assert_json(x, &part, "[4.0, 5.0, 6.0]");
    part.index_count = 2;
    assert_json(x, &part, "6.0");
    char *json;
    part.index_count = 3;
    assert_fails(thaw_tensor_json(&json, x, &part, &test_error), THAW_ERROR_ARGUMENT, "outside");
    part.index = (int64_t[]){2};
    part.index_count = 1;
    assert_fails(thaw_tensor_json(&json, x, &part, &test_error), THAW_ERROR_ARGUMENT, "outside");
    thaw_tensors_free(set);
}

TEST(strings_go_in_and_out_as_base64) {
    thaw_tensor *t;
    assert_ok(thaw_tensor_create(&t, THAW_STRING, (int64_t[]){2}, 1, &test_error));
    assert_ok(thaw_tensor_set_base64(t, 0, "aGk", 3, &test_error));
    assert_ok(thaw_tensor_set_base64(t, 1, "_w==", 4, &test_error));
    assert_fails(thaw_tensor_set_base64(t, 1, "a!", 2, &test_error), THAW_ERROR_DATA, "base64");
    assert_json(t, NULL, "[\"hi\", {\"b64\": \"/w==\"}]");
    thaw_json_options binary = THAW_JSON_OPTIONS_INIT;
    binary.base64 = true;
    assert_json(t, &binary, "[{\"b64\": \"aGk=\"}, {\"b64\": \"/w==\"}]");
    thaw_tensor_free(t);
}

TEST(an_example_has_the_bytes_that_tensorflow_writes) {
    static const char x_is_one[] = "\n\x0f\n\r\n\x01x\x12\x08\x12\x06\n\x04\0\0\x80?";
    thaw_tensors *features = floats(NULL, 0);
    char *bytes;
    size_t size;
    assert_ok(thaw_example_encode(&bytes, &size, features, &test_error));
    assert_int_equal(size, sizeof x_is_one - 1);
    assert_memory_equal(bytes, x_is_one, size);
    thaw_string_free(bytes);
    thaw_tensors_free(features);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_session_runs_every_signature),
        cmocka_unit_test(only_a_run_by_signature_takes_an_undeclared_shape),
        cmocka_unit_test(json_gives_any_part_of_a_tensor),
        cmocka_unit_test(strings_go_in_and_out_as_base64),
        cmocka_unit_test(an_example_has_the_bytes_that_tensorflow_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
