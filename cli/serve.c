#include <signal.h>
#include <string.h>
#include <time.h>

#include "command.h"
#include "interrupt.h"
#include "server/server.h"
#include "terminal.h"

/* Freeing a parsed body takes a call for each level. */
enum { DEEPEST_NESTING = 1000, LONGEST_NAME = 200 };

#define OR_DEFAULT(value, usual) ((value) != 0 ? (value) : (usual))

static void log_line(const char *message) {
    flockfile(stderr);
    say("%s", message);
    funlockfile(stderr);
}

static const char *model_word(const arguments *args) {
    return args->words.count > WORD_MODEL ? args->words.items[WORD_MODEL] : NULL;
}

static server_limits limits_of(const arguments *args) {
    return (server_limits){.body_bytes = OR_DEFAULT(args->max_body, 16 << 20),
                           .buffered_bytes = OR_DEFAULT(args->max_buffered, 1 << 30),
                           .nesting = (size_t)OR_DEFAULT(args->max_nesting, 32),
                           .rows = (size_t)OR_DEFAULT(args->max_rows, 2048),
                           .queue = (size_t)OR_DEFAULT(args->max_queue, 512),
                           .old_versions = (size_t)OR_DEFAULT(args->max_old_versions, 3),
                           .connections = (size_t)OR_DEFAULT(args->max_connections, 1024),
                           .work_seconds = OR_DEFAULT(args->timeout, 60),
                           .client_seconds = OR_DEFAULT(args->client_timeout, 60)};
}

static thaw_status serve(job *j) {
    const arguments *args = j->args;
    server_options options = {
        .source = OR_DEFAULT(args->model_base_path, model_word(args)),
        .name = args->served_name,
        .host = OR_DEFAULT(args->host, "127.0.0.1"),
        .port = ANY_GIVEN(args, WITH(PORT), WITH(REST_API_PORT)) ? (uint16_t)args->port : 8501,
        .api_key_file = args->api_key_file,
        .allowed_hosts = args->allowed_hosts.items,
        .allowed_host_count = args->allowed_hosts.count,
        .poll_seconds = OR_DEFAULT(args->poll, 1),
        .limits = limits_of(args),
        .open = job_open_options(j),
        .threads = args->threads,
        .log = log_line};
    signal(SIGPIPE, SIG_IGN); /* The log's reader may leave. */
    server *s;
    TRY(server_start(&s, &options, &j->error));
    interrupt_defer();
    printf("listening on %s\n", server_address(s));
    thaw_status status = job_flush(j);
    while (status == THAW_OK && !interrupt_is_waiting())
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    log_line("stopping, once the requests in hand are answered");
    server_stop(s);
    return status;
}

static const char *check(const arguments *args) {
    const char *name = args->served_name, *model = model_word(args);
    if (model && !*model)
        return "the model's name is empty";
    if (model && args->model_base_path)
        return "give either a model or --model_base_path";
    if (GIVEN(args, NAME) && GIVEN(args, MODEL_NAME))
        return "--name and --model_name are the same; give one";
    if (name && (strpbrk(name, "/:@") || strlen(name) > LONGEST_NAME))
        return "a model's name has at most 200 bytes, and no /, : or @";
    if (args->port > UINT16_MAX)
        return "a port is a number up to 65535";
    if (args->max_nesting > DEEPEST_NESTING)
        return "--max-nesting may be at most 1000";
    if (GIVEN(args, PORT) && GIVEN(args, REST_API_PORT))
        return "--port and --rest_api_port are the same; leave out TensorFlow Serving's --port, "
               "since thaw does not speak gRPC";
    return NULL;
}

const command serve_command = {
    .name = "serve",
    .usage = "[MODEL|REPOSITORY] [--port N] [--host HOST] [--name NAME]",
    .summary = "answers over HTTP, as TensorFlow Serving and OpenAI's embeddings do",
    .details = "Serves one model, a folder of its numbered versions, or a repository; by default\n"
               "your own. It takes up new versions as they come, and has a page to try them at /.",
    .options = {WITH(PORT),
                WITH(HOST),
                WITH(NAME),
                WITH(API_KEY_FILE),
                WITH(ALLOW_HOST),
                WITH(POLL),
                WITH(MAX_BODY),
                WITH(MAX_NESTING),
                WITH(MAX_ROWS),
                WITH(MAX_QUEUE),
                WITH(MAX_OLD_VERSIONS),
                WITH(MAX_CONNECTIONS),
                WITH(MAX_BUFFERED),
                WITH(TIMEOUT),
                WITH(CLIENT_TIMEOUT),
                WITH(REST_API_PORT),
                WITH(MODEL_NAME),
                WITH(MODEL_BASE_PATH),
                OPEN_OPTIONS,
                WITH(WEIGHTS),
                WITH(THREADS)},
    .needs_no_model = true,
    .check = check,
    .run = serve,
};
