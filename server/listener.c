#include "listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "messages.h"
#include "threads.h"

/* Returns -1, with errno set, on failure. */
static int listen_on(const struct addrinfo *address) {
    int s = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (s < 0)
        return -1;
    setsockopt(s, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(s, address->ai_addr, address->ai_addrlen) == 0 && listen(s, SOMAXCONN) == 0)
        return s;
    int cause = errno;
    close(s);
    errno = cause;
    return -1;
}

static void describe(listener *l) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[64] = "", port[8] = "";
    getsockname(l->socket, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    l->on_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    snprintf(l->url, sizeof l->url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host,
             port);
}

thaw_status listener_open(listener *out, const char *host, uint16_t port, thaw_error *err) {
    *out = (listener){.socket = -1};
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int fault = getaddrinfo(host, service, &hints, &found);
    if (fault)
        return set_error(err, THAW_ERROR_IO, "cannot listen on %s: %s", host, gai_strerror(fault));
    int cause = 0;
    for (const struct addrinfo *a = found; a && out->socket < 0 && cause != EADDRINUSE;
         a = a->ai_next) {
        out->socket = listen_on(a);
        cause = errno;
    }
    freeaddrinfo(found);
    if (out->socket < 0)
        return set_error(err, THAW_ERROR_IO, "cannot listen on port %u of %s: %s%s", port, host,
                         strerror(cause),
                         cause == EADDRINUSE ? "; choose another with --port" : "");
    describe(out);
    return THAW_OK;
}

void listener_await_empty(const listener *l, double deadline) {
    struct pollfd waiting = {l->socket, POLLIN};
    while (poll(&waiting, 1, 0) != 0 && seconds_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}
