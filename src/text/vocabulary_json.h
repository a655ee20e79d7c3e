/* The vocabulary inside a tokenizer.json. It is nearly all of the file, and as a json-c tree it
 * takes ten times as long to load, so it is read where it lies and json-c gets the rest. */
#ifndef THAW_TEXT_VOCABULARY_JSON_H
#define THAW_TEXT_VOCABULARY_JSON_H

#include "base/json.h"
#include "text/vocabulary.h"

/* What lies between the braces of model.vocab. `start` is NULL if there is no such object. */
typedef struct vocabulary_json {
    const char *start, *end;
    size_t members;
} vocabulary_json;

/* Parses a tokenizer.json as if its vocabulary were empty, and says where that is. */
thaw_status parse_around_vocabulary(json_object **root, vocabulary_json *vocab, const char *json,
                                    size_t size, thaw_error *err);

thaw_status vocabulary_from_json(vocabulary *v, arena *memory, const vocabulary_json *vocab,
                                 thaw_error *err);

#endif
