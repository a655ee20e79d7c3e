/* The insides of the server and of a request, for the files that carry a request from its
 * connection to its route and back. Routes use request.h and models.h instead. */
#ifndef THAW_SERVER_EXCHANGE_H
#define THAW_SERVER_EXCHANGE_H

#include <stdatomic.h>

#include "access.h"
#include "catalog.h"
#include "clients.h"
#include "listener.h"
#include "metrics.h"
#include "routes.h"
#include "source.h"

struct server {
    const server_options *options;
    listener listener;
    access_rules access;
    catalog *catalog;
    clients *clients;
    metrics *metrics;
    struct MHD_Daemon *daemon;
    atomic_size_t buffered_bytes;
    atomic_bool stopping;
};

/* Bytes that count against the limit on buffered ones. */
typedef struct byte_buffer {
    char *data;
    size_t size, capacity;
} byte_buffer;

enum { MAX_REPLY_HEADERS = 12 };

typedef struct reply {
    int code; /* 0 until there is a reply. */
    const char *content_type;
    FILE *stream;
    byte_buffer body;
    char message[sizeof(thaw_error) + 512]; /* Of an error. */
    struct {
        char *name, *value;
    } headers[MAX_REPLY_HEADERS];
    size_t header_count;
} reply;

struct request {
    server *server;
    struct MHD_Connection *connection;
    client *client;
    double started, deadline;
    char line[256]; /* The method and the path, fit for the log. */

    const route *route;          /* NULL if none matches. */
    char model_name[NAME_BYTES]; /* As the path has it, or "". */
    int64_t version;             /* Likewise, or NEWEST_VERSION. */

    uint64_t received;
    byte_buffer upload;
    json_object *body;
    struct possession *possessions;
    size_t reserved;
    reply reply;

    /* For the log and the metrics. */
    char served_name[NAME_BYTES];
    int64_t served_number;
    size_t rows;
    bool is_recorded;
};

bool request_has_failed(const request *r);

bool request_append(request *r, byte_buffer *to, const char *bytes, size_t size);
void request_discard(request *r, byte_buffer *buffer);

/* Lets go of all that the route was given, and completes the reply's body. */
void request_conclude(request *r);
void request_free(request *r);

#endif
