#include "formats/foreign.h"

#include <string.h>

#include "base/checked.h"
#include "base/path.h"
#include "base/utf8.h"

#define WHAT_OPENS                                                                                 \
    "thaw opens TensorFlow's graphs, checkpoints and SavedModels, Keras files, Hugging Face "      \
    "folders and .thaw files"
#define USE_THE_FOLDER                                                                             \
    "use the Hugging Face folder that it came from, as save_pretrained() writes it"

typedef struct {
    size_t offset;
    const char *magic;
    const char *also; /* Anywhere in the file's start: part of the name of a zip's first entry. */
    const char *what;
} foreign_kind;

#define WEB_PAGE "a web page; download the model's file itself, not the page about it"
#define PICKLE "a Python pickle, which cannot be read without running code; " USE_THE_FOLDER
#define PYTORCH                                                                                    \
    "a TorchScript or PyTorch pickle archive, which cannot be read without running "               \
    "code; " USE_THE_FOLDER
#define DJL "DJL's .params, which holds weights but no model; " USE_THE_FOLDER

static const foreign_kind kinds[] = {
    {0, "version https://git-lfs", "",
     "a Git LFS pointer, not the model itself; run `git lfs pull` in its repository"},
    {0, "<!DOCTYPE", "", WEB_PAGE},
    {0, "<!doctype", "", WEB_PAGE},
    {0, "<html", "", WEB_PAGE},
    {0, "PK\3\4", "/data", PYTORCH},
    {0, "PK\3\4", ".pt", PYTORCH},
    {0, "PK\3\4", ".params", "a zip of " DJL},
    {0, "PK\3\4", ".npy", "a NumPy archive, which holds arrays but no model"},
    {0, "PK\3\4", "", "a zip archive of no model that thaw knows; " WHAT_OPENS},
    {0, "\x1f\x8b", "", "gzipped; unpack it first"},
    {0, "\x80\x02", "", PICKLE},
    {0, "\x80\x03", "", PICKLE},
    {0, "\x80\x04", "", PICKLE},
    {0, "\x80\x05", "", PICKLE},
    {0, "DJL@", "", DJL},
    {4, "TFL3", "", "a TensorFlow Lite model; use the graph that it was converted from"},
    {0, "GGUF", "", "a GGUF file; " USE_THE_FOLDER},
    {0, "\x08", "",
     "an ONNX model, by its start; use the TensorFlow model or the Hugging Face folder "
     "that it was exported from"},
};

static bool has_at(const char *head, size_t size, size_t offset, const char *magic) {
    return offset + strlen(magic) <= size && memcmp(head + offset, magic, strlen(magic)) == 0;
}

static bool is_of_kind(const char *head, size_t size, const foreign_kind *kind) {
    bool has_other = false;
    for (size_t at = 0; !has_other && at < size; at++)
        has_other = has_at(head, size, at, kind->also);
    return has_other && has_at(head, size, kind->offset, kind->magic);
}

thaw_status foreign_refuse_file(const char *path, const void *head, size_t size, thaw_error *err) {
    if (size == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s is empty; copy or download it again", path);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_of_kind(head, size, &kinds[i]))
            return FAIL(err, THAW_ERROR_MODEL, "%s is %s", path, kinds[i].what);
    bool is_text = utf8_valid_size(head, size) + 3 >= size && !memchr(head, 0, size);
    return FAIL(err, THAW_ERROR_MODEL, "%s is %s; " WHAT_OPENS, path,
                is_text ? "text, not a model" : "damaged, or no model that thaw knows");
}

thaw_status foreign_refuse_folder(const char *path, thaw_error *err) {
    if (folder_has_file(path, "checkpoint") || folder_has_file(path, "bert_config.json"))
        return FAIL(err, THAW_ERROR_MODEL,
                    "the folder %s lacks its checkpoint's .index and .data files", path);
    return FAIL(err, THAW_ERROR_MODEL, "the folder %s holds no model; " WHAT_OPENS, path);
}
