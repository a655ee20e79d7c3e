#include "server.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "exchange.h"
#include "heap.h"
#include "http.h"
#include "messages.h"
#include "mhd.h"

/* The usual soft limit of 1024 is for programs that call select(). */
static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* What fails quickly comes before the models are loaded. */
static thaw_status start(server *s, thaw_error *err) {
    const server_options *options = s->options;
    if (!s->metrics)
        return set_memory_error(err);
    allow_all_descriptors();
    heap_configure();
    if (mhd_load(err) != THAW_OK ||
        listener_open(&s->listener, options->host, options->port, err) != THAW_OK ||
        access_rules_read(&s->access, options, s->listener.on_loopback, err) != THAW_OK ||
        catalog_start(&s->catalog, options, err) != THAW_OK ||
        clients_start(&s->clients, options->limits.client_seconds, err) != THAW_OK)
        return err->status;
    if (!s->listener.on_loopback && !options->api_key_file)
        log_entry(options, "anyone who can reach this port may use the models; see --api-key-file");
    return http_start(s, err);
}

thaw_status server_start(server **out, const server_options *options, thaw_error *err) {
    *out = NULL;
    server *s = malloc(sizeof *s);
    if (!s)
        return set_memory_error(err);
    *s = (server){.options = options, .listener.socket = -1, .metrics = metrics_create()};
    thaw_status status = start(s, err);
    if (status == THAW_OK)
        *out = s;
    else
        server_stop(s);
    return status;
}

const char *server_address(const server *s) {
    return s->listener.url;
}

void server_stop(server *s) {
    if (s->daemon)
        http_stop(s);
    if (s->listener.socket >= 0)
        close(s->listener.socket);
    clients_stop(s->clients);
    catalog_stop(s->catalog);
    metrics_free(s->metrics);
    free(s);
}
