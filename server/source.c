#include "source.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "messages.h"
#include "names.h"

static thaw_status take_listing(thaw_listing **out, const source *s, bool must_exist,
                                thaw_error *err) {
    if (s->kind == SOURCE_VERSIONS)
        return thaw_repository_versions(out, s->path, err);
    thaw_status status = thaw_repository_list(out, s->path, err);
    if (status != THAW_OK || !must_exist || thaw_listing_count(*out) > 0)
        return status;
    thaw_listing *empty = *out; /* Only a repository that is named is an error if it is missing. */
    status = thaw_repository_list(out, thaw_listing_folder(empty), err);
    thaw_listing_free(empty);
    return status;
}

thaw_status source_list(const source *s, bool must_exist, source_visitor visit, void *context,
                        thaw_error *err) {
    if (s->kind == SOURCE_MODEL) {
        visit(context, &(thaw_listing_entry){.name = s->name, .version = 1, .path = s->path});
        return THAW_OK;
    }
    thaw_listing *listing;
    thaw_status status = take_listing(&listing, s, must_exist, err);
    if (status != THAW_OK)
        return status;
    for (size_t i = 0; i < thaw_listing_count(listing); i++) {
        thaw_listing_entry e = *thaw_listing_at(listing, i);
        bool is_member = strcmp(e.name, s->member) == 0 &&
                         (s->member_version == NEWEST_VERSION || s->member_version == e.version);
        if (s->kind != SOURCE_REPOSITORY)
            e.name = s->name;
        if (s->kind != SOURCE_MEMBER || is_member)
            visit(context, &e);
    }
    thaw_listing_free(listing);
    return THAW_OK;
}

static void note_found(void *found, const thaw_listing_entry *e) {
    (void)e;
    *(bool *)found = true;
}

static bool lists_any(const source *s) {
    bool found = false;
    source_list(s, false, note_found, &found, &(thaw_error){0});
    return found;
}

/* A model's own folder may hold numbered ones too, of its exports or its logs. */
static bool has_model_files(DIR *folder) {
    static const char *const names[] = {"config.json", "bert_config.json", "saved_model.pb",
                                        "checkpoint"};
    struct stat facts;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (fstatat(dirfd(folder), names[i], &facts, 0) == 0 && !S_ISDIR(facts.st_mode))
            return true;
    return false;
}

static bool is_empty(DIR *folder) {
    for (const struct dirent *item; (item = readdir(folder));)
        if (item->d_name[0] != '.')
            return false;
    return true;
}

typedef struct {
    bool numbers, others;
} model_names;

static void note_name(void *context, const thaw_listing_entry *e) {
    model_names *found = context;
    bool is_number = parse_version(&(int64_t){0}, e->name, strlen(e->name));
    found->numbers |= is_number;
    found->others |= !is_number;
}

/* An empty folder is watched: for one model's versions if it is given a name, else for models. */
static source_kind kind_of_folder(DIR *folder, const server_options *options) {
    if (has_model_files(folder))
        return SOURCE_MODEL;
    model_names found = {0};
    source_list(&(source){SOURCE_REPOSITORY, options->source}, false, note_name, &found,
                &(thaw_error){0});
    /* Among other models, one that is named 2024 is no version. */
    if (found.numbers && found.others && !options->name)
        return SOURCE_REPOSITORY;
    if (lists_any(&(source){SOURCE_VERSIONS, options->source}))
        return SOURCE_VERSIONS;
    if (found.others)
        return SOURCE_REPOSITORY;
    return !is_empty(folder) ? SOURCE_MODEL : options->name ? SOURCE_VERSIONS : SOURCE_REPOSITORY;
}

static void identify(source *out, const server_options *options) {
    DIR *folder = opendir(options->source);
    if (folder) {
        *out = (source){kind_of_folder(folder, options), options->source};
        closedir(folder);
        return;
    }
    *out = (source){SOURCE_MEMBER, options->open.repository};
    size_t size = split_version(&out->member_version, options->source);
    snprintf(out->member, sizeof out->member, "%.*s", (int)size, options->source);
    if (access(options->source, F_OK) == 0 || !lists_any(out))
        *out = (source){SOURCE_MODEL, options->source};
}

static void drop_ending(char *name) {
    static const char *const endings[] = {".thaw", ".pb",     ".pbtxt",      ".h5",
                                          ".hdf5", ".keras",  ".zip",        ".tar",
                                          ".tgz",  ".tar.gz", ".safetensors"};
    size_t size = strlen(name);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        size_t length = strlen(endings[i]);
        if (size > length && strcmp(name + size - length, endings[i]) == 0)
            name[size - length] = '\0';
    }
}

/* The last part of the path, without a file's ending or the hub's revision. */
static void name_after(char out[NAME_BYTES], const char *given) {
    char path[PATH_MAX];
    bool on_hub = strncmp(given, "hf:", 3) == 0;
    snprintf(path, sizeof path, "%.*s", (int)strcspn(given, on_hub ? "@" : ""), given);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    /* Only "." and ".." are resolved, since a link's own name is the one that its user knows. */
    char *whole = path[strlen(path) - 1] == '.' ? realpath(given, NULL) : NULL;
    const char *start = whole ? whole : path + (on_hub ? 3 : 0), *slash = strrchr(start, '/');
    snprintf(out, NAME_BYTES, "%.*s", NAME_BYTES - 1, slash ? slash + 1 : start);
    free(whole);
    drop_ending(out);
    for (char *at = out; (at = strpbrk(at, ":@"));)
        *at = '-';
}

thaw_status source_identify(source *out, const server_options *options, thaw_error *err) {
    *out = (source){SOURCE_REPOSITORY, options->open.repository};
    if (options->source)
        identify(out, options);
    if (!options->source || out->kind == SOURCE_REPOSITORY)
        return options->name ? set_error(err, THAW_ERROR_ARGUMENT,
                                         "a repository's models have their folders' names, so it "
                                         "takes no name; give one model, or one model's folder")
                             : THAW_OK;
    if (options->name || out->kind == SOURCE_MEMBER)
        snprintf(out->name, sizeof out->name, "%s", options->name ? options->name : out->member);
    else
        name_after(out->name, options->source);
    return THAW_OK;
}
