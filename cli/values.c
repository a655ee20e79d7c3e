#include "values.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "heap.h"

void word_list_add(word_list *list, const char *word) {
    if ((list->count & (list->count - 1)) == 0) /* Full at each power of two. */
        list->items = resize(list->items, list->count ? 2 * list->count : 1, sizeof *list->items);
    list->items[list->count++] = word;
}

static bool parse_text(void *field, const char *value, const char *form) {
    (void)form;
    *(const char **)field = value;
    return true;
}

static bool parse_name(void *field, const char *value, const char *form) {
    return *value && parse_text(field, value, form);
}

static bool parse_names(void *field, const char *value, const char *form) {
    (void)form;
    word_list_add(field, value);
    return *value;
}

static bool is_assignment(const char *value) {
    const char *sign = strchr(value, '=');
    return sign && sign > value && sign[1];
}

static bool parse_assignments(void *field, const char *value, const char *form) {
    return is_assignment(value) && parse_names(field, value, form);
}

static int find_choice(const char *value, size_t size, const char *form) {
    for (int place = 1;; place++) {
        size_t length = strcspn(form, "|=");
        if (length == size && strncasecmp(form, value, size) == 0)
            return place;
        if (form[length] != '|')
            return 0;
        form += length + 1;
    }
}

static bool parse_choice(void *field, const char *value, const char *form) {
    *(int *)field = find_choice(value, strlen(value), form);
    return *(int *)field > 0;
}

static bool parse_role(void *field, const char *value, const char *form) {
    const char **roles = field;
    size_t size = strcspn(value, "=");
    int place = find_choice(value, size, form);
    if (!is_assignment(value) || place == 0 || roles[place - 1])
        return false;
    roles[place - 1] = value + size + 1;
    return true;
}

static bool parse_encoding(void *field, const char *value, const char *form) {
    const char **encodings = field;
    if (strchr(value, '='))
        return parse_role(field, value, "data|vocab|labels");
    return !encodings[FILE_DATA] && parse_name(&encodings[FILE_DATA], value, form);
}

static bool parse_loss(void *field, const char *value, const char *form) {
    (void)form;
    return parse_choice(field, value,
                        "sparse_categorical_crossentropy|categorical_crossentropy|"
                        "binary_crossentropy|mean_squared_error|mean_absolute_error");
}

static bool parse_whole(void *field, const char *value, const char *form) {
    (void)form;
    char *end;
    errno = 0;
    long long number = strtoll(value, &end, 10);
    *(uint64_t *)field = (uint64_t)number;
    return end > value && !*end && errno == 0 && number >= 0;
}

static bool parse_count(void *field, const char *value, const char *form) {
    uint64_t count;
    if (!parse_whole(&count, value, form) || count < 1 || count > INT_MAX)
        return false;
    *(int *)field = (int)count;
    return true;
}

static bool parse_amount(void *field, const char *value, const char *form) {
    (void)form;
    char *end;
    double number = strtod(value, &end);
    *(double *)field = number;
    return end > value && !*end && isfinite(number) && number >= 0;
}

static bool parse_positive(void *field, const char *value, const char *form) {
    return parse_amount(field, value, form) && *(double *)field > 0;
}

static bool parse_share(void *field, const char *value, const char *form) {
    return parse_amount(field, value, form) && *(double *)field < 1;
}

/* The bytes in a unit such as "", "B", "M", "MB" or "MiB"; 0 if it is none. */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    bool binary = strcasecmp(unit + 1, "iB") == 0 || strcasecmp(unit + 1, "i") == 0;
    if (!binary && unit[1] && strcasecmp(unit + 1, "B") != 0)
        return 0;
    double bytes = 1;
    for (const char *prefix = prefixes; *prefix; prefix++) {
        bytes *= binary ? 1024 : 1000;
        if (strncasecmp(unit, prefix, 1) == 0)
            return bytes;
    }
    return 0;
}

static bool parse_size(void *field, const char *value, const char *form) {
    (void)form;
    char *end;
    double number = strtod(value, &end);
    double bytes = number * unit_bytes(end + strspn(end, " "));
    if (end != value + strspn(value, "0123456789.") || !(bytes >= 1 && bytes < 0x1p63))
        return false;
    *(uint64_t *)field = (uint64_t)(bytes + 0.5);
    return true;
}

const value_kind value_text = {parse_text};
const value_kind value_name = {parse_name, "a name"};
const value_kind value_names = {parse_names, "a name", .repeats = true};
const value_kind value_assignments = {parse_assignments, .repeats = true};
const value_kind value_choice = {parse_choice};
const value_kind value_role = {parse_role, "ids=NAME, mask=NAME or segments=NAME, each once",
                               .repeats = true};
const value_kind value_encoding = {parse_encoding, "NAME, vocab=NAME or labels=NAME, each once",
                                   .repeats = true};
const value_kind value_count = {parse_count, "a whole number from 1 to 2147483647"};
const value_kind value_whole = {parse_whole, "a whole number, 0 or more"};
const value_kind value_positive = {parse_positive, "a number above 0"};
const value_kind value_amount = {parse_amount, "a number, 0 or more"};
const value_kind value_share = {parse_share, "a number from 0 to below 1, such as 0.1"};
const value_kind value_loss = {parse_loss,
                               "sparse_categorical_crossentropy, categorical_crossentropy, "
                               "binary_crossentropy, mean_squared_error or mean_absolute_error"};
const value_kind value_size = {parse_size, "a size such as 500M, 1.5GB or 512MiB"};
