/* thaw's calls on files, which fail when told to. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "faults/injector.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-non-const-parameter) */

#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__)

static bool transfer_fails(operation kind, size_t *size) {
    static bool was_interrupted;
    if (!injector.armed || !injector.interrupts)
        return injector_fails(kind);
    was_interrupted = !was_interrupted;
    if (was_interrupted)
        errno = EINTR;
    *size -= *size / 2;
    return was_interrupted;
}

static int named(int outcome) {
    injector.name_is_unsynced |= injector.armed && outcome == 0;
    return outcome;
}

WRAP(ssize_t, read, int descriptor, void *into, size_t size) {
    return transfer_fails(READ, &size) ? -1 : __real_read(descriptor, into, size);
}

WRAP(ssize_t, pread, int descriptor, void *into, size_t size, off_t offset) {
    return transfer_fails(READ, &size) ? -1 : __real_pread(descriptor, into, size, offset);
}

WRAP(ssize_t, write, int descriptor, const void *data, size_t size) {
    return transfer_fails(WRITE, &size) ? -1 : __real_write(descriptor, data, size);
}

WRAP(ssize_t, pwrite, int descriptor, const void *data, size_t size, off_t offset) {
    return injector_fails(WRITE) ? -1 : __real_pwrite(descriptor, data, size, offset);
}

WRAP(int, open, const char *path, int flags, ...) {
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE, makes = is_nameless || (flags & O_CREAT);
    va_list rest;
    va_start(rest, flags);
    mode_t mode = makes ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (is_nameless && injector.lacks_nameless) {
        errno = EOPNOTSUPP;
        return -1;
    }
    if (flags & O_DIRECTORY && !is_nameless) /* To flush it. */
        injector.name_is_unsynced = false;
    return injector_fails(makes ? WRITE : READ) ? -1 : __real_open(path, flags, mode);
}

WRAP(DIR *, opendir, const char *path) {
    return injector_fails(READ) ? NULL : __real_opendir(path);
}

/* Nothing here needs to outlast a loss of power. */
WRAP(int, fsync, int descriptor) {
    (void)descriptor;
    return injector_fails(WRITE) ? -1 : 0;
}

/* Putting a file back where it was needs no room, so a disk that stays full allows it. */
WRAP(int, rename, const char *from, const char *to) {
    bool may_fail = !injector.has_struck || injector.shares_files;
    return may_fail && injector_fails(WRITE) ? -1 : named(__real_rename(from, to));
}

WRAP(int, linkat, int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return injector_fails(WRITE) ? -1
                                 : named(__real_linkat(from_folder, from, to_folder, to, flags));
}

WRAP(int, mkdir, const char *path, mode_t mode) {
    return injector_fails(WRITE) ? -1 : __real_mkdir(path, mode);
}

WRAP(char *, mkdtemp, char *pattern) {
    return injector_fails(WRITE) ? NULL : __real_mkdtemp(pattern);
}

WRAP(FILE *, fopen, const char *path, const char *mode) {
    return injector_fails(*mode == 'r' ? READ : WRITE) ? NULL : __real_fopen(path, mode);
}

WRAP(FILE *, tmpfile, void) {
    return injector_fails(WRITE) ? NULL : __real_tmpfile();
}

WRAP(size_t, fwrite, const void *data, size_t size, size_t count, FILE *stream) {
    return injector_fails(WRITE) ? 0 : __real_fwrite(data, size, count, stream);
}

WRAP(int, fflush, FILE *stream) {
    return injector_fails(WRITE) ? EOF : __real_fflush(stream);
}

WRAP(int, unlink, const char *path) {
    return injector.shares_files ? 0 : __real_unlink(path);
}

WRAP(int, rmdir, const char *path) {
    return injector.shares_files ? 0 : __real_rmdir(path);
}

WRAP(int, remove, const char *path) {
    return injector.shares_files ? 0 : __real_remove(path);
}

WRAP(int, flock, int descriptor, int how) {
    return injector.shares_files ? 0 : __real_flock(descriptor, how);
}

/* No thread ever starts. The pool must bear that, and operations keep their order. */
WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *how, void *(*work)(void *),
     void *context) {
    (void)thread, (void)how, (void)work, (void)context;
    return EAGAIN;
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-non-const-parameter) */
