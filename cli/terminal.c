#include "terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

static bool status_shown;

/* Controls, the other line breaks, and the marks that make a line read in another order. */
static bool is_control(int32_t point) {
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* `point` is negative for a byte that starts no character. */
static void put_escape(FILE *to, int32_t point, unsigned char byte, bool json) {
    if (point == '\t' || point == '\n' || point == '\r')
        fputs(point == '\t' ? "\\t" : point == '\n' ? "\\n" : "\\r", to);
    else if (point < 0x80 && !json)
        fprintf(to, "\\x%02x", byte);
    else
        fprintf(to, "\\u%04x", point < 0 ? 0xfffd : point);
}

static void put_escaped(FILE *to, const char *text, size_t size, bool json) {
    const uint8_t *bytes = (const uint8_t *)text;
    size_t written = 0;
    for (size_t at = 0, length; at < size; at += length) {
        length = 1;
        if (bytes[at] >= ' ' && bytes[at] <= '~')
            continue;
        int32_t point;
        ssize_t found = utf8proc_iterate(bytes + at, (ssize_t)(size - at), &point);
        length = found > 0 ? (size_t)found : 1;
        if (found > 0 && !is_control(point))
            continue;
        fwrite(text + written, 1, at - written, to);
        put_escape(to, found > 0 ? point : -1, bytes[at], json);
        written = at + length;
    }
    fwrite(text + written, 1, size - written, to);
}

void put_bytes(FILE *to, const char *text, size_t size) {
    put_escaped(to, text, size, false);
}

void put_text(FILE *to, const char *text) {
    put_bytes(to, text, strlen(text));
}

size_t text_width(const char *text) {
    size_t width = 0;
    for (ssize_t length; *text; text += length > 0 ? length : 1) {
        int32_t point;
        length = utf8proc_iterate((const uint8_t *)text, -1, &point);
        if (length > 0 && !is_control(point))
            width += (size_t)utf8proc_charwidth(point);
        else if (*text == '\t' || *text == '\n' || *text == '\r')
            width += strlen("\\t");
        else
            width += length > 1 ? strlen("\\u2028") : strlen("\\x1b");
    }
    return width;
}

void put_json(const char *json) {
    put_escaped(stdout, json, strlen(json), true);
    putchar('\n');
}

void say(const char *format, ...) {
    char message[8192];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    status_clear();
    fputs("thaw: ", stderr);
    const char *line = message;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        put_bytes(stderr, line, (size_t)(end - line));
        fputs("\n      ", stderr);
    }
    put_text(stderr, line);
    fputc('\n', stderr);
}

void status_show(const char *before, const char *name) {
    /* Wrapping is off meanwhile, since a line that wrapped could not be drawn over. */
    fprintf(stderr, "\r\033[K\033[?7l%s", before);
    put_text(stderr, name);
    fputs("\033[?7h", stderr);
    fflush(stderr);
    status_shown = true;
}

void status_clear(void) {
    if (!status_shown)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    status_shown = false;
}

bool is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *kind = getenv("TERM");
    return is_terminal(stdout) && !(refusal && *refusal) && !(kind && strcmp(kind, "dumb") == 0);
}

size_string size_text(uint64_t bytes) {
    size_string out;
    if (bytes < 1000)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " B", bytes);
    else if (bytes < 1000000)
        snprintf(out.text, sizeof out.text, "%.1f kB", (double)bytes / 1e3);
    else
        snprintf(out.text, sizeof out.text, "%.1f MB", (double)bytes / 1e6);
    return out;
}

bar_string bar_text(uint64_t done, uint64_t total) {
    enum { WIDTH = 16 };
    char bar[WIDTH + 1] = "";
    double share = done < total ? (double)done / (double)total : 1;
    memset(bar, '#', (size_t)(share * WIDTH));
    bar_string out;
    snprintf(out.text, sizeof out.text, "[%-*s] %3d%%", WIDTH, bar, (int)(share * 100));
    return out;
}
