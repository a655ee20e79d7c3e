/* A request and its reply, as a route sees them.
 *
 * Each request has a thread to itself, so a route may wait. Whatever a function that takes the
 * request hands out belongs to the request, and lasts until the route returns. One that returns
 * false or NULL has already made the reply an error, so the route just returns false. */
#ifndef THAW_SERVER_REQUEST_H
#define THAW_SERVER_REQUEST_H

#include <json.h>
#include <stdio.h>

#include "server.h"

typedef struct request request;

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_WRONG_ENCODING = 415,
    HTTP_TOO_MANY = 429,
    HTTP_CLIENT_LEFT = 499, /* Seen only in the log and the metrics. */
    HTTP_INTERNAL = 500,
    HTTP_UNAVAILABLE = 503,
    HTTP_TIMEOUT = 504
};

/* The body of a POST: always an object, within the limit on nesting, with strings of valid UTF-8.
 * NaN and Infinity are doubles, and so is a whole number that does not fit in 64 bits. */
json_object *request_body(const request *r);

/* A header's value, or NULL. */
const char *request_header(const request *r, const char *name);

/* Holds `count` texts, instances or examples to the limit on rows, and notes it for the log. */
bool request_admit_rows(request *r, size_t count);

/* `count` zeroed items, counted against the limit on buffered bytes. */
void *request_alloc(request *r, size_t count, size_t item_size);

/* Counts against that limit memory that the route allocates some other way, such as a tensor's. */
bool request_reserve(request *r, size_t bytes);

/* Has `release(thing)` called when the route has returned, or at once if this fails. */
bool request_own(request *r, void *thing, void (*release)(void *thing));

/* Starts a reply of 200, and gives the stream to write its body to. A failed write is noticed when
 * the route returns. `content_type` is not copied. */
FILE *reply_start(request *r, const char *content_type);
FILE *reply_start_json(request *r);

/* Adds a header, to an error too. Both strings are copied. */
void reply_header(request *r, const char *name, const char *value);

/* Makes the reply an error, in place of anything written so far, and returns false. The message
 * goes to the client alone and never to the log, so it may quote the request. */
bool reply_error(request *r, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for an error of the library: 400 if the request is to blame, otherwise 500 or above. */
bool reply_failure(request *r, const thaw_error *err);
bool reply_out_of_memory(request *r);

#endif
