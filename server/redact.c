#include "redact.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The size of `path` if the text starts with it. One without a slash could be a plain word. */
static size_t match_path(const char *text, const char *path) {
    size_t size = strlen(path);
    while (size > 0 && path[size - 1] == '/')
        size--;
    return memchr(path, '/', size) && strncmp(text, path, size) == 0 ? size : 0;
}

/* The size of the folders that the text's first word starts with, if it is an absolute path. */
static size_t match_folders(const char *text) {
    size_t size = *text == '/' ? strcspn(text, " ") : 0;
    while (size > 0 && text[size - 1] != '/')
        size--;
    return size > 1 ? size : 0;
}

void redact_paths(thaw_error *err, const thaw_listing_entry *version) {
    const thaw_error whole = *err;
    size_t used = 0;
    for (const char *word = whole.message; *word && used < sizeof err->message;) {
        size_t own = match_path(word, version->path);
        word += own ? own : match_folders(word);
        int size = (int)strcspn(word, " ");
        size += word[size] == ' ';
        char *to = err->message + used;
        size_t room = sizeof err->message - used;
        used += (size_t)(own ? snprintf(to, room, "%s@%" PRId64 "%.*s", version->name,
                                        version->version, size, word)
                             : snprintf(to, room, "%.*s", size, word));
        word += size;
    }
}
