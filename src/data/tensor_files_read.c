#include "data/tensor_files.h"

#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "data/npy.h"
#include "data/tensor_json.h"

static const char zip_magic[] = {'P', 'K'};

static bool is_zip_file(const char *path) {
    file *f = NULL;
    char start[sizeof zip_magic];
    bool found = path_is_file(path) && file_open(&f, path, NULL) == THAW_OK &&
                 file_read(f, 0, start, sizeof start, NULL) == THAW_OK &&
                 memcmp(start, zip_magic, sizeof start) == 0;
    file_close(f);
    return found;
}

static thaw_status parse_text(thaw_tensors *into, buffer *text, const char *encoding,
                              thaw_error *err) {
    if (npy_has_magic(text->data, text->size))
        return FAIL(err, THAW_ERROR_DATA,
                    "a .npy file holds one array and no name; give it as --input NAME=FILE");
    if (strncmp(text->data, zip_magic, sizeof zip_magic) == 0)
        return FAIL(err, THAW_ERROR_DATA, "a .npz archive must be a file, and not a pipe");
    TRY(text_decode(text, data_encoding(encoding), err));
    return tensors_parse_json(into, text->data, text->size, err);
}

static thaw_status read_into(thaw_tensors *into, const char *path, const char *encoding,
                             thaw_error *err) {
    if (is_zip_file(path))
        return error_at(npz_read(into, path, err), err, path);
    buffer text = {0};
    thaw_status status = file_read_all(&text, path, MAX_JSON_SIZE, err);
    if (status == THAW_OK)
        status = error_at(parse_text(into, &text, encoding, err), err, path);
    buffer_free(&text);
    return status;
}

thaw_status tensors_read(thaw_tensors **out, const char *path, const char *encoding,
                         thaw_error *err) {
    TRY(tensors_create(out, err));
    thaw_status status = read_into(*out, path, encoding, err);
    if (status != THAW_OK) {
        tensors_free(*out);
        *out = NULL;
    }
    return status;
}

thaw_status tensor_read(thaw_tensor **out, const char *path, thaw_error *err) {
    *out = NULL;
    buffer bytes = {0};
    thaw_status status = file_read_all(&bytes, path, MAX_INPUT_SIZE, err);
    if (status == THAW_OK && npy_has_magic(bytes.data, bytes.size)) {
        status = error_at(npy_parse(out, bytes.data, bytes.size, err), err, path);
    } else if (status == THAW_OK) {
        byte_string whole = {bytes.data, bytes.size};
        status = tensor_clone(out, NULL, &(tensor){.dtype = THAW_STRING, .data = &whole}, err);
    }
    buffer_free(&bytes);
    return status;
}
