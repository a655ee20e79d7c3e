#include "model/session.h"

#include "api/options.h"
#include "base/shortage.h"
#include "model/text_inputs.h"

thaw_status thaw_session_create(thaw_session **out, thaw_model *model,
                                const thaw_session_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(model, err);
    thaw_session_options given;
    TRY(options_read(&given, sizeof given, options, err));
    RETURN_WATCHED_RESULT(session_create(out, model, &given, err), out, session_free, err);
}

void thaw_session_free(thaw_session *session) {
    session_free(session);
}

thaw_status thaw_session_prepare(thaw_session *session, thaw_error *err) {
    REQUIRE(session, err);
    RETURN_WATCHED(session_prepare(session, err), err);
}

thaw_status thaw_session_run(thaw_tensors **out, thaw_session *session, const thaw_tensors *inputs,
                             const char *const *outputs, size_t output_count, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(session && inputs, err);
    for (size_t i = 0; i < output_count; i++)
        REQUIRE(outputs && outputs[i], err);
    RETURN_WATCHED_RESULT(session_run(out, session, inputs, outputs, output_count, err), out,
                          thaw_tensors_free, err);
}

thaw_status thaw_session_run_signature(thaw_tensors **out, thaw_session *session, const char *name,
                                       const thaw_tensors *inputs, const char *const *outputs,
                                       size_t output_count, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(session && inputs, err);
    for (size_t i = 0; i < output_count; i++)
        REQUIRE(outputs && outputs[i], err);
    RETURN_WATCHED_RESULT(
        session_run_signature(out, session, name, inputs, outputs, output_count, err), out,
        thaw_tensors_free, err);
}

thaw_status thaw_session_predict(thaw_predictions **out, thaw_session *session,
                                 const thaw_text *texts, size_t count, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(session, err);
    for (size_t i = 0; i < count; i++)
        REQUIRE(texts && texts[i].text, err);
    RETURN_WATCHED_RESULT(session_predict(out, session, texts, count, err), out,
                          thaw_predictions_free, err);
}

thaw_status thaw_model_sample_inputs(thaw_tensors **out, const thaw_model *model, int *batch,
                                     int *tokens, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(model && batch && tokens, err);
    RETURN_WATCHED_RESULT(text_inputs_sample(out, model, batch, tokens, err), out,
                          thaw_tensors_free, err);
}

const thaw_session_stats *thaw_session_get_stats(const thaw_session *session) {
    return session ? &session->stats : NULL;
}
