#include "text/unicode.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/checked.h"
#include "base/utf8.h"

typedef struct case_run {
    int32_t first, last, step, shift;
} case_run;

#include "text/unicode_tables.inc"

enum { CAPITAL_I_WITH_DOT = 0x130, COMBINING_DOT = 0x307 };

unsigned unicode_flags(int32_t point) {
    if (point < 0x80)
        return flag_runs[point] & 0xff;
    uint32_t key = (uint32_t)point << 8 | 0xff;
    const uint32_t *run = flag_runs;
    for (size_t left = COUNT_OF(flag_runs); left > 1; left -= left / 2)
        run += run[left / 2] <= key ? left / 2 : 0;
    return *run & 0xff;
}

unsigned unicode_flags_at(const char *text, size_t size, size_t *length) {
    uint8_t first = (uint8_t)text[0];
    *length = 1;
    return unicode_flags(first < 0x80 ? first : utf8_decode(text, size, length));
}

unsigned unicode_flags_before(const char *text, size_t size, size_t *length) {
    size_t at = size - 1;
    while (at > 0 && (text[at] & 0xc0) == 0x80)
        at--;
    return unicode_flags_at(text + at, size - at, length);
}

static int compare_to_run(const void *key, const void *element) {
    int32_t point = *(const int32_t *)key;
    const case_run *run = element;
    return (point > run->last) - (point < run->first);
}

size_t unicode_lower(int32_t parts[UNICODE_MAX_PARTS], int32_t point) {
    const case_run *run =
        bsearch(&point, case_runs, COUNT_OF(case_runs), sizeof *case_runs, compare_to_run);
    parts[0] = run && (point - run->first) % run->step == 0 ? point + run->shift : point;
    parts[1] = COMBINING_DOT;
    return point == CAPITAL_I_WITH_DOT ? 2 : 1;
}

size_t unicode_decompose(int32_t parts[UNICODE_MAX_PARTS], int32_t point) {
    parts[0] = point;
    if (!(unicode_flags(point) & CHARACTER_DECOMPOSES))
        return 1;
    return (size_t)utf8proc_decompose_char(point, parts, UNICODE_MAX_PARTS, UTF8PROC_DECOMPOSE,
                                           NULL);
}

int unicode_combining_class(int32_t point) {
    return utf8proc_get_property(point)->combining_class;
}

size_t unicode_encode(char bytes[4], int32_t point) {
    return (size_t)utf8proc_encode_char(point, (uint8_t *)bytes);
}

size_t points_before(point_counter *counter, size_t offset) {
    if (offset > counter->bytes)
        counter->points += utf8_count(counter->text + counter->bytes, offset - counter->bytes);
    else if (offset < counter->bytes)
        counter->points -= utf8_count(counter->text + offset, counter->bytes - offset);
    counter->bytes = offset;
    return counter->points;
}
