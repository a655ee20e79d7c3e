/* A text's answer is the same to the last bit, whatever the batch, the order and the threads. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/set.h"
#include "random_text.h"

enum { MOST_TEXTS = 48 };

static void choose_kernels(void) {
    const kernel_set *chosen = kernels_portable();
    for (size_t i = 0; kernels_at(i); i++)
        if (kernels_can_run(kernels_at(i)) && chosen == kernels_portable() && !one_in(3))
            chosen = kernels_at(i);
    assert_int_equal(setenv("THAW_ISA", kernels_name(chosen), 1), 0);
}

/* The JSON has every field, and enough digits to tell any two floats apart. */
static void assert_same_row(const thaw_predictions *got, size_t row,
                            const thaw_predictions *alone) {
    char *in_batch, *by_itself;
    assert_ok(thaw_predictions_json(&in_batch, got, row, &test_error));
    assert_ok(thaw_predictions_json(&by_itself, alone, 0, &test_error));
    assert_string_equal(in_batch, by_itself);
    assert_memory_equal(thaw_predictions_coverage(got, row), thaw_predictions_coverage(alone, 0),
                        sizeof(thaw_coverage));
    thaw_string_free(in_batch);
    thaw_string_free(by_itself);
}

/* Gives the texts to one session in a random order, cut into random batches. */
static void compare_batches(thaw_model *model, const thaw_text *texts,
                            thaw_predictions *const *alone, int count) {
    int64_t order[MOST_TEXTS];
    thaw_text shuffled[MOST_TEXTS];
    any_order(order, count);
    for (int i = 0; i < count; i++)
        shuffled[i] = texts[order[i]];
    thaw_session_options options = THAW_SESSION_OPTIONS_INIT;
    options.threads = between(1, 5);
    thaw_session *session;
    assert_ok(thaw_session_create(&session, model, &options, &test_error));
    for (int first = 0, size; first < count; first += size) {
        size = one_in(2) ? count - first : between(1, count - first);
        thaw_predictions *got;
        assert_ok(thaw_session_predict(&got, session, shuffled + first, (size_t)size, &test_error));
        for (int i = 0; i < size; i++)
            assert_same_row(got, (size_t)i, alone[order[first + i]]);
        thaw_predictions_free(got);
    }
    thaw_session_free(session);
}

static thaw_model *save_and_load(const thaw_model *model) {
    const char *path = scratch_path("model.thaw");
    thaw_model *loaded;
    remove(path);
    assert_ok(thaw_model_save(model, path, NULL, &test_error));
    assert_ok(thaw_model_open(&loaded, path, NULL, &test_error));
    return loaded;
}

static void answers_stay(void) {
    choose_kernels();
    const text_fixture *fixture = any_fixture();
    thaw_model *model =
        open_fixture(fixture, (thaw_precision)between(THAW_PRECISION_FP32, THAW_PRECISION_INT8),
                     (thaw_casing)between(THAW_CASING_LOWER, THAW_CASING_KEEP));
    arena memory = {0};
    thaw_text texts[MOST_TEXTS];
    thaw_predictions *alone[MOST_TEXTS];
    int count = between(2, one_in(4) ? MOST_TEXTS : 8);
    for (int i = 0; i < count; i++) {
        texts[i] = i > 0 && one_in(10) ? texts[below(i)] : any_text_for(&memory, fixture->task);
        alone[i] = predict(model, 1, &texts[i], 1);
    }
    thaw_model *loaded = save_and_load(model);
    compare_batches(model, texts, alone, count);
    compare_batches(loaded, texts, alone, count);
    for (int i = 0; i < count; i++)
        thaw_predictions_free(alone[i]);
    thaw_model_free(model);
    thaw_model_free(loaded);
    arena_free(&memory);
}

TEST(neither_batching_nor_saving_changes_an_answer) {
    for_each_seed(120, answers_stay);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        property_test(neither_batching_nor_saving_changes_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
