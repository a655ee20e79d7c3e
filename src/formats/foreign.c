#include "formats/foreign.h"

#include <string.h>

#include "base/checked.h"
#include "base/path.h"
#include "base/utf8.h"

#define WHAT_OPENS "thaw opens frozen TensorFlow graphs, Hugging Face folders and .thaw files"
#define FREEZE_IT ", which thaw does not open; freeze it to one .pb file"

typedef struct {
    size_t offset;
    const char *magic;
    const char *what;
} signature_of_kind;

static const signature_of_kind kinds[] = {
    {0, "version https://git-lfs",
     "a Git LFS pointer, not the model itself; run `git lfs pull` in its repository"},
    {0, "<!DOCTYPE", "a web page; download the model's file itself, not the page about it"},
    {0, "<!doctype", "a web page; download the model's file itself, not the page about it"},
    {0, "<html", "a web page; download the model's file itself, not the page about it"},
    {0, "PK\3\4", "a zip archive, as .keras files and PyTorch's are too; " WHAT_OPENS},
    {0, "\x1f\x8b", "gzipped; unpack it first"},
    {0, "\x80\x02", "a Python pickle, which cannot be read safely; save it as safetensors"},
    {0, "\x80\x04", "a Python pickle, which cannot be read safely; save it as safetensors"},
    {4, "TFL3", "a TensorFlow Lite model; use the graph that it was converted from"},
    {0, "GGUF", "a GGUF file; use the Hugging Face folder that it was converted from"},
    {0, "\x08", "a protobuf file but no TensorFlow graph, perhaps ONNX; " WHAT_OPENS},
};

thaw_status foreign_refuse_file(const char *path, const void *head, size_t size, thaw_error *err) {
    if (size == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s is empty; copy or download it again", path);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i].magic);
        if (kinds[i].offset + length <= size &&
            memcmp((const char *)head + kinds[i].offset, kinds[i].magic, length) == 0)
            return FAIL(err, THAW_ERROR_MODEL, "%s is %s", path, kinds[i].what);
    }
    bool is_text = utf8_valid_size(head, size) + 3 >= size && !memchr(head, 0, size);
    return FAIL(err, THAW_ERROR_MODEL, "%s is %s; " WHAT_OPENS, path,
                is_text ? "text, not a model" : "damaged, or no model that thaw knows");
}

thaw_status foreign_refuse_folder(const char *path, thaw_error *err) {
    if (folder_has_file(path, "checkpoint") || folder_has_file(path, "bert_config.json"))
        return FAIL(err, THAW_ERROR_MODEL,
                    "the folder %s lacks its checkpoint's .index and .data files", path);
    return FAIL(err, THAW_ERROR_MODEL, "the folder %s has no config.json; " WHAT_OPENS, path);
}
