/* The functions of a GraphDef. Most serve only training, so each is read when it is first called.
 */
#ifndef THAW_FORMATS_TENSORFLOW_LIBRARY_H
#define THAW_FORMATS_TENSORFLOW_LIBRARY_H

#include "formats/tensorflow/regions.h"

typedef struct tf_function {
    const char *name;
    proto_cursor message; /* The FunctionDef. */
    bool is_read, is_usable, is_running;
    tf_node_list list;
    tf_regions regions;
} tf_function;

/* Set `memory.meter`; the rest starts as zeros. */
typedef struct tf_library {
    arena memory;
    VEC(tf_function) functions;
    name_table by_name;
} tf_library;

/* Reads only the functions' names. */
thaw_status tf_library_index(tf_library *library, proto_cursor graph_def, thaw_error *err);

/* NULL if there is none of that name. */
tf_function *tf_library_find(const tf_library *library, const char *name);

/* Fills in `list` and `regions`, unless that has been done. */
thaw_status tf_function_read(tf_function *f, thaw_error *err);

void tf_library_free(tf_library *library);

#endif
