#include "data/label_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/json.h"
#include "base/utf8.h"

/* Longer whole numbers are codes, and a double could not tell them all apart. */
enum { MAX_WHOLE_DIGITS = 15, MAX_NUMBER_SIZE = 40, MAX_EXPONENT_DIGITS = 3 };

static bool starts_with(byte_string text, const char *start) {
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static byte_string after(byte_string text, size_t size) {
    return (byte_string){text.data + size, text.size - size};
}

static byte_string trimmed(byte_string text) {
    /* The last three: a no-break space, a zero-width one, and a byte order mark. */
    static const char *const spaces[] = {" ",        "\t",           "\r",          "\n",
                                         "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"};
    for (size_t before = SIZE_MAX; text.size < before;) {
        before = text.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            size_t size = strlen(spaces[i]);
            if (starts_with(text, spaces[i]))
                text = after(text, size);
            if (text.size >= size && starts_with(after(text, text.size - size), spaces[i]))
                text.size -= size;
        }
    }
    return text;
}

static bool take(byte_string *text, const char *start) {
    bool found = starts_with(*text, start);
    if (found)
        *text = after(*text, strlen(start));
    return found;
}

/* Returns -1 after a hyphen or a minus sign. */
static int take_sign(byte_string *text) {
    if (take(text, "-") || take(text, "\xe2\x88\x92"))
        return -1;
    take(text, "+");
    return 1;
}

static size_t take_digits(char *out, byte_string *text) {
    size_t count = 0;
    for (; count < text->size && text->data[count] >= '0' && text->data[count] <= '9'; count++)
        out[count] = text->data[count];
    out[count] = '\0';
    *text = after(*text, count);
    return count;
}

/* strtod() is given digits and an exponent alone, since its decimal point is the locale's. */
double label_number(byte_string text) {
    char digits[2 * MAX_NUMBER_SIZE], power[MAX_NUMBER_SIZE + 1];
    if (text.size > MAX_NUMBER_SIZE)
        return NAN;
    int sign = take_sign(&text);
    size_t whole = take_digits(digits, &text);
    size_t fraction = take(&text, ".") ? take_digits(digits + whole, &text) : 0;
    long exponent = 0;
    if (take(&text, "e") || take(&text, "E")) {
        int power_sign = take_sign(&text);
        size_t count = take_digits(power, &text);
        if (count == 0 || count > MAX_EXPONENT_DIGITS)
            return NAN;
        exponent = power_sign * strtol(power, NULL, 10);
    }
    if (text.size > 0 || whole + fraction == 0 || whole > MAX_WHOLE_DIGITS)
        return NAN;
    snprintf(digits + whole + fraction, MAX_NUMBER_SIZE, "e%ld", exponent - (long)fraction);
    double number = sign * strtod(digits, NULL);
    return isfinite(number) ? number : NAN;
}

static bool is_among(byte_string text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text.size == strlen(words[i]) && ascii_ncasecmp(text.data, words[i], text.size) == 0)
            return true;
    return false;
}

thaw_status label_check(byte_string text, thaw_error *err) {
    static const char *const faults[] = {"#N/A",   "#VALUE!", "#DIV/0!", "#REF!",
                                         "#NAME?", "#NUM!",   "#NULL!"};
    text = trimmed(text);
    if (text.size == 0)
        return FAIL(err, THAW_ERROR_DATA, "the label is empty; fill it in, or take the row out");
    if (utf8_valid_size(text.data, text.size) < text.size || memchr(text.data, '\0', text.size))
        return FAIL(err, THAW_ERROR_DATA, "the label is not UTF-8 text");
    if (memchr(text.data, '\n', text.size))
        return FAIL(err, THAW_ERROR_DATA, "the label holds a line break; is a quote left open?");
    if (is_among(text, faults, COUNT_OF(faults)))
        return FAIL(err, THAW_ERROR_DATA,
                    "the label is %.*s, a spreadsheet's error; fill it in, or take the row out",
                    (int)text.size, text.data);
    return THAW_OK;
}

static thaw_status intern(int32_t *index, label_set *set, byte_string name, double number,
                          uint64_t place, thaw_error *err) {
    size_t found = name_table_get(&set->places, name.data, name.size);
    if (found == NAME_ABSENT) {
        found = set->list.count;
        const char *copy = arena_copy(&set->names, name.data, name.size);
        if (!copy || found == INT32_MAX || !VEC_RESERVE(&set->list, found + 1) ||
            !name_table_put(&set->places, copy, name.size, found))
            return FAIL_MEMORY(err);
        set->list.items[set->list.count++] = (seen_label){copy, number, place};
    }
    *index = (int32_t)found;
    return THAW_OK;
}

/* A Mac may write an accent as a character of its own, and the name looks no different. */
static thaw_status intern_name(int32_t *index, label_set *set, byte_string name, uint64_t place,
                               thaw_error *err) {
    if (utf8_count(name.data, name.size) == name.size)
        return intern(index, set, name, NAN, place, err);
    uint8_t *composed;
    utf8proc_ssize_t size = utf8proc_map((const uint8_t *)name.data, (utf8proc_ssize_t)name.size,
                                         &composed, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    if (size < 0)
        return FAIL_MEMORY(err);
    thaw_status status =
        intern(index, set, (byte_string){(char *)composed, (size_t)size}, NAN, place, err);
    free(composed);
    return status;
}

thaw_status label_set_add(int32_t *index, label_set *set, byte_string text, uint64_t place,
                          thaw_error *err) {
    text = trimmed(text);
    double number = label_number(text);
    if (isnan(number))
        return intern_name(index, set, text, place, err);
    buffer name = {0};
    if (is_whole(number) && fabs(number) < 1e15)
        buffer_printf(&name, "%lld", (long long)number);
    else
        json_put_double(&name, number);
    thaw_status status =
        name.failed ? FAIL_MEMORY(err)
                    : intern(index, set, (byte_string){name.data, name.size}, number, place, err);
    buffer_free(&name);
    return status;
}

const seen_label *label_set_find_gap(const label_set *set) {
    static const char *const gaps[] = {"nan", "-nan", "inf",  "-inf", "infinity", "-infinity",
                                       "na",  "n/a",  "<na>", "null", "none",     "\\N"};
    const seen_label *first = NULL;
    bool has_numbers = false;
    for (size_t i = 0; i < set->list.count; i++) {
        const seen_label *label = &set->list.items[i];
        if (!isnan(label->number))
            has_numbers = true;
        else if (!is_among((byte_string){label->name, strlen(label->name)}, gaps, COUNT_OF(gaps)))
            return NULL;
        else if (!first)
            first = label;
    }
    return has_numbers ? first : NULL;
}

void label_set_free(label_set *set) {
    free(set->list.items);
    name_table_free(&set->places);
    arena_free(&set->names);
}
