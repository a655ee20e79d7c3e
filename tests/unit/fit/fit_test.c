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

static thaw_fit_options with_checkpoint(int epochs) {
    thaw_fit_options options = for_epochs(epochs);
    options.checkpoint = scratch_path("checkpoint");
    return options;
}

TEST(a_fit_resumes_from_every_step_with_a_new_trainer_or_its_own) {
    thaw_trainer *t = compile();
    assert_ok(fit(t, with_checkpoint(2)));
    const char *unbroken = save_and_free(t, "unbroken");
    for (int round = 0; round < 12; round++) {
        uint64_t step = (uint64_t)round / 2 + 1;
        thaw_fit_options options = with_checkpoint(2);
        options.callback = stop_at;
        options.user = &step;
        t = compile();
        assert_fails(fit(t, options), THAW_ERROR_CANCELLED, "stopped after step");
        if (round % 2) {
            thaw_trainer_free(t);
            t = compile();
        }
        options.resume = true;
        assert_ok(fit(t, options));
        assert_true(same_bytes(save_and_free(t, (char[]){(char)('a' + round), 0}), unbroken));
    }
}

static thaw_status check_result(thaw_fit_options options, const char *name) {
    thaw_trainer *t = compile();
    thaw_examples *e = reviews();
    thaw_status status = thaw_trainer_check_result(t, e, &options, scratch_path(name), &test_error);
    thaw_examples_free(e);
    thaw_trainer_free(t);
    return status;
}

static bool save_midway(void *trainer, const thaw_fit_event *event) {
    if (event->step == 2)
        assert_ok(thaw_trainer_save(trainer, scratch_path("midway"), NULL, &test_error));
    return true;
}

static bool count_down(void *polls_left) {
    return (*(int *)polls_left)-- <= 0;
}

static thaw_status fit_and_evaluate(thaw_trainer *t, int *polls_left, bool resume) {
    thaw_fit_options options = with_checkpoint(2);
    options.eval_split = 0.2;
    options.cancelled = count_down;
    options.user = polls_left;
    options.resume = resume;
    return fit(t, options);
}

TEST(a_fit_that_is_cancelled_within_a_step_or_an_evaluation_resumes_to_the_same_bytes) {
    enum { PLENTY = 1000000, PLACES = 23 };
    int left = PLENTY;
    thaw_trainer *t = compile();
    assert_ok(fit_and_evaluate(t, &left, false));
    const char *unbroken = save_and_free(t, "uncancelled");
    int polls = PLENTY - left;
    assert_true(polls > PLACES);
    for (int place = 0; place <= PLACES; place++) {
        left = (polls - 1) * place / PLACES; /* The last is in the last evaluation. */
        t = compile();
        assert_fails(fit_and_evaluate(t, &left, false), THAW_ERROR_CANCELLED, "stopped after step");
        if (place % 2) {
            thaw_trainer_free(t);
            t = compile();
        }
        left = PLENTY;
        assert_ok(fit_and_evaluate(t, &left, true));
        assert_true(same_bytes(save_and_free(t, (char[]){(char)('A' + place), 0}), unbroken));
    }
}

TEST(a_result_is_known_only_at_the_end_of_its_fit) {
    thaw_trainer *t = compile();
    thaw_fit_options options = with_checkpoint(1);
    options.callback = save_midway;
    options.user = t;
    assert_ok(fit(t, options));
    assert_ok(thaw_trainer_save(t, scratch_path("ended"), NULL, &test_error));
    assert_ok(fit(t, for_epochs(1)));
    save_and_free(t, "further");
    assert_ok(check_result(options, "ended"));
    assert_fails(check_result(with_checkpoint(2), "ended"), THAW_ERROR_DATA, "steps was 3");
    assert_fails(check_result(options, "midway"), THAW_ERROR_DATA, "not the result");
    assert_fails(check_result(options, "further"), THAW_ERROR_DATA, "not the result");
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
        cmocka_unit_test(a_fit_resumes_from_every_step_with_a_new_trainer_or_its_own),
        cmocka_unit_test(
            a_fit_that_is_cancelled_within_a_step_or_an_evaluation_resumes_to_the_same_bytes),
        cmocka_unit_test(a_result_is_known_only_at_the_end_of_its_fit),
        cmocka_unit_test(a_fit_that_is_refused_changes_nothing),
        cmocka_unit_test(options_out_of_range_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
