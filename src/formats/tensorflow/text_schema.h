/* The names, numbers and types of the fields of TensorFlow's messages, for the text format. */
#ifndef THAW_FORMATS_TENSORFLOW_TEXT_SCHEMA_H
#define THAW_FORMATS_TENSORFLOW_TEXT_SCHEMA_H

#include <stdint.h>

typedef enum pbtxt_type {
    PBTXT_MESSAGE,
    PBTXT_BYTES,
    PBTXT_INT,
    PBTXT_BOOL,
    PBTXT_FLOAT,
    PBTXT_DOUBLE,
    PBTXT_ENUM
} pbtxt_type;

/* A message is an array of these, and so is an enum. One without a name ends it. */
typedef struct pbtxt_field {
    const char *name;
    uint32_t number;
    pbtxt_type type;
    const struct pbtxt_field *members; /* Of a message or an enum. */
} pbtxt_field;

extern const pbtxt_field pbtxt_graph_def[], pbtxt_meta_graph[], pbtxt_saved_model[];

/* google.protobuf.Any, and by their full names the messages that one may hold. */
extern const pbtxt_field pbtxt_any[], pbtxt_any_types[];
enum { ANY_TYPE_URL = 1, ANY_VALUE };

/* NULL if there is no such member, or if `members` is NULL. */
const pbtxt_field *pbtxt_find(const pbtxt_field *members, const char *name);

#endif
