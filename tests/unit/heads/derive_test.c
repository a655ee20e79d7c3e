/* Copies of models: with other weights, cut short, and through a file. */
#include "model/derive.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "harness.h"

static thaw_model *open_path(const char *path) {
    thaw_model *m;
    assert_ok(thaw_model_open(&m, path, NULL, &test_error));
    return m;
}

static void assert_same_file(const char *a, const char *b) {
    file *x, *y;
    assert_ok(file_open(&x, a, &test_error));
    assert_ok(file_open(&y, b, &test_error));
    assert_int_equal(x->size, y->size);
    char *left = malloc(x->size), *right = malloc(y->size);
    assert_ok(file_read(x, 0, left, x->size, &test_error));
    assert_ok(file_read(y, 0, right, y->size, &test_error));
    assert_memory_equal(left, right, x->size);
    free(left);
    free(right);
    file_close(x);
    file_close(y);
}

TEST(a_plain_copy_saves_to_the_bytes_of_its_source) {
    static const char *const paths[] = {
        FIXTURES "/hf/embedder",         FIXTURES "/frozen/flow.pb",
        FIXTURES "/frozen/functions.pb", FIXTURES "/saved/served",
        FIXTURES "/saved/tables",        FIXTURES "/keras/keras3.keras",
        FIXTURES "/checkpoints/keras3",  FIXTURES "/keras/trained.keras"};
    thaw_save_options replacing = THAW_SAVE_OPTIONS_INIT;
    replacing.replace = true;
    const char *first = scratch_path("source.thaw"), *second = scratch_path("copy.thaw");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        thaw_model *source = open_path(paths[i]), *copy;
        assert_ok(thaw_model_save(source, first, &replacing, &test_error));
        assert_ok(model_derive(&copy, source, &(derivation){0}, &test_error));
        thaw_model_free(source);
        assert_ok(thaw_model_save(copy, second, &replacing, &test_error));
        assert_same_file(first, second);
        for (size_t k = 0; k < copy->weights.count; k++)
            assert_int_not_equal(copy->weights.items[k]->role, ROLE_OPTIMIZER);
        thaw_model_free(copy);
    }
}

static const char *best_label(thaw_model *m) {
    static char label[32];
    thaw_predictions *found = predict_text(m, "Anna");
    strncpy(label, thaw_predictions_at(found, 0, 0)->label, sizeof label - 1);
    thaw_predictions_free(found);
    return label;
}

TEST(new_values_are_copied_unless_they_are_borrowed) {
    thaw_model *source = open_path(FIXTURES "/hf/classifier"), *copied, *borrowing;
    float bias[] = {100, 0, 0};
    new_values change = {find_weight(source, "classifier.bias"), bias};
    assert_ok(model_derive(&copied, source, &(derivation){&change, 1}, &test_error));
    assert_ok(model_derive(&borrowing, source, &(derivation){&change, 1, true}, &test_error));
    assert_ptr_equal(find_weight(borrowing, "classifier.bias")->data, bias);
    assert_true(read_weight(source, "classifier.bias").items[0] != 100);
    bias[1] = 200;
    assert_string_equal(best_label(borrowing), source->text.labels.names[1]);
    copied = reopen(copied);
    assert_string_equal(best_label(copied), source->text.labels.names[0]);
    thaw_model_free(source);
    thaw_model_free(copied);
    thaw_model_free(borrowing);
}

TEST(a_large_new_weight_is_not_read_when_its_file_is_opened) {
    static const char name[] = "pre_classifier.weight";
    thaw_model *source = open_path(FIXTURES "/hf/classifier"), *copy;
    numbers values = read_weight(source, name);
    new_values change = {find_weight(source, name), values.items};
    assert_ok(model_derive(&copy, source, &(derivation){&change, 1}, &test_error));
    copy = reopen(copy);
    assert_null(find_weight(copy, name)->data);
    thaw_model_free(source);
    thaw_model_free(copy);
}

TEST(a_copy_is_never_exported_over_its_source) {
    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.format = THAW_FORMAT_SAFETENSORS;
    options.replace = true;
    const char *folder = scratch_path("folder");
    thaw_model *m = open_path(FIXTURES "/hf/tagger"), *copy;
    assert_ok(thaw_model_save(m, folder, &options, &test_error));
    thaw_model_free(m);
    m = open_path(folder);
    assert_ok(model_derive(&copy, m, &(derivation){0}, &test_error));
    assert_fails(thaw_model_save(copy, folder, &options, &test_error), THAW_ERROR_IO, "source");
    thaw_model_free(m);
    thaw_model_free(copy);
}

TEST(training_hints_survive_a_copy_and_a_file) {
    thaw_model *source = open_path(FIXTURES "/hf/classifier"), *copy;
    source->training.attention_dropout = 0;
    source->training.loss = THAW_LOSS_MEAN_ABSOLUTE_ERROR;
    source->training.optimizer = THAW_OPTIMIZER_SGD;
    source->training.learning_rate = 0.125;
    assert_true(VEC_PUSH(&source->training.frozen, "classifier.bias"));
    assert_ok(model_derive(&copy, source, &(derivation){0}, &test_error));
    thaw_model_free(source);
    copy = reopen(copy);
    const training_hints *hints = &copy->training;
    assert_true(hints->states_dropout && hints->hidden_dropout == 0.1f);
    assert_true(hints->attention_dropout == 0 && hints->head_dropout == 0.2f);
    assert_true(hints->initial_deviation == 0.02f && hints->learning_rate == 0.125);
    assert_int_equal(hints->loss, THAW_LOSS_MEAN_ABSOLUTE_ERROR);
    assert_int_equal(hints->optimizer, THAW_OPTIMIZER_SGD);
    assert_int_equal(hints->frozen.count, 1);
    assert_string_equal(hints->frozen.items[0], "classifier.bias");
    thaw_model_free(copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_copy_saves_to_the_bytes_of_its_source),
        cmocka_unit_test(new_values_are_copied_unless_they_are_borrowed),
        cmocka_unit_test(a_large_new_weight_is_not_read_when_its_file_is_opened),
        cmocka_unit_test(a_copy_is_never_exported_over_its_source),
        cmocka_unit_test(training_hints_survive_a_copy_and_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
