#include "data/records.h"

#include "api/options.h"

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

thaw_status thaw_records_write(const char *path, const char *json_lines,
                               const thaw_records_options *options, thaw_error *err) {
    REQUIRE(path && json_lines, err);
    thaw_records_options given;
    TRY(options_read(&given, sizeof given, options, err));
    if ((unsigned)given.compression > THAW_COMPRESSION_ZLIB)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the compression is out of range");
    return records_from_json(path, json_lines, &given, err);
}
