/* What the server answers. A route is a function, and a row of the table in routes.c. */
#ifndef THAW_SERVER_ROUTES_H
#define THAW_SERVER_ROUTES_H

#include "request.h"

typedef struct route {
    const char *method; /* "GET", which takes HEAD too, or "POST", whose body is a JSON object. */
    const char *path;   /* In it, "{model}" stands for NAME or NAME/versions/N. */
    const char *name;   /* Its label in the metrics. */

    /* Makes the reply, and returns false if that is an error. */
    bool (*answer)(request *r);

    bool needs_no_key;

    /* Writes the body of any error on this route. NULL writes {"error": MESSAGE}. */
    void (*write_error)(FILE *to, int code, const char *message);
} route;

/* Ends with a row of zeros. */
extern const route routes[];

#endif
