/* TFRecord files. A record is its length, that length's CRC, its bytes, and their CRC. */
#ifndef THAW_DATA_RECORDS_H
#define THAW_DATA_RECORDS_H

#include <thaw/records.h>

#include "base/buffer.h"
#include "graph/tensor.h"

/* In records_read.c. */
thaw_status records_open(thaw_records **out, const char *path, thaw_error *err);
thaw_status records_next(thaw_tensors **out, thaw_records *r, thaw_error *err);
void records_free(thaw_records *r);

/* Whether the file starts with a record's length and its CRC. */
bool records_recognize(const char *path);

/* In records_write.c. Appends one record to `out`. */
void record_frame(buffer *out, const void *data, size_t size);

thaw_status record_writer_open(thaw_record_writer **out, const char *path,
                               const thaw_records_options *options, thaw_error *err);
thaw_status record_writer_add(thaw_record_writer *w, const thaw_tensors *features, thaw_error *err);
thaw_status record_writer_finish(thaw_record_writer *w, thaw_error *err);
void record_writer_free(thaw_record_writer *w);

/* In records_from_json.c. */
thaw_status records_from_json(const char *path, const char *json_lines,
                              const thaw_records_options *options, thaw_error *err);

#endif
