/* Which of a header's columns, or a JSON object's keys, hold what thaw wants. */
#ifndef THAW_DATA_COLUMNS_H
#define THAW_DATA_COLUMNS_H

#include "base/buffer.h"
#include "graph/dtype.h"

typedef enum column_role { COLUMN_TEXT, COLUMN_PAIR, COLUMN_LABEL, COLUMN_ROLES } column_role;

#define NO_COLUMN SIZE_MAX

/* What the user called the columns; NULL to look for the usual names. */
typedef struct column_names {
    const char *of[COLUMN_ROLES];
} column_names;

typedef struct column_places {
    size_t of[COLUMN_ROLES];
} column_places;

/* Names match in any letter case, and whatever their spaces, hyphens and underscores.
 * The text is always found, or it is an error that lists `names`. The label is not looked for. */
thaw_status columns_find(column_places *out, const column_names *wanted, const byte_string *names,
                         size_t count, thaw_error *err);

/* The same for a list of words, which takes the text's place and has no pair. */
thaw_status columns_find_words(column_places *out, const column_names *wanted,
                               const byte_string *names, size_t count, thaw_error *err);

/* The same for the label or the tags. */
thaw_status columns_find_label(size_t *place, const column_names *wanted, const byte_string *names,
                               size_t count, thaw_error *err);

/* The names of the columns that a file's text and label are in. Where each row names its own, one
 * that lacks its label could otherwise be given another column's. A zeroed one is ready. */
typedef struct column_choice {
    buffer text, label;
} column_choice;

/* Notes the first row's choice, and fails for a later one that differs. */
thaw_status column_choice_keep(column_choice *first, const column_places *places,
                               const byte_string *names, thaw_error *err);
void column_choice_free(column_choice *c);

#endif
