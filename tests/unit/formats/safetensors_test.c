#include "formats/safetensors/safetensors.h"

#include <string.h>

#include "support/support.h"

#define ENTRY(name, dtype, shape, offsets)                                                         \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static const char *make_file(const char *header, size_t data_size) {
    buffer bytes = {0};
    uint64_t size = strlen(header);
    buffer_append(&bytes, &size, sizeof size);
    buffer_puts(&bytes, header);
    buffer_printf(&bytes, "%*s", (int)data_size, "");
    const char *path = scratch_file("made.safetensors", bytes.data, bytes.size);
    buffer_free(&bytes);
    return path;
}

static thaw_status try_file(const char *path) {
    file *f;
    assert_ok(file_open(&f, path, &test_error));
    safetensors s;
    thaw_status status = safetensors_open(&s, f, &test_error);
    if (status == THAW_OK)
        status = safetensors_list(&s, &test_error);
    safetensors_close(&s);
    file_close(f);
    return status;
}

TEST(lists_tensors_with_their_places) {
    static const char header[] =
        "{\"__metadata__\":{\"format\":\"pt\"}," ENTRY("b", "BF16", "[2,3]", "[8,20]") "," ENTRY(
            "a", "I64", "[]", "[0,8]") "," ENTRY("none", "F32", "[0,4]", "[8,8]") "}  ";
    file *f;
    safetensors s;
    assert_ok(file_open(&f, make_file(header, 20), &test_error));
    assert_ok(safetensors_open(&s, f, &test_error));
    assert_ok(safetensors_list(&s, &test_error));
    assert_string_equal(safetensors_metadata(&s, "format"), "pt");
    assert_int_equal(s.tensors.count, 3);
    const weight *b = safetensors_find(&s, "b");
    assert_int_equal(b->dtype, THAW_BFLOAT16);
    assert_true(shape_equal(&b->shape, &(shape){2, {2, 3}}));
    assert_int_equal(b->offset, 8 + strlen(header) + 8);
    assert_null(safetensors_find(&s, "c"));
    safetensors_close(&s);
    file_close(f);
}

TEST(refuses_bad_headers) {
    static const struct {
        const char *header;
        size_t data_size;
        const char *words;
    } cases[] = {
        {"{\"a\":", 0, "not valid JSON"},
        {"{\"a\":null}", 0, "lacks a dtype"},
        {"{" ENTRY("a", "F32", "[-1]", "[0,4]") "}", 4, "shape is impossible"},
        {"{" ENTRY("a", "F32", "[1.0]", "[0,4]") "}", 4, "shape is impossible"},
        {"{" ENTRY("a", "F32", "[4294967296,4294967296]", "[0,0]") "}", 0, "shape is impossible"},
        {"{" ENTRY("a", "F32", "[2]", "[0,4]") "}", 4, "do not span the 8 bytes"},
        {"{" ENTRY("a", "F32", "[1]", "[-4,0]") "}", 4, "do not span"},
        {"{" ENTRY("a", "F32", "[1]", "[0,99999999999999999999]") "}", 4, "do not span"},
        {"{" ENTRY("a", "F32", "[1]", "[4,8]") "}", 8, "\"a\" follows a gap"},
        {"{" ENTRY("a", "U8", "[4]", "[0,4]") "," ENTRY("b", "U8", "[4]", "[2,6]") "}", 6,
         "\"b\" overlaps"},
        {"{" ENTRY("a", "F32", "[2]", "[0,8]") "}", 7, "cut short"},
        {"{" ENTRY("a", "F32", "[2]", "[0,8]") "}", 11, "3 bytes follow"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_file(make_file(cases[i].header, cases[i].data_size)), THAW_ERROR_MODEL,
                     cases[i].words);
    assert_fails(try_file(make_file("{" ENTRY("a", "F8_E4M3", "[1]", "[0,1]") "}", 1)),
                 THAW_ERROR_UNSUPPORTED, "F8_E4M3");
    assert_fails(try_file(make_file("{" ENTRY("a", "U8", "[1,1,1,1,1,1,1,1,1]", "[0,1]") "}", 1)),
                 THAW_ERROR_UNSUPPORTED, "axes");
}

TEST(says_what_other_files_are) {
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\noid sha256:0\n";
    assert_fails(try_file(scratch_text("lfs", pointer)), THAW_ERROR_MODEL, "Git LFS pointer");
    assert_fails(try_file(scratch_text("empty", "")), THAW_ERROR_MODEL, "cut short");
    assert_fails(try_file(scratch_file("cut", "\x40\0\0\0\0\0\0\0{\"a", 11)), THAW_ERROR_MODEL,
                 "cut short");
    assert_fails(try_file(scratch_text("page", "<!DOCTYPE html>")), THAW_ERROR_MODEL,
                 "not a safetensors file");
    assert_true(safetensors_looks_like("\x40\0\0\0\0\0\0\0{", 9));
    assert_false(safetensors_looks_like("\x40\0\0\0\0\0\0\0{", 8));
    assert_false(safetensors_looks_like("{\"abcd\":{", 9));
}

TEST(writes_every_tensor_aligned) {
    static const int64_t elements[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    weight tensors[] = {
        {.name = "a \"odd\"", .dtype = THAW_UINT8, .shape = {1, {3}}, .data = elements},
        {.name = "b", .dtype = THAW_INT64, .shape = {0}, .data = elements},
        {.name = "c", .dtype = THAW_FLOAT16, .shape = {2, {8, 8}}, .data = elements},
        {.name = "d", .dtype = THAW_FLOAT32, .shape = {1, {3}}, .data = elements}};
    const char *path = scratch_path("written");
    output_file *out;
    uint32_t checksum;
    safetensors_arrange(tensors, COUNT_OF(tensors));
    assert_ok(output_file_open(&out, path, false, &test_error));
    assert_ok(safetensors_write_header(out, "k", "v", tensors, COUNT_OF(tensors), &test_error));
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        assert_ok(safetensors_write_tensor(&checksum, out, &tensors[i], &test_error));
    assert_ok(output_file_finish(out, THAW_OK, &test_error));

    file *f;
    safetensors s;
    assert_ok(file_open(&f, path, &test_error));
    assert_ok(safetensors_open(&s, f, &test_error));
    assert_ok(safetensors_list(&s, &test_error));
    assert_int_equal(safetensors_find(&s, "c")->offset % 64, 0);
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        int64_t read[16];
        const weight *w = safetensors_find(&s, tensors[i].name);
        assert_int_equal(w->offset % dtype_size(w->dtype), 0);
        assert_ok(weight_load(w, tensors[i].dtype, read, &test_error));
        assert_memory_equal(read, elements, weight_bytes(&tensors[i]));
    }
    safetensors_close(&s);
    file_close(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_tensors_with_their_places),
        cmocka_unit_test(refuses_bad_headers),
        cmocka_unit_test(says_what_other_files_are),
        cmocka_unit_test(writes_every_tensor_aligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
