#include "chunk.h"
#include "command.h"
#include "findings.h"
#include "terminal.h"

static thaw_status print_rows(job *j, const thaw_predictions *predictions, const thaw_text *texts,
                              size_t count) {
    findings_style style = {is_terminal(stdout), wants_colour()};
    for (size_t row = 0; row < count; row++) {
        if (!GIVEN(j->args, JSON)) {
            print_findings(predictions, row, &texts[row], style);
            continue;
        }
        char *json;
        TRY(thaw_predictions_json(&json, predictions, row, &j->error));
        put_json(json);
        thaw_string_free(json);
    }
    return job_flush(j);
}

static thaw_status predict_rows(void *context, const chunk *c, size_t first, size_t count) {
    const text_source *source = context;
    job *j = source->job;
    place_string place = texts_place(source, c->lines[first], c->lines[first + count - 1]);
    j->monitor.about = source->rows ? place.text : NULL;
    thaw_predictions *predictions;
    thaw_status status =
        thaw_session_predict(&predictions, j->session, c->texts + first, count, &j->error);
    j->monitor.about = NULL;
    if (status == THAW_OK)
        status = print_rows(j, predictions, c->texts + first, count);
    thaw_predictions_free(predictions);
    return status;
}

static thaw_status predict(job *j) {
    text_source source;
    TRY(texts_open(&source, j));
    thaw_status status = job_open_session(j, NULL);
    if (status == THAW_OK)
        status = chunks_work_through(&source, predict_rows, &source);
    texts_close(&source);
    return status;
}

const command predict_command = {
    .name = "predict",
    .usage = "MODEL [TEXT...] [--data FILE] [--json]",
    .summary = "text in; labels, entities, answers, mask candidates or embeddings out",
    .details = "Does the model's task on each text, and prints one line for each, in order.\n"
               "With neither texts nor --data, it reads lines from standard input.",
    .options = {TEXT_OPTIONS, WITH(JSON), MODEL_OPTIONS, SESSION_OPTIONS},
    .takes_texts = true,
    .check = texts_check,
    .run = predict,
};
