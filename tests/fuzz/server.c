/* Takes a request from the router to its reply, with no socket. The pack's first file has a name of
 * `served`, and holds the method, a space and the path; `body` is the body, and a file with
 * the name of a header is its value. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/harness.h"
#include "server/body.h"
#include "server/exchange.h"
#include "server/overview.h"
#include "server/router.h"
#include "server/threads.h"

static struct {
    const char *name, *path;
    server_options options;
    server server;
} served[] = {{"signatures", FIXTURES "/saved/signatures"},
              {"tagger", FIXTURES "/hf/tagger"},
              {"answerer", FIXTURES "/hf/answerer"},
              {"embedder", FIXTURES "/hf/embedder"}};

static const pack *headers;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
bool __wrap_client_has_left(const client *c);
const char *__wrap_request_header(request *r, const char *name);

const char *__wrap_request_header(request *r, const char *name) {
    const packed_file *header = pack_find(headers, name);
    char *value = header ? request_alloc(r, header->size + 1, 1) : NULL;
    return value ? memcpy(value, header->bytes, header->size) : NULL;
}

bool __wrap_client_has_left(const client *c) {
    (void)c;
    return false;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void log_nothing(const char *message) {
    (void)message;
}

static void load(server *s, server_options *options, const char *path) {
    *options = (server_options){.source = path,
                                .name = "m",
                                .host = "localhost",
                                .poll_seconds = 3600,
                                .limits = {.body_bytes = 1 << 20,
                                           .buffered_bytes = 4 << 20,
                                           .nesting = 32,
                                           .rows = 8,
                                           .queue = 1,
                                           .work_seconds = 600},
                                .open = THAW_OPEN_OPTIONS_INIT,
                                .threads = 1,
                                .log = log_nothing};
    s->options = options;
    EXPECT(succeeded(catalog_start(&s->catalog, options, &fuzz_error)));
}

static server *server_named(const char *name) {
    for (size_t i = 0; i < sizeof served / sizeof *served; i++) {
        if (strcmp(served[i].name, name) != 0)
            continue;
        if (!served[i].server.catalog)
            load(&served[i].server, &served[i].options, served[i].path);
        return &served[i].server;
    }
    return NULL;
}

static void check_reply(const reply *r) {
    EXPECT(r->code != HTTP_INTERNAL);
    if (strcmp(r->content_type, "application/json") != 0)
        return;
    json_tokener *parser = json_tokener_new_ex(64);
    json_tokener_set_flags(parser, JSON_TOKENER_VALIDATE_UTF8);
    json_object *parsed = json_tokener_parse_ex(parser, r->body.data, (int)r->body.size);
    EXPECT(json_object_is_type(parsed, json_type_object));
    json_object_put(parsed);
    json_tokener_free(parser);
}

/* As http.c does. The metrics are of connections, and there are none. */
static void answer(request *r, const char *method, const char *path, const packed_file *body) {
    access_rules rules = {r->server->options, .on_loopback = true};
    if (pack_find(headers, "Authorization"))
        strcpy(rules.key, "key");
    if (!access_check(&rules, r, true))
        return;
    if (!router_find(r, method, path) || r->route->answer == answer_metrics)
        reply_error(r, HTTP_NOT_FOUND, "%s", path);
    else if (strcmp(r->route->method, "POST") != 0 ||
             (request_append(r, &r->upload, body->bytes, body->size) && body_parse(r)))
        r->route->answer(r);
}

void fuzz_target(const fuzz_input *input) {
    const packed_file *first = &input->pack.files[0], *body = pack_find(&input->pack, "body");
    server *s = server_named(first->name);
    if (!s || !body || !memchr(first->bytes, ' ', strnlen(first->bytes, first->size)))
        return;
    char *method = strndup(first->bytes, first->size);
    request *r = calloc(1, sizeof *r);
    EXPECT(method && r);
    char *path = strchr(method, ' ');
    *path++ = '\0';
    headers = &input->pack;
    r->server = s;
    r->deadline = seconds_now() + s->options->limits.work_seconds;
    answer(r, method, path, body);
    request_conclude(r);
    check_reply(&r->reply);
    request_free(r);
    EXPECT(s->buffered_bytes == 0);
    free(method);
}
