/* Which of a header's columns, or a JSON object's keys, hold what thaw wants. */
#ifndef THAW_DATA_COLUMNS_H
#define THAW_DATA_COLUMNS_H

#include "base/error.h"
#include "graph/dtype.h"

typedef enum column_role { COLUMN_TEXT, COLUMN_PAIR, COLUMN_ROLES } column_role;

#define NO_COLUMN SIZE_MAX

/* What the user called the columns; NULL to look for the usual names. */
typedef struct column_names {
    const char *of[COLUMN_ROLES];
} column_names;

typedef struct column_places {
    size_t of[COLUMN_ROLES];
} column_places;

/* Names match in any letter case, and whatever their spaces, hyphens and underscores.
 * The text is always found, or it is an error that lists `names`. */
thaw_status columns_find(column_places *out, const column_names *wanted, const byte_string *names,
                         size_t count, thaw_error *err);

#endif
