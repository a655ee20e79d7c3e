#include "formats/folder.h"

#include <string.h>

#include "formats/checkpoint/checkpoint.h"
#include "formats/hf/config.h"
#include "formats/hf/hf.h"
#include "formats/keras/keras.h"
#include "formats/saved_model/saved_model.h"

static bool is_model_folder(const char *path) {
    path_buffer found;
    return hf_has_config(path) || hf_has_weights(path) || folder_has_file(path, "modules.json") ||
           keras_is_model(path) || saved_model_find(found, path) ||
           checkpoint_find_prefix(found, path) || checkpoint_check_choice(path, NULL) != THAW_OK;
}

/* Here names must do: by content, a folder's other files would be too easily taken for graphs. */
static bool is_model_file(const char *name) {
    static const char *const endings[] = {".pb", ".thaw", ".h5", ".hdf5", ".keras"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static thaw_status consider(void *found, const char *path, const char *name, thaw_error *err) {
    if (name[0] == '.' || !(path_is_folder(path) ? is_model_folder(path) : is_model_file(name)))
        return THAW_OK;
    if (*(char *)found)
        return FAIL(err, THAW_ERROR_MODEL,
                    "the folder holds several models, such as %s and %s; name the one you mean",
                    (char *)found, path);
    return path_format(found, err, "%s", path);
}

thaw_status folder_find_model(path_buffer out, const char *folder, thaw_error *err) {
    out[0] = '\0';
    if (!path_is_folder(folder) || is_model_folder(folder))
        return THAW_OK;
    return folder_visit(folder, consider, out, err);
}
