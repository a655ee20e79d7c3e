#include "text/text_file.h"

#include <string.h>

#include "base/file.h"
#include "base/utf8.h"

enum { MAX_FILE_SIZE = 1 << 28 };

static thaw_status check_encoding(const buffer *text, const char *path, thaw_error *err) {
    size_t valid = utf8_valid_size(text->data, strlen(text->data));
    if (valid == text->size)
        return THAW_OK;
    line_reader r = {.rest = text->data};
    size_t line = 1;
    while (next_line(&r) && r.line + r.size < text->data + valid)
        line++;
    bool wide = strncmp(text->data, "\xff\xfe", 2) == 0 || strncmp(text->data, "\xfe\xff", 2) == 0;
    const char *cause = wide                        ? "this is UTF-16"
                        : text->data[valid] == '\0' ? "a NUL byte: this is UTF-16, or not text"
                                                    : "this is not UTF-8";
    return FAIL(err, THAW_ERROR_MODEL, "%s: line %zu: %s; save the file as UTF-8 text", path, line,
                cause);
}

thaw_status text_file_read(buffer *into, const char *path, thaw_error *err) {
    TRY(file_read_all(into, path, MAX_FILE_SIZE, err));
    size_t mark = utf8_bom_size(into->data, into->size);
    into->size -= mark;
    memmove(into->data, into->data + mark, into->size + 1);
    return check_encoding(into, path, err);
}

bool next_line(line_reader *r) {
    if (*r->rest == '\0')
        return false;
    r->line = r->rest;
    r->size = strcspn(r->line, "\r\n");
    r->rest += r->size;
    r->rest += *r->rest == '\r';
    r->rest += *r->rest == '\n';
    r->number++;
    return true;
}

const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t\r\n");
}
