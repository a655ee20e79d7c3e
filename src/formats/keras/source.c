#include "formats/keras/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/zip_file.h"
#include "formats/keras/keras.h"
#include "store/unpack.h"

#define METADATA_NAME "metadata.json"
#define CONFIG_NAME "config.json"
#define WEIGHTS_NAME "model.weights.h5"
#define SHARDS_NAME "model.weights.json"

enum { MAX_CONFIG_SIZE = 64 << 20 };

static bool starts_with(const char *path, bool (*is_magic)(const void *head, size_t size)) {
    char head[8];
    file *f;
    if (file_open(&f, path, NULL) != THAW_OK)
        return false;
    bool found = file_read(f, 0, head, sizeof head, NULL) == THAW_OK && is_magic(head, sizeof head);
    file_close(f);
    return found;
}

static bool looks_like_zip(const void *head, size_t size) {
    return size >= 4 && memcmp(head, "PK\3\4", 4) == 0;
}

bool keras_is_model(const char *path) {
    if (path_is_folder(path))
        return folder_has_file(path, METADATA_NAME) && folder_has_file(path, CONFIG_NAME) &&
               (folder_has_file(path, WEIGHTS_NAME) || folder_has_file(path, SHARDS_NAME));
    if (!starts_with(path, looks_like_zip))
        return starts_with(path, hdf5_looks_like);
    zip_file zip;
    bool found = zip_open(&zip, path, NULL) == THAW_OK && zip_find(&zip, METADATA_NAME) &&
                 zip_find(&zip, CONFIG_NAME) &&
                 (zip_find(&zip, WEIGHTS_NAME) || zip_find(&zip, SHARDS_NAME));
    zip_close(&zip);
    return found;
}

static thaw_status parse_config(keras_source *s, const char *text, size_t size, thaw_error *err) {
    s->config_size = size;
    TRY(error_at(json_parse(&s->config, text, size, THAW_ERROR_MODEL, err), err, "its config"));
    return s->config ? THAW_OK : FAIL(err, THAW_ERROR_MODEL, "its config is empty");
}

static thaw_status parse_version(keras_source *s, const char *text, thaw_error *err) {
    char *rest = NULL;
    s->version = text ? strtol(text, &rest, 10) : 0;
    s->release = rest && *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    if (s->version >= 1 && s->version <= 3)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "its keras_version is %s, and thaw reads the models of Keras 1 to 3",
                text ? text : "missing");
}

/* ---- One HDF5 file ---- */

/* Keras 1 and early versions of 2 say it beside the weights. */
static thaw_status read_note(const char **out, hdf5_file *h, const char *name, thaw_error *err) {
    hdf5_texts texts;
    TRY(hdf5_attribute(&texts, h, "", name, err));
    if (texts.count == 0)
        TRY(hdf5_attribute(&texts, h, "model_weights", name, err));
    *out = texts.count > 0 ? texts.items[0] : NULL;
    return THAW_OK;
}

/* The model runs without it, so one that cannot be read is passed over. */
static void read_training_config(keras_source *s) {
    const char *text;
    if (read_note(&text, s->weights, "training_config", NULL) == THAW_OK && text)
        json_parse(&s->training_config, text, strlen(text), THAW_ERROR_MODEL, NULL);
}

static thaw_status open_hdf5(keras_source *s, thaw_model *m, const char *path, thaw_error *err) {
    const file *f;
    const char *config, *version, *backend;
    TRY(model_open_file(&f, m, path, err));
    TRY(hdf5_open(&s->weights, f, 0, f->size, err));
    TRY(read_note(&config, s->weights, "model_config", err));
    if (!config)
        return THAW_OK;
    TRY(read_note(&version, s->weights, "keras_version", err));
    TRY(read_note(&backend, s->weights, "backend", err));
    read_training_config(s);
    s->is_theano = backend && strcmp(backend, "theano") == 0;
    TRY(error_at(parse_version(s, version, err), err, path));
    return error_at(parse_config(s, config, strlen(config), err), err, path);
}

/* ---- The parts of a `.keras` file ---- */

typedef struct {
    buffer metadata, config;
    const file *file;
    uint64_t start, size; /* Of the weights. */
} archive_parts;

static thaw_status refuse_shards(thaw_error *err) {
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "its weights are in shards; save it again without max_shard_size");
}

static thaw_status read_folder(archive_parts *parts, thaw_model *m, const char *folder,
                               thaw_error *err) {
    path_buffer path;
    if (!folder_has_file(folder, WEIGHTS_NAME))
        return refuse_shards(err);
    TRY(path_inside(path, folder, METADATA_NAME, err));
    TRY(file_read_all(&parts->metadata, path, MAX_CONFIG_SIZE, err));
    TRY(path_inside(path, folder, CONFIG_NAME, err));
    TRY(file_read_all(&parts->config, path, MAX_CONFIG_SIZE, err));
    TRY(path_inside(path, folder, WEIGHTS_NAME, err));
    TRY(model_open_file(&parts->file, m, path, err));
    parts->size = parts->file->size;
    return THAW_OK;
}

static thaw_status name_damage(thaw_status status, const char *name, thaw_error *err) {
    if (status != THAW_ERROR_MODEL)
        return status;
    return FAIL(err, status,
                "%s is damaged, encrypted or packed in an unusual way; copy or download the file "
                "again",
                name);
}

static thaw_status read_entry(buffer *into, const zip_file *zip, const char *name,
                              thaw_error *err) {
    const zip_entry *entry = zip_find(zip, name);
    if (entry && entry->size > MAX_CONFIG_SIZE)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "%s has more than %d bytes", name,
                    MAX_CONFIG_SIZE);
    return name_damage(entry ? zip_read_all(into, zip, entry, err) : THAW_ERROR_MODEL, name, err);
}

static thaw_status fail_to_unpack(thaw_error *err) {
    return FAIL_ERRNO(err, "cannot unpack the weights to a temporary file");
}

/* Checks their CRC, and writes them to `copy` unless that is NULL. */
static thaw_status read_weights(FILE *copy, const zip_file *zip, const zip_entry *entry,
                                thaw_error *err) {
    zip_reader *reader;
    char chunk[16 * 1024];
    thaw_status status = zip_reader_create(&reader, zip, entry, err);
    for (size_t got = 1; status == THAW_OK && got > 0;) {
        status = zip_read(&got, reader, chunk, sizeof chunk, err);
        if (copy && fwrite(chunk, 1, got, copy) != got)
            status = fail_to_unpack(err);
    }
    zip_reader_free(reader);
    return name_damage(status, WEIGHTS_NAME, err);
}

/* Keras stores its weights as they are, but other tools repack zips. Then `f` is turned into a
 * nameless temporary file, which goes away with the model. */
static thaw_status unpack_weights(file *f, const zip_file *zip, const zip_entry *entry,
                                  thaw_error *err) {
    if (entry->size > unpack_limit(zip->size))
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "it unpacks to more than %" PRIu64 " MB, far more than a model of its size "
                    "would; if you trust it, unpack it yourself",
                    unpack_limit(zip->size) / 1000000);
    FILE *scratch = tmpfile();
    if (!scratch)
        return fail_to_unpack(err);
    thaw_status status = read_weights(scratch, zip, entry, err);
    if (status == THAW_OK && (fflush(scratch) != 0 || dup2(fileno(scratch), f->descriptor) < 0))
        status = fail_to_unpack(err);
    f->size = entry->size;
    fclose(scratch);
    return status;
}

static thaw_status read_zip(archive_parts *parts, thaw_model *m, zip_file *zip, const char *path,
                            thaw_error *err) {
    TRY(name_damage(zip_open(zip, path, err), "the zip", err));
    const zip_entry *weights = zip_find(zip, WEIGHTS_NAME);
    if (!weights)
        return refuse_shards(err);
    TRY(read_entry(&parts->metadata, zip, METADATA_NAME, err));
    TRY(read_entry(&parts->config, zip, CONFIG_NAME, err));
    TRY(model_open_file(&parts->file, m, path, err));
    parts->size = weights->size;
    if (weights->method != ZIP_STORED)
        return unpack_weights(m->files.items[m->files.count - 1], zip, weights, err);
    /* They are used where they lie, but the zip's CRC is the only checksum that they have. */
    TRY(read_weights(NULL, zip, weights, err));
    return zip_locate(&parts->start, zip, weights, err);
}

static thaw_status read_parts(keras_source *s, archive_parts *parts, thaw_model *m,
                              const char *path, thaw_error *err) {
    thaw_status status;
    if (path_is_folder(path)) {
        status = read_folder(parts, m, path, err);
    } else {
        zip_file zip;
        status = read_zip(parts, m, &zip, path, err);
        zip_close(&zip);
    }
    TRY(status);
    json_object *metadata;
    status =
        json_parse(&metadata, parts->metadata.data, parts->metadata.size, THAW_ERROR_MODEL, err);
    TRY(error_at(status, err, METADATA_NAME));
    status = parse_version(s, json_text(metadata, "keras_version"), err);
    json_object_put(metadata);
    TRY(status);
    return parse_config(s, parts->config.data, parts->config.size, err);
}

thaw_status keras_source_open(keras_source *out, thaw_model *m, const char *path, thaw_error *err) {
    *out = (keras_source){.is_archive = !starts_with(path, hdf5_looks_like)};
    if (!out->is_archive)
        return open_hdf5(out, m, path, err);
    archive_parts parts = {0};
    thaw_status status = error_at(read_parts(out, &parts, m, path, err), err, path);
    buffer_free(&parts.metadata);
    buffer_free(&parts.config);
    TRY(status);
    return hdf5_open(&out->weights, parts.file, parts.start, parts.size, err);
}

void keras_source_close(keras_source *source) {
    json_object_put(source->config);
    json_object_put(source->training_config);
    hdf5_close(source->weights);
}
