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
#include "base/system.h"

struct output_file {
    int descriptor;
    bool replace;
    const reporter *reporter;
    path_buffer path;
    path_buffer temporary; /* Empty while the file has no name. */
    VEC(size_t) made; /* The folders that had to be made, outermost first, as lengths of `path`. */
};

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
    if (fsync(f->descriptor) != 0)
        return FAIL_ERRNO(err, "cannot write %s", f->path);
    return check_target(f, err); /* Again: writing may have taken a while. */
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
        TRY(take_temporary_name(f, err));
    }
    return rename(f->temporary, f->path) == 0 ? THAW_OK
                                              : FAIL_ERRNO(err, "cannot write %s", f->path);
}

/* Ends the files. If one cannot take its name, those that have taken theirs go too. */
static thaw_status finish_all(output_file *const *files, size_t count, thaw_status status,
                              thaw_error *err) {
    size_t named = 0;
    for (size_t i = 0; i < count && status == THAW_OK; i++)
        status = flush(files[i], err);
    while (named < count && status == THAW_OK) {
        status = take_name(files[named], err);
        named += status == THAW_OK;
    }
    for (size_t i = count; i-- > 0;) { /* A folder goes with the first file that was in it. */
        if (status != THAW_OK && (i < named || *files[i]->temporary))
            unlink(i < named ? files[i]->path : files[i]->temporary);
        close(files[i]->descriptor);
        release(files[i], status);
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

thaw_status output_set_flush(const output_set *set, thaw_error *err) {
    for (size_t i = 0; i < set->files.count; i++)
        TRY(flush(set->files.items[i], err));
    return THAW_OK;
}

thaw_status output_set_finish(output_set *set, thaw_status status, thaw_error *err) {
    status = finish_all(set->files.items, set->files.count, status, err);
    free(set->files.items);
    *set = (output_set){set->replace, set->reporter};
    return status;
}
