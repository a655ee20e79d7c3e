/* Data files: rows of text in, tensors in and out. docs/command.md describes the formats. */
#ifndef THAW_DATA_H
#define THAW_DATA_H

#include <thaw/tensor.h>

/* Reads a file row by row, in constant memory. Use it from one thread at a time. */
typedef struct thaw_rows thaw_rows;

typedef enum thaw_rows_format {
    THAW_ROWS_AUTO = 0, /* As the file's name says, or else as its first line shows. */
    THAW_ROWS_LINES = 1,
    THAW_ROWS_JSON_LINES = 2,
    THAW_ROWS_CSV = 3,
    THAW_ROWS_TSV = 4
} thaw_rows_format;

typedef struct thaw_rows_options {
    size_t struct_size;
    thaw_rows_format format;
    const char *text_column; /* A header or a JSON key; NULL looks for the usual names. */
    const char *pair_column;
    thaw_notice_fn notice;
    void *user;           /* Passed to the callback, for as long as the rows are read. */
    const char *encoding; /* The file's, as iconv names it, such as "cp1252"; NULL for UTF-8. */
} thaw_rows_options;

#define THAW_ROWS_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(thaw_rows_options) }

/* Only the library makes these, and later versions may add fields at the end. */
typedef struct thaw_row {
    thaw_text text; /* Valid UTF-8. */
    uint64_t line;  /* Where the row starts, counting from 1. */
} thaw_row;

/* Opens a file or a pipe, gzipped or not; "-" is standard input. */
THAW_API thaw_status thaw_rows_open(thaw_rows **out, const char *path,
                                    const thaw_rows_options *options, thaw_error *err);
THAW_API void thaw_rows_free(thaw_rows *rows);

/* `*row` is the next row, borrowed until the next call on `rows`, or NULL at the end. Every row
 * before a fault is delivered before the fault is reported; after it, every call fails. */
THAW_API thaw_status thaw_rows_next(const thaw_row **row, thaw_rows *rows, thaw_error *err);

/* Whether thaw_rows_next() would return without waiting for a terminal or a pipe. */
THAW_API bool thaw_rows_ready(thaw_rows *rows);

/* Finds which of a header's columns, or a JSON object's keys, hold the text and its pair, by the
 * usual names that thaw_rows_open() looks for. `*pair` is SIZE_MAX if there is none. */
THAW_API thaw_status thaw_rows_find_columns(size_t *text, size_t *pair, const char *const *names,
                                            size_t count, thaw_error *err);

typedef struct thaw_read_options {
    size_t struct_size;
    const char *encoding; /* Of JSON, as iconv names it; NULL for UTF-8. */
} thaw_read_options;

#define THAW_READ_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(thaw_read_options) }

/* Reads named tensors from a `.npz` file or a JSON object of nested lists, told by content. */
THAW_API thaw_status thaw_tensors_read(thaw_tensors **out, const char *path,
                                       const thaw_read_options *options, thaw_error *err);

/* Reads a `.npy` file, or any other file as a scalar: one byte string. */
THAW_API thaw_status thaw_tensor_read(thaw_tensor **out, const char *path, thaw_error *err);

/* The tensors as one JSON object of nested lists, without a line break. */
THAW_API thaw_status thaw_tensors_json(char **out, const thaw_tensors *set, thaw_error *err);

typedef struct thaw_json_options {
    size_t struct_size;
    const int64_t *index; /* Gives just the part at these places on the first axes. */
    int index_count;
    bool base64; /* Every string as {"b64": "..."}, and not only one that is not UTF-8. */
} thaw_json_options;

#define THAW_JSON_OPTIONS_INIT                                                                     \
    { .struct_size = sizeof(thaw_json_options) }

/* One tensor as nested lists, without a line break. */
THAW_API thaw_status thaw_tensor_json(char **out, const thaw_tensor *tensor,
                                      const thaw_json_options *options, thaw_error *err);

/* As thaw_tensor_set_string(), from base64: standard or URL-safe, padded or not. */
THAW_API thaw_status thaw_tensor_set_base64(thaw_tensor *tensor, size_t index, const char *text,
                                            size_t size, thaw_error *err);

typedef struct thaw_write_options {
    size_t struct_size;
    bool replace; /* Without it, an existing file is an error, and nothing is written. */
} thaw_write_options;

#define THAW_WRITE_OPTIONS_INIT                                                                    \
    { .struct_size = sizeof(thaw_write_options) }

/* Writes into `folder`, making it if need be, a `.npy` file for each numeric tensor and a file for
 * each byte string. Each appears whole or not at all. `*out` is a JSON object that gives, under
 * each tensor's name, the list of its files. */
THAW_API thaw_status thaw_tensors_write(char **out, const thaw_tensors *set, const char *folder,
                                        const thaw_write_options *options, thaw_error *err);

#endif
