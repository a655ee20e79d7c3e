/* JSON lines: an object on each line that is not blank. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/utf8.h"
#include "base/vec.h"
#include "data/row_format.h"

typedef struct json_state {
    json_object *object;
    VEC(byte_string) keys;
    column_choice choice;
    VEC(tagged_word) words;
} json_state;

static thaw_status parse_object(json_state *s, const text_line *line, thaw_error *err) {
    json_object_put(s->object);
    thaw_status status = json_parse(&s->object, line->text, line->size, THAW_ERROR_DATA, err);
    if (status == THAW_OK && !json_object_is_type(s->object, json_type_object))
        status = FAIL(err, THAW_ERROR_DATA, "not a JSON object");
    if (status == THAW_ERROR_DATA)
        error_append(err, "; each line must hold one whole object, such as {\"text\": \"...\"}");
    return status;
}

static thaw_status list_keys(json_state *s, thaw_error *err) {
    s->keys.count = 0;
    json_object_iter member;
    json_object_object_foreachC(s->object, member) {
        if (!VEC_PUSH(&s->keys, (byte_string){member.key, strlen(member.key)}))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

static thaw_status read_string(const char **text, size_t *size, json_object *value, const char *key,
                               thaw_error *err) {
    if (!json_object_is_type(value, json_type_string))
        return FAIL(err, THAW_ERROR_DATA, "\"%s\" must be a string, but is %.60s", key,
                    json_object_to_json_string(value));
    *text = json_object_get_string(value);
    *size = (size_t)json_object_get_string_len(value);
    if (utf8_valid_size(*text, *size) < *size)
        return FAIL(err, THAW_ERROR_DATA, "an escape in \"%s\" is not a Unicode character", key);
    return THAW_OK;
}

static const char *key_at(const json_state *s, size_t place) {
    return place < s->keys.count ? s->keys.items[place].data : "";
}

static json_object *value_at(const json_state *s, size_t place) {
    return place < s->keys.count ? json_object_object_get(s->object, key_at(s, place)) : NULL;
}

static thaw_status read_texts(thaw_text *out, const json_state *s, const column_places *places,
                              thaw_error *err) {
    size_t text = places->of[COLUMN_TEXT], pair = places->of[COLUMN_PAIR];
    TRY(read_string(&out->text, &out->text_size, value_at(s, text), key_at(s, text), err));
    if (!value_at(s, pair))
        return THAW_OK;
    return read_string(&out->pair, &out->pair_size, value_at(s, pair), key_at(s, pair), err);
}

/* A number or a truth value is taken as it is written. */
static thaw_status read_label(byte_string *out, json_object *value, const char *key,
                              thaw_error *err) {
    json_type type = json_object_get_type(value);
    if (type == json_type_string)
        return read_string(&out->data, &out->size, value, key, err);
    if (type != json_type_int && type != json_type_boolean &&
        !(type == json_type_double && isfinite(json_object_get_double(value))))
        return FAIL(err, THAW_ERROR_DATA,
                    "a label in \"%s\" must be a name or a number, but is %.60s", key,
                    json_object_to_json_string(value));
    out->data = json_object_to_json_string_length(value, JSON_C_TO_STRING_PLAIN, &out->size);
    return out->data ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status read_words(row_labels *out, json_state *s, const column_places *places,
                              uint64_t line, thaw_error *err) {
    size_t text = places->of[COLUMN_TEXT], label = places->of[COLUMN_LABEL];
    json_object *words = value_at(s, text), *tags = value_at(s, label);
    size_t count = json_length(words);
    if (!json_object_is_type(words, json_type_array))
        return FAIL(err, THAW_ERROR_DATA,
                    "\"%s\" is a list, so \"%s\" must be a list of words; a text takes one label",
                    key_at(s, label), key_at(s, text));
    if (count == 0 || count != json_length(tags))
        return FAIL(err, THAW_ERROR_DATA,
                    "\"%s\" has %zu words and \"%s\" %zu tags; a sentence needs words, and one tag "
                    "for each",
                    key_at(s, text), count, key_at(s, label), json_length(tags));
    if (!VEC_RESERVE(&s->words, count))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        tagged_word *w = &s->words.items[i];
        w->place = line;
        TRY(read_string(&w->word.data, &w->word.size, json_object_array_get_idx(words, i),
                        key_at(s, text), err));
        TRY(read_label(&w->tag, json_object_array_get_idx(tags, i), key_at(s, label), err));
    }
    *out = (row_labels){.words = s->words.items, .word_count = count};
    return THAW_OK;
}

static thaw_status read_labelled(row_step *step, json_state *s, const column_names *wanted,
                                 uint64_t line, thaw_error *err) {
    size_t label;
    column_places places;
    TRY(columns_find_label(&label, wanted, s->keys.items, s->keys.count, err));
    bool by_word = json_object_is_type(value_at(s, label), json_type_array);
    if (!by_word)
        TRY(read_label(&step->labels.label, value_at(s, label), key_at(s, label), err));
    TRY((by_word ? columns_find_words : columns_find)(&places, wanted, s->keys.items, s->keys.count,
                                                      err));
    places.of[COLUMN_LABEL] = label;
    TRY(column_choice_keep(&s->choice, &places, s->keys.items, err));
    return by_word ? read_words(&step->labels, s, &places, line, err)
                   : read_texts(&step->row.text, s, &places, err);
}

static thaw_status read_row(row_step *step, json_state *s, const row_settings *settings,
                            const text_line *line, thaw_error *err) {
    TRY(parse_object(s, line, err));
    TRY(list_keys(s, err));
    if (settings->labelled)
        return read_labelled(step, s, &settings->columns, line->number, err);
    column_places places;
    TRY(columns_find(&places, &settings->columns, s->keys.items, s->keys.count, err));
    return read_texts(&step->row.text, s, &places, err);
}

static thaw_status push(row_step *step, void *state, const row_settings *settings,
                        const text_line *line, thaw_error *err) {
    if (!line->text || line_is_blank(line, "\t"))
        return THAW_OK;
    thaw_status status = read_row(step, state, settings, line, err);
    if (status == THAW_OK)
        step->row.line = line->number;
    else
        error_prefix(err, "line %" PRIu64, line->number);
    return status;
}

static void clear(void *state) {
    json_state *s = state;
    json_object_put(s->object);
    free(s->keys.items);
    free(s->words.items);
    column_choice_free(&s->choice);
}

const row_format json_rows = {sizeof(json_state), push, clear};
