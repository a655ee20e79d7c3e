/* Examples from TFRecords: of token ids, of texts, or of words. */
#include <stdlib.h>
#include <string.h>

#include "base/reporter.h"
#include "data/columns.h"
#include "data/examples_features.h"
#include "data/records.h"

typedef struct record_reading {
    thaw_examples *examples;
    column_names wanted;
    uint64_t number;
    const thaw_tensors *features;
    VEC(byte_string) names;
    column_choice choice;
    buffer scratch;
} record_reading;

static const tensor *feature_at(const record_reading *r, size_t place) {
    return &r->features->entries.items[place].tensor->view;
}

static thaw_status find_columns(column_places *out, bool *by_word, record_reading *r,
                                thaw_error *err) {
    r->names.count = 0;
    for (size_t i = 0; i < r->features->entries.count; i++) {
        const char *name = r->features->entries.items[i].name;
        if (!VEC_PUSH(&r->names, (byte_string){name, strlen(name)}))
            return FAIL_MEMORY(err);
    }
    const byte_string *names = r->names.items;
    size_t count = r->names.count, label;
    TRY(columns_find_label(&label, &r->wanted, names, count, err));
    /* A sentence of one word differs from a text only in its name. */
    *by_word = tensor_count(feature_at(r, label)) > 1 || r->examples->kind == EXAMPLES_WORDS ||
               (columns_find(out, &r->wanted, names, count, NULL) != THAW_OK &&
                columns_find_words(out, &r->wanted, names, count, NULL) == THAW_OK);
    TRY((*by_word ? columns_find_words : columns_find)(out, &r->wanted, names, count, err));
    out->of[COLUMN_LABEL] = label;
    return column_choice_keep(&r->choice, out, names, err);
}

/* The label's feature may be of any type, and the others are strings. */
static thaw_status check_features(const record_reading *r, const column_places *at, size_t count,
                                  thaw_error *err) {
    for (int role = 0; role < COLUMN_ROLES; role++) {
        if (at->of[role] == NO_COLUMN)
            continue;
        const tensor *t = feature_at(r, at->of[role]);
        const char *name = r->features->entries.items[at->of[role]].name;
        if (role != COLUMN_LABEL && t->dtype != THAW_STRING)
            return FAIL(err, THAW_ERROR_DATA,
                        "\"%s\" is %s, and not text; token ids must be named \"input_ids\"", name,
                        dtype_name(t->dtype));
        if (tensor_count(t) != count)
            return FAIL(err, THAW_ERROR_DATA,
                        "\"%s\" has %zu values, and not %zu; a text takes one label, and a list of "
                        "words one for each",
                        name, tensor_count(t), count);
    }
    return THAW_OK;
}

/* A text is listed as one word. */
static thaw_status list_words(tagged_word **out, arena *memory, record_reading *r,
                              const column_places *at, size_t count, thaw_error *err) {
    const byte_string *words = feature_at(r, at->of[COLUMN_TEXT])->data;
    *out = arena_alloc(memory, count, sizeof **out);
    if (!*out)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        byte_string tag;
        TRY(feature_label(&tag, &r->scratch, feature_at(r, at->of[COLUMN_LABEL]), i, err));
        if (tag.size > 0 && !(tag.data = arena_copy(memory, tag.data, tag.size)))
            return FAIL_MEMORY(err);
        (*out)[i] = (tagged_word){words[i], tag, r->number};
    }
    return THAW_OK;
}

static thaw_status blame(thaw_status status, const record_reading *r, thaw_error *err) {
    return examples_blame(status, r->examples, r->number, err);
}

static thaw_status add_strings(record_reading *r, arena *memory, thaw_error *err) {
    column_places at;
    bool by_word = false;
    TRY(blame(find_columns(&at, &by_word, r, err), r, err));
    size_t labels = tensor_count(feature_at(r, at.of[COLUMN_LABEL]));
    size_t count = by_word && labels > 0 ? labels : 1;
    tagged_word *words;
    TRY(blame(check_features(r, &at, count, err), r, err));
    TRY(blame(list_words(&words, memory, r, &at, count, err), r, err));
    if (by_word)
        return examples_add_words(r->examples, words, count, err);
    thaw_text text = {words->word.data, words->word.size};
    if (at.of[COLUMN_PAIR] != NO_COLUMN) {
        const byte_string *pair = feature_at(r, at.of[COLUMN_PAIR])->data;
        text.pair = pair->size > 0 ? pair->data : "";
        text.pair_size = pair->size;
    }
    return examples_add_text(r->examples, &text, words->tag, r->number, err);
}

static thaw_status add_record(record_reading *r, thaw_error *err) {
    if (!r->wanted.of[COLUMN_TEXT] && token_ids_of(r->features)) {
        token_features f;
        TRY(blame(token_features_find(&f, r->features, 1, r->wanted.of[COLUMN_LABEL], err), r,
                  err));
        return blame(token_features_add(r->examples, &f, 0, r->number, err), r, err);
    }
    arena memory = {0};
    thaw_status status = add_strings(r, &memory, err);
    arena_free(&memory);
    return status;
}

static thaw_status add_records(record_reading *r, thaw_records *records, size_t limit,
                               const reporter *to, thaw_error *err) {
    while (limit == 0 || r->examples->count < limit) {
        TRY(reporter_poll(to, err));
        thaw_tensors *features = NULL;
        TRY(records_next(&features, records, err));
        if (!features)
            break;
        r->features = features;
        r->number++;
        thaw_status status = add_record(r, err);
        tensors_free(features);
        TRY(status);
    }
    return THAW_OK;
}

thaw_status examples_read_records(thaw_examples *e, const char *path,
                                  const thaw_examples_options *options, thaw_error *err) {
    thaw_records *records;
    TRY(records_open(&records, path, err));
    e->unit = "record";
    record_reading r = {e, {{options->text_column, options->pair_column, options->label_column}}};
    reporter to = examples_reporter(options);
    thaw_status status = add_records(&r, records, options->limit, &to, err);
    if (status == THAW_OK && r.number > e->count)
        report_notice(&to,
                      "%s: records that only pad a batch (is_real_example is 0) are skipped: %zu",
                      path, (size_t)r.number - e->count);
    records_free(records);
    free(r.names.items);
    column_choice_free(&r.choice);
    buffer_free(&r.scratch);
    return status;
}
