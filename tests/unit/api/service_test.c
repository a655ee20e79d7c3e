/* What a long-running program needs: to load ahead of the first call, and to cancel a call. */
#include <stdlib.h>
#include <string.h>

#include <thaw/thaw.h>

#include "base/file.h"
#include "support/support.h"

static const thaw_text sentence = {"Anna lives in Paris", 19};

/* Cancels at every poll once it has run out. */
static bool count_down(void *polls_left) {
    return (*(int *)polls_left)-- <= 0;
}

static thaw_model *open_model(const char *path) {
    thaw_model *model;
    assert_ok(thaw_model_open(&model, path, NULL, &test_error));
    return model;
}

static thaw_session *start(thaw_model *model, void *polls_left) {
    thaw_session_options options = THAW_SESSION_OPTIONS_INIT;
    options.cancelled = polls_left ? count_down : NULL;
    options.user = polls_left;
    thaw_session *session;
    assert_ok(thaw_session_create(&session, model, &options, &test_error));
    return session;
}

static float best_score(thaw_session *session) {
    thaw_predictions *found;
    assert_ok(thaw_session_predict(&found, session, &sentence, 1, &test_error));
    float score = thaw_predictions_at(found, 0, 0)->score;
    thaw_predictions_free(found);
    return score;
}

TEST(a_prediction_can_be_cancelled_before_any_op_and_the_session_lives_on) {
    enum { PLENTY = 100000 };
    thaw_model *model = open_model(FIXTURES "/hf/classifier");
    int left = PLENTY;
    thaw_session *session = start(model, &left);
    float wanted = best_score(session);
    int polls = PLENTY - left;
    assert_true(polls > 5);
    for (int poll = 0; poll < polls; poll++) {
        thaw_predictions *found;
        left = poll;
        assert_fails(thaw_session_predict(&found, session, &sentence, 1, &test_error),
                     THAW_ERROR_CANCELLED, "cancelled");
        assert_null(found);
        left = PLENTY;
        assert_true(best_score(session) == wanted);
    }
    assert_int_equal(thaw_model_memory(model, THAW_MEMORY_RESULTS), 0);
    thaw_session_free(session);
    thaw_model_free(model);
}

TEST(a_cancelled_save_or_strip_leaves_nothing) {
    thaw_model *model = open_model(FIXTURES "/hf/classifier");
    for (thaw_format format = 0; format <= THAW_FORMAT_SAVED_MODEL; format++) {
        thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
        options.format = format;
        options.cancelled = count_down;
        options.user = &(int){3};
        assert_fails(thaw_model_save(model, scratch_path("out/model"), &options, &test_error),
                     THAW_ERROR_CANCELLED, "cancelled");
        assert_false(path_is_folder(scratch_path("out")));
    }
    thaw_model_free(model);

    char *report;
    thaw_strip_options options = THAW_STRIP_OPTIONS_INIT;
    options.cancelled = count_down;
    options.user = &(int){1};
    assert_fails(thaw_strip(&report, FIXTURES "/checkpoints/single", scratch_path("out/small"),
                            &options, &test_error),
                 THAW_ERROR_CANCELLED, "cancelled");
    assert_false(path_is_folder(scratch_path("out")));
}

TEST(opening_can_be_cancelled) {
    thaw_model *model;
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.cancelled = count_down;
    options.user = &(int){0};
    assert_fails(thaw_model_open(&model, FIXTURES "/hf/classifier", &options, &test_error),
                 THAW_ERROR_CANCELLED, "cancelled");
}

TEST(a_prepared_model_loads_nothing_more) {
    thaw_model *model = open_model(FIXTURES "/hf/classifier");
    thaw_session *session = start(model, NULL);
    uint64_t unprepared = thaw_model_memory(model, THAW_MEMORY_WEIGHTS);
    assert_ok(thaw_session_prepare(session, &test_error));
    uint64_t prepared = thaw_model_memory(model, THAW_MEMORY_WEIGHTS);
    assert_true(prepared > unprepared);
    best_score(session);
    assert_int_equal(thaw_model_memory(model, THAW_MEMORY_WEIGHTS), prepared);
    thaw_session_free(session);
    thaw_model_free(model);
}

TEST(a_model_whose_inputs_may_have_any_rank_can_be_prepared) {
    thaw_model *model = open_model(FIXTURES "/frozen/functions_lowered.pb");
    char *facts;
    assert_ok(thaw_model_inspect(&facts, model, NULL, &test_error));
    assert_non_null(strstr(facts, "\"shape\": null"));
    thaw_string_free(facts);
    thaw_session *session = start(model, NULL);
    assert_ok(thaw_session_prepare(session, &test_error));
    thaw_session_free(session);
    thaw_model_free(model);
}

static void damage_word_table(const char *name) {
    buffer bytes = {0};
    uint64_t header;
    assert_ok(file_read_all(&bytes, scratch_path(name), SIZE_MAX / 2, &test_error));
    memcpy(&header, bytes.data, sizeof header);
    const char *entry = strstr(bytes.data + sizeof header, "word_embeddings");
    const char *offsets = strchr(strstr(entry, "data_offsets"), '[');
    bytes.data[sizeof header + header + strtoul(offsets + 1, NULL, 10)] ^= 1;
    scratch_file(name, bytes.data, bytes.size);
    buffer_free(&bytes);
}

TEST(preparing_finds_damaged_weights_with_or_without_a_vocabulary) {
    const char *const sources[] = {FIXTURES "/hf/classifier", FIXTURES "/frozen/classifier.pb"};
    const char *const names[] = {"text.thaw", "tensors.thaw"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        thaw_model *model = open_model(sources[i]);
        assert_ok(thaw_model_save(model, scratch_path(names[i]), NULL, &test_error));
        thaw_model_free(model);
        damage_word_table(names[i]);
        model = open_model(scratch_path(names[i]));
        thaw_session *session = start(model, NULL);
        assert_fails(thaw_session_prepare(session, &test_error), THAW_ERROR_MODEL, "checksum");
        thaw_session_free(session);
        thaw_model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prediction_can_be_cancelled_before_any_op_and_the_session_lives_on),
        cmocka_unit_test(a_cancelled_save_or_strip_leaves_nothing),
        cmocka_unit_test(opening_can_be_cancelled),
        cmocka_unit_test(a_prepared_model_loads_nothing_more),
        cmocka_unit_test(a_model_whose_inputs_may_have_any_rank_can_be_prepared),
        cmocka_unit_test(preparing_finds_damaged_weights_with_or_without_a_vocabulary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
