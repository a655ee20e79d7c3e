#include "store/remove_tree.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

bool remove_tree(const char *path) {
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): without FTW_CHDIR it touches nothing shared. */
    return nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}
