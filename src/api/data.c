#include <stdlib.h>
#include <string.h>

#include "api/options.h"
#include "base/shortage.h"
#include "data/columns.h"
#include "data/rows.h"
#include "data/tensor_files.h"
#include "data/tensor_json.h"

thaw_status thaw_rows_open(thaw_rows **out, const char *path, const thaw_rows_options *options,
                           thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path, err);
    thaw_rows_options known;
    TRY(options_read(&known, sizeof known, options, err));
    RETURN_WATCHED_RESULT(rows_open(out, path, &known, err), out, rows_free, err);
}

void thaw_rows_free(thaw_rows *rows) {
    rows_free(rows);
}

thaw_status thaw_rows_next(const thaw_row **row, thaw_rows *rows, thaw_error *err) {
    REQUIRE_OUT(row, err);
    REQUIRE(rows, err);
    return rows_next(row, rows, err);
}

bool thaw_rows_ready(thaw_rows *rows) {
    return !rows || rows_ready(rows);
}

thaw_status thaw_rows_find_columns(size_t *text, size_t *pair, const char *const *names,
                                   size_t count, thaw_error *err) {
    REQUIRE(text && pair && (names || count == 0), err);
    for (size_t i = 0; i < count; i++)
        REQUIRE(names[i], err);
    byte_string *header = calloc(count + 1, sizeof *header);
    if (!header)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        header[i] = (byte_string){names[i], strlen(names[i])};
    column_places places;
    thaw_status status = columns_find(&places, &(column_names){0}, header, count, err);
    free(header);
    TRY(status);
    *text = places.of[COLUMN_TEXT];
    *pair = places.of[COLUMN_PAIR];
    return THAW_OK;
}

thaw_status thaw_tensors_read(thaw_tensors **out, const char *path,
                              const thaw_read_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path, err);
    thaw_read_options known;
    TRY(options_read(&known, sizeof known, options, err));
    RETURN_WATCHED_RESULT(tensors_read(out, path, known.encoding, err), out, thaw_tensors_free,
                          err);
}

thaw_status thaw_tensor_read(thaw_tensor **out, const char *path, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path, err);
    RETURN_WATCHED_RESULT(tensor_read(out, path, err), out, thaw_tensor_free, err);
}

thaw_status thaw_tensors_json(char **out, const thaw_tensors *set, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(set, err);
    buffer json = {0};
    TRY(tensors_put_json(&json, set, err));
    return buffer_finish(out, &json, err);
}

thaw_status thaw_tensor_json(char **out, const thaw_tensor *t, const thaw_json_options *options,
                             thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(t, err);
    thaw_json_options known;
    TRY(options_read(&known, sizeof known, options, err));
    REQUIRE(known.index_count == 0 || (known.index && known.index_count > 0), err);
    buffer json = {0};
    TRY(tensor_put_json(&json, &t->view, &known, err));
    return buffer_finish(out, &json, err);
}

thaw_status thaw_tensor_set_base64(thaw_tensor *t, size_t index, const char *text, size_t size,
                                   thaw_error *err) {
    REQUIRE(t && (text || size == 0), err);
    return tensor_set_base64(t, index, text, size, err);
}

thaw_status thaw_tensors_write(char **out, const thaw_tensors *set, const char *folder,
                               const thaw_write_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(set && folder, err);
    thaw_write_options known;
    TRY(options_read(&known, sizeof known, options, err));
    return tensors_write(out, set, folder, known.replace, err);
}
