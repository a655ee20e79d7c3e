#include "store/repository.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MOST_SHOWN = 12 };

static bool is_name(const char *text, size_t size) {
    return size > 0 && size <= LONGEST_MODEL_NAME && text[0] != '.' && text[0] != '-' &&
           strspn(text, LETTERS DIGITS "._-") == size;
}

int64_t repository_version_of(const char *text) {
    int64_t number = 0;
    if (!*text || text[strspn(text, DIGITS)])
        return NO_VERSION;
    for (; *text; text++) {
        int digit = *text - '0';
        if (number > (INT64_MAX - digit) / 10)
            return NO_VERSION;
        number = number * 10 + digit;
    }
    return number;
}

thaw_status repository_name_parse(repository_name *out, const char *text, thaw_error *err) {
    size_t size = strcspn(text, "@");
    if (!is_name(text, size))
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "\"%.200s\" cannot be a model's name, which has up to %d ASCII letters, "
                    "digits, dots, dashes and underscores, and starts with no dot or dash",
                    text, LONGEST_MODEL_NAME);
    snprintf(out->model, sizeof out->model, "%.*s", (int)size, text);
    out->version = text[size] ? repository_version_of(text + size + 1) : NO_VERSION;
    if (text[size] && out->version == NO_VERSION)
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "\"%.200s\" is no version, which is a whole number, as in %s@2",
                    text + size + 1, out->model);
    return THAW_OK;
}

static const char *variable(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* A variable that was set in a unit file or a Dockerfile keeps its tilde. */
static thaw_status from_home(path_buffer out, const char *folder, const char *rest,
                             thaw_error *err) {
    const char *home = variable("HOME");
    if (folder[0] != '~' || (folder[1] && folder[1] != '/'))
        return path_format(out, err, "%s%s", folder, rest);
    if (!home)
        return FAIL(err, THAW_ERROR_NOT_FOUND,
                    "there is no repository of models, since HOME is not set; set THAW_MODELS");
    return path_format(out, err, "%s%s%s", home, folder + 1, rest);
}

thaw_status repository_locate(path_buffer out, const char *given, thaw_error *err) {
    const char *models = variable("THAW_MODELS"), *data = variable("XDG_DATA_HOME");
    if (given && !*given)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the name of the repository is empty");
    if (given || models)
        return from_home(out, given ? given : models, "", err);
    return from_home(out, data ? data : "~/.local/share", "/thaw/models", err);
}

typedef struct {
    thaw_listing *into;
    const char *model;
} version_search;

static thaw_status note_version(void *context, const char *path, const char *name,
                                thaw_error *err) {
    const version_search *s = context;
    thaw_listing_entry entry = {s->model, repository_version_of(name)};
    if (entry.version == NO_VERSION || !path_is_folder(path))
        return THAW_OK;
    entry.path = arena_strdup(&s->into->memory, path);
    return entry.path && VEC_PUSH(&s->into->entries, entry) ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status add_versions(thaw_listing *into, const char *folder, const char *model,
                                thaw_error *err) {
    version_search s = {into, arena_strdup(&into->memory, model)};
    return s.model ? folder_visit(folder, note_version, &s, err) : FAIL_MEMORY(err);
}

/* Somebody else's folder, or one that is being removed, does not hide the rest. */
static thaw_status note_model(void *into, const char *path, const char *name, thaw_error *err) {
    if (!is_name(name, strlen(name)) || !path_is_folder(path) || access(path, R_OK) != 0)
        return THAW_OK;
    thaw_status status = add_versions(into, path, name, err);
    return status == THAW_ERROR_NOT_FOUND ? THAW_OK : status;
}

static int compare_entries(const void *one, const void *other) {
    const thaw_listing_entry *a = one, *b = other;
    int by_name = strcmp(a->name, b->name);
    if (by_name != 0)
        return by_name;
    if (a->version != b->version)
        return a->version < b->version ? -1 : 1;
    return strlen(a->path) < strlen(b->path) ? -1 : strlen(a->path) > strlen(b->path);
}

/* Of 7 and 007, the shorter stands for the version. */
static void put_in_order(thaw_listing *l) {
    thaw_listing_entry *e = l->entries.items;
    if (l->entries.count == 0)
        return;
    qsort(e, l->entries.count, sizeof *e, compare_entries);
    size_t kept = 1;
    for (size_t i = 1; i < l->entries.count; i++)
        if (e[i].version != e[kept - 1].version || strcmp(e[i].name, e[kept - 1].name) != 0)
            e[kept++] = e[i];
    l->entries.count = kept;
}

static thaw_status set_folder(thaw_listing *l, const char *folder, thaw_error *err) {
    size_t size = strlen(folder);
    while (size > 1 && folder[size - 1] == '/')
        size--;
    l->folder = arena_copy(&l->memory, folder, size);
    return l->folder ? THAW_OK : FAIL_MEMORY(err);
}

thaw_status repository_list(thaw_listing *into, const char *given, thaw_error *err) {
    path_buffer root;
    TRY(repository_locate(root, given, err));
    TRY(set_folder(into, root, err));
    thaw_status status = folder_visit(into->folder, note_model, into, err);
    put_in_order(into);
    return status == THAW_ERROR_NOT_FOUND && !given ? THAW_OK : status;
}

thaw_status repository_list_versions(thaw_listing *into, const char *base_path, thaw_error *err) {
    path_buffer real;
    TRY(set_folder(into, base_path, err));
    const char *name = path_leaf(into->folder);
    if ((strcmp(name, ".") == 0 || strcmp(name, "..") == 0) && realpath(base_path, real))
        name = path_leaf(real);
    TRY(add_versions(into, into->folder, name, err));
    put_in_order(into);
    return THAW_OK;
}

void listing_clear(thaw_listing *l) {
    free(l->entries.items);
    arena_free(&l->memory);
    *l = (thaw_listing){0};
}

static void append_names(thaw_error *err, const thaw_listing *all) {
    const thaw_listing_entry *e = all->entries.items;
    size_t names = 0;
    for (size_t i = 0; i < all->entries.count; i++)
        if ((i == 0 || e[i].name != e[i - 1].name) && names++ < MOST_SHOWN)
            error_append(err, "%s%s", i == 0 ? ", only " : ", ", e[i].name);
    if (names > MOST_SHOWN)
        error_append(err, " and %zu more", names - MOST_SHOWN);
}

static thaw_status refuse_model(const char *root, const char *model, thaw_error *err) {
    thaw_listing all = {0};
    error_set(err, THAW_ERROR_NOT_FOUND, "the repository %s has no model named %s", root, model);
    if (err && repository_list(&all, root, NULL) == THAW_OK)
        append_names(err, &all);
    listing_clear(&all);
    return THAW_ERROR_NOT_FOUND;
}

static thaw_status refuse_version(const char *root, const repository_name *name,
                                  const thaw_listing *versions, thaw_error *err) {
    size_t count = versions->entries.count, first = count > MOST_SHOWN ? count - MOST_SHOWN : 0;
    error_set(err, THAW_ERROR_NOT_FOUND,
              "the repository %s has no version %" PRId64 " of %s, only%s", root, name->version,
              name->model, first > 0 ? " ...," : "");
    for (size_t i = first; i < count; i++)
        error_append(err, "%s %" PRId64, i > first ? "," : "", versions->entries.items[i].version);
    return THAW_ERROR_NOT_FOUND;
}

static thaw_status choose(path_buffer out, const char *root, const repository_name *name,
                          const thaw_listing *versions, thaw_error *err) {
    for (size_t i = versions->entries.count; i-- > 0;) {
        const thaw_listing_entry *e = &versions->entries.items[i];
        if (name->version == NO_VERSION || name->version == e->version)
            return path_format(out, err, "%s", e->path);
    }
    return versions->entries.count > 0 ? refuse_version(root, name, versions, err)
                                       : refuse_model(root, name->model, err);
}

thaw_status repository_find(path_buffer out, const char *given, const repository_name *name,
                            thaw_error *err) {
    path_buffer root, base;
    TRY(repository_locate(root, given, err));
    TRY(path_inside(base, root, name->model, err));
    thaw_listing versions = {0};
    thaw_status status =
        path_is_file(base) ? THAW_OK : repository_list_versions(&versions, base, err);
    if (status == THAW_OK || status == THAW_ERROR_NOT_FOUND)
        status = choose(out, root, name, &versions, err);
    listing_clear(&versions);
    return status;
}
