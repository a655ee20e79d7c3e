#include "store/hub_name.h"

#include <stdio.h>
#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static bool is_hex(const char *text, size_t size) {
    return strspn(text, "0123456789abcdef") == size && text[size] == '\0';
}

bool hub_is_commit(const char *text) {
    return is_hex(text, 40);
}

bool hub_is_sha256(const char *etag) {
    return is_hex(etag, 64);
}

bool hub_etag_parse(hub_etag out, const char *header) {
    if (strncmp(header, "W/", 2) == 0)
        header += 2;
    header += *header == '"';
    size_t size = strspn(header, WORD_CHARACTERS);
    const char *rest = header + size + (header[size] == '"');
    if (size == 0 || size >= sizeof(hub_etag) || *rest)
        return false;
    snprintf(out, sizeof(hub_etag), "%.*s", (int)size, header);
    return true;
}

bool hub_is_plain_path(const char *path) {
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return false;
    for (const char *part = path;; part++) {
        size_t size = strcspn(part, "/");
        if (size <= 2 && strspn(part, ".") == size)
            return false;
        part += size;
        if (!*part)
            return true;
    }
}

/* "--" is out because it stands for the slash in the cache. */
static bool is_repository(const char *text) {
    return text[strspn(text, WORD_CHARACTERS "./")] == '\0' && hub_is_plain_path(text) &&
           strchr(text, '/') == strrchr(text, '/') && !strstr(text, "--") && !strstr(text, "..");
}

thaw_status hub_name_parse(hub_name *out, const char *text, thaw_error *err) {
    size_t size = strcspn(text, "@");
    const char *revision = text[size] ? text + size + 1 : "main";
    if (size < sizeof out->repository && strlen(revision) < sizeof out->revision) {
        snprintf(out->repository, sizeof out->repository, "%.*s", (int)size, text);
        snprintf(out->revision, sizeof out->revision, "%s", revision);
        if (is_repository(out->repository) && hub_is_plain_path(out->revision))
            return THAW_OK;
    }
    return FAIL(err, THAW_ERROR_NOT_FOUND,
                "not a name on the hub; write hf:OWNER/NAME or hf:OWNER/NAME@REVISION, as in "
                "hf:dslim/bert-base-NER");
}
