#include "text/analyze.h"

#include <inttypes.h>

#include "json_text.h"
#include "text/cuts.h"

/* The two values that make a row. `pair` is NULL if there is none. */
typedef struct row_values {
    json_object *text, *pair;
    const char *text_place, *pair_place; /* For errors. */
} row_values;

static bool is_string(const json_object *value) {
    return json_object_is_type(value, json_type_string);
}

static bool find_members(row_values *out, request *r, json_object *row, size_t number) {
    size_t count = 0, text, pair;
    const char **keys = request_alloc(r, (size_t)json_object_object_length(row) + 1, sizeof *keys);
    if (!keys)
        return false;
    json_object_iter member;
    json_object_object_foreachC(row, member) keys[count++] = member.key;

    thaw_error err;
    thaw_status status = thaw_rows_find_columns(&text, &pair, keys, count, &err);
    if (status == THAW_ERROR_DATA) /* The library's advice is about options of the command. */
        return reply_error(
            r, HTTP_BAD_REQUEST,
            "row %zu: its keys do not show which is the text; use \"text\", \"text\" "
            "and \"text_pair\", or \"question\" and \"context\"",
            number);
    if (status != THAW_OK)
        return reply_failure(r, &err);
    *out = (row_values){json_object_object_get(row, keys[text]), .text_place = keys[text]};
    if (pair != SIZE_MAX) {
        out->pair = json_object_object_get(row, keys[pair]);
        out->pair_place = keys[pair];
    }
    return true;
}

static bool find_values(row_values *out, request *r, json_object *row, size_t number) {
    if (json_object_is_type(row, json_type_object))
        return find_members(out, r, row, number);
    if (is_string(row)) {
        out->text = row;
        return true;
    }
    if (json_object_is_type(row, json_type_array) && json_object_array_length(row) == 2) {
        *out = (row_values){json_object_array_get_idx(row, 0), json_object_array_get_idx(row, 1)};
        if (is_string(out->text) && is_string(out->pair))
            return true;
    }
    return reply_error(r, HTTP_BAD_REQUEST,
                       "row %zu: a row must be a string, a list of two strings, or an object such "
                       "as {\"text\": \"...\"}",
                       number);
}

static bool read_row(thaw_text *out, request *r, json_object *row, size_t number) {
    row_values v = {0};
    if (!find_values(&v, r, row, number))
        return false;
    if (!is_string(v.text) || (v.pair && !is_string(v.pair)))
        return reply_error(r, HTTP_BAD_REQUEST, "row %zu: \"%s\" must be a string", number,
                           is_string(v.text) ? v.pair_place : v.text_place);
    *out = (thaw_text){json_object_get_string(v.text), (size_t)json_object_get_string_len(v.text),
                       json_object_get_string(v.pair), (size_t)json_object_get_string_len(v.pair)};
    return true;
}

static bool predict_rows(prediction_slice *out, request *r, served_version *v, json_object *rows) {
    size_t count = json_object_array_length(rows);
    thaw_text *texts = request_admit_rows(r, count) ? request_alloc(r, count, sizeof *texts) : NULL;
    if (!texts)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_row(&texts[i], r, json_object_array_get_idx(rows, i), i + 1))
            return false;
    return request_predict(out, r, v, texts, count);
}

static bool write_results(FILE *to, request *r, prediction_slice slice, size_t count) {
    fputs("\"results\":[", to);
    for (size_t i = 0; i < count; i++) {
        char *json;
        thaw_error err;
        if (thaw_predictions_json(&json, slice.predictions, slice.first + i, &err) != THAW_OK)
            return reply_failure(r, &err);
        fputs(i ? "," : "", to);
        fputs(json, to);
        thaw_string_free(json);
    }
    fputc(']', to);
    return true;
}

bool answer_analyze(request *r) {
    served_version *v = request_version(r);
    if (!v)
        return false;
    if (version_task(v) == THAW_TASK_AUTO)
        return reply_error(
            r, HTTP_BAD_REQUEST,
            "the model \"%s\" takes no text; send it tensors with :predict. If it is "
            "meant for text, `thaw predict` tells what it lacks",
            version_name(v));
    json_object *rows = json_object_object_get(request_body(r), "rows");
    if (!json_object_is_type(rows, json_type_array))
        return reply_error(r, HTTP_BAD_REQUEST,
                           "the body needs a list of \"rows\", such as {\"rows\": [\"A text.\"]}");
    size_t count = json_object_array_length(rows);
    prediction_slice slice = {0};
    if (count > 0 && !predict_rows(&slice, r, v, rows))
        return false;

    FILE *to = reply_start_json(r);
    if (!to)
        return false;
    fputs("{\"model\":", to);
    json_write_text(to, version_name(v));
    fprintf(to, ",\"version\":%" PRId64 ",", version_number(v));
    if (!write_results(to, r, slice, count))
        return false;
    fputc(',', to);
    cuts_write(to, slice, count);
    fputs("}\n", to);
    return true;
}
