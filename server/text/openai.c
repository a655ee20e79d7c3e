#include "text/openai.h"

#include <inttypes.h>
#include <string.h>

#include "json_text.h"
#include "text/cuts.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "base64 vectors are little-endian");

typedef struct embedding_order {
    const char *model; /* NULL if none is named. */
    thaw_text *texts;
    size_t count;
    bool base64, truncate;
    int64_t dimensions; /* 0 if not given. */
} embedding_order;

/* `*out` is NULL for a member that is missing or null. */
static bool read_member(json_object **out, request *r, const char *key, json_type type,
                        const char *wanted) {
    *out = json_object_object_get(request_body(r), key);
    return !*out || json_object_is_type(*out, type) ||
           reply_error(r, HTTP_BAD_REQUEST, "\"%s\" must be %s", key, wanted);
}

static bool read_name(const char **out, request *r, const char *key) {
    json_object *value;
    if (!read_member(&value, r, key, json_type_string, "a string"))
        return false;
    *out = json_object_get_string(value);
    return !*out || strlen(*out) == (size_t)json_object_get_string_len(value) ||
           reply_error(r, HTTP_BAD_REQUEST, "\"%s\" holds a NUL character", key);
}

static bool read_settings(embedding_order *o, request *r) {
    const char *format;
    json_object *dimensions, *truncate;
    if (!read_name(&o->model, r, "model") || !read_name(&format, r, "encoding_format") ||
        !read_member(&dimensions, r, "dimensions", json_type_int, "a whole number") ||
        !read_member(&truncate, r, "truncate", json_type_boolean, "true or false"))
        return false;
    o->truncate = json_object_get_boolean(truncate);
    o->dimensions = json_object_get_int64(dimensions);
    if (dimensions && o->dimensions < 1)
        return reply_error(r, HTTP_BAD_REQUEST, "\"dimensions\" must be at least 1");
    o->base64 = format && strcmp(format, "base64") == 0;
    return !format || o->base64 || strcmp(format, "float") == 0 ||
           reply_error(r, HTTP_BAD_REQUEST, "\"encoding_format\" must be \"float\" or \"base64\"");
}

static json_object *first_item(const json_object *value) {
    return json_object_is_type(value, json_type_array) ? json_object_array_get_idx(value, 0) : NULL;
}

static bool is_token_ids(const json_object *value) {
    return json_object_is_type(first_item(value), json_type_int);
}

static bool read_input(embedding_order *o, request *r) {
    json_object *input = json_object_object_get(request_body(r), "input");
    /* Clients make them with OpenAI's tokenizer, so here they would stand for other words. */
    if (is_token_ids(input) || is_token_ids(first_item(input)))
        return reply_error(r, HTTP_BAD_REQUEST,
                           "\"input\" holds token ids, but the model has a vocabulary of its own; "
                           "send the text (in LangChain, set check_embedding_ctx_length=False)");
    bool listed = json_object_is_type(input, json_type_array);
    o->count = listed ? json_object_array_length(input) : 1;
    if (o->count == 0 || !(listed || json_object_is_type(input, json_type_string)))
        return reply_error(r, HTTP_BAD_REQUEST,
                           "\"input\" must be a string, or a list of at least one");
    if (!request_admit_rows(r, o->count) ||
        !(o->texts = request_alloc(r, o->count, sizeof *o->texts)))
        return false;
    for (size_t i = 0; i < o->count; i++) {
        json_object *text = listed ? json_object_array_get_idx(input, i) : input;
        if (!json_object_is_type(text, json_type_string))
            return reply_error(r, HTTP_BAD_REQUEST, "row %zu of \"input\" is not a string", i + 1);
        o->texts[i].text = json_object_get_string(text);
        o->texts[i].text_size = (size_t)json_object_get_string_len(text);
    }
    return true;
}

static bool refuse_model(request *r, const served_version *v) {
    return reply_error(r, HTTP_BAD_REQUEST,
                       "the model \"%s\" does not give one vector for each text; use :analyze, or "
                       "serve it with --task embed and a --pooling other than none",
                       version_name(v));
}

static bool check_vectors(request *r, const served_version *v, const embedding_order *o,
                          prediction_slice slice) {
    if (thaw_predictions_task(slice.predictions) != THAW_TASK_EMBED ||
        thaw_predictions_count(slice.predictions, slice.first) != 1)
        return refuse_model(r, v);
    size_t size = thaw_predictions_at(slice.predictions, slice.first, 0)->vector_size;
    /* The start of a vector stands for the whole only if the model was trained to that end. */
    return o->dimensions == 0 || (uint64_t)o->dimensions == size ||
           reply_error(
               r, HTTP_BAD_REQUEST,
               "the model \"%s\" gives vectors of %zu numbers, and no other size; leave out "
               "\"dimensions\"",
               version_name(v), size);
}

/* OpenAI's clients expect a refusal, and would show nobody a list of what was cut. */
static bool check_uncut(request *r, const embedding_order *o, prediction_slice slice) {
    for (size_t i = 0; i < o->count; i++) {
        const thaw_coverage *c = thaw_predictions_coverage(slice.predictions, slice.first + i);
        if (c->tokens_cut > 0)
            return reply_error(r, HTTP_BAD_REQUEST,
                               "row %zu of \"input\" has %zu tokens, and the model takes %zu; "
                               "shorten it, or send \"truncate\": true to have it cut",
                               i + 1, c->tokens_read + c->tokens_cut, c->tokens_read);
    }
    return true;
}

/* The library writes the bytes of a string as {"b64": "..."}. */
static bool write_base64(FILE *to, request *r, const thaw_finding *f) {
    thaw_json_options form = {.struct_size = sizeof form, .base64 = true};
    thaw_tensor *bytes = NULL;
    char *json = NULL;
    if (thaw_tensor_create(&bytes, THAW_STRING, NULL, 0, NULL) == THAW_OK &&
        thaw_tensor_set_string(bytes, 0, (const char *)f->vector,
                               f->vector_size * sizeof *f->vector, NULL) == THAW_OK)
        thaw_tensor_json(&json, bytes, &form, NULL);
    json_object *wrapper = json ? json_tokener_parse(json) : NULL;
    const char *digits = json_object_get_string(json_object_object_get(wrapper, "b64"));
    bool done = digits ? fprintf(to, "\"%s\"", digits) > 0 : reply_out_of_memory(r);
    json_object_put(wrapper);
    thaw_string_free(json);
    thaw_tensor_free(bytes);
    return done;
}

static void write_floats(FILE *to, const thaw_finding *f) {
    fputc('[', to);
    for (size_t i = 0; i < f->vector_size; i++) {
        fputs(i ? "," : "", to);
        json_write_float(to, f->vector[i]);
    }
    fputc(']', to);
}

static bool write_embeddings(FILE *to, request *r, const served_version *v,
                             const embedding_order *o, prediction_slice slice) {
    size_t tokens = 0;
    fputs("{\"object\":\"list\",\"data\":[", to);
    for (size_t i = 0; i < o->count; i++) {
        fprintf(to, "%s{\"object\":\"embedding\",\"index\":%zu,\"embedding\":", i ? "," : "", i);
        const thaw_finding *f = thaw_predictions_at(slice.predictions, slice.first + i, 0);
        if (!o->base64)
            write_floats(to, f);
        else if (!write_base64(to, r, f))
            return false;
        fputc('}', to);
        tokens += thaw_predictions_coverage(slice.predictions, slice.first + i)->tokens_read;
    }
    fputs("],\"model\":", to);
    json_write_text(to, version_name(v));
    fprintf(to, ",\"version\":%" PRId64 ",\"usage\":{\"prompt_tokens\":%zu,\"total_tokens\":%zu},",
            version_number(v), tokens, tokens);
    cuts_write(to, slice, o->count);
    fputs("}\n", to);
    return true;
}

bool answer_embeddings(request *r) {
    embedding_order o = {0};
    if (!read_settings(&o, r) || !read_input(&o, r))
        return false;
    served_version *v = request_version_named(r, o.model);
    if (!v)
        return false;
    if (version_task(v) != THAW_TASK_EMBED)
        return refuse_model(r, v);
    prediction_slice slice;
    if (!request_predict(&slice, r, v, o.texts, o.count) || !check_vectors(r, v, &o, slice) ||
        !(o.truncate || check_uncut(r, &o, slice)))
        return false;
    FILE *to = reply_start_json(r);
    return to && write_embeddings(to, r, v, &o, slice);
}

static const char *error_code_json(int code) {
    switch (code) {
    case HTTP_UNAUTHORIZED:
        return "\"invalid_api_key\"";
    case HTTP_NOT_FOUND:
        return "\"model_not_found\"";
    case HTTP_TOO_MANY:
        return "\"rate_limit_exceeded\"";
    default:
        return "null";
    }
}

void openai_write_error(FILE *to, int code, const char *message) {
    fputs("{\"error\":{\"message\":", to);
    json_write_text(to, message);
    fprintf(to, ",\"type\":\"%s\",\"param\":null,\"code\":%s}}\n",
            code >= HTTP_INTERNAL ? "server_error" : "invalid_request_error",
            error_code_json(code));
}
