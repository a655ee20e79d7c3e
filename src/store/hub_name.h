/* The hub's names. Each becomes part of a path in the cache, so each is checked before use. */
#ifndef THAW_STORE_HUB_NAME_H
#define THAW_STORE_HUB_NAME_H

#include "base/error.h"

typedef char hub_commit[41];
typedef char hub_etag[129];

typedef struct hub_name {
    char repository[200]; /* OWNER/NAME, or a bare NAME. */
    char revision[256];   /* A branch, a tag or a commit. */
} hub_name;

/* Parses what follows `hf:`. */
thaw_status hub_name_parse(hub_name *out, const char *text, thaw_error *err);

bool hub_is_commit(const char *text);

/* A large file's etag is its SHA-256. */
bool hub_is_sha256(const char *etag);

/* Takes the quotes off an ETag header. Returns false if the rest cannot be a file's name. */
bool hub_etag_parse(hub_etag out, const char *header);

/* Whether the path is relative, printable, and has no part that is empty, "." or "..". */
bool hub_is_plain_path(const char *path);

#endif
