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

static thaw_status read_text(const char **text, size_t *size, const json_state *s, size_t place,
                             bool optional, thaw_error *err) {
    if (place >= s->keys.count)
        return THAW_OK;
    const char *key = s->keys.items[place].data;
    json_object *value = json_object_object_get(s->object, key);
    if (!value && optional)
        return THAW_OK;
    if (!json_object_is_type(value, json_type_string))
        return FAIL(err, THAW_ERROR_DATA, "\"%s\" must be a string, but is %.60s", key,
                    json_object_to_json_string(value));
    *text = json_object_get_string(value);
    *size = (size_t)json_object_get_string_len(value);
    if (utf8_valid_size(*text, *size) < *size)
        return FAIL(err, THAW_ERROR_DATA, "an escape in \"%s\" is not a Unicode character", key);
    return THAW_OK;
}

static thaw_status read_row(thaw_text *out, json_state *s, const column_names *wanted,
                            const text_line *line, thaw_error *err) {
    TRY(parse_object(s, line, err));
    TRY(list_keys(s, err));
    column_places places;
    TRY(columns_find(&places, wanted, s->keys.items, s->keys.count, err));
    TRY(read_text(&out->text, &out->text_size, s, places.of[COLUMN_TEXT], false, err));
    return read_text(&out->pair, &out->pair_size, s, places.of[COLUMN_PAIR], true, err);
}

static thaw_status push(row_step *step, void *state, const row_settings *settings,
                        const text_line *line, thaw_error *err) {
    if (!line->text || line_is_blank(line, "\t"))
        return THAW_OK;
    thaw_status status = read_row(&step->row.text, state, &settings->columns, line, err);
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
}

const row_format json_rows = {sizeof(json_state), push, clear};
