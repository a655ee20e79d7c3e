#include "formats/tensorflow/text_lexer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "base/checked.h"
#include "base/utf8.h"

void pbtxt_fail(pbtxt_lexer *lex, const char *format, ...) {
    if (lex->status != THAW_OK)
        return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    lex->status =
        FAIL(lex->err, THAW_ERROR_MODEL, "%s, line %zu: %s", lex->file->path, lex->line, cause);
    lex->token = PBTXT_END;
}

void pbtxt_fail_expecting(pbtxt_lexer *lex, const char *wanted) {
    if (lex->token == PBTXT_END)
        pbtxt_fail(lex, "the file ends where %s should be; it may have been cut short", wanted);
    else if (lex->token == PBTXT_WORD)
        pbtxt_fail(lex, "expected %s, but found %.60s", wanted, lex->word);
    else if (lex->token == PBTXT_QUOTE)
        pbtxt_fail(lex, "expected %s, but found a string", wanted);
    else if (lex->token > ' ' && lex->token <= '~')
        pbtxt_fail(lex, "expected %s, but found '%c'", wanted, lex->token);
    else
        pbtxt_fail(lex, "expected %s, but found the byte 0x%02x", wanted, (unsigned)lex->token);
}

/* The next byte, or PBTXT_END. */
static int peek(pbtxt_lexer *lex) {
    if (lex->at == lex->size && lex->status == THAW_OK) {
        lex->at = 0;
        lex->size = size_min(lex->file->size - lex->offset, sizeof lex->window);
        lex->status = file_read(lex->file, lex->offset, lex->window, lex->size, lex->err);
        lex->offset += lex->size;
    }
    return lex->at < lex->size && lex->status == THAW_OK ? lex->window[lex->at] : PBTXT_END;
}

static int take(pbtxt_lexer *lex) {
    int c = peek(lex);
    lex->at += c != PBTXT_END;
    return c;
}

static void skip_space(pbtxt_lexer *lex) {
    bool in_comment = false;
    for (int c; (c = peek(lex)) != PBTXT_END; take(lex)) {
        in_comment = c == '#' || (in_comment && c != '\n');
        if (!in_comment && c != ' ' && (c < '\t' || c > '\r'))
            return;
        lex->line += c == '\n';
    }
}

/* Of a digit in any base up to 36; more than that for anything else. */
static unsigned digit_value(int c) {
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z' ? (unsigned)((c | 0x20) - 'a' + 10) : 99;
}

static bool is_in_word(int c) {
    return digit_value(c) < 36 || c == '_' || c == '.' || c == '+' || c == '-';
}

static void read_word(pbtxt_lexer *lex) {
    size_t size = 0;
    for (; size < sizeof lex->word - 1 && is_in_word(peek(lex)); size++) {
        lex->word[size] = (char)take(lex);
        if (size == 0 && lex->word[0] == '-')
            skip_space(lex);
    }
    lex->word[size] = '\0';
    lex->token = lex->status == THAW_OK ? PBTXT_WORD : PBTXT_END;
    if (is_in_word(peek(lex)))
        pbtxt_fail(lex, "a name or number is too long");
}

void pbtxt_advance(pbtxt_lexer *lex) {
    skip_space(lex);
    int c = peek(lex);
    if (is_in_word(c))
        read_word(lex);
    else
        lex->token = c == '"' || c == '\'' ? PBTXT_QUOTE : take(lex);
}

void pbtxt_start(pbtxt_lexer *lex, const file *f, thaw_error *err) {
    *lex = (pbtxt_lexer){.file = f, .err = err, .line = 1};
    if (peek(lex) != PBTXT_END)
        lex->at = utf8_bom_size((const char *)lex->window, lex->size);
    pbtxt_advance(lex);
}

bool pbtxt_accept(pbtxt_lexer *lex, int mark) {
    if (lex->token != mark)
        return false;
    pbtxt_advance(lex);
    return true;
}

/* A number of `least` to `most` digits; -1 if there are fewer. */
static int64_t read_digits(pbtxt_lexer *lex, unsigned base, int least, int most) {
    int64_t number = 0;
    int count = 0;
    for (; count < most && digit_value(peek(lex)) < base; count++)
        number = number * base + digit_value(take(lex));
    return count >= least ? number : -1;
}

/* After a backslash. Returns how many bytes the escape stands for: 0 if it is none. */
static size_t read_escape(uint8_t out[4], pbtxt_lexer *lex) {
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    int c = digit_value(peek(lex)) < 8 ? '0' : take(lex);
    int64_t number = -1;
    if (c == 'u' || c == 'U') {
        number = read_digits(lex, 16, c == 'u' ? 4 : 8, c == 'u' ? 4 : 8);
        bool valid = number <= INT32_MAX && utf8proc_codepoint_valid((int32_t)number);
        return valid ? (size_t)utf8proc_encode_char((int32_t)number, out) : 0;
    }
    const char *letter = c > 0 ? strchr(letters, c) : NULL;
    if (letter)
        number = (uint8_t)meanings[letter - letters];
    else if (c == '0')
        number = read_digits(lex, 8, 1, 3);
    else if (c == 'x' || c == 'X')
        number = read_digits(lex, 16, 1, 2);
    out[0] = (uint8_t)number;
    return number >= 0 && number <= UINT8_MAX;
}

void pbtxt_take_string(pbtxt_lexer *lex, buffer *into) {
    for (int quote = take(lex), c; (c = take(lex)) != quote && lex->status == THAW_OK;) {
        uint8_t bytes[4] = {(uint8_t)c};
        size_t size = c == '\\' ? read_escape(bytes, lex) : 1;
        if (c == '\n' || peek(lex) == PBTXT_END)
            pbtxt_fail(lex, "a string is not closed; the file may have been cut short");
        else if (size == 0)
            pbtxt_fail(lex, "a string has a \\ that starts no escape");
        else if (into)
            buffer_append(into, bytes, size);
    }
    pbtxt_advance(lex);
}
