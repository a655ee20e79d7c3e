/* The open connections. A thread cuts off those that take too long: libmicrohttpd's own timeout is
 * for silence, which a byte now and then would defeat. */
#ifndef THAW_SERVER_CLIENTS_H
#define THAW_SERVER_CLIENTS_H

#include "server.h"

typedef struct clients clients;
typedef struct client client;

/* A client gets `seconds` for each phase but CLIENT_WAITING. */
typedef enum client_phase {
    CLIENT_IDLE, /* Until a request's headers are in. */
    CLIENT_SENDING,
    CLIENT_WAITING,
    CLIENT_RECEIVING
} client_phase;

thaw_status clients_start(clients **out, double seconds, thaw_error *err);
void clients_stop(clients *all);

size_t clients_count(clients *all);

/* Returns once no request has been in hand for a moment. */
void clients_await_quiet(clients *all);

/* Returns NULL if memory runs out. The socket must stay open until the client is removed. */
client *client_add(clients *all, int socket);
void client_remove(client *c);

void client_enter(client *c, client_phase phase);
bool client_has_left(const client *c);
const char *client_address(const client *c);

#endif
