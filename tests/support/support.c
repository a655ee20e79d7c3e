#include "support/support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

thaw_error test_error;

static path_buffer scratch_folder;
static arena scratch_names;

bool error_mentions(const char *words) {
    return strstr(test_error.message, words) != NULL;
}

void fail_status(thaw_status got, thaw_status wanted, const char *words, const char *source,
                 int line) {
    print_error("wanted status %d \"%s\", got %d \"%s\"\n", wanted, words, got,
                got == THAW_OK ? "" : test_error.message);
    _fail(source, line);
    abort();
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&scratch_names);
}

const char *scratch_path(const char *name) {
    if (!scratch_folder[0]) {
        const char *parent = getenv("TMPDIR");
        assert_ok(path_format(scratch_folder, &test_error, "%s/thaw-test-XXXXXX",
                              parent ? parent : "/tmp"));
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    return arena_printf(&scratch_names, "%s/%s", scratch_folder, name);
}

const char *scratch_file(const char *name, const void *data, size_t size) {
    const char *path = scratch_path(name);
    size_t folder_size = (size_t)(strrchr(path, '/') - path);
    assert_ok(path_make_folders(arena_copy(&scratch_names, path, folder_size), &test_error));
    FILE *stream = fopen(path, "wb");
    assert_non_null(stream);
    assert_int_equal(fwrite(data, 1, size, stream), size);
    assert_int_equal(fclose(stream), 0);
    return path;
}

const char *scratch_text(const char *name, const char *text) {
    return scratch_file(name, text, strlen(text));
}

size_t random_below(uint64_t *seed, size_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(*seed >> 33) % bound;
}

float random_float(uint64_t *seed) {
    return (float)random_below(seed, 1 << 24) * 0x1p-23f - 1.0f;
}
