/* Vocabularies and label lists as editors save them. */
#ifndef THAW_TEXT_TEXT_FILE_H
#define THAW_TEXT_TEXT_FILE_H

#include "base/buffer.h"

/* Reads a UTF-8 file, without any byte order mark, into `into`, which the caller frees whatever
 * the outcome. Anything else is THAW_ERROR_MODEL, with the line. */
thaw_status text_file_read(buffer *into, const char *path, thaw_error *err);

/* A line ends with LF, CRLF, CR or the file. Start from `{.rest = text}`. */
typedef struct line_reader {
    const char *rest;
    const char *line;
    size_t size;
    size_t number; /* From 1. */
} line_reader;

bool next_line(line_reader *r);

/* The first character that is not a space, a tab or a line break. */
const char *skip_blanks(const char *text);

#endif
