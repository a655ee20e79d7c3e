/* Callers cannot make a model keep programs without end, and no size of input is refused for it. */
#include <stdio.h>

#include <thaw/thaw.h>

#include "base/buffer.h"
#include "support/support.h"

enum { MOST_PROGRAMS = 4096, BITS = 13 };

static const char *const names[BITS] = {"a", "b", "c", "d", "e", "f", "g",
                                        "h", "i", "j", "k", "l", "m"};

static thaw_session *start(const char *path) {
    thaw_model *model;
    thaw_session *session;
    assert_ok(thaw_model_open(&model, path, NULL, &test_error));
    assert_ok(thaw_session_create(&session, model, NULL, &test_error));
    thaw_model_free(model);
    return session;
}

/* Its output "y" is the vectors of `names`, end to end. */
static const char *write_joining_graph(void) {
    buffer text = {0};
    for (size_t i = 0; i < BITS; i++)
        buffer_printf(&text,
                      "node { name: '%s' op: 'Placeholder' "
                      "attr { key: 'dtype' value { type: DT_INT32 } } }\n",
                      names[i]);
    buffer_printf(&text, "node { name: 'axis' op: 'Const' attr { key: 'value' value { tensor { "
                         "dtype: DT_INT32 tensor_shape {} int_val: 0 } } } }\n"
                         "node { name: 'y' op: 'ConcatV2' ");
    for (size_t i = 0; i < BITS; i++)
        buffer_printf(&text, "input: '%s' ", names[i]);
    buffer_printf(&text, "input: 'axis' }\n");
    const char *path = scratch_file("join.pbtxt", text.data, text.size);
    buffer_free(&text);
    return path;
}

/* The input's elements count on from `*next`. */
static void add_input(thaw_tensors *inputs, const char *name, const int64_t *sizes, int rank,
                      int32_t *next) {
    thaw_tensor *t;
    assert_ok(thaw_tensor_create(&t, THAW_INT32, sizes, rank, &test_error));
    for (size_t i = 0; i < thaw_tensor_count(t); i++)
        ((int32_t *)thaw_tensor_data(t))[i] = (*next)++;
    assert_ok(thaw_tensors_add(inputs, name, t, &test_error));
}

TEST(any_number_of_patterns_of_sizes_can_be_run) {
    thaw_session *session = start(write_joining_graph());
    for (size_t pattern = 0; pattern < MOST_PROGRAMS + 100; pattern++) {
        thaw_tensors *inputs, *results;
        int32_t total = 0;
        assert_ok(thaw_tensors_create(&inputs, &test_error));
        for (size_t i = 0; i < BITS; i++)
            add_input(inputs, names[i], &(int64_t){pattern >> i & 1 ? 2 : 0}, 1, &total);
        assert_ok(thaw_session_run(&results, session, inputs, NULL, 0, &test_error));
        const thaw_tensor *y = thaw_tensors_find(results, "y");
        assert_int_equal(thaw_tensor_count(y), total);
        for (int32_t i = 0; i < total; i++)
            assert_int_equal(((int32_t *)thaw_tensor_data(y))[i], i);
        thaw_tensors_free(results);
        thaw_tensors_free(inputs);
    }
    thaw_session_free(session);
}

/* Each list of outputs is a program of its own; the bits of `choice` pick them. */
static thaw_status run_choice(thaw_session *session, const thaw_tensors *inputs, size_t choice) {
    const char *outputs[BITS];
    for (size_t i = 0; i < BITS; i++)
        outputs[i] = choice >> i & 1 ? "input_ids" : "attention_mask";
    thaw_tensors *results;
    thaw_status status = thaw_session_run(&results, session, inputs, outputs, BITS, &test_error);
    thaw_tensors_free(results);
    return status;
}

static thaw_tensors *two_tokens(void) {
    thaw_tensors *inputs;
    assert_ok(thaw_tensors_create(&inputs, &test_error));
    add_input(inputs, "input_ids", (int64_t[]){1, 2}, 2, &(int32_t){7});
    add_input(inputs, "attention_mask", (int64_t[]){1, 2}, 2, &(int32_t){0});
    return inputs;
}

static float first_logit(thaw_session *session, const thaw_tensors *inputs) {
    thaw_tensors *results;
    assert_ok(thaw_session_run(&results, session, inputs, NULL, 0, &test_error));
    float logit = *(float *)thaw_tensor_data(thaw_tensors_find(results, "logits"));
    thaw_tensors_free(results);
    return logit;
}

TEST(choices_of_outputs_are_limited_and_leave_the_answers_alone) {
    thaw_session *session = start(FIXTURES "/hf/classifier");
    thaw_session *fresh = start(FIXTURES "/hf/classifier");
    thaw_tensors *inputs = two_tokens();
    for (size_t choice = 1; choice < MOST_PROGRAMS; choice++)
        assert_ok(run_choice(session, inputs, choice));
    assert_float_equal(first_logit(session, inputs), first_logit(fresh, inputs), 1e-5);
    assert_fails(run_choice(session, inputs, 0), THAW_ERROR_UNSUPPORTED,
                 "4096 different choices of inputs and outputs");
    assert_ok(run_choice(session, inputs, 1));
    assert_ok(run_choice(session, inputs, MOST_PROGRAMS - 1));
    thaw_tensors_free(inputs);
    thaw_session_free(fresh);
    thaw_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_patterns_of_sizes_can_be_run),
        cmocka_unit_test(choices_of_outputs_are_limited_and_leave_the_answers_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
