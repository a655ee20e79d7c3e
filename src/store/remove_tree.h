/* Removing a folder with all that is in it. */
#ifndef THAW_STORE_REMOVE_TREE_H
#define THAW_STORE_REMOVE_TREE_H

#include <stdbool.h>

/* Links are removed, not followed. Returns whether `path` is gone; if not, errno says why. */
bool remove_tree(const char *path);

#endif
