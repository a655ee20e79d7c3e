#include "stamp.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* As deep as any format goes, and a bound on the work in a folder that holds much else. */
enum { MAX_DEPTH = 4, MAX_FILES = 2000 };

typedef struct {
    uint64_t identity, state;
} file_stamp;

struct file_stamps {
    size_t count;
    file_stamp items[MAX_FILES];
};

typedef struct {
    file_stamps *found;
    int files_left;
    struct stat own_output[2]; /* A log kept beside the model is no part of it. */
} walk;

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

static void add_file(walk *w, const char *name, const struct stat *facts) {
    for (int i = 0; i < 2; i++)
        if (facts->st_ino == w->own_output[i].st_ino && facts->st_dev == w->own_output[i].st_dev)
            return;
    uint64_t identity = mix(1, facts->st_ino);
    for (; *name; name++)
        identity = mix(identity, (unsigned char)*name);
    /* Copying may keep the time of modification, but never that of the last change. */
    uint64_t state = mix(mix(identity, (uint64_t)facts->st_size), (uint64_t)facts->st_ctim.tv_sec);
    w->found->items[w->found->count++] =
        (file_stamp){identity, mix(state, (uint64_t)facts->st_ctim.tv_nsec)};
}

static void visit(walk *w, int parent, const char *name, int depth) {
    struct stat facts;
    if (w->files_left-- <= 0 || fstatat(parent, name, &facts, 0) != 0)
        return;
    if (!S_ISDIR(facts.st_mode)) {
        add_file(w, name, &facts);
        return;
    }
    int descriptor = depth < MAX_DEPTH ? openat(parent, name, O_RDONLY | O_DIRECTORY) : -1;
    if (descriptor < 0)
        return;
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return;
    }
    for (const struct dirent *item; w->files_left > 0 && (item = readdir(folder));)
        if (item->d_name[0] != '.')
            visit(w, descriptor, item->d_name, depth + 1);
    closedir(folder);
}

static void find_files(file_stamps *out, const char *path) {
    out->count = 0;
    walk w = {out, MAX_FILES};
    fstat(STDOUT_FILENO, &w.own_output[0]);
    fstat(STDERR_FILENO, &w.own_output[1]);
    visit(&w, AT_FDCWD, path, 0);
}

stamp stamp_take(const char *path) {
    file_stamps now;
    find_files(&now, path);
    stamp sum = 0; /* So that their order does not matter. */
    for (size_t i = 0; i < now.count; i++)
        sum += now.items[i].state;
    return sum;
}

file_stamps *file_stamps_take(const char *path) {
    file_stamps *all = malloc(sizeof *all);
    if (all)
        find_files(all, path);
    return all;
}

bool file_stamps_were_written(const file_stamps *before, const char *path) {
    file_stamps now;
    find_files(&now, path);
    for (const file_stamp *a = before->items; a < before->items + before->count; a++)
        for (const file_stamp *b = now.items; b < now.items + now.count; b++)
            if (a->identity == b->identity && a->state != b->state)
                return true;
    return false;
}
