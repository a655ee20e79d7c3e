#include "mock_hub.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/support.h"

enum { HUB, CDN };

mock_hub hub;

static struct pollfd listeners[2];
static char origins[2][32];
static pthread_mutex_t serving = PTHREAD_MUTEX_INITIALIZER;

typedef struct request {
    int socket;
    bool head;
    char text[4096], path[1024];
} request;

static void send_head(const request *r, int code, size_t length, const char *headers) {
    dprintf(r->socket, "HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n",
            code, length, headers);
}

static void wait_for_hangup(const request *r) {
    for (char byte; recv(r->socket, &byte, 1, 0) > 0;)
        continue;
}

static bool is_weights(const mock_file *f) {
    const char *dot = strrchr(f->name, '.');
    return dot && strcmp(dot, ".safetensors") == 0;
}

static mock_file *find_file(const char *name) {
    for (size_t i = 0; i < hub.file_count; i++)
        if (strcmp(hub.files[i].name, name) == 0)
            return &hub.files[i];
    return NULL;
}

static void send_body(const request *r, mock_file *f, size_t start, mock_fault fault) {
    size_t size = f->size - start;
    if (fault == FAULT_CUT || fault == FAULT_STALL)
        size = size_min(size, MOCK_CUT_SIZE);
    f->downloads++;
    f->last_start = start;
    f->bytes_sent += size;
    size_t flipped = fault == FAULT_FLIP;
    send(r->socket, "!", flipped, 0);
    send(r->socket, f->data + start + flipped, size - flipped, 0);
    send(r->socket, "!", fault == FAULT_EXTRA, 0);
    if (fault == FAULT_STALL)
        wait_for_hangup(r);
}

static void send_file(const request *r, mock_file *f, const char *etag) {
    mock_fault fault = !r->head && is_weights(f) && hub.faults-- > 0 ? hub.fault : 0;
    const char *range = hub.ignores_range ? NULL : strstr(r->text, "Range: bytes=");
    size_t start = range ? strtoul(strchr(range, '=') + 1, NULL, 10) : 0;
    start -= range && fault == FAULT_WRONG_RANGE;
    char headers[512];
    int used = snprintf(headers, sizeof headers, "ETag: W/\"%s\"\r\nX-Repo-Commit: %s\r\n", etag,
                        hub.commit);
    if (range)
        snprintf(headers + used, sizeof headers - (size_t)used,
                 "Content-Range: bytes %zu-%zu/%zu\r\n", start, f->size - 1, f->size);
    send_head(r, range ? 206 : 200, f->size - start + (fault == FAULT_EXTRA), headers);
    if (!r->head)
        send_body(r, f, start, fault);
}

static void send_resolved(const request *r, const char *name) {
    mock_file *f = find_file(name);
    char headers[1024];
    int used = snprintf(headers, sizeof headers, "x-repo-commit: %s\r\n", hub.commit);
    char *more = headers + used;
    size_t room = sizeof headers - (size_t)used;
    if (!f) {
        snprintf(more, room, "X-Error-Code: EntryNotFound\r\n");
        send_head(r, 404, 0, hub.mirror ? "" : headers);
    } else if (hub.mirror) {
        send_file(r, f, f->etag);
    } else if (is_weights(f)) {
        snprintf(more, room, "X-Linked-Etag: \"%s\"\r\nX-Linked-Size: %zu\r\nLocation: %s/%s\r\n",
                 f->etag, f->size, origins[CDN], name);
        send_head(r, 302, 0, headers);
    } else {
        snprintf(more, room, "X-Linked-Etag: \"%s\"\r\nLocation: /small/%s\r\n", f->etag, name);
        send_head(r, 307, 0, headers);
    }
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void serve_hub(const request *r) {
    const char *rest, *name;
    hub.requests++;
    hub.good_tokens += strstr(r->text, "\r\nAuthorization: Bearer secret\r\n") != NULL;
    if (hub.hangs)
        wait_for_hangup(r);
    if (hub.hangs || hub.hangs_up)
        return;
    if (hub.refusals-- > 0) {
        send_head(r, hub.refusal_code, 0, hub.refusal_headers);
    } else if ((name = after(r->path, "/small/"))) {
        send_file(r, find_file(name), find_file(name)->etag);
    } else if (after(r->path, "/tiny/")) { /* The repository's name before it had an owner. */
        char headers[1100];
        snprintf(headers, sizeof headers, "Location: /acme%s\r\n", r->path);
        send_head(r, 307, 0, headers);
    } else if (!(rest = after(r->path, "/acme/tiny/resolve/"))) {
        send_head(r, 401, 0, "X-Error-Code: RepoNotFound\r\n");
    } else if ((name = after(rest, "main")) || (name = after(rest, "refs%2Fpr%2F1")) ||
               (name = after(rest, hub.commit))) {
        send_resolved(r, name + 1);
    } else {
        send_head(r, 404, 0, "X-Error-Code: RevisionNotFound\r\n");
    }
}

static void serve_cdn(const request *r) {
    hub.cdn_requests++;
    hub.cdn_tokens += strstr(r->text, "Authorization") != NULL;
    send_file(r, find_file(r->path + 1), "the-cdns-own");
}

static bool read_request(request *r) {
    for (size_t size = 0; !strstr(r->text, "\r\n\r\n");) {
        ssize_t got = recv(r->socket, r->text + size, sizeof r->text - 1 - size, 0);
        if (got <= 0)
            return false;
        size += (size_t)got;
    }
    r->head = after(r->text, "HEAD") != NULL;
    return sscanf(r->text, "%*s %1023s", r->path) == 1;
}

static void *serve(void *unused) {
    while (poll(listeners, 2, -1) > 0) {
        int side = listeners[HUB].revents ? HUB : CDN;
        request r = {.socket = accept(listeners[side].fd, NULL, NULL)};
        pthread_mutex_lock(&serving);
        if (read_request(&r))
            (side == HUB ? serve_hub : serve_cdn)(&r);
        pthread_mutex_unlock(&serving);
        shutdown(r.socket, SHUT_RDWR); /* A forked test may hold a copy of the descriptor. */
        close(r.socket);
    }
    return unused;
}

static void start(void) {
    signal(SIGPIPE, SIG_IGN);
    for (int side = HUB; side <= CDN; side++) {
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof address;
        int listener = socket(AF_INET, SOCK_STREAM, 0);
        assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
        assert_int_equal(listen(listener, 16), 0);
        assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
        listeners[side] = (struct pollfd){.fd = listener, .events = POLLIN};
        snprintf(origins[side], sizeof origins[side], "http://127.0.0.1:%d",
                 ntohs(address.sin_port));
    }
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, serve, NULL), 0);
    pthread_detach(thread);
}

const char *mock_hub_reset(void) {
    if (!origins[HUB][0])
        start();
    pthread_mutex_lock(&serving);
    hub = (mock_hub){.commit = FIRST_COMMIT, .refusal_headers = ""};
    pthread_mutex_unlock(&serving);
    return origins[HUB];
}

mock_file *mock_hub_put(const char *name, const char *data) {
    mock_file *f = find_file(name);
    if (!f) {
        assert_true(hub.file_count < COUNT_OF(hub.files));
        f = &hub.files[hub.file_count++];
    }
    *f = (mock_file){.name = name, .data = data, .size = strlen(data)};
    sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, data, f->size);
    sha256_finish(&hash, f->etag);
    if (!is_weights(f))
        f->etag[40] = '\0'; /* As long as a Git object's name. */
    return f;
}
