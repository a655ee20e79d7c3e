/* The HTTP server, as the command sees it. docs/serve.md says what it does. */
#ifndef THAW_SERVER_SERVER_H
#define THAW_SERVER_SERVER_H

#include <thaw/thaw.h>

typedef struct server server;

typedef struct server_limits {
    size_t body_bytes;
    size_t buffered_bytes; /* Of all requests together: bodies, their parsed forms, and replies. */
    size_t nesting;        /* Of a body's lists and objects. */
    size_t rows;           /* Texts, instances or examples in one request. */
    size_t queue;          /* Requests that wait for one version of a model. */
    size_t old_versions;   /* Of one model, that stay loaded beside its newest. */
    size_t connections;
    double work_seconds;   /* From a request's last byte to its answer. */
    double client_seconds; /* For a client to send a whole request, or to take a whole reply. */
} server_limits;

/* Takes one entry of the log, without a line break. Any thread may call it. */
typedef void (*server_log_fn)(const char *message);

/* All that it points to must outlive the server. */
typedef struct server_options {
    const char *source; /* A model, a folder of its versions, or a repository; NULL: the user's. */
    const char *name;   /* To serve one model under; NULL takes it from `source`. */
    const char *host;
    uint16_t port; /* 0 takes a free one. */
    const char *api_key_file;
    const char *const *allowed_hosts;
    size_t allowed_host_count;
    double poll_seconds; /* Between looks for new versions. */
    server_limits limits;
    thaw_open_options open; /* Its callbacks are used only by server_start(). */
    int threads;
    server_log_fn log;
} server_options;

/* Loads the models, and then answers requests on threads of its own. */
thaw_status server_start(server **out, const server_options *options, thaw_error *err);

/* Such as "http://127.0.0.1:8501". */
const char *server_address(const server *s);

/* Stops listening, finishes the requests in hand, and frees the server. */
void server_stop(server *s);

#endif
