/* Taking requests from libmicrohttpd, and giving it their replies. */
#ifndef THAW_SERVER_HTTP_H
#define THAW_SERVER_HTTP_H

#include "server.h"

/* Starts to answer on the server's listener, with a thread for each connection. */
thaw_status http_start(server *s, thaw_error *err);

/* Refuses new connections, finishes the requests in hand, and closes the connections. */
void http_stop(server *s);

#endif
