#include "formats/export/export.h"

#include <libgen.h>
#include <string.h>

#include "formats/export/job.h"

static thaw_status find_target(path_buffer out, const export_job *j, const char *name,
                               thaw_error *err) {
    TRY(path_format(out, err, "%s/%s", j->folder, name));
    if (model_reads_file(j->model, out))
        return FAIL(err, THAW_ERROR_IO, "%s is part of the source; write somewhere else", out);
    return THAW_OK;
}

thaw_status export_open(output_file **out, export_job *j, const char *name, thaw_error *err) {
    path_buffer path;
    TRY(find_target(path, j, name, err));
    return output_set_open(out, &j->files, path, err);
}

thaw_status export_put(export_job *j, const char *name, buffer *text, thaw_error *err) {
    output_file *f;
    thaw_status status = text->failed ? FAIL_MEMORY(err) : export_open(&f, j, name, err);
    if (status == THAW_OK)
        status = output_file_write(f, text->data, text->size, err);
    buffer_free(text);
    return status;
}

thaw_status export_put_bundle(export_job *j, const char *name, checkpoint_item *items, size_t count,
                              thaw_error *err) {
    static const char *const endings[] = {".index", ".data-00000-of-00001", ""};
    path_buffer file_name, path;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        TRY(path_format(file_name, err, "%s%s", name, endings[i]));
        TRY(find_target(path, j, file_name, err));
    }
    return checkpoint_write(&j->files, path, items, count, err);
}

thaw_status export_displace(export_job *j, const char *name, thaw_error *err) {
    path_buffer path;
    TRY(find_target(path, j, name, err));
    if (!path_is_file(path))
        return THAW_OK;
    if (!j->files.replace)
        return FAIL(err, THAW_ERROR_IO,
                    "%s already exists, and would be read as part of the new model; pass --force "
                    "to remove it",
                    path);
    return output_set_remove(&j->files, path, err);
}

thaw_status export_check_folder(const export_job *j, thaw_error *err) {
    const thaw_model *m = j->model;
    while (m->source)
        m = m->source;
    bool holds_source = path_is_same(j->folder, m->name);
    for (size_t i = 0; i < m->files.count; i++) {
        path_buffer path;
        TRY(path_format(path, err, "%s", m->files.items[i]->path));
        holds_source |= !path_is_same(path, m->name) && path_is_same(dirname(path), j->folder);
    }
    if (holds_source)
        return FAIL(err, THAW_ERROR_IO, "%s is the source's own folder; write to another",
                    j->folder);
    return THAW_OK;
}

thaw_status export_put_vocabulary(export_job *j, const char *folder, const char *class_prefix,
                                  int64_t max_tokens, thaw_error *err) {
    const thaw_tokenizer *t = j->model->text.tokenizer;
    path_buffer vocabulary, settings;
    TRY(path_format(vocabulary, err, "%svocab.txt", folder));
    TRY(path_format(settings, err, "%stokenizer_config.json", folder));
    if (!t) {
        TRY(export_displace(j, vocabulary, err));
        return export_displace(j, settings, err);
    }
    buffer text = {0};
    tokenizer_write_vocabulary(&text, t);
    TRY(export_put(j, vocabulary, &text, err));
    tokenizer_write_settings(&text, t, class_prefix, max_tokens);
    return export_put(j, settings, &text, err);
}

void export_report_left_out(const export_job *j, const fused_model *f) {
    const port_list *all = &model_signature(j->model)->outputs;
    for (size_t i = 0, kept = 0; i < all->count; i++) {
        if (kept < f->outputs.count && f->outputs.items[kept] == all->items[i].name)
            kept++;
        else
            report_notice(j->reporter,
                          "the output \"%s\" is left out: it needs more than tokens, or an op "
                          "that thaw cannot run",
                          all->items[i].name);
    }
}

/* A checkpoint's path is its prefix, unless it is plainly a folder. */
static thaw_status write_checkpoint(export_job *j, const char *path, thaw_error *err) {
    const char *slash = strrchr(path, '/');
    if (path_is_folder(path) || (slash && !slash[1]))
        return export_checkpoint(j, "model.ckpt", err);
    TRY(slash ? path_format(j->folder, err, "%.*s", (int)(slash - path), path)
              : path_format(j->folder, err, "."));
    return export_checkpoint(j, slash ? slash + 1 : path, err);
}

static thaw_status write_files(export_job *j, thaw_format format, const char *path,
                               thaw_error *err) {
    size_t size = strlen(path);
    if (size == 0)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the path to write to is empty");
    TRY(path_format(j->folder, err, "%.*s", (int)(size - (path[size - 1] == '/')), path));
    if (format == THAW_FORMAT_CHECKPOINT)
        return write_checkpoint(j, path, err);
    if (path_is_file(j->folder))
        return FAIL(err, THAW_ERROR_IO, "%s is a file, and this format is a folder", j->folder);
    TRY(export_check_folder(j, err));
    return format == THAW_FORMAT_SAFETENSORS ? export_transformers(j, err)
                                             : export_saved_model(j, err);
}

thaw_status export_model(const thaw_model *m, thaw_format format, const char *path, bool replace,
                         const reporter *to, thaw_error *err) {
    export_job j = {.model = m, .reporter = to, .files = {replace, to}};
    thaw_status status = output_set_finish(&j.files, write_files(&j, format, path, err), err);
    arena_free(&j.memory);
    return status;
}
