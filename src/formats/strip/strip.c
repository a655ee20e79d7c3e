#include "formats/strip/strip.h"

#include <stdlib.h>
#include <string.h>

#include "formats/folder.h"
#include "formats/saved_model/saved_model.h"
#include "formats/strip/job.h"
#include "formats/thaw/native.h"

thaw_status strip_refuse_source(const strip_job *j, thaw_error *err) {
    return FAIL(err, THAW_ERROR_IO,
                "writing %s would change the source, which strip never does; give -o another place",
                j->report.out);
}

thaw_status strip_check_not_source(const strip_job *j, const char *path, thaw_error *err) {
    for (size_t i = 0; i < j->model->files.count && path_is_file(path); i++)
        if (path_is_same(path, j->model->files.items[i]->path))
            return strip_refuse_source(j, err);
    return THAW_OK;
}

static thaw_status check_unused(const strip_job *j, const name_table *dropped, thaw_error *err) {
    const graph *g = &j->model->graph;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        for (size_t k = 0; k < op_attr_count(n->op); k++) {
            const char *name =
                n->op->attrs[k].kind == ATTR_WEIGHT ? n->attrs[k].weight->name : NULL;
            if (name && name_table_get(dropped, name, strlen(name)) != NAME_ABSENT)
                return FAIL(err, THAW_ERROR_MODEL,
                            "%s: the graph computes with \"%s\", so it cannot be dropped",
                            j->model->name, name);
        }
    }
    return THAW_OK;
}

static thaw_status select_weights(strip_job *j, name_table *dropped, thaw_error *err) {
    thaw_model *m = j->model;
    size_t kept = 0;
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        bool goes = selection_drops(j->how, w);
        TRY(report_add(&j->report, w, goes, err));
        if (!goes)
            m->weights.items[kept++] = w;
        else if (!name_table_put(dropped, w->name, strlen(w->name), i))
            return FAIL_MEMORY(err);
    }
    m->weights.count = kept;
    return check_unused(j, dropped, err);
}

static thaw_status strip_native(strip_job *j, const char *path, thaw_error *err) {
    j->report.format = "thaw";
    TRY(native_import(j->model, path, &(import_options){0}, err));
    TRY(strip_check_not_source(j, j->report.out, err));
    name_table dropped = {0};
    thaw_status status = select_weights(j, &dropped, err);
    name_table_free(&dropped);
    if (status != THAW_OK || j->how->dry_run)
        return status;
    return native_write(&j->files, j->model, j->report.out, true, err);
}

static thaw_status strip_graph_file(strip_job *j, const char *path, thaw_error *err) {
    if (strcmp(path_leaf(path), "saved_model.pb") != 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "%s is a SavedModel in text form, which thaw does not write; save it with "
                    "as_text=False",
                    path);
    path_buffer folder;
    TRY(path_parent(folder, path, err));
    return strip_saved_model(j, folder, err);
}

/* Unlike opening, this passes over transformers' weights; and in a training run's folder it takes
 * the checkpoint before an export below it. */
static thaw_status strip_any(strip_job *j, const char *path, thaw_error *err) {
    path_buffer found;
    if (strcmp(path_leaf(path), "saved_model.pb") == 0)
        return strip_graph_file(j, path, err);
    if (!folder_has_file(path, "saved_model.pb") && checkpoint_find_prefix(found, path))
        return strip_checkpoint(j, found, err);
    if (saved_model_find(found, path))
        return strip_graph_file(j, found, err);
    if (native_is_file(path))
        return strip_native(j, path, err);
    TRY(checkpoint_check_choice(path, err));
    TRY(folder_find_model(found, path, err));
    if (*found)
        return strip_any(j, found, err);
    return FAIL(
        err, THAW_ERROR_MODEL,
        "%s is no checkpoint, SavedModel or .thaw file; for any other model, `thaw convert` "
        "leaves out the optimizer's state",
        path);
}

thaw_status formats_strip(char **report, const char *path, const char *out,
                          const thaw_strip_options *how, const reporter *to, thaw_error *err) {
    strip_job j = {how, .files = {how->replace, to}};
    TRY(path_format(j.report.out, err, "%s", out ? out : ""));
    TRY(model_create(&j.model, path, 0, err));
    thaw_status status = strip_any(&j, path, err);
    if (status == THAW_OK)
        status = report_to_json(report, &j.report, how, err);
    status = output_set_finish(&j.files, status, err);
    if (status != THAW_OK) {
        free(*report);
        *report = NULL;
    }
    free(j.report.dropped.items);
    free(j.report.kept.items);
    buffer_free(&j.graph);
    checkpoint_free(j.checkpoint);
    model_release(j.model);
    return status;
}
