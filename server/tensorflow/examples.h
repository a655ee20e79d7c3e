/* The "examples" and "context" of :classify and :regress. */
#ifndef THAW_SERVER_TENSORFLOW_EXAMPLES_H
#define THAW_SERVER_TENSORFLOW_EXAMPLES_H

#include "request.h"

typedef struct example_list {
    const json_object *items; /* One object or more, within the limit on rows. */
    size_t count;
    json_object *context; /* Features that all share, or NULL. An example's own override them. */
} example_list;

bool examples_find(example_list *out, request *r);

/* Adds to `set` a vector of serialized tf.train.Examples. */
bool examples_serialize(thaw_tensors *set, const char *name, request *r, const example_list *list);

/* The features "text" and "text_pair" of each example. */
const thaw_text *examples_texts(request *r, const example_list *list);

#endif
