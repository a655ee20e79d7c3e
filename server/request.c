#define _GNU_SOURCE /* fopencookie() */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "exchange.h"
#include "json_text.h"
#include "mhd.h"

/* What any request may hold uncounted. So large ones cannot crowd out small ones, or errors. */
enum { FREE_BYTES = 32 * 1024 };

static const char json_type_name[] = "application/json";

struct possession {
    struct possession *next;
    void *thing;
    void (*release)(void *thing);
};

json_object *request_body(const request *r) {
    return r->body;
}

const char *request_header(const request *r, const char *name) {
    return mhd.lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
}

bool request_has_failed(const request *r) {
    return r->reply.code >= HTTP_BAD_REQUEST;
}

bool request_admit_rows(request *r, size_t count) {
    size_t limit = r->server->options->limits.rows;
    r->rows = count;
    return count <= limit ||
           reply_error(r, HTTP_TOO_LARGE, "the request has %zu rows; the limit is %zu (--max-rows)",
                       count, limit);
}

static size_t counted(size_t reserved) {
    return reserved > FREE_BYTES ? reserved - FREE_BYTES : 0;
}

bool request_reserve(request *r, size_t bytes) {
    size_t limit = r->server->options->limits.buffered_bytes, total;
    if (__builtin_add_overflow(r->reserved, bytes, &total) || counted(total) > limit)
        return reply_error(r, HTTP_TOO_LARGE,
                           "the request or its answer needs more than the %zu bytes that the "
                           "server buffers (--max-buffered); send less at a time",
                           limit);
    size_t more = counted(total) - counted(r->reserved), used = r->server->buffered_bytes;
    do {
        if (more > limit - used)
            return reply_error(r, HTTP_TOO_MANY,
                               "the server's buffers are full (--max-buffered); try again shortly");
    } while (!atomic_compare_exchange_weak(&r->server->buffered_bytes, &used, used + more));
    r->reserved = total;
    return true;
}

static void reserve_only(request *r, size_t bytes) {
    r->server->buffered_bytes -= counted(r->reserved) - counted(bytes);
    r->reserved = bytes;
}

bool request_append(request *r, byte_buffer *to, const char *bytes, size_t size) {
    if (size > to->capacity - to->size) {
        size_t capacity = to->size + to->size / 2 + size;
        if (!request_reserve(r, capacity - to->capacity))
            return false;
        char *grown = realloc(to->data, capacity);
        if (!grown)
            return reply_out_of_memory(r);
        to->data = grown;
        to->capacity = capacity;
    }
    if (size > 0)
        memcpy(to->data + to->size, bytes, size);
    to->size += size;
    return true;
}

void request_discard(request *r, byte_buffer *buffer) {
    reserve_only(r, r->reserved - buffer->capacity);
    free(buffer->data);
    *buffer = (byte_buffer){0};
}

bool request_own(request *r, void *thing, void (*release)(void *thing)) {
    struct possession *p = malloc(sizeof *p);
    if (!p) {
        release(thing);
        reply_out_of_memory(r);
        return false;
    }
    *p = (struct possession){r->possessions, thing, release};
    r->possessions = p;
    return true;
}

void *request_alloc(request *r, size_t count, size_t item_size) {
    size_t bytes;
    if (!request_reserve(r, __builtin_mul_overflow(count, item_size, &bytes) ? SIZE_MAX : bytes))
        return NULL;
    void *items = calloc(bytes ? bytes : 1, 1);
    if (!items)
        reply_out_of_memory(r);
    return items && request_own(r, items, free) ? items : NULL;
}

/* What a route writes after an error is dropped. */
static ssize_t write_answer(void *context, const char *bytes, size_t size) {
    request *r = context;
    if (!request_has_failed(r))
        request_append(r, &r->reply.body, bytes, size);
    return (ssize_t)size;
}

static ssize_t write_always(void *context, const char *bytes, size_t size) {
    request *r = context;
    return request_append(r, &r->reply.body, bytes, size) ? (ssize_t)size : 0;
}

static void close_stream(request *r) {
    if (r->reply.stream)
        fclose(r->reply.stream);
    r->reply.stream = NULL;
}

FILE *reply_start(request *r, const char *content_type) {
    close_stream(r);
    r->reply.code = HTTP_OK;
    r->reply.content_type = content_type;
    r->reply.body.size = 0;
    r->reply.stream = fopencookie(r, "w", (cookie_io_functions_t){.write = write_answer});
    if (!r->reply.stream)
        reply_out_of_memory(r);
    return r->reply.stream;
}

FILE *reply_start_json(request *r) {
    return reply_start(r, json_type_name);
}

void reply_header(request *r, const char *name, const char *value) {
    reply *to = &r->reply;
    char *name_copy = strdup(name), *value_copy = strdup(value);
    if (name_copy && value_copy && to->header_count < MAX_REPLY_HEADERS) {
        to->headers[to->header_count].name = name_copy;
        to->headers[to->header_count++].value = value_copy;
        return;
    }
    free(name_copy);
    free(value_copy);
    reply_out_of_memory(r);
}

bool reply_error(request *r, int code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(r->reply.message, sizeof r->reply.message, format, values);
    va_end(values);
    r->reply.code = code;
    return false;
}

bool reply_failure(request *r, const thaw_error *err) {
    switch (err->status) {
    case THAW_ERROR_ARGUMENT:
    case THAW_ERROR_DATA:
    case THAW_ERROR_MODEL: /* It has loaded, so it was asked for what it cannot do. */
    case THAW_ERROR_UNSUPPORTED:
        return reply_error(r, HTTP_BAD_REQUEST, "%s", err->message);
    case THAW_ERROR_MEMORY:
        return reply_error(r, HTTP_UNAVAILABLE, "%s", err->message);
    default:
        return reply_error(r, HTTP_INTERNAL, "%s", err->message);
    }
}

bool reply_out_of_memory(request *r) {
    return reply_error(r, HTTP_UNAVAILABLE, "out of memory");
}

static void write_plain_error(FILE *to, int code, const char *message) {
    (void)code;
    fputs("{\"error\": ", to);
    json_write_text(to, message);
    fputs("}\n", to);
}

static void write_error(request *r) {
    request_discard(r, &r->reply.body);
    r->reply.content_type = json_type_name;
    FILE *to = fopencookie(r, "w", (cookie_io_functions_t){.write = write_always});
    if (!to)
        return;
    bool has_own_form = r->route && r->route->write_error;
    (has_own_form ? r->route->write_error : write_plain_error)(to, r->reply.code, r->reply.message);
    fclose(to);
}

/* In reverse, so that a task goes before the version whose worker has it. */
static void release_possessions(request *r) {
    close_stream(r);
    for (struct possession *p; (p = r->possessions); free(p)) {
        r->possessions = p->next;
        p->release(p->thing);
    }
    json_object_put(r->body);
    r->body = NULL;
    request_discard(r, &r->upload);
    reserve_only(r, r->reply.body.capacity);
}

void request_conclude(request *r) {
    release_possessions(r);
    if (r->reply.code == 0)
        reply_error(r, HTTP_INTERNAL, "the route made no reply");
    if (request_has_failed(r))
        write_error(r);
}

void request_free(request *r) {
    release_possessions(r);
    request_discard(r, &r->reply.body);
    for (size_t i = 0; i < r->reply.header_count; i++) {
        free(r->reply.headers[i].name);
        free(r->reply.headers[i].value);
    }
    free(r);
}
