#include "formats/folder.h"

#include "formats/checkpoint/checkpoint.h"
#include "formats/hf/config.h"
#include "formats/hf/hf.h"
#include "formats/keras/keras.h"
#include "formats/saved_model/saved_model.h"

static bool is_unversioned_model(const char *path) {
    path_buffer found;
    return hf_has_config(path) || hf_has_weights(path) || folder_has_file(path, "modules.json") ||
           keras_is_model(path) || checkpoint_find_prefix(found, path) ||
           checkpoint_check_choice(path, NULL) != THAW_OK;
}

static bool is_model_folder(const char *path) {
    path_buffer found;
    return saved_model_find(found, path) || is_unversioned_model(path);
}

/* Here names must do: by content, a folder's other files would be too easily taken for graphs.
 * The second kind is usually part of a checkpoint, so it counts only where there is no sign of one,
 * or of another model. */
static const char *const model_endings[] = {".pb", ".thaw", ".h5", ".hdf5", ".keras", NULL};
static const char *const graph_endings[] = {".pbtxt", ".meta", NULL};

typedef struct {
    char *found;
    const char *const *endings;
    bool takes_folders;
} search;

static bool has_ending(const char *name, const char *const *endings) {
    for (; *endings; endings++)
        if (path_ends_with(name, *endings))
            return true;
    return false;
}

static thaw_status consider(void *context, const char *path, const char *name, thaw_error *err) {
    const search *s = context;
    if (name[0] == '.' || !(path_is_folder(path) ? s->takes_folders && is_model_folder(path)
                                                 : has_ending(name, s->endings)))
        return THAW_OK;
    if (*s->found)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the folder holds several models, such as %s and %s; name the one you mean",
                    s->found, path);
    return path_format(s->found, err, "%s", path);
}

thaw_status folder_find_model(path_buffer out, const char *folder, thaw_error *err) {
    out[0] = '\0';
    if (!path_is_folder(folder) || is_model_folder(folder))
        return THAW_OK;
    TRY(folder_visit(folder, consider, &(search){out, model_endings, true}, err));
    if (*out || folder_has_file(folder, "checkpoint") ||
        folder_has_file(folder, "bert_config.json"))
        return THAW_OK;
    return folder_visit(folder, consider, &(search){out, graph_endings}, err);
}

bool folder_holds_model(const char *folder) {
    path_buffer inner;
    return is_model_folder(folder) || folder_find_model(inner, folder, NULL) != THAW_OK || *inner;
}

bool folder_holds_unversioned_model(const char *folder) {
    path_buffer inner = "";
    return is_unversioned_model(folder) || folder_has_file(folder, "saved_model.pbtxt") ||
           folder_visit(folder, consider, &(search){inner, model_endings}, NULL) != THAW_OK ||
           *inner;
}
