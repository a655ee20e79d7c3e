#include "api/options.h"
#include "base/shortage.h"
#include "train/scoring/evaluate.h"

thaw_status thaw_session_evaluate(thaw_evaluation **out, thaw_session *session,
                                  const thaw_examples *examples,
                                  const thaw_evaluate_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(session && examples, err);
    thaw_evaluate_options known;
    TRY(options_read(&known, sizeof known, options, err));
    reporter progress = {.progress = known.progress, .user = known.user};
    RETURN_WATCHED_RESULT(evaluate_examples(out, session, examples, known.loss, &progress, err),
                          out, evaluation_free, err);
}

void thaw_evaluation_free(thaw_evaluation *evaluation) {
    evaluation_free(evaluation);
}

const thaw_scores *thaw_evaluation_scores(const thaw_evaluation *evaluation) {
    return evaluation ? evaluation_scores(evaluation) : NULL;
}

const thaw_label_scores *thaw_evaluation_label(const thaw_evaluation *evaluation, size_t index) {
    return evaluation && index < evaluation->label_count ? &evaluation->labels[index] : NULL;
}

thaw_status thaw_evaluation_json(char **out, const thaw_evaluation *evaluation, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(evaluation, err);
    buffer json = {0};
    evaluation_put_json(&json, evaluation);
    return buffer_finish(out, &json, err);
}
