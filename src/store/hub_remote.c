/* The hub serves a file at ENDPOINT/REPOSITORY/resolve/REVISION/FILE. A renamed repository or a
 * small file gets a relative redirect. A large file gets one to a CDN, which states the file's
 * SHA-256 and size in X-Linked-Etag and X-Linked-Size; the CDN's own ETag is something else. */
#include "store/hub_remote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/buffer.h"
#include "base/c_locale.h"
#include "base/checked.h"
#include "base/system.h"

enum { MOST_REDIRECTS = 10, MOST_FAILURES = 4, BRIEF_SECONDS = 2, LONGEST_WAIT_SECONDS = 30 };

typedef enum field {
    /* These hold from the answer that first gives them, through any redirects that follow. */
    COMMIT,
    LINKED_ETAG,
    LINKED_SIZE,
    /* These are the last answer's. */
    ETAG,
    LENGTH,
    RANGE,
    ERROR_CODE,
    ERROR_MESSAGE,
    RETRY_AFTER,
    FIELDS
} field;

static const char *const header_names[FIELDS] = {
    [COMMIT] = "X-Repo-Commit",      [LINKED_ETAG] = "X-Linked-Etag",
    [LINKED_SIZE] = "X-Linked-Size", [ETAG] = "ETag",
    [LENGTH] = "Content-Length",     [RANGE] = "Content-Range",
    [ERROR_CODE] = "X-Error-Code",   [ERROR_MESSAGE] = "X-Error-Message",
    [RETRY_AFTER] = "Retry-After"};

/* A request for one file, with its redirects. */
typedef struct exchange {
    hub_remote *remote;
    const char *revision, *name;
    int idle_seconds;
    bool (*knows_enough)(const struct exchange *x); /* To leave a redirect unfollowed. */
    hub_receiver receiver;                          /* Zero for a HEAD. */
    uint64_t first_byte, size;

    double started;
    int code;
    char fields[FIELDS][256];
    uint64_t position; /* In the file, of the next byte to arrive. */
    bool receiving;
} exchange;

void hub_remote_close(hub_remote *remote) {
    http_close(remote->http);
    remote->http = NULL;
}

/* Reads a decimal number that `end` follows. */
static bool parse_size(uint64_t *out, const char *text, char end) {
    size_t digits = strspn(text, "0123456789");
    *out = strtoull(text, NULL, 10);
    return digits > 0 && digits < 19 && text[digits] == end;
}

static void on_header(void *context, const char *name, const char *value) {
    exchange *x = context;
    for (size_t i = 0; i < FIELDS; i++)
        if (ascii_casecmp(name, header_names[i]) == 0 && !x->fields[i][0])
            snprintf(x->fields[i], sizeof x->fields[i], "%s", value);
}

static thaw_status on_body(void *context, int code, const void *data, size_t size,
                           thaw_error *err) {
    exchange *x = context;
    if (!x->receiving) {
        const char *range = x->fields[RANGE];
        x->receiving = true;
        x->position = 0;
        if (code == 206 &&
            (strncmp(range, "bytes ", 6) != 0 || !parse_size(&x->position, range + 6, '-') ||
             x->position != x->first_byte))
            return FAIL(err, THAW_ERROR_IO, "the server sent another part than was asked for");
    }
    x->position += size;
    return x->receiver.take(x->receiver.context, x->position - size, data, size, err);
}

static bool go_on(void *context) {
    const exchange *x = context;
    bool worth_showing = x->receiver.take || system_seconds() - x->started > 1;
    return worth_showing ? report_progress(x->remote->to, x->name, x->position, x->size)
                         : reporter_poll(x->remote->to, NULL) == THAW_OK;
}

static void put_escaped(buffer *url, const char *text, const char *kept) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool letter = (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z';
        bool plain = letter || strchr("0123456789-._~", *c) || strchr(kept, *c);
        buffer_printf(url, plain ? "%c" : "%%%02X", *c);
    }
}

/* Whether `url` has the endpoint's scheme, host and port, and so may see the token. */
static bool is_own(const char *url, const char *endpoint) {
    const char *host = strstr(endpoint, "//") + 2;
    size_t size = (size_t)(host - endpoint) + strcspn(host, "/");
    return ascii_ncasecmp(url, endpoint, size) == 0 && url[size] == '/';
}

static bool may_follow(const char *url, const char *endpoint) {
    return ascii_ncasecmp(url, "https://", 8) == 0 ||
           (ascii_ncasecmp(url, "http://", 7) == 0 && strncmp(endpoint, "http://", 7) == 0);
}

static thaw_status follow(exchange *x, buffer *url, thaw_error *err) {
    const hub_settings *settings = x->remote->settings;
    for (int turn = 0; turn <= MOST_REDIRECTS; turn++) {
        if (url->failed)
            return FAIL_MEMORY(err);
        bool trusted = settings->token[0] && is_own(url->data, settings->endpoint);
        http_request request = {.url = url->data,
                                .token = trusted ? settings->token : NULL,
                                .idle_seconds = x->idle_seconds,
                                .first_byte = x->first_byte,
                                .header = on_header,
                                .body = x->receiver.take ? on_body : NULL,
                                .go_on = go_on,
                                .context = x};
        for (size_t i = ETAG; i < FIELDS; i++)
            x->fields[i][0] = '\0';
        http_answer answer;
        thaw_status status = http_send(&answer, x->remote->http, &request, err);
        x->remote->transient = answer.transient;
        x->code = answer.code;
        if (status != THAW_OK || !answer.redirect || (x->knows_enough && x->knows_enough(x)))
            return status;
        if (!may_follow(answer.redirect, settings->endpoint))
            return FAIL(err, THAW_ERROR_IO, "the server redirects to an address that is not https");
        url->size = 0;
        buffer_puts(url, answer.redirect);
    }
    return FAIL(err, THAW_ERROR_IO, "the server redirects in circles; check HF_ENDPOINT");
}

/* Mirrors give a bare 404 where the hub itself says what is missing. */
static bool lacks_file(const exchange *x) {
    const char *reason = x->fields[ERROR_CODE];
    return x->code == 404 && (!*reason || strcmp(reason, "EntryNotFound") == 0);
}

static const char *refusal(const exchange *x) {
    const char *reason = x->fields[ERROR_CODE];
    if (strcmp(reason, "RevisionNotFound") == 0)
        return "the model has no such branch, tag or commit; check what follows the @";
    if (strcmp(reason, "GatedRepo") == 0)
        return "the model is gated; accept its terms on its page, and set HF_TOKEN to a token of "
               "that account";
    switch (x->code) {
    case 401:
        return x->remote->settings->token[0]
                   ? "no such model, or the token is not valid for it; check the name, and "
                     "HF_TOKEN or the token file"
                   : "no such model, or a private one; check the name, or set HF_TOKEN";
    case 403:
        return "access is denied; check the name, and that HF_TOKEN may read this model";
    case 404:
        return "no such model or file; check the name, or set HF_TOKEN if the model is private";
    case 429:
        return "too many requests; wait a few minutes, or set HF_TOKEN for a higher limit";
    default:
        return x->code >= 500 ? "the server has a fault; try again later"
                              : "an answer that the hub does not give; check HF_ENDPOINT";
    }
}

static thaw_status refuse(const exchange *x, thaw_error *err) {
    x->remote->transient = x->code == 408 || x->code == 429 || x->code >= 500;
    x->remote->retry_after = strtol(x->fields[RETRY_AFTER], NULL, 10);
    thaw_status status = x->code == 401 || x->code == 404 ? THAW_ERROR_NOT_FOUND : THAW_ERROR_IO;
    const char *message = x->fields[ERROR_MESSAGE];
    return FAIL(err, status, "%s (HTTP %d%s%s)", refusal(x), x->code, *message ? ": " : "",
                message);
}

/* Succeeds if the file is there, and for a HEAD also if it plainly is not. */
static thaw_status ask(exchange *x, thaw_error *err) {
    hub_remote *remote = x->remote;
    remote->transient = false;
    remote->retry_after = 0;
    x->started = system_seconds();
    memset(x->fields, 0, sizeof x->fields);
    if (!remote->http)
        TRY(http_open(&remote->http, err));

    buffer url = {0};
    buffer_printf(&url, "%s/%s/resolve/", remote->settings->endpoint, remote->name->repository);
    put_escaped(&url, x->revision, "");
    buffer_puts(&url, "/");
    put_escaped(&url, x->name, "/");
    thaw_status status = follow(x, &url, err);
    buffer_free(&url);
    if (status != THAW_OK && remote->transient)
        error_append(err, "; check the network, any proxy, and HF_ENDPOINT");
    TRY(status);
    bool answered = x->receiver.take ? x->code / 100 == 2 : x->code < 400 || lacks_file(x);
    return answered ? THAW_OK : refuse(x, err);
}

thaw_status hub_remote_wait(const hub_remote *remote, const char *name, double seconds,
                            thaw_error *err) {
    for (double end = system_seconds() + seconds; system_seconds() < end;) {
        if (!report_progress(remote->to, name, 0, 0))
            return FAIL(err, THAW_ERROR_CANCELLED, "cancelled");
        nanosleep(&(struct timespec){.tv_nsec = 50 * 1000 * 1000}, NULL);
    }
    return THAW_OK;
}

bool hub_remote_retry(hub_remote *remote, const char *name, thaw_status *status, int *failures,
                      thaw_error *err) {
    if (*status == THAW_OK || !remote->transient || remote->retry_after > LONGEST_WAIT_SECONDS ||
        ++*failures >= MOST_FAILURES)
        return false;
    if (remote->retry_after > 0)
        report_notice(remote->to, "the hub is busy; asking again in %ld s", remote->retry_after);
    double seconds = remote->retry_after > 0 ? (double)remote->retry_after : 0.1 * (1 << *failures);
    *status = hub_remote_wait(remote, name, seconds, err);
    return *status == THAW_OK;
}

static thaw_status ask_patiently(exchange *x, thaw_error *err) {
    thaw_status status;
    int failures = 0;
    do
        status = ask(x, err);
    while (hub_remote_retry(x->remote, x->name, &status, &failures, err));
    return status;
}

static thaw_status fail_foreign(const char *header, thaw_error *err) {
    return FAIL(err, THAW_ERROR_IO,
                "the answer has no valid %s header, so it is not the hub's; check HF_ENDPOINT and "
                "any proxy",
                header);
}

static bool knows_commit(const exchange *x) {
    return x->fields[COMMIT][0];
}

thaw_status hub_remote_commit(hub_commit out, hub_remote *remote, hub_patience patience,
                              thaw_error *err) {
    /* The hub names the commit even for a file that is missing, but a mirror may not. */
    static const char *const likely[] = {"config.json", "modules.json", "tokenizer.json",
                                         "vocab.txt"};
    exchange x = {.remote = remote,
                  .revision = remote->name->revision,
                  .idle_seconds = remote->settings->head_seconds,
                  .knows_enough = knows_commit};
    if (patience == HUB_ASK_BRIEFLY && x.idle_seconds > BRIEF_SECONDS)
        x.idle_seconds = BRIEF_SECONDS;
    for (size_t i = 0; i < COUNT_OF(likely); i++) {
        x.name = likely[i];
        TRY(patience == HUB_KEEP_ASKING ? ask_patiently(&x, err) : ask(&x, err));
        if (lacks_file(&x) && !knows_commit(&x))
            continue;
        const char *commit = x.fields[COMMIT];
        if (!hub_is_commit(commit) ||
            (hub_is_commit(x.revision) && strcmp(commit, x.revision) != 0))
            return fail_foreign(header_names[COMMIT], err);
        memcpy(out, commit, sizeof(hub_commit));
        return THAW_OK;
    }
    return refuse(&x, err);
}

static bool knows_linked_file(const exchange *x) {
    return x->fields[LINKED_ETAG][0] && x->fields[LINKED_SIZE][0];
}

thaw_status hub_remote_describe(hub_file *file, hub_remote *remote, thaw_error *err) {
    exchange x = {.remote = remote,
                  .revision = file->commit,
                  .name = file->name,
                  .idle_seconds = remote->settings->head_seconds,
                  .knows_enough = knows_linked_file};
    TRY(ask_patiently(&x, err));
    file->exists = !lacks_file(&x);
    if (!file->exists)
        return THAW_OK;
    field etag = x.fields[LINKED_ETAG][0] ? LINKED_ETAG : ETAG;
    field size = x.fields[LINKED_SIZE][0] ? LINKED_SIZE : LENGTH;
    if (!hub_etag_parse(file->etag, x.fields[etag]))
        return fail_foreign(header_names[etag], err);
    if (!parse_size(&file->size, x.fields[size], '\0'))
        return fail_foreign(header_names[size], err);
    return THAW_OK;
}

thaw_status hub_remote_get(hub_remote *remote, const hub_file *file, uint64_t first_byte,
                           hub_receiver receiver, thaw_error *err) {
    /* From the hub's address each time, since the CDN's expire. */
    exchange x = {.remote = remote,
                  .revision = file->commit,
                  .name = file->name,
                  .idle_seconds = remote->settings->download_seconds,
                  .receiver = receiver,
                  .first_byte = first_byte,
                  .position = first_byte,
                  .size = file->size};
    return ask(&x, err);
}
