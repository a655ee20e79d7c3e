#include "formats/tensorflow/library.h"

#include <stdlib.h>
#include <string.h>

enum { GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1, FUNCTION_SIGNATURE = 1, SIGNATURE_NAME = 1 };

/* The first of that number: looking for a later one would read the whole function. */
static proto_cursor first_field(proto_cursor message, uint32_t number) {
    proto_field field;
    return proto_next_of(&message, number, &field) ? field.bytes : (proto_cursor){message.source};
}

static bool add_function(tf_library *library, proto_cursor message) {
    proto_cursor name = first_field(first_field(message, FUNCTION_SIGNATURE), SIGNATURE_NAME);
    tf_function f = {.name = proto_text(name, &library->memory),
                     .message = message,
                     .list = {.memory = {.meter = library->memory.meter}}};
    return VEC_PUSH(&library->functions, f) &&
           name_table_put(&library->by_name, f.name, strlen(f.name), library->functions.count - 1);
}

thaw_status tf_library_index(tf_library *library, proto_cursor graph_def, thaw_error *err) {
    for (proto_field part; proto_next_of(&graph_def, GRAPH_LIBRARY, &part);)
        for (proto_field function; proto_next_of(&part.bytes, LIBRARY_FUNCTION, &function);)
            if (!add_function(library, function.bytes))
                return FAIL_MEMORY(err);
    return graph_def.source ? graph_def.source->status : THAW_OK;
}

tf_function *tf_library_find(const tf_library *library, const char *name) {
    size_t index = name_table_get(&library->by_name, name, strlen(name));
    return index == NAME_ABSENT ? NULL : &library->functions.items[index];
}

thaw_status tf_function_read(tf_function *f, thaw_error *err) {
    if (f->is_read)
        return f->is_usable ? THAW_OK
                            : FAIL(err, THAW_ERROR_MODEL, "function \"%s\" is damaged", f->name);
    f->is_read = true;
    TRY(tf_node_list_read_function(&f->list, f->message, err));
    TRY(tf_regions_find(&f->regions, &f->list, NULL, err));
    f->is_usable = true;
    return THAW_OK;
}

void tf_library_free(tf_library *library) {
    for (size_t i = 0; i < library->functions.count; i++) {
        tf_node_list_free(&library->functions.items[i].list);
        tf_regions_free(&library->functions.items[i].regions);
    }
    free(library->functions.items);
    name_table_free(&library->by_name);
    arena_free(&library->memory);
}
