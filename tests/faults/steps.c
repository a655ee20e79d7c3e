#include <stdio.h>
#include <string.h>

#include "faults/scenarios.h"

const char *put_file(const char *name, const char *text) {
    FILE *stream = fopen(name, "w");
    assert_non_null(stream);
    assert_true(fputs(text, stream) >= 0);
    assert_int_equal(fclose(stream), 0);
    return name;
}

thaw_model *open_model(const char *path, thaw_open_options options) {
    thaw_model *model;
    options.struct_size = sizeof options;
    CALL(thaw_model_open(&model, path, &options, &test_error));
    return model;
}

thaw_session *start_session(thaw_model *model) {
    thaw_session *session;
    thaw_session_options options = {sizeof options, .threads = 2};
    CALL(thaw_session_create(&session, model, &options, &test_error));
    return session;
}

static thaw_text text_of(const char *text, const char *pair) {
    return (thaw_text){text, strlen(text), pair, pair ? strlen(pair) : 0};
}

void predict_texts(thaw_model *model, bool in_pairs) {
    const thaw_text texts[] = {text_of("Who lives in [MASK]?", in_pairs ? "Anna, in Paris" : NULL),
                               text_of("The café [MASK]", in_pairs ? "我 爱 北京" : NULL)};
    thaw_session *session = start_session(model);
    thaw_predictions *found;
    CALL(thaw_session_prepare(session, &test_error));
    CALL(thaw_session_predict(&found, session, texts, COUNT_OF(texts), &test_error));
    for (size_t row = 0; row < COUNT_OF(texts); row++) {
        char *json;
        CALL(thaw_predictions_json(&json, found, row, &test_error));
        sweep_record_string(json);
    }
    thaw_predictions_free(found);
    thaw_session_free(session);
}

void record_tensors(thaw_tensors *taken) {
    char *json;
    CALL(thaw_tensors_json(&json, taken, &test_error));
    sweep_record_string(json);
    thaw_tensors_free(taken);
}

void run_tensors(thaw_model *model, const thaw_tensors *inputs, const char *const *names,
                 size_t count) {
    thaw_session *session = start_session(model);
    thaw_tensors *outputs;
    CALL(thaw_session_run(&outputs, session, inputs, names, count, &test_error));
    record_tensors(outputs);
    thaw_session_free(session);
}

thaw_tensors *read_tensors(const char *json) {
    thaw_tensors *set;
    put_file("tensors.json", json);
    CALL(thaw_tensors_read(&set, "tensors.json", NULL, &test_error));
    return set;
}
