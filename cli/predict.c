#include <stdlib.h>

#include "command.h"
#include "findings.h"
#include "heap.h"
#include "terminal.h"
#include "texts.h"

/* Enough to keep the library's batches full, and little enough to answer soon in little memory. */
enum { BATCH_ROWS = 64, BATCH_BYTES = 64 * 1024 };

typedef struct batch {
    thaw_text texts[BATCH_ROWS]; /* Copies. */
    uint64_t lines[BATCH_ROWS];
    size_t count, bytes;
    uint64_t before; /* Rows in earlier batches. */
} batch;

static void batch_add(batch *b, const thaw_row *row) {
    thaw_text copy = row->text;
    copy.text = duplicate(copy.text, copy.text_size);
    copy.pair = copy.pair ? duplicate(copy.pair, copy.pair_size) : NULL;
    b->bytes += copy.text_size + copy.pair_size;
    b->lines[b->count] = row->line;
    b->texts[b->count++] = copy;
}

static void batch_clear(batch *b) {
    for (size_t i = 0; i < b->count; i++) {
        free((char *)b->texts[i].text);
        free((char *)b->texts[i].pair);
    }
    b->before += b->count;
    b->count = b->bytes = 0;
}

/* Waits for one row, and adds those that have already arrived. After a failure, `b` holds the
 * rows before it. */
static thaw_status batch_fill(batch *b, text_source *source) {
    do {
        thaw_row row;
        TRY(texts_next(&row, source));
        if (!row.text.text)
            break;
        batch_add(b, &row);
    } while (b->count < BATCH_ROWS && b->bytes < BATCH_BYTES && texts_ready(source));
    return THAW_OK;
}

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

static thaw_status predict_rows(job *j, const text_source *source, const batch *b, size_t first,
                                size_t count) {
    place_string place = texts_place(source, b->lines[first], b->lines[first + count - 1]);
    j->monitor.about = source->rows ? place.text : NULL;
    thaw_predictions *predictions;
    thaw_status status =
        thaw_session_predict(&predictions, j->session, b->texts + first, count, &j->error);
    j->monitor.about = NULL;
    if (status == THAW_OK)
        status = print_rows(j, predictions, b->texts + first, count);
    thaw_predictions_free(predictions);
    return status;
}

/* If a row is bad, goes row by row, which prints those before it and shows which it is. */
static thaw_status predict_batch(job *j, const batch *b, const text_source *source) {
    if (b->count > 1) {
        thaw_status status = predict_rows(j, source, b, 0, b->count);
        if (status == THAW_OK || status == THAW_ERROR_IO || status == THAW_ERROR_MEMORY)
            return status;
    }
    for (size_t i = 0; i < b->count; i++) {
        thaw_status status = predict_rows(j, source, b, i, 1);
        /* A model that has answered other rows fails because of this one. */
        bool has_answered = b->before + i > 0;
        if (status == THAW_ERROR_DATA || (status == THAW_ERROR_MODEL && has_answered))
            return texts_blame(source, b->lines[i], status);
        TRY(status);
    }
    return THAW_OK;
}

static thaw_status predict_all(job *j, text_source *source) {
    TRY(job_open_session(j, NULL));
    batch b = {0};
    for (bool more = true; more;) {
        thaw_status reading = batch_fill(&b, source);
        thaw_error reading_error = j->error;
        thaw_status predicting = predict_batch(j, &b, source);
        more = b.count > 0;
        batch_clear(&b);
        TRY(predicting);
        j->error = reading_error;
        TRY(reading);
    }
    return THAW_OK;
}

static thaw_status predict(job *j) {
    text_source source;
    TRY(texts_open(&source, j));
    thaw_status status = predict_all(j, &source);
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
