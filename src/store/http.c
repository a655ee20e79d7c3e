#include "store/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/system.h"

#define CURL_FUNCTIONS(X)                                                                          \
    X(global_init)                                                                                 \
    X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup)

/* Written under a lock, and no more once it is ready. */
static struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
    bool ready;
} curl;

static void load_curl(void) {
    void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    bool complete = true;
#define LOAD(name)                                                                                 \
    curl.name = (__typeof__(curl.name))dlsym(library, "curl_" #name);                              \
    complete = complete && curl.name;
    CURL_FUNCTIONS(LOAD)
    curl.ready = complete && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

/* A failure is not for ever: memory or descriptors may have been short. */
static bool have_curl(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!curl.ready)
        load_curl();
    bool ready = curl.ready;
    pthread_mutex_unlock(&lock);
    if (!ready)
        shortage_note_errno();
    return ready;
}

struct http_client {
    CURL *handle;
    char detail[CURL_ERROR_SIZE];

    /* Of the request under way. */
    const http_request *request;
    double last_heard;
    thaw_status stopped; /* Why a callback ended it. */
    bool stalled;
    thaw_error *err;
};

static int answer_code(const http_client *client) {
    long code = 0;
    curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &code);
    return (int)code;
}

static size_t on_header(const char *data, size_t unit, size_t count, void *context) {
    http_client *client = context;
    char line[512];
    size_t size = size_min(unit * count, sizeof line - 1);
    while (size > 0 && (unsigned char)data[size - 1] <= ' ')
        size--;
    for (size_t i = 0; i < size; i++)
        line[i] = (char)(data[i] >= ' ' && data[i] <= '~' ? data[i] : '?');
    line[size] = '\0';
    char *value = strchr(line, ':');
    if (value) {
        *value++ = '\0';
        client->request->header(client->request->context, line, value + strspn(value, " "));
    }
    return unit * count;
}

static size_t on_body(const char *data, size_t unit, size_t count, void *context) {
    http_client *client = context;
    const http_request *request = client->request;
    int code = answer_code(client);
    if (code / 100 != 2)
        return unit * count; /* Dropped, and no sign of life, so an endless one is a stall. */
    client->stopped = request->body(request->context, code, data, unit * count, client->err);
    client->last_heard = system_seconds();
    return client->stopped == THAW_OK ? unit * count : 0;
}

static int on_tick(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                   curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    http_client *client = context;
    const http_request *request = client->request;
    client->stalled = system_seconds() - client->last_heard > request->idle_seconds;
    if (client->stopped == THAW_OK && !request->go_on(request->context))
        client->stopped = FAIL(client->err, THAW_ERROR_CANCELLED, "cancelled");
    return client->stalled || client->stopped != THAW_OK;
}

/* The curl command, Python and OpenSSL heed these variables, but libcurl alone does not.
 * A later one overrides an earlier. */
static void choose_authorities(CURL *handle) {
    static const char *const names[] = {"SSL_CERT_DIR", "SSL_CERT_FILE", "CURL_CA_BUNDLE",
                                        "REQUESTS_CA_BUNDLE"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = getenv(names[i]);
        if (path && *path)
            curl.easy_setopt(
                handle, i == 0 || path_is_folder(path) ? CURLOPT_CAPATH : CURLOPT_CAINFO, path);
    }
}

static void configure(http_client *client) {
    CURL *handle = client->handle;
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "thaw/" THAW_VERSION);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, client->detail);
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, 256L * 1024);
    curl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl.easy_setopt(handle, CURLOPT_HEADERDATA, client);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, client);
    curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl.easy_setopt(handle, CURLOPT_XFERINFODATA, client);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl.easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* Or a timeout waits for a hung DNS query. */
#endif
    choose_authorities(handle);
}

thaw_status http_open(http_client **out, thaw_error *err) {
    *out = NULL;
    if (!have_curl())
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "downloads need libcurl.so.4, which could not be loaded; install the package "
                    "libcurl4 (Debian, Ubuntu) or libcurl (Fedora, Alpine)");
    http_client *client = calloc(1, sizeof *client);
    if (!client || !(client->handle = curl.easy_init())) {
        free(client);
        return FAIL_MEMORY(err);
    }
    configure(client);
    *out = client;
    return THAW_OK;
}

void http_close(http_client *client) {
    if (client)
        curl.easy_cleanup(client->handle);
    free(client);
}

static CURLcode perform(http_client *client) {
    const http_request *request = client->request;
    CURL *handle = client->handle;
    char range[32];
    snprintf(range, sizeof range, "%" PRIu64 "-", request->first_byte);
    curl.easy_setopt(handle, request->body ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)request->idle_seconds);
    curl.easy_setopt(handle, CURLOPT_HTTPAUTH, request->token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    /* These three copy their strings, which can fail. */
    if (curl.easy_setopt(handle, CURLOPT_URL, request->url) ||
        curl.easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, request->token) ||
        curl.easy_setopt(handle, CURLOPT_RANGE, request->first_byte ? range : NULL))
        return CURLE_OUT_OF_MEMORY;
    return curl.easy_perform(handle);
}

static thaw_status explain(http_answer *out, const http_client *client, CURLcode fault,
                           thaw_error *err) {
    const char *cause = client->detail[0] ? client->detail : curl.easy_strerror(fault);
    if (fault == CURLE_OUT_OF_MEMORY)
        return FAIL_MEMORY(err);
    if (fault == CURLE_PEER_FAILED_VERIFICATION || fault == CURLE_SSL_CACERT_BADFILE)
        return FAIL(err, THAW_ERROR_IO,
                    "%s; install the package ca-certificates, or name your authority's "
                    "certificates in CURL_CA_BUNDLE",
                    cause);
    out->transient = fault != CURLE_URL_MALFORMAT;
    if (client->stalled)
        return FAIL(err, THAW_ERROR_IO, "the server sent nothing for %d s",
                    client->request->idle_seconds);
    return FAIL(err, THAW_ERROR_IO, "%s", cause);
}

thaw_status http_send(http_answer *out, http_client *client, const http_request *request,
                      thaw_error *err) {
    *out = (http_answer){0};
    *client = (http_client){
        .handle = client->handle, .request = request, .last_heard = system_seconds(), .err = err};
    CURLcode fault = perform(client);
    if (client->stopped != THAW_OK)
        return client->stopped;
    if (fault != CURLE_OK)
        return explain(out, client, fault, err);
    out->code = answer_code(client);
    curl.easy_getinfo(client->handle, CURLINFO_REDIRECT_URL, &out->redirect);
    return THAW_OK;
}
