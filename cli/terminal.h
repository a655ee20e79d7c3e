/* Printing. All that comes from a user or a model goes through here, so that none of it can move
 * the cursor, set a title or forge a line. */
#ifndef THAW_CLI_TERMINAL_H
#define THAW_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Write control characters, and bytes that are not UTF-8, as escapes such as \t and \x1b. */
void put_bytes(FILE *to, const char *text, size_t size);
void put_text(FILE *to, const char *text);

/* The columns that put_text() takes on a terminal. */
size_t text_width(const char *text);

/* A line of JSON on standard output, with the controls that JSON allows escaped too. */
void put_json(const char *json);

/* "thaw: ..." on standard error. Any further lines of it are indented. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Draws a line on standard error that the next one, or the next message, replaces. */
void status_show(const char *before, const char *name);
void status_clear(void);

bool is_terminal(FILE *stream);

/* Whether standard output is a terminal, and the user has not turned colour off. */
bool wants_colour(void);

/* "437.9 MB". Use as `size_text(n).text`. */
typedef struct size_string {
    char text[32];
} size_string;
size_string size_text(uint64_t bytes);

/* "[######          ]  37%". */
typedef struct bar_string {
    char text[32];
} bar_string;
bar_string bar_text(uint64_t done, uint64_t total);

#endif
