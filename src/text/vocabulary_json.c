#include "text/vocabulary_json.h"

#include <string.h>

#include "base/utf8.h"

typedef struct cursor {
    const char *at, *end;
} cursor;

/* Passes any blanks, and then `c` if it is next. */
static bool take(cursor *in, char c) {
    while (in->at < in->end &&
           (*in->at == ' ' || *in->at == '\n' || *in->at == '\r' || *in->at == '\t'))
        in->at++;
    bool found = in->at < in->end && *in->at == c;
    in->at += found;
    return found;
}

/* From just inside a string to just after it. Returns false if it never closes. */
static bool pass_string(cursor *in) {
    while (in->at < in->end && *in->at != '"')
        in->at += *in->at == '\\' && in->at + 1 < in->end ? 2 : 1;
    return take(in, '"');
}

/* From just inside an object to just inside its member `key`, which is an object too; or, with a
 * NULL key, to just after it. Counts the members that it passes. */
static bool walk_object(cursor *in, const char *key, size_t *members) {
    for (size_t depth = 1; in->at < in->end;) {
        char c = *in->at++;
        const char *name = in->at;
        depth += c == '{';
        if (c == '}' && --depth == 0)
            return !key;
        if (c != '"' || !pass_string(in))
            continue;
        size_t size = (size_t)(in->at - 1 - name);
        if (depth > 1 || !take(in, ':'))
            continue;
        if (key && size == strlen(key) && memcmp(name, key, size) == 0)
            return take(in, '{');
        ++*members;
    }
    return false;
}

static vocabulary_json locate(const char *json, size_t size) {
    cursor in = {json + utf8_bom_size(json, size), json + size};
    size_t passed = 0, members = 0;
    if (!take(&in, '{') || !walk_object(&in, "model", &passed) ||
        !walk_object(&in, "vocab", &passed))
        return (vocabulary_json){0};
    const char *start = in.at;
    if (!walk_object(&in, NULL, &members))
        return (vocabulary_json){0};
    return (vocabulary_json){start, in.at - 1, members};
}

thaw_status parse_around_vocabulary(json_object **root, vocabulary_json *vocab, const char *json,
                                    size_t size, thaw_error *err) {
    *root = NULL;
    *vocab = size > 0 ? locate(json, size) : (vocabulary_json){0};
    if (!vocab->start)
        return json_parse(root, json, size, THAW_ERROR_MODEL, err);
    buffer rest = {0};
    buffer_append(&rest, json, (size_t)(vocab->start - json));
    buffer_append(&rest, vocab->end, (size_t)(json + size - vocab->end));
    if (rest.failed) {
        buffer_free(&rest);
        return FAIL_MEMORY(err);
    }
    thaw_status status = json_parse(root, rest.data, rest.size, THAW_ERROR_MODEL, err);
    buffer_free(&rest);
    /* The fault is in the whole too, and its message then has the true line. */
    return status == THAW_ERROR_MODEL ? json_parse(root, json, size, status, err) : status;
}

static int32_t take_id(cursor *in) {
    int32_t id = take(in, '0') ? 0 : NO_TOKEN;
    for (; in->at < in->end && *in->at >= '0' && *in->at <= '9'; in->at++) {
        id = (id == NO_TOKEN ? 0 : id * 10) + (*in->at - '0');
        if (id >= MAX_VOCABULARY_IDS)
            return NO_TOKEN;
    }
    return id;
}

/* `quoted` includes its quotation marks. Undoing escapes never makes it longer. */
static thaw_status put_token(vocabulary *v, const char *quoted, size_t size, int32_t id,
                             thaw_error *err) {
    if (utf8_valid_size(quoted, size) < size)
        return FAIL(err, THAW_ERROR_MODEL, "not UTF-8");
    if (!memchr(quoted, '\\', size)) {
        vocabulary_put(v, quoted + 1, size - 2, id);
        return THAW_OK;
    }
    json_object *text;
    TRY(json_parse(&text, quoted, size, THAW_ERROR_MODEL, err));
    vocabulary_put(v, json_object_get_string(text), (size_t)json_object_get_string_len(text), id);
    json_object_put(text);
    return THAW_OK;
}

static thaw_status read_member(vocabulary *v, cursor *in, bool last, thaw_error *err) {
    bool opened = take(in, '"');
    const char *quoted = in->at - 1;
    if (!opened || !pass_string(in))
        return FAIL(err, THAW_ERROR_MODEL, "not a token in quotation marks");
    size_t size = (size_t)(in->at - quoted);
    int32_t id = take(in, ':') ? take_id(in) : NO_TOKEN;
    bool more = take(in, ',');
    if (id == NO_TOKEN || (last ? in->at < in->end : !more))
        return FAIL(err, THAW_ERROR_MODEL, "the id of %.*s is not a whole number from 0 to %d",
                    (int)size, quoted, MAX_VOCABULARY_IDS - 1);
    return put_token(v, quoted, size, id, err);
}

thaw_status vocabulary_from_json(vocabulary *v, arena *memory, const vocabulary_json *vocab,
                                 thaw_error *err) {
    if (!vocab->start)
        return FAIL(err, THAW_ERROR_MODEL, "the model has no \"vocab\" object");
    TRY(vocabulary_reserve(v, memory, vocab->members, (size_t)(vocab->end - vocab->start), err));
    cursor in = {vocab->start, vocab->end};
    for (size_t i = 1; i <= vocab->members; i++) {
        thaw_status status = read_member(v, &in, i == vocab->members, err);
        if (status != THAW_OK) {
            error_prefix(err, "entry %zu of the vocabulary", i);
            return status;
        }
    }
    return THAW_OK;
}
