/* Which of a commit's files thaw reads, and whether the cache has them. */
#ifndef THAW_STORE_HUB_SNAPSHOT_H
#define THAW_STORE_HUB_SNAPSHOT_H

#include "base/buffer.h"
#include "store/hub_cache.h"
#include "store/hub_remote.h"
#include "store/store.h"

/* Looks only in the cache. Fails if a file that every model has is not there. Those that a model
 * may have, and of which the cache knows nothing, are listed in `unknown` with commas between. */
thaw_status hub_snapshot_survey(buffer *unknown, const hub_cache *cache, const char *commit,
                                store_need need, thaw_error *err);

/* Asks the hub about each file that the cache knows nothing of, and downloads those that exist. */
thaw_status hub_snapshot_complete(hub_remote *remote, const hub_cache *cache, const char *commit,
                                  store_need need, thaw_error *err);

#endif
