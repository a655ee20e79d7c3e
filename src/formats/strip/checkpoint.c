/* Stripping a checkpoint, with its .meta. */
#include <string.h>

#include "base/checked.h"
#include "formats/checkpoint/state_file.h"
#include "formats/checkpoint/writer.h"
#include "formats/strip/job.h"
#include "formats/strip/meta_graph.h"
#include "formats/tensorflow/text_format.h"

static thaw_status strip_meta_file(strip_job *j, const char *prefix, thaw_error *err) {
    path_buffer path;
    TRY(path_format(path, err, "%s.meta", prefix));
    j->report.has_graph = path_is_file(path);
    if (!j->report.has_graph)
        return THAW_OK;
    if (pbtxt_identify(path) != PBTXT_NONE)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s is in text form, which thaw does not write; move it away to strip the "
                    "tensors alone",
                    path);
    const file *f;
    proto_source source;
    TRY(model_open_file(&f, j->model, path, err));
    return strip_meta_graph(&j->graph, &j->report.nodes_removed, proto_open_file(&source, f, err),
                            &(selection){j->checkpoint, j->how}, j->model->meter, err);
}

/* In a folder, the checkpoint keeps its name. */
static thaw_status choose_prefix(strip_job *j, const char *source, thaw_error *err) {
    static const char *const endings[] = {"", ".index", ".meta", ".data-00000-of-00001"};
    char *out = j->report.out;
    path_buffer path;
    TRY(path_format(path, err, "%s", out));
    if (path_is_folder(path) || !*path_leaf(path))
        TRY(path_format(out, err, "%s%s%s", path, *path_leaf(path) ? "/" : "", path_leaf(source)));
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        TRY(path_format(path, err, "%s%s", out, endings[i]));
        TRY(strip_check_not_source(j, path, err));
    }
    TRY(path_format(path, err, "%s.meta", out));
    if (!j->report.has_graph && path_is_file(path))
        return FAIL(err, THAW_ERROR_IO,
                    "%s would be taken for the new checkpoint's graph; remove it first", path);
    TRY(path_beside(path, out, STATE_FILE_NAME, err));
    j->report.leaves_state_file = path_is_file(path);
    return THAW_OK;
}

thaw_status strip_checkpoint(strip_job *j, const char *prefix, thaw_error *err) {
    const char *out = j->report.out;
    j->report.format = "checkpoint";
    TRY(checkpoint_open(&j->checkpoint, j->model, prefix, err));
    TRY(strip_select(j, err));
    TRY(strip_meta_file(j, prefix, err));
    if (*out)
        TRY(choose_prefix(j, prefix, err));
    if (j->how->dry_run)
        return THAW_OK;
    path_buffer meta;
    TRY(path_format(meta, err, "%s.meta", out));
    if (j->report.has_graph)
        TRY(output_set_put(&j->files, meta, j->graph.data, j->graph.size, err));
    TRY(strip_write_bundle(j, out, err));
    return checkpoint_write_state(&j->files, out, err);
}
