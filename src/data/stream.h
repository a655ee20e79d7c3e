/* The bytes of a file or a pipe as they arrive, unpacked if they are gzipped.
 * gzread() would be shorter, but it waits until its buffer is full, and a program that sends one
 * line and waits for the answer never fills it. */
#ifndef THAW_DATA_STREAM_H
#define THAW_DATA_STREAM_H

#include "base/buffer.h"

typedef struct stream stream;

/* "-" is standard input. */
thaw_status stream_open(stream **out, const char *path, thaw_error *err);

/* The same for a format whose own first bytes may look like gzip's, or that may be in zlib's form.
 */
typedef bool (*stream_test)(const unsigned char *head, size_t size);
thaw_status stream_open_as(stream **out, const char *path, stream_test is_compressed,
                           thaw_error *err);

void stream_close(stream *s);

/* Appends a bounded number of bytes, perhaps none. It waits unless stream_ready(). */
thaw_status stream_read(stream *s, buffer *into, thaw_error *err);
bool stream_ready(const stream *s);
bool stream_ended(const stream *s);

/* Known after the first read. */
bool stream_is_compressed(const stream *s);

#endif
