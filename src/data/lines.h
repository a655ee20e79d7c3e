/* The lines of a file or a pipe, gzipped or not, as UTF-8 without their endings. */
#ifndef THAW_DATA_LINES_H
#define THAW_DATA_LINES_H

#include "base/error.h"

enum { MAX_ROW_SIZE = 64 << 20 };

typedef struct text_line {
    const char *text; /* NULL if there is no line. Valid until the next one is read. */
    size_t size;
    uint64_t number; /* From 1. */
} text_line;

typedef struct line_reader line_reader;

/* "-" is standard input, and a NULL encoding is UTF-8. Errors name the line, and leave naming the
 * file to the caller. */
thaw_status lines_open(line_reader **out, const char *path, const char *encoding, thaw_error *err);
void lines_close(line_reader *r);

/* Gives no line at the end or, unless `wait`, when the next one has not yet arrived. */
thaw_status lines_next(text_line *line, line_reader *r, bool wait, thaw_error *err);
bool lines_ended(const line_reader *r);

#endif
