/* Stripping a SavedModel: its variables, its graphs to fit them, and a copy of all else. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/file_copy.h"
#include "base/proto_writer.h"
#include "formats/strip/job.h"
#include "formats/strip/meta_graph.h"

#define VARIABLES "variables/variables"

static thaw_status open_variables(strip_job *j, const char *folder, thaw_error *err) {
    path_buffer prefix, found;
    TRY(path_inside(prefix, folder, "variables", err));
    if (checkpoint_find_prefix(found, prefix))
        return checkpoint_open(&j->checkpoint, j->model, found, err);
    if (folder_has_file(folder, VARIABLES ".data-00000-of-00001"))
        return FAIL(err, THAW_ERROR_MODEL, "%s/" VARIABLES ".index is missing", folder);
    j->checkpoint = calloc(1, sizeof *j->checkpoint);
    return j->checkpoint ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status strip_graphs(strip_job *j, const char *folder, thaw_error *err) {
    enum { META_GRAPH = 2 };
    path_buffer path;
    const file *f;
    proto_source source;
    TRY(path_inside(path, folder, "saved_model.pb", err));
    TRY(model_open_file(&f, j->model, path, err));
    proto_cursor rest = proto_open_file(&source, f, err);
    for (proto_field field; proto_next(&rest, &field);) {
        if (field.number != META_GRAPH) {
            proto_put_field(&j->graph, &field);
            continue;
        }
        size_t content = proto_begin(&j->graph, META_GRAPH);
        TRY(strip_meta_graph(&j->graph, &j->report.nodes_removed, field.bytes,
                             &(selection){j->checkpoint, j->how}, j->model->meter, err));
        proto_end(&j->graph, content);
    }
    j->report.has_graph = true;
    return j->graph.failed ? FAIL_MEMORY(err) : source.status;
}

/* Whether `path`, which need not exist, is `folder` or lies in it. */
static bool is_within(const char *path, const char *folder) {
    path_buffer at;
    path_format(at, NULL, "%s%s", *path == '/' ? "" : "./", path);
    for (char *slash; !path_is_folder(at) && (slash = strrchr(at, '/'));)
        *slash = '\0';
    for (size_t size = strlen(at); size + sizeof "/.." < sizeof at; size += strlen("/..")) {
        if (path_is_same(at, folder))
            return true;
        if (path_is_same(at, "/"))
            break;
        memcpy(at + size, "/..", sizeof "/..");
    }
    return false;
}

static thaw_status copy_file(strip_job *j, const char *from, const char *to, thaw_error *err) {
    const file *f;
    TRY(model_open_file(&f, j->model, from, err));
    TRY(strip_check_not_source(j, to, err));
    return file_copy(&j->files, f, to, err);
}

/* The fingerprint is of the old files; TensorFlow does without one. */
static bool is_copied(const char *name, int depth) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return false;
    return depth > 0 || (strcmp(name, "saved_model.pb") != 0 && strcmp(name, "variables") != 0 &&
                         strcmp(name, "fingerprint.pb") != 0 && name[0] != '.');
}

static thaw_status copy_folder(strip_job *j, const char *from, const char *to, int depth,
                               thaw_error *err);

static thaw_status copy_entry(strip_job *j, const char *from, const char *to, const char *name,
                              int depth, thaw_error *err) {
    path_buffer source, target;
    TRY(path_inside(source, from, name, err));
    TRY(path_inside(target, to, name, err));
    return path_is_folder(source) ? copy_folder(j, source, target, depth + 1, err)
                                  : copy_file(j, source, target, err);
}

static thaw_status copy_folder(strip_job *j, const char *from, const char *to, int depth,
                               thaw_error *err) {
    enum { MOST_DEPTH = 16 };
    if (depth > MOST_DEPTH)
        return FAIL(err, THAW_ERROR_MODEL, "%s lies too deep; does a link lead in a circle?", from);
    DIR *listing = opendir(from);
    if (!listing)
        return FAIL_ERRNO(err, "%s", from);
    thaw_status status = THAW_OK;
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream. */
    for (const struct dirent *entry; status == THAW_OK && (entry = readdir(listing));)
        if (is_copied(entry->d_name, depth))
            status = copy_entry(j, from, to, entry->d_name, depth, err);
    closedir(listing);
    return status;
}

thaw_status strip_saved_model(strip_job *j, const char *folder, thaw_error *err) {
    const char *out = j->report.out;
    j->report.format = "saved-model";
    if (*out && is_within(out, folder))
        return strip_refuse_source(j, err);
    TRY(open_variables(j, folder, err));
    TRY(strip_select(j, err));
    TRY(strip_graphs(j, folder, err));
    if (j->how->dry_run)
        return THAW_OK;
    path_buffer path;
    TRY(path_inside(path, out, VARIABLES ".index", err));
    TRY(strip_check_not_source(j, path, err));
    TRY(path_inside(path, out, "saved_model.pb", err));
    TRY(strip_check_not_source(j, path, err));
    TRY(output_set_put(&j->files, path, j->graph.data, j->graph.size, err));
    TRY(copy_folder(j, folder, out, 0, err));
    TRY(path_inside(path, out, VARIABLES, err));
    return j->checkpoint->tensors.count > 0 ? strip_write_bundle(j, path, err) : THAW_OK;
}
