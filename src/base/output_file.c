#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/shortage.h"
#include "base/system.h"

struct output_file {
    int descriptor; /* -1 if no new file is to take the place of the earlier one. */
    bool replace, is_named;
    const reporter *reporter;
    path_buffer path;
    path_buffer temporary; /* Empty while the file has no name. */
    path_buffer earlier;   /* Where the file that it replaces waits, or empty. */
    VEC(size_t) made; /* The folders that had to be made, outermost first, as lengths of `path`. */
};

static bool is_removal(const output_file *f) {
    return f->descriptor < 0;
}

static thaw_status check_target(const output_file *f, thaw_error *err) {
    struct stat facts;
    if (stat(f->path, &facts) != 0)
        return errno == ENOENT && *f->path ? THAW_OK : FAIL_ERRNO(err, "cannot write %s", f->path);
    if (!S_ISREG(facts.st_mode))
        return FAIL(err, THAW_ERROR_IO, "%s exists, and is not a regular file", f->path);
    if (!f->replace)
        return FAIL(err, THAW_ERROR_IO, "%s already exists; pass --force to replace it", f->path);
    return THAW_OK;
}

/* A writer holds a lock on its temporary file, which is how a sweep tells that it lives. False if
 * a sweep came first. Where the file system has no locks, nothing is swept. */
static bool claim(int descriptor) {
    struct stat facts;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno != EWOULDBLOCK;
    return fstat(descriptor, &facts) != 0 || facts.st_nlink > 0;
}

static thaw_status choose_temporary(path_buffer out, const output_file *f, unsigned attempt,
                                    thaw_error *err) {
    return path_format(out, err, "%s.%ld-%u.part", f->path, (long)getpid(), attempt);
}

static thaw_status make_folders(output_file *f, thaw_error *err) {
    for (const char *slash = f->path; (slash = strchr(slash + 1, '/'));) {
        path_buffer folder;
        size_t size = (size_t)(slash - f->path);
        TRY(path_format(folder, err, "%.*s", (int)size, f->path));
        if (path_is_folder(folder))
            continue;
        if (!VEC_RESERVE(&f->made, f->made.count + 1))
            return FAIL_MEMORY(err);
        TRY(path_make_folders(folder, err));
        f->made.items[f->made.count++] = size;
    }
    return THAW_OK;
}

/* Frees `f`, and after a failure removes the folders that were made for it. */
static void release(output_file *f, thaw_status status) {
    for (size_t i = f->made.count; status != THAW_OK && i-- > 0;) {
        f->path[f->made.items[i]] = '\0';
        rmdir(f->path);
    }
    free(f->made.items);
    free(f);
}

/* Where it can, the file has no name until it is whole, so that nothing is left by Ctrl-C. */
static thaw_status start(output_file *f, const char *path, thaw_error *err) {
    path_buffer folder;
    TRY(path_format(f->path, err, "%s", path));
    TRY(check_target(f, err));
    if (path_ends_with(path, "/"))
        return FAIL(err, THAW_ERROR_IO, "%s names a folder; add the name of the file", path);
    TRY(make_folders(f, err));
    TRY(path_parent(folder, path, err));
    f->descriptor = system_open_nameless(folder);
    if (f->descriptor >= 0) {
        flock(f->descriptor, LOCK_EX | LOCK_NB);
        return THAW_OK;
    }
    for (unsigned attempt = 0;; attempt++) {
        TRY(choose_temporary(f->temporary, f, attempt, err));
        f->descriptor = open(f->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (f->descriptor >= 0 && claim(f->descriptor))
            return THAW_OK;
        if (f->descriptor >= 0)
            close(f->descriptor);
        else if (errno != EEXIST)
            return FAIL_ERRNO(err, "cannot write %s", path);
    }
}

thaw_status output_file_open(output_file **out, const char *path, bool replace, thaw_error *err) {
    *out = NULL;
    output_file *f = calloc(1, sizeof *f);
    if (!f)
        return FAIL_MEMORY(err);
    f->replace = replace;
    thaw_status status = start(f, path, err);
    if (status == THAW_OK)
        *out = f;
    else
        release(f, status);
    return status;
}

thaw_status output_file_check(const char *path, bool replace, thaw_error *err) {
    output_file *f;
    TRY(output_file_open(&f, path, replace, err));
    output_file_finish(f, THAW_ERROR_CANCELLED, NULL);
    return THAW_OK;
}

static bool is_temporary_for(const char *name, const char *target) {
    size_t size = strlen(target);
    int end = 0;
    return strncmp(name, target, size) == 0 &&
           sscanf(name + size, ".%*[0-9]-%*[0-9].part%n", &end) == 0 && end > 0 &&
           name[size + (size_t)end] == '\0';
}

static thaw_status sweep_entry(void *target, const char *path, const char *name, thaw_error *err) {
    (void)err;
    if (!is_temporary_for(name, target))
        return THAW_OK;
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return THAW_OK;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        unlink(path);
    close(descriptor);
    return THAW_OK;
}

void output_file_sweep(const char *path) {
    path_buffer folder;
    if (path_parent(folder, path, NULL) == THAW_OK)
        folder_visit(folder, sweep_entry, (void *)path_leaf(path), NULL);
}

thaw_status output_file_write(output_file *f, const void *data, size_t size, thaw_error *err) {
    for (size_t done = 0; done < size;) {
        TRY(reporter_poll(f->reporter, err));
        ssize_t written = write(f->descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return FAIL_ERRNO(err, "cannot write %s", f->path);
        done += written > 0 ? (size_t)written : 0;
    }
    return THAW_OK;
}

static thaw_status flush(const output_file *f, thaw_error *err) {
    if (!is_removal(f) && fsync(f->descriptor) != 0)
        return FAIL_ERRNO(err, "cannot write %s", f->path);
    return check_target(f, err); /* Again: writing may have taken a while. */
}

static thaw_status flush_all(output_file *const *files, size_t count, thaw_error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(flush(files[i], err));
    return THAW_OK;
}

/* Only a rename can replace a file, and it needs a name to start from. */
static thaw_status take_temporary_name(output_file *f, thaw_error *err) {
    for (unsigned attempt = 0;; attempt++) {
        path_buffer name;
        TRY(choose_temporary(name, f, attempt, err));
        if (system_name_file(f->descriptor, name))
            return path_format(f->temporary, err, "%s", name);
        if (errno != EEXIST)
            return FAIL_ERRNO(err, "cannot write %s", f->path);
    }
}

static thaw_status take_name(output_file *f, thaw_error *err) {
    if (!*f->temporary) {
        if (system_name_file(f->descriptor, f->path))
            return THAW_OK;
        TRY(check_target(f, err));
        TRY(take_temporary_name(f, err));
    }
    return rename(f->temporary, f->path) == 0 ? THAW_OK
                                              : FAIL_ERRNO(err, "cannot write %s", f->path);
}

/* No sweep takes this name, since after a kill it is that of the only copy. */
static thaw_status set_earlier_aside(output_file *f, thaw_error *err) {
    path_buffer name;
    struct stat facts;
    if (lstat(f->path, &facts) != 0)
        return errno == ENOENT ? THAW_OK : FAIL_ERRNO(err, "cannot replace %s", f->path);
    unsigned attempt = 0;
    do
        TRY(path_format(name, err, "%s.%ld-%u.old", f->path, (long)getpid(), attempt++));
    while (lstat(name, &facts) == 0);
    if (rename(f->path, name) != 0)
        return errno == ENOENT ? THAW_OK : FAIL_ERRNO(err, "cannot replace %s", f->path);
    return path_format(f->earlier, err, "%s", name);
}

/* One rename replaces one file. Of several, all the earlier ones step aside first, so that they
 * can come back, and so that nobody finds some of each. */
static thaw_status name_all(output_file *const *files, size_t count, thaw_error *err) {
    TRY(shortage_check(err));
    TRY(flush_all(files, count, err));
    for (size_t i = 0; i < count; i++)
        if (files[i]->replace && (count > 1 || is_removal(files[i])))
            TRY(set_earlier_aside(files[i], err));
    for (size_t i = 0; i < count; i++) {
        if (is_removal(files[i]))
            continue;
        TRY(take_name(files[i], err));
        files[i]->is_named = true;
    }
    for (size_t i = 0; i < count; i++)
        path_sync_name(files[i]->path);
    return THAW_OK;
}

static void undo(const output_file *f, thaw_error *err) {
    if (f->is_named || *f->temporary)
        unlink(f->is_named ? f->path : f->temporary);
    if (*f->earlier && rename(f->earlier, f->path) != 0)
        error_append(err, "; the earlier %s is now %s", path_leaf(f->path), f->earlier);
}

static thaw_status finish_all(output_file *const *files, size_t count, thaw_status status,
                              thaw_error *err) {
    if (status == THAW_OK)
        status = name_all(files, count, err);
    for (size_t i = count; i-- > 0;) { /* A folder goes with the first file that was in it. */
        output_file *f = files[i];
        if (status != THAW_OK)
            undo(f, err);
        else if (*f->earlier)
            unlink(f->earlier);
        if (!is_removal(f))
            close(f->descriptor);
        release(f, status);
    }
    return status;
}

thaw_status output_file_finish(output_file *f, thaw_status status, thaw_error *err) {
    return finish_all(&f, 1, status, err);
}

thaw_status output_set_open(output_file **out, output_set *set, const char *path, thaw_error *err) {
    *out = NULL;
    if (!VEC_RESERVE(&set->files, set->files.count + 1))
        return FAIL_MEMORY(err);
    TRY(output_file_open(out, path, set->replace, err));
    (*out)->reporter = set->reporter;
    set->files.items[set->files.count++] = *out;
    return THAW_OK;
}

thaw_status output_set_put(output_set *set, const char *path, const void *data, size_t size,
                           thaw_error *err) {
    output_file *f;
    TRY(output_set_open(&f, set, path, err));
    return output_file_write(f, data, size, err);
}

thaw_status output_set_remove(output_set *set, const char *path, thaw_error *err) {
    output_file *f = calloc(1, sizeof *f);
    if (!f || !VEC_PUSH(&set->files, f)) {
        free(f);
        return FAIL_MEMORY(err);
    }
    f->descriptor = -1;
    f->replace = set->replace;
    return path_format(f->path, err, "%s", path);
}

thaw_status output_set_flush(const output_set *set, thaw_error *err) {
    return flush_all(set->files.items, set->files.count, err);
}

thaw_status output_set_finish(output_set *set, thaw_status status, thaw_error *err) {
    status = finish_all(set->files.items, set->files.count, status, err);
    free(set->files.items);
    *set = (output_set){set->replace, set->reporter};
    return status;
}
