#include <inttypes.h>

#include "data/lines.h"
#include "data/records.h"
#include "data/row_format.h"
#include "data/tensor_json.h"

static thaw_status convert_line(thaw_record_writer *w, const text_line *line, thaw_error *err) {
    thaw_tensors *features;
    TRY(tensors_create(&features, err));
    thaw_status status = tensors_parse_json(features, line->text, line->size, err);
    if (status == THAW_OK)
        status = record_writer_add(w, features, err);
    tensors_free(features);
    return status;
}

static thaw_status convert_lines(thaw_record_writer *w, line_reader *lines, const char *source,
                                 thaw_error *err) {
    for (;;) {
        text_line line;
        TRY(error_at(lines_next(&line, lines, true, err), err, source));
        if (!line.text)
            return record_writer_finish(w, err);
        thaw_status status = line_is_blank(&line, "\t") ? THAW_OK : convert_line(w, &line, err);
        if (status != THAW_OK) {
            error_prefix(err, "%s: line %" PRIu64, source, line.number);
            return status;
        }
    }
}

thaw_status records_from_json(const char *path, const char *json_lines,
                              const thaw_records_options *options, thaw_error *err) {
    line_reader *lines;
    thaw_record_writer *w;
    TRY(error_at(lines_open(&lines, json_lines, options->encoding, err), err, json_lines));
    thaw_status status = record_writer_open(&w, path, options, err);
    if (status == THAW_OK)
        status = convert_lines(w, lines, json_lines, err);
    record_writer_free(w);
    lines_close(lines);
    return status;
}
