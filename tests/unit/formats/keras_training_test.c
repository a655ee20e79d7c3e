/* What is read from a Keras file for the sake of training. */
#include "formats/keras/keras.h"
#include "ops/ops.h"
#include "support/support.h"

static thaw_model *open_model(const char *path) {
    thaw_model *m;
    assert_ok(model_create(&m, path, 0, &test_error));
    assert_ok(keras_import(m, path, NULL, &test_error));
    return m;
}

/* The attributes of the nodes of that op, in order; there must be `count`. */
static void find_all(const attr **found, size_t count, const thaw_model *m, const op_def *op) {
    size_t seen = 0;
    for (size_t i = 0; i < m->graph.nodes.count; i++)
        if (m->graph.nodes.items[i]->op == op && seen++ < count)
            found[seen - 1] = m->graph.nodes.items[i]->attrs;
    assert_int_equal(seen, count);
}

TEST(keras_3_says_how_it_was_compiled) {
    thaw_model *m = open_model(FIXTURES "/keras/trained.keras");
    assert_int_equal(m->training.loss, THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY);
    assert_int_equal(m->training.optimizer, THAW_OPTIMIZER_ADAM);
    assert_true(m->training.learning_rate == (double)0.001f);
    assert_int_equal(m->training.frozen.count, 0);
    const attr *dropout = NULL;
    find_all(&dropout, 1, m, &op_dropout);
    assert_true(dropout && dropout[DROPOUT_RATE].f == 0.5);
    model_release(m);
}

TEST(a_model_that_was_never_compiled_says_nothing) {
    thaw_model *m = open_model(FIXTURES "/keras/keras3.keras");
    assert_int_equal(m->training.loss, THAW_LOSS_AUTO);
    assert_int_equal(m->training.optimizer, THAW_OPTIMIZER_AUTO);
    assert_true(m->training.learning_rate == 0);
    assert_int_equal(m->training.frozen.count, 2);
    model_release(m);
}

TEST(keras_2_says_it_with_objects) {
    thaw_model *m = open_model(FIXTURES "/keras/partly_frozen.h5");
    assert_int_equal(m->training.loss, THAW_LOSS_MEAN_ABSOLUTE_ERROR);
    assert_int_equal(m->training.optimizer, THAW_OPTIMIZER_SGD);
    assert_true(m->training.learning_rate == 0.125);
    model_release(m);
}

TEST(statistics_stay_unless_their_layer_tracks_them) {
    static const char *const frozen[] = {
        "scaled/mean",           "scaled/variance",           "scaled/count",
        "base/held/moving_mean", "base/held/moving_variance", "frozen/gamma",
        "frozen/moving_mean",    "frozen/moving_variance"};
    thaw_model *m = open_model(FIXTURES "/keras/partly_frozen.h5");
    assert_int_equal(m->training.frozen.count, COUNT_OF(frozen));
    for (size_t i = 0; i < COUNT_OF(frozen); i++)
        assert_string_equal(m->training.frozen.items[i], frozen[i]);
    const attr *norm = NULL;
    find_all(&norm, 1, m, &op_batch_norm);
    assert_true(norm && norm[BATCH_NORM_MOMENTUM].f == 0.75);
    model_release(m);
}

TEST(dropout_may_be_shared_along_axes) {
    thaw_model *m = open_model(FIXTURES "/keras/partly_frozen.h5");
    const attr *dropouts[2] = {0};
    find_all(dropouts, 2, m, &op_dropout);
    assert_true(dropouts[0] && dropouts[0][DROPOUT_SHARED_AXES].i == (1 << 1 | 1 << 2));
    assert_true(dropouts[1] && dropouts[1][DROPOUT_SHARED_AXES].i == (1 << 0 | 1 << 2));
    model_release(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keras_3_says_how_it_was_compiled),
        cmocka_unit_test(a_model_that_was_never_compiled_says_nothing),
        cmocka_unit_test(keras_2_says_it_with_objects),
        cmocka_unit_test(statistics_stay_unless_their_layer_tracks_them),
        cmocka_unit_test(dropout_may_be_shared_along_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
