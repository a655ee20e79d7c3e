#include "data/records.h"

#include "api/options.h"
#include "data/example_encoder.h"

thaw_status thaw_records_open(thaw_records **out, const char *path, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path, err);
    return records_open(out, path, err);
}

void thaw_records_free(thaw_records *records) {
    records_free(records);
}

thaw_status thaw_records_next(thaw_tensors **out, thaw_records *records, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(records, err);
    return records_next(out, records, err);
}

static thaw_status read_options(thaw_records_options *out, const thaw_records_options *options,
                                thaw_error *err) {
    TRY(options_read(out, sizeof *out, options, err));
    if ((unsigned)out->compression > THAW_COMPRESSION_ZLIB)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the compression is out of range");
    return THAW_OK;
}

thaw_status thaw_record_writer_open(thaw_record_writer **out, const char *path,
                                    const thaw_records_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path, err);
    thaw_records_options given;
    TRY(read_options(&given, options, err));
    return record_writer_open(out, path, &given, err);
}

thaw_status thaw_record_writer_add(thaw_record_writer *writer, const thaw_tensors *features,
                                   thaw_error *err) {
    REQUIRE(writer && features, err);
    return record_writer_add(writer, features, err);
}

thaw_status thaw_record_writer_finish(thaw_record_writer *writer, thaw_error *err) {
    REQUIRE(writer, err);
    return record_writer_finish(writer, err);
}

void thaw_record_writer_free(thaw_record_writer *writer) {
    record_writer_free(writer);
}

thaw_status thaw_example_encode(char **out, size_t *size, const thaw_tensors *features,
                                thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(size && features, err);
    example_encoder encoder = {0};
    thaw_status status = example_encode(&encoder, features, err);
    *size = status == THAW_OK ? encoder.example.size : 0;
    if (status == THAW_OK)
        status = buffer_finish(out, &encoder.example, err);
    example_encoder_free(&encoder);
    return status;
}

thaw_status thaw_records_write(const char *path, const char *json_lines,
                               const thaw_records_options *options, thaw_error *err) {
    REQUIRE(path && json_lines, err);
    thaw_records_options given;
    TRY(read_options(&given, options, err));
    return records_from_json(path, json_lines, &given, err);
}
