#include "random_text.h"

#include <string.h>

#include <utf8proc.h>

#include "base/buffer.h"

static const char crf_labels[] = "O\nB-PER\nI-PER\nB-ORG\nX\n[CLS]\n[SEP]\n";

static const text_fixture fixtures[] = {
    {FIXTURES "/hf/classifier", THAW_TASK_CLASSIFY},
    {FIXTURES "/hf/tagger", THAW_TASK_TAG},
    {FIXTURES "/hf/answerer", THAW_TASK_ANSWER},
    {FIXTURES "/hf/masked", THAW_TASK_FILL},
    {FIXTURES "/hf/embedder", THAW_TASK_EMBED},
    {FIXTURES "/hf/tagger", THAW_TASK_EMBED, THAW_POOLING_NONE},
    {FIXTURES "/hf/classifier", THAW_TASK_EMBED, THAW_POOLING_MAX},
    {FIXTURES "/frozen/classifier.pb", THAW_TASK_CLASSIFY},
    {FIXTURES "/frozen/tagger.pb", THAW_TASK_TAG},
    {FIXTURES "/frozen/squad.pb", THAW_TASK_ANSWER},
    {FIXTURES "/frozen/encoder.pb", THAW_TASK_EMBED},
    {FIXTURES "/frozen/crf.pb", THAW_TASK_TAG, .labels = crf_labels},
    {FIXTURES "/frozen/crf_fixed.pb", THAW_TASK_TAG, .labels = crf_labels},
};

const text_fixture *any_fixture(void) {
    return &fixtures[below(COUNT_OF(fixtures))];
}

thaw_model *open_fixture(const text_fixture *f, thaw_precision precision, thaw_casing casing) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.vocab = FIXTURES "/vocab.txt";
    options.labels = f->labels ? scratch_text("labels.txt", f->labels) : NULL;
    options.task = f->task;
    options.pooling = f->pooling;
    options.precision = precision;
    options.casing = casing;
    thaw_model *model;
    assert_ok(thaw_model_open(&model, f->path, &options, &test_error));
    return model;
}

/* Controls, accents, scripts that decompose or change length with their case, spaces, and emoji. */
static const struct {
    int first, last;
} blocks[] = {{0, 0x7f},        {0x80, 0x24f},      {0x300, 0x3ff},     {0x900, 0x97f},
              {0x1e00, 0x1fff}, {0x2000, 0x206f},   {0x3000, 0x30ff},   {0x4e00, 0x4eff},
              {0xac00, 0xd7a3}, {0xf900, 0xffff},   {0x1d15e, 0x1d1c0}, {0x1f300, 0x1f64f},
              {0x80, 0xd7ff},   {0x10000, 0x10ffff}};

static void append_piece(buffer *text) {
    if (one_in(3)) {
        int block = below(COUNT_OF(blocks));
        utf8proc_uint8_t bytes[4];
        int point = between(blocks[block].first, blocks[block].last);
        buffer_append(text, bytes, (size_t)utf8proc_encode_char(point, bytes));
        return;
    }
    const char *piece = one_in(2) ? ONE_OF(const char *, " ", " ", " ", "\r\n", "\t", ", ", ". ")
                                  : ONE_OF(const char *, "Anna", "Paris", "in", "the", "walked",
                                           "café", "cafe\u0301", "北京", "good", "x", "[SEP]");
    buffer_append(text, piece, strlen(piece));
}

static thaw_text text_after(arena *memory, const char *start, int most) {
    buffer bytes = {0};
    buffer_append(&bytes, start, strlen(start));
    for (int left = below(most + 1); left > 0; left--)
        append_piece(&bytes);
    thaw_text text = {bytes.size ? arena_copy(memory, bytes.data, bytes.size) : "", bytes.size};
    buffer_free(&bytes);
    return text;
}

thaw_text any_text(arena *memory, int most) {
    return text_after(memory, "", most);
}

thaw_text any_text_for(arena *memory, thaw_task task) {
    int most = one_in(5) ? 200 : 20;
    if (task == THAW_TASK_FILL)
        return text_after(memory, ONE_OF(const char *, "[MASK]", "é😀 [MASK] 北[MASK]"), most);
    thaw_text text = any_text(memory, most);
    if (task != THAW_TASK_ANSWER && (task != THAW_TASK_CLASSIFY || one_in(2)))
        return text;
    thaw_text first = any_text(memory, task == THAW_TASK_ANSWER ? 2 : most);
    return (thaw_text){first.text, first.text_size, text.text, text.text_size};
}

thaw_predictions *predict(thaw_model *model, int threads, const thaw_text *texts, size_t count) {
    thaw_session_options options = THAW_SESSION_OPTIONS_INIT;
    options.threads = threads;
    thaw_session *session;
    thaw_predictions *found;
    assert_ok(thaw_session_create(&session, model, &options, &test_error));
    assert_ok(thaw_session_predict(&found, session, texts, count, &test_error));
    thaw_session_free(session);
    return found;
}
