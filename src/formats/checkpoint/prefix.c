/* From what a user names to the prefix of a checkpoint. */
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/state_file.h"
#include "formats/checkpoint/table.h"

#define DIGITS "?????"
#define SHARD_ENDING ".data-" DIGITS "-of-" DIGITS

static bool has_index(const char *prefix) {
    path_buffer index;
    return path_format(index, NULL, "%s.index", prefix) == THAW_OK && path_is_file(index);
}

static bool is_prefix(const char *prefix) {
    return has_index(prefix) || (path_is_file(prefix) && table_is_file(prefix));
}

/* Takes off the end of `path` if that matches `ending`, in which ? is any character. */
static bool cut_ending(char *path, const char *ending) {
    size_t size = strlen(path), cut = strlen(ending);
    if (size <= cut || !glob_matches(ending, path + size - cut))
        return false;
    path[size - cut] = '\0';
    return true;
}

typedef struct {
    const char *prefix;
    bool found;
} shard_search;

static thaw_status note_shard(void *context, const char *path, const char *name, thaw_error *err) {
    (void)name;
    shard_search *s = context;
    path_buffer stem;
    TRY(path_format(stem, err, "%s", path));
    s->found |= cut_ending(stem, SHARD_ENDING) && strcmp(stem, s->prefix) == 0;
    return THAW_OK;
}

/* Data whose index is lost must be reported, not passed over for an older checkpoint. */
static bool has_shard(const char *prefix) {
    path_buffer folder;
    shard_search search = {prefix};
    return path_parent(folder, prefix, NULL) == THAW_OK &&
           folder_visit(folder, note_shard, &search, NULL) == THAW_OK && search.found;
}

/* A folder that has moved still names its old place, perhaps as Windows writes it. What lies
 * outside the folder is never taken, even if it is there. */
static bool find_noted(path_buffer prefix, const char *folder) {
    path_buffer noted;
    if (state_file_read(noted, folder, NULL) != THAW_OK)
        return false;
    for (const char *tail = noted; *tail; tail += strspn(tail, "/\\")) {
        if (path_inside(prefix, folder, tail, NULL) == THAW_OK &&
            (is_prefix(prefix) || has_shard(prefix)))
            return true;
        tail += strcspn(tail, "/\\");
    }
    return false;
}

/* The size of a prefix without the step that it may end in. */
static size_t stem_size(const char *prefix) {
    size_t size = strlen(prefix);
    while (size > 0 && strchr("0123456789", prefix[size - 1]))
        size--;
    return size;
}

typedef struct {
    path_buffer latest; /* Empty if the folder has no checkpoint. */
    path_buffer rival;  /* One that differs from it by more than the step, if there is any. */
    size_t count;
} folder_survey;

static void consider(folder_survey *s, const char *prefix) {
    size_t stem = stem_size(prefix);
    s->count++;
    if (*s->latest && (stem != stem_size(s->latest) || memcmp(prefix, s->latest, stem) != 0))
        path_format(s->rival, NULL, "%s", prefix);
    else if (!*s->latest ||
             strtoull(prefix + stem, NULL, 10) > strtoull(s->latest + stem, NULL, 10))
        path_format(s->latest, NULL, "%s", prefix);
}

static thaw_status note_entry(void *s, const char *path, const char *name, thaw_error *err) {
    path_buffer prefix;
    TRY(path_format(prefix, err, "%s", path));
    if (name[0] != '.' && path_is_file(prefix) &&
        (cut_ending(prefix, ".index") || table_is_file(prefix)))
        consider(s, prefix);
    return THAW_OK;
}

static void survey(folder_survey *s, const char *folder) {
    s->latest[0] = s->rival[0] = '\0';
    s->count = 0;
    folder_visit(folder, note_entry, s, NULL);
}

/* A state file that cannot be read may have meant any of the steps. */
static thaw_status check_survey(const folder_survey *s, const char *folder, thaw_error *err) {
    path_buffer noted;
    thaw_status status = s->count > 1 ? state_file_read(noted, folder, err) : THAW_OK;
    if (status != THAW_OK)
        error_append(err, "; or name the checkpoint you mean, such as %s", s->latest);
    else if (*s->rival)
        return FAIL(
            err, THAW_ERROR_MODEL,
            "the folder holds several checkpoints, such as %s and %s; name the one you mean",
            s->latest, s->rival);
    return status;
}

static bool find_in_folder(path_buffer prefix, const char *folder) {
    if (find_noted(prefix, folder))
        return true;
    folder_survey s;
    survey(&s, folder);
    return *s.latest && check_survey(&s, folder, NULL) == THAW_OK &&
           path_format(prefix, NULL, "%s", s.latest) == THAW_OK;
}

thaw_status checkpoint_check_choice(const char *path, thaw_error *err) {
    folder_survey s;
    survey(&s, path);
    return check_survey(&s, path, err);
}

static bool find_by_state_file(path_buffer prefix, const char *path) {
    path_buffer folder;
    return strcmp(path_leaf(path), STATE_FILE_NAME) == 0 &&
           path_beside(folder, path, ".", NULL) == THAW_OK && find_in_folder(prefix, folder);
}

bool checkpoint_find_prefix(path_buffer prefix, const char *path) {
    if (path_format(prefix, NULL, "%s", path) != THAW_OK)
        return false;
    if (path_is_folder(path))
        return find_in_folder(prefix, path) ||
               (has_index(path) && path_format(prefix, NULL, "%s", path) == THAW_OK);
    if (cut_ending(prefix, ".index") || cut_ending(prefix, SHARD_ENDING))
        return true;
    if (cut_ending(prefix, ".meta"))
        return is_prefix(prefix);
    return path_is_file(path) ? table_is_file(path) || find_by_state_file(prefix, path)
                              : has_index(path);
}
