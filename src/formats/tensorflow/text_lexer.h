/* The tokens of protobuf's text format, read from a file through a small window.
 * The first fault sticks, and from then on the token is PBTXT_END. */
#ifndef THAW_FORMATS_TENSORFLOW_TEXT_LEXER_H
#define THAW_FORMATS_TENSORFLOW_TEXT_LEXER_H

#include "base/file.h"

/* Any other token is a mark, and stands for itself. A word is a name or a number. */
enum { PBTXT_END = -1, PBTXT_WORD = -2, PBTXT_QUOTE = -3 };

typedef struct pbtxt_lexer {
    const file *file;
    thaw_status status;
    thaw_error *err;
    size_t line;
    int token;
    char word[400]; /* Room for any double, written out in full. */

    uint64_t offset; /* Of the end of the window. */
    size_t at, size;
    uint8_t window[8192];
} pbtxt_lexer;

/* Reads the first token. */
void pbtxt_start(pbtxt_lexer *lex, const file *f, thaw_error *err);

/* Moves to the next token. Not for PBTXT_QUOTE. */
void pbtxt_advance(pbtxt_lexer *lex);

/* Moves on if the token is that mark. */
bool pbtxt_accept(pbtxt_lexer *lex, int mark);

/* At PBTXT_QUOTE: appends the string's bytes to `into`, which may be NULL, and moves on. */
void pbtxt_take_string(pbtxt_lexer *lex, buffer *into);

/* Records a fault at the current line. */
void pbtxt_fail(pbtxt_lexer *lex, const char *format, ...) PRINTF_LIKE(2, 3);

/* The fault that the token is not `wanted`. */
void pbtxt_fail_expecting(pbtxt_lexer *lex, const char *wanted);

#endif
