/* From a file's bytes to UTF-8 text. The encoding is the one that the user names, never a guess. */
#ifndef THAW_BASE_ENCODING_H
#define THAW_BASE_ENCODING_H

#include "base/buffer.h"

typedef struct text_encoding {
    const char *name;   /* As iconv knows it; NULL for UTF-8. */
    const char *option; /* What stands before such a name on the command line, for messages; NULL
                           for a file that can only be UTF-8. */
    thaw_status blame;  /* For bytes that are not in the encoding. */
} text_encoding;

static inline text_encoding data_encoding(const char *name) {
    return (text_encoding){name, "--encoding ", THAW_ERROR_DATA};
}

typedef struct decoder decoder;

/* It copies the name. An unknown one is THAW_ERROR_ARGUMENT. */
thaw_status decoder_open(decoder **out, text_encoding encoding, thaw_error *err);
void decoder_close(decoder *d);

/* Replaces the bytes of `text` from `from` on by their UTF-8, keeping back a character that is not
 * yet whole unless these are the `last`. Bad bytes leave a mark for decoder_check() to find, so
 * that the lines before them can be used, and may stop the decoder. */
thaw_status decoder_convert(decoder *d, buffer *text, size_t from, bool last, thaw_error *err);
bool decoder_has_stopped(const decoder *d);

/* Fails if line `number` of what was converted is not text. */
thaw_status decoder_check(const decoder *d, const char *line, size_t size, uint64_t number,
                          thaw_error *err);

/* Turns a whole file's bytes into UTF-8, with no byte order mark and no NUL. */
thaw_status text_decode(buffer *text, text_encoding encoding, thaw_error *err);

/* Reads a file so, into `into`, which the caller frees whatever the outcome. Errors name it. */
thaw_status text_read_all(buffer *into, const char *path, size_t limit, text_encoding encoding,
                          thaw_error *err);

#endif
