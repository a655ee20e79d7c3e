/* The distinct labels of some examples. Spaces around a label do not count, and a number is one
 * label however it is spelled. A zeroed set is empty. */
#ifndef THAW_DATA_LABEL_SET_H
#define THAW_DATA_LABEL_SET_H

#include <math.h>

#include "base/arena.h"
#include "base/name_table.h"
#include "base/vec.h"
#include "graph/dtype.h"

typedef struct seen_label {
    const char *name; /* Of a number, its shortest spelling. */
    double number;    /* NaN unless it is one. */
    uint64_t place;   /* The line, record or example that first has it. */
} seen_label;

typedef struct label_set {
    VEC(seen_label) list; /* In the order of their first places. */
    name_table places;
    arena names;
} label_set;

/* The decimal number that all of `text` spells, whatever the locale; or NaN. */
double label_number(byte_string text);

static inline bool is_whole(double number) {
    return number == floor(number);
}

/* Fails for what cannot be a label: nothing, several lines, or a spreadsheet's error. */
thaw_status label_check(byte_string text, thaw_error *err);

/* Gives the index of a label that has passed that check, adding it if it is new. */
thaw_status label_set_add(int32_t *index, label_set *set, byte_string text, uint64_t place,
                          thaw_error *err);

/* Where the labels are numbers but for "NaN", "null" and the like, the first of those; or NULL. */
const seen_label *label_set_find_gap(const label_set *set);

void label_set_free(label_set *set);

#endif
