/* Vocabularies and label lists as editors save them. */
#ifndef THAW_TEXT_TEXT_FILE_H
#define THAW_TEXT_TEXT_FILE_H

#include "base/buffer.h"

/* text_read_all() for a model's file: bytes that are not in `encoding` are THAW_ERROR_MODEL. */
thaw_status text_file_read(buffer *into, const char *path, const char *encoding, const char *option,
                           thaw_error *err);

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
