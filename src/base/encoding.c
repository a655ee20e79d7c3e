#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/utf8.h"

#define BAD_MARK "\xff" /* A byte that UTF-8 never holds. */

struct decoder {
    text_encoding encoding;
    char name[64];
    iconv_t converter; /* If the encoding has a name. */
    buffer pending;
    bool started, stopped;
    unsigned char bad_byte; /* What it stopped at. */
};

static bool is_utf8(const char *name) {
    return !name || ascii_casecmp(name, "utf-8") == 0 || ascii_casecmp(name, "utf8") == 0;
}

/* To iconv, a name with no letters means the locale's encoding, and a slash starts its options. */
static bool is_plain_name(const char *name, size_t room) {
    size_t size =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:");
    return size > 0 && size < room && name[size] == '\0';
}

static thaw_status open_converter(decoder *d, const char *name, thaw_error *err) {
    if (is_plain_name(name, sizeof d->name)) {
        d->converter = iconv_open("UTF-8", name);
        if ((intptr_t)d->converter != -1) {
            d->encoding.name = memcpy(d->name, name, strlen(name) + 1);
            return THAW_OK;
        }
        if (errno != EINVAL)
            return FAIL_ERRNO(err, "cannot read the encoding %s", name);
    }
    return FAIL(err, THAW_ERROR_ARGUMENT,
                "no encoding is named \"%.60s\"; `iconv -l` lists them, such as cp1252 and utf-16",
                name);
}

thaw_status decoder_open(decoder **out, text_encoding encoding, thaw_error *err) {
    *out = NULL;
    decoder *d = calloc(1, sizeof *d);
    if (!d)
        return FAIL_MEMORY(err);
    d->encoding = (text_encoding){NULL, encoding.option, encoding.blame};
    thaw_status status = is_utf8(encoding.name) ? THAW_OK : open_converter(d, encoding.name, err);
    if (status == THAW_OK)
        *out = d;
    else
        free(d);
    return status;
}

void decoder_close(decoder *d) {
    if (!d)
        return;
    if (d->encoding.name)
        iconv_close(d->converter);
    buffer_free(&d->pending);
    free(d);
}

/* Returns iconv's errno, or 0. With no `bytes`, gives what the converter was holding back. */
static int convert(decoder *d, buffer *text, char **bytes, size_t *left) {
    for (;;) {
        char piece[16 * 1024], *end = piece;
        size_t room = sizeof piece;
        int fault = iconv(d->converter, bytes, left, &end, &room) == (size_t)-1 ? errno : 0;
        buffer_append(text, piece, sizeof piece - room);
        if (fault != E2BIG || text->failed)
            return fault;
    }
}

thaw_status decoder_convert(decoder *d, buffer *text, size_t from, bool last, thaw_error *err) {
    if (!d->encoding.name || !text->data)
        return THAW_OK;
    buffer_append(&d->pending, text->data + from, text->size - from);
    if (d->pending.failed)
        return FAIL_MEMORY(err);
    text->size = from;
    char *bytes = d->pending.data;
    size_t left = d->pending.size;
    if (!d->started && utf8_bom_size(bytes, left))
        return FAIL(err, d->encoding.blame,
                    "it starts with UTF-8's byte order mark, so it is not %s; leave out %s%s",
                    d->name, d->encoding.option, d->name);
    d->started |= left > 0;
    int fault = convert(d, text, &bytes, &left);
    d->stopped = fault == EILSEQ || (fault == EINVAL && last);
    if (last || d->stopped)
        convert(d, text, NULL, NULL);
    if (d->stopped) {
        d->bad_byte = (unsigned char)*bytes;
        buffer_puts(text, BAD_MARK);
    }
    memmove(d->pending.data, bytes, left);
    d->pending.size = left;
    return text->failed ? FAIL_MEMORY(err) : THAW_OK;
}

bool decoder_has_stopped(const decoder *d) {
    return d->stopped;
}

static bool starts_as_utf16(const char *line, size_t size) {
    return size >= 2 && (memcmp(line, "\xff\xfe", 2) == 0 || memcmp(line, "\xfe\xff", 2) == 0);
}

/* The line is text up to `valid`. */
static thaw_status fail_line(const decoder *d, const char *line, size_t size, size_t valid,
                             uint64_t number, thaw_error *err) {
    const text_encoding *e = &d->encoding;
    unsigned char byte = (unsigned char)line[valid];
    bool wide = byte == 0 || (!e->name && number == 1 && starts_as_utf16(line, size));
    if (byte == 0)
        error_set(err, e->blame, "a NUL byte: this is UTF-16, or not text");
    else if (wide)
        error_set(err, e->blame, "this is UTF-16, not UTF-8");
    else if (e->name)
        error_set(err, e->blame, "a byte (0x%02x) is not %s text", d->stopped ? d->bad_byte : byte,
                  e->name);
    else
        error_set(err, e->blame, "byte %zu (0x%02x) is not UTF-8 text", valid + 1, byte);
    error_prefix(err, "line %" PRIu64, number);
    error_append(err, "; save the file as UTF-8");
    if (e->option && wide)
        error_append(err, ", or pass %sutf-16", e->option);
    else if (e->option)
        error_append(err, ", or name its encoding, as in %s%s", e->option,
                     e->name ? "NAME" : "cp1252");
    return e->blame;
}

/* A NUL is valid UTF-8, but in the first line it is the sign of UTF-16 or of a binary file. */
thaw_status decoder_check(const decoder *d, const char *line, size_t size, uint64_t number,
                          thaw_error *err) {
    size_t valid = utf8_valid_size(line, number == 1 ? strnlen(line, size) : size);
    return valid == size ? THAW_OK : fail_line(d, line, size, valid, number, err);
}

static thaw_status check_whole(const decoder *d, const char *text, size_t size, thaw_error *err) {
    size_t valid = utf8_valid_size(text, strnlen(text, size)), start = 0;
    if (valid == size)
        return THAW_OK;
    uint64_t number = 1;
    for (size_t i = 0; i < valid; i++)
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
            number++;
            start = i + 1;
        }
    return fail_line(d, text + start, size - start, valid - start, number, err);
}

static thaw_status decode_whole(decoder *d, buffer *text, thaw_error *err) {
    if (!buffer_extend(text, 0))
        return FAIL_MEMORY(err);
    TRY(decoder_convert(d, text, 0, true, err));
    size_t mark = utf8_bom_size(text->data, text->size);
    if (mark > 0) {
        text->size -= mark;
        memmove(text->data, text->data + mark, text->size + 1);
    }
    return check_whole(d, text->data, text->size, err);
}

thaw_status text_decode(buffer *text, text_encoding encoding, thaw_error *err) {
    decoder *d;
    TRY(decoder_open(&d, encoding, err));
    thaw_status status = decode_whole(d, text, err);
    decoder_close(d);
    return status;
}

thaw_status text_read_all(buffer *into, const char *path, size_t limit, text_encoding encoding,
                          thaw_error *err) {
    TRY(file_read_all(into, path, limit, err));
    return error_at(text_decode(into, encoding, err), err, path);
}
