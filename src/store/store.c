#include "store/store.h"

#include <string.h>
#include <sys/stat.h>

#include "store/archive.h"
#include "store/hub.h"

/* What follows `prefix`, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The name on the hub that a missing path was probably meant as, or NULL. */
static const char *likely_hub_name(const char *path) {
    const char *page = after(path, "https://huggingface.co/");
    const char *text = page ? page : path;
    hub_name name;
    if (hub_name_parse(&name, text, NULL) != THAW_OK)
        return NULL;
    char *slash = strchr(name.repository, '/');
    if (!slash)
        return strchr(name.repository, '.') ? NULL : text;
    *slash = '\0';
    return page || !path_is_folder(name.repository) ? text : NULL;
}

/* A checkpoint is named by the common start of its files' names. */
static bool is_checkpoint_prefix(const char *path) {
    path_buffer index;
    return path_format(index, NULL, "%s.index", path) == THAW_OK && path_is_file(index);
}

static thaw_status resolve_path(path_buffer out, const char *path, const reporter *to,
                                thaw_error *err) {
    struct stat facts;
    if (!*path)
        return FAIL(err, THAW_ERROR_NOT_FOUND,
                    "the model's name is empty; give a file, a folder or hf:OWNER/NAME");
    if (is_checkpoint_prefix(path) || stat(path, &facts) == 0)
        return archive_resolve(out, path, to, err);
    thaw_status status = FAIL_ERRNO(err, "%s", path);
    const char *suggestion = likely_hub_name(path);
    if (suggestion)
        error_append(err, "; for a model on the Hugging Face hub, write hf:%s", suggestion);
    else if (strstr(path, "://"))
        error_append(err, "; thaw opens files, folders and hf:OWNER/NAME, so download it first");
    return status;
}

thaw_status store_resolve(path_buffer out, const char *name, store_need need, const reporter *to,
                          thaw_error *err) {
    const char *on_hub = after(name, "hf:");
    if (!on_hub)
        return resolve_path(out, name, to, err);
    hub_name parsed;
    TRY(error_at(hub_name_parse(&parsed, on_hub, err), err, name));
    return error_at(hub_resolve(out, &parsed, need, to, err), err, name);
}
