/* An entry is a path, its NUL, a size_t, and that many bytes. */
#include "faults/snapshot.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "store/remove_tree.h"
#include "support/support.h"

#define FOLDER_SIZE SIZE_MAX

static void put_entry(buffer *into, const char *path, size_t size) {
    buffer_append(into, path, strlen(path) + 1);
    buffer_append(into, &size, sizeof size);
}

static void take_file(buffer *into, const char *path) {
    file *f;
    assert_ok(file_open(&f, path, &test_error));
    put_entry(into, path, f->size);
    assert_ok(file_read(f, 0, buffer_extend(into, f->size), f->size, &test_error));
    file_close(f);
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

void snapshot_take(buffer *into, const char *folder, const char *ignored) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_entry, alphasort);
    assert_true(count >= 0);
    if (!ignored)
        put_entry(into, folder, FOLDER_SIZE);
    for (int i = 0; i < count; i++) {
        path_buffer path;
        const char *name = entries[i]->d_name;
        assert_ok(path_inside(path, folder, name, &test_error));
        if (!path_is_folder(path))
            take_file(into, path);
        else if (!ignored || strncmp(name, ignored, strlen(ignored)) != 0)
            snapshot_take(into, path, ignored);
        free(entries[i]);
    }
    free(entries);
}

void snapshot_restore(const buffer *snapshot, const char *folder) {
    assert_true(remove_tree(folder));
    for (const char *at = snapshot->data; at < snapshot->data + snapshot->size;) {
        const char *path = at;
        size_t size;
        at += strlen(path) + 1;
        memcpy(&size, at, sizeof size);
        at += sizeof size;
        if (size == FOLDER_SIZE) {
            assert_ok(path_make_folders(path, &test_error));
            continue;
        }
        FILE *stream = fopen(path, "wb");
        assert_non_null(stream);
        assert_int_equal(fwrite(at, 1, size, stream), size);
        assert_int_equal(fclose(stream), 0);
        at += size;
    }
}
