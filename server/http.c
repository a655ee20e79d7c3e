#include "http.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "body.h"
#include "exchange.h"
#include "messages.h"
#include "mhd.h"
#include "router.h"
#include "threads.h"

/* Most clients read no reply until they have sent all, and would see a refusal as a broken pipe.
 * So a refused body is read and dropped, up to this much beyond the limit. */
enum { DRAIN_BYTES = 64 << 20 };

/* Appends with percent escapes, so that the text can forge neither a line nor a field. */
static void append_escaped(char *line, size_t capacity, const char *text) {
    for (size_t at = strlen(line); *text && at + sizeof "%00" <= capacity; text++) {
        unsigned char c = (unsigned char)*text;
        bool plain = c > ' ' && c <= '~' && c != '%';
        at += (size_t)snprintf(line + at, capacity - at, plain ? "%c" : "%%%02X", c);
    }
}

static void record(request *r, int code) {
    double seconds = seconds_now() - r->started;
    r->is_recorded = true;
    metrics_record(r->server->metrics, r->route ? r->route->name : "none", r->served_name, code,
                   seconds);
    char when[32], work[64] = "";
    strftime(when, sizeof when, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    char model[NAME_BYTES] = "";
    append_escaped(model, sizeof model, r->served_name);
    if (*model)
        snprintf(work, sizeof work, " version=%" PRId64 " rows=%zu", r->served_number, r->rows);
    log_entry(r->server->options, "%s %s %s %d ms=%.1f in=%" PRIu64 " out=%zu%s%s%s", when,
              client_address(r->client), r->line, code, seconds * 1e3, r->received,
              r->reply.body.size, *model ? " model=" : "", model, work);
}

static void add_headers(struct MHD_Response *response, const request *r) {
    mhd.add_response_header(response, "Content-Type", r->reply.content_type);
    mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (r->reply.code == HTTP_TOO_MANY)
        mhd.add_response_header(response, "Retry-After", "1");
    if (r->server->stopping)
        mhd.add_response_header(response, "Connection", "close");
    for (size_t i = 0; i < r->reply.header_count; i++)
        mhd.add_response_header(response, r->reply.headers[i].name, r->reply.headers[i].value);
}

static enum MHD_Result send_reply(request *r) {
    request_conclude(r);
    record(r, r->reply.code);
    client_enter(r->client, CLIENT_RECEIVING);
    struct MHD_Response *response = mhd.create_response_from_buffer(
        r->reply.body.size, r->reply.body.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    add_headers(response, r);
    enum MHD_Result result = mhd.queue_response(r->connection, (unsigned)r->reply.code, response);
    mhd.destroy_response(response);
    return result;
}

static bool admit_size(request *r, uint64_t size) {
    size_t limit = r->server->options->limits.body_bytes;
    return size <= limit ||
           reply_error(r, HTTP_TOO_LARGE, "the body is larger than %zu bytes (--max-body)", limit);
}

static bool is_worth_draining(const request *r, uint64_t size) {
    return size <= r->server->options->limits.body_bytes + DRAIN_BYTES;
}

static bool admit_encoding(request *r) {
    const char *encoding = request_header(r, "Content-Encoding");
    return !encoding || strcasecmp(encoding, "identity") == 0 ||
           reply_error(r, HTTP_WRONG_ENCODING, "send the body uncompressed");
}

static enum MHD_Result take_headers(request *r, const char *method, const char *path) {
    append_escaped(r->line, 16, method);
    r->line[strlen(r->line)] = ' ';
    append_escaped(r->line, sizeof r->line, path);
    client_enter(r->client, CLIENT_SENDING);

    const char *length = request_header(r, "Content-Length");
    uint64_t size = length ? strtoull(length, NULL, 10) : 0;
    bool routed = router_find(r, method, path);
    if (access_check(&r->server->access, r, !routed || !r->route->needs_no_key) && routed &&
        admit_size(r, size) && admit_encoding(r))
        return MHD_YES;
    return request_header(r, "Expect") || !is_worth_draining(r, size) ? send_reply(r) : MHD_YES;
}

static bool takes_body(const request *r) {
    return strcmp(r->route->method, "POST") == 0;
}

static enum MHD_Result take_piece(request *r, const char *bytes, size_t size) {
    r->received += size;
    if (request_has_failed(r) || !admit_size(r, r->received) ||
        (takes_body(r) && !request_append(r, &r->upload, bytes, size)))
        request_discard(r, &r->upload);
    return is_worth_draining(r, r->received) ? MHD_YES : MHD_NO;
}

static enum MHD_Result answer(request *r) {
    client_enter(r->client, CLIENT_WAITING);
    r->deadline = seconds_now() + r->server->options->limits.work_seconds;
    if (!request_has_failed(r) && (!takes_body(r) || body_parse(r)))
        r->route->answer(r);
    return send_reply(r);
}

static request *request_create(server *s, struct MHD_Connection *connection) {
    client *c =
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request *r = c ? malloc(sizeof *r) : NULL;
    if (r)
        *r = (request){s, connection, c, .started = seconds_now()};
    return r;
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_size, void **state) {
    (void)version;
    if (!*state) {
        *state = request_create(context, connection);
        return *state ? take_headers(*state, method, path) : MHD_NO;
    }
    size_t size = *piece_size;
    *piece_size = 0;
    return size > 0 ? take_piece(*state, piece, size) : answer(*state);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode how) {
    (void)context, (void)connection, (void)how;
    request *r = *state;
    if (!r)
        return;
    if (!r->is_recorded)
        record(r, request_has_failed(r) ? r->reply.code : HTTP_CLIENT_LEFT);
    client *c = r->client;
    request_free(r);
    *state = NULL;
    client_enter(c, CLIENT_IDLE);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    server *s = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *state = client_add(
            s->clients,
            mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else if (*state)
        client_remove(*state);
}

thaw_status http_start(server *s, thaw_error *err) {
    /* clang-format off */
    s->daemon = mhd.start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
        0, NULL, NULL, on_request, s,
        MHD_OPTION_LISTEN_SOCKET, s->listener.socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)s->options->limits.connections,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_BYTES,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, s,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, s,
        MHD_OPTION_END);
    /* clang-format on */
    return s->daemon ? THAW_OK : set_error(err, THAW_ERROR_IO, "libmicrohttpd failed to start");
}

void http_stop(server *s) {
    /* The system has accepted these for us, and their clients have sent their requests. */
    listener_await_empty(&s->listener, seconds_now() + s->options->limits.client_seconds);
    s->stopping = true;
    mhd.quiesce_daemon(s->daemon);
    /* The socket may not be closed while the daemon runs; this refuses connections all the same. */
    shutdown(s->listener.socket, SHUT_RDWR);
    clients_await_quiet(s->clients);
    mhd.stop_daemon(s->daemon);
}
