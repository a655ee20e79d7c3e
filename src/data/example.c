#include "data/example.h"

#include <string.h>

#include "base/checked.h"

enum { EXAMPLE_FEATURES = 1, FEATURES_ENTRY = 1, ENTRY_KEY = 1, ENTRY_VALUE = 2, LIST_VALUE = 1 };

/* By their field in a Feature. */
static const struct {
    thaw_dtype dtype;
    proto_wire wire;
} lists[] = {[1] = {THAW_STRING, WIRE_BYTES},
             [2] = {THAW_FLOAT32, WIRE_FIXED32},
             [3] = {THAW_INT64, WIRE_VARINT}};

bool example_next_feature(example_reader *reader, example_feature *out) {
    proto_field field;
    /* Examples that were joined end to end are one example. */
    while (!proto_next_of(&reader->features, FEATURES_ENTRY, &field)) {
        if (!proto_next_of(&reader->example, EXAMPLE_FEATURES, &field))
            return false;
        reader->features = field.bytes;
    }
    *out = (example_feature){.name = proto_get(field.bytes, ENTRY_KEY).bytes};
    for (proto_cursor feature = proto_get(field.bytes, ENTRY_VALUE).bytes;
         proto_next(&feature, &field);) {
        if (field.number >= COUNT_OF(lists))
            continue;
        out->dtype = lists[field.number].dtype;
        out->values = (proto_numbers){field.bytes, LIST_VALUE, lists[field.number].wire};
    }
    return true;
}

example_feature example_find_feature(proto_cursor example, const char *name) {
    example_reader reader = {example};
    example_feature found = {0};
    for (example_feature next; example_next_feature(&reader, &next);)
        if (proto_equals(next.name, name))
            found = next;
    return found;
}

size_t example_count_values(example_feature feature) {
    size_t count = 0;
    for (byte_string largest; example_next_value(&feature, &largest);)
        count++;
    return count;
}

bool example_next_value(example_feature *feature, void *out) {
    if (feature->dtype != THAW_STRING) {
        uint64_t bits;
        if (!proto_next_number(&feature->values, &bits))
            return false;
        memcpy(out, &bits, dtype_size(feature->dtype));
        return true;
    }
    proto_field field;
    if (!proto_next_of(&feature->values.message, LIST_VALUE, &field))
        return false;
    const char *example = (const char *)feature->values.message.source->window;
    *(byte_string *)out = (byte_string){example + field.bytes.at, proto_size(field.bytes)};
    return true;
}
