/* The host program's locale changes nothing. Turkish has a decimal comma and a dotless i. */
#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <thaw/thaw.h>

#include "base/buffer.h"
#include "support/support.h"

static void log_notice(void *log, const char *message) {
    buffer_printf(log, "%s\n", message);
}

static void log_json(buffer *log, char *json) {
    log_notice(log, json);
    thaw_string_free(json);
}

static thaw_model *open_classifier(void) {
    thaw_model *model;
    assert_ok(thaw_model_open(&model, FIXTURES "/hf/classifier", NULL, &test_error));
    return model;
}

static thaw_examples *read_examples(const char *name, const char *content) {
    thaw_examples *examples;
    assert_ok(thaw_examples_read(&examples, scratch_text(name, content), NULL, &test_error));
    return examples;
}

static void log_scores(buffer *log, thaw_model *model, const thaw_examples *examples) {
    thaw_session *session;
    thaw_evaluation *evaluation;
    char *json;
    assert_ok(thaw_session_create(&session, model, NULL, &test_error));
    assert_ok(thaw_session_evaluate(&evaluation, session, examples, NULL, &test_error));
    assert_ok(thaw_evaluation_json(&json, evaluation, &test_error));
    log_json(log, json);
    thaw_evaluation_free(evaluation);
    thaw_session_free(session);
    thaw_model_free(model);
}

static void evaluate(buffer *log) {
    thaw_examples *examples =
        read_examples("a.csv", "REVIEW;RATING\ngood;POSITIVE\nbad;NEGATIVE\n");
    log_scores(log, open_classifier(), examples);
    thaw_examples_free(examples);
    thaw_examples_free(read_examples("a.BIO", "Anna PER\n"));
}

static void train(buffer *log) {
    thaw_examples *examples = read_examples(
        "a.jsonl", "{\"text\": \"good\", \"y\": 1.5}\n{\"text\": \"bad\", \"y\": \"2.5e-1\"}\n");
    thaw_model *model = open_classifier(), *trained;
    thaw_compile_options options = THAW_COMPILE_OPTIONS_INIT;
    options.head = "4,relu,dropout:0.25";
    options.notice = log_notice;
    options.user = log;
    thaw_trainer *trainer;
    assert_ok(thaw_model_compile(&trainer, model, &options, &test_error));
    assert_ok(thaw_trainer_fit(trainer, examples, NULL, &test_error));
    const char *path = scratch_path("trained.thaw");
    thaw_save_options save = THAW_SAVE_OPTIONS_INIT;
    save.replace = true;
    assert_ok(thaw_trainer_save(trainer, path, &save, &test_error));
    assert_ok(thaw_model_open(&trained, path, NULL, &test_error));
    log_scores(log, trained, examples);
    thaw_trainer_free(trainer);
    thaw_model_free(model);
    thaw_examples_free(examples);
}

static void convert_numbers(buffer *log) {
    static const char text[] = "{\"x\": [0.5, 1.25e-30, Infinity]}";
    thaw_tensors *tensors;
    char *json;
    assert_ok(thaw_tensors_read(&tensors, scratch_text("x.json", text), NULL, &test_error));
    assert_ok(thaw_tensors_json(&json, tensors, &test_error));
    assert_string_equal(json, text);
    log_json(log, json);
    thaw_tensors_free(tensors);
}

static void fail_twice(buffer *log) {
    thaw_model *model;
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.max_memory = 10000;
    assert_fails(thaw_model_open(&model, FIXTURES "/hf/classifier", &options, &test_error),
                 THAW_ERROR_MEMORY, "0.01 MB");
    thaw_rows *rows;
    assert_fails(thaw_rows_open(&rows, scratch_path("absent"), NULL, &test_error),
                 THAW_ERROR_NOT_FOUND, "No such file");
    log_notice(log, test_error.message);
}

static void work(buffer *log) {
    evaluate(log);
    train(log);
    convert_numbers(log);
    fail_twice(log);
}

static void assert_turkish(void) {
    char half[8];
    snprintf(half, sizeof half, "%.1f", 0.5);
    assert_string_equal(half, "0,5");
    assert_int_not_equal(tolower('I'), 'i');
}

TEST(turkish_gives_what_c_gives) {
    buffer plain = {0}, turkish = {0};
    work(&plain);
    setenv("LOCPATH", LOCALES, 1);
    assert_non_null(setlocale(LC_ALL, "host"));
    unsetenv("LOCPATH"); /* glibc 2.36 leaks a copy of it in each newlocale(). */
    assert_turkish();
    work(&turkish);
    assert_turkish();
    setlocale(LC_ALL, "C");
    assert_string_equal(turkish.data, plain.data);
    buffer_free(&plain);
    buffer_free(&turkish);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(turkish_gives_what_c_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
