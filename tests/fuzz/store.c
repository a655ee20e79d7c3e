/* From a name to local files. The pack's `name` goes to the parsers of names. A pack with a folder
 * `hub` stands in for the hub, so no request leaves the process. Any other pack is an archive. */
#define _DEFAULT_SOURCE /* For strsep(). */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fuzz/harness.h"
#include "store/http.h"
#include "store/hub_name.h"
#include "store/repository.h"
#include "store/store.h"

#define ENDPOINT "https://hub.invalid"

static const pack *hub;

/* ---- The hub: hub/FILE holds the answer for FILE, as a code, headers, a blank line and a body. */

/* Returns where the body starts. `text` must outlast the answer. */
static const char *give_head(http_answer *out, char *text, const http_request *request) {
    out->code = (int)(strtoul(strsep(&text, "\n"), NULL, 10) % 1000);
    for (char *value; (value = strsep(&text, "\n")) && *value;) {
        const char *name = strsep(&value, ":");
        if (value)
            request->header(request->context, name, value);
        if (strcmp(name, "Location") == 0)
            out->redirect = value;
    }
    return text ? text : "";
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
thaw_status __wrap_http_open(http_client **out, thaw_error *err);
thaw_status __wrap_http_send(http_answer *out, http_client *client, const http_request *request,
                             thaw_error *err);

thaw_status __wrap_http_open(http_client **out, thaw_error *err) {
    (void)err;
    *out = NULL;
    return THAW_OK;
}

thaw_status __wrap_http_send(http_answer *out, http_client *client, const http_request *request,
                             thaw_error *err) {
    (void)client;
    static char text[4096];
    EXPECT(!request->token || strncasecmp(request->url, ENDPOINT "/", strlen(ENDPOINT) + 1) == 0);
    EXPECT(strncasecmp(request->url, "https://", 8) == 0);
    *out = (http_answer){.code = 404};
    path_buffer name;
    TRY(path_format(name, err, "hub/%s", path_leaf(request->url)));
    const packed_file *answer = pack_find(hub, name);
    if (!answer)
        return THAW_OK;
    snprintf(text, sizeof text, "%.*s", (int)answer->size, answer->bytes);
    const char *body = give_head(out, text, request);
    if (!request->body || out->code / 100 != 2 || !*body)
        return THAW_OK;
    return request->body(request->context, out->code, body, strlen(body), err);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Only the wait before another attempt reports no total. */
static bool never_wait(void *user, const char *what, uint64_t done, uint64_t total) {
    (void)user, (void)what, (void)done;
    return total > 0;
}

static void resolve(const char *name, size_t variant) {
    reporter to = {.notice = fuzz_notice, .progress = never_wait};
    path_buffer found;
    if (succeeded(store_resolve(found, name, ".", (store_need)(variant % 3), &to, &fuzz_error)))
        EXPECT(fuzz_path(found));
}

/* The second time, the cache has what the first one left. */
static void download(const fuzz_input *input) {
    hub = &input->pack;
    setenv("HF_ENDPOINT", ENDPOINT, 1);
    setenv("HF_TOKEN", "token", 1);
    setenv("HF_HUB_CACHE", "./cache", 1);
    setenv("HF_HUB_OFFLINE", "0", 1);
    resolve("hf:owner/name", input->variant);
    resolve("hf:owner/name", input->variant / 3);
}

/* ---- Names ---- */

static void parse_name(const packed_file *given) {
    char *name = strndup(given->bytes, given->size);
    EXPECT(name);
    hub_name on_hub;
    if (succeeded(hub_name_parse(&on_hub, name, &fuzz_error)))
        EXPECT(hub_is_plain_path(on_hub.repository) && hub_is_plain_path(on_hub.revision));
    hub_etag etag;
    if (hub_etag_parse(etag, name))
        EXPECT(hub_is_plain_path(etag) && !strchr(etag, '/'));
    repository_name kept;
    succeeded(repository_name_parse(&kept, name, &fuzz_error));
    free(name);
}

void fuzz_target(const fuzz_input *input) {
    const packed_file *name = pack_find(&input->pack, "name");
    if (name)
        parse_name(name);
    else if (fuzz_path("hub"))
        download(input);
    else
        resolve(input->subject, 0);
}
