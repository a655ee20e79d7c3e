#include "data/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 64 * 1024, GZIP_FIRST_BYTE = 0x1f, GZIP_OR_ZLIB = MAX_WBITS + 32 };

struct stream {
    int descriptor;
    stream_test is_compressed;
    bool started, ended, gzipped;
    bool in_member;   /* A gzip file is a run of members, and may end only between two. */
    bool more_output; /* The last unpacking stopped for lack of room. */
    z_stream zip;     /* Its input is what has been read and not yet used, gzipped or not. */
    unsigned char chunk[CHUNK];
};

static bool is_gzipped(const unsigned char *head, size_t size) {
    return size > 0 && head[0] == GZIP_FIRST_BYTE;
}

thaw_status stream_open(stream **out, const char *path, thaw_error *err) {
    return stream_open_as(out, path, is_gzipped, err);
}

thaw_status stream_open_as(stream **out, const char *path, stream_test is_compressed,
                           thaw_error *err) {
    *out = NULL;
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(err, "cannot open");
    *out = calloc(1, sizeof **out);
    if (!*out) {
        close(descriptor);
        return FAIL_MEMORY(err);
    }
    (*out)->descriptor = descriptor;
    (*out)->is_compressed = is_compressed;
    return THAW_OK;
}

void stream_close(stream *s) {
    if (s->gzipped)
        inflateEnd(&s->zip);
    close(s->descriptor);
    free(s);
}

static bool needs_input(const stream *s) {
    return s->zip.avail_in == 0 && !s->more_output;
}

static bool await_input(const stream *s, int milliseconds) {
    return poll(&(struct pollfd){s->descriptor, POLLIN}, 1, milliseconds) > 0;
}

bool stream_ready(const stream *s) {
    return s->ended || !needs_input(s) || await_input(s, 0);
}

bool stream_ended(const stream *s) {
    return s->ended;
}

bool stream_is_compressed(const stream *s) {
    return s->gzipped;
}

static thaw_status fill(stream *s, thaw_error *err) {
    ssize_t got;
    while ((got = read(s->descriptor, s->chunk, CHUNK)) < 0) {
        if (errno != EINTR && errno != EAGAIN)
            return FAIL_ERRNO(err, "cannot read");
        await_input(s, -1);
    }
    if (got == 0 && s->in_member)
        return FAIL(err, THAW_ERROR_DATA, "the compressed file is cut short");
    s->ended = got == 0;
    s->zip.next_in = s->chunk;
    s->zip.avail_in = (uInt)got;
    if (!s->started && s->is_compressed(s->chunk, (size_t)got)) {
        if (inflateInit2(&s->zip, GZIP_OR_ZLIB) != Z_OK)
            return FAIL_MEMORY(err);
        s->gzipped = true;
    }
    s->started = true;
    return THAW_OK;
}

static thaw_status unpack(stream *s, buffer *into, thaw_error *err) {
    s->zip.next_out = (Bytef *)buffer_extend(into, CHUNK);
    if (!s->zip.next_out)
        return FAIL_MEMORY(err);
    s->zip.avail_out = CHUNK;
    int outcome = inflate(&s->zip, Z_SYNC_FLUSH);
    into->size -= s->zip.avail_out;
    into->data[into->size] = '\0';
    s->in_member = outcome != Z_STREAM_END;
    s->more_output = s->in_member && s->zip.avail_out == 0;
    if (outcome == Z_STREAM_END)
        outcome = inflateReset(&s->zip);
    if (outcome == Z_MEM_ERROR)
        return FAIL_MEMORY(err);
    if (outcome != Z_OK && outcome != Z_BUF_ERROR)
        return FAIL(err, THAW_ERROR_DATA, "the compressed file is damaged: %s",
                    s->zip.msg ? s->zip.msg : zError(outcome));
    return THAW_OK;
}

thaw_status stream_read(stream *s, buffer *into, thaw_error *err) {
    if (!s->ended && needs_input(s))
        TRY(fill(s, err));
    if (s->ended)
        return THAW_OK;
    if (s->gzipped)
        return unpack(s, into, err);
    buffer_append(into, s->chunk, s->zip.avail_in);
    s->zip.avail_in = 0;
    return into->failed ? FAIL_MEMORY(err) : THAW_OK;
}
