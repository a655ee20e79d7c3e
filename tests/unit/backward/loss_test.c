/* The losses and their gradients, against Keras's. */
#include <math.h>

#include <thaw/evaluation.h>

#include "ops/training.h"
#include "passes/gradient.h"
#include "unit/gradients/harness.h"

enum { WIDTH = 3 };

static const struct answer {
    thaw_loss kind;
    bool from_logits;
    float scores[WIDTH];
    int32_t label;
    float targets[WIDTH], loss, slopes[WIDTH];
} answers[] = {
#include "fixtures/losses.inc"
};

static value *loss_of(thaw_loss kind, bool from_logits, value *scores, value *targets) {
    return BUILD_WITH(&bench.b, &op_loss, ATTRS({.i = kind}, {.i = from_logits}), scores, targets);
}

static value *slopes_of(value *loss, value *scores) {
    value *slopes;
    passes_differentiate(&slopes, &bench.b, loss, &scores, 1);
    return slopes;
}

static const float *run(value *output) {
    bench_compile(output, false);
    return bench_run(bench.inputs).data;
}

static void assert_near(float got, float wanted, size_t row) {
    if (!(fabsf(got - wanted) <= 2e-6f * (1 + fabsf(wanted))))
        fail_msg("row %zu of the table gives %.9g, not %.9g", row, got, wanted);
}

TEST(losses_and_slopes_are_those_of_keras) {
    for (size_t row = 0; row < COUNT_OF(answers); row++) {
        const struct answer *a = &answers[row];
        bench_start();
        value *scores = input(THAW_FLOAT32, SHAPE(1, WIDTH), a->scores, 1);
        value *targets = a->kind == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY
                             ? input(THAW_INT32, SHAPE(1), &a->label, 1)
                             : input(THAW_FLOAT32, SHAPE(1, WIDTH), a->targets, 1);
        value *loss = loss_of(a->kind, a->from_logits, scores, targets);
        assert_near(*run(loss), a->loss, row);
        const float *slopes = run(slopes_of(loss, scores));
        for (size_t i = 0; i < WIDTH; i++)
            assert_near(slopes[i], a->slopes[i], row);
        bench_end();
    }
}

TEST(a_row_with_no_target_gives_zeros_whatever_its_scores) {
    for (int from_logits = 0; from_logits <= 1; from_logits++) {
        bench_start();
        value *scores = input(THAW_FLOAT32, SHAPE(2, 2), (float[]){NAN, INFINITY, 0.5f, 0.5f}, 1);
        value *labels = input(THAW_INT32, SHAPE(2), (int32_t[]){LOSS_NO_TARGET, 1}, 1);
        value *loss =
            loss_of(THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY, from_logits, scores, labels);
        const float *losses = run(loss), *slopes = run(slopes_of(loss, scores));
        assert_true(losses[0] == 0 && slopes[0] == 0 && slopes[1] == 0);
        assert_near(losses[1], logf(2), 1);
        bench_end();
    }
}

/* Training stops on a loss that is not finite, so clipping must not hide one. */
TEST(a_nan_among_the_scores_reaches_the_loss) {
    for (int kind = THAW_LOSS_AUTO + 1; kind <= THAW_LOSS_MEAN_ABSOLUTE_ERROR; kind++) {
        bench_start();
        value *scores = input(THAW_FLOAT32, SHAPE(1, 2), (float[]){0.5f, NAN}, 1);
        value *targets = kind == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY
                             ? input(THAW_INT32, SHAPE(1), (int32_t[]){0}, 1)
                             : input(THAW_FLOAT32, SHAPE(1, 2), (float[]){1, 0}, 1);
        assert_true(isnan(*run(loss_of((thaw_loss)kind, true, scores, targets))));
        assert_true(isnan(*run(loss_of((thaw_loss)kind, false, scores, targets))));
        bench_end();
    }
}

TEST(a_class_that_the_model_lacks_is_refused) {
    bench_start();
    value *scores = floats(SHAPE(1, 3), 0);
    value *loss = loss_of(THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY, true, scores,
                          input(THAW_INT32, SHAPE(1), (int32_t[]){0}, 0));
    const int32_t wrong[] = {3, -2};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        tensor labels = {THAW_INT32, SHAPE(1), (void *)&wrong[i]};
        tensor out = {THAW_FLOAT32, SHAPE(1), (float[1]){0}};
        const tensor *in[OP_PADDED_INPUTS] = {&bench.inputs[0], &labels};
        assert_fails(op_evaluate_now(loss->producer, in, &out, &test_error), THAW_ERROR_DATA,
                     "scores 3 classes");
    }
    bench_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(losses_and_slopes_are_those_of_keras),
        cmocka_unit_test(a_row_with_no_target_gives_zeros_whatever_its_scores),
        cmocka_unit_test(a_nan_among_the_scores_reaches_the_loss),
        cmocka_unit_test(a_class_that_the_model_lacks_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
