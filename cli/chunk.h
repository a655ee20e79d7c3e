/* Rows that go to the library in one call, which divides them into even batches. */
#ifndef THAW_CLI_CHUNK_H
#define THAW_CLI_CHUNK_H

#include "texts.h"

/* Many batches' worth, so that each is nearly full; and little enough to keep the results small. */
enum { CHUNK_ROWS = 1024, CHUNK_BYTES = 64 * 1024 };

typedef struct chunk {
    thaw_text texts[CHUNK_ROWS];
    uint64_t lines[CHUNK_ROWS];
    size_t count;
} chunk;

/* Does `count` rows from `first` on: all of them, or none. A failure is set in the source's job. */
typedef thaw_status (*chunk_fn)(void *context, const chunk *c, size_t first, size_t count);

/* Passes all the source's rows to `work`, in order, waiting for no more than one at a time. If a
 * row is bad, all before it are done, and the error names it. */
thaw_status chunks_work_through(text_source *source, chunk_fn work, void *context);

#endif
