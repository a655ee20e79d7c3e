#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "formats/thaw/layout.h"
#include "formats/thaw/native.h"

static bool has_version(const file *f) {
    safetensors container;
    bool found = safetensors_open(&container, f, NULL) == THAW_OK &&
                 safetensors_metadata(&container, NATIVE_VERSION_KEY);
    safetensors_close(&container);
    return found;
}

/* thaw's own files all start alike. One that another program wrote out again may not. */
bool native_is_file(const char *path) {
    static const char opening[] = "{\"" SAFETENSORS_METADATA "\":{\"" NATIVE_VERSION_KEY "\"";
    char head[SAFETENSORS_HEADER_START + sizeof opening - 1];
    file *f;
    if (file_open(&f, path, NULL) != THAW_OK)
        return false;
    size_t size = size_min(f->size, sizeof head);
    bool found =
        file_read(f, 0, head, size, NULL) == THAW_OK && safetensors_looks_like(head, size) &&
        (memcmp(head + SAFETENSORS_HEADER_START, opening, size - SAFETENSORS_HEADER_START) == 0 ||
         has_version(f));
    file_close(f);
    return found;
}

static thaw_status fail_damaged(const safetensors *s, const char *cause, thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL, "%s: %s, so the file is damaged; copy it again",
                s->file->path, cause);
}

static thaw_status check_version(const safetensors *s, thaw_error *err) {
    const char *version = safetensors_metadata(s, NATIVE_VERSION_KEY);
    if (!version || *version < '1' || version[strspn(version, "0123456789")] != '\0')
        return fail_damaged(s, "the header states no format version", err);
    if (strcmp(version, NATIVE_VERSION) != 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s: the file is of format version %.20s, and thaw " THAW_VERSION
                    " reads up to version " NATIVE_VERSION "; use a newer thaw",
                    s->file->path, version);
    return THAW_OK;
}

/* One of thaw's own tensors, or NULL. */
static weight *find_bytes(const safetensors *s, const char *name) {
    weight *w = safetensors_find(s, name);
    return w && w->dtype == THAW_UINT8 && w->shape.rank == 1 ? w : NULL;
}

static thaw_status assign_checksums(safetensors *s, const weight *table, uint32_t *checksums,
                                    thaw_error *err) {
    TRY(weight_load(table, THAW_UINT8, checksums, err));
    size_t next = 0;
    for (size_t i = 0; i < s->tensors.count; i++) {
        weight *w = &s->tensors.items[i];
        w->has_checksum = w != table;
        w->checksum = w->has_checksum ? checksums[next++] : 0;
    }
    if (!crc_is_right(checksums[next], native_seal(s->tensors.items, s->tensors.count)))
        return fail_damaged(s, "the checksum of the header is wrong", err);
    return THAW_OK;
}

/* The version comes first: a newer file may hold types that this reader cannot list. */
static thaw_status open_container(safetensors *s, const file *f, thaw_error *err) {
    TRY(safetensors_open(s, f, err));
    TRY(check_version(s, err));
    TRY(safetensors_list(s, err));
    const weight *table = find_bytes(s, NATIVE_CHECKSUMS);
    if (!table || weight_bytes(table) != s->tensors.count * sizeof(uint32_t))
        return fail_damaged(s, "there is not a checksum for each tensor", err);
    uint32_t *checksums = malloc(weight_bytes(table));
    if (!checksums)
        return FAIL_MEMORY(err);
    thaw_status status = assign_checksums(s, table, checksums, err);
    free(checksums);
    return status;
}

static thaw_status read_tokenizer(thaw_tokenizer **out, const weight *w, meter *m,
                                  const import_options *options, thaw_error *err) {
    char *json = meter_alloc(m, THAW_MEMORY_GRAPH, weight_bytes(w) + 1, err);
    if (!json)
        return THAW_ERROR_MEMORY;
    json[weight_bytes(w)] = '\0';
    thaw_status status = weight_load(w, THAW_UINT8, json, err);
    if (status == THAW_OK) {
        tokenizer_options how = {m, options->casing, options->reporter};
        status = tokenizer_parse(out, json, weight_bytes(w), &how, err);
        if (status != THAW_OK)
            error_prefix(err, "%s: " NATIVE_TOKENIZER, w->file->path);
    }
    meter_free(json);
    return status;
}

static thaw_status read_graph(thaw_model *m, const safetensors *s, bool *claimed, thaw_error *err) {
    const weight *w = find_bytes(s, NATIVE_GRAPH);
    if (!w)
        return fail_damaged(s, "there is no " NATIVE_GRAPH, err);
    char *records = arena_alloc(&m->memory, weight_bytes(w), 1);
    if (!records)
        return arena_fail(&m->memory, err);
    TRY(weight_load(w, THAW_UINT8, records, err));
    return native_read_graph(m, records, weight_bytes(w), s, claimed, err);
}

static thaw_status read_model(thaw_model *m, const safetensors *s, bool *claimed, thaw_error *err) {
    static const char *const own[] = {NATIVE_GRAPH, NATIVE_TOKENIZER, NATIVE_CHECKSUMS};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        const weight *w = find_bytes(s, own[i]);
        if (w)
            claimed[w - s->tensors.items] = true;
    }
    TRY(read_graph(m, s, claimed, err));
    for (size_t i = 0; i < s->tensors.count; i++)
        if (!claimed[i])
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "%s: thaw " THAW_VERSION
                        " does not know what tensor \"%s\" is for; use a newer thaw",
                        s->file->path, s->tensors.items[i].name);
    return THAW_OK;
}

static thaw_status import_file(thaw_model *m, safetensors *s, const file *f,
                               const import_options *options, thaw_error *err) {
    TRY(open_container(s, f, err));
    bool *claimed = calloc(s->tensors.count, sizeof *claimed);
    if (!claimed)
        return FAIL_MEMORY(err);
    thaw_status status = read_model(m, s, claimed, err);
    free(claimed);
    const weight *tokenizer = find_bytes(s, NATIVE_TOKENIZER);
    if (status != THAW_OK || !tokenizer || options->skip_tokenizer)
        return status;
    return read_tokenizer(&m->text.tokenizer, tokenizer, m->meter, options, err);
}

thaw_status native_import(thaw_model *m, const char *path, const import_options *options,
                          thaw_error *err) {
    const file *f;
    TRY(model_open_file(&f, m, path, err));
    safetensors s;
    thaw_status status = import_file(m, &s, f, options, err);
    safetensors_close(&s);
    return status;
}

static thaw_status import_tokenizer(thaw_tokenizer **out, safetensors *s, const file *f,
                                    const import_options *options, thaw_error *err) {
    TRY(open_container(s, f, err));
    const weight *w = find_bytes(s, NATIVE_TOKENIZER);
    if (!w)
        return FAIL(err, THAW_ERROR_NOT_FOUND,
                    "%s: the file holds no tokenizer; name one with --vocab", f->path);
    return read_tokenizer(out, w, options->meter, options, err);
}

thaw_status native_load_tokenizer(thaw_tokenizer **out, const char *path,
                                  const import_options *options, thaw_error *err) {
    *out = NULL;
    file *f;
    TRY(file_open(&f, path, err));
    safetensors s;
    thaw_status status = import_tokenizer(out, &s, f, options, err);
    safetensors_close(&s);
    file_close(f);
    return status;
}
