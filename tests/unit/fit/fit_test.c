/* What only the C interface of training shows. tests/command/train_test.py has the rest. */
#include <math.h>
#include <string.h>

#include <thaw/thaw.h>

#include "base/file.h"
#include "support/support.h"

static thaw_examples *reviews(void) {
    static const char *const texts[] = {"good film", "very bad", "the film was good", "bad",
                                        "good"};
    thaw_examples *e;
    assert_ok(thaw_examples_create(&e, &test_error));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_ok(thaw_examples_add_text(e, &(thaw_text){texts[i], strlen(texts[i])},
                                         strstr(texts[i], "good") ? "yes" : "no", &test_error));
    return e;
}

static thaw_trainer *compile(void) {
    thaw_model *m;
    thaw_trainer *t;
    assert_ok(thaw_model_open(&m, FIXTURES "/hf/classifier", NULL, &test_error));
    assert_ok(thaw_model_compile(&t, m, NULL, &test_error));
    thaw_model_free(m);
    return t;
}

static thaw_fit_options for_epochs(int epochs) {
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.epochs = epochs;
    options.batch_size = 2;
    options.schedule = THAW_SCHEDULE_CONSTANT;
    return options;
}

static thaw_status fit(thaw_trainer *t, thaw_fit_options options) {
    thaw_examples *e = reviews();
    thaw_status status = thaw_trainer_fit(t, e, &options, &test_error);
    thaw_examples_free(e);
    return status;
}

static const char *save_and_free(thaw_trainer *t, const char *name) {
    const char *path = scratch_path(name);
    assert_ok(thaw_trainer_save(t, path, NULL, &test_error));
    thaw_trainer_free(t);
    return path;
}

static const char *train_for(int epochs, const char *name) {
    thaw_trainer *t = compile();
    assert_ok(fit(t, for_epochs(epochs)));
    return save_and_free(t, name);
}

static bool same_bytes(const char *a, const char *b) {
    buffer x = {0}, y = {0};
    assert_ok(file_read_all(&x, a, SIZE_MAX / 2, &test_error));
    assert_ok(file_read_all(&y, b, SIZE_MAX / 2, &test_error));
    bool same = x.size == y.size && memcmp(x.data, y.data, x.size) == 0;
    buffer_free(&x);
    buffer_free(&y);
    return same;
}

TEST(a_second_fit_goes_on_and_leaves_an_earlier_model_alone) {
    thaw_trainer *t = compile();
    thaw_model *early;
    assert_ok(fit(t, for_epochs(1)));
    assert_ok(thaw_trainer_model(&early, t, &test_error));
    assert_ok(fit(t, for_epochs(2)));
    const char *late = save_and_free(t, "late");
    assert_ok(thaw_model_save(early, scratch_path("early"), NULL, &test_error));
    thaw_model_free(early);
    assert_true(same_bytes(late, train_for(3, "three")));
    assert_true(same_bytes(scratch_path("early"), train_for(1, "one")));
    assert_false(same_bytes(scratch_path("early"), late));
}

static bool stop_at(void *user, const thaw_fit_event *event) {
    return event->step != *(const uint64_t *)user;
}

TEST(a_fit_resumes_from_every_step) {
    const char *unbroken = train_for(2, "unbroken");
    for (uint64_t step = 1; step <= 6; step++) {
        thaw_fit_options options = for_epochs(2);
        options.checkpoint = scratch_path("checkpoint");
        options.callback = stop_at;
        options.user = &step;
        thaw_trainer *t = compile();
        assert_fails(fit(t, options), THAW_ERROR_CANCELLED, "stopped after step");
        thaw_trainer_free(t);
        t = compile();
        options.resume = true;
        assert_ok(fit(t, options));
        assert_true(same_bytes(save_and_free(t, (char[]){(char)('0' + step), 0}), unbroken));
    }
}

TEST(a_fit_that_is_refused_changes_nothing) {
    thaw_trainer *t = compile();
    thaw_examples *other;
    assert_ok(thaw_examples_create(&other, &test_error));
    assert_fails(thaw_trainer_fit(t, other, NULL, &test_error), THAW_ERROR_DATA, "no examples");
    assert_ok(thaw_examples_add_text(other, &(thaw_text){"a", 1}, "maybe", &test_error));
    thaw_fit_options options = for_epochs(1);
    options.eval = other;
    assert_fails(fit(t, options), THAW_ERROR_DATA, "maybe");
    assert_ok(fit(t, for_epochs(1)));
    assert_fails(thaw_trainer_fit(t, other, NULL, &test_error), THAW_ERROR_DATA, "maybe");
    thaw_examples_free(other);
    assert_true(same_bytes(save_and_free(t, "after refusals"), train_for(1, "plain")));
}

TEST(options_out_of_range_are_named) {
    thaw_model *m;
    thaw_trainer *t;
    assert_ok(thaw_model_open(&m, FIXTURES "/hf/classifier", NULL, &test_error));
    thaw_compile_options how = THAW_COMPILE_OPTIONS_INIT;
    how.learning_rate = NAN;
    assert_fails(thaw_model_compile(&t, m, &how, &test_error), THAW_ERROR_ARGUMENT,
                 "learning_rate");
    assert_null(t);
    thaw_model_free(m);
    t = compile();
    assert_fails(fit(t, for_epochs(-1)), THAW_ERROR_ARGUMENT, "epochs");
    thaw_fit_options options = for_epochs(1);
    options.resume = true;
    assert_fails(fit(t, options), THAW_ERROR_ARGUMENT, "checkpoint");
    thaw_trainer_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_fit_goes_on_and_leaves_an_earlier_model_alone),
        cmocka_unit_test(a_fit_resumes_from_every_step),
        cmocka_unit_test(a_fit_that_is_refused_changes_nothing),
        cmocka_unit_test(options_out_of_range_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
