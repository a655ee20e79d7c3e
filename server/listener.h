/* The socket that the server listens on. */
#ifndef THAW_SERVER_LISTENER_H
#define THAW_SERVER_LISTENER_H

#include "server.h"

typedef struct listener {
    int socket; /* -1 if there is none. */
    bool on_loopback;
    char url[96];
} listener;

thaw_status listener_open(listener *out, const char *host, uint16_t port, thaw_error *err);

/* Returns once no connection waits to be accepted, or at the deadline. */
void listener_await_empty(const listener *l, double deadline);

#endif
