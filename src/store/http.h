/* Single HTTP requests through the system's libcurl, which is loaded on first use: it brings dozens
 * of libraries that a local model should not wait for. Redirects are left to the caller. */
#ifndef THAW_STORE_HTTP_H
#define THAW_STORE_HTTP_H

#include "base/error.h"

/* Keeps connections open between requests. For one thread at a time. */
typedef struct http_client http_client;

typedef struct http_request {
    const char *url;
    const char *token; /* For the Authorization header, or NULL. */
    int idle_seconds;  /* How long the server may stay silent. */
    uint64_t first_byte;

    /* Each line of the head, with any byte that is not printable ASCII made '?'. */
    void (*header)(void *context, const char *name, const char *value);

    /* The body of a successful answer, in pieces. Without this, the request is a HEAD. */
    thaw_status (*body)(void *context, int code, const void *data, size_t size, thaw_error *err);

    /* Called now and then, even while nothing arrives. Returns false to cancel. */
    bool (*go_on)(void *context);
    void *context;
} http_request;

typedef struct http_answer {
    int code;
    const char *redirect; /* An absolute URL, or NULL. Valid until the client's next request. */
    bool transient;       /* After a failure: whether the network was at fault. */
} http_answer;

thaw_status http_open(http_client **out, thaw_error *err);
void http_close(http_client *client);

/* Any answer is THAW_OK, whatever its code. */
thaw_status http_send(http_answer *out, http_client *client, const http_request *request,
                      thaw_error *err);

#endif
