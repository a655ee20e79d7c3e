/* Invariants:
 *  1. Only the holder of a blob's lock writes it, and under the name ETAG.incomplete.
 *  2. It takes its final name only with the right size, the right SHA-256 if the etag is one, and
 *     its bytes on the disk. So a blob is never checked again.
 */
#include "store/hub_download.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"

typedef struct download {
    hub_remote *remote;
    const hub_file *file;
    path_buffer path;
    int descriptor;
    uint64_t size; /* So far. */
    sha256 hash;   /* Of those bytes. */
} download;

static thaw_status start_over(download *d, thaw_error *err) {
    d->size = 0;
    sha256_start(&d->hash);
    return ftruncate(d->descriptor, 0) == 0 ? THAW_OK : FAIL_ERRNO(err, "cannot write %s", d->path);
}

/* Takes in what an earlier download left. */
static thaw_status resume(download *d, thaw_error *err) {
    char chunk[16 * 1024];
    sha256_start(&d->hash);
    for (ssize_t got; (got = read(d->descriptor, chunk, sizeof chunk)) != 0;) {
        if (got < 0)
            return FAIL_ERRNO(err, "%s", d->path);
        sha256_add(&d->hash, chunk, (size_t)got);
        d->size += (size_t)got;
    }
    return d->size > d->file->size ? start_over(d, err) : THAW_OK;
}

static thaw_status take(void *context, uint64_t offset, const void *data, size_t size,
                        thaw_error *err) {
    download *d = context;
    if (offset != d->size)
        TRY(start_over(d, err));
    if (size > d->file->size - d->size) {
        TRY(start_over(d, err));
        return FAIL(err, THAW_ERROR_IO,
                    "the server sent more than the %" PRIu64 " bytes that it announced",
                    d->file->size);
    }
    for (size_t done = 0; done < size;) {
        ssize_t written = write(d->descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return FAIL_ERRNO(err, "cannot write %s", d->path);
        done += written > 0 ? (size_t)written : 0;
    }
    sha256_add(&d->hash, data, size);
    d->size += size;
    return THAW_OK;
}

static thaw_status attempt(download *d, thaw_error *err) {
    TRY(hub_remote_get(d->remote, d->file, d->size, (hub_receiver){take, d}, err));
    if (d->size == d->file->size)
        return THAW_OK;
    d->remote->transient = true;
    return FAIL(err, THAW_ERROR_IO,
                "the server sent %" PRIu64 " of %" PRIu64 " bytes; try again, to go on from there",
                d->size, d->file->size);
}

/* Only attempts that get no further than any before count towards giving up. */
static thaw_status receive(download *d, thaw_error *err) {
    int failures = 0;
    for (uint64_t furthest = d->size; d->size < d->file->size;) {
        thaw_status status = attempt(d, err);
        if (d->size > furthest) {
            furthest = d->size;
            failures = 0;
        }
        if (!hub_remote_retry(d->remote, d->file->name, &status, &failures, err))
            return status;
    }
    return THAW_OK;
}

static bool is_intact(const download *d) {
    sha256 hash = d->hash;
    char hex[SHA256_HEX_SIZE];
    sha256_finish(&hash, hex);
    return !hub_is_sha256(d->file->etag) || strcmp(hex, d->file->etag) == 0;
}

/* A second round, since the damage may be in what an earlier download left. */
static thaw_status complete(download *d, thaw_error *err) {
    TRY(resume(d, err));
    for (int round = 0; round < 2; round++) {
        TRY(receive(d, err));
        if (is_intact(d))
            return THAW_OK;
        TRY(start_over(d, err));
    }
    return FAIL(err, THAW_ERROR_IO,
                "the download does not match its SHA-256, twice; check any proxy or mirror");
}

static thaw_status download_blob(hub_remote *remote, const hub_file *file, const char *blob,
                                 thaw_error *err) {
    download d = {.remote = remote, .file = file};
    TRY(path_format(d.path, err, "%s.incomplete", blob));
    d.descriptor = open(d.path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (d.descriptor < 0)
        return FAIL_ERRNO(err, "cannot write %s", d.path);
    thaw_status status = complete(&d, err);
    if (status == THAW_OK && (fsync(d.descriptor) != 0 || rename(d.path, blob) != 0))
        status = FAIL_ERRNO(err, "cannot write %s", blob);
    close(d.descriptor);
    path_sync_name(blob);
    return status;
}

/* Polls, so that the caller can cancel. */
static thaw_status acquire(int lock, const hub_remote *remote, const char *name, thaw_error *err) {
    for (bool told = false; flock(lock, LOCK_EX | LOCK_NB) != 0; told = true) {
        if (errno != EWOULDBLOCK)
            return FAIL_ERRNO(err, "cannot lock the cache (HF_HOME chooses another folder)");
        if (!told)
            report_notice(remote->to, "waiting for another download of %s to end", name);
        TRY(hub_remote_wait(remote, name, 0.05, err));
    }
    return THAW_OK;
}

static thaw_status store_file(hub_remote *remote, const hub_cache *cache, const hub_file *file,
                              thaw_error *err) {
    path_buffer blob;
    struct stat facts;
    TRY(hub_cache_blob(blob, cache, file->etag, err));
    if (stat(blob, &facts) != 0 || (uint64_t)facts.st_size != file->size)
        TRY(download_blob(remote, file, blob, err));
    return hub_cache_link(cache, file->commit, file->name, file->etag, err);
}

thaw_status hub_download(hub_remote *remote, const hub_cache *cache, const hub_file *file,
                         thaw_error *err) {
    int lock;
    TRY(hub_cache_open_lock(&lock, cache, file->etag, err));
    thaw_status status = acquire(lock, remote, file->name, err);
    if (status == THAW_OK)
        status = store_file(remote, cache, file, err);
    flock(lock, LOCK_UN); /* Closing would not release it if the program has forked meanwhile. */
    close(lock);
    return status;
}
