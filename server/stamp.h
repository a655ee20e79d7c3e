/* Telling whether a model's files have changed, without reading them. */
#ifndef THAW_SERVER_STAMP_H
#define THAW_SERVER_STAMP_H

#include <stdbool.h>
#include <stdint.h>

/* Changes when a file is added, removed, replaced or written to. */
typedef uint64_t stamp;

/* Of a file, or of those in a folder. All paths that lead nowhere have the same stamp. */
stamp stamp_take(const char *path);

/* The same, kept for each file. */
typedef struct file_stamps file_stamps;

/* Returns NULL if memory runs out. Release it with free(). */
file_stamps *file_stamps_take(const char *path);

/* Whether any of those files is still there and has been written to, rather than replaced. */
bool file_stamps_were_written(const file_stamps *before, const char *path);

#endif
