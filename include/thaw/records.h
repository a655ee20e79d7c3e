/* TFRecord files of tf.train.Example. */
#ifndef THAW_RECORDS_H
#define THAW_RECORDS_H

#include <thaw/tensor.h>

/* Reads a file record by record, in constant memory. Use it from one thread at a time. */
typedef struct thaw_records thaw_records;

/* Opens a file or a pipe; "-" is standard input. Compression is told from the content. */
THAW_API thaw_status thaw_records_open(thaw_records **out, const char *path, thaw_error *err);
THAW_API void thaw_records_free(thaw_records *records);

/* The next example's features in the order of their names, each a vector of int64, float32 or
 * strings; or NULL at the end. Checksums are verified. */
THAW_API thaw_status thaw_records_next(thaw_tensors **out, thaw_records *records, thaw_error *err);

typedef enum thaw_compression {
    THAW_COMPRESSION_AUTO = 0, /* gzip for a name that ends in .gz, zlib for .zlib or .zz. */
    THAW_COMPRESSION_NONE = 1,
    THAW_COMPRESSION_GZIP = 2,
    THAW_COMPRESSION_ZLIB = 3
} thaw_compression;

typedef struct thaw_records_options {
    size_t struct_size;
    thaw_compression compression;
    bool replace;         /* Without it, an existing file is an error. */
    const char *encoding; /* Of thaw_records_write()'s JSON, as iconv names it; NULL for UTF-8. */
} thaw_records_options;

#define THAW_RECORDS_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(thaw_records_options) }

/* Writes a file record by record, in constant memory. Use it from one thread at a time. */
typedef struct thaw_record_writer thaw_record_writer;

THAW_API thaw_status thaw_record_writer_open(thaw_record_writer **out, const char *path,
                                             const thaw_records_options *options, thaw_error *err);

/* Appends an example with a feature for each tensor, flattened: whole numbers and booleans as
 * int64, other numbers as float32. An example that is refused leaves the writer as it was. */
THAW_API thaw_status thaw_record_writer_add(thaw_record_writer *writer,
                                            const thaw_tensors *features, thaw_error *err);

/* The file appears only now. A writer that is freed without this leaves nothing behind. */
THAW_API thaw_status thaw_record_writer_finish(thaw_record_writer *writer, thaw_error *err);
THAW_API void thaw_record_writer_free(thaw_record_writer *writer);

/* The `*size` bytes of one such example, as a model that parses examples takes it. Free them with
 * thaw_string_free(). Examples joined end to end are one, in which a later feature wins. */
THAW_API thaw_status thaw_example_encode(char **out, size_t *size, const thaw_tensors *features,
                                         thaw_error *err);

/* Writes to `path`, whole or not at all, an example for each JSON object in the file `json_lines`.
 * docs/command.md says how values become features. */
THAW_API thaw_status thaw_records_write(const char *path, const char *json_lines,
                                        const thaw_records_options *options, thaw_error *err);

#endif
