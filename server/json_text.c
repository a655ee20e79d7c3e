#include "json_text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

void json_write_string(FILE *to, const char *bytes, size_t size) {
    size_t written = 0;
    fputc('"', to);
    for (size_t at = 0, length; at < size; at += length) {
        int32_t point;
        ssize_t found = utf8proc_iterate((const uint8_t *)bytes + at, (ssize_t)(size - at), &point);
        length = found > 0 ? (size_t)found : 1;
        if (found > 0 && point >= ' ' && point != '"' && point != '\\')
            continue;
        fwrite(bytes + written, 1, at - written, to);
        written = at + length;
        if (found > 0 && point >= ' ')
            fprintf(to, "\\%c", point);
        else
            fprintf(to, "\\u%04x", found > 0 ? point : 0xfffd);
    }
    fwrite(bytes + written, 1, size - written, to);
    fputc('"', to);
}

void json_write_text(FILE *to, const char *text) {
    json_write_string(to, text, strlen(text));
}

void json_write_float(FILE *to, float number) {
    if (!isfinite(number)) {
        fputs(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity", to);
        return;
    }
    char text[32];
    for (int digits = FLT_DECIMAL_DIG - 2; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)number);
        if (strtof(text, NULL) == number)
            break;
    }
    fputs(text, to);
    if (!strpbrk(text, ".e"))
        fputs(".0", to);
}
