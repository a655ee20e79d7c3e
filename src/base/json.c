#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/encoding.h"
#include "base/utf8.h"

enum { PAIR_SIZE = 12 };

/* json-c takes some 80 bytes for a value and 800 for an object, however short their text. Each
 * Keras model within another is three levels. */
enum { MAX_VALUES = 1 << 24, MAX_OBJECTS = 1 << 20, MAX_DEPTH = 100 };

static thaw_status fail_at(const char *text, size_t offset, const char *cause, thaw_status blame,
                           thaw_error *err) {
    size_t line = 1, column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + 1;
    }
    if (line == 1)
        return FAIL(err, blame, "not valid JSON at byte %zu: %s", column, cause);
    return FAIL(err, blame, "not valid JSON at line %zu, byte %zu: %s", line, column, cause);
}

/* The code point of an escaped surrogate pair at `text`, if json-c would misread it: version
 * 0.16 takes one whose low 16 bits look like a surrogate for a surrogate. Otherwise 0. */
static int32_t misread_pair(const char *text, size_t size) {
    if (size < PAIR_SIZE || text[1] != 'u' || text[6] != '\\' || text[7] != 'u')
        return 0;
    long high = strtol((char[5]){text[2], text[3], text[4], text[5]}, NULL, 16) - 0xd800;
    long low = strtol((char[5]){text[8], text[9], text[10], text[11]}, NULL, 16) - 0xdc00;
    bool is_pair = high >= 0 && high < 0x400 && low >= 0 && low < 0x400;
    return is_pair && (high & 0x3e) == 0x36 ? (int32_t)(0x10000 + (high << 10) + low) : 0;
}

/* Gives json-c the text, with such pairs as UTF-8. `*end` moves to where it stopped. */
static json_object *feed_parser(json_tokener *parser, const char *text, size_t *end, size_t size) {
    for (size_t at = *end;;) {
        const char *escape = at < size ? memchr(text + at, '\\', size - at) : NULL;
        at = escape ? (size_t)(escape - text) : size;
        int32_t point = misread_pair(text + at, size - at);
        if (escape && point == 0) {
            at += 2;
            continue;
        }
        json_object *parsed = json_tokener_parse_ex(parser, text + *end, (int)(at - *end));
        *end += json_tokener_get_parse_end(parser);
        if (!escape || json_tokener_get_error(parser) != json_tokener_continue)
            return parsed;
        char bytes[4];
        json_tokener_parse_ex(parser, bytes, (int)utf8proc_encode_char(point, (uint8_t *)bytes));
        if (json_tokener_get_error(parser) != json_tokener_continue)
            return NULL;
        *end = at += PAIR_SIZE;
    }
}

/* Commas and opening brackets outside strings. After a comment, which json-c takes and which may
 * hold a quote, they all count. */
static void count_values(size_t *values, size_t *objects, const char *text, size_t size) {
    int quote = 0;
    bool has_comment = false;
    for (size_t i = 0; i < size; i++) {
        int c = (unsigned char)text[i];
        if (quote) {
            i += c == '\\';
            quote = c == quote ? 0 : quote;
        } else if ((c == '"' || c == '\'') && !has_comment) {
            quote = c;
        } else {
            *values += c == ',' || c == '[' || c == '{';
            *objects += c == '{';
            has_comment |= c == '/';
        }
    }
}

static thaw_status check_size(const char *text, size_t size, thaw_status blame, thaw_error *err) {
    if (size > MAX_JSON_SIZE)
        return FAIL(err, blame, "more than %d bytes of JSON", MAX_JSON_SIZE);
    size_t values = 0, objects = 0;
    if (size > MAX_OBJECTS)
        count_values(&values, &objects, text, size);
    if (objects > MAX_OBJECTS)
        return FAIL(err, blame, "the JSON has more than %d objects", MAX_OBJECTS);
    if (values > MAX_VALUES)
        return FAIL(err, blame, "the JSON has more than %d values; give large tensors as .npy",
                    MAX_VALUES);
    return THAW_OK;
}

thaw_status json_parse(json_object **out, const char *text, size_t size, thaw_status blame,
                       thaw_error *err) {
    *out = NULL;
    TRY(check_size(text, size, blame, err));
    json_tokener *parser = json_tokener_new_ex(MAX_DEPTH);
    if (!parser)
        return FAIL_MEMORY(err);
    size_t end = utf8_bom_size(text, size);
    errno = 0;
    json_object *parsed = feed_parser(parser, text, &end, size);
    if (json_tokener_get_error(parser) == json_tokener_continue)
        parsed = json_tokener_parse_ex(parser, "", 1); /* Only a NUL ends a bare number. */
    enum json_tokener_error fault = json_tokener_get_error(parser);
    json_tokener_free(parser);
    if (fault == json_tokener_error_depth)
        return FAIL(err, blame, "the JSON is too deep: it may nest at most %d levels", MAX_DEPTH);
    /* Before 0.17, json-c just stops where it finds no memory. */
    if (errno == ENOMEM && (fault != json_tokener_success || end < size)) {
        json_object_put(parsed);
        return FAIL_MEMORY(err);
    }
    if (fault != json_tokener_success)
        return fail_at(text, end, json_tokener_error_desc(fault), blame, err);
    if (end < size) {
        json_object_put(parsed);
        return fail_at(text, end, "more follows the value", blame, err);
    }
    *out = parsed;
    return THAW_OK;
}

thaw_status json_read_file(json_object **out, const char *path, thaw_status blame,
                           thaw_error *err) {
    *out = NULL;
    buffer text = {0};
    thaw_status status =
        text_read_all(&text, path, MAX_JSON_SIZE, (text_encoding){.blame = blame}, err);
    if (status == THAW_OK)
        status = error_at(json_parse(out, text.data, text.size, blame, err), err, path);
    buffer_free(&text);
    return status;
}

json_object *json_member(const json_object *object, const char *key, json_type type) {
    json_object *member = NULL;
    json_object_object_get_ex(object, key, &member);
    return json_object_is_type(member, type) ? member : NULL;
}

const char *json_text(const json_object *object, const char *key) {
    return json_object_get_string(json_member(object, key, json_type_string));
}

bool json_flag(const json_object *object, const char *key, bool fallback) {
    const json_object *member = json_member(object, key, json_type_boolean);
    return member ? json_object_get_boolean(member) : fallback;
}

size_t json_length(const json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

void json_put_string(buffer *out, const char *text, size_t size) {
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    buffer_puts(out, "\"");
    for (size_t at = 0, length; at < size; at += length) {
        int32_t point = utf8_decode(text + at, size - at, &length);
        const char *special = point > 0 && point < 0x80 ? strchr(plain, point) : NULL;
        if (special)
            buffer_printf(out, "\\%c", escaped[special - plain]);
        else if (point < 0x20 || point == 0x7f)
            buffer_printf(out, "\\u%04x", point < 0 ? 0xfffd : point);
        else
            buffer_append(out, text + at, length);
    }
    buffer_puts(out, "\"");
}

void json_put_text(buffer *out, const char *text) {
    json_put_string(out, text, strlen(text));
}

/* `printed` is printf's %g, in which the host program's locale chooses the decimal point. */
static void put_printed(buffer *out, const char *printed) {
    size_t whole = strspn(printed, "-0123456789");
    const char *rest = printed + whole;
    buffer_append(out, printed, whole);
    if (*rest != 'e') {
        rest += strcspn(rest, "0123456789");
        buffer_puts(out, *rest ? "." : ".0");
    }
    buffer_puts(out, rest);
}

static void put_number(buffer *out, double number, bool single) {
    if (!isfinite(number)) {
        buffer_puts(out, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
        return;
    }
    if (number == 0) { /* Padding makes these by the million. */
        buffer_puts(out, signbit(number) ? "-0.0" : "0.0");
        return;
    }
    char printed[48];
    int most = single ? 9 : 17;
    for (int digits = most - 2; digits <= most; digits++) {
        snprintf(printed, sizeof printed, "%.*g", digits, number);
        if ((single ? strtof(printed, NULL) : strtod(printed, NULL)) == number)
            break;
    }
    put_printed(out, printed);
}

/* Writes `digits` / 10^`decimals`, with no zeros at the end but the one after a point. */
static void put_decimal(buffer *out, bool negative, uint64_t digits, int decimals) {
    for (; decimals > 1 && digits % 10 == 0; decimals--)
        digits /= 10;
    char text[24], *end = text + sizeof text, *at = end;
    for (int place = 0; place <= decimals || digits > 0; place++, digits /= 10) {
        if (place == decimals)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (negative)
        *--at = '-';
    buffer_append(out, at, (size_t)(end - at));
}

/* From 1e-4 to 1e6 this gives put_number()'s text, ten times as fast. With at most 12 decimals the
 * product is exact in a double, and the quotient rounds to the float that a parser would give. */
void json_put_float(buffer *out, float number) {
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    double size = fabsf(number);
    if (!(size >= 1e-4 && size < 1e6)) {
        put_number(out, number, true);
        return;
    }
    int decimals = 10;
    while (size * tens[decimals] >= 1e7)
        decimals--;
    int most = decimals + 2; /* Nine digits, which always read back the same. */
    int64_t digits = llrint(size * tens[decimals]);
    while (decimals < most && (float)((double)digits / tens[decimals]) != size)
        digits = llrint(size * tens[++decimals]);
    put_decimal(out, number < 0, (uint64_t)digits, decimals);
}

void json_put_double(buffer *out, double number) {
    put_number(out, number, false);
}
