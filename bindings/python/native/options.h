/* From a dict of keyword arguments to one of the library's option structs, by a table of its
 * fields. The compiler works out each field's place and type, so the table cannot drift. */
#ifndef THAW_PYTHON_OPTIONS_H
#define THAW_PYTHON_OPTIONS_H

#include <stddef.h>

#include "call.h"

typedef struct field field;
typedef bool field_reader(void *options, const field *f, call *c, PyObject *value);

/* A table ends with a field that has no name. */
struct field {
    const char *name;
    size_t offset;
    field_reader *read;
    bool above_zero;            /* The library would take 0 for its default. */
    bool not_negative;          /* The library would take -1 for its default. */
    size_t count_offset;        /* Of a list. */
    const char *const *choices; /* Names, at the places of their enum's constants. */
    size_t choice_count;
};

static inline void *field_place(void *options, size_t offset) {
    return (char *)options + offset;
}

field_reader read_bool, read_int, read_long, read_unsigned, read_double, read_name, read_path,
    read_names, read_choice;

/* Each of these is about the struct that OPTIONS names at that point. */
#define CUSTOM(member, reader) #member, offsetof(OPTIONS, member), reader
#define PLAIN(member)                                                                              \
    CUSTOM(member, _Generic(((OPTIONS *)0)->member,                                                \
           bool: read_bool,                                                                        \
           int: read_int,                                                                          \
           long: read_long,                                                                        \
           unsigned long: read_unsigned,                                                           \
           double: read_double,                                                                    \
           const char *: read_name))
#define POSITIVE(member) PLAIN(member), .above_zero = true
#define NOT_NEGATIVE(member) PLAIN(member), .not_negative = true
#define PATH(member) CUSTOM(member, read_path)
#define NAMES(member, count) CUSTOM(member, read_names), .count_offset = offsetof(OPTIONS, count)
#define CHOICE(member, names)                                                                      \
    CUSTOM(member, read_choice), .choices = (names), .choice_count = sizeof(names) / sizeof *(names)

/* None leaves a field as it is. A key that the table lacks is a TypeError. */
bool options_from_python(void *options, const field *fields, call *c, PyObject *keywords);

extern const char *const task_names[THAW_TASK_REGRESS + 1];
extern const char *const precision_names[THAW_PRECISION_INT8 + 1];
extern const char *const loss_names[THAW_LOSS_MEAN_ABSOLUTE_ERROR + 1];

#endif
