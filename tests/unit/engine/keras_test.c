/* The engine on Keras models that ask for more than training does. */
#include <stdio.h>
#include <string.h>

#include <thaw/thaw.h>

#include "checks.h"

typedef struct {
    size_t count;
    char last[1024];
} notices;

static void keep_notice(void *user, const char *message) {
    notices *n = user;
    n->count++;
    snprintf(n->last, sizeof n->last, "%s", message);
}

/* By way of a `.thaw` file, which must lose nothing. */
static thaw_model *open_converted(const char *path) {
    thaw_model *m;
    const char *converted = scratch_path("converted.thaw");
    remove(converted);
    assert_ok(thaw_model_open(&m, path, NULL, &test_error));
    assert_ok(thaw_model_save(m, converted, NULL, &test_error));
    thaw_model_free(m);
    assert_ok(thaw_model_open(&m, converted, NULL, &test_error));
    return m;
}

static const goal to_regress = {.loss = THAW_LOSS_MEAN_SQUARED_ERROR};

static notices notices_on_starting(const char *path) {
    notices heard = {0};
    const reporter to = {.notice = keep_notice, .user = &heard};
    thaw_model *m = open_converted(path);
    engine_settings settings = settings_for(&to_regress);
    settings.optimizer = THAW_OPTIMIZER_ADAM;
    settings.learning_rate = 0.25;
    settings.reporter = &to;
    engine_free(start_engine(m, &settings));
    thaw_model_free(m);
    return heard;
}

static void assert_one_notice(const char *path, const char *words) {
    notices heard = notices_on_starting(path);
    assert_int_equal(heard.count, 1);
    if (!strstr(heard.last, words))
        fail_msg("the notice is: %s", heard.last);
}

TEST(one_notice_says_what_is_left_out_and_what_is_used) {
    assert_one_notice(
        FIXTURES "/keras/regularized.keras",
        ": the optimizer RMSprop, the loss huber, GaussianNoise, regularizers, constraints. "
        "It uses the loss mean_squared_error alone, and adam (betas 0.9 and 0.999, "
        "epsilon 1e-08) with a learning rate of 0.25, a weight decay of 0 and no clipping");
    assert_one_notice(FIXTURES "/keras/scheduled.h5",
                      ": the schedule ExponentialDecay, beta_1, amsgrad, clipnorm, "
                      "label_smoothing, RandomFlip. ");
}

TEST(a_model_that_is_followed_gets_no_notice) {
    assert_int_equal(notices_on_starting(FIXTURES "/keras/trained.keras").count, 0);
    assert_int_equal(notices_on_starting(FIXTURES "/keras/partly_frozen.h5").count, 0);
}

TEST(stop_gradient_keeps_the_layers_before_it_from_learning) {
    float numbers[] = {1, 2, 3};
    const tensor row = {THAW_FLOAT32, {2, {1, 3}}, numbers};
    const batch one = {1, .inputs = &row, .targets = row, .counted = 1};
    thaw_model *m = open_converted(FIXTURES "/keras/regularized.keras");
    engine_settings settings = settings_for(&to_regress);
    engine *e = start_engine(m, &settings);
    double loss;
    assert_ok(engine_add_batch(&loss, e, &one, 1, 0, &test_error));
    assert_null(find_gradient(e, "lower/kernel"));
    assert_non_null(find_gradient(e, "upper/kernel"));
    engine_free(e);
    thaw_model_free(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_notice_says_what_is_left_out_and_what_is_used),
        cmocka_unit_test(a_model_that_is_followed_gets_no_notice),
        cmocka_unit_test(stop_gradient_keeps_the_layers_before_it_from_learning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
