/* The kinds of value that options take. */
#ifndef THAW_CLI_VALUES_H
#define THAW_CLI_VALUES_H

#include "options.h"

typedef struct value_kind {
    /* Stores `value` in `field`, if it is of this kind. `form` is as --help shows it. */
    bool (*parse)(void *field, const char *value, const char *form);
    const char *expected; /* For messages; NULL if the form says it all. */
    bool repeats;
} value_kind;

extern const value_kind value_text;        /* const char * */
extern const value_kind value_name;        /* const char *, not empty */
extern const value_kind value_names;       /* word_list */
extern const value_kind value_assignments; /* word_list, of NAME=VALUE */
extern const value_kind value_choice;      /* int: the place in the form "a|b|c", from 1 */
extern const value_kind value_role;        /* const char *[]: by the choice before "=" */
extern const value_kind value_encoding;    /* const char *[FILE_KINDS] */
extern const value_kind value_count;       /* int, above 0 */
extern const value_kind value_whole;       /* uint64_t, from 0 to INT64_MAX */
extern const value_kind value_positive;    /* double, above 0 */
extern const value_kind value_amount;      /* double, 0 or more */
extern const value_kind value_share;       /* double, from 0 to below 1 */
extern const value_kind value_loss;        /* int: a thaw_loss */
extern const value_kind value_size;        /* uint64_t, in bytes */

void word_list_add(word_list *list, const char *word);

#endif
