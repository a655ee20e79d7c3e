#include "text/text_file.h"

#include <string.h>

#include "base/encoding.h"

enum { MAX_FILE_SIZE = 1 << 28 };

thaw_status text_file_read(buffer *into, const char *path, const char *encoding, const char *option,
                           thaw_error *err) {
    return text_read_all(into, path, MAX_FILE_SIZE,
                         (text_encoding){encoding, option, THAW_ERROR_MODEL}, err);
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
