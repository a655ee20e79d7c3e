#include "clients.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "messages.h"
#include "threads.h"

/* Long enough for the headers of a request that has just been read to be parsed. */
static const double quiet_seconds = 0.1;

struct client {
    LIST_ENTRY(client) link;
    clients *all;
    int socket;
    char address[64];
    client_phase phase;
    double since;
};

/* The lock guards the list, its count, and each client's phase and its start. */
struct clients {
    double seconds;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    LIST_HEAD(, client) list;
    size_t count;
    double last_busy;
    bool stopping;
};

static void cut_off(const client *c) {
    /* A reset, lest the kernel keep a reply that nobody reads. */
    if (c->phase == CLIENT_RECEIVING)
        setsockopt(c->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    shutdown(c->socket, SHUT_RDWR);
}

static void *patrol(void *context) {
    clients *all = context;
    pthread_mutex_lock(&all->lock);
    while (!all->stopping) {
        double now = seconds_now();
        for (const client *c = LIST_FIRST(&all->list); c; c = LIST_NEXT(c, link))
            if (c->phase != CLIENT_WAITING && now - c->since > all->seconds)
                cut_off(c);
        condition_wait_until(&all->changed, &all->lock, now + fmax(all->seconds / 10, 0.01));
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static void clients_free(clients *all) {
    pthread_cond_destroy(&all->changed);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

thaw_status clients_start(clients **out, double seconds, thaw_error *err) {
    clients *all = calloc(1, sizeof *all);
    if (!all)
        return set_memory_error(err);
    all->seconds = seconds;
    pthread_mutex_init(&all->lock, NULL);
    condition_init(&all->changed);
    if (thread_start(&all->thread, patrol, all, err) != THAW_OK) {
        clients_free(all);
        return err->status;
    }
    *out = all;
    return THAW_OK;
}

void clients_stop(clients *all) {
    if (!all)
        return;
    pthread_mutex_lock(&all->lock);
    all->stopping = true;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    pthread_join(all->thread, NULL);
    clients_free(all);
}

size_t clients_count(clients *all) {
    pthread_mutex_lock(&all->lock);
    size_t count = all->count;
    pthread_mutex_unlock(&all->lock);
    return count;
}

/* On a busy machine, a request may lie unread for a long time before its thread gets a turn. */
static bool has_request(const client *c) {
    int unread = 0;
    return c->phase != CLIENT_IDLE || (ioctl(c->socket, FIONREAD, &unread) == 0 && unread > 0);
}

static bool is_quiet(clients *all) {
    double now = seconds_now();
    for (const client *c = LIST_FIRST(&all->list); c; c = LIST_NEXT(c, link))
        if (has_request(c))
            all->last_busy = now;
    return all->count == 0 || now >= all->last_busy + quiet_seconds;
}

void clients_await_quiet(clients *all) {
    pthread_mutex_lock(&all->lock);
    all->last_busy = seconds_now();
    while (!is_quiet(all))
        condition_wait_until(&all->changed, &all->lock, seconds_now() + quiet_seconds / 4);
    pthread_mutex_unlock(&all->lock);
}

client *client_add(clients *all, int socket) {
    client *c = malloc(sizeof *c);
    if (!c)
        return NULL;
    *c = (client){.all = all, .socket = socket, .address = "-", .since = seconds_now()};
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (getpeername(socket, (struct sockaddr *)&peer, &size) == 0)
        getnameinfo((struct sockaddr *)&peer, size, c->address, sizeof c->address, NULL, 0,
                    NI_NUMERICHOST);
    pthread_mutex_lock(&all->lock);
    LIST_INSERT_HEAD(&all->list, c, link);
    all->count++;
    pthread_mutex_unlock(&all->lock);
    return c;
}

void client_remove(client *c) {
    clients *all = c->all;
    pthread_mutex_lock(&all->lock);
    LIST_REMOVE(c, link);
    all->count--;
    pthread_mutex_unlock(&all->lock);
    free(c);
}

void client_enter(client *c, client_phase phase) {
    clients *all = c->all;
    pthread_mutex_lock(&all->lock);
    c->phase = phase;
    all->last_busy = c->since = seconds_now();
    pthread_mutex_unlock(&all->lock);
}

bool client_has_left(const client *c) {
    char next;
    ssize_t size = recv(c->socket, &next, 1, MSG_PEEK | MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
}

const char *client_address(const client *c) {
    return c->address;
}
