#include "store/repository_change.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/shortage.h"
#include "store/remove_tree.h"
#include "store/repository_lock.h"

#define WORK_PREFIX ".work-"
#define MARK_PREFIX ".removed-"

/* Each further attempt takes a sweep by another process at just the wrong moment. */
enum { MOST_ATTEMPTS = 100 };

static const char *after(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

/* ---- Work folders ---- */

typedef struct {
    path_buffer folder, lock_file, content;
    int lock;
} work;

typedef enum { CLAIM_WON, CLAIM_LOST, CLAIM_WITHOUT_LOCKS, CLAIM_FAILED } claim;

/* The lock is on a file, since NFS tells no other host of a lock on a folder. Unless the claim is
 * lost or fails, `w->lock` is open. */
static claim work_claim(work *w) {
    if (path_inside(w->lock_file, w->folder, "lock", NULL) != THAW_OK ||
        path_inside(w->content, w->folder, "content", NULL) != THAW_OK)
        return CLAIM_FAILED;
    w->lock = open(w->lock_file, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (w->lock < 0)
        return errno == ENOENT ? CLAIM_LOST : CLAIM_FAILED;
    struct stat facts;
    bool is_locked = flock(w->lock, LOCK_EX | LOCK_NB) == 0;
    if (!is_locked && errno != EWOULDBLOCK)
        return CLAIM_WITHOUT_LOCKS;
    if (is_locked && fstat(w->lock, &facts) == 0 && facts.st_nlink > 0)
        return CLAIM_WON;
    close(w->lock);
    return CLAIM_LOST;
}

/* Once the lock's file is gone another process may claim the folder, so the content goes first. */
static thaw_status work_end(const work *w, thaw_error *err) {
    thaw_status status =
        remove_tree(w->content) ? THAW_OK : FAIL_ERRNO(err, "cannot delete %s", w->content);
    unlink(w->lock_file);
    close(w->lock);
    rmdir(w->folder);
    return status;
}

static thaw_status work_start(work *w, const char *base, thaw_error *err) {
    thaw_status made = THAW_OK;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        made = path_make_folders(base, err);
        TRY(path_format(w->folder, err, "%s/" WORK_PREFIX "XXXXXX", base));
        claim outcome = mkdtemp(w->folder) ? work_claim(w)
                        : errno == ENOENT  ? CLAIM_LOST
                                           : CLAIM_FAILED;
        if (outcome == CLAIM_FAILED) {
            made = made == THAW_OK ? FAIL_ERRNO(err, "cannot write in %s", base) : made;
            rmdir(w->folder);
            return made;
        }
        if (outcome != CLAIM_LOST)
            return THAW_OK;
    }
    return made == THAW_OK ? FAIL_ERRNO(err, "cannot write in %s", base) : made;
}

static thaw_status sweep_work(void *swept, const char *path, const char *name, thaw_error *err) {
    work w;
    struct stat facts;
    if (!after(name, WORK_PREFIX) || lstat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        return THAW_OK;
    TRY(path_format(w.folder, err, "%s", path));
    claim outcome = work_claim(&w);
    if (outcome == CLAIM_WITHOUT_LOCKS)
        close(w.lock);
    if (outcome == CLAIM_WON) {
        work_end(&w, NULL);
        *(bool *)swept = true;
    }
    return THAW_OK;
}

static thaw_status sweep_model(void *unused, const char *path, const char *name, thaw_error *err) {
    (void)unused, (void)err;
    bool swept = false;
    if (name[0] != '.' && folder_visit(path, sweep_work, &swept, NULL) == THAW_OK && swept)
        rmdir(path); /* If that was to be its first version. */
    return THAW_OK;
}

/* Gives the model's folder of versions, and clears what dead processes left in the repository. */
static thaw_status prepare(path_buffer base, const char *given, const repository_name *name,
                           thaw_error *err) {
    path_buffer root;
    TRY(repository_locate(root, given, err));
    folder_visit(root, sweep_model, NULL, NULL);
    return path_inside(base, root, name->model, err);
}

/* ---- Numbers ---- */

typedef struct {
    int64_t wanted;       /* Or NO_VERSION. */
    path_buffer found;    /* Its folder, or "". */
    int64_t highest;      /* Of the versions, or NO_VERSION. */
    int64_t highest_ever; /* Of the marks too, and of files that have a number for a name. */
} survey;

static thaw_status note_number(void *context, const char *path, const char *name, thaw_error *err) {
    survey *s = context;
    const char *marked = after(name, MARK_PREFIX);
    int64_t number = repository_version_of(marked ? marked : name);
    if (number > s->highest_ever)
        s->highest_ever = number;
    if (number == NO_VERSION || marked || !path_is_folder(path))
        return THAW_OK;
    if (number > s->highest)
        s->highest = number;
    return number == s->wanted ? path_format(s->found, err, "%s", path) : THAW_OK;
}

static thaw_status take_survey(survey *s, const char *base, int64_t wanted, thaw_error *err) {
    *s = (survey){wanted, "", NO_VERSION, 0};
    thaw_status status = folder_visit(base, note_number, s, err);
    return status == THAW_ERROR_NOT_FOUND ? THAW_OK : status;
}

/* ---- Adding ---- */

static thaw_status choose_number(int64_t *out, const char *base, const repository_name *name,
                                 thaw_error *err) {
    survey s;
    TRY(take_survey(&s, base, name->version, err));
    if (*s.found)
        return FAIL(err, THAW_ERROR_IO,
                    "%s@%" PRId64 " already exists, as %s; give another version, or none for the "
                    "next, or remove that one first",
                    name->model, name->version, s.found);
    if (name->version == NO_VERSION && s.highest_ever == INT64_MAX)
        return FAIL(err, THAW_ERROR_IO, "%s has had the highest version there is; give one",
                    name->model);
    *out = name->version == NO_VERSION ? s.highest_ever + 1 : name->version;
    return THAW_OK;
}

static thaw_status publish(int64_t *version, const char *content, const char *base,
                           const repository_name *name, thaw_error *err) {
    for (;;) {
        path_buffer target;
        TRY(choose_number(version, base, name, err));
        TRY(path_format(target, err, "%s/%" PRId64, base, *version));
        TRY(shortage_check(err));
        if (rename(content, target) == 0) {
            path_sync_name(target);
            return THAW_OK;
        }
        if (errno != ENOTEMPTY && errno != EEXIST)
            return FAIL_ERRNO(err, "cannot make the folder %s", target);
    }
}

thaw_status repository_add(int64_t *version, const char *given, const repository_name *name,
                           version_filler fill, void *context, thaw_error *err) {
    path_buffer base;
    work w;
    TRY(prepare(base, given, name, err));
    TRY(choose_number(version, base, name, err)); /* Rather than find out after a download. */
    thaw_status status = work_start(&w, base, err);
    if (status == THAW_OK) {
        status = path_make_folders(w.content, err);
        if (status == THAW_OK)
            status = fill(context, w.content, err);
        if (status == THAW_OK)
            status = publish(version, w.content, base, name, err);
        work_end(&w, NULL);
    }
    if (status != THAW_OK)
        rmdir(base);
    return status;
}

/* ---- Removing ---- */

static thaw_status leave_mark(const char *base, int64_t version, thaw_error *err) {
    path_buffer path;
    TRY(path_format(path, err, "%s/" MARK_PREFIX "%" PRId64, base, version));
    int mark = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (mark < 0)
        return errno == EEXIST ? THAW_OK : FAIL_ERRNO(err, "cannot write in %s", base);
    close(mark);
    return THAW_OK;
}

/* It is no fault if another process was first. */
static thaw_status withdraw(const char *folder, const char *into, thaw_error *err) {
    version_lock lock;
    thaw_status status = THAW_OK;
    if (version_lock_take(&lock, folder, LOCK_TO_REMOVE) && rename(folder, into) != 0 &&
        errno != ENOENT)
        status = FAIL_ERRNO(err, "cannot remove %s", folder);
    version_lock_release(&lock);
    return status;
}

static thaw_status remove_folder(const char *base, const survey *s, thaw_error *err) {
    work w;
    TRY(work_start(&w, base, err));
    thaw_status status = s->wanted == s->highest ? leave_mark(base, s->wanted, err) : THAW_OK;
    if (status == THAW_OK)
        status = withdraw(s->found, w.content, err);
    if (status == THAW_OK)
        return error_at(work_end(&w, err), err, "the version is gone, but not all of its files");
    work_end(&w, NULL);
    return status;
}

/* With leading zeros, several folders may spell one version. */
static thaw_status remove_version(const char *base, int64_t version, thaw_error *err) {
    for (;;) {
        survey s;
        TRY(take_survey(&s, base, version, err));
        if (!*s.found)
            return THAW_OK;
        TRY(remove_folder(base, &s, err));
    }
}

/* From the lowest up, so that the name never comes to mean an older version. */
static thaw_status remove_all(const char *base, thaw_error *err) {
    thaw_listing versions = {0};
    thaw_status status = repository_list_versions(&versions, base, err);
    for (size_t i = 0; i < versions.entries.count && status == THAW_OK; i++)
        status = remove_version(base, versions.entries.items[i].version, err);
    listing_clear(&versions);
    return status;
}

static thaw_status clear_mark(void *unused, const char *path, const char *name, thaw_error *err) {
    (void)unused, (void)err;
    if (after(name, MARK_PREFIX))
        unlink(path);
    return THAW_OK;
}

/* Whatever else the folder holds is the user's, and stays. */
static void forget_if_empty(const char *base) {
    survey s;
    if (take_survey(&s, base, NO_VERSION, NULL) != THAW_OK || s.highest != NO_VERSION)
        return;
    folder_visit(base, clear_mark, NULL, NULL);
    rmdir(base);
}

thaw_status repository_remove(const char *given, const repository_name *name, thaw_error *err) {
    path_buffer base, folder;
    TRY(prepare(base, given, name, err));
    TRY(repository_find(folder, given, name, err));
    TRY(name->version == NO_VERSION ? remove_all(base, err)
                                    : remove_version(base, name->version, err));
    forget_if_empty(base);
    return THAW_OK;
}
