/* A served model's signatures, as `signature_defs` in its description has them. */
#ifndef THAW_SERVER_TENSORFLOW_SIGNATURE_H
#define THAW_SERVER_TENSORFLOW_SIGNATURE_H

#include "models.h"

typedef struct signature {
    served_version *version;
    const char *name;     /* As clients know it. */
    const char *own_name; /* As the library does: NULL where the format has no signatures. */
    const char *method;
    bool is_default;
    json_object *inputs, *outputs; /* By name: `dtype`, `shape` and `tensor`. */
} signature;

/* Those of the version that the path asks for. */
typedef struct signature_list {
    served_version *version;
    const signature *items;
    size_t count;
} signature_list;

bool signatures_list(signature_list *out, request *r);

/* The one that the path and the body's `signature_name` ask for. */
bool signature_choose(signature *out, request *r);

/* Of one of `inputs` or `outputs`. */
thaw_dtype port_dtype(const json_object *port);

/* Answers 400: `problem`, and then the names of the signature's inputs and outputs. */
bool signature_refuse(request *r, const signature *s, const char *problem);

#endif
