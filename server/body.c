/* json-c parses the body, after a pass of our own. That pass reckons the memory that json-c will
 * take, which may be hundreds of times the body's size; and it respells what json-c would misread
 * without a word. */
#include "body.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "exchange.h"

/* What json-c allocates for each, with its place in its parent. */
enum { OBJECT_COST = 900, LIST_COST = 200, VALUE_COST = 128 };

enum { ESCAPE_SIZE = 6, LONGEST_INTEGER = 20 };

typedef struct {
    request *request;
    const char *text; /* Ends with a NUL. */
    size_t size, at;
    size_t depth, cost;
    byte_buffer respelled; /* The text up to `copied`; empty while nothing needs respelling. */
    size_t copied;
} scan;

static bool refuse(const scan *s, size_t at, const char *cause) {
    return reply_error(s->request, HTTP_BAD_REQUEST, "the body is not valid JSON at byte %zu: %s",
                       at + 1, cause);
}

/* Puts `bytes` in the place of the next `skipped`. */
static bool respell(scan *s, size_t skipped, const char *bytes, size_t size) {
    bool fits = request_append(s->request, &s->respelled, s->text + s->copied, s->at - s->copied) &&
                request_append(s->request, &s->respelled, bytes, size);
    s->copied = s->at += skipped;
    return fits;
}

/* The value of a \uXXXX escape, or 0. */
static int32_t escaped_unit(const char *text) {
    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    for (int i = 2; i < ESCAPE_SIZE; i++)
        if (!isxdigit((unsigned char)text[i]))
            return 0;
    return (int32_t)strtol((char[5]){text[2], text[3], text[4], text[5]}, NULL, 16);
}

/* json-c 0.16 takes some surrogate pairs for lone surrogates, so it gets them all as UTF-8. */
static bool scan_escape(scan *s) {
    int32_t high = escaped_unit(s->text + s->at) - 0xd800;
    int32_t low =
        high >= 0 && high < 0x400 ? escaped_unit(s->text + s->at + ESCAPE_SIZE) - 0xdc00 : -1;
    if (low < 0 || low >= 0x400) {
        s->at += 2;
        return true;
    }
    uint8_t bytes[4];
    ssize_t size = utf8proc_encode_char(0x10000 + (high << 10) + low, bytes);
    return respell(s, 2 * ESCAPE_SIZE, (const char *)bytes, (size_t)size);
}

/* json-c ends a key at a NUL, so such a key could pass for another. */
static bool scan_string(scan *s) {
    size_t start = s->at;
    bool has_nul = false;
    for (s->at++; s->at < s->size && s->text[s->at] != '"';) {
        int32_t point;
        ssize_t length =
            utf8proc_iterate((const uint8_t *)s->text + s->at, (ssize_t)(s->size - s->at), &point);
        if (length <= 0 || point == 0)
            return refuse(s, s->at, "it is not UTF-8 text");
        has_nul |= point == '\\' && strncmp(s->text + s->at, "\\u0000", ESCAPE_SIZE) == 0;
        if (point != '\\')
            s->at += (size_t)length;
        else if (!scan_escape(s))
            return false;
    }
    s->at++;
    bool is_key = s->at < s->size && s->text[s->at + strspn(s->text + s->at, " \t\r\n")] == ':';
    return !(is_key && has_nul) || refuse(s, start, "a key may not hold a NUL character");
}

/* json-c clamps a whole number to 64 bits, so a larger one gets a fraction. */
static bool scan_number(scan *s) {
    const char *start = s->text + s->at;
    size_t size = strspn(start, "+-.0123456789eE");
    s->at += size;
    if (size < LONGEST_INTEGER || size != strspn(start, "-0123456789"))
        return true;
    errno = 0;
    (void)(*start == '-' ? (uint64_t)strtoll(start, NULL, 10) : strtoull(start, NULL, 10));
    return errno != ERANGE || respell(s, 0, ".0", 2);
}

static bool scan_token(scan *s) {
    size_t limit = s->request->server->options->limits.nesting;
    char c = s->text[s->at];
    if (c == '"')
        return scan_string(s);
    if (c == '-' || isdigit((unsigned char)c))
        return scan_number(s);
    if (c == '\'')
        return refuse(s, s->at, "strings take double quotes");
    if (c == '\0' || (c & 0x80))
        return refuse(s, s->at, "unexpected character; JSON is UTF-8, with plain double quotes");
    s->at++;
    s->depth += c == '{' || c == '[';
    s->depth -= (c == '}' || c == ']') && s->depth > 0;
    s->cost += c == '{' ? OBJECT_COST : c == '[' ? LIST_COST : 0;
    s->cost += c == ',' || c == ':' || c == '[' ? VALUE_COST : 0;
    return s->depth <= limit ||
           reply_error(s->request, HTTP_BAD_REQUEST,
                       "the body nests deeper than %zu levels (--max-nesting)", limit);
}

/* `text` ends with a NUL, which `size` includes. */
static bool parse(const scan *s, const char *text, size_t size) {
    request *r = s->request;
    if (size > INT_MAX)
        return reply_error(r, HTTP_TOO_LARGE, "the body is too large to parse");
    json_tokener *parser = json_tokener_new_ex((int)r->server->options->limits.nesting + 1);
    if (!parser)
        return reply_out_of_memory(r);
    json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
    r->body = json_tokener_parse_ex(parser, text, (int)size);
    enum json_tokener_error fault = json_tokener_get_error(parser);
    size_t end = json_tokener_get_parse_end(parser);
    json_tokener_free(parser);
    if (fault != json_tokener_success && s->copied > 0) /* Respelling has moved the place. */
        return reply_error(r, HTTP_BAD_REQUEST, "the body is not valid JSON: %s",
                           json_tokener_error_desc(fault));
    if (fault != json_tokener_success)
        return refuse(s, end, json_tokener_error_desc(fault));
    return json_object_is_type(r->body, json_type_object) ||
           reply_error(r, HTTP_BAD_REQUEST, "the body must be a JSON object");
}

static bool scan_and_parse(scan *s) {
    while (s->at < s->size)
        if (!scan_token(s))
            return false;
    s->at = s->size;
    /* A string is held in the parser's buffer, and then in its value. */
    if (!request_reserve(s->request, s->cost + 2 * s->size))
        return false;
    if (s->copied == 0)
        return parse(s, s->text, s->size + 1);
    return respell(s, 0, "", 1) && parse(s, s->respelled.data, s->respelled.size);
}

bool body_parse(request *r) {
    if (r->upload.size == 0)
        return reply_error(r, HTTP_BAD_REQUEST, "the body is empty; it must be a JSON object");
    if (!request_append(r, &r->upload, "", 1))
        return false;
    size_t mark = strncmp(r->upload.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    scan s = {r, r->upload.data + mark, r->upload.size - 1 - mark};
    bool parsed = scan_and_parse(&s);
    request_discard(r, &s.respelled);
    request_discard(r, &r->upload);
    return parsed;
}
