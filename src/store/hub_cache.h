/* One repository's part of the cache, laid out as huggingface_hub does it:
 *
 *   models--OWNER--NAME/blobs/ETAG              a file's content; ETAG.incomplete while it arrives
 *   models--OWNER--NAME/snapshots/COMMIT/FILE   a relative link to the blob
 *   models--OWNER--NAME/.no_exist/COMMIT/FILE   empty: the commit has no such file
 *   models--OWNER--NAME/refs/REVISION           the commit that a branch or tag last named
 *   .locks/models--OWNER--NAME/ETAG.lock        held with flock() while the blob is written
 *
 * Every name given here must have passed the checks of hub_name.h. */
#ifndef THAW_STORE_HUB_CACHE_H
#define THAW_STORE_HUB_CACHE_H

#include "base/path.h"
#include "store/hub_name.h"

typedef struct hub_cache {
    path_buffer folder, locks;
} hub_cache;

/* Touches no file. */
thaw_status hub_cache_locate(hub_cache *out, const char *root, const char *repository,
                             thaw_error *err);

/* Returns false if the cache does not know the revision. */
bool hub_cache_read_ref(hub_commit out, const hub_cache *cache, const char *revision);
thaw_status hub_cache_write_ref(const hub_cache *cache, const char *revision, const char *commit,
                                thaw_error *err);

thaw_status hub_cache_snapshot(path_buffer out, const hub_cache *cache, const char *commit,
                               thaw_error *err);

bool hub_cache_is_absent(const hub_cache *cache, const char *commit, const char *name);

/* Only saves a request next time, so a failure, as in a read-only cache, is not reported. */
void hub_cache_mark_absent(const hub_cache *cache, const char *commit, const char *name);

/* The blob's path. Makes its folder. */
thaw_status hub_cache_blob(path_buffer out, const hub_cache *cache, const char *etag,
                           thaw_error *err);

/* Opens the blob's lock file, for the caller to flock() and close. */
thaw_status hub_cache_open_lock(int *out, const hub_cache *cache, const char *etag,
                                thaw_error *err);

/* Puts the blob into the snapshot. The caller holds the blob's lock. */
thaw_status hub_cache_link(const hub_cache *cache, const char *commit, const char *name,
                           const char *etag, thaw_error *err);

#endif
