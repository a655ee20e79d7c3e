#include "store/hub_settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/file.h"

enum { DEFAULT_SECONDS = 10, MOST_SECONDS = 24 * 3600 };

/* NULL for a variable that is unset or empty. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either(const char *name, const char *older_name) {
    return variable(variable(name) ? name : older_name);
}

static bool is_true(const char *value) {
    static const char *const spellings[] = {"1", "on", "yes", "true"};
    for (size_t i = 0; value && i < COUNT_OF(spellings); i++)
        if (ascii_casecmp(value, spellings[i]) == 0)
            return true;
    return false;
}

static int seconds(const char *name) {
    const char *value = variable(name);
    long number = value ? strtol(value, NULL, 10) : 0;
    return number > 0 ? (int)size_min((size_t)number, MOST_SECONDS) : DEFAULT_SECONDS;
}

/* `start` and `rest` joined, with a leading "~/" expanded: no shell does that in a Dockerfile. */
static thaw_status expand(path_buffer out, const char *start, const char *rest, thaw_error *err) {
    if (strncmp(start, "~/", 2) != 0)
        return path_format(out, err, "%s%s", start, rest);
    const char *home = variable("HOME");
    if (!home)
        return FAIL(err, THAW_ERROR_IO,
                    "there is no folder to keep models in, since HOME is not set; set HF_HOME");
    return path_format(out, err, "%s%s%s", home, start + 1, rest);
}

/* The path `chosen`, or if that is NULL, `entry` in the hub's home folder. */
static thaw_status locate(path_buffer out, const char *chosen, const char *entry, thaw_error *err) {
    if (chosen)
        return expand(out, chosen, "", err);
    const char *home = variable("HF_HOME"), *caches = variable("XDG_CACHE_HOME");
    if (home)
        return expand(out, home, entry, err);
    path_buffer usual;
    TRY(expand(usual, caches ? caches : "~/.cache", "/huggingface", err));
    return expand(out, usual, entry, err);
}

static thaw_status read_endpoint(path_buffer out, thaw_error *err) {
    const char *url = variable("HF_ENDPOINT");
    TRY(path_format(out, err, "%s", url ? url : "https://huggingface.co"));
    for (size_t size = strlen(out); size > 0 && out[size - 1] == '/';)
        out[--size] = '\0';
    if (strncmp(out, "https://", 8) != 0 && strncmp(out, "http://", 7) != 0)
        return FAIL(err, THAW_ERROR_IO, "HF_ENDPOINT must start with https:// or http://");
    return THAW_OK;
}

/* The token goes into a header, so it must be one word. No message may show it. */
static thaw_status take_token(path_buffer out, const char *text, const char *source,
                              thaw_error *err) {
    static const char blank[] = " \t\r\n";
    text += strspn(text, blank);
    size_t size = strcspn(text, blank);
    if (size >= sizeof(path_buffer) || text[size + strspn(text + size, blank)] != '\0')
        return FAIL(err, THAW_ERROR_IO, "%s must hold an access token and nothing else", source);
    return path_format(out, err, "%.*s", (int)size, text);
}

static thaw_status read_token(path_buffer out, thaw_error *err) {
    out[0] = '\0';
    if (is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        return THAW_OK;
    const char *token = either("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (token)
        return take_token(out, token, "HF_TOKEN", err);

    /* Most models need no token, so a file that cannot be read is no reason to stop. */
    path_buffer path;
    buffer text = {0};
    thaw_status status = THAW_OK;
    if (locate(path, variable("HF_TOKEN_PATH"), "/token", NULL) == THAW_OK &&
        file_read_all(&text, path, sizeof(path_buffer), NULL) == THAW_OK)
        status = take_token(out, text.data, path, err);
    buffer_free(&text);
    return status;
}

thaw_status hub_settings_read(hub_settings *out, thaw_error *err) {
    out->offline = is_true(either("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
    out->head_seconds = seconds("HF_HUB_ETAG_TIMEOUT");
    out->download_seconds = seconds("HF_HUB_DOWNLOAD_TIMEOUT");
    TRY(locate(out->cache, either("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "/hub", err));
    TRY(read_endpoint(out->endpoint, err));
    return read_token(out->token, err);
}
