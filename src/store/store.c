#include "store/store.h"

#include <string.h>
#include <sys/stat.h>

#include "store/hub.h"
#include "store/repository.h"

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
        return strpbrk(page ? name.repository : text, ".@") ? NULL : text;
    *slash = '\0';
    return page || !path_is_folder(name.repository) ? text : NULL;
}

bool store_is_checkpoint_prefix(const char *path) {
    path_buffer index;
    return path_format(index, NULL, "%s.index", path) == THAW_OK && path_is_file(index);
}

/* A path wins over a name in the repository, so that adding a model changes no command that worked
 * before. */
static thaw_status resolve_path(path_buffer out, const char *path, const char *repository,
                                const reporter *to, thaw_error *err) {
    repository_name name;
    path_buffer version, versions;
    if (repository_name_parse(&name, path, NULL) == THAW_OK &&
        repository_find(version, repository, &name, NULL) == THAW_OK &&
        path_parent(versions, version, NULL) == THAW_OK && !path_is_same(versions, path))
        report_notice(to, "taking the path ./%s, and not the repository's %s@%s, which is in %s",
                      path, name.model, path_leaf(version), version);
    return path_format(out, err, "%s", path);
}

static void suggest_hub(const char *path, thaw_error *err) {
    const char *suggestion = likely_hub_name(path);
    if (suggestion)
        error_append(err, "; for a model on the Hugging Face hub, write hf:%s", suggestion);
    else if (strstr(path, "://"))
        error_append(err, "; thaw opens files, folders and hf:OWNER/NAME, so download it first");
}

/* `text` is no path, and errno says why. The error gives both readings. */
static thaw_status resolve_name(path_buffer out, const char *text, const char *repository,
                                thaw_error *err) {
    thaw_error as_path, as_name;
    thaw_status status = FAIL_ERRNO(&as_path, "%s", text);
    repository_name name;
    bool is_name = repository_name_parse(&name, text, &as_name) == THAW_OK;
    if (is_name && (status = repository_find(out, repository, &name, &as_name)) == THAW_OK)
        return THAW_OK;
    error_set(err, status, "%s", as_path.message);
    if (is_name || (strchr(text, '@') && !strchr(text, '/')))
        error_append(err, ", and %s", as_name.message);
    suggest_hub(text, err);
    return status;
}

static thaw_status resolve_local(path_buffer out, const char *name, const char *repository,
                                 const reporter *to, thaw_error *err) {
    struct stat facts;
    if (!*name)
        return FAIL(err, THAW_ERROR_NOT_FOUND,
                    "the model's name is empty; give a file, a folder or hf:OWNER/NAME");
    if (store_is_checkpoint_prefix(name) || stat(name, &facts) == 0)
        return resolve_path(out, name, repository, to, err);
    return resolve_name(out, name, repository, err);
}

thaw_status store_resolve(path_buffer out, const char *name, const char *repository,
                          store_need need, const reporter *to, thaw_error *err) {
    const char *on_hub = after(name, "hf:");
    if (!on_hub)
        return resolve_local(out, name, repository, to, err);
    hub_name parsed;
    TRY(error_at(hub_name_parse(&parsed, on_hub, err), err, name));
    return error_at(hub_resolve(out, &parsed, need, to, err), err, name);
}
